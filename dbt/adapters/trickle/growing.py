"""A `table` model that gains columns keeps its id, so that the readers of its other columns go on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pyspark.sql import SparkSession

from dbt.adapters.trickle import tables
from trickle.delta.layout import can_have_feed, needs_mapping
from trickle.spark.schemas import schema_from, without_defaults
from trickle.syntax.names import quote_name
from trickle.syntax.tokens import without_semicolon


def build_statement(spark: SparkSession, table: tables.Table) -> str:
    """As `tables.build_statement`, for a query that may have more columns, or have them in another order."""
    has = spark.table(table.name).columns if tables.stored_properties(spark, table.name) else []
    wanted = spark.sql(table.query).schema if has else None
    if wanted is None or has == wanted.names or not set(has) <= set(wanted.names):
        return tables.build_statement(spark, table)
    new = [(name, type) for name, type in schema_from(wanted) if name not in has]
    names = [each for name, type in new for each in (name, *type.field_names())]
    is_plain = can_have_feed(names) and not needs_mapping(names) and all("void" not in t.sql for _, t in new)
    narrowed = f"select {', '.join(map(quote_name, has))} from ({without_semicolon(table.query)}\n)"
    is_distinct = len({name.lower() for name in wanted.names}) == len(wanted.names)
    if not (is_plain and is_distinct and tables.can_keep(spark, replace(table, query=narrowed))):
        return tables.replace_statement(spark, table)
    # In dynamic mode, a partition for which the query gives no row would survive.
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "static")
    query = without_defaults(table.query, wanted)
    # The option that takes the query's order of columns would also end the table's partitioning.
    insert = (
        f"insert overwrite table {table.name} with (mergeSchema = true) by name\n{without_semicolon(query)}"
    )
    moves = [*_moves(table.name, [*has, *(name for name, _ in new)], wanted.names)]
    return "\n;\n".join([f"begin\n{insert}", *moves, "end"]) if moves else insert


def _moves(table: str, has: list[str], wanted: list[str]) -> Iterator[str]:
    """The statements that put the columns in order. They write no row."""
    for at, name in enumerate(wanted):
        if has[at] != name:
            has.insert(at, has.pop(has.index(name)))
            place = f"after {quote_name(wanted[at - 1])}" if at else "first"
            yield f"alter table {table} alter column {quote_name(name)} {place}"
