"""Finds out what `decide` needs to know. Rows are counted only where the decision may turn on them."""

from __future__ import annotations

from dataclasses import replace

from trickle.config import Strategy
from trickle.planner.target import Plan
from trickle.refresh.cost import CHANGE_RATIO, Estimate, Pending, estimate, is_drastic, timings_of
from trickle.refresh.decide import Facts, has_fuse
from trickle.refresh.prepare import Work
from trickle.storage.values import Gap, Logged, Standing
from trickle.syntax.names import TableName


def facts_of(work: Work) -> Facts:
    compiled, config, plan = work.compiled, work.config, work.plan
    facts = Facts(config, work.request, work.table.version is not None, work.outdated, compiled.reason)
    if work.outdated:
        return facts
    logged = {name: found for name in compiled.tables if (found := work.inputs.logged(name, work.old))}
    read = {*compiled.tables, *(stage.table for stage in plan.stages)} if plan else None
    facts = replace(
        facts,
        changed=bool(logged) or not compiled.repeatable or work.old.clock != work.inputs.clock,
        replanned=read is not None and set(map(str, read)) != set(work.old.sources),
    )
    facts = replace(facts, bare=facts.replanned and work.old.timings.bare)
    if has_fuse(config, work.request):
        counts = {name: _pending(work, name) for name in logged}
        known = {name: count for name, count in counts.items() if count is not None}
        facts = replace(
            facts,
            pending=sum(known.values()) if len(known) == len(counts) else None,
            drastic=plan is None or is_drastic(plan.main, config, work.sized(known)),
            strikes=work.store.standings().get(work.table.name, Standing()).fuse_strikes,
        )
    followed = {name: found for name, found in logged.items() if not isinstance(found, Gap)}
    has_choice = (facts.bare or not facts.replanned) and config.refresh_strategy is not Strategy.FULL
    is_judged = facts.changed if facts.bare else 0 < len(followed) == len(logged)
    if plan and has_choice and is_judged and not work.request.skipping:
        facts = replace(facts, estimate=_estimate(work, plan, followed))
    return facts


def _pending(work: Work, source: TableName) -> int | None:
    version = work.inputs.versions[source]
    since = work.old.sources.get(str(source))
    if version is None or (since and since.id is None):
        # A fuse watches only sources that had versions when they were last read.
        return 0
    count = work.inputs.count(source, work.old) if work.plan else None
    if count is None:
        # The ceiling is for all the sources together.
        share = (work.config.fuse_ceiling or 0) // len(work.compiled.tables)
        return version.count_changes(since, share)
    return count


def _estimate(work: Work, plan: Plan, logged: dict[TableName, Logged]) -> Estimate:
    versions = {name: version for name, version in work.compiled.tables.items() if version}
    pending = []
    for name, found in logged.items():
        rows = work.rows_of(name)
        # The log counts every row of an overwrite, though one of about the same size may change few.
        is_in_doubt = versions[name].small or abs(found.rewritten - rows) <= CHANGE_RATIO * rows
        counted = work.inputs.count(name, work.old) if is_in_doubt else None
        pending.append(Pending(found, rows, versions[name].files, counted))
    has_readers = any(str(work.table.name) in each.sources for each in work.store.standings().values())
    is_large = any(target.layout.is_large for target in plan.targets)
    size = sum(version.size for version in versions.values())
    return estimate(timings_of(work.table), pending, size, is_large, has_readers, len(plan.stages))
