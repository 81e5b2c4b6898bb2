"""Writes all a table's rows: as a new table, with other columns, over the old rows, or as a difference."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from trickle.config import Config
from trickle.delta import writes
from trickle.delta.layout import (
    DELETION_VECTORS,
    MAPPING,
    arranged,
    can_merge,
    file_settings,
    guarded,
    shape_of,
)
from trickle.delta.printer import DeltaPrinter, at_version
from trickle.delta.reshaping import can_reshape, reshape
from trickle.delta.snapshot import FEED
from trickle.delta.stored import Stored, drop_stale_constraints
from trickle.delta.swap import build_in_place_of_view
from trickle.delta.writes import MERGE
from trickle.frontier import Frontier
from trickle.planner.edit import compared, settle
from trickle.planner.frozen import held_rows
from trickle.spark.lake import Kind, Lake, ensure_schema
from trickle.spark.schemas import declared_type, schema_from, without_defaults
from trickle.storage.definition import PROPERTY
from trickle.storage.protocols import Committed
from trickle.storage.values import Conflict, Replace
from trickle.syntax.names import TableName
from trickle.syntax.query import Query

if TYPE_CHECKING:
    from trickle.delta.table import DeltaTable

_log = logging.getLogger(__name__)

_STAGE_OF = "trickle.stageOf"


class WholeWrite:
    def __init__(self, lake: Lake, table: DeltaTable, write: Replace, frontier: Frontier) -> None:
        self._lake, self._table, self._name, self._found = lake, table, table.name, table.found
        self._write, self._frontier = write, frontier

    def commit(self) -> Committed | Conflict:
        write = self._write
        lake, before, names, config = self._lake, self._found, write.names, _config_of(write)
        rows = guarded(write.rows, names, config)
        if before is None:
            if write.stage_of:
                ensure_schema(lake, self._name.schema)
            elif (entry := lake.entry(self._name)) and entry.kind is Kind.OTHER:
                lake.drop(self._name)
            return self._whole(rows, new_table=True)
        if not write.stage_of and drop_stale_constraints(lake, before, write.definition):
            # The table as it was found still has them.
            return Conflict()
        struct = lake.struct_of(f"SELECT * FROM {self._name.sql}")
        has = [(name.lower(), type) for name, type in schema_from(struct)]
        wanted = [(name.lower(), column.type.stored) for column, name in names.items()]
        fits = has == wanted and self._has_lengths_of([*map(declared_type, struct)], rows)
        if not write.stage_of:
            fits = fits and not before.is_clone and before.has_layout_of(write.definition)
        if fits and write.sparing and can_merge(names.values()):
            return self._difference(rows, held_rows(self._name, names, tuple(has)))
        deleted = before.snapshot.rows
        if deleted is None:
            ((deleted,),) = lake.run(
                f"SELECT count(*) FROM {at_version(self._name, before.snapshot.version)}"
            )
        if before.definition and (lost := [name for name, type in has if (name, type) not in wanted]):
            _log.warning("%s no longer has these columns as they were: %s.", self._name, ", ".join(lost))
        if not fits and can_reshape(before, write):
            return self._reshaped(before, rows, deleted)
        done = self._whole(rows, not fits, deleted)
        comments = {field.name.lower(): field.metadata.get("comment") for field in struct}
        for name in names.values() if isinstance(done, Committed) and not fits else ():
            if comment := comments.get(name.lower()):
                lake.run(writes.comment_on(self._name, name, comment))
        return done

    def _has_lengths_of(self, declared: list[str], rows: Query) -> bool:
        """A CHAR(n) or VARCHAR(n) column that the query no longer has would pad or refuse its values."""
        if not any(declared):
            return True
        wanted = self._lake.struct_of(plain_statement(self._write, rows.stored(self._write.names)))
        return all(has in ("", declared_type(field)) for has, field in zip(declared, wanted, strict=True))

    def _reshaped(self, before: Stored, rows: Query, deleted: int) -> Committed | Conflict:
        lake, write = self._lake, self._write
        query = plain_statement(write, arranged(rows, write.names, write.layout, write.definition.config))
        commit = partial(reshape, lake, before.snapshot, write, query, self._frontier)
        with lake.configured(file_settings(write.layout)):
            return self._table.run(commit, self._frontier, None, deleted)

    def _difference(self, rows: Query, held: Query) -> Committed | Conflict:
        write, frontier = self._write, self._frontier
        match = tuple(
            column for column in write.names if column.type.comparable and column not in write.stamps
        )
        edit = settle(write.steps, compared(rows, held, write.stamps), match, None)
        writer = self._table.by_position(write.definition.config, frontier)
        if edit is None:
            return self._table.run(writer.nothing if writer else writes.nothing(self._name), frontier)
        if writer:
            return self._table.edited(writer, edit, write.names, write.steps)
        statement = writes.apply(self._name, write.names, edit, write.steps.printer)
        return self._table.run(statement, frontier, edit.inserted, edit.deleted, MERGE)

    def _whole(self, rows: Query, new_table: bool, deleted: int = 0) -> Committed | Conflict:
        write, frontier = self._write, self._frontier
        config, owner = _config_of(write), write.stage_of
        rows = arranged(rows, write.names, write.layout, config)
        if (
            not new_table
            and not write.layout.is_large
            and (writer := self._table.by_position(write.definition.config, frontier))
        ):
            return self._table.run(
                partial(writer.overwrite, write.steps.printer.statement(rows)), frontier, None, deleted
            )
        query = plain_statement(write, rows)
        if new_table:
            query = without_defaults(query, self._lake.struct_of(query))
        shape = shape_of(self._name, write.names, write.layout, config, bool(owner))
        own = {_STAGE_OF: str(owner)} if owner else {PROPERTY: write.definition.dumps(self._name)}
        properties = {**shape.properties, **own}
        # Delta refuses CREATE TABLE AS SELECT with both column mapping and a change feed.
        feed_later = new_table and properties[FEED] == "true" and properties.get(MAPPING, "none") != "none"
        shape = replace(
            shape,
            properties={**properties, FEED: "false"} if feed_later else properties,
            comment=self._found.snapshot.comment if self._found else None,
        )

        def build(name: TableName) -> None:
            statement = writes.create(name, shape, query) if new_table else writes.overwrite(name, query)
            writes.commit(self._lake, statement, frontier)

        is_view = not self._found and (entry := self._lake.entry(self._name)) and entry.kind is Kind.VIEW
        commit = (
            partial(build_in_place_of_view, self._lake, self._name, build)
            if is_view
            else partial(build, self._name)
        )
        with self._lake.configured(file_settings(write.layout)):
            done = self._table.run(commit, frontier, None, deleted)
        if feed_later and isinstance(done, Committed):
            self._lake.run(writes.set_properties(self._name, {FEED: "true"}))
        return done


def plain_statement(write: Replace, query: Query) -> str:
    """One statement gains nothing from the views through which steps read their tables."""
    pins = write.steps.pins
    return DeltaPrinter(pins.versions, pins.clock, pins.mirrors).statement(query)


def _config_of(write: Replace) -> Config:
    config = write.definition.config
    kept = {key: value for key, value in config.tblproperties.items() if key == DELETION_VECTORS}
    return Config(tblproperties=kept) if write.stage_of else config
