"""A source's change feed as weighted rows."""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp

from trickle.operators.interval import Steps
from trickle.operators.weights import WEIGHT
from trickle.planner.change import Netted, netted_change
from trickle.syntax.expressions import Operand, any_of, call, closed, identifier, read_value, sql
from trickle.syntax.names import TableName, quote_text
from trickle.syntax.nodes import Column, Node, Verbatim
from trickle.syntax.query import Query
from trickle.syntax.types import DataType

FEED_WEIGHT = "cast(case when _change_type in ('insert', 'update_postimage') then 1 else -1 end as bigint)"


def feed_of(table: TableName, versions: range) -> str:
    """It needs a statement to itself: Delta gives two feeds in one statement the same range."""
    return f"table_changes({quote_text(table.sql)}, {versions[0]}, {versions[-1]})"


def read_feed(
    steps: Steps, table: TableName, used: Mapping[str, DataType], item: str, appended: bool, exact: bool
) -> Netted:
    """The change in the feed `item`. Unless that is `exact`, values that may be altered are doubted."""
    columns = {name: steps.names.column(name, type) for name, type in used.items()}
    values: dict[Column, Operand] = {c: read_value(name, c.type) for name, c in columns.items()}
    feed = Query.of({**values, WEIGHT: sql(FEED_WEIGHT)}, Verbatim(this=item))
    # Two values that differ in the table may be one in the feed, and must not cancel unseen.
    doubt = any_of(filter(None, (may_be_altered(column, column.type) for column in columns.values())))
    return netted_change(steps, table, feed, columns, appended, None if exact else doubt)


def may_be_altered(value: Operand, type: DataType, depth: int = 0) -> Node | None:
    """Whether a value of the feed may not be the table's. None for a type whose values always are.

    Delta passes the feed through Java objects. A map of over four entries comes back in the order of its
    hashes, and bytes that are not UTF-8 as the replacement character.
    """
    if type.kind == "string":
        return sql("contains(cast(x as string), r)", x=value, r="\N{REPLACEMENT CHARACTER}")
    tests = [sql("size(x) > 4", x=value)] if type.kind == "map" else []
    item = Verbatim(this=f"_item{depth}")
    for name, part in type.fields:
        if type.kind == "struct":
            field = exp.Dot(this=closed(value), expression=identifier(name))
            tests += filter(None, [may_be_altered(field, part, depth)])
        elif test := may_be_altered(item, part, depth + 1):
            items = value if type.kind == "array" else call(f"map_{name}s", value)
            tests.append(call("exists", items, exp.Lambda(this=test, expressions=[item])))
    return any_of(tests) if tests else None
