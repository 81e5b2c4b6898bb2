"""Chooses the columns by which a table is narrowed, matched and sorted."""

from __future__ import annotations

from collections.abc import Collection

from trickle.operators.join import Join, Kind
from trickle.operators.operator import Columns, Operator
from trickle.operators.ranges import has_ranges
from trickle.planner.estimates import Estimates
from trickle.planner.methods.rule import Key
from trickle.syntax.nodes import Column


def choose_key(
    root: Operator, estimates: Estimates, among: Collection[Column], hinted: Collection[Column] = ()
) -> Key:
    """One selective column if there is one, else the group keys, else the column with the most values."""
    usable = [c for c in root.columns if c in among and c.type.comparable and c.type.kind != "void"]
    grain = tuple(column for column in dict.fromkeys(root.grain) if column in usable)

    def selective(column: Column) -> bool:
        return not _is_padded(root, column) and (column in hinted or estimates.selective(root, column))

    def merit(column: Column) -> tuple[object, ...]:
        return (
            root.narrowed_by(frozenset([column])),
            not _is_padded(root, column),
            column in grain,
            selective(column),
            estimates.skips(root, column) and has_ranges(column.type),
            column in hinted,
            estimates.skips(root, column, by_order=True) and has_ranges(column.type),
            estimates.distinct(root, column) or 0,
            column.type.integral,
        )

    best = max(usable, key=merit, default=None)
    if best is None:
        return Key()
    if selective(best) and root.narrowed_by(frozenset([best])):
        return Key((best,), selective=True)
    if grain and (best in grain or root.narrowed_by(frozenset(grain))):
        return Key(grain, selective=False)
    return Key((best,), selective(best))


def sort_column(root: Operator, key: Columns, estimates: Estimates) -> Column | None:
    """The column of `key` by which a large table is best laid out."""
    ranged = [column for column in key if has_ranges(column.type)]
    return max(ranged, key=lambda column: estimates.distinct(root, column) or 0, default=None)


def _is_padded(operator: Operator, column: Column) -> bool:
    """Whether an outer join may fill it with NULLs, which many rows then share."""
    place: tuple[Operator, Column] | None = (operator, column)
    while place:
        operator, column = place
        kind = operator.kind if isinstance(operator, Join) else None
        if kind is Kind.FULL or (kind is Kind.LEFT and column in operator.inputs[1].columns):
            return True
        place = operator.origin(column)
    return False
