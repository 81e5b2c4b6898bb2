"""The rows of `table_changes`, without its passage through Java objects, which alters some values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.functions import expr

from trickle.delta.direct import DELTA, KIND, MOST_COMMITS, DirectTable
from trickle.delta.files import DataFile
from trickle.spark.failures import translated
from trickle.spark.java import active, java, option

_MOST_SCANS = 2
#: The time of modification that marks a file of inserted rows among those of a feed.
_APPENDED = 2


def feed_rows(table: DirectTable, versions: range, is_redefined: bool) -> DataFrame:
    """Each scan has a fixed cost, so the commits that list their changes as whole files share one."""
    if is_redefined or KIND in table.stored_names or len(versions) > MOST_COMMITS:
        return _by_delta(table, versions, is_redefined)
    listed = {version: _changed_files(table.actions_in(version)) for version in versions}
    others = [[*run] for is_other, run in groupby(versions, lambda at: listed[at] is None) if is_other]
    if len(others) > _MOST_SCANS:
        return _by_delta(table, versions, False)
    is_appended = f"unix_millis(_metadata.file_modification_time) = {_APPENDED}"
    kind = expr(f"CASE WHEN {is_appended} THEN 'insert' ELSE {KIND} END")
    with translated():
        rows = table.read([file for each in listed.values() for file in each or ()], with_kind=True)
        rows = rows.withColumn(KIND, kind)
        for run in others:
            rows = rows.unionByName(_by_delta(table, run, False).drop("_commit_version", "_commit_timestamp"))
    return rows


def _by_delta(table: DirectTable, versions: Sequence[int], is_redefined: bool) -> DataFrame:
    with active(table.lake.spark) as session:
        ends, snapshot = (versions[0], versions[-1]), option(table.snapshot)
        # Delta checks the columns and the feed's property as of the first version.
        first = option() if is_redefined else snapshot
        reader = java(f"{DELTA}.commands.cdc.CDCReader")
        rows = reader.changesToBatchDF(table.log, *ends, session, option(), snapshot, False, first)
    return DataFrame(rows, table.lake.spark)


def _changed_files(actions: Sequence[Mapping[str, Any]]) -> list[DataFile] | None:
    """The files that hold just a commit's changes; None if it takes rows away without saying which."""
    feed = [each["cdc"] for each in actions if "cdc" in each]
    added, removed = (
        [each[kind] for each in actions if kind in each and each[kind].get("dataChange", True)]
        for kind in ("add", "remove")
    )
    if removed and not feed:
        return None
    return [DataFile({**file, "modificationTime": 1 if feed else _APPENDED}) for file in feed or added]
