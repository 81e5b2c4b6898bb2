"""The statements that write a table. Each is one commit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from trickle.frontier import Frontier
from trickle.operators.weights import WEIGHT
from trickle.planner.edit import SOURCE, TARGET, Edit
from trickle.spark.lake import Lake
from trickle.syntax.expressions import all_of, stored_value
from trickle.syntax.names import TableName, quote_name, quote_text
from trickle.syntax.nodes import Column, Node
from trickle.syntax.printer import Printer

#: Starts the key of each table property that is a CHECK constraint.
CONSTRAINT = "delta.constraints."

#: The two writers, as history names them.
POSITION, MERGE = "position", "merge"

_DELTA = "spark.databricks.delta"
APPLICATION = "dbt-trickle"
# Settings for the sake of older readers must not alter what is stored.
_TIMESTAMPS = "spark.sql.parquet.outputTimestampType"
_WHOLE_CALENDAR = {
    f"spark.sql.parquet.{kind}RebaseModeInWrite": "CORRECTED" for kind in ("datetime", "int96")
}


@dataclass(frozen=True)
class Shape:
    """All that CREATE TABLE says besides the rows."""

    properties: Mapping[str, str] = field(default_factory=dict)
    partition_by: tuple[str, ...] = ()
    cluster_by: tuple[str, ...] = ()
    location: str | None = None
    comment: str | None = None


@dataclass(frozen=True)
class Statement:
    text: str
    #: What it must run under.
    settings: Mapping[str, str] = field(default_factory=dict)


def commit(lake: Lake, statement: Statement, frontier: Frontier) -> None:
    """Runs a write behind the fence. If a rival has used the counter, Delta skips it without a word."""
    with lake.configured({**statement.settings, **fenced(lake, frontier)}):
        lake.run(statement.text)


def fenced(lake: Lake, frontier: Frontier) -> dict[str, str]:
    """The settings under which Spark's own writes commit `frontier`."""
    fence = {f"{_DELTA}.write.txnAppId": APPLICATION, f"{_DELTA}.write.txnVersion": str(frontier.counter)}
    return {**fence, **settings_for(lake, frontier)}


def settings_for(lake: Lake, frontier: Frontier) -> dict[str, str]:
    """For any commit that holds `frontier`."""
    is_coarse = lake.setting(_TIMESTAMPS).upper().endswith("MILLIS")
    return {
        f"{_DELTA}.commitInfo.userMetadata": frontier.dumps().replace("$", "\\u0024"),
        **({_TIMESTAMPS: "TIMESTAMP_MICROS"} if is_coarse else {}),
        **_WHOLE_CALENDAR,
    }


def vacuum(lake: Lake, table: TableName) -> None:
    """Under the table's own retention. Left alone, Delta lists even one folder in 10,000 tasks."""
    with lake.configured({"spark.sql.sources.parallelPartitionDiscovery.parallelism": "16"}):
        lake.run(f"VACUUM {table.sql}")


def create(table: TableName, shape: Shape, query: str) -> Statement:
    clauses = [f"CREATE OR REPLACE TABLE {table.sql} USING delta"]
    for words, columns in (("PARTITIONED BY", shape.partition_by), ("CLUSTER BY", shape.cluster_by)):
        if columns:
            clauses.append(f"{words} ({', '.join(map(quote_name, columns))})")
    for words, text in (("LOCATION", shape.location), ("COMMENT", shape.comment)):
        if text:
            clauses.append(f"{words} {quote_text(text)}")
    return Statement(f"{' '.join(clauses)} {tblproperties(shape.properties)} AS {query}")


def overwrite(table: TableName, query: str) -> Statement:
    return Statement(f"INSERT OVERWRITE {table.sql} {query}")


def nothing(table: TableName) -> Statement:
    """A commit without rows, to carry a frontier."""
    return Statement(f"INSERT INTO {table.sql} SELECT * FROM {table.sql} LIMIT 0")


def apply(
    table: TableName, names: Mapping[Column, str], edit: Edit, printer: Printer, sieve: Node | None = None
) -> Statement:
    """`sieve` is a further test on the table's rows, which all that are to be deleted pass."""
    if not edit.deleted:
        return Statement(f"INSERT INTO {table.sql} {printer.statement(edit.rows.stored(names))}")
    rows = edit.rows.hinted("BROADCAST") if edit.rows.small else edit.rows
    columns = ", ".join(map(quote_name, names.values()))
    values = ", ".join(printer.sql(stored_value(column)) for column in names)
    condition = all_of([edit.condition(names), *([sieve] if sieve else [])])
    return Statement(
        f"MERGE INTO {table.sql} AS {TARGET} USING ({printer.statement(rows)}) AS {SOURCE} "
        f"ON {printer.sql(condition)} WHEN MATCHED THEN DELETE "
        f"WHEN NOT MATCHED AND {WEIGHT.name} > 0 THEN INSERT ({columns}) VALUES ({values})",
        # Delta loses track of a CHAR column that is padded as it is read. This reads only rows that we wrote.
        {"spark.sql.readSideCharPadding": "false"},
    )


def comment_on(table: TableName, column: str, comment: str) -> str:
    return f"ALTER TABLE {table.sql} ALTER COLUMN {quote_name(column)} COMMENT {quote_text(comment)}"


def cluster_by(table: TableName, columns: Iterable[str]) -> str:
    return f"ALTER TABLE {table.sql} CLUSTER BY ({', '.join(map(quote_name, columns))})"


def set_properties(table: TableName, properties: Mapping[str, str]) -> str:
    return f"ALTER TABLE {table.sql} SET {tblproperties(properties)}"


def unset_properties(table: TableName, keys: Iterable[str]) -> str:
    return f"ALTER TABLE {table.sql} UNSET TBLPROPERTIES IF EXISTS ({', '.join(map(quote_text, keys))})"


def add_constraint(table: TableName, key: str, condition: str) -> str:
    """Delta takes such a property in CREATE TABLE, but not in SET TBLPROPERTIES."""
    name = key.removeprefix(CONSTRAINT)
    # Delta would keep the backticks as part of the name.
    name = name if name.isascii() and name.isidentifier() else quote_name(name)
    return f"ALTER TABLE {table.sql} ADD CONSTRAINT {name} CHECK ({condition})"


def tblproperties(properties: Mapping[str, str]) -> str:
    pairs = ", ".join(f"{quote_text(key)} = {quote_text(value)}" for key, value in properties.items())
    return f"TBLPROPERTIES ({pairs})"
