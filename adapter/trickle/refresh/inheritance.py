"""Brings a table under a new query without reading a source, where it holds all of that query's values.

That is so when columns were dropped, renamed or reordered, when it or a source was renamed, and when a struct
gained a field that is not read. The table stays at the versions that it had read, so the refresh that follows
makes all its usual checks.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from trickle.frontier import UNSTEADY, Frontier, Position
from trickle.planner.plan import stage_prefix
from trickle.planner.target import Layout, Target
from trickle.records import Cause
from trickle.refresh.committing import commit, finish, frontier_for
from trickle.refresh.decide import NoData
from trickle.refresh.prepare import Work, plan_of, profiles_of
from trickle.refresh.sparing import has_pending, sources_now
from trickle.storage.protocols import Committed, Table
from trickle.storage.values import Gap, Reason, Replace, Write
from trickle.syntax.expressions import read_value
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Pinned
from trickle.syntax.query import Query

_MOVED = Reason(Cause.REDEFINED, "the table was renamed")


@dataclass(frozen=True)
class Estate:
    """A table whose rows another can take over."""

    table: Table
    #: For each column of the other, in lower case, its own that has those values.
    columns: Mapping[str, str]


@dataclass(frozen=True)
class Inheritance:
    #: With the plan that the table goes on under.
    work: Work
    reason: Reason
    main: Estate
    #: For each stage of the new plan.
    stages: Mapping[TableName, Estate]
    #: The new name of each source and stage in the old frontier.
    renamed: Mapping[str, TableName]
    #: Whether the stream table's own files must be written again.
    rewrites: bool

    @property
    def kept(self) -> list[str]:
        return [name for name, source in self.main.columns.items() if name == source]


def has_moved(table: Table) -> bool:
    """Whether its stages were made for it under another name."""
    return any(stage_prefix(table.name) not in name for name in _stages_of(table.frontier))


def inheritance_of(work: Work) -> Inheritance | None:
    """Writes nothing."""
    table, compiled, old = work.table, work.compiled, work.table.frontier
    is_due = work.outdated.code is Cause.REDEFINED if work.outdated else has_moved(table)
    if not (is_due and old and table.definition) or work.request.full or table.distrust:
        return None
    if old.skipped and work.outdated:
        # A new query is not to start out without the changes that were skipped.
        return None
    was, now = table.definition, compiled.definition
    if was.layout != now.layout or was.may_thaw_under(now) or not (old.repeatable and compiled.repeatable):
        return None
    columns, renamed = compiled.lineage and compiled.lineage.within(old.lineage), sources_now(old, compiled)
    if not (old.lineage and columns and renamed is not None and old.clock.keys() >= work.inputs.clock.keys()):
        return None
    rewrites = [*columns.items()] != [(name, name) for name in old.lineage.columns]
    loses = not old.lineage.columns.keys() <= set(columns.values())
    if rewrites and (was.config.frozen_where or now.config.frozen_where):
        return None
    work = _planned_as_before(work, renamed)
    if (loses and now.config.full_refresh is False) or (rewrites and _must_recompute(work, renamed)):
        return None
    stages = _stages(work, renamed)
    if stages is None:
        return None
    return Inheritance(work, work.outdated or _MOVED, Estate(table, columns), stages, renamed, rewrites)


def inherit(inheritance: Inheritance) -> Table:
    """The stages first, so that a kill leaves the table as it was. Raises `RivalError`."""
    work, old = inheritance.work, inheritance.work.old
    positions: dict[TableName, Position] = {}
    for stage in work.plan.stages if work.plan else ():
        estate = inheritance.stages[stage.table]
        table, was = estate.table, estate.table.frontier
        assert was
        if table.name != stage.table:
            work.inputs.pin(table.name, table.version)
            sources = _sources(was, inheritance.renamed, positions)
            clock = {words: was.clock[words] for words in sorted(stage.clocks)}
            new = Frontier(stage.fingerprint, sources, clock, skipped=was.skipped, lineage=stage.lineage)
            write = _copy(work, inheritance, estate, stage.names, stage.layout, work.table.name)
            table = _written(work.store.table(stage.table), write, new)
        assert table.version
        positions[stage.table] = table.version.position
    new = frontier_for(replace(work, plan=None), NoData())
    sources = {
        name: replace(at, columns=new.sources[name].columns) if name in new.sources else at
        for name, at in _sources(old, inheritance.renamed, positions).items()
    }
    new = replace(
        new,
        sources=sources,
        clock={words: old.clock[words] for words in new.clock},
        bases={str(inheritance.renamed.get(name, name)): at for name, at in old.bases.items()},
        skipped=old.skipped,
        kept=inheritance.kept,
    )
    layout = work.plan.main.layout if work.plan else Layout(0)
    copy = _copy(work, inheritance, inheritance.main, work.compiled.names, layout)
    finish(work, _written(work.table, copy if inheritance.rewrites else None, new))
    return work.store.table(work.table.name)


def _planned_as_before(work: Work, renamed: Mapping[str, TableName]) -> Work:
    """A new sample of the sources might call for other stages than those that there are."""
    if work.plan is None:
        return work
    known = {str(renamed[name]): profile for name, profile in work.old.profiles.items() if name in renamed}
    profiles = profiles_of(work.compiled, known, may_change=False)
    if work.old.timings.bare:
        return replace(work, profiles=profiles, plan=None)
    plan = plan_of(work.store, work.table.name, work.compiled, profiles, work.frozen)
    return replace(work, profiles=profiles, plan=plan)


def _must_recompute(work: Work, renamed: Mapping[str, TableName]) -> bool:
    """Whether the refresh that follows would throw a copy away."""
    compiled = work.compiled
    if work.plan is None:
        return has_pending(work.old, compiled)
    return any(
        (version := compiled.tables[name])
        and isinstance(version.logged(work.old.sources[before], compiled.used[name]), Gap)
        for before, name in renamed.items()
    )


def _stages(work: Work, renamed: dict[str, TableName]) -> dict[TableName, Estate] | None:
    """None unless each new stage can take over an old one. Adds their names to `renamed`."""
    old, lineage, wanted = work.old, work.compiled.lineage, work.plan.stages if work.plan else ()
    assert lineage
    # `renamed_from` gives a stage its table's new prefix.
    prefix, state_schema = stage_prefix(work.table.name), work.store.state_schema
    left = {
        name: work.store.table(TableName(state_schema, prefix + name.rpartition("_")[2]))
        for name in _stages_of(old)
    }
    # What is not repeatable must go on being kept in the way that it was.
    if len(left) != len(wanted) and any(
        v.startswith(UNSTEADY) for v in (lineage.rows, *lineage.columns.values())
    ):
        return None
    found = {}
    for stage in wanted:
        # One that keeps its name must not be written over while the table still stands on it.
        names = [str(stage.table)] if str(stage.table) in left else list(left)
        estates = ((name, _estate(stage, left[name], old.sources[name], renamed)) for name in names)
        name, estate = next((pair for pair in estates if pair[1]), ("", None))
        if estate is None:
            return None
        found[stage.table], renamed[name] = estate, stage.table
        del left[name]
    return found


def _estate(stage: Target, table: Table, read: Position, renamed: Mapping[str, TableName]) -> Estate | None:
    """`read` is where the stream table last saw it. After a kill it may be further on."""
    was, new = table.frontier, stage.lineage
    if not (table.version and was and was.lineage and new) or table.distrust:
        return None
    if table.version.logged(read, {}) or not was.clock.keys() >= stage.clocks:
        return None
    if {renamed.get(name) for name in was.sources} != set(stage.sources):
        return None
    if [str(renamed.get(name)) for name in was.lineage.sources] != new.sources:
        return None
    columns = new.within(was.lineage)
    return Estate(table, columns) if columns else None


def _stages_of(frontier: Frontier | None) -> list[str]:
    lineage = frontier and frontier.lineage
    return [name for name in frontier.sources if name not in lineage.sources] if frontier and lineage else []


def _sources(
    old: Frontier, renamed: Mapping[str, TableName], stages: Mapping[TableName, Position]
) -> dict[str, Position]:
    """Under their new names. A stage that the new plan has no use for is left out."""
    pairs = ((renamed[name], at) for name, at in old.sources.items() if name in renamed)
    return {str(name): stages.get(name, at) for name, at in pairs}


def _copy(
    work: Work,
    inheritance: Inheritance,
    estate: Estate,
    names: Mapping[Column, str],
    layout: Layout,
    stage_of: TableName | None = None,
) -> Replace:
    values = {c: read_value(estate.columns[name.lower()], c.type) for c, name in names.items()}
    rows, definition = Query.of(values, Pinned(this=estate.table.name)), work.compiled.definition
    return Replace(work.inputs.steps, rows, names, layout, inheritance.reason, definition, stage_of)


def _written(table: Table, write: Write, frontier: Frontier) -> Table:
    done = commit(table, write, frontier)
    assert isinstance(done, Committed)
    return done.table
