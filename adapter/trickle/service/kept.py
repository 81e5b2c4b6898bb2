"""The program that keeps a warehouse's Spark up between commands. It schedules nothing."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from pyspark.sql import SparkSession

from trickle.service import keeping, watchdog
from trickle.service.host import Host, Visit
from trickle.service.visits import Visits
from trickle.spark.hosting.launch import Order
from trickle.spark.java import java
from trickle.spark.session import Connection, driver
from trickle.spark.session.settings import OF_A_HOST

_JAVA_OPTIONS = "spark.driver.extraJavaOptions"


@contextmanager
def _started(order: Order) -> Iterator[_KeptSpark]:
    warehouse, options = order.placement.warehouse, order.conf.get(_JAVA_OPTIONS, "")
    # The parallel collector keeps most of the memory that it has once used.
    options = options if "GC" in options else f"-XX:+UseG1GC {options}"
    spark = driver.acquire(order.placement, {**OF_A_HOST, **order.conf, _JAVA_OPTIONS: options})
    try:
        with watchdog.watched(spark, True, warehouse.log):
            # This opens the metastore, whose files are watched from now on.
            watchdog.is_well(spark, True)
            yield _KeptSpark(spark, Visits(Connection(spark, warehouse.root), lambda _: spark.newSession()))
    finally:
        driver.release()


class _KeptSpark:
    def __init__(self, spark: SparkSession, visits: Visits) -> None:
        self._spark, self._visits = spark, visits
        self._added_at_start = self._added()

    def receive(self, host: Host, conf: Mapping[str, str]) -> Visit:
        return self._visits(conf, partial(self._leave_if_added_to, host))

    def rest(self) -> None:
        """Python's handles pin Java's objects, and Spark drops cached blocks only after a collection."""
        gc.collect()
        for _ in range(2):
            time.sleep(1)
            java("java.lang.System").gc()

    def settle(self) -> None:
        self._visits.write_history()

    def vanish(self) -> None:
        watchdog.vanish(watchdog.java_process(self._spark), 0)

    def _leave_if_added_to(self, host: Host) -> None:
        if self._added() != self._added_at_start:
            # Java never loads a class again, even if its jar has been rebuilt.
            host.is_leaving = True

    def _added(self) -> list[int]:
        context = self._spark._jsparkSession.sparkContext()
        return [each.size() for each in (context.listJars(), context.listFiles(), context.listArchives())]


if __name__ == "__main__":
    keeping.main(_started)
