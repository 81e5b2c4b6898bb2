"""Delta tables with no change feed, by name and by path. None of them is altered."""

import pytest

from integration_tests.safety.shop import PLAIN, outcome

ROWS = "select int(id) as id, int(id % 2) as g, int(id * 10) as v from range(0, 6, 1, 1)"
FEED = "alter table t set tblproperties (delta.enableChangeDataFeed = {})"
VECTORS = "tblproperties (delta.enableDeletionVectors = true)"


@pytest.mark.parametrize(
    ("clauses", "read", "scans"),
    [
        pytest.param(VECTORS, "shop", False, id="vectors", marks=pytest.mark.sample),
        pytest.param("partitioned by (g)", "shop", False, id="copies"),
        pytest.param(VECTORS, "by_name", True, id="vectors by name"),
        pytest.param("partitioned by (g)", "by_name", False, id="copies by name"),
    ],
)
def test_each_kind_of_commit_is_followed(shop, request, clauses, read, scans):
    request.getfixturevalue(read)
    shop.sql(f"create table t {clauses} as {ROWS}")
    shop.deploy("select id, g, v from t", enable_change_feed=False)

    shop.sql("insert into t values (6, 0, 60), (6, 0, 60), (7, null, 70)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 3, 0)
    shop.sql("delete from t where id = 1", "update t set v = 1 where id = 2", "optimize t")
    shop.sql("delete from t where id = 3")
    done = shop.refresh()
    assert (outcome(done), done.reason is not None) == (("DIFFERENTIAL", 1, 3), scans)
    shop.sql("restore t to version as of 2")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 2, 1)
    shop.sql("optimize t")
    assert shop.refresh().action == "NO_DATA"
    assert "delta.enableChangeDataFeed" not in shop.detail("t")["properties"]


def test_a_feed_that_was_off_for_a_while_is_bridged(shop):
    shop.source()
    shop.deploy(PLAIN)
    shop.sql("update t set v = 1 where id = 2", FEED.format("false"), "delete from t where id = 1")
    shop.sql(FEED.format("true"), "insert into t values (9, 1, 90)")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 2, 2)


def test_a_column_may_have_a_name_of_the_feed_s(shop):
    shop.sql("create table t as select id, 'delete' as _change_type from range(0, 3, 1, 1)")
    shop.deploy("select * from t", enable_change_feed=False)
    shop.sql("update t set _change_type = 'insert' where id = 1")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)


def test_files_that_are_gone_cost_one_recompute(shop):
    shop.sql(
        f"create table t tblproperties (delta.deletedFileRetentionDuration = 'interval 0 hours') as {ROWS}"
    )
    shop.deploy(PLAIN, enable_change_feed=False)
    shop.sql("update t set v = 1 where id = 2", "vacuum t")

    done = shop.refresh()
    assert (done.action, done.cause, "vacuumed" in done.reason) == ("FULL", "SOURCE", True)
    shop.sql("insert into t values (9, 1, 90)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)


@pytest.mark.parametrize("read", [pytest.param("shop", marks=pytest.mark.sample), "by_name"])
def test_a_table_at_a_path_is_followed_and_left_as_it_is(shop, request, read, tmp_path):
    request.getfixturevalue(read)
    path = f"delta.`{tmp_path}/Their Orders`"
    shop.spark.sql(ROWS).write.format("delta").save(f"{tmp_path}/Their Orders")
    shop.deploy(f"select id, v from {path}")
    assert (shop.refresh().action, shop.version(path)) == ("NO_DATA", 0)

    shop.sql(f"update {path} set v = 1 where id = 2")
    assert shop.engine.status("m")[0].pending_sources == (path,)
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    assert shop.engine.verify("m").ok and shop.engine.explain("m").sources == (path,)
