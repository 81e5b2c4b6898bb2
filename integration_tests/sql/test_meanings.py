"""Queries whose meaning is easy to get wrong, and types that are awkward to store and compare."""

import re
from pathlib import Path

import pytest

from integration_tests.engine.oracle import INCREMENTAL, assert_equals_query, feeds_on, skip_if_too_new
from integration_tests.sql.trees import resolved, shown

_PARTS = re.split(r"^-- (\w+)\n", Path(__file__).with_name("meanings.sql").read_text(), flags=re.MULTILINE)
SECTIONS = {name: text.split(";\n")[:-1] for name, text in zip(_PARTS[1::2], _PARTS[2::2], strict=True)}


def each_of(section, sampled):
    queries = enumerate(SECTIONS[section])
    marked = [pytest.param(q, id=str(n), marks=[pytest.mark.sample] * (n % sampled == 0)) for n, q in queries]
    return pytest.mark.parametrize("query", marked)


def create_sources(spark, schema):
    spark.sql(f"create schema {schema}")
    spark.sql(f"use {schema}")
    with feeds_on(spark):
        for statement in SECTIONS["setup"]:
            spark.sql(statement)


@pytest.fixture(scope="module")
def sources(engine):
    create_sources(engine.spark, "meanings")


@pytest.fixture
def spark(engine, sources):
    engine.spark.sql("use meanings")
    return engine.spark


@each_of("resolved", sampled=8)
def test_the_tree_gives_sparks_rows(spark, query):
    skip_if_too_new(spark, query)
    refusal, printed = resolved(spark, query)
    assert (refusal, shown(spark, printed)) == (None, shown(spark, query))


@each_of("refused", sampled=4)
def test_what_the_planner_cannot_be_sure_of_is_run_as_written(spark, query):
    skip_if_too_new(spark, query)
    refusal, printed = resolved(spark, query)
    assert refusal
    assert shown(spark, printed) == shown(spark, query)


@pytest.fixture(scope="module")
def maintained(engine, request):
    """Builds the selected queries, then changes their sources. Gives each one's table, or its error."""
    create_sources(engine.spark, "awkward")
    tables = {}
    for item in request.session.items:
        if "maintained" in item.fixturenames:
            query, table = item.callspec.params["query"], f"awkward.query_{item.callspec.id}"
            try:
                tables[query] = engine.create_or_replace(
                    table, query, refresh_mode="DIFFERENTIAL", refresh_strategy="differential"
                ).table
            except Exception as error:
                tables[query] = error
    for statement in SECTIONS["changes"]:
        engine.spark.sql(statement)
    return tables


@pytest.mark.parametrize("query", [pytest.param(q, id=str(n)) for n, q in enumerate(SECTIONS["maintained"])])
def test_awkward_values_are_maintained(engine, maintained, query):
    spark, table = engine.spark, maintained[query]
    spark.sql("use awkward")
    skip_if_too_new(spark, query)
    if isinstance(table, Exception):
        raise table

    done = engine.refresh(table)

    assert done.action in INCREMENTAL, done.reason
    if "var_samp" in query:
        assert_equals_query(spark, table, query, tolerance=1e-9)
    else:
        assert shown(spark, f"from {table}") == shown(spark, query)
    assert engine.verify(table).ok
