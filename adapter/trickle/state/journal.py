"""A Delta table in the state schema to which rows are only ever added, so that writers never conflict."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from trickle.delta import writes
from trickle.delta.direct import direct
from trickle.delta.snapshot import Snapshot, snapshot
from trickle.frontier import FORMAT, check_format
from trickle.spark.failures import SparkError
from trickle.spark.lake import Entry, Lake, ensure_schema
from trickle.storage import locks
from trickle.storage.values import RivalError
from trickle.syntax.names import TableName, quote_name, quote_text

_log = logging.getLogger(__name__)

_FORMAT = "trickle.format"
_MOST_FILES = 64
_LOOKS_FOR_A_RIVAL = 40


@dataclass(frozen=True)
class Newest:
    """The last `count` rows, `by` a column of times, `of_each` value of another."""

    of_each: str
    by: str
    count: int = 1


@dataclass
class Journal:
    name: TableName
    #: Each column's name and type.
    columns: Mapping[str, str]
    #: The columns that a table of format 1 lacks. It gets them with its next rows.
    since_format_2: Sequence[str] = ()
    _entry: Entry | None = field(default=None, init=False)

    def snapshot(self, lake: Lake) -> Snapshot | None:
        if entry := self._entry:
            lake.recall(entry)
        table = snapshot(lake, self.name)
        self._entry = lake.entry(self.name) if table else None
        if table:
            check_format(int(table.properties.get(_FORMAT, FORMAT)), f"The table {self.name}")
        return table

    def add(self, lake: Lake, rows: Sequence[Mapping[str, object]]) -> None:
        """Makes the table and its schema if they are not there."""
        shape = ", ".join(f"{quote_name(name)} {type}" for name, type in self.columns.items())
        text = json.dumps(rows, default=datetime.isoformat)
        values = f"SELECT inline(from_json({quote_text(text)}, {quote_text(f'array<struct<{shape}>>')}))"
        with locks.turn(self.name, quietly=True):
            table = self.snapshot(lake)
            if table is None and self._create(lake, values):
                return
            if lacking := self._lacking(lake):
                added = ", ".join(f"{name} {self.columns[name]}" for name in lacking)
                lake.run(f"ALTER TABLE {self.name.sql} ADD COLUMNS ({added})")
            if self.since_format_2 and table and table.properties.get(_FORMAT) == "1":
                lake.run(writes.set_properties(self.name, {_FORMAT: str(FORMAT)}))
            lake.run(f"INSERT INTO {self.name.sql} BY NAME {values}")

    def read(self, lake: Lake, rest: str = "", newest: Newest | None = None) -> list[dict[str, Any]]:
        """`rest` is what follows the FROM clause. The table must exist."""
        times = [name for name, type in self.columns.items() if type == "timestamp"]
        values = {n: f"unix_micros({n})" for n in times} | dict.fromkeys(self._lacking(lake), "NULL")
        listed = (f"{values[n]} AS {n}" if n in values else quote_name(n) for n in self.columns)
        with self._opened(lake) as item:
            found = f"(SELECT * FROM {item} {rest})"
            if newest:
                nth = f"row_number() OVER (PARTITION BY {newest.of_each} ORDER BY {newest.by} DESC)"
                found = f"(SELECT *, {nth} AS nth FROM {found}) WHERE nth <= {newest.count:d}"
            rows = [row.asDict() for row in lake.run(f"SELECT {', '.join(listed)} FROM {found}")]
        for row in rows:
            row.update({name: row[name] and datetime.fromtimestamp(row[name] / 1e6, UTC) for name in times})
        return rows

    def tidy(self, lake: Lake, obsolete: str | None = None) -> None:
        """Once it has many files: deletes the `obsolete` rows, merges the files, and removes old ones."""
        table = self.snapshot(lake)
        if table and table.files > _MOST_FILES:
            try:
                if obsolete:
                    lake.run(f"DELETE FROM {self.name.sql} WHERE {obsolete}")
                lake.run(f"OPTIMIZE {self.name.sql}")
                writes.vacuum(lake, self.name)
            except SparkError as error:
                # A catalog that manages a table keeps its upkeep to itself.
                if error.incidental:
                    raise
                _log.debug("The upkeep of %s was skipped: %s", self.name, error)

    @contextmanager
    def _opened(self, lake: Lake) -> Iterator[str]:
        """A FROM item. By name, Delta would first replay the log, which takes a new JVM several seconds."""
        table, opened = self.snapshot(lake), None
        with suppress(RivalError):
            opened = direct(lake, table) if table else None
        if opened is None:
            yield self.name.sql
            return
        with lake.shown("journal", opened.read(opened.files.values())) as item:
            yield item

    def _lacking(self, lake: Lake) -> list[str]:
        table = self.snapshot(lake) if self.since_format_2 else None
        if table is None or table.properties.get(_FORMAT) != "1":
            return []
        has = lake.struct_of(f"SELECT * FROM {self.name.sql}").names
        return [name for name in self.since_format_2 if name not in has]

    def _create(self, lake: Lake, values: str) -> bool:
        """False if a rival has just made it."""
        ensure_schema(lake, self.name.schema)
        rest = f"{self.name.sql} USING delta TBLPROPERTIES ('{_FORMAT}' = '{FORMAT}') AS {values}"
        try:
            lake.run(f"CREATE TABLE {rest}")
        except SparkError as error:
            # Delta fills the folder first, and tells the catalog last. A rival may be in between.
            is_taken = error.rival or "NON_EMPTY_LOCATION" in error.condition
            for _ in range(_LOOKS_FOR_A_RIVAL if is_taken else 1):
                if self.snapshot(lake):
                    return False
                time.sleep(0.5 * is_taken)
            if not is_taken:
                raise
            # Then it was killed there.
            lake.run(f"CREATE OR REPLACE TABLE {rest}")
        return True
