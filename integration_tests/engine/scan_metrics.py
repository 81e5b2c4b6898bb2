"""Counts the data files that Spark reads, from the SQL status store that all of a driver's sessions share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from pyspark.sql import SparkSession

#: A scan's description holds its folder, which Spark cuts short unless this is raised.
DESCRIPTION_LENGTH = "spark.sql.maxMetadataStringLength"
#: The name under which all change feeds are counted.
FEEDS = "(feeds)"
_LOCATION = re.compile(r"Location: (\w+)[^\[]*\[([^\],]*)")


@contextmanager
def files_read(spark: SparkSession) -> Iterator[Counter[str]]:
    """Yields a count for each table's folder name, filled in on leaving. Two scans of a file count twice."""
    store = spark._jsparkSession.sharedState().statusStore()
    before = _last_execution(spark, store)
    counts: Counter[str] = Counter()
    yield counts
    seen: set[int] = set()
    for execution in range(before + 1, _last_execution(spark, store) + 1):
        assert store.execution(execution).isDefined(), "raise spark.sql.ui.retainedExecutions"
        for table, metric, files in _scans(store, execution):
            # A scan that is reused, or that sits in a nested execution, shows in several plans.
            if metric not in seen and files:
                seen.add(metric)
                counts[table] += files


def _last_execution(spark: SparkSession, store) -> int:
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    executions = store.executionsList()
    return -1 if executions.isEmpty() else executions.last().executionId()


def _scans(store, execution: int) -> Iterator[tuple[str, int, int]]:
    values = store.executionMetrics(execution)
    for node in _each(store.planGraph(execution).allNodes()):
        if not node.name().startswith("Scan parquet"):
            continue
        index, folder = _LOCATION.search(node.desc()).groups()
        if index == "DeltaLogFileIndex":
            continue
        # The folder of a feed, or of a MERGE's target, is cut short whatever the setting.
        is_scan = (
            index in ("PreparedDeltaFileIndex", "TahoeBatchFileIndex", "ChosenFiles")
            and "_change_type#" not in node.desc()
        )
        assert not (is_scan and folder.endswith("...")), f"raise {DESCRIPTION_LENGTH}: {node.desc()}"
        table = FEEDS if "_change_type#" in node.desc() and not is_scan else PurePosixPath(folder).name
        metric = next(each for each in _each(node.metrics()) if each.name() == "number of files read")
        # Py4J would box a small id as an Integer, which matches no key of this map of Longs.
        found = re.search(rf"(?:^|\|){metric.accumulatorId()} -> ([\d,]+)", values.mkString("|"))
        files = int(found[1].replace(",", "")) if found else 0
        yield table, metric.accumulatorId(), files


def _each(sequence) -> Iterator:
    return (sequence.apply(at) for at in range(sequence.size()))
