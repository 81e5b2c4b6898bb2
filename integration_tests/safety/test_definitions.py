"""Creating, changing and dropping stream tables."""

import pytest

from integration_tests.safety.shop import PLAIN, STAGED, outcome
from trickle import TrickleError


@pytest.mark.sample
def test_only_a_change_of_meaning_rebuilds(shop):
    shop.source()
    shop.sql("create view recent as select * from t where id > 0")
    shop.deploy("select id, v from recent where v >= 0")
    shop.deploy("select id from m", "below")
    id = shop.detail()["id"]

    assert shop.deploy("SELECT r.ID as id, v FROM recent r WHERE v >= 0").action == "NO_DATA"
    version = shop.version()
    assert (
        shop.engine.create_or_replace("m", "select R.ID as id,\n v from `Recent` r where v>=0; -- end").action
        == "NO_DATA"
    )
    assert shop.version() == version
    assert (
        shop.deploy(shop.queries["m"], unique_key="id", tblproperties={"owner.team": "it's"}).action
        == "NO_DATA"
    )
    assert shop.detail()["properties"]["owner.team"] == "it's"

    edited = shop.deploy("select r.ID as id, v from recent r where v >= 20")
    assert outcome(edited) == ("REINITIALIZE", 0, 1)
    assert edited.reason == "a filter changed"
    shop.sql("create or replace view recent as select * from t where id > 2")
    viewed = shop.refresh()
    assert outcome(viewed) == ("REINITIALIZE", 0, 1)
    assert f"the view {shop.schema}.recent changed" in viewed.reason

    assert shop.detail()["id"] == id
    assert outcome(shop.refresh("below")) == ("DIFFERENTIAL", 0, 2)


def test_new_columns_and_a_new_layout_keep_comments_and_history(shop):
    shop.source()
    shop.deploy(STAGED)
    shop.sql("comment on table m is 'kept'", "alter table m alter column n comment 'rows'")
    assert len(shop.stages()) == 1

    migrated = shop.deploy("select id as n, g, v as `net (v)` from t")
    assert migrated.action == "REINITIALIZE"
    assert migrated.reason == (
        "added the columns g, net (v); dropped the column total; changed the column n from bigint to int; "
        "a grouping was removed"
    )
    assert (shop.detail()["description"], shop.sql("describe m")[0]["comment"], shop.stages()) == (
        "kept",
        "rows",
        [],
    )

    assert shop.deploy(shop.queries["m"], partition_by="g").action == "REINITIALIZE"
    assert shop.detail()["partitionColumns"] == ["g"]
    shop.sql("update t set g = 5 where id = 1")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    assert [entry.action for entry in shop.engine.history("m")][::-1] == [
        "FULL",
        *["REINITIALIZE"] * 2,
        "DIFFERENTIAL",
    ]


def test_bad_input_leaves_the_table_as_it_was(shop):
    shop.source()
    shop.deploy(PLAIN)
    version = shop.version()
    for query, configs, code in (
        ("drop table t", {}, "INVALID_QUERY"),
        ("select 1; drop table t", {}, "INVALID_QUERY"),
        ("select id from nothing", {}, "MISSING_SOURCE"),
        ("select id, v as ID from t", {}, "INVALID_QUERY"),
        ("select id from m", {}, "CYCLE"),
        ("select id, rand() as r from t", {"refresh_mode": "differential"}, "NOT_INCREMENTAL"),
        (PLAIN, {"partition_by": "nope"}, "INVALID_CONFIG"),
        (PLAIN, {"frozen_where": "true) or (nope"}, "INVALID_CONFIG"),
        ("select sum(1 div (v - 10)) as boom from t", {}, "REFRESH_FAILED"),
    ):
        with pytest.raises(TrickleError) as error:
            shop.engine.create_or_replace("m", query, **configs)
        assert (error.value.code, error.value.table) == (code, f"{shop.schema}.m"), query
        assert "org.apache" not in str(error.value)
    with pytest.raises(TrickleError, match="NAME_TAKEN"):
        shop.engine.create_or_replace("t", "select 1 as a")

    assert (shop.version(), shop.stages(), shop.refresh().action) == (version, [], "NO_DATA")


def test_a_table_left_empty_is_built_by_its_first_refresh(shop):
    shop.source()
    assert shop.engine.create_or_replace("m", PLAIN, initialize=False).action == "SKIP"
    (status,) = shop.engine.status("m")
    assert (shop.rows(), status.status, status.waivers) == ([], "INITIALIZING", ("initialize",))

    assert outcome(shop.deploy(PLAIN, initialize=False)) == ("FULL", 6, 0)
    assert shop.engine.status("m")[0].waivers == ()


def test_many_tables_are_made_altered_exported_and_dropped(shop):
    engine, m, below = shop.engine, f"{shop.schema}.m", f"{shop.schema}.below"
    shop.source()
    good = [
        {"table": "m", "query": STAGED},
        {"table": "below", "query": "select n from m", "unique_key": "n"},
    ]
    with pytest.raises(TrickleError, match="broken"):
        engine.create_all([good[0], {"table": "broken", "query": "select nope from m"}])
    assert (shop.spark.catalog.tableExists("m"), shop.stages()) == (False, [])

    engine.create_all(good)
    assert engine.create_if_not_exists("m", PLAIN) is None
    assert engine.alter("below", refresh_mode="full").action == "NO_DATA"
    assert engine.export("below")[0].configs == {"refresh_mode": "FULL", "unique_key": ("n",)}
    with pytest.raises(TrickleError, match="HAS_DEPENDENTS"):
        engine.drop("m")
    assert engine.drop("m", cascade=True) == [below, m]
    assert shop.stages() == []


def test_a_table_keeps_its_time_zone_until_it_is_deployed_under_another(shop):
    query = "select hour(at) as hour, count(*) as n from t group by 1"
    shop.sql("create table t as select timestamp '2024-01-01 10:00:00Z' as at")
    shop.deploy(query)
    shop.sql("insert into t select * from t", "set time zone 'Asia/Tokyo'")
    try:
        assert (shop.engine.refresh("m").action, shop.rows()) == ("DIFFERENTIAL", [(10, 2)])
        assert "timeZone changed from UTC to Asia/Tokyo" in shop.deploy(query).reason
    finally:
        shop.sql("set time zone 'UTC'")


def test_an_empty_string_is_never_stored_as_null_in_a_partition(shop):
    shop.source()
    shop.deploy("select id, repeat('x', v + 1) as part from t where id < 2", partition_by="part")
    shop.sql("update t set v = -1 where id = 1")

    with pytest.raises(TrickleError, match="partition column part, Delta would store the empty"):
        shop.engine.refresh("m")


def test_letter_case_that_reaches_the_rows_is_a_change(shop):
    shop.source()
    shop.deploy("select to_json(struct(id as UserId)) as text from t")
    assert shop.deploy("select to_json(struct(id as userid)) as text from t").action == "REINITIALIZE"


def test_names_and_values_stay_text_and_a_lost_column_is_told(shop, caplog):
    odd, properties = "`a'; drop table t --`", {"it's": "`'; ${x} \\"}
    shop.source()
    shop.deploy(f"select id as {odd}, v from t", tblproperties=properties)
    shop.sql("update t set v = 7 where id = 1")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    assert properties.items() <= shop.detail()["properties"].items()
    shop.deploy(f"select id as {odd} from t")
    assert "no longer has these columns as they were: v" in caplog.text
    assert shop.engine.drop("m") == [f"{shop.schema}.m"]


def test_a_backtick_in_a_column_s_name_costs_the_merge_a_recompute(shop, by_name):
    shop.source()
    shop.deploy("select id as `a``b` from t")
    shop.deploy("select count(*) as n from m", "reader")
    shop.sql("delete from t where id = 1")

    assert "a backtick" in shop.refresh().reason
    assert shop.refresh("reader").action == "DIFFERENTIAL"
