"""What happens to sources: a table stays incremental, or recomputes and says why."""

from pathlib import Path
from urllib.parse import urlparse

import pytest

from integration_tests.safety.shop import PLAIN, outcome
from trickle import TrickleError

MAPPED = "delta.columnMapping.mode = 'name'"


def test_upkeep_and_overwrites_stay_incremental(shop):
    shop.source(clauses="partitioned by (g)", properties="delta.enableDeletionVectors = true")
    shop.deploy(PLAIN)

    shop.sql("insert into t values (6, 0, 60)", "delete from t where id = 1", "optimize t zorder by (id)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    shop.sql("insert into t replace where g = 1 values (3, 1, 30), (7, 1, 70)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    shop.sql("alter table t add column note string", "update t set note = 'x'")
    assert shop.refresh().action == "NO_DATA"


def test_small_tables_are_read_through_their_deletion_vectors(shop):
    shop.source(properties="delta.enableDeletionVectors = true")
    shop.source("u")
    shop.sql("delete from t where id = 1")
    query = "select id, t.v + u.v as v from t join u using (id)"
    shop.deploy(query, tblproperties={"delta.enableDeletionVectors": "true"})

    for id in (2, 3):
        shop.sql(f"delete from t where id = {id}", "update u set v = v + 1 where id = 4")
        assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 2)
    assert shop.refresh(full=True).action == "FULL"


def test_pyspark_s_overwrite_stays_incremental(shop):
    shop.source()
    shop.deploy(PLAIN)

    shop.spark.table("t").where("id > 0").write.mode("overwrite").saveAsTable("t")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 1)


def test_a_large_source_that_is_overwritten_with_the_same_rows_costs_no_recompute(shop):
    rows = "select id, 1 as v from range(0, 120000, 1, 9)"
    shop.sql(f"create table t tblproperties (delta.enableChangeDataFeed = true) as {rows}")
    shop.deploy("select id from t where id < v")

    shop.sql(f"insert overwrite t {rows}")

    assert shop.refresh().action == "NO_DATA"


def test_a_source_whose_old_version_cannot_be_read_stays_incremental(shop):
    shop.source()
    shop.deploy("select a.id, b.v from t a left join t b on a.id = b.id + 1")
    original = set(Path(urlparse(shop.detail("t")["location"]).path).glob("*.parquet"))
    shop.sql("update t set v = 1 where id = 2")
    for file in original:
        file.unlink()

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)


@pytest.mark.parametrize(
    ("statements", "action", "reason"),
    [
        pytest.param(
            ["create or replace table t as select 1 id, 1 g, 5 v"],
            "FULL",
            "was replaced",
            id="replace",
            marks=pytest.mark.sample,
        ),
        pytest.param(
            ["drop table t", "create table t as select 1 id, 1 g, 5 v"], "FULL", "was replaced", id="recreate"
        ),
        pytest.param(
            [
                f"alter table t set tblproperties ({MAPPED})",
                "alter table t rename column v to old",
                "alter table t rename column g to v",
            ],
            "FULL",
            ".v was renamed or dropped",
            id="rename",
        ),
        pytest.param(
            [
                "alter table t set tblproperties (delta.enableTypeWidening = true)",
                "alter table t alter column v type bigint",
            ],
            "REINITIALIZE",
            ".v changed from int to bigint",
            id="retype",
        ),
    ],
)
def test_a_source_that_cannot_be_followed_gives_one_recompute(shop, statements, action, reason):
    shop.source()
    shop.deploy(PLAIN)
    shop.sql(*statements)

    done = shop.refresh()
    assert (done.action, done.method) == (action, "FULL")
    assert reason in done.reason

    shop.sql("insert into t (id, v) values (9, 9)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)


def test_a_vacuumed_feed_is_foretold_and_survived(shop):
    shop.source(properties="delta.deletedFileRetentionDuration = 'interval 0 hours'")
    shop.deploy(PLAIN)
    shop.sql("update t set v = 1 where id = 2", "update t set v = 2 where id = 2")

    (check,) = [each for each in shop.engine.check_cdc_health() if each.check.endswith(f"{shop.schema}.m")]
    assert (check.severity, "deletedFileRetentionDuration" in check.detail) == ("ERROR", True)
    shop.sql("vacuum t")
    done = shop.refresh()
    assert (done.action, "vacuumed" in done.reason) == ("FULL", True)


def test_a_new_column_under_a_star_and_a_lost_one(shop):
    shop.source()
    shop.deploy("select * from t where g = 0")
    shop.sql("alter table t add column note string")
    assert "added the column note" in shop.refresh().reason

    shop.sql("create or replace table t as select 1 as id")
    with pytest.raises(TrickleError, match="`g`"):
        shop.engine.refresh("m")
    shop.sql("drop table t")
    with pytest.raises(TrickleError, match="MISSING_SOURCE"):
        shop.engine.refresh("m")
    (status,) = shop.engine.status("m")
    assert (status.status, status.consecutive_errors, len(shop.rows())) == ("ERROR", 2, 3)


@pytest.mark.parametrize("format", ["parquet", "delta"])
def test_a_recompute_passes_on_only_its_difference(shop, format):
    shop.sql(f"create table t using {format} as select id, id as v from range(5)")
    shop.deploy(PLAIN, refresh_mode="FULL")
    shop.deploy("select id from m", "below")
    shop.sql("insert overwrite t select id, id from range(1, 6)")

    assert outcome(shop.refresh()) == ("FULL", 1, 1)
    assert outcome(shop.refresh("below")) == ("DIFFERENTIAL", 1, 1)


def test_an_overwrite_of_the_schema_is_followed_only_if_it_changed_nothing(shop):
    def overwrite(rows, *partitions):
        writer = shop.spark.sql(rows).write.mode("overwrite").option("overwriteSchema", "true")
        writer.partitionBy(*partitions).save(shop.detail("t")["location"])

    shop.source()
    shop.deploy("select g, max(v) as top from t group by g")

    overwrite("select * from t where id < 5")
    assert shop.refresh().action == "DIFFERENTIAL"
    overwrite("select * from t where g = 0", "g")
    assert "was replaced" in shop.refresh().reason


def test_names_resolve_in_the_schema_that_they_were_written_in(shop):
    shop.source()
    home, other = shop.schema, f"{shop.schema}_other"
    shop.sql("create view seen as select id from t", f"create schema {other}", f"use {other}")
    shop.deploy(f"select id from {home}.seen", f"{home}.viewer", refresh_mode="DIFFERENTIAL")
    shop.source()
    shop.deploy("select id from t", f"{home}.m")

    shop.sql(f"use {home}", f"drop schema {other} cascade")

    with pytest.raises(TrickleError, match="MISSING_SOURCE"):
        shop.engine.refresh("m")


def test_rows_that_the_query_never_evaluates_fail_no_refresh(shop):
    shop.source()
    totals = "select g + 0 as g, sum(v div (g + 1)) as total from t group by 1"
    shop.deploy(f"{totals} having g = 1", "alone")
    shop.deploy(f"with s as ({totals}) select total from s where g = 1 union all select 0 from s where g = 0")
    assert shop.stages("alone") and shop.stages()

    shop.sql("insert into t values (7, -1, 70), (8, 1, 80)")
    assert shop.refresh("alone").action == "DIFFERENTIAL"
    done = shop.refresh()
    assert (done.action, "cannot be built: [DIVIDE_BY_ZERO]" in done.reason) == ("FULL", True)
    assert shop.refresh().action == "NO_DATA"

    shop.sql("delete from t where g = -1")
    shop.refresh()
    shop.sql("insert into t values (9, 1, 90)")
    assert shop.refresh().action == "DIFFERENTIAL"
