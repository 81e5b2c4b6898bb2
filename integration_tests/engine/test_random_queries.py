"""Random queries are incremental and exact on Spark and Delta. Each group shares its sources' changes."""

from contextlib import contextmanager

import pytest

from integration_tests.engine.oracle import INCREMENTAL, assert_equals_query, feeds_on
from tests.fuzz import generate_group
from tests.fuzz.bags import ORACLE_TOLERANCE
from tests.fuzz.functions import PYTHON_FUNCTION, SQL_FUNCTION
from tests.fuzz.script import as_case, column_list, insert, steps


def pytest_generate_tests(metafunc):
    seeds = range(1, metafunc.config.getoption("random_groups") + 1)
    groups = [pytest.param(0, 5, marks=pytest.mark.sample), *((seed, 20) for seed in seeds)]
    metafunc.parametrize(("seed", "size"), groups)


def test_random_queries(engine, schema, seed, size):
    spark = engine.spark
    scenarios = generate_group(seed, size, schema)
    tables = {f"{schema}.query_{at}": scenario for at, scenario in enumerate(scenarios)}
    failures, recomputes = [], []

    @contextmanager
    def surviving(table):
        """One query's failure leaves the others to run on."""
        try:
            yield
        except Exception as error:
            failures.append(f"{table}: {str(error)[:2000]}\n{as_case(tables.pop(table))}")

    spark.sql(f"create function {SQL_FUNCTION}")
    spark.udf.register(PYTHON_FUNCTION, lambda number: number and number // 2, "bigint")
    with feeds_on(spark):
        for source in scenarios[0].sources:
            spark.sql(f"create table {source.name} ({column_list(source)})")
            for statement in insert(source.name, source.rows):
                spark.sql(statement)
    for table, scenario in list(tables.items()):
        with surviving(table):
            for name, text in scenario.views.items():
                spark.sql(f"create view {name} as {text}")
            engine.create_or_replace(table, scenario.spark_sql, refresh_strategy="differential")
            assert_equals_query(spark, table, scenario.spark_sql, ORACLE_TOLERANCE)

    rounds = steps(scenarios[0])
    for statements in rounds:
        for statement in statements:
            spark.sql(statement)
        for table, scenario in list(tables.items()):
            with surviving(table):
                done = engine.refresh(table)
                if done.action not in INCREMENTAL:
                    recomputes.append(f"{done.reason}: {scenario.spark_sql}")
                assert_equals_query(spark, table, scenario.spark_sql, ORACLE_TOLERANCE)

    assert not failures, "\n\n".join(failures)
    assert len(recomputes) <= 0.05 * size * len(rounds), "\n".join(recomputes)
