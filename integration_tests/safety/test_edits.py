"""An edit keeps the table, and costs its readers only what it changed."""

import pytest

from integration_tests.safety.shop import outcome
from tests.edits.story import Deploy, story_of
from tests.fuzz.data import Change, Round
from tests.fuzz.scenario import Scenario
from tests.fuzz.script import column_list, insert, steps
from trickle import TrickleError
from trickle.delta import source, whole


@pytest.fixture
def feeds(monkeypatch):
    """The number of rows in each feed that is read."""
    read, read_feed = [], source.read_feed

    def counted(steps, table, used, item, *rest, **more):
        read.append(steps._workspace.fetch(f"select count(*) from {item}")[0][0])
        return read_feed(steps, table, used, item, *rest, **more)

    monkeypatch.setattr(source, "read_feed", counted)
    return read


@pytest.mark.sample
def test_readers_of_other_columns_are_spared(shop, feeds, request):
    shop.source()
    shop.deploy("select id, g, v from t")
    shop.deploy("select id from m", "spared", refresh_strategy="differential")
    shop.deploy("select id, v from m", "hit", refresh_strategy="differential")
    id = shop.detail()["id"]

    assert shop.deploy("select id, v * 2 as gross, g, v from t").reason == "added the column gross"
    assert (shop.refresh("spared").action, feeds) == ("NO_DATA", [])

    shop.sql("insert into t values (6, 0, 60)")
    shop.deploy("select id, cast(v as bigint) as gross, v + g as v from t")
    shop.sql("insert into t values (7, 0, 70)")
    assert shop.deploy("select v + g as v, id from t").method == "APPEND"
    feeds.clear()

    assert outcome(shop.refresh("spared")) == ("DIFFERENTIAL", 2, 0)
    # By name, Delta refuses a feed across the dropped columns, and the changes come from the files.
    assert feeds == ([] if request.config.option.writer == "merge" else [2])
    assert outcome(shop.refresh("hit")) == ("DIFFERENTIAL", 5, 3)
    assert shop.detail()["id"] == id


def test_a_write_that_slips_in_before_the_rebuild_voids_its_promise(shop, monkeypatch):
    shop.source()
    shop.deploy("select id from t")
    shop.deploy("select id from m", "reader", refresh_strategy="differential")
    reshape = whole.reshape

    def overtaken(*arguments):
        shop.sql("insert into m values (99)")
        shop.refresh("reader")
        reshape(*arguments)

    monkeypatch.setattr(whole, "reshape", overtaken)
    shop.deploy("select id, v from t")

    assert outcome(shop.refresh("reader")) == ("DIFFERENTIAL", 0, 1)


def test_stamps_layout_and_constraints_outlast_new_columns(shop):
    options = {"audit_columns": "at", "cluster_by": "id"}
    shop.source()
    shop.engine.create_or_replace("m", "select id, now() as at from t", **options)
    shop.deploy("select id, at from m", "reader")
    stamps, id = shop.rows(), shop.detail()["id"]
    query = "select id, now() as at, v as `net v` from t"

    with pytest.raises(TrickleError, match="CHECK constraint big"):
        shop.engine.create_or_replace(
            "m", query, tblproperties={"delta.constraints.big": "`net v` > 0"}, **options
        )
    assert shop.rows() == stamps

    shop.engine.create_or_replace("m", query, **options)
    assert [row[:2] for row in shop.rows()] == stamps
    shop.engine.create_or_replace("m", "select id, now() as at from t", **options)

    detail = shop.detail()
    assert (shop.rows(), detail["id"], detail["clusteringColumns"]) == (stamps, id, ["id"])
    assert detail["properties"]["delta.enableChangeDataFeed"] == "true"
    assert shop.refresh("reader").action == "NO_DATA"


def test_stamps_outlast_a_new_name_and_new_partitions(shop):
    shop.source()
    shop.engine.create_or_replace("m", "select id, g, now() as at from t", audit_columns="at")
    stamps, query = shop.rows(), "select id, g, now() as loaded from t"

    shop.engine.create_or_replace("m", query, audit_columns="loaded")
    assert shop.rows() == stamps
    shop.engine.create_or_replace("m", query, audit_columns="loaded", partition_by="g")
    assert shop.rows() == stamps


def test_an_edit_that_fails_leaves_the_old_constraint(shop):
    shop.source()
    shop.deploy("select id from t", tblproperties={"delta.constraints.big": "id >= 0"})

    with pytest.raises(TrickleError, match="CHECK constraint big"):
        shop.deploy("select id, v from t", tblproperties={"delta.constraints.big": "id > 0"})

    assert shop.detail()["properties"]["delta.constraints.big"] == "id >= 0"


def test_a_struct_that_gains_a_field_is_no_change(shop):
    shop.sql(
        "create table t tblproperties (delta.enableChangeDataFeed = true) as "
        "select 1 as id, named_struct('a', 1) as s, array(named_struct('p', 2)) as items"
    )
    query = "select s.a, sum(item.p) as total from t lateral view explode(items) as item group by s.a"
    shop.deploy(query, refresh_strategy="differential")
    shop.deploy("select s from t", "whole")
    shop.sql("insert into t select * from t", "alter table t add columns (s.b int, items.element.q int)")
    shop.sql("insert into t values (2, named_struct('a', 5, 'b', 6), array(named_struct('p', 7, 'q', 8)))")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 2, 1)
    assert shop.refresh("whole").action == "REINITIALIZE"


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.sample), *range(1, 5)])
def test_random_edits(shop, seed):
    story, queries = story_of(seed, edits=3, portable=True), {}
    changes = tuple(Round((each,), None) for each in story.events if isinstance(each, Change))
    statements = iter(steps(Scenario(seed, story.sources, None, changes)))
    for each in story.sources:
        shop.sql(f"create table {each.name} ({column_list(each)})", *insert(each.name, each.rows))
    for event in story.events:
        if isinstance(event, Change):
            shop.sql("select 1", *next(statements))
        elif isinstance(event, Deploy) and event.table == "model":
            shop.engine.create_or_replace("model", event.query, refresh_strategy="differential")
            # Its text may break ties otherwise.
            assert shop.engine.verify("model").ok
        elif isinstance(event, Deploy):
            queries[event.table] = event.query
            shop.deploy(event.query, event.table, refresh_strategy="differential")
        elif event.table in queries:
            shop.refresh(event.table)
        else:
            shop.engine.refresh("model")
