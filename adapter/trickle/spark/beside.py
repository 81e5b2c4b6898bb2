"""Runs a statement in a second thread. Planning one takes a single core, and leaves the others idle."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from pyspark.sql import SparkSession

from trickle.spark.java import has_java

_T = TypeVar("_T")

# Kept for the process, since each new thread opens a connection to the JVM.
_threads = ThreadPoolExecutor(16, "trickle-beside")


def for_another_thread(spark: SparkSession, function: Callable[..., _T]) -> Callable[..., _T]:
    """To be called once. It logs where this thread does, and its jobs are cancelled with this thread's."""
    if not has_java(spark):
        return partial(copy_context().run, function)
    context = spark.sparkContext._jsc.sc()
    properties = context.getLocalProperties().clone()

    def run(*arguments: object) -> _T:
        context.setLocalProperties(properties)
        return function(*arguments)

    return partial(copy_context().run, run)


@contextmanager
def beside(spark: SparkSession) -> Iterator[Callable[..., Future[Any]]]:
    """Gives the call that starts a function, in a session that has a JVM. None outlasts the block."""
    started: list[Future[Any]] = []

    def start(function: Callable[..., object], *arguments: object) -> Future[Any]:
        started.append(_threads.submit(for_another_thread(spark, function), *arguments))
        return started[-1]

    try:
        yield start
    finally:
        wait([each for each in started if not each.cancel()])
