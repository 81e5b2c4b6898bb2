"""Gives a table other columns in one commit, which keeps its id, its properties and its grants."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from trickle.delta import writes
from trickle.delta.layout import MAPPING, can_have_feed, shape_of
from trickle.delta.snapshot import FEED, Snapshot
from trickle.delta.stored import Stored
from trickle.frontier import Frontier
from trickle.spark.failures import translated
from trickle.spark.lake import Lake, logged
from trickle.spark.schemas import declared_type, schema_from, without_defaults
from trickle.storage.definition import Definition
from trickle.storage.values import Replace
from trickle.syntax.names import quote_name, quote_text
from trickle.syntax.types import DataType

_STATISTICS = "delta.dataskippingstatscolumns"
#: The properties that a new table gets for the sake of its columns.
_FOR_COLUMNS = (MAPPING, "delta.dataSkippingNumIndexedCols")


def can_reshape(table: Stored, write: Replace) -> bool:
    """Otherwise the table is replaced."""
    old, new = table.definition, write.definition
    # The members of a cycle tell by a table's id that its columns have changed.
    if old is None or write.stage_of or old.layout != new.layout or new.config.allow_circular:
        return False
    names = [name.lower() for name in write.names.values()]
    if not can_have_feed(names) or "_metadata" in names or any(_has_void(c.type) for c in write.names):
        return False
    if _features_of(old) != _features_of(new):
        return False
    # A hook's constraint, or a list of columns with statistics, may name a column that goes.
    asked = {key.lower() for key in (*old.config.tblproperties, *new.config.tblproperties)}
    has = {key.lower() for key in table.snapshot.properties}
    return _STATISTICS not in has and not any(key.startswith(writes.CONSTRAINT) for key in has - asked)


def reshape(lake: Lake, table: Snapshot, write: Replace, query: str, frontier: Frontier) -> None:
    """Overwrites the table, behind the fence. SQL has no statement for that which takes any new type."""
    name, config = table.name, write.definition.config
    had = lake.struct_of(f"SELECT * FROM {name.sql}")
    query = without_defaults(query, lake.struct_of(query))
    with translated():
        rows = _described(lake.spark.sql(query), had, _new_constraints(table, write.definition))
    wanted = shape_of(name, write.names, write.layout, config, bool(write.stage_of)).properties
    needed = {key: wanted[key] for key in _FOR_COLUMNS if key in wanted and key not in table.properties}
    if needed:
        lake.run(writes.set_properties(name, needed))
    is_mapped = {**table.properties, **needed}.get(MAPPING, "none") != "none"
    stays = {(each, column.type.stored) for column, each in write.names.items()}.issuperset(schema_from(had))
    with (
        _feed_paused(lake, table, is_mapped and not stays),
        lake.configured(writes.fenced(lake, frontier)),
        logged(f"overwriting {name} with other columns: {query}"),
        translated(),
    ):
        writer = rows.write.format("delta").mode("overwrite").partitionBy(list(table.partitions))
        writer.option("overwriteSchema", True).saveAsTable(name.sql)
    # The overwrite ends the clustering, and refuses the writer's own `clusterBy`.
    if config.cluster_by:
        lake.run(writes.cluster_by(name, config.cluster_by))


def _features_of(definition: Definition) -> dict[str, str]:
    """Those of its properties that Delta acts on as it writes."""
    pairs = ((key.lower(), value) for key, value in definition.config.tblproperties.items())
    return {
        key: value
        for key, value in pairs
        if key.startswith("delta.") and not key.startswith(writes.CONSTRAINT)
    }


@contextmanager
def _feed_paused(lake: Lake, table: Snapshot, is_needed: bool) -> Iterator[None]:
    """Under column mapping, Delta refuses to drop a column and write rows in one commit of a feed."""
    if not (is_needed and table.has_feed):
        yield
        return
    lake.run(writes.set_properties(table.name, {FEED: "false"}))
    try:
        yield
    finally:
        lake.run(writes.set_properties(table.name, {FEED: "true"}))


def _new_constraints(table: Snapshot, definition: Definition) -> dict[str, str]:
    has = {key.lower() for key in table.properties}
    return {
        key.removeprefix(writes.CONSTRAINT): condition
        for key, condition in definition.config.tblproperties.items()
        if key.startswith(writes.CONSTRAINT) and key.lower() not in has
    }


def _described(rows: DataFrame, had: StructType, constraints: Mapping[str, str]) -> DataFrame:
    """With the comments that the table's columns have, and failing where a row breaks a constraint.

    Delta can take a constraint on a new column only after the rows. A filter would be pushed down to rows
    that the query never gives, so one column carries the checks.
    """
    comments = {field.name.lower(): field.metadata.get("comment") for field in had}
    carrier = min(rows.schema, key=lambda field: bool(declared_type(field))).name
    values = []
    for field in rows.schema:
        value, comment = quote_name(field.name), comments.get(field.name.lower())
        for label, condition in constraints.items() if field.name == carrier else ():
            why = quote_text(f"CHECK constraint {label} ({condition}) is violated by a row")
            value = f"CASE WHEN ({condition}\n) THEN {value} ELSE raise_error({why}) END"
        metadata = {**field.metadata, **({"comment": comment} if comment else {})}
        values.append(functions.expr(value).alias(field.name, metadata=metadata))
    return rows.select(values)


def _has_void(type: DataType) -> bool:
    return type.kind == "void" or any(_has_void(field) for _, field in type.fields)
