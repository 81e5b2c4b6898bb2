"""Subqueries in expressions, within Spark's limits: outer columns only in WHERE, and from one level up."""

from __future__ import annotations

from collections.abc import Sequence

from tests.fuzz.aggregates import basic_aggregate
from tests.fuzz.draw import Draw, Relation
from tests.fuzz.expressions import (
    INEQUALITIES,
    column,
    comparison,
    condition,
    constant,
    matching,
    null_safe_equal,
    predicate,
    value,
)
from tests.fuzz.tables import table
from tests.fuzz.tree import Expr, Items, Node, Type, conjunction, fixed

_FORMS = {"exists": 2, "not exists": 2, "in": 2, "not in": 2, "scalar subquery": 3}


def wants_subquery(draw: Draw, probability: float) -> bool:
    return any(map(draw.allows, _FORMS)) and draw.spend(probability)


def subquery_condition(draw: Draw, outer: Sequence[Expr]) -> Expr:
    """A condition with a subquery. Never negate it: Spark's IN gives false where SQL says NULL."""
    form = draw.construct(_FORMS)
    if form == "scalar subquery":
        scalar = scalar_subquery(draw, outer, exact=True)
        test = comparison(column(draw, outer, scalar.type), draw.rng.choice((*INEQUALITIES, "=")), scalar)
    elif form in ("in", "not in"):
        test = _membership(draw, outer, form)
    else:
        inner = table(draw, 0.3)
        parts = (inner.node, inner_filter(draw, inner, outer, 0.92))
        test = predicate(f"{form} (select 1 from {{0}}{{1}})", *parts).using(form)
    if draw.chance(0.2, "subquery under or"):
        return predicate("({0} or {1})", condition(draw, outer, 0), test).using("subquery under or")
    return test


def subquery_value(draw: Draw, outer: Sequence[Expr], exact: bool) -> Expr:
    """An expression with a subquery, for a select list."""
    if draw.chance(0.65, "scalar subquery"):
        return scalar_subquery(draw, outer, exact).using("subquery in select")
    parts = (
        subquery_condition(draw, outer),
        value(draw, outer, Type.INTEGER, 0),
        constant(draw, Type.INTEGER),
    )
    uses = ("subquery in select", "subquery under case")
    return Expr("case when {0} then {1} else {2} end", parts, uses=uses, type=Type.INTEGER, reducible=True)


def scalar_subquery(draw: Draw, outer: Sequence[Expr], exact: bool) -> Expr:
    inner = table(draw, 0.3)
    result = basic_aggregate(draw, inner.columns, exact)
    parts = (result, inner.node, inner_filter(draw, inner, outer, 0.7))
    return Expr("(select {0} from {1}{2})", parts, uses=("scalar subquery",), type=result.type)


def inner_filter(draw: Draw, inner: Relation, outer: Sequence[Expr], correlation: float) -> Items:
    """A subquery's WHERE, correlated with the given probability."""
    conditions = []
    if outer and draw.chance(correlation, "correlation"):
        by_inequality = draw.chance(0.3, "correlation by inequality")
        if not by_inequality or draw.chance(0.5):
            left, right = matching(draw, inner.columns, outer)
            equal = null_safe_equal(left, right) if draw.chance(0.1) else comparison(left, "=", right)
            conditions.append(equal.using("correlation"))
        if by_inequality:
            left, right = matching(draw, inner.columns, outer)
            unequal = comparison(left, draw.rng.choice(INEQUALITIES), right)
            conditions.append(unequal.using("correlation", "correlation by inequality"))
    if draw.chance(0.3):
        conditions.append(condition(draw, inner.columns, 0))
    if draw.allows("nested subquery") and wants_subquery(draw, 0.15):
        conditions.append(subquery_condition(draw, inner.qualified).using("nested subquery"))
    return conjunction(" where ", conditions)


def _membership(draw: Draw, outer: Sequence[Expr], form: str) -> Expr:
    """The oracle spells out SQL's rule: NOT IN holds when every row differs in some column for certain."""
    inner = table(draw, 0.3)
    several = draw.chance(0.25, "in with several columns")
    pairs = [matching(draw, outer, inner.columns) for _ in range(2 if several else 1)]
    where = inner_filter(draw, inner, outer, 0.3)
    if form == "not in" and draw.chance(0.5):
        where = conjunction(" where ", (*where.parts, predicate("({0} is not null)", pairs[0][1])))
    alias = draw.fresh("a")
    listed = fixed(Node("{0}", (right,), f"{{0}} as m{at}") for at, (_, right) in enumerate(pairs))
    test = "({{{}}} = {}.m{})" + (" is not false" if form == "not in" else "")
    tests = " and ".join(test.format(at + 3, alias, at) for at in range(len(pairs)))
    duck = f"{form[:-2]}exists (select 1 from (select {{0}} from {{1}}{{2}}) {alias} where {tests})"
    spark = f"({'({3}, {4})' if several else '{3}'} {form} (select {{0}} from {{1}}{{2}}))"
    parts = (listed, inner.node, where, *(left for left, _ in pairs))
    return predicate(spark, *parts, duck=duck).using(form, *(("in with several columns",) if several else ()))


def tie_for_limit(draw: Draw, inner: Relation, outer: Sequence[Expr]) -> Expr:
    """Spark applies a LIMIT only once where a plain inner column equals anything but a column of its type."""
    other = column(draw, outer, Type.INTEGER)
    text = "({0} = {1})" if other.name in ("k", "v") else "({0} + 0 = {1})"
    return predicate(text, inner.columns[0], other).using("correlation")
