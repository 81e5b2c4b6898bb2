"""The frontier that a refresh writes, and the commit that holds it."""

from __future__ import annotations

from dataclasses import replace

from trickle.frontier import Frontier
from trickle.planner.target import Target
from trickle.refresh.cost import timings_of
from trickle.refresh.decide import Apply, Decision
from trickle.refresh.prepare import Work
from trickle.storage.protocols import Committed, Table
from trickle.storage.values import Conflict, Gap, RivalError, Write


def frontier_for(work: Work, decision: Decision, target: Target | None = None) -> Frontier:
    """That of a stage, or else of the stream table."""
    compiled, inputs = work.compiled, work.inputs
    if target and target.is_stage:
        clock = {words: inputs.clock[words] for words in sorted(target.clocks)}
        return Frontier(target.fingerprint, inputs.positions(target.sources), clock, lineage=target.lineage)
    estimate = decision.estimate if isinstance(decision, Apply) else None
    stages = [stage.table for stage in work.plan.stages] if work.plan else []
    return Frontier(
        compiled.fingerprint,
        inputs.positions([*compiled.tables, *stages]),
        inputs.clock,
        compiled.definition.digest,
        {str(view): identity for view, identity in compiled.views.items()},
        compiled.functions,
        compiled.repeatable,
        compiled.reason,
        {str(name): profile.stored() for name, profile in work.profiles.items()},
        replace(
            timings_of(work.table),
            started=work.started,
            work=round(estimate.work, 2) if estimate else 0,
            applied=estimate is not None,
        ),
        work.bases,
        compiled.members,
        lineage=compiled.lineage,
        ticks=compiled.analysis.ticks if compiled.analysis else None,
    )


def commit(table: Table, write: Write, frontier: Frontier) -> Committed | Gap:
    read = table.version.position.version if table.version else None
    done = table.commit(write, frontier.fenced(table.frontier, read))
    if isinstance(done, Conflict):
        raise RivalError
    return done


def carried(table: Table, frontier: Frontier) -> Table:
    """`table` with the same rows under another frontier."""
    done = commit(table, None, frontier)
    assert isinstance(done, Committed)
    return done.table


def finish(work: Work, table: Table) -> None:
    """The definition comes last: after a kill before it, the next refresh compiles, and ends up here."""
    if table.definition not in (work.table.definition, work.compiled.definition):
        # Someone has deployed or released the table meanwhile, and that must stand.
        raise RivalError
    work.store.drop_stages(table.name, table.frontier.sources if table.frontier else ())
    table.define(work.compiled.definition)
