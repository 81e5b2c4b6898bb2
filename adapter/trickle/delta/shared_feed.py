"""One read of a source's changes serves all the tables that this process then refreshes from them."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark import SparkContext
from pyspark.sql import DataFrame

from trickle.delta.direct import KIND, DirectTable
from trickle.delta.direct_feed import feed_rows
from trickle.spark.failures import translated
from trickle.spark.lake import logged
from trickle.syntax.names import quote_name

#: Spark frees the rows once nothing refers to them.
_KEPT_SECONDS = 600


@dataclass(frozen=True)
class _Read:
    #: The JVM, the commits, and the version and the time zone under which they were read.
    identity: object
    #: All that its readers have asked for, in lower case.
    columns: frozenset[str]
    #: None for a source that has had only one reader, which a copy would only slow down.
    rows: DataFrame | None
    at: float


_latest: dict[str, _Read] = {}
#: For each source with several readers, the columns that they use.
_wanted: dict[str, frozenset[str]] = {}
_guard = threading.Lock()


@contextmanager
def shared_feed(table: DirectTable, versions: range, used: Collection[str]) -> Iterator[str]:
    """A FROM item with the `used` columns of the feed. The table was not redefined since `versions` began."""
    place, asked = table.table.location, frozenset(map(str.lower, used))
    # A partition's timestamp may be stored with no zone.
    zone = table.lake.setting("spark.sql.session.timeZone")
    identity = SparkContext._gateway, versions, table.table.position, zone
    with _guard:
        now = time.monotonic()
        for stale in [key for key, each in _latest.items() if now - each.at > _KEPT_SECONDS]:
            del _latest[stale]
        read = known if (known := _latest.get(place)) and known.identity == identity else None
        if read or place in _wanted:
            _wanted[place] = _wanted.get(place, frozenset()).union(asked, read.columns if read else ())
        wanted = _wanted.get(place)
    try:
        if read and read.rows is not None and asked <= read.columns:
            rows = _in_session(read.rows, table)
        elif wanted is None:
            rows, read = feed_rows(table, versions, False), _Read(identity, asked, None, now)
        else:
            columns = wanted.intersection(table.stored_names)
            with logged(f"the feed of {table.table.name}, for all its readers"), translated():
                rows = feed_rows(table, versions, False).selectExpr(*map(quote_name, sorted(columns)), KIND)
                rows = rows.localCheckpoint(eager=False)
            read = _Read(identity, columns, rows, now)
        with table.lake.shown("feed", rows) as item:
            yield item
    except BaseException:
        # The copy may have been lost with an executor.
        _latest.pop(place, None)
        raise
    _latest[place] = read


def _in_session(rows: DataFrame, table: DirectTable) -> DataFrame:
    spark, plan = table.lake.spark, rows._jdf.queryExecution().logical()
    with translated():
        return DataFrame(
            spark._jsparkSession.internalCreateDataFrame(plan.rdd(), plan.schema(), False), spark
        )
