"""Moves a condition on a group's keys below its aggregate, as Spark does.

Otherwise a stage would hold groups that the query leaves out, and their rows may raise errors.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from trickle.operators.aggregate import Aggregate
from trickle.operators.filter import Filter
from trickle.operators.operator import Operator, rebuild, walk
from trickle.operators.project import Project
from trickle.sql.rewrites.pushdown import restrict
from trickle.syntax.expressions import all_of, columns_in, operands, substitute
from trickle.syntax.nodes import Clock, Node, Volatile


def with_keys_filtered_first(root: Operator) -> Operator:
    """An aggregate that has several readers stays as it is, so that they share its stage."""
    readers = Counter(source for operator in walk(root) for source in operator.inputs)
    shared: set[Operator] = set()

    def lowered(rows: Operator, condition: Node) -> Operator | None:
        if rows in shared or not isinstance(rows, Aggregate | Project | Filter):
            return None
        if not all(column in rows.carried and column.type.plain for column in columns_in(condition)):
            return None
        condition = substitute(condition, rows.carried)
        source = lowered(rows.input, condition)
        if source is None and isinstance(rows, Aggregate):
            source = restrict(rows.input, [condition])
        return source and replace(rows, input=source)

    def rule(original: Operator, operator: Operator) -> Operator:
        if isinstance(operator, Filter):
            rows, kept = operator.input, []
            for condition in operands(operator.condition):
                movable = columns_in(condition) and not condition.find(Clock, Volatile)
                if movable and (moved := lowered(rows, condition)):
                    rows = moved
                else:
                    kept.append(condition)
            if rows is not operator.input:
                operator = Filter(rows, all_of(kept)) if kept else rows
        if readers[original] > 1:
            shared.add(operator)
        return operator

    return rebuild(root, rule)
