"""PIVOT as GROUP BY with FILTER, and UNPIVOT as UNION ALL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from trickle.operators.aggregate import Aggregate
from trickle.operators.calls import Call
from trickle.operators.filter import Filter
from trickle.operators.operator import Operator
from trickle.operators.project import project
from trickle.operators.union import Union
from trickle.sql.catalog import UnsupportedError
from trickle.sql.context import Context, Environment
from trickle.sql.rewrites.sets import branch
from trickle.sql.scalars import Scalars
from trickle.sql.scope import Relation, Scope
from trickle.syntax.expressions import (
    Operand,
    all_of,
    any_of,
    call,
    cast,
    columns_in,
    function_name,
    sql,
    substitute,
)
from trickle.syntax.nodes import Column, Node
from trickle.syntax.printer import text
from trickle.syntax.query import same
from trickle.syntax.types import STRING


def pivoted(source: Relation, node: Node, env: Environment) -> Relation:
    scalars = Scalars(env, Scope(source.fields))
    (choice,) = node.args["fields"]
    return (_unpivot if node.args.get("unpivot") else _pivot)(source, node, choice, scalars)


def _pivot(source: Relation, node: Node, choice: Node, scalars: Scalars) -> Relation:
    """`pivot (sum(x) for p in (1, 2))` becomes `sum(x) filter (where p <=> 1), ...` by the other columns."""
    context = scalars.context
    cells = [scalars.bind(cell.unalias()) for cell in node.expressions]
    tested = [scalars.bind(part) for part in _members(choice.this)]
    used = set(columns_in(*tested, *(each.node for each in scalars.aggregates.values())))
    groups = [field for field in source.visible if field.column not in used]
    # With numbers and booleans, Spark leaves a cell without rows NULL, even a count.
    blank = all(type.exact or type.floating or type.kind == "boolean" for type in context.types(cells))
    written = {column: each if blank else _over_nulls(each) for column, each in scalars.aggregates.items()}
    results: dict[Column, Call] = {}
    outputs: dict[Column, Operand] = same(field.column for field in groups)
    names = [field.name for field in groups]
    for value in choice.expressions:
        literals = [scalars.bind(part) for part in _members(value.unalias())]
        pairs = zip(tested, literals, context.types(tested), strict=True)
        match = all_of(sql("a <=> b", a=a, b=cast(b, type)) for a, b, type in pairs)
        calls = {column: _only_where(each, match) for column, each in written.items()}
        copies = {column: context.names.copy(column) for column in calls}
        rows = context.names.column("rows", (count := _only_where(context.call(sql("count(*)")), match)).type)
        results |= {rows: count, **{copies[column]: each for column, each in calls.items()}}
        label = value.alias or text(value).strip("'\"")
        for item, cell in zip(node.expressions, cells, strict=True):
            names.append(label if len(cells) == 1 else f"{label}_{item.alias or text(item)}")
            filled = substitute(cell, copies)
            shown = sql("case when n > 0 then x end", n=rows, x=filled) if blank else filled
            outputs[context.column(names[-1], cell)] = shown
    grouped = Aggregate(source.operator, tuple(field.column for field in groups), results)
    shown_fields = Relation.of(project(grouped, outputs), names, outputs)
    return replace(shown_fields, fields=(*groups, *shown_fields.fields[len(groups) :]))


def _unpivot(source: Relation, node: Node, choice: Node, scalars: Scalars) -> Relation:
    """`unpivot (v for n in (a, b))` becomes `select 'a' as n, a as v ... union all select 'b', b ...`."""
    context = scalars.context
    sets = [[scalars.bind(part) for part in _members(value.unalias())] for value in choice.expressions]
    melted = [[column for part in members for column in columns_in(part)] for members in sets]
    kept = [field for field in source.visible if all(field.column not in columns for columns in melted)]
    labels = [v.alias or "_".join(part.name for part in _members(v)) for v in choice.expressions]
    names = [*(field.name for field in kept), *(part.name for part in _members(node.expressions[0]))]
    values = _widest(melted, context)
    columns = (*(context.names.copy(field.column) for field in kept), *values)
    label = context.names.column(choice.this.name, STRING)
    rows: Operator = Union(
        tuple(
            branch(
                Relation.of(source.operator, names, [*(f.column for f in kept), *own]), columns, {label: name}
            )
            for name, own in zip(labels, melted, strict=True)
        )
    )
    if not node.args.get("include_nulls"):
        rows = Filter(rows, any_of(sql("x is not null", x=value) for value in values))
    names.insert(len(kept), choice.this.name)
    shown = Relation.of(rows, names, (*columns[: len(kept)], label, *values))
    qualified = [replace(old, column=new.column) for old, new in zip(kept, shown.fields, strict=False)]
    return replace(shown, fields=(*qualified, *shown.fields[len(kept) :]))


def _members(node: Node) -> Sequence[Node]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _widest(sets: Sequence[Sequence[Column]], context: Context) -> Sequence[Column]:
    widest = [context.names.copy(column) for column in sets[0]]
    for columns in sets[1:]:
        widest = [context.names.column("value", type) for type in context.common_types(widest, columns)]
    return widest


def _over_nulls(aggregate: Call) -> Call:
    """Where cells are not numbers or booleans, Spark feeds an aggregate NULL for other cells' rows."""
    if aggregate.name == "any_value":
        raise UnsupportedError("PIVOT with any_value() may give NULL for any cell; use first()")
    if aggregate.name in ("first", "first_value", "last", "last_value") and not aggregate.distinct:
        return replace(aggregate, node=call(aggregate.name, aggregate.arguments[0], exp.true()))
    return aggregate


def _only_where(aggregate: Call, condition: Node) -> Call:
    node = aggregate.node
    if isinstance(node, exp.IgnoreNulls):
        node = call(function_name(node.this), *node.this.expressions, exp.true())
    if not isinstance(node, exp.Anonymous):
        raise UnsupportedError(f"PIVOT with the aggregate {text(node).split('(')[0]} has no incremental form")
    return replace(aggregate, node=exp.Filter(this=node, expression=exp.Where(this=condition)))
