"""Holds a table against its query, run in full by Spark alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import pytest
from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame, SparkSession

from tests.fuzz.bags import difference
from trickle.spark.older import is_older, read_otherwise

INCREMENTAL = ("DIFFERENTIAL", "NO_DATA")
_FEED_BY_DEFAULT = "spark.databricks.delta.properties.defaults.enableChangeDataFeed"


def assert_equals_query(spark: SparkSession, table: str, query: str, tolerance: float = 0.0) -> list[tuple]:
    """Checks names, types and the bag of rows, and returns the rows."""
    expected, actual = spark.sql(query), spark.table(table)
    assert columns(actual) == columns(expected), f"{table} has {columns(actual)}, not {columns(expected)}"
    rows = actual.collect()
    wrong = difference(expected.collect(), rows, tolerance)
    assert not wrong, f"{table} differs from its query: {wrong}"
    return rows


def skip_if_too_new(spark: SparkSession, query: str) -> None:
    """The cases are written for Spark 4.2. Spark 4.0 accepts a recursive CTE, but cannot run it."""
    if is_older(spark.version):
        if construct := read_otherwise([query]):
            pytest.skip(f"{construct} is recomputed on Spark {spark.version}")
        try:
            spark.sql(query).inputFiles()
        except (AnalysisException, IllegalArgumentException) as error:
            pytest.skip(f"Spark {spark.version} cannot plan the query: {error.getCondition() or error}")


def columns(frame: DataFrame) -> list[tuple[str, str]]:
    """Names and types. Nullability is left out, since Delta makes every column of a new table nullable."""
    return [(field.name, field.dataType.simpleString()) for field in frame.schema]


@contextmanager
def feeds_on(spark: SparkSession) -> Iterator[None]:
    """Tables created inside have a change feed, which saves the engine a commit to each."""
    spark.conf.set(_FEED_BY_DEFAULT, "true")
    try:
        yield
    finally:
        spark.conf.unset(_FEED_BY_DEFAULT)
