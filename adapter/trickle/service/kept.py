"""The process that keeps a warehouse's Spark up between commands. It schedules nothing."""

from __future__ import annotations

import gc
import logging
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial

from pyspark.sql import SparkSession

from trickle.errors import Code, TrickleError
from trickle.service.host import Host
from trickle.service.tenancy import Tenancy
from trickle.service.visits import Visits
from trickle.service.watchdog import java_process, vanish, watched
from trickle.spark.hosting.address import Role, claimed
from trickle.spark.hosting.launch import Order
from trickle.spark.java import java
from trickle.spark.session import Connection, driver, server
from trickle.spark.session.settings import OF_A_HOST
from trickle.spark.session.warehouse import Warehouse

_log = logging.getLogger("trickle")

_JAVA_OPTIONS = "spark.driver.extraJavaOptions"


def keep(order: Order, starter: Starter) -> None:
    warehouse, stop = order.placement.warehouse, threading.Event()
    with ExitStack() as stack:
        if not stack.enter_context(claimed(warehouse)):
            return
        spark = driver.acquire(order.placement, _settings(order.conf))
        stack.callback(driver.release)
        stack.enter_context(watched(spark, True, warehouse.log))
        visits = Visits(Connection(spark, warehouse.root), lambda _: spark.newSession())
        host = Host(visits, stop.set)
        host.keep_seconds, host.is_awaited = order.keep_seconds, True
        visits.after_each = partial(_tidy, spark, host, _added(spark))
        tenancy = Tenancy(warehouse, host, partial(vanish, java_process(spark), 0))
        stack.enter_context(tenancy.guarded())
        stack.callback(visits.write_history)
        stack.enter_context(host.open(warehouse, Role.KEPT, order.fit))
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        starter.is_up(warehouse, lambda: setattr(host, "is_awaited", False))
        tenancy.last(stop, _give_memory_back)


def _settings(conf: Mapping[str, str]) -> dict[str, str]:
    options = conf.get(_JAVA_OPTIONS, "")
    # The parallel collector keeps most of the memory that it has once used.
    return {**OF_A_HOST, **conf, _JAVA_OPTIONS: options if "GC" in options else f"-XX:+UseG1GC {options}"}


def _added(spark: SparkSession) -> list[int]:
    context = spark._jsparkSession.sparkContext()
    return [each.size() for each in (context.listJars(), context.listFiles(), context.listArchives())]


def _tidy(spark: SparkSession, host: Host, added_at_start: list[int]) -> None:
    """The next command must find nothing that the last one left in the JVM."""
    if _added(spark) != added_at_start:
        # Java never loads a class again, even if its jar has been rebuilt.
        host.is_leaving = True
    if host.guests == 1:
        shared = spark._jsparkSession.sharedState()
        shared.cacheManager().clearCache()
        shared.globalTempViewManager().clear()


def _give_memory_back() -> None:
    """Python's handles pin Java's objects, and Spark drops cached blocks only after a first collection."""
    gc.collect()
    for _ in range(2):
        time.sleep(1)
        java("java.lang.System").gc()


class Starter(logging.Handler):
    """The command that started this process. It is told what is logged, and then how the start went."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        # Java ends with this process.
        self._when_gone: Callable[[], None] = partial(os._exit, 1)
        _log.setLevel(logging.INFO)
        _log.addHandler(self)
        _log.propagate = False
        threading.Thread(target=self._wait, name="starter", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        self.tell((record.levelno, record.getMessage()))

    def tell(self, what: object) -> None:
        with suppress(OSError):
            self._pipe.write(pickle.dumps(what))
            self._pipe.flush()

    def is_up(self, warehouse: Warehouse, when_gone: Callable[[], None]) -> None:
        """From now on, warnings go to Spark's log."""
        with warehouse.log.open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        to_log = logging.StreamHandler()
        to_log.setLevel(logging.WARNING)
        _log.addHandler(to_log)
        _log.removeHandler(self)
        self._when_gone = when_gone
        self.tell(True)

    def _wait(self) -> None:
        os.read(sys.stdin.fileno(), 1)
        self._when_gone()


def main(run: Callable[[Order, Starter], None] = keep) -> None:
    order: Order = pickle.load(sys.stdin.buffer)
    starter, root = Starter(), order.placement.warehouse.root
    try:
        with suppress(server.ServedError):
            run(order, starter)
        starter.tell(False)
    except TrickleError as error:
        starter.tell(error)
    except OSError as error:
        cause = f"The warehouse {root} cannot be written: {error.strerror}"
        hint = "Mend that, or set `warehouse` to a folder that you can write to."
        starter.tell(TrickleError(Code.INVALID_CONFIG, cause, hint))


if __name__ == "__main__":
    main()
