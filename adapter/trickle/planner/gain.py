"""A rough forecast of how much faster a small change is applied than the query is run in full.

The costs are seconds on two cores, fitted to `benchmarks/refresh`. Only their ratio is shown.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trickle.operators.aggregate import Aggregate
from trickle.operators.join import Join
from trickle.operators.operator import Grouped, Operator, walk
from trickle.operators.ranges import has_ranges
from trickle.operators.scan import Scan
from trickle.planner.estimates import Estimates
from trickle.planner.methods.totals import Totals
from trickle.planner.profile import Profile
from trickle.planner.target import Plan
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column

#: A smaller source is scanned in about the time that it takes to choose its files.
_LARGE_ROWS = 1_000_000
#: A plain table's statement and commit; each table of a plan; each join or group in it.
_STATEMENT, _TABLE, _STEP = 1.0, 0.8, 0.25
#: For a row: reading or writing it, passing it through a shuffle, and looking at its key alone.
_READ, _SHUFFLED, _SEARCHED = 0.3e-6, 0.8e-6, 0.15e-6


def gain(plan: Plan, root: Operator, profiles: Mapping[TableName, Profile]) -> float:
    """`root` is the query without stages. The change is a small one, at the newest keys."""
    estimates = Estimates(profiles)
    work = _READ * estimates.rows(root)
    for operator in walk(root):
        is_shuffled = isinstance(operator, Join | Grouped)
        rows = estimates.rows(operator)
        if isinstance(operator, Join):
            # The larger side stays where it is if the other can be sent to it.
            is_shuffled = min(map(estimates.rows, operator.inputs)) > _LARGE_ROWS
        work += rows * (_READ * isinstance(operator, Scan) + _SHUFFLED * is_shuffled)
    steps = sum(isinstance(each, Join | Aggregate) for target in plan.targets for each in walk(target.root))
    searched = sum(profiles[source].rows for source in unskipped(plan, profiles))
    searched += sum(
        stage.layout.rows
        for stage in plan.stages
        if not _is_in_order(stage.root, stage.layout.sort, estimates)
    )
    reading = work + _SHUFFLED * estimates.rows(root) if plan.rereads else _SEARCHED * searched
    return (_STATEMENT + work) / (_TABLE * len(plan.targets) + _STEP * steps + reading)


def unskipped(plan: Plan, profiles: Mapping[TableName, Profile]) -> dict[TableName, str]:
    """Large sources that are looked up only by columns which skip no file, each with its best one."""
    lookups: dict[TableName, dict[str, None]] = {}
    for target in plan.targets:
        # Running totals look nothing up.
        for operator in walk(target.root.inputs[0] if isinstance(target.rule, Totals) else target.root):
            for scan, column in filter(None, (_source_of(*each) for each in _looked_up(operator))):
                lookups.setdefault(scan.table, {})[scan.fields[column]] = None
    found = {}
    for source, columns in lookups.items():
        profile = profiles[source]
        spreads = {name: profile.columns[name] for name in columns if name in profile.columns}
        skips = any(each.ordered or each.indexed for each in spreads.values())
        if profile.rows >= _LARGE_ROWS and spreads and not skips:
            found[source] = max(spreads, key=lambda name: spreads[name].distinct)
    return found


def _is_in_order(root: Operator, key: Column | None, estimates: Estimates) -> bool:
    return key is not None and estimates.skips(root, key)


def _looked_up(operator: Operator) -> Iterator[tuple[Operator, Column]]:
    if isinstance(operator, Join):
        yield from ((side.own, link.own) for side in operator.sides for link in side.links)
    elif isinstance(operator, Grouped):
        yield from ((operator.input, key) for key in operator.carried)


def _source_of(operator: Operator, column: Column) -> tuple[Scan, Column] | None:
    while not isinstance(operator, Scan):
        if (origin := operator.origin(column)) is None:
            return None
        operator, column = origin
    return (operator, column) if has_ranges(column.type) and not operator.holds else None
