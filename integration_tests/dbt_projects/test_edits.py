"""Edits and renames of models, as `dbt run` and `trickle plan` tell them."""

import json

from click.testing import CliRunner

from trickle.cli import main


def plan(project):
    project.dbt("compile")
    listed = json.loads(CliRunner().invoke(main, ["plan", "--format", "json"], catch_exceptions=False).stdout)
    return json.loads(json.dumps({each["table"]: each for each in listed}).replace(f"{project.schema}.", ""))


def test_plan_tells_whom_an_edit_spares_and_a_run_agrees(project):
    source = project.source("t", "select id, id * 2 as v from range(0, 4, 1, 1)")
    project.model("first", f"select id, v from {source}")
    project.model("ids", "select id, current_date() as day from {{ ref('first') }}")
    project.model("all_of_it", "select * from {{ ref('first') }}")
    project.model("below", "select id from {{ ref('all_of_it') }}")
    project.model(
        "total", "select sum(v) as total from {{ ref('all_of_it') }}", refresh_strategy="differential"
    )
    project.dbt("run")

    project.model("first", f"select id, v + 1 as v, -v as gross from {source}")
    found = plan(project)

    assert found["first"]["reason"] == "added the column gross; redefined the column v"
    assert (found["first"]["recomputes"], found["first"]["spared"]) == (
        ["all_of_it", "total"],
        ["ids", "below"],
    )
    assert "recomputes daily" in found["ids"]["reason"]
    assert "recomputes daily" in project.records("trickle_status", model_name="ids")[0]["reason"]
    assert project.dbt("run").actions == {
        **dict.fromkeys(("first", "all_of_it"), "REINITIALIZE"),
        **dict.fromkeys(("ids", "below"), "NO_DATA"),
        "total": "DIFFERENTIAL",
    }


def test_a_model_that_is_gone_is_named_until_it_is_renamed(project):
    source = project.source("t", "select id from range(0, 4, 1, 1)")
    project.model("old", f"select id from {source}", alias="older")
    project.model("reader", "select id from {{ ref('old') }}")
    project.dbt("run")
    (project.root / "models/old.sql").unlink()
    project.model("new", f"select id from {source}")
    project.model("reader", "select id from {{ ref('new') }}")
    project.model("other", "select 1 as a", "view")

    assert plan(project)["older"]["change"] == "ORPHAN"
    assert "older: its model is gone" in project.dbt("run", "--select", "other").output

    project.model("new", f"select id from {source}", renamed_from="old")
    found = plan(project)
    assert ("older" in found, found["new"]["change"], found["new"]["spared"]) == (False, "RENAME", ["reader"])
    done = project.dbt("run", "--exclude", "other")
    assert (done.actions, "is gone" in done.output) == ({"new": "NO_DATA", "reader": "NO_DATA"}, False)


def test_a_table_model_that_gains_a_column_is_no_change_to_its_readers(project):
    project.model("plain", "select id, id % 2 as g from range(0, 4, 1, 1)", "table", partition_by="g")
    project.model("reader", "select id from {{ ref('plain') }}", refresh_strategy="differential")
    project.dbt("run")
    id = project.table_id("plain")

    project.model(
        "plain",
        "with r as (from range(0, 4, 1, 1)) select -id as more, id, id % 2 as g from r",
        "table",
        partition_by="g",
    )

    assert (project.dbt("run").actions["reader"], project.table_id("plain")) == ("NO_DATA", id)
    assert project.sql("select * from plain where id = 1") == [(-1, 1, 1)]
    assert ["g"] in project.sql("describe detail plain")[0]
