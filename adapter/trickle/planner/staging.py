"""Decides which operators keep their rows in a stage. A stage costs a commit, so each has a reason."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trickle.operators.aggregate import Aggregate
from trickle.operators.filter import Filter
from trickle.operators.join import Join
from trickle.operators.limit import Limit
from trickle.operators.operator import Grouped, Operator, walk
from trickle.operators.project import Project
from trickle.operators.window import Window
from trickle.planner.estimates import Estimates
from trickle.planner.payload import Flow, follow
from trickle.syntax.nodes import Column

#: A LIMIT of more rows than this keeps no stage, and one over a stage of fewer rows needs none.
MOST_LEADING = 100_000


def has_large_groups(aggregate: Aggregate, estimates: Estimates) -> bool:
    """Whether recomputing one of its groups reads much."""
    source = aggregate.input
    if aggregate.carried and estimates.lean(source):
        return False
    return bool(aggregate.reads) and not any(
        estimates.selective(source, key)
        and estimates.skips(source, key)
        and source.narrowed_by(frozenset([key]))
        for key in aggregate.carried
    )


def exposed(root: Operator) -> set[Operator]:
    """The aggregates that something above them looks up by other columns than their keys."""
    found: set[Operator] = set()
    seen: set[Operator] = set()
    waiting = [source for operator in walk(root) for source in _read_whole(operator)]
    while waiting:
        operator = waiting.pop()
        if isinstance(operator, Aggregate):
            found.add(operator)
        elif operator not in seen:
            seen.add(operator)
            waiting += operator.inputs
    return found


def _read_whole(operator: Operator) -> Iterator[Operator]:
    if isinstance(operator, Join):
        yield from (side.far for side in operator.sides if side.own.reads and not side.far_is_narrowed)
    is_long_limit = isinstance(operator, Limit) and operator.offset + operator.count > MOST_LEADING
    if isinstance(operator, Grouped) and (isinstance(operator, Window) or is_long_limit):
        yield from () if operator.input.narrowed_by(frozenset(operator.carried)) else operator.inputs


def top_of(root: Operator) -> Operator:
    """The first operator below the filters and projections at the top."""
    while isinstance(root, Project | Filter):
        root = root.input
    return root


def unstable_flow(root: Operator) -> Flow[Operator]:
    """Where the results go that may differ when the same rows are aggregated again."""
    return follow(root, unstable_results)


def unstable_results(operator: Operator) -> Iterable[tuple[Column, Operator]]:
    if not isinstance(operator, Aggregate | Window) or operator.stable:
        return ()
    return ((column, operator) for column in operator.results)


def differs_only_by_rounding(operator: Operator) -> bool:
    """Whether two runs over the same rows agree but for the last digits of floats."""
    if isinstance(operator, Aggregate):
        calls = list(operator.results.values())
    elif isinstance(operator, Window):
        calls = [result.call for result in operator.results.values()]
    else:
        return False
    plain_keys = all(key.type.plain or key.type.floating for key in operator.keys)
    return plain_keys and all(call.order_blind or call.rounds for call in calls)
