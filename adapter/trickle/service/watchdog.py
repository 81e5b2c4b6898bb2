"""Ends a host whose JVM has died or hangs, so that a supervisor or the next command starts another."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from pyspark.sql import SparkSession

from trickle.spark.failures import SparkError, translated
from trickle.spark.faults import Fault

_log = logging.getLogger(__name__)

#: Time is counted in looks, since a machine that has slept has not hung.
SECONDS_APART, MOST_SILENT_LOOKS = 3.0, 60


@contextmanager
def watched(spark: SparkSession, is_embedded: bool, log: Path) -> Iterator[None]:
    process = java_process(spark)
    with watching(process, partial(is_well, spark, is_embedded), partial(_end, process, log)):
        yield


def java_process(spark: SparkSession) -> subprocess.Popen[bytes]:
    gateway = spark.sparkContext._gateway
    assert gateway
    process: subprocess.Popen[bytes] = gateway.proc
    return process


@contextmanager
def watching(
    process: subprocess.Popen[bytes], probe: Callable[[], bool | None], end: Callable[[str], None]
) -> Iterator[None]:
    """`probe` gives whether all is well, or None if Spark has stopped. `end` is given the cause."""
    done, answered, has_stopped = threading.Event(), threading.Event(), threading.Event()

    def ask() -> None:
        while not done.is_set():
            if (answer := probe()) is not False:
                (answered if answer else has_stopped).set()
            done.wait(SECONDS_APART)

    def watch() -> None:
        silent = 0
        while not done.wait(SECONDS_APART):
            silent = 0 if answered.is_set() else silent + 1
            answered.clear()
            if process.poll() is not None:
                return end("Spark's Java process has ended")
            if has_stopped.is_set():
                return end("Spark has stopped")
            if silent >= MOST_SILENT_LOOKS:
                return end(f"Spark or its metastore has not answered for {silent * SECONDS_APART:.0f} s")
        return None

    threads = [threading.Thread(target=each, name="watchdog", daemon=True) for each in (ask, watch)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        threads[0].join(SECONDS_APART)


def is_well(spark: SparkSession, is_embedded: bool) -> bool | None:
    """It runs no job, which would wait its turn behind a long refresh."""
    try:
        with translated():
            if spark._jsparkSession.sparkContext().isStopped():
                return None
            spark._jsparkSession.sharedState().externalCatalog().databaseExists("default")
    except SparkError as error:
        # A restart would not mend the outage of a cluster's metastore.
        return None if error.fault is Fault.SPARK_ENDED else not is_embedded
    return True


def _end(process: subprocess.Popen[bytes], log: Path, cause: str) -> NoReturn:
    """No thread can be waited for. A kill loses no change, and no history."""
    _log.error("%s, so this process ends too. Java's output is in %s. [SPARK_UNAVAILABLE]", cause, log)
    if process.poll() is None:
        # Java answers this by printing what each of its threads is doing.
        with suppress(OSError):
            process.send_signal(signal.SIGQUIT)
        time.sleep(1)
    vanish(process, 1)


def vanish(process: subprocess.Popen[bytes], status: int) -> NoReturn:
    """Ends Java and this process, and lets neither write anything more."""
    process.kill()
    process.wait()
    os._exit(status)
