"""Tells which kind of source a table is."""

from __future__ import annotations

from trickle.config import SourceOptions
from trickle.sources.compared import Compared, Cursored
from trickle.sources.files import FORMATS, Files
from trickle.sources.iceberg import Iceberg
from trickle.sources.origin import Origin
from trickle.spark.failures import SparkError
from trickle.spark.lake import Kind, Lake
from trickle.syntax.names import TableName


def origin_of(lake: Lake, name: TableName, options: SourceOptions) -> Origin | None:
    """None if it is not there, or is a Delta table or a view. A cursor is the last resort."""
    entry = lake.entry(name)
    if entry is None or entry.kind is not Kind.OTHER:
        return None
    if name.is_path:
        return Files(lake, name) if entry.provider in FORMATS else None
    if entry.provider == "iceberg":
        return Iceberg(lake, name)
    if entry.provider in (*FORMATS, "hive") and _names_its_files(lake, name):
        return Files(lake, name)
    return Cursored(lake, name, options) if options.cursor_column else Compared(lake, name)


def _names_its_files(lake: Lake, name: TableName) -> bool:
    """Not if Hive's own classes read it, or a column of its own is in the way."""
    try:
        names = lake.struct_of(f"SELECT *, _metadata.file_modification_time FROM {name.sql}").names
    except SparkError as error:
        if not error.refused:
            raise
        return False
    return not name.catalog and {"_metadata", *Files.own_columns}.isdisjoint(map(str.lower, names))
