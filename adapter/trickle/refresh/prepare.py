"""From a definition to a plan over pinned sources. Nothing is written."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from trickle.config import Config, Consistency
from trickle.frontier import Frontier, Position
from trickle.planner.frozen import Frozen
from trickle.planner.plan import Hints, plan
from trickle.planner.profile import Profile
from trickle.planner.target import Plan
from trickle.records import Cause
from trickle.refresh.cost import may_recompute
from trickle.refresh.cycles import with_cycle
from trickle.refresh.diamonds import bases_of
from trickle.refresh.differences import redefinition
from trickle.refresh.frozen import frozen_of, thaws
from trickle.refresh.inputs import Inputs
from trickle.refresh.request import Request
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.protocols import Store, Table
from trickle.storage.values import Reason
from trickle.syntax.names import TableName

#: A source may call for another plan past this size, if it was lean or has grown this many times over.
_OUTGROWN, _GROWN_BYTES = 10, 1 << 24

Profiles = Mapping[TableName, Profile]


@dataclass(frozen=True)
class Work:
    """One attempt to refresh a table, ready to be decided on."""

    store: Store
    request: Request
    table: Table
    compiled: Compiled
    inputs: Inputs
    frozen: Frozen | None
    bases: Mapping[str, Position]
    #: Why the table must be built again, whatever has changed in its sources.
    outdated: Reason | None
    profiles: Profiles
    #: None if every refresh is a recompute.
    plan: Plan | None
    started: float = field(default_factory=lambda: round(time.time(), 3))

    @property
    def config(self) -> Config:
        return self.compiled.definition.config

    @property
    def old(self) -> Frontier:
        """Only an outdated table may lack it."""
        assert self.table.frontier
        return self.table.frontier

    def sized(self, changes: Mapping[TableName, int]) -> dict[TableName, tuple[int, int]]:
        """Each count of a source's changes, with about how many rows the source has."""
        return {name: (count, self.rows_of(name)) for name, count in changes.items() if name in self.profiles}

    def rows_of(self, source: TableName) -> int:
        """They grow with its size on disk."""
        known, now = self.profiles[source], self.inputs.versions[source]
        return max(1, round(known.rows * (now.size / known.size if now and known.size > 1 << 20 else 1)))


def compiled_for(store: Store, table: Table, definition: Definition, moment: Moment) -> Compiled:
    """`definition` with its sources pinned; for a member of a cycle, the whole cycle."""
    old = table.frontier
    own = store.compile(definition, old, moment)
    return with_cycle(store, table.name, own, moment, was_in_one=bool(old and old.cycle))


@contextmanager
def prepared(store: Store, request: Request, table: Table, compiled: Compiled) -> Iterator[Work]:
    config, frozen = compiled.definition.config, frozen_of(store, compiled)
    must_agree = config.diamond_consistency is Consistency.ATOMIC and not request.only_looks
    bases = bases_of(store, compiled.tables, must_agree)
    with store.workspace(compiled, table) as workspace:
        inputs = Inputs(workspace, compiled.used, store.read_clock(compiled.clocks))
        for name, version in {**compiled.tables, table.name: table.version}.items():
            inputs.pin(name, version)
        work = Work(store, request, table, compiled, inputs, frozen, bases, None, {}, None)
        work = replace(work, outdated=_outdated(work))
        if not compiled.reasons and (table.version or config.initialize):
            known = {} if work.outdated else work.old.profiles
            profiles = profiles_of(compiled, known, may_recompute(config))
            work = replace(
                work, profiles=profiles, plan=plan_of(store, table.name, compiled, profiles, frozen)
            )
        yield work


def profiles_of(compiled: Compiled, known: Mapping[str, Any], may_change: bool) -> Profiles:
    """The `known` profiles, so that the plan stays the one that the stages were built for."""
    profiles, may_lose_rows = {}, compiled.definition.config.full_refresh is not False
    for name, version in compiled.tables.items():
        assert version, "only sources with versions have a plan"
        kept = Profile.loaded(known[str(name)]) if str(name) in known else None
        limit = _GROWN_BYTES if kept is None or kept.lean else max(_OUTGROWN * kept.size, _GROWN_BYTES)
        if kept is None or ((may_change or (kept.lean and may_lose_rows)) and version.size > limit):
            kept = version.profile(compiled.used[name])
            # A plan that can never change must also suit a source that has grown.
            kept = kept if may_recompute(compiled.definition.config) else replace(kept, lean=False)
        profiles[name] = kept
    return profiles


def plan_of(
    store: Store, table: TableName, compiled: Compiled, profiles: Profiles, frozen: Frozen | None
) -> Plan:
    assert compiled.analysis
    definition = compiled.definition
    unique = definition.config.unique_key or (definition.model.unique_columns[:1] if definition.model else ())
    hints = Hints({name: profiles[name] for name in compiled.tables}, unique, store.reserve)
    key = repr((table, store.state_schema, hints, frozen))
    if (known := compiled.plans.get(key)) is None:
        compiled.plans.clear()
        known = compiled.plans[key] = plan(table, compiled.analysis, store.state_schema, hints, frozen)
    return known


def _outdated(work: Work) -> Reason | None:
    table, compiled, request = work.table, work.compiled, work.request
    if table.version is None or (table.frontier and not table.frontier.is_built):
        return Reason(Cause.FIRST_BUILD, "first build")
    if table.definition is None:
        text = (
            f"took over the existing table, whose rows stay in its version {table.version.position.version}"
        )
        return Reason(Cause.ADOPTED, text)
    if reason := redefinition(table, compiled):
        return reason
    if thaws(table, compiled, work.frozen, work.inputs.steps):
        return Reason(Cause.THAWED, "frozen_where no longer holds the rows as it did")
    if request.full:
        return request.reason
    return Reason(Cause.TAMPERED, table.distrust) if table.distrust else None
