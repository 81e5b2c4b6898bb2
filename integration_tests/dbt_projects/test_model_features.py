"""What dbt offers for any model, on stream tables."""

import shutil

import yaml

ORDERS = "select id, id * 10 as amount from range(1, 4)"


def describe(project, name, **properties):
    project.write(f"models/{name}.yml", yaml.safe_dump({"models": [{"name": name, **properties}]}))


def test_a_contract_s_constraints_stop_a_refresh_until_they_are_lifted(project):
    def contract(*constraints):
        amount = {"name": "amount", "data_type": "bigint", "constraints": list(constraints)}
        describe(project, "paid", config={"contract": {"enforced": True}}, columns=[amount])

    project.model("paid", f"select amount from {project.source('orders', ORDERS)}")
    contract({"type": "not_null"})
    project.dbt("run")
    project.sql("insert into orders values (4, null)")

    assert "amount_not_null" in project.dbt("run", succeeds=False).output
    assert len(project.sql("from paid")) == 3

    contract({"type": "check", "name": "positive", "expression": "amount > 0 and 'it\\'s' != ''"})
    project.dbt("run")
    assert len(project.sql("from paid")) == 4
    project.sql("insert into orders values (5, -1)")
    assert "constraint positive" in project.dbt("run", succeeds=False).output


def test_a_new_description_is_stored_as_text_and_rebuilds_nothing(project):
    docs = {"persist_docs": {"relation": True, "columns": True}}
    project.model("base", f"select id from {project.source('orders', ORDERS)}", "table", **docs)
    project.model("above", "select id from {{ ref('base') }}", **docs)
    project.model("seen", "select id from {{ ref('above') }}", "view", **docs)
    project.dbt("run")
    text, names = "it's ${not} a \\ variable; C:\\", ("base", "above", "seen")
    for name in names:
        describe(project, name, description=text, columns=[{"name": "id", "description": text}])

    assert project.dbt("run").actions["above"] == "NO_DATA"

    for name in names:
        assert {("id", "bigint", text), ("Comment", text, "")} <= set(
            project.sql(f"describe extended {name}")
        )
    version = project.version("above")
    project.dbt("run", "--select", "above")
    assert project.version("above") == version


def test_hooks_run_in_dbt_s_order_and_may_hold_several_statements(project):
    project.sql("create table log (at timestamp, said string)")

    def say(words):
        return f"insert into {project.schema}.log values (now(), '{words}')"

    hooks = [say("inner"), {"sql": say("outer"), "transaction": False}]
    project.model(
        "hooked", "select 1 as n", pre_hook=hooks, post_hook=[*hooks[::-1], f"{say('a')}; {say('b')};"]
    )
    project.dbt("run")

    assert [said for _, said in project.sql("select unix_micros(at), said from log")] == (
        ["outer", "inner", "inner", "a", "b", "outer"]
    )


def test_show_retry_state_and_a_snapshot_on_top(project, tmp_path):
    orders = project.source("orders", ORDERS)
    project.model("shares", f"select id, 60 div amount as share from {orders}", cluster_by="id")
    project.model("placed", f"select id from {orders}", location_root=str(tmp_path / "elsewhere"))
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
    snapshot = {"name": "past", "relation": "ref('shares')", "config": config}
    project.write("snapshots/past.yml", yaml.safe_dump({"snapshots": [snapshot]}))
    project.dbt("build")
    shutil.copytree(project.root / "target", project.root / "before")
    assert (tmp_path / "elsewhere/placed/_delta_log").is_dir()
    assert "share" in project.dbt("show", "--select", "shares").output

    project.sql("update orders set amount = 0 where id = 1")
    project.dbt("build", succeeds=False)
    project.sql("update orders set amount = 5 where id = 1")
    assert project.dbt("retry").actions == {"shares": "DIFFERENTIAL", "past": None}
    assert project.sql("select share from past where id = 1") == [(12,), (6,)]

    project.model("placed", f"select id + 1 as id from {orders}", location_root=str(tmp_path / "elsewhere"))
    changed = project.dbt("run", "--select", "state:modified", "--state", "before")
    assert changed.actions == {"placed": "REINITIALIZE"}


def test_models_make_a_cycle_through_a_source(project):
    edges = project.source("edges", "select id as a, id + 1 as b from range(3)")
    project.write(
        "models/s.yml", f"sources: [{{name: own, schema: {project.schema}, tables: [{{name: odd}}]}}]"
    )
    step = f"select b as node from {{{{ %s }}}} join {edges} on node = a"
    project.model("even", "select 0L as node", allow_circular=True)
    project.model("odd", step % "ref('even')", allow_circular=True)
    project.dbt("run")

    project.model("even", "select 0L as node union " + step % "source('own', 'odd')", allow_circular=True)
    project.dbt("run")
    project.operation("refresh_all_stream_tables")

    assert (project.sql("from even"), project.sql("from odd")) == ([(0,), (2,)], [(1,), (3,)])


def test_a_new_schedule_warns_of_a_value_from_the_run_and_grants_are_sent(project):
    query = "select {{ run_started_at.year // 1000 }} as millennium"
    project.model("dated", query)
    assert "compiles nothing" not in project.dbt("run").output

    project.model("dated", query, schedule="1h", grants={"select": ["analyst"]})
    output = project.dbt("run", succeeds=False).output

    assert "uses run_started_at. The scheduler compiles nothing" in output
    assert "This Spark has no grants" in output
