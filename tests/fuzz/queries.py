"""Whole queries: one block of any kind, or a set operation over two."""

from __future__ import annotations

from tests.fuzz.draw import Draw, of_type
from tests.fuzz.expressions import any_of_type, anything, item, shape
from tests.fuzz.groupings import (
    corr,
    global_aggregate,
    grouped,
    grouping_sets,
    in_time_windows,
    pivot,
    unpivot,
)
from tests.fuzz.joins import from_clause
from tests.fuzz.selects import distinct, projection, top, where, windowed
from tests.fuzz.tree import EXACT, Query, fixed

_BLOCKS = {
    "filter": (30, projection),
    "group by": (24, grouped),
    "global aggregate": (5, global_aggregate),
    "distinct": (6, distinct),
    "window": (12, windowed),
    "limit": (7, top),
    "corr": (0.5, corr),
    "pivot": (1.5, pivot),
    "unpivot": (1.5, unpivot),
    "time window": (3, in_time_windows),
}
_GROUPING_SETS = {"grouping sets": 1.5, "rollup": 1.5, "cube": 1.5}
_SETS = {"union all": 7, "union": 2, "intersect": 1.5, "intersect all": 1.5, "except": 1.5, "except all": 1.5}
_WEIGHTS = {**{name: weight for name, (weight, _) in _BLOCKS.items()}, **_GROUPING_SETS, **_SETS}


def query(draw: Draw) -> Query:
    form = draw.construct(_WEIGHTS)
    if form in _SETS:
        return _set_operation(draw, form)
    if form in _GROUPING_SETS:
        return grouping_sets(draw, form)
    return _BLOCKS[form][1](draw)


def _set_operation(draw: Draw, form: str) -> Query:
    draw.budget -= 1
    relation = from_clause(draw)
    picked = draw.some(of_type(relation.columns, *EXACT), 1, 3 if "union" in form else 2)
    listed = [item(draw, each) for each in picked or [anything(draw, relation.columns)]]
    parts = (fixed(listed), relation.node, where(draw, relation))
    result = Query("select {0} from {1}{2}", parts, columns=shape(listed))
    while True:
        parts = (result, _branch(draw, result))
        result = Query(f"({{0}}) {form} ({{1}})", parts, uses=(form,), columns=result.columns)
        if not draw.spend(0.15):
            return result
        form = draw.construct(_SETS)


def _branch(draw: Draw, first: Query) -> Query:
    """A block with the types of `first`, under names of its own."""
    relation = from_clause(draw)
    listed = [item(draw, any_of_type(draw, relation.columns, type)) for _, type in first.columns]
    parts = (fixed(listed), relation.node, where(draw, relation))
    return Query("select {0} from {1}{2}", parts, columns=shape(listed))
