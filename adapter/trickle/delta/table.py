"""A stream table or a stage in Delta, and the commits to it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from trickle.config import Config, Writer
from trickle.delta import writes
from trickle.delta.direct import DirectTable
from trickle.delta.layout import (
    can_merge,
    guarded,
)
from trickle.delta.positions import PositionWriter, can_write, has_places
from trickle.delta.sieve import sieve_for
from trickle.delta.source import DeltaVersion
from trickle.delta.stored import Stored, store_definition, stored
from trickle.delta.upkeep import keep_up
from trickle.delta.whole import WholeWrite
from trickle.delta.writes import MERGE, POSITION
from trickle.frontier import Frontier
from trickle.operators.interval import Steps, rows_at
from trickle.operators.operator import derived
from trickle.planner.edit import Edit
from trickle.records import Cause
from trickle.spark.lake import Lake
from trickle.spark.schemas import schema_from
from trickle.sql.catalog import Schema
from trickle.storage.definition import Definition
from trickle.storage.protocols import Committed, Version
from trickle.storage.values import Amend, Conflict, Gap, Replace, Write
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column

_OVERWRITTEN_BYTES, _SIEVED_BYTES = 1 << 20, 16 << 20


class DeltaTable:
    def __init__(self, lake: Lake, name: TableName, found: Stored | None) -> None:
        self._lake, self.name, self.found = lake, name, found
        self.version: Version | None = DeltaVersion(lake, found.snapshot) if found else None
        self.definition = found.definition if found else None
        self.frontier = found.frontier if found else None
        self.written_at = found.commit.at if found and found.commit else None
        self.distrust = found.distrust if found else None
        self.folder = found.snapshot.folder if found else None

    def columns(self) -> Schema:
        return schema_from(self._lake.struct_of(f"SELECT * FROM {self.name.sql}"))

    def define(self, definition: Definition) -> None:
        assert self.found
        store_definition(self._lake, self.found, definition)

    def commit(self, write: Write, frontier: Frontier) -> Committed | Conflict | Gap:
        if isinstance(write, Replace):
            return WholeWrite(self._lake, self, write, frontier).commit()
        if write is None:
            writer = self.by_position(self.definition.config if self.definition else Config(), frontier)
            return self.run(writer.nothing if writer else writes.nothing(self.name), frontier)
        target, edit = write.target, write.edit
        if writer := self.by_position(write.config, frontier):
            return self.edited(writer, _guarded_edit(write), target.names, write.steps, target.is_stage)
        statement = self.statement_for(write)
        if isinstance(statement, Gap):
            return statement
        return self.run(statement, frontier, edit.inserted, edit.deleted, MERGE)

    def by_position(self, config: Config, frontier: Frontier) -> PositionWriter | None:
        """None where statements must do the writing."""
        table = self._writable if config.write_strategy is Writer.AUTO else None
        return PositionWriter(table, frontier) if table else None

    def has_places(self, config: Config) -> bool:
        return bool(config.write_strategy is Writer.AUTO and self._writable and has_places(self._writable))

    @derived
    def _writable(self) -> DirectTable | None:
        table = self.version.direct if isinstance(self.version, DeltaVersion) else None
        return table if table and can_write(table) else None

    def edited(
        self,
        writer: PositionWriter,
        edit: Edit,
        names: Mapping[Column, str],
        steps: Steps,
        is_stage: bool = False,
    ) -> Committed | Conflict:
        """A stage's feed is read only after a kill, and then netted, so it needs no files of its own."""
        with_feed = not is_stage and writer.table.table.has_feed
        commit = partial(writer.apply, edit, names, steps.printer, with_feed)
        return self.run(commit, writer.frontier, edit.inserted, edit.deleted, POSITION)

    def statement_for(self, write: Amend) -> writes.Statement | Gap:
        """A small table is cheaper to overwrite. But its feed then shows every row, and people read that."""
        assert self.found
        target, edit = write.target, _guarded_edit(write)
        printer, table = write.steps.printer, self.found.snapshot
        is_small = table.small and table.size < _OVERWRITTEN_BYTES
        if edit.deleted and is_small and (target.is_stage or 2 * edit.deleted >= (table.rows or math.inf)):
            rows = edit.applied_to(rows_at(target.rule.stored))
            return writes.overwrite(self.name, printer.statement(rows.stored(target.names)))
        if edit.deleted and not can_merge(target.names.values()):
            return Gap(
                Cause.CANNOT_FOLLOW, "Delta cannot MERGE into a table with a backtick in a column's name"
            )
        is_sieved = edit.deleted and table.size > _SIEVED_BYTES
        sieve = sieve_for(write.steps, edit, target.names) if is_sieved else None
        return writes.apply(self.name, target.names, edit, printer, sieve)

    def run(
        self,
        write: writes.Statement | Callable[[], None],
        frontier: Frontier,
        inserted: int | None = 0,
        deleted: int = 0,
        writer: str | None = None,
    ) -> Committed | Conflict:
        """With None for `inserted`, it is what the commit added."""
        write() if callable(write) else writes.commit(self._lake, write, frontier)
        after = stored(self._lake, self.name)
        if not (after and after.commit and after.frontier) or after.frontier.token != frontier.token:
            return Conflict()
        if after.intruder:
            return Conflict()
        keep_up(self._lake, after)
        inserted = after.commit.written if inserted is None else inserted
        return Committed(DeltaTable(self._lake, self.name, after), inserted, deleted, writer)


def _guarded_edit(write: Amend) -> Edit:
    """A stage has no partitions."""
    target, edit = write.target, write.edit
    return edit if target.is_stage else replace(edit, rows=guarded(edit.rows, target.names, write.config))
