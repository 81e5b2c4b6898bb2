"""Calls into the driver's JVM, where this process has one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from py4j.clientserver import ClientServer
from py4j.java_gateway import JavaClass
from pyspark import SparkContext
from pyspark.sql import SparkSession

from trickle.spark.failures import translated


def has_java(spark: SparkSession) -> bool:
    """Not over Spark Connect; nor where a thread's calls may reach different threads of the JVM."""
    return isinstance(spark, SparkSession) and isinstance(SparkContext._gateway, ClientServer)


def never_retries(spark: SparkSession) -> bool:
    """Whether its JVM is this process's, and runs each task once."""
    return has_java(spark) and bool(re.fullmatch(r"local(\[(\*|\d+)\])?", str(spark.sparkContext.master)))


def java(name: str) -> Any:
    """A class. Going there through its packages takes a call for each."""
    assert SparkContext._gateway
    return JavaClass(name, SparkContext._gateway._gateway_client)


def compiled(source: str, beside: Any) -> Any:
    """Janino's compiler, with the classes of `source`. They see all that the class of `beside` sees."""
    compiler = java("org.codehaus.janino.SimpleCompiler")()
    compiler.setParentClassLoader(beside.getClass().getClassLoader())
    compiler.cook(source)
    return compiler


def option(value: object = None) -> Any:
    return java("scala.Option").apply(value)


def sequence(items: Iterable[object]) -> Any:
    return java("org.apache.spark.api.python.PythonUtils").toSeq(list(items))


@contextmanager
def active(spark: SparkSession) -> Iterator[Any]:
    """The JVM's side of `spark`. Delta takes its settings from the session that is active in the thread."""
    sessions = java("org.apache.spark.sql.classic.SparkSession")
    with translated():
        before = sessions.getActiveSession()
        sessions.setActiveSession(spark._jsparkSession)
        try:
            yield spark._jsparkSession
        finally:
            sessions.setActiveSession(before.get()) if before.isDefined() else sessions.clearActiveSession()


def settings_of(spark: SparkSession) -> dict[str, str]:
    """Those that have been set. pyspark's own call takes several trips to the JVM for each."""
    if not has_java(spark):
        return spark.conf.getAll
    mapper = java("com.fasterxml.jackson.databind.ObjectMapper")()
    return dict(json.loads(mapper.writeValueAsString(spark.conf._jconf.getAllAsJava())))


def as_data(value: Any) -> Any:
    """Scala's collections and case classes as lists and dicts, in one trip."""
    return json.loads(json_mapper().writeValueAsString(value))


def json_mapper() -> Any:
    return java("org.apache.spark.sql.delta.util.JsonUtils").mapper()
