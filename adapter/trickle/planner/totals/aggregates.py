"""Which aggregates have running totals, and what each is made of."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from trickle.operators.aggregate import Aggregate
from trickle.operators.calls import Call
from trickle.planner.totals.moments import statistic
from trickle.planner.totals.state import CAME, GONE, OLD, State, of_part
from trickle.planner.totals.sums import average, exact_sum, float_sum
from trickle.sql.context import Context
from trickle.syntax.expressions import all_of, call, sql
from trickle.syntax.nodes import Column, Node, Phrase

_ANY = frozenset({"bool_or", "some", "any"})
_EVERY = frozenset({"bool_and", "every"})


def with_state(aggregate: Aggregate, context: Context) -> tuple[Aggregate, State] | None:
    """`aggregate` with the state that keeps its results up to date; None if one has no running total.

    The results stay among the columns, so a group that is read afresh has Spark's own values and errors.
    """
    if any(key.type.has_collation or not key.type.comparable for key in aggregate.keys):
        return None
    state = State(context.names)
    for column, result in aggregate.results.items():
        new = _running(state, result, context)
        if new is None:
            return None
        state.result(column, result, new)
    return replace(aggregate, results=state.calls), state


def _running(state: State, result: Call, context: Context) -> Node | None:
    name, type = result.name, result.argument_type
    if not name or (result.distinct and name not in ("min", "max")):
        return None
    values = result.arguments
    if not values or any(isinstance(value, Phrase | exp.Order) for value in values):
        return None
    if len(values) > 1:
        known = all_of(sql("x is not null", x=value) for value in values)
        values = [sql("case when known then x end", known=known, x=value) for value in values]
    value = values[0]
    if name in ("count", "regr_count"):
        return state.count(value).new
    if name == "count_if":
        return _count_where(state, value)
    if name in _ANY | _EVERY:
        hits, count = _count_where(state, value), state.count(value).new
        return sql(f"case when n > 0 then {'k > 0' if name in _ANY else 'k = n'} end", k=hits, n=count)
    if name in ("regr_avgx", "regr_avgy"):
        value = values[name == "regr_avgx"]
        return average(state, value, context.type(value), result.type)
    if type is None or type.kind == "void":
        return None
    if name in ("min", "max"):
        return _extreme(state, name, value, result) if len(values) == 1 else None
    if name in ("sum", "try_sum") and (type.exact or result.type.floating):
        total = exact_sum(state, value, type) if type.exact else float_sum(state, value)
        if type.kind == "decimal":
            # A sum of decimals never wraps round, so a whole group need not be summed a second time.
            state.calls[total.column] = replace(result, type=total.column.type)
        return total.new
    if name in ("avg", "mean") or (name == "try_avg" and result.type.floating):
        return average(state, value, type, result.type)
    return statistic(state, name, values)


def _count_where(state: State, condition: Node) -> Node:
    return state.count(sql("case when cast(c as boolean) then 1 end", c=condition)).new


def _extreme(state: State, name: str, value: Node, result: Call) -> Node:
    """The stored extreme stands unless it has gone, and no value as extreme has come."""
    count, reaches = state.count(value), ">=" if name == "max" else "<="

    def combine(extreme: Column) -> Node:
        parts = {"old": of_part(extreme, OLD), "came": of_part(extreme, CAME), "gone": of_part(extreme, GONE)}
        left = f"coalesce(gone {reaches} old, false) and not coalesce(came {reaches} old, false)"
        state.doubt(count, sql(left, **parts))
        new = f"case when n = 0 then null when old is null or came {reaches} old then came else old end"
        return sql(new, n=count.new, **parts)

    return state.total(name, call(name, value), result.type, combine).new
