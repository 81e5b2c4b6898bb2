"""A stream table or a stage in Delta, and the commits to it."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from trickle.config import Config, Writer
from trickle.delta import writes
from trickle.delta.direct import DirectTable
from trickle.delta.layout import (
    DELETION_VECTORS,
    MAPPING,
    arranged,
    can_merge,
    file_settings,
    guarded,
    shape_of,
)
from trickle.delta.positions import PositionWriter, can_write, has_places
from trickle.delta.printer import DeltaPrinter, at_version
from trickle.delta.sieve import sieve_for
from trickle.delta.snapshot import FEED
from trickle.delta.source import DeltaVersion
from trickle.delta.stored import Stored, drop_stale_constraints, store_definition, stored
from trickle.delta.swap import build_in_place_of_view
from trickle.delta.upkeep import keep_up
from trickle.frontier import Frontier
from trickle.operators.interval import Steps, rows_at
from trickle.operators.operator import derived
from trickle.planner.edit import Edit, compared, settle
from trickle.planner.frozen import held_rows
from trickle.records import Cause
from trickle.spark.lake import Kind, Lake, ensure_schema
from trickle.spark.schemas import declared_type, schema_from, without_defaults
from trickle.sql.catalog import Schema
from trickle.storage.definition import PROPERTY, Definition
from trickle.storage.protocols import Committed, Version
from trickle.storage.values import Amend, Conflict, Gap, Replace, Write
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column
from trickle.syntax.query import Query

_log = logging.getLogger(__name__)

STAGE_OF = "trickle.stageOf"
POSITION, MERGE = "position", "merge"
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
            return self._replaced(write, frontier)
        if write is None:
            writer = self.by_position(self.definition.config if self.definition else Config(), frontier)
            return self._run(writer.nothing if writer else writes.nothing(self.name), frontier)
        target, edit = write.target, write.edit
        if writer := self.by_position(write.config, frontier):
            return self._edited(writer, _guarded_edit(write), target.names, write.steps, target.is_stage)
        statement = self.statement_for(write)
        if isinstance(statement, Gap):
            return statement
        return self._run(statement, frontier, edit.inserted, edit.deleted, MERGE)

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

    def _edited(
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
        return self._run(commit, writer.frontier, edit.inserted, edit.deleted, POSITION)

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

    def _run(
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

    def _replaced(self, write: Replace, frontier: Frontier) -> Committed | Conflict:
        lake, before, names, config = self._lake, self.found, write.names, _config_of(write)
        rows = guarded(write.rows, names, config)
        if before is None:
            if write.stage_of:
                ensure_schema(lake, self.name.schema)
            elif (entry := lake.entry(self.name)) and entry.kind is Kind.OTHER:
                lake.drop(self.name)
            return self._whole(write, rows, frontier, new_table=True)
        if not write.stage_of and drop_stale_constraints(lake, before, write.definition):
            # The table as it was found still has them.
            return Conflict()
        struct = lake.struct_of(f"SELECT * FROM {self.name.sql}")
        has = [(name.lower(), type) for name, type in schema_from(struct)]
        wanted = [(name.lower(), column.type.stored) for column, name in names.items()]
        fits = has == wanted and self._has_lengths_of([*map(declared_type, struct)], write, rows)
        if not write.stage_of:
            fits = fits and not before.is_clone and before.has_layout_of(write.definition)
        if fits and write.sparing and can_merge(names.values()):
            return self._difference(write, rows, held_rows(self.name, names, tuple(has)), frontier)
        deleted = before.snapshot.rows
        if deleted is None:
            ((deleted,),) = lake.run(f"SELECT count(*) FROM {at_version(self.name, before.snapshot.version)}")
        if before.definition and (lost := [name for name, type in has if (name, type) not in wanted]):
            _log.warning("%s no longer has these columns as they were: %s.", self.name, ", ".join(lost))
        done = self._whole(write, rows, frontier, not fits, deleted)
        comments = {field.name.lower(): field.metadata.get("comment") for field in struct}
        for name in names.values() if isinstance(done, Committed) and not fits else ():
            if comment := comments.get(name.lower()):
                lake.run(writes.comment_on(self.name, name, comment))
        return done

    def _has_lengths_of(self, declared: list[str], write: Replace, rows: Query) -> bool:
        """A CHAR(n) or VARCHAR(n) column that the query no longer has would pad or refuse its values."""
        if not any(declared):
            return True
        wanted = self._lake.struct_of(plain_statement(write, rows.stored(write.names)))
        return all(has in ("", declared_type(field)) for has, field in zip(declared, wanted, strict=True))

    def _difference(
        self, write: Replace, rows: Query, held: Query, frontier: Frontier
    ) -> Committed | Conflict:
        match = tuple(
            column for column in write.names if column.type.comparable and column not in write.stamps
        )
        edit = settle(write.steps, compared(rows, held, write.stamps), match, None)
        writer = self.by_position(write.definition.config, frontier)
        if edit is None:
            return self._run(writer.nothing if writer else writes.nothing(self.name), frontier)
        if writer:
            return self._edited(writer, edit, write.names, write.steps)
        statement = writes.apply(self.name, write.names, edit, write.steps.printer)
        return self._run(statement, frontier, edit.inserted, edit.deleted, MERGE)

    def _whole(
        self, write: Replace, rows: Query, frontier: Frontier, new_table: bool, deleted: int = 0
    ) -> Committed | Conflict:
        config, owner = _config_of(write), write.stage_of
        rows = arranged(rows, write.names, write.layout, config)
        if (
            not new_table
            and not write.layout.is_large
            and (writer := self.by_position(write.definition.config, frontier))
        ):
            return self._run(
                partial(writer.overwrite, write.steps.printer.statement(rows)), frontier, None, deleted
            )
        query = plain_statement(write, rows)
        if new_table:
            query = without_defaults(query, self._lake.struct_of(query))
        shape = shape_of(self.name, write.names, write.layout, config)
        own = {STAGE_OF: str(owner)} if owner else {PROPERTY: write.definition.dumps(self.name)}
        properties = {**shape.properties, **own}
        # Delta refuses CREATE TABLE AS SELECT with both column mapping and a change feed.
        feed_later = new_table and properties[FEED] == "true" and properties.get(MAPPING, "none") != "none"
        shape = replace(
            shape,
            properties={**properties, FEED: "false"} if feed_later else properties,
            comment=self.found.snapshot.comment if self.found else None,
        )

        def build(name: TableName) -> None:
            statement = writes.create(name, shape, query) if new_table else writes.overwrite(name, query)
            writes.commit(self._lake, statement, frontier)

        is_view = not self.found and (entry := self._lake.entry(self.name)) and entry.kind is Kind.VIEW
        commit = (
            partial(build_in_place_of_view, self._lake, self.name, build)
            if is_view
            else partial(build, self.name)
        )
        with self._lake.configured(file_settings(write.layout)):
            done = self._run(commit, frontier, None, deleted)
        if feed_later and isinstance(done, Committed):
            self._lake.run(writes.set_properties(self.name, {FEED: "true"}))
        return done


def plain_statement(write: Replace, query: Query) -> str:
    """One statement gains nothing from the views through which steps read their tables."""
    return DeltaPrinter(write.steps.pins.versions, write.steps.pins.clock).statement(query)


def _guarded_edit(write: Amend) -> Edit:
    """A stage has no partitions."""
    target, edit = write.target, write.edit
    return edit if target.is_stage else replace(edit, rows=guarded(edit.rows, target.names, write.config))


def _config_of(write: Replace) -> Config:
    config = write.definition.config
    kept = {key: value for key, value in config.tblproperties.items() if key == DELETION_VECTORS}
    return Config(tblproperties=kept) if write.stage_of else config
