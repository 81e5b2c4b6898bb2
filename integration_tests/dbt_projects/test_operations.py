import json

import pytest
from click.testing import CliRunner

from trickle.cli import main

TESTS = """
models:
  - name: a_totals
    data_tests:
      - stream_table_healthy: {name: healthy, arguments: {warn_seconds: 0}}
      - stream_table_matches_query: {name: matches, config: {where: "customer = 0"}}
"""
CONDITION = """
{% macro condition(name) %}{{ print(tojson(trickle_stream_table_status(name))) }}{% endmacro %}
"""


@pytest.fixture
def shop(project):
    """The model that comes first in the alphabet comes last in the graph."""
    # Health also reports the unreadable tables of other tests, whose owner it cannot know.
    project.profile(state_schema=f"{project.schema}_state")
    orders = project.source("orders", "select id, id % 10 as customer, 10 as amount from range(100)")
    totals = "select customer, sum(share) as total from {{ ref('z_shares') }} group by customer"
    project.model(
        "z_shares", f"select *, 100 div amount as share from {orders}", refresh_strategy="differential"
    )
    project.model("a_totals", totals, refresh_strategy="differential")
    project.write("models/tests.yml", TESTS)
    project.write("macros/condition.sql", CONDITION)
    project.dbt("run")
    return project


def actions(refreshes):
    return [(refresh["table"].partition(".")[2], refresh["action"]) for refresh in refreshes]


def statuses(outcome):
    return {name: str(result.status) for name, result in outcome.results.items()}


@pytest.mark.sample
def test_refreshing_by_hand_follows_the_graph(shop):
    both = [("z_shares", "DIFFERENTIAL"), ("a_totals", "DIFFERENTIAL")]
    shop.sql("insert into orders values (100, 0, 5)")
    assert actions(shop.records("trickle_refresh", model_name="a_totals")) == [("a_totals", "NO_DATA")]
    assert actions(shop.records("trickle_refresh", model_name="a_totals", upstream=True)) == both

    shop.sql("insert into orders values (101, 0, 1)")
    assert shop.records("refresh_all_stream_tables", schema="elsewhere") == []
    assert actions(shop.records("refresh_all_stream_tables")) == both
    assert shop.sql("select total from a_totals where customer = 0") == [(220,)]

    assert actions(shop.records("trickle_refresh", model_name="a_totals", full=True)) == [
        ("a_totals", "FULL")
    ]
    history = shop.records("trickle_history", model_name="a_totals", limit=2)
    assert [entry["action"] for entry in history] == ["FULL", "DIFFERENTIAL"]


def test_reports_describe_this_project(shop):
    assert {status["model"] for status in shop.records("trickle_status")} == {"a_totals", "z_shares"}
    assert f"{shop.schema}.a_totals" in shop.operation("trickle_status").output
    (explained,) = shop.records("trickle_explain", model_name="a_totals")
    assert (explained["incremental"], explained["sources"]) == (True, [f"{shop.schema}.z_shares"])
    assert "ERROR" not in {check["severity"] for check in shop.records("trickle_health")}
    assert json.loads(shop.operation("condition", name="a_totals").output) == {
        "status": "healthy",
        "staleness_seconds": 0,
        "consecutive_errors": 0,
        "total_refreshes": 1,
    }
    assert json.loads(shop.operation("condition", name="unknown").output)["status"] == "not_found"

    assert [each["full"] for each in shop.records("trickle_statistics")] == [1, 1]
    assert shop.records("trickle_summary")[0]["status"] == "OK"
    assert "write by position" in shop.operation("trickle_explain", model_name="a_totals").output

    assert "Did you mean `a_totals`?" in shop.operation("trickle_explain", False, model_name="a_total").output
    assert "table, json, csv" in shop.operation("trickle_status", False, format="xml").output


def test_checks_fail_when_a_table_is_wrong_stale_or_erroring(shop):
    assert [result["ok"] for result in shop.records("trickle_verify")] == [True, True]

    shop.sql("delete from a_totals where customer = 3")
    wrong = shop.operation("trickle_verify", False, model_name="a_totals", format="json")
    (verdict,) = json.loads(wrong.output.splitlines()[0])
    assert (verdict["ok"], verdict["missing"], verdict["extra"]) == (False, 1, 0)

    shop.sql("insert into orders values (100, 0, 5)")
    shop.operation("trickle_refresh", model_name="z_shares")
    assert statuses(shop.dbt("test", succeeds=False)) == {"healthy": "fail", "matches": "fail"}

    shop.sql("insert into orders values (101, 0, 0)")
    assert "DIVIDE_BY_ZERO" in shop.operation("trickle_refresh", False, model_name="z_shares").output
    assert "Health checks failed" in shop.operation("trickle_health", False).output
    assert json.loads(shop.operation("condition", name="z_shares").output)["status"] == "erroring"


def test_tables_are_placed_paused_pruned_and_dropped(project):
    orders, elsewhere = project.source("orders", "select id from range(3)"), f"{project.schema}_marts"
    project.model(
        "placed", f"select id from {orders}", stream_table_name="ids", stream_table_schema=elsewhere
    )
    project.model("reader", "select id from {{ ref('placed') }}")
    project.dbt("run")

    assert project.records("trickle_pause", model_name="placed")[0]["table"] == f"{elsewhere}.ids"
    project.sql("insert into orders values (3)")
    assert project.dbt("run").actions == {"placed": "SKIP", "reader": "NO_DATA"}
    assert project.records("trickle_resume", model_name="placed")[0]["status"] == "ACTIVE"
    project.operation("trickle_check_freshness", False, warn_seconds=0, error_seconds=0)
    assert {check["severity"] for check in project.records("trickle_check_cdc_health")} == {"OK"}

    (project.root / "models/reader.sql").unlink()
    assert project.records("trickle_prune") == [{"table": f"{project.schema}.reader", "dropped": False}]
    assert project.records("trickle_prune", dry_run=False)[0]["dropped"]
    assert len(project.records("drop_all_stream_tables")) == 1
    assert project.records("trickle_status") == []


def test_only_the_forced_drop_reaches_another_target(project):
    state = f"{project.schema}_state"
    project.model("one", "select 1 as id")
    project.profile(state_schema=state)
    project.dbt("run")
    project.profile(target="ci", schema=f"{project.schema}_ci", state_schema=state)

    assert project.records("drop_all_stream_tables") == []
    assert project.records("drop_all_stream_tables_force") == [
        {"table": f"{project.schema}.one", "dropped": True}
    ]


def test_operations_steer_the_scheduler(shop):
    orders, both = f"{shop.schema}.orders", [f"{shop.schema}.a_totals", f"{shop.schema}.z_shares"]

    assert shop.records("trickle_gate", source=orders)[0]["readers"] == both[1:]
    assert shop.records("trickle_ungate", source=orders) == []
    marks = shop.records("trickle_watermark", source=orders, watermark="2025-01-01")
    assert [mark["watermark"][:10] for mark in marks if mark["source"] == orders] == ["2025-01-01"]
    assert not shop.records("trickle_watermark_group", name="g", sources=[orders, "z_shares"])[0]["aligned"]
    assert shop.records("trickle_watermark_group", name="g", drop=True) == []
    assert shop.records("trickle_refresh_group", name="g", models="a_totals, z_shares")[0]["tables"] == both
    assert shop.records("trickle_refresh_group", name="g", drop=True) == []


def test_plan_judges_other_models_and_tells_what_an_edit_reaches(shop):
    shop.model("z_shares", f"select *, 1 as share from {shop.schema}.orders")
    shop.model("plain", "select rand() as r", "table")
    shop.dbt("compile")

    listed = json.loads(CliRunner().invoke(main, ["plan", "--format", "json"], catch_exceptions=False).stdout)

    found = {each["table"].partition(".")[2]: each for each in listed}
    edited, plain = found["z_shares"], found["plain"]
    assert (edited["change"], edited["downstream"]) == ("REBUILD", [f"{shop.schema}.a_totals"])
    assert (edited["source_bytes"] > 0, plain["incremental"], "rand" in plain["reason"]) == (
        True,
        False,
        True,
    )


def test_plan_fails_a_model_that_would_fail_or_stop_being_a_stream_table(shop):
    def plan():
        shop.dbt("compile")
        result = CliRunner().invoke(main, ["plan", "--strict", "--format", "json"], catch_exceptions=False)
        return result.exit_code, sorted(each["change"] for each in json.loads(result.stdout))

    assert plan() == (0, ["REFRESH", "REFRESH"])
    shop.model("drawn", "select rand() as r", refresh_mode="DIFFERENTIAL")
    assert plan() == (1, ["FAIL", "REFRESH", "REFRESH"])
    shop.model("drawn", "select 1 as r, 2 as r")
    assert plan() == (1, ["FAIL", "REFRESH", "REFRESH"])
    shop.model("drawn", "select rand() as r", "view")
    shop.model("a_totals", "select 1 as customer", "view")
    assert plan() == (1, ["REFRESH", "RELEASE"])
