"""Writes a column that only holds the time into the conditions that read it.

`with p as (select now() as t) select id from a, p where a.at > t` then has the clock in a filter, where its
moving is a change like any other.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from trickle.operators.filter import Filter
from trickle.operators.join import Join, Kind
from trickle.operators.operator import Operator, rebuild, walk
from trickle.operators.project import Project
from trickle.operators.scan import Constant
from trickle.sql.rewrites.pushdown import restrict
from trickle.syntax.expressions import columns_in, substitute
from trickle.syntax.nodes import Clock, Column, Node, Volatile

Times = Mapping[Column, Node]


def with_clocks_in_filters(root: Operator) -> Operator:
    if not any(operator.clocks for operator in walk(root)):
        return root
    times: dict[Operator, Times] = {}

    def rule(original: Operator, operator: Operator) -> Operator:
        known = times[original] = _times_in(original, times)
        is_test = isinstance(operator, Filter) or (isinstance(operator, Join) and operator.kind is Kind.INNER)
        timed = [node for node in operator.expressions if is_test and known.keys() & columns_in(node)]
        if not timed:
            return operator
        if isinstance(operator, Join):
            others = tuple(node for node in operator.conjuncts if all(node is not each for each in timed))
            rows: Operator = replace(operator, conjuncts=others)
        else:
            (rows,) = operator.inputs
        return restrict(rows, [substitute(node, known) for node in timed])

    return rebuild(root, rule)


def _times_in(rows: Operator, times: Mapping[Operator, Times]) -> Times:
    """The columns that have the value of one expression of the clock in every row."""
    if isinstance(rows, Project):
        values = {column: substitute(node, times[rows.input]) for column, node in rows.outputs.items()}
        return {c: v for c, v in values.items() if v.find(Clock) and not (columns_in(v) or v.find(Volatile))}
    if isinstance(rows, Filter):
        return times[rows.input]
    if not isinstance(rows, Join) or rows.kind is Kind.FULL:
        return {}
    always_matches = rows.kind is Kind.LEFT and not rows.conjuncts and _has_no_from(rows.right)
    return {**times[rows.left], **(times[rows.right] if rows.kind is Kind.INNER or always_matches else {})}


def _has_no_from(rows: Operator) -> bool:
    while isinstance(rows, Project):
        rows = rows.input
    return isinstance(rows, Constant) and not rows.item
