"""Diamonds, and tables that are refreshed by a write."""

import pytest

from trickle import TrickleError

TIP = "select coalesce(l.id, r.id) as id, l.v <=> r.v as agree from l full join r on l.id = r.id"


def test_a_tip_never_mixes_versions_of_a_source(shop):
    engine = shop.engine
    shop.source()
    shop.deploy("select id, v from t", "l")
    shop.deploy("select id, v from t where 1 div (v + 1) >= 0", "r")
    shop.deploy(TIP)
    shop.sql("update t set v = 7 where id = 1")
    engine.refresh("l")

    assert engine.refresh("m").action == "DIFFERENTIAL"
    assert (1, 7) in shop.rows("r")

    shop.sql("update t set v = -1 where id = 1")
    engine.refresh("l")
    with pytest.raises(TrickleError, match=r"(?s)\.r above it fails.*DIVIDE_BY_ZERO.*NOT_ALIGNED"):
        engine.refresh("m")
    assert all(agree for _, agree in shop.rows())
    root = engine.why("m")[0]
    assert (root.table, root.problem, "(UPDATE, " in root.cause) == (f"{shop.schema}.r", "failing", True)


def test_a_write_refreshes_its_immediate_readers_and_no_others(shop):
    shop.source()
    shop.deploy("select id from t", refresh_mode="IMMEDIATE")
    shop.deploy("select id from m", "below", refresh_mode="IMMEDIATE")
    shop.deploy("select id from t", "later")

    done = shop.engine.write("insert into t values (9, 0, 0)")

    assert [each.table.partition(".")[2] for each in done] == ["m", "below"]
    assert (len(shop.rows("below")), len(shop.rows("later"))) == (7, 6)


def test_a_branch_that_recomputes_moves_on_past_a_change_that_misses_it(shop):
    shop.source()
    shop.deploy("select id, v from t where id < 9", "few")
    shop.deploy("select id, v from few", "l", refresh_strategy="full")
    shop.deploy("select t.id, l.v from t left join l on t.id = l.id")

    shop.sql("insert into t values (9, 0, 0)")

    assert shop.refresh().action == "DIFFERENTIAL"
