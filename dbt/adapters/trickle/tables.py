"""How dbt's own tables are rebuilt, so that the stream tables above them stay incremental.

CREATE OR REPLACE gives a Delta table a new id, and its readers must then recompute. So a table whose
columns and layout stay as they are keeps its id, and only its rows are written.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

from trickle.delta.commits import Commit
from trickle.delta.layout import MAPPING, can_have_feed, needs_mapping
from trickle.delta.lookup import PARTIAL
from trickle.delta.snapshot import FEED, Snapshot, snapshot
from trickle.delta.writes import CONSTRAINT, tblproperties
from trickle.spark.lake import Lake
from trickle.spark.schemas import column_type, schema_from, without_defaults
from trickle.spark.session import Connection
from trickle.storage.definition import PROPERTY, Definition
from trickle.syntax.names import TableName

_LAYOUT = "dbt.layout"
_ACCUMULATES = "dbt.incremental"


@dataclass(frozen=True)
class Table:
    """A Delta table as dbt wants it."""

    #: Quoted.
    name: str
    query: str
    #: Partitioning, location and the like, as SQL.
    clauses: str
    properties: Mapping[str, object]

    @property
    def layout(self) -> str:
        """A digest of all but the query. A rebuild that would change it replaces the table."""
        lasting = {key: value for key, value in self.properties.items() if key != PARTIAL}
        wanted = json.dumps([self.clauses.split(), lasting], sort_keys=True, default=str)
        return hashlib.sha256(wanted.encode()).hexdigest()[:16]


def build_statement(spark: SparkSession, table: Table) -> str:
    """The statement that makes `table` hold its query's rows."""
    if not can_keep(spark, table):
        return replace_statement(spark, table)
    # In dynamic mode, a partition for which the query gives no row would survive.
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "static")
    return f"insert overwrite table {table.name}\n{table.query}"


def can_keep(spark: SparkSession, table: Table) -> bool:
    """Whether writing only the rows leaves the table as replacing it would."""
    stored = stored_properties(spark, table.name)
    # A hook that added a constraint is about to add it again.
    is_hooked = any(key.startswith(CONSTRAINT) and key not in table.properties for key in stored)
    if stored.get(_LAYOUT) != table.layout or is_hooked:
        return False
    columns = spark.table(table.name).schema
    return all(c.nullable for c in columns) and _shape(columns) == _shape(_as_built(spark, table)[1])


def replace_statement(spark: SparkSession, table: Table) -> str:
    table, columns = _as_built(spark, table)
    properties = {FEED: str(can_have_feed(columns.names)).lower()}
    nested = (name for _, type in schema_from(columns) for name in type.field_names())
    if needs_mapping([*columns.names, *nested]):
        properties[MAPPING] = "name"
    for key, value in table.properties.items():
        properties[key] = str(value).lower() if isinstance(value, bool) else str(value)
    properties[_LAYOUT] = table.layout
    if properties[FEED] != "true" or properties.get(MAPPING, "none") == "none":
        return _create(table, properties)
    # Delta refuses CREATE TABLE AS SELECT with both column mapping and a change feed.
    return (
        f"begin\n{_create(table, {**properties, FEED: 'false'})}\n;\n"
        f"alter table {table.name} set {tblproperties({FEED: 'true'})};\nend"
    )


def stored_properties(spark: SparkSession, name: str) -> dict[str, str]:
    """Empty if there is no such table."""
    if not spark.catalog.tableExists(name):
        return {}
    return {row["key"]: row["value"] for row in spark.sql(f"show tblproperties {name}").collect()}


def definition_of(connection: Connection, name: str) -> Definition | None:
    """None unless it is a stream table."""
    return definition_in(logged_properties(connection, name), name)


def definition_in(properties: Mapping[str, str], name: str) -> Definition | None:
    text = properties.get(PROPERTY)
    return Definition.loads(text, TableName.parse(name)) if text else None


def logged_properties(connection: Connection, name: str) -> Mapping[str, str]:
    """Empty unless it is a Delta table. SHOW TBLPROPERTIES hides one with a word such as `token` in it."""
    with _snapshot(connection, name) as table:
        return table.properties if table else {}


def last_write(connection: Connection, name: str) -> Commit | None:
    """The latest commit that changed its rows; None unless it is a Delta table."""
    with _snapshot(connection, name) as table:
        return next((commit for commit in table.commits() if commit.changes_data), None) if table else None


def accumulates(connection: Connection, name: str) -> bool:
    """Whether its rows were gathered over several runs, so that its query may not give them again."""
    properties, last = stored_properties(connection.spark, name), last_write(connection, name)
    if _ACCUMULATES in properties or _LAYOUT in properties:
        return _ACCUMULATES in properties
    if last and last.actions.borrows and PROPERTY in properties:
        return False
    # Only a table that was last built whole is sure to hold no more than its query gave.
    return not (last and last.reshapes and "TABLE AS SELECT" in last.operation)


def mark_as_accumulating(spark: SparkSession, name: str, always: bool = False) -> None:
    """For a table that was built as a `table`, and that an incremental model now adds to; or `always`."""
    properties = stored_properties(spark, name)
    if (always or _LAYOUT in properties) and _ACCUMULATES not in properties:
        spark.sql(f"alter table {name} set {tblproperties({_ACCUMULATES: 'true', _LAYOUT: ''})}")


@contextmanager
def _snapshot(connection: Connection, name: str) -> Iterator[Snapshot | None]:
    with connection.lent_session() as session:
        yield snapshot(Lake(session, connection.shares_disk), TableName.parse(name))


def _as_built(spark: SparkSession, table: Table) -> tuple[Table, StructType]:
    """With the query that creates it, and the columns that this gives."""
    columns = spark.sql(table.query).schema
    query = without_defaults(table.query, columns)
    return replace(table, query=query), columns if query == table.query else spark.sql(query).schema


def _create(table: Table, properties: Mapping[str, str]) -> str:
    head = f"create or replace table {table.name} using delta {table.clauses.strip()}"
    return f"{head}\n{tblproperties(properties)}\nas\n{table.query}"


def _shape(columns: StructType) -> list[tuple[str, str]]:
    return [(column.name, column_type(column)) for column in columns]
