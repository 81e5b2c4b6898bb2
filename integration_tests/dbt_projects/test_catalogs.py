"""`database` names a catalog, and a source's `meta` has its options."""

import yaml


def test_models_may_name_their_catalog(project):
    source = project.source("t", "select 1 as id")
    project.model("first", f"select id from {source}", database="spark_catalog")
    project.model("second", "select id from {{ ref('first') }}", "incremental", database="spark_catalog")
    tested = [{"name": "first", "data_tests": ["stream_table_matches_query"]}]
    project.write("models/tests.yml", yaml.safe_dump({"models": tested}))
    project.dbt("build")
    project.sql("insert into t values (2)")

    done = project.dbt("run")

    assert done.results["first"].node.relation_name == f"spark_catalog.{project.schema}.first"
    assert (done.actions["first"], project.sql("from second")) == ("DIFFERENTIAL", [(1,), (1,), (2,)])
    assert project.records("trickle_prune") == []


def test_a_run_reads_a_database_once_from_its_cursor_on(project, postgres, tmp_path):
    table = f"events_{project.schema}"
    postgres.sql(f"create table {table} as select 1 as id")
    project.profile(spark_conf=postgres.catalog("pg"))
    events = {"name": table, "config": {"meta": {"trickle": {"cursor_column": "id"}}}}
    source = {"name": "app", "database": "pg", "schema": "public", "tables": [events]}
    project.write("models/sources.yml", yaml.safe_dump({"sources": [source]}))
    project.model("seen", f"select id from {{{{ source('app', '{table}') }}}}", "ephemeral")
    for name in ("one", "two"):
        project.model(name, "select id from {{ ref('seen') }}")
    project.dbt("run")
    postgres.sql(f"insert into {table} values (2)")

    with postgres.reads_of(table) as reads:
        done = project.dbt("run")

    assert (done.rows("one"), done.rows("two")) == ((1, 0), (1, 0))
    assert ['"id" >= 1' in each for each in reads] == [True]


def test_a_folder_is_as_fresh_as_its_newest_file(project):
    project.sql("create table raw using parquet as select 1 as id")
    fresh = {"name": "raw", "config": {"freshness": {"error_after": {"count": 1, "period": "hour"}}}}
    project.write(
        "models/sources.yml", yaml.safe_dump({"sources": [{"name": project.schema, "tables": [fresh]}]})
    )

    assert project.dbt("source", "freshness").results["raw"].status == "pass"
