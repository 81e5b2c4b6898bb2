"""Holds the partitions that the catalog has of a table of files against the folders that are there."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any
from urllib.parse import quote, unquote

from trickle.sources.listing import paths_of
from trickle.spark.failures import translated
from trickle.spark.java import active, as_data, has_java, java, option
from trickle.spark.lake import Lake
from trickle.spark.paths import bare, literal
from trickle.syntax.names import TableName, quote_name, quote_text

_NULL = "__HIVE_DEFAULT_PARTITION__"


def placed_elsewhere(
    lake: Lake, table: TableName, about: Mapping[str, Any], paths: Collection[str]
) -> list[tuple[str, str]]:
    """Each partition whose folder's name does not tell its values, with that folder."""
    if not _are_in_catalog(about):
        return []
    folders = _folders(paths)
    placed = _in_catalog(lake, table, about) if has_java(lake.spark) else _by_halves(lake, table, folders)
    return sorted(
        (partition, folder)
        for partition, folder in placed
        if not unquote(folder).endswith(f"/{unquote(partition)}")
    )


def _in_catalog(lake: Lake, table: TableName, about: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    with active(lake.spark) as session:
        name = java("org.apache.spark.sql.catalyst.TableIdentifier")(table.table, option(table.schema))
        listed = as_data(session.sessionState().catalog().listPartitions(name, option()))
    for each in listed:
        levels = (
            f"{column}={quote(each['spec'][column] or _NULL, safe='')}"
            for column in about["partition_columns"]
        )
        yield "/".join(levels), unquote(each["storage"]["locationUri"]).rstrip("/")


def _by_halves(lake: Lake, table: TableName, folders: Collection[str]) -> Iterator[tuple[str, str]]:
    """No statement lists the folders of all partitions. But Spark names the files of any half of them."""
    named = sorted(row[0] for row in lake.run(f"SHOW PARTITIONS {table.sql}"))
    # For each folder, a bit for each partition that may have it.
    holders = dict.fromkeys(folders, (1 << len(named)) - 1)
    for bit, side in product(range((len(named) - 1).bit_length()), (0, 1)):
        if half := [at for at in range(len(named)) if at >> bit & 1 == side]:
            with translated():
                rows = lake.spark.table(table.sql).where(" OR ".join(_condition(named[at]) for at in half))
            others = ~sum(1 << at for at in half)
            for folder in holders.keys() - _folders(paths_of(rows)):
                holders[folder] &= others
    for folder, bits in holders.items():
        yield from ((named[found.start()], folder) for found in re.finditer("1", f"{bits:b}"[::-1]))


def missing(lake: Lake, table: TableName, about: Mapping[str, Any], paths: Collection[str]) -> list[str]:
    """The folders that have files and look like its partitions, but that no query reads."""
    if not _are_in_catalog(about):
        return []
    root = about["location"].rstrip("/")
    levels = "/".join(f"{re.escape(name)}=[^/]*" for name in about["partition_columns"])
    with translated():
        everything = lake.spark.read.load(literal(root), "binaryFile", recursiveFileLookup="true")
    folders = _folders(paths_of(everything)) - _folders(paths)
    inside = (folder.removeprefix(f"{bare(root)}/") for folder in folders)
    return sorted(each for each in inside if re.fullmatch(levels, each, re.IGNORECASE))


def _folders(paths: Collection[str]) -> set[str]:
    return {path.rpartition("/")[0] for path in paths}


def _are_in_catalog(about: Mapping[str, Any]) -> bool:
    return bool(about.get("partition_columns")) and about.get("partition_provider") == "Catalog"


def _condition(partition: str) -> str:
    pairs = (map(unquote, level.split("=", 1)) for level in partition.split("/"))
    return " AND ".join(
        f"{quote_name(name)} <=> {'NULL' if value == _NULL else quote_text(value)}" for name, value in pairs
    )
