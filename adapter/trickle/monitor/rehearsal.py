"""A store that writes nothing, and notes the statements of the refresh that runs on it."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from trickle.backend.store import SparkStore
from trickle.delta.feed import feed_of, read_feed
from trickle.delta.printer import DeltaPrinter
from trickle.delta.source import DeltaVersion
from trickle.delta.stored import stored
from trickle.delta.table import DeltaTable
from trickle.delta.whole import plain_statement
from trickle.delta.workspace import SparkWorkspace
from trickle.frontier import Frontier, Position
from trickle.operators.interval import Change, Pins, Steps, rows_at
from trickle.planner.sketch import Sketch
from trickle.records import Step
from trickle.refresh.apply import apply
from trickle.refresh.decide import Apply, Refuse, decide
from trickle.refresh.facts import facts_of
from trickle.refresh.inheritance import inheritance_of
from trickle.refresh.prepare import Work, compiled_for, prepared
from trickle.refresh.request import Request
from trickle.spark.failures import translated
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.definition import Definition
from trickle.storage.protocols import Committed, Used, Version
from trickle.storage.values import Gap, Logged, Replace, Standing, Write
from trickle.syntax.names import TableName


def rehearsed(lake: Lake, state: State, name: TableName, run: bool) -> tuple[Work, list[Step]]:
    """With `run`, each step but the writes is run. An idle table is sketched as if all had changed."""
    store, request = _Rehearsal(lake, state, run), Request(name, by_hand=True, only_looks=True)
    table = store.table(store.claim(name, None, False).name)
    assert table.definition
    store.assume(table.definition)
    compiled = compiled_for(store, table, table.definition, request.moment)
    read = table.frontier.sources if table.frontier else {}
    if not run:
        sources = {n: at for n, at in compiled.tables.items() if isinstance(at, DeltaVersion)}
        is_idle = not any(at.logged(read.get(str(n)), {}) for n, at in sources.items())
        sketched = {
            n: _Imagined(lake, at, at.snapshot.version + 1 if is_idle else None) for n, at in sources.items()
        }
        compiled = replace(compiled, tables={**compiled.tables, **sketched})
    with prepared(store, request, table, compiled) as work:
        if inheritance := inheritance_of(work):
            deed = "copy its own rows" if inheritance.rewrites else "keep its rows"
            return work, [Step(str(name), f"{deed}, as {inheritance.reason.text}", None, None, None, "")]
        decision = decide(facts_of(work))
        if isinstance(decision, Refuse):
            return work, [Step(str(name), f"fail, as {decision.reason.text}", None, None, None, "")]
        # A recompute that `full_refresh` forbids on the way is shown, not raised.
        config = replace(work.config, full_refresh=None) if isinstance(decision, Apply) else work.config
        lenient = replace(compiled, definition=replace(compiled.definition, config=config))
        apply(replace(work, compiled=lenient), decision)
        return work, store.steps


class _Rehearsal(SparkStore):
    def __init__(self, lake: Lake, state: State, run: bool) -> None:
        super().__init__(lake, state)
        self.steps: list[Step] = []
        self._stage = _Stopwatch(lake) if run else _Sketchbook(lake)

    def table(self, name: TableName) -> DeltaTable:
        return _Unwritten(self._lake, name, self._stage, self.steps)

    def drop_stages(self, name: TableName, in_use: Collection[str] = ()) -> None:
        pass

    def update(self, name: TableName, **changes: Any) -> Standing:
        return Standing()

    def _new_workspace(self) -> SparkWorkspace:
        return self._stage


class _Unwritten(DeltaTable):
    def __init__(self, lake: Lake, name: TableName, workspace: _Stopwatch, steps: list[Step]) -> None:
        super().__init__(lake, name, stored(lake, name))
        self._workspace, self._steps = workspace, steps

    def define(self, definition: Definition) -> None:
        pass

    def commit(self, write: Write, frontier: Frontier) -> Committed | Gap:
        table, workspace = str(self.name), self._workspace
        self._steps += (Step(table, *noted) for noted in workspace.taken())
        if isinstance(write, Replace):
            query = plain_statement(write, write.rows.stored(write.names))
            self._steps.append(Step(table, f"recompute, as {write.reason.text}", None, None, None, query))
        elif write and isinstance(self.version, DeltaVersion):
            edit, target, snapshot = write.edit, write.target, self.version.snapshot
            rows = None if isinstance(write.steps, Sketch) else edit.inserted + edit.deleted
            if edit.places:
                write.steps.keep("places of the rows that go", edit.places)
                self._steps += (Step(table, *noted) for noted in workspace.taken())
            if self.by_position(write.config, frontier):
                purpose, text = "write by position", write.steps.printer.statement(edit.rows)
            elif isinstance(statement := self.statement_for(write), Gap):
                return statement
            else:
                purpose, text = "write", statement.text
            self._steps.append(Step(table, purpose, None, rows, None, text))
            if target.is_stage and rows is not None:
                after = edit.applied_to(rows_at(target.rule.stored)).stored(target.names)
                workspace.stand_in(self.version, write.steps.printer.statement(after))
            self.version = _Imagined(self._lake, self.version, snapshot.version)
        return Committed(self)


class _Imagined(DeltaVersion):
    """Its changes are never checked. With `commit`, it is taken to have changed in that one."""

    def __init__(self, lake: Lake, real: DeltaVersion, commit: int | None) -> None:
        super().__init__(lake, real.snapshot)
        self._commit, self.name = commit, real.name
        self.position = real.position if commit is None else replace(real.position, commit="imagined")

    def logged(self, since: Position | None, used: Used) -> Logged | Gap | None:
        real = super().logged(since, used)
        return (
            real
            if self._commit is None or isinstance(real, Gap)
            else Logged(range(self._commit, self._commit + 1))
        )

    def changes(self, steps: Steps, logged: Logged, used: Used) -> Change | Gap | None:
        feed = feed_of(self.snapshot.name, logged.versions)
        item = feed if self.snapshot.has_feed else f"/* worked out from the added and removed files */ {feed}"
        return read_feed(steps, self.name, used, item, False, True).change


#: The fields of a `Step`, from its purpose on.
_Noted = tuple[str, float | None, int | None, int | None, str]


class _Stopwatch(SparkWorkspace):
    """Runs each step at once, so that its time is its own."""

    def __init__(self, lake: Lake) -> None:
        super().__init__(lake)
        self._noted: list[_Noted] = []

    def steps(self, pins: Pins) -> Steps:
        return Steps(self, pins)

    def taken(self) -> list[_Noted]:
        """The steps since the last call."""
        noted, self._noted = self._noted, []
        return noted

    def keep(self, purpose: str, statement: str) -> str:
        started = time.perf_counter()
        name = super().keep(purpose, statement)
        ((rows,),) = self._lake.run(f"SELECT count(*) FROM {name}")
        seconds = time.perf_counter() - started
        with translated():
            files = len(self._lake.spark.sql(statement).inputFiles())
        self._noted.append((f"{name}, {purpose}", seconds, rows, files, statement))
        return name

    def _is_held(self, table: Version) -> bool:
        """A table in memory would show no file."""
        return False


class _Sketchbook(_Stopwatch):
    """Runs none."""

    def steps(self, pins: Pins) -> Steps:
        return Sketch(pins, DeltaPrinter(pins.versions, pins.clock, pins.mirrors), self._note)

    def load_log(self, table: TableName) -> None:
        pass

    def _note(self, purpose: str, statement: str) -> None:
        self._noted.append((purpose, None, None, None, statement))
