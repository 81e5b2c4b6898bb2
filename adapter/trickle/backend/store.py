"""Spark, Delta and the state schema, as the store of a refresh."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from trickle.backend import mirrors
from trickle.backend.compiling import compile_query
from trickle.backend.remembered import compiled_once
from trickle.backend.unchanged import Lookout
from trickle.delta.stored import Stored, stored, stream_table
from trickle.delta.table import DeltaTable
from trickle.delta.tuning import tune_to_tables
from trickle.delta.workspace import SparkWorkspace
from trickle.errors import Code, TrickleError
from trickle.frontier import Frontier
from trickle.planner.plan import stage_prefix
from trickle.records import HistoryEntry
from trickle.spark.clock import read_clock
from trickle.spark.failures import SparkError
from trickle.spark.lake import Kind, Lake
from trickle.spark.progress import progress_shown
from trickle.state.state import State
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.protocols import Table
from trickle.storage.values import Standing, StorageError
from trickle.syntax.names import TableName
from trickle.syntax.printer import Printer
from trickle.syntax.query import Query


class SparkStore:
    reserve = 1000

    def __init__(self, lake: Lake, state: State) -> None:
        self._lake, self._state = lake, state
        self.state_schema, self.enables_feeds = state.schema, state.enables_feeds

    @contextmanager
    def refreshing(self, name: TableName) -> Iterator[None]:
        with (
            self._state.status.read_once(self._lake),
            progress_shown(self._lake.spark, f"The refresh of {name}"),
        ):
            try:
                yield
            finally:
                mirrors.let_go(name)

    def recover(self, error: StorageError) -> None:
        if isinstance(error, SparkError):
            self._lake.recover(error)

    def table(self, name: TableName) -> DeltaTable:
        found = stored(self._lake, name)
        if found is None:
            # It may be about to become a stage.
            self._state.swept.clear()
        return DeltaTable(self._lake, name, found)

    def claim(self, name: TableName, definition: Definition | None, full: bool) -> DeltaTable:
        lake = self._lake
        lake.forget()
        if definition is None:
            return DeltaTable(lake, name, stream_table(lake, name)[0])
        found = stored(lake, name)
        entry = None if found else lake.entry(name)
        is_view = entry and entry.kind is Kind.VIEW
        if is_view and definition.model:
            return DeltaTable(lake, name, None)
        if (entry or (found and not found.definition)) and (is_view or not (definition.model or full)):
            cause = f"The name is taken by {entry.kind.value if entry else 'a plain Delta table'}"
            hint = (
                "Drop the view first." if is_view else "Choose another name, or take it over with full=True."
            )
            raise TrickleError(Code.NAME_TAKEN, cause, hint)
        return DeltaTable(lake, name, self._converted(name, definition, full) if entry else found)

    def drop_stages(self, name: TableName, in_use: Collection[str] = ()) -> None:
        """Stages are found by their names, so that those which a killed run left behind go too."""
        if in_use and self._state.swept.get(name) == set(in_use):
            return
        # Just after a rename, the frontier still has their old names, which end in the same digest.
        digests = {each.rpartition("_")[2] for each in in_use}
        for entry in self._lake.entries(TableName(self.state_schema, ""), f"{stage_prefix(name)}*"):
            if entry.name.table.rpartition("_")[2] not in digests:
                self._lake.drop(entry.name)
        self._state.swept[name] = set(in_use)

    def assume(self, definition: Definition) -> None:
        self._lake.assume(definition.schema, definition.settings)

    def is_unchanged(self, table: Table, definition: Definition, moment: Moment) -> bool:
        found = table.found if isinstance(table, DeltaTable) else None
        return bool(found and Lookout(self._lake, moment).is_unchanged(found, definition))

    def compile(self, definition: Definition, known: Frontier | None, moment: Moment) -> Compiled:
        compiled = compiled_once(self._lake, definition, known, moment)
        return mirrors.with_mirrors(self._lake, self.state_schema, compiled)

    def mirrored(self, reader: TableName, compiled: Compiled, moment: Moment, whole: bool) -> Compiled:
        return mirrors.caught_up(self._lake, reader, compiled, moment, whole)

    def drop_mirrors(self, reader: TableName) -> None:
        mirrors.drop_mirrors(self._lake, self._state, reader)

    def check(self, query: Query) -> None:
        self._lake.struct_of(Printer().statement(query))

    def read_clock(self, expressions: Mapping[str, str]) -> dict[str, str]:
        return read_clock(self._lake, expressions)

    @contextmanager
    def workspace(self, compiled: Compiled, table: Table) -> Iterator[SparkWorkspace]:
        lake = self._lake
        for name, version in compiled.tables.items():
            if version is None and not name.is_path:
                # Spark remembers which files such a table had.
                lake.run(f"REFRESH TABLE {name.sql}")
        with closing(self._new_workspace()) as workspace, lake.restored():
            workspace.in_one_task = tune_to_tables(lake, compiled, table.version.size if table.version else 0)
            yield workspace

    def standings(self) -> Mapping[TableName, Standing]:
        return self._state.status.all(self._lake)

    def update(self, name: TableName, **changes: Any) -> Standing:
        return self._state.status.update(self._lake, name, **changes)

    def readers(self, name: TableName) -> list[TableName]:
        return self._state.readers(self._lake, name)

    def record(self, entry: HistoryEntry) -> None:
        self._state.history.record(self._lake, entry)

    def _new_workspace(self) -> SparkWorkspace:
        return SparkWorkspace(self._lake)

    def _converted(self, name: TableName, definition: Definition, full: bool) -> Stored | None:
        """A table that is not Delta keeps its rows as a first version. None if they are to be given up."""
        lake = self._lake
        compile_query(lake, definition)
        try:
            lake.run(f"CONVERT TO DELTA {name.sql}")
        except SparkError as error:
            if error.incidental:
                raise
            if not full:
                cause = f"The table of that name cannot be converted to Delta: {error.headline}"
                hint = "Copy any rows that you need, then take it over with a full refresh."
                raise TrickleError(Code.NAME_TAKEN, cause, hint) from error
        lake.forget()
        return stored(lake, name)
