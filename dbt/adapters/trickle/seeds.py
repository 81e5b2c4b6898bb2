"""Seeds: sent to Spark as data, never as SQL text, and written as the difference from the last load."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from agate.data_types.text import Text
from agate.table import Table as AgateTable
from pyspark.sql import DataFrame, SparkSession, functions

from dbt.adapters.trickle.cursor import Handle
from dbt.adapters.trickle.seed_types import SeedColumn
from trickle.syntax.names import quote_name, quote_text

_ROWS = "dbt_seed_rows"
_DIFFERENCE = "dbt_seed_difference"
_BATCH_CHARACTERS = 4 << 20
_SHOWN_ROWS = 1000


@dataclass(frozen=True)
class Staged:
    #: Reads the rows, with their types.
    query: str
    rows: int
    #: The first rows, for `dbt seed --show`.
    shown: AgateTable


def stage(handle: Handle, columns: Mapping[str, SeedColumn]) -> Staged:
    """Hands the rows to the node's session."""
    spark, rows = handle.spark, list(zip(*(column.cells for column in columns.values()), strict=True))
    batches = [_frame(spark, batch) for batch in _batches(rows)] or [_frame(spark, "[]").limit(0)]
    if len(batches) > 1:
        # Each later plan would otherwise carry, and print, the whole seed.
        batches = [batch.localCheckpoint() for batch in batches]
        handle.checkpoints += batches
    reduce(lambda rows, more: rows.union(more), batches).createOrReplaceTempView(_ROWS)
    values = ", ".join(_cast(position, *each) for position, each in enumerate(columns.items()))
    shown = AgateTable(rows[:_SHOWN_ROWS], list(columns), [Text(cast_nulls=False)] * len(columns))
    return Staged(f"select {values} from {_ROWS}", len(rows), shown)


def _cast(position: int, name: str, column: SeedColumn) -> str:
    """Without ANSI mode, a value that does not fit its type would become NULL."""
    cell, type = f"cells[{position}]", column.type
    before, after = map(quote_text, ("The value '", f"' in the column {name} is no {type}."))
    message = f"concat({before}, {cell}, {after})"
    checked = f"if({cell} is null, null, raise_error({message}))"
    return f"cast(coalesce(try_cast({cell} as {type}), {checked}) as {type}) as {quote_name(name)}"


def write_difference(spark: SparkSession, table: str, query: str) -> None:
    """Make `table` hold the query's rows. An unchanged seed makes no commit.

    A MERGE cannot delete some copies of a row, so a row that loses any loses all, and the rest return.
    """
    columns = spark.table(table).columns

    def key(side: str) -> str:
        # As text, -0.0 differs from 0.0, and 'a' from 'A' under any collation.
        return "array(" + ", ".join(f"cast({quote_name(side, column)} as string)" for column in columns) + ")"

    difference = spark.sql(f"""
        select key, cells, explode(concat(
            array_repeat(false, int(net < 0)), array_repeat(true, int(if(net < 0, wanted, net)))
        )) as inserted
        from (
            select key, any_value(cells) as cells, sum(weight) as net, count_if(weight > 0) as wanted
            from (
                select {key("s")} as key, struct(s.*) as cells, 1 as weight from ({query}) s
                union all
                select {key("t")}, struct(t.*), -1 from {table} t
            )
            group by key
        )
    """).localCheckpoint()
    if difference.isEmpty():
        return
    difference.createOrReplaceTempView(_DIFFERENCE)
    spark.sql(f"""
        merge into {table} t using {_DIFFERENCE} s on not s.inserted and {key("t")} = s.key
        when matched then delete
        when not matched and s.inserted then
            insert ({", ".join(map(quote_name, columns))})
            values ({", ".join(quote_name("s", "cells", column) for column in columns)})
    """)


def _batches(rows: Iterable[Sequence[str | None]]) -> Iterator[str]:
    """The rows as lines of JSON, a few megabytes at a time."""
    lines: list[str] = []
    size = 0
    for row in rows:
        lines.append(json.dumps(row))
        size += len(lines[-1])
        if size > _BATCH_CHARACTERS:
            yield "\n".join(lines)
            lines, size = [], 0
    if lines:
        yield "\n".join(lines)


def _frame(spark: SparkSession, lines: str) -> DataFrame:
    """A literal needs neither a Python worker nor a disk that the cluster can see."""
    line = functions.explode(functions.split(functions.lit(lines), "\n")).alias("line")
    cells = functions.from_json("line", "array<string>", {"mode": "FAILFAST"}).alias("cells")
    return spark.range(1, numPartitions=1).select(line).select(cells)
