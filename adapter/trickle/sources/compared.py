"""Any table that Spark can read, such as a database's. Its changes are its difference from the mirror."""

from __future__ import annotations

import re
from collections.abc import Collection

from trickle.config import SourceOptions
from trickle.delta import writes
from trickle.delta.layout import can_merge
from trickle.errors import Code, TrickleError
from trickle.frontier import Position
from trickle.planner.edit import compared, settle
from trickle.sources.origin import Copy, Origin, Update
from trickle.spark.failures import translated
from trickle.spark.lake import Lake
from trickle.spark.views import view_description
from trickle.syntax.expressions import all_of, cast, sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Node
from trickle.syntax.query import Query, union_all
from trickle.syntax.types import STRING

_PLACE = ("url", "uri", "warehouse", "user", "dbtable", "query")
_PASSWORD = re.compile(r"password=[^&;]*", re.IGNORECASE)
_WITH_URL = {"spark.sql.redaction.options.regex": "(?!)"}
_GROWING = ("date", "timestamp", "timestamp_ntz")


class Compared(Origin):
    def traits(self, columns: Collection[str]) -> tuple[object, ...]:
        """Two targets may give one name to different databases. A new password changes nothing."""
        if self.name.catalog:
            with translated():
                prefix, conf = f"spark.sql.catalog.{self.name.catalog}", self.lake.spark.conf
                options = {key: conf.get(f"{prefix}.{key}", None) for key in _PLACE}
        else:
            is_jdbc = (entry := self.lake.entry(self.name)) and entry.provider == "jdbc"
            with self.lake.configured(_WITH_URL):
                about = view_description(self.lake, self.name) if is_jdbc else {}
            options = {key.lower(): value for key, value in about.get("storage_properties", {}).items()}
            if "(redacted)" in (options.get("url") or ""):
                # Spark never shows a URL that holds a password. Another URL takes a new table.
                options["url"] = about["created_time"]
        return tuple(_PASSWORD.sub("", options.get(key) or "") for key in _PLACE)

    def position(self) -> Position | None:
        return None

    def load(self, copy: Copy, now: Position | None) -> writes.Statement:
        return writes.overwrite(copy.name, copy.select(self.item(copy, now)))

    def update(self, copy: Copy, since: Position | None, now: Position | None) -> Update:
        return difference(copy, compared(copy.of(self.item(copy, now)), copy.held()), read_whole=True)

    def item(self, copy: Copy, now: Position | None) -> str:
        """All its rows, as a FROM item."""
        self.lake.run(f"REFRESH TABLE {self.name.sql}")
        return self.name.sql


class Cursored(Compared):
    """Only the rows from the mirror's greatest cursor on are compared, with those that have none.

    That takes in the greatest value itself, which more rows may have been given since.
    """

    def __init__(self, lake: Lake, name: TableName, options: SourceOptions) -> None:
        super().__init__(lake, name)
        self._cursor, self._key = str(options.cursor_column), options.unique_key

    def traits(self, columns: Collection[str]) -> tuple[object, ...]:
        return *super().traits(columns), self._cursor.lower(), sorted(map(str.lower, self._key))

    def needs(self) -> tuple[str, ...]:
        return self._cursor, *self._key

    def load(self, copy: Copy, now: Position | None) -> writes.Statement:
        self._columns(copy)
        return super().load(copy, now)

    def update(self, copy: Copy, since: Position | None, now: Position | None) -> Update:
        cursor, key = self._columns(copy)
        if since is None or (greatest := _greatest(copy, cursor)) is None:
            return super().update(copy, since, now)
        is_recent = sql("x >= n or x is null", x=cursor, n=greatest)
        new = copy.steps.keep("recent rows", copy.of(self.item(copy, now)).where(is_recent))
        held = copy.held().where(is_recent)
        if key:
            twins = {copy.steps.names.copy(column): column for column in key}
            same = all_of(sql("a <=> b", a=a, b=b) for a, b in twins.items())
            older = copy.held().where(sql("x < n", x=cursor, n=greatest))
            held = union_all(held, older.join("semi", new.select(twins), same))
        return difference(copy, compared(new, held), read_whole=False)

    def _columns(self, copy: Copy) -> tuple[Column, list[Column]]:
        by_name = {name.lower(): column for column, name in copy.names.items()}
        cursor, *key = (by_name[name.lower()] for name in self.needs())
        if not (cursor.type.exact or cursor.type.kind in _GROWING):
            cause = f"The `cursor_column` {self._cursor} of {self.name} is of the type {cursor.type.sql}"
            raise TrickleError(
                Code.INVALID_CONFIG, cause, "Name a whole number, a decimal, a date or a time."
            )
        return cursor, key


def difference(copy: Copy, counts: Query, read_whole: bool) -> Update:
    """`counts` is a tally of rows that the mirror should have against those that it has."""
    edit = settle(copy.steps, counts, tuple(c for c in copy.names if c.type.comparable), None)
    if edit is None:
        return Update(read_whole=read_whole)
    printer = copy.steps.printer
    if edit.deleted and can_merge(copy.layout):
        statement = writes.apply(copy.name, copy.names, edit, printer)
    elif edit.deleted:
        rows = edit.applied_to(copy.held()).stored(copy.names)
        statement = writes.overwrite(copy.name, copy.select(f"({printer.statement(rows)})"))
    else:
        statement = appended(copy, f"({printer.statement(edit.rows.stored(copy.names))})")
    return Update(statement, lambda: edit.inserted + edit.deleted, read_whole)


def appended(copy: Copy, item: str) -> writes.Statement:
    return writes.Statement(f"INSERT INTO {copy.name.sql} {copy.select(item)}")


def _greatest(copy: Copy, cursor: Column) -> Node | None:
    """As a constant, which Spark hands on to the database. A local time may stand for two instants."""
    is_instant, found = cursor.type.kind == "timestamp", Column("_greatest", STRING)
    text = sql("string(unix_micros(max(x)))" if is_instant else "string(max(x))", x=cursor)
    ((value,),) = copy.steps.fetch(copy.held().group((), {found: text}))
    if value is None:
        return None
    return sql("timestamp_micros(bigint(n))", n=value) if is_instant else cast(value, cursor.type)
