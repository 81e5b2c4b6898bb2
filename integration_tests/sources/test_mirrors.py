"""A mirror is shared, goes with its last reader, and survives a kill at any commit."""

import itertools

import pytest

from integration_tests.safety.shop import outcome
from trickle import TrickleError
from trickle.spark.lake import Lake

#: Spark reads the second through Hive's classes, which name no file, so it is compared whole.
KINDS = {"files": "using parquet", "compared": "stored as textfile"}
WRITES = ("CREATE OR REPLACE TABLE", "ALTER TABLE", "INSERT", "MERGE")


class Killed(BaseException):
    pass


@pytest.fixture(params=KINDS)
def shop(shop, request):
    shop.sql(f"create table t (id int, g int, v int) {KINDS[request.param]}")
    shop.sql("insert into t values (1, 0, 10), (2, 1, 20), (2, 1, 20)")
    return shop


def mirror_of(shop, name="m"):
    (shown,) = shop.engine.status(name)[0].mirrors
    return shown.split()[-1]


def test_readers_share_one_mirror_of_the_columns_that_they_use(shop):
    shop.deploy("select id from t")
    mirror = mirror_of(shop)
    assert {"id", "g", "v"}.intersection(shop.spark.table(mirror).columns) == {"id"}
    shop.deploy("select sum(v) as total from t", "total")
    assert (mirror_of(shop, "total"), shop.refresh().action) == (mirror, "NO_DATA")
    assert shop.engine.explain("m").mirrors == shop.engine.status("m")[0].mirrors

    shop.sql("insert overwrite t values (2, 1, 20), (3, 0, 5)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 2)
    assert outcome(shop.refresh("total")) == ("DIFFERENTIAL", 1, 1)

    shop.engine.drop("m")
    assert shop.spark.catalog.tableExists(mirror)
    shop.deploy("select 1 as total", "total")
    assert not shop.spark.catalog.tableExists(mirror)


def test_only_a_refresh_makes_a_mirror(shop):
    before = (
        shop.sql("show tables in trickle like 'mirror_*'") if shop.sql("show schemas like 'trickle'") else []
    )
    assert shop.engine.validate("select id from t").incremental
    shop.deploy("select id from t", refresh_mode="FULL")
    with pytest.raises(TrickleError, match="DIVIDE_BY_ZERO"):
        shop.engine.create_or_replace("failing", "select 1 / g as x from t")

    assert shop.sql("show tables in trickle like 'mirror_*'") == before


def test_a_mirror_that_is_written_to_or_dropped_is_made_good(shop):
    shop.deploy("select id, v from t")
    shop.sql(f"delete from {mirror_of(shop)} where id = 1")
    assert shop.refresh().action == "NO_DATA"

    shop.sql(f"drop table {mirror_of(shop)}", "insert into t values (3, 0, 5)")
    assert shop.refresh().cause == "SOURCE"


def test_a_fuse_holds_its_changes_back(shop):
    shop.deploy("select id, v from t", fuse="on", fuse_ceiling=2)
    shop.sql("insert overwrite t values (9, 0, 9)")

    with pytest.raises(TrickleError, match="4 pending changes"):
        shop.engine.refresh("m")
    assert (len(shop.rows()), shop.engine.verify("m").ok) == (3, True)
    assert outcome(shop.engine.reset_fuse("m")) == ("DIFFERENTIAL", 1, 3)


def test_a_diamond_sees_one_state_of_it(shop):
    shop.deploy("select sum(v) as total from t", "total")
    shop.deploy("select sum(v) - max(total) as off from t cross join total")
    shop.sql("insert into t values (3, 0, 5)")

    shop.refresh()
    assert shop.rows() == [(0,)]


@pytest.mark.parametrize("change", ["first build", "append", "overwrite", "new column"])
def test_a_kill_at_any_commit_loses_and_repeats_nothing(shop, monkeypatch, change):
    run, query = Lake.run, "select id, v from t"

    def dying(lake, statement):
        is_commit = statement.startswith(WRITES) and "mirror_" in statement.partition(" SELECT")[0][:120]
        if is_commit and next(moments) == fatal:
            raise Killed
        rows = run(lake, statement)
        if is_commit and next(moments) == fatal:
            raise Killed
        return rows

    for fatal in itertools.count():
        if change != "first build":
            shop.deploy("select id from t" if change == "new column" else query)
        shop.sql(f"insert {'overwrite' if change == 'overwrite' else 'into'} t values ({fatal}, 0, 7)")
        moments = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(Lake, "run", dying)
            try:
                shop.engine.create_or_replace("m", query)
            except Killed:
                pass
            else:
                break
        shop.sql("insert into t values (8, 0, 8)")
        done = shop.deploy(query)
        assert done.action == "DIFFERENTIAL" or change in ("first build", "new column")
        if change in ("first build", "new column"):
            shop.engine.drop("m")

    assert fatal == (2 if change in ("append", "overwrite") else 4)
