"""The statements that write a table. Each is one commit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from trickle.frontier import Frontier
from trickle.lake.lake import Lake
from trickle.operators.weights import WEIGHT
from trickle.planner.edit import TARGET, Edit
from trickle.syntax.expressions import stored_value
from trickle.syntax.names import TableName, quote_name, quote_text
from trickle.syntax.nodes import Column
from trickle.syntax.printer import Printer

_DELTA = "spark.databricks.delta"
_APPLICATION = "dbt-trickle"


@dataclass(frozen=True)
class Shape:
    """All that CREATE TABLE says besides the rows."""

    properties: Mapping[str, str] = field(default_factory=dict)
    partition_by: tuple[str, ...] = ()
    cluster_by: tuple[str, ...] = ()
    location: str | None = None
    comment: str | None = None


def commit(lake: Lake, statement: str, frontier: Frontier) -> None:
    """Runs a write behind the fence. If a rival has used the counter, Delta skips it without a word."""
    fence = {
        f"{_DELTA}.write.txnAppId": _APPLICATION,
        f"{_DELTA}.write.txnVersion": str(frontier.counter),
        f"{_DELTA}.commitInfo.userMetadata": frontier.dumps().replace("$", "\\u0024"),
    }
    with lake.configured(fence):
        lake.run(statement)


def create(table: TableName, shape: Shape, query: str) -> str:
    clauses = [f"CREATE OR REPLACE TABLE {table.sql} USING delta"]
    for words, columns in (("PARTITIONED BY", shape.partition_by), ("CLUSTER BY", shape.cluster_by)):
        if columns:
            clauses.append(f"{words} ({', '.join(map(quote_name, columns))})")
    for words, text in (("LOCATION", shape.location), ("COMMENT", shape.comment)):
        if text:
            clauses.append(f"{words} {quote_text(text)}")
    return f"{' '.join(clauses)} {tblproperties(shape.properties)} AS {query}"


def overwrite(table: TableName, query: str) -> str:
    return f"INSERT OVERWRITE {table.sql} {query}"


def nothing(table: TableName) -> str:
    """A commit without rows, to carry a frontier."""
    return f"INSERT INTO {table.sql} SELECT * FROM {table.sql} LIMIT 0"


def apply(table: TableName, names: Mapping[Column, str], edit: Edit | None, printer: Printer) -> str:
    if edit is None:
        return nothing(table)
    if not edit.deleted:
        return f"INSERT INTO {table.sql} {printer.statement(edit.rows.stored(names))}"
    rows = edit.rows.hinted("BROADCAST") if edit.rows.small else edit.rows
    columns = ", ".join(map(quote_name, names.values()))
    values = ", ".join(printer.sql(stored_value(column)) for column in names)
    return (
        f"MERGE INTO {table.sql} AS {TARGET} USING ({printer.statement(rows)}) AS _source "
        f"ON {printer.sql(edit.condition(names))} WHEN MATCHED THEN DELETE "
        f"WHEN NOT MATCHED AND {WEIGHT.name} > 0 THEN INSERT ({columns}) VALUES ({values})"
    )


def comment_on(table: TableName, column: str, comment: str) -> str:
    return f"ALTER TABLE {table.sql} ALTER COLUMN {quote_name(column)} COMMENT {quote_text(comment)}"


def set_properties(table: TableName, properties: Mapping[str, str]) -> str:
    return f"ALTER TABLE {table.sql} SET {tblproperties(properties)}"


def unset_properties(table: TableName, keys: Iterable[str]) -> str:
    return f"ALTER TABLE {table.sql} UNSET TBLPROPERTIES IF EXISTS ({', '.join(map(quote_text, keys))})"


def tblproperties(properties: Mapping[str, str]) -> str:
    pairs = ", ".join(f"{quote_text(key)} = {quote_text(value)}" for key, value in properties.items())
    return f"TBLPROPERTIES ({pairs})"
