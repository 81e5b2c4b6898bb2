"""Runs a statement in a second thread. Planning one takes a single core, and leaves the others idle."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from pyspark.sql import SparkSession

# Kept for the process, since each new thread opens a connection to the JVM.
_threads = ThreadPoolExecutor(16, "trickle-beside")


@contextmanager
def beside(spark: SparkSession) -> Iterator[Callable[..., Future[Any]]]:
    """Gives the call that starts a function, in a session that has a JVM. None outlasts the block.

    Its jobs are tagged as those of the calling thread are, so that they are cancelled together.
    """
    started: list[Future[Any]] = []

    def start(function: Callable[..., object], *arguments: object) -> Future[Any]:
        context = spark.sparkContext._jsc.sc()
        properties = context.getLocalProperties().clone()

        def run() -> object:
            context.setLocalProperties(properties)
            return function(*arguments)

        started.append(_threads.submit(copy_context().run, run))
        return started[-1]

    try:
        yield start
    finally:
        wait([each for each in started if not each.cancel()])
