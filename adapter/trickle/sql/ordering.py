"""ORDER BY, LIMIT and OFFSET. An order without a limit changes no row, and is dropped."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from trickle.operators.filter import Filter
from trickle.operators.join import Join
from trickle.operators.limit import Limit
from trickle.operators.operator import Operator, walk
from trickle.operators.project import project
from trickle.operators.scan import Constant
from trickle.sql.catalog import UnsupportedError
from trickle.sql.context import Environment
from trickle.sql.rewrites.subqueries import has_one_row
from trickle.syntax.expressions import column_of, columns_in, null, operands, unwrapped
from trickle.syntax.nodes import Column, Node
from trickle.syntax.printer import text

_EVERY_ROW = 2**30
_ARITHMETIC: dict[type[Node], Callable[[int, int], int]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
}


@dataclass(frozen=True)
class Bounds:
    count: int
    offset: int


def bounds_of(query: Node, env: Environment) -> Bounds | None:
    limit, offset = (query.args.get(clause) for clause in ("limit", "offset"))
    count = None if not limit or text(limit.expression).upper() == "ALL" else _number(limit.expression)
    if count is None and not offset:
        if (query.parent or env.in_view) and any(map(query.args.get, ("order", "sort", "cluster"))):
            env.context.dropped_an_order = True
        return None
    return Bounds(_EVERY_ROW if count is None else count, _number(offset.expression) if offset else 0)


def limited(rows: Operator, order: Sequence[Node], bounds: Bounds) -> Operator:
    if bounds.count == 0:
        return project(Filter(Constant({}), exp.false()), {c: null(c.type) for c in rows.columns})
    check_correlated_limit(rows)
    if order:
        return Limit(rows, (), tuple(order), bounds.count, bounds.offset)
    if has_one_row(rows) and not bounds.offset:
        return rows
    raise UnsupportedError("LIMIT without ORDER BY may give any rows; add an ORDER BY")


def check_correlated_limit(rows: Operator) -> None:
    """Spark limits a subquery for each outer row only if it can name the inner column for each outer one."""
    outer = rows.free
    filters = (each for each in (walk(rows) if outer else ()) if isinstance(each, Filter | Join))
    conditions = [part for each in filters for node in each.expressions for part in operands(node)]
    correlated = [node for node in conditions if not outer.isdisjoint(columns_in(node))]
    only_outer = all(outer.issuperset(columns_in(node)) for node in correlated)
    if correlated and (only_outer or any(_is_loosely_tied(node, outer) for node in correlated)):
        raise UnsupportedError(
            "Spark may apply a subquery's LIMIT once, and not for each outer row, unless it is correlated on "
            "plain columns of one type; use row_number() to get the rows that SQL means"
        )


def _is_loosely_tied(condition: Node, outer: frozenset[Column]) -> bool:
    """Whether it equates an inner column with an outer value that is computed or of another type."""
    if not isinstance(condition, exp.EQ | exp.NullSafeEQ):
        return False
    for own, other in itertools.permutations((condition.this, condition.expression)):
        bare = column_of(own)
        while isinstance(own := unwrapped(own), exp.Cast):
            own = own.this
        if (inner := column_of(own)) and inner not in outer and outer.issuperset(columns_in(other)):
            return not (bare and (tied := column_of(other)) and tied.type == bare.type)
    return False


def unlimited(query: Node) -> Node:
    """`query` without a LIMIT that cannot change whether it has a row."""
    count = limit.expression if (limit := query.args.get("limit")) else None
    if not isinstance(count, exp.Literal) or not count.name.strip("0") or query.args.get("offset"):
        return query
    return type(query)(**{key: value for key, value in query.args.items() if key not in ("limit", "order")})


def ordinal(node: Node, items: Sequence[Node]) -> Node | None:
    """The item of the SELECT list that a number in GROUP BY or ORDER BY stands for."""
    node = unwrapped(node)
    return items[int(node.name) - 1] if isinstance(node, exp.Literal) and node.name.isdigit() else None


def _number(node: Node) -> int:
    node = unwrapped(node)
    if isinstance(node, exp.Literal) and node.name.isdigit():
        return int(node.name)
    if isinstance(node, exp.Cast) and node.args["to"].name.lower() in ("int", "integer"):
        return _number(node.this)
    if type(node) in _ARITHMETIC:
        return int(_ARITHMETIC[type(node)](_number(node.this), _number(node.expression)))
    raise UnsupportedError(f"the LIMIT or OFFSET {text(node)} is not a plain number")
