"""Every case of `cases/` is incremental and exact on Spark and Delta."""

from contextlib import nullcontext

import pytest

from integration_tests.engine.case_files import read_cases
from integration_tests.engine.oracle import INCREMENTAL, assert_equals_query, feeds_on, skip_if_too_new

SMOKE = {"keyless_duplicates_lose_some_copies"}
SAMPLE = {
    "min_max_holder_removed",
    "full_join_both_sides_change",
    "map_column_in_output",
    "not_in_with_nulls",
    "tree_paths_rename_and_move",
}
CASES = read_cases()


def marks(case):
    return [
        mark
        for mark, names in ((pytest.mark.smoke, SMOKE), (pytest.mark.sample, SAMPLE))
        if case.name in names
    ]


def test_the_marked_cases_exist():
    assert {case.name for case in CASES} >= SMOKE | SAMPLE


@pytest.mark.parametrize("case", [pytest.param(case, id=case.name, marks=marks(case)) for case in CASES])
def test_case(engine, schema, case, request):
    spark, table, has_feed = engine.spark, f"{schema}.maintained", not request.config.option.no_feed
    with feeds_on(spark) if has_feed else nullcontext():
        for statement in case.setup:
            spark.sql(statement)
    skip_if_too_new(spark, case.query)

    built = engine.create_or_replace(
        table,
        case.query,
        refresh_mode="DIFFERENTIAL",
        refresh_strategy="differential",
        enable_change_feed=has_feed,
    )

    assert built.action == "FULL"
    assert_equals_query(spark, table, case.query)
    for number, step in enumerate(case.steps, 1):
        for statement in step.statements:
            spark.sql(statement)

        done = engine.refresh(table)

        print(f"step {number}: {done}")
        assert step.may_recompute or done.action in INCREMENTAL, done.reason
        assert_equals_query(spark, table, case.query)
