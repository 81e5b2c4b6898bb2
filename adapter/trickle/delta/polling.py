"""Finds out with one listing which of many logs have not moved, where each would take a statement."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from trickle.delta.log import RemoteLog
from trickle.delta.snapshot import Snapshot, read_remotely
from trickle.spark.failures import SparkError, translated
from trickle.spark.lake import Entry, Lake, logged
from trickle.spark.paths import bare, literal
from trickle.syntax.names import TableName

_log = logging.getLogger(__name__)

#: Fewer tables are asked one by one.
_FEWEST = 3
# Past this many paths, Spark would list each in a task of its own.
_IN_THE_DRIVER = {"spark.sql.sources.parallelPartitionDiscovery.threshold": "64"}

#: A version and its file's time, as seen before the table was last read. The history may give another time.
_written: dict[Entry, tuple[int, int]] = {}


@contextmanager
def polled(lake: Lake, names: Collection[TableName]) -> Iterator[None]:
    """Inside, each of them that has not moved is taken to stand still, until it leaves `lake.unmoved`."""
    known = {entry: table for entry, table in read_remotely.copy().items() if entry.name in names}
    known = {entry: table for entry, table in known.items() if lake.entry(entry.name) == entry}
    try:
        if len(known) >= _FEWEST:
            lake.unmoved.update(_unmoved(lake, known))
        yield
    finally:
        lake.unmoved.clear()


def _unmoved(lake: Lake, known: dict[Entry, Snapshot]) -> Iterator[tuple[TableName, Snapshot]]:
    """Its last commit's file is the one that was read, and there is no next one."""
    times = _times(lake, known.values())
    for entry, table in known.items():
        last, following = (times.get(bare(_file(table, n))) for n in (table.version, table.version + 1))
        assert isinstance(table.log, RemoteLog)
        is_same = last == table.log.time_of(table.version) or (table.version, last) == _written.get(entry)
        if last is not None and is_same and following is None:
            log = table.log.through(lake)
            read_remotely[entry] = table if log is table.log else replace(table, log=log)
            yield entry.name, read_remotely[entry]
            continue
        read_remotely.pop(entry, None)
        if last is not None:
            _written[entry] = table.version, last


def _times(lake: Lake, tables: Collection[Snapshot]) -> dict[str, int]:
    """Nothing, if one of the tables has lost its log."""
    patterns = [
        f"{literal(each.location)}/_delta_log/{{{each.version:020},{each.version + 1:020}}}.json"
        for each in tables
    ]
    try:
        with logged(f"polling {len(patterns)} logs"), lake.configured(_IN_THE_DRIVER), translated():
            files = lake.spark.read.load(patterns, "binaryFile", recursiveFileLookup="true")
            rows = files.selectExpr("path", "unix_millis(modificationTime)").coalesce(1).collect()
    except SparkError as error:
        if error.incidental:
            raise
        _log.debug("Each log is asked by itself: %s", error)
        return {}
    return {bare(path): time for path, time in rows}


def _file(table: Snapshot, version: int) -> str:
    return f"{table.location}/_delta_log/{version:020}.json"
