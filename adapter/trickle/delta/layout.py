"""How a table's rows are laid out, so that later refreshes can skip most of its files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from sqlglot import exp

from trickle.config import Config
from trickle.delta.snapshot import FEED
from trickle.delta.writes import Shape
from trickle.operators.ranges import position
from trickle.planner.target import Layout
from trickle.syntax.expressions import call, node_of, sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column
from trickle.syntax.query import Query, same

MAPPING = "delta.columnMapping.mode"
DELETION_VECTORS = "delta.enableDeletionVectors"

_FILE_ROWS = 400_000
#: From here on, copying a table's files costs as much as a rebuild. Deletion vectors shut out old readers,
#: but a stage has none of those, and gets them sooner.
_VECTOR_ROWS = 100_000
#: Runs of neighbouring keys go to one task. Where two runs meet, a file spans the keys between them.
_FILES_IN_RUN = 4
_NEED_MAPPING = frozenset(" ,;{}()\n\t=")
_FEED_COLUMNS = frozenset({"_change_type", "_commit_version", "_commit_timestamp"})
_COLUMNS_WITH_STATISTICS = 32
#: For a type, the values that a partition cannot have, and what would become of them.
_ALTERED = {
    **dict.fromkeys(
        ("string", "binary"),
        (
            "length(x) = 0 or cast(x as string) = '__HIVE_DEFAULT_PARTITION__' "
            "or not is_valid_utf8(cast(x as string))",
            "store the empty string or Hive's name for NULL as NULL, and alter bytes that are not UTF-8. "
            "Use nullif() or hex().",
        ),
    ),
    "timestamp": (
        "cast(cast(x as string) as timestamp) <> x",
        "store a time that the clocks repeat as the earlier one. Partition by a date, or work in UTC.",
    ),
}


def can_have_feed(columns: Iterable[str]) -> bool:
    return _FEED_COLUMNS.isdisjoint(map(str.lower, columns))


def can_merge(names: Iterable[str]) -> bool:
    """Delta's MERGE does not escape a backtick when it writes the feed."""
    return "`" not in "".join(names)


def needs_mapping(names: Iterable[str]) -> bool:
    return not _NEED_MAPPING.isdisjoint("".join(names))


def shape_of(
    table: TableName, names: Mapping[Column, str], layout: Layout, config: Config, is_stage: bool
) -> Shape:
    # A checkpoint takes several times as long as a small refresh, and Delta writes one at every tenth commit.
    properties = {FEED: str(can_have_feed(names.values())).lower(), "delta.checkpointInterval": "50"}
    nested = (name for column in names for name in column.type.field_names())
    if needs_mapping([*names.values(), *nested]):
        properties[MAPPING] = "name"
    if "_metadata" in map(str.lower, names.values()):
        # Delta finds the rows of a deletion vector through a hidden column of that name.
        properties[DELETION_VECTORS] = "false"
    elif layout.is_large or layout.rows >= _VECTOR_ROWS // (2 if is_stage else 1):
        properties[DELETION_VECTORS] = "true"
    if layout.sort and list(names).index(layout.sort) >= _COLUMNS_WITH_STATISTICS:
        properties["delta.dataSkippingNumIndexedCols"] = "-1"
    location = config.location_root and f"{config.location_root.rstrip('/')}/{table.table}"
    return Shape({**properties, **config.tblproperties}, config.partition_by, config.cluster_by, location)


def arranged(rows: Query, names: Mapping[Column, str], layout: Layout, config: Config) -> Query:
    """`rows` as they are to be stored. A layout that the user has chosen stands."""
    key = layout.sort
    if key is None or layout.in_order or not layout.is_large or config.partition_by or config.cluster_by:
        return rows.stored(names)
    sort = exp.Sort(expressions=[exp.Ordered(this=node_of(key), nulls_first=True)])
    if layout.locally:
        return rows.select(same(rows.columns), sort=sort).stored(names)
    if layout.stride:
        # Spark's own partitioning by range would run the query twice, first for a sample.
        run = sql("x div n", x=position(key), n=max(1, int(layout.stride * _FILE_ROWS * _FILES_IN_RUN)))
        return rows.select(
            same(rows.columns), distribute=exp.Distribute(expressions=[run]), sort=sort
        ).stored(names)
    hint = exp.Hint(expressions=[call("REPARTITION_BY_RANGE", key)])
    return rows.select(same(rows.columns), hint=hint).select(same(rows.columns), sort=sort).stored(names)


def guarded(rows: Query, names: Mapping[Column, str], config: Config) -> Query:
    """`rows`, failing where Delta would store another value: it keeps a partition's value as text."""
    partitions = {name.lower() for name in config.partition_by}
    checked = {
        column: sql(
            f"case when {_ALTERED[column.type.kind][0]} then raise_error(why) else x end",
            x=column,
            why=f"In the partition column {name}, Delta would {_ALTERED[column.type.kind][1]}",
        )
        for column, name in names.items()
        if name.lower() in partitions and column.type.kind in _ALTERED
    }
    return rows.extend(checked) if checked else rows


def file_settings(layout: Layout) -> dict[str, str]:
    return {"spark.sql.files.maxRecordsPerFile": str(_FILE_ROWS)} if layout.is_large else {}
