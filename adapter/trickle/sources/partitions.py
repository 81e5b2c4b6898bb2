"""Holds the partitions that the catalog has of a table of files against the folders that are there."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import unquote

from trickle.sources.listing import paths_of
from trickle.spark.failures import translated
from trickle.spark.lake import Lake
from trickle.spark.paths import bare, literal
from trickle.syntax.names import TableName, quote_name, quote_text

#: Past this many partitions with no folder of their name, some are taken to have files.
_MOST_ASKED = 100


def placed_elsewhere(
    lake: Lake, table: TableName, about: Mapping[str, Any], paths: Collection[str]
) -> list[str]:
    """The partitions whose values a file's path does not tell. Any row may change with their folders."""
    if not _are_in_catalog(about):
        return []
    depth = len(about["partition_columns"])
    folders = {unquote("/".join(path.split("/")[-depth - 1 : -1])) for path in paths}
    named = sorted(row[0] for row in lake.run(f"SHOW PARTITIONS {table.sql}"))
    others = [each for each in named if unquote(each) not in folders]
    if not others or len(others) > _MOST_ASKED:
        return others
    with translated():
        rows = lake.spark.table(table.sql).where(" OR ".join(f"({_condition(each)})" for each in others))
        found = {each: paths_of(rows.where(_condition(each))) for each in (others if paths_of(rows) else ())}
    return [
        f"{each} {sorted({p.rpartition('/')[0] for p in files})}" for each, files in found.items() if files
    ]


def missing(lake: Lake, table: TableName, about: Mapping[str, Any], paths: Collection[str]) -> list[str]:
    """The folders that have files and look like its partitions, but that no query reads."""
    if not _are_in_catalog(about):
        return []
    root = about["location"].rstrip("/")
    levels = "/".join(f"{re.escape(name)}=[^/]*" for name in about["partition_columns"])
    with translated():
        everything = lake.spark.read.load(literal(root), "binaryFile", recursiveFileLookup="true")
    read = {path.rpartition("/")[0] for path in paths}
    folders = {path.rpartition("/")[0] for path in paths_of(everything)} - read
    inside = (folder.removeprefix(f"{bare(root)}/") for folder in folders)
    return sorted(each for each in inside if re.fullmatch(levels, each, re.IGNORECASE))


def _are_in_catalog(about: Mapping[str, Any]) -> bool:
    return bool(about.get("partition_columns")) and about.get("partition_provider") == "Catalog"


def _condition(partition: str) -> str:
    pairs = (map(unquote, level.split("=", 1)) for level in partition.split("/"))
    return " AND ".join(
        f"{quote_name(name)} <=> {'NULL' if value == '__HIVE_DEFAULT_PARTITION__' else quote_text(value)}"
        for name, value in pairs
    )
