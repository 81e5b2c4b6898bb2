"""Where Delta stores or finds a value otherwise than a query computes it."""

import pytest
from delta.tables import DeltaTable

from integration_tests.safety.shop import outcome
from trickle import TrickleError
from trickle.delta.snapshot import Snapshot
from trickle.planner import target

FEED = "tblproperties (delta.enableChangeDataFeed = true)"
ZONE = "spark.sql.session.timeZone"


@pytest.fixture
def zone(shop):
    yield lambda name: shop.spark.conf.set(ZONE, name)
    shop.spark.conf.set(ZONE, "UTC")


def test_a_table_follows_the_declared_lengths_of_its_query(shop):
    shop.sql(f"create table t (c char(5), v varchar(3)) {FEED}", "insert into t values ('ab', 'x')")
    shop.deploy("select c, v from t")
    shop.deploy("select length(c) as n from t", "measured")

    shop.deploy("select trim(c) as c, v from t")
    shop.sql("alter table t alter column v type varchar(50)", "insert into t values ('ab', 'longer')")
    shop.refresh()
    shop.refresh("measured")
    shop.sql("alter table t alter column c type string")
    assert shop.refresh("measured").action == "REINITIALIZE"


def test_a_key_is_found_in_a_partition_that_was_generated_in_another_time_zone(shop, zone):
    table = DeltaTable.create(shop.spark).tableName(f"{shop.schema}.t").addColumn("id", "int")
    table = table.addColumn("ts", "timestamp").addColumn("day", "date", generatedAlwaysAs="cast(ts as date)")
    table.partitionedBy("day").property("delta.enableChangeDataFeed", "true").execute()

    def write(id, days):
        zone("America/Los_Angeles")
        evenings = (
            f"select {id} as id, timestamp '2024-01-01 20:00' + make_dt_interval(id) as ts from range({days})"
        )
        shop.spark.sql(evenings).write.mode("append").saveAsTable("t")
        zone("UTC")

    write(1, 10)
    shop.deploy("select ts, id, row_number() over (partition by ts order by id) as n from t")
    write(2, 1)

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)


@pytest.mark.parametrize(
    "value", ["'__HIVE_DEFAULT_PARTITION__'", "string(X'FF')", "timestamp '2024-11-03 06:00:00Z'"]
)
def test_a_value_that_a_partition_s_name_cannot_hold_is_refused(shop, zone, value):
    zone("America/New_York")
    with pytest.raises(TrickleError, match="partition column p"):
        shop.deploy(f"select {value} as p, 1 as n", partition_by="p")


def test_a_row_that_a_merge_loses_behind_its_feed_is_noticed(shop):
    """Delta mistakes a copied row for an inserted one where the source matches a deleted row twice."""
    rows = "select /*+ coalesce(1) */ * from values {} as v(id)"
    shop.sql(
        f"create table t {FEED} as {rows.format('1, 2, 3')}", f"create table s as {rows.format('1, 1, 9')}"
    )
    shop.deploy("select id from t")

    shop.sql("merge into t using s on t.id = s.id when matched then delete when not matched then insert *")

    assert shop.refresh().action == "DIFFERENTIAL"
    assert shop.rows() == shop.rows("t")


@pytest.mark.parametrize(
    ("type", "old", "new"),
    [
        ("date", ["date '1582-10-10'"], []),
        ("timestamp", ["timestamp '1582-10-10'"], []),
        ("string", ["'aé'", "string(X'6180')"], []),
        ("string", ["'a😀'", "string(X'61FF')"], []),
        ("decimal(9, 0)", ["999999999"], ["2147483648", "1000000000000"]),
    ],
)
def test_no_file_with_a_changed_key_is_skipped(shop, monkeypatch, type, old, new):
    def insert(keys):
        shop.sql(f"insert into t select /*+ coalesce(1) */ explode(array({', '.join(keys)}))")

    monkeypatch.setattr(Snapshot, "small", False)
    shop.sql(f"create table t (k {type}) {FEED.replace(')', ', delta.enableTypeWidening = true)')}")
    insert(old)
    if new:
        shop.sql("alter table t alter column k type decimal(18, 0)")
    shop.deploy("select hex(string(k)) as shown, count(*) over (partition by k) as n from t")
    insert([old[0], *new])

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 2 + len(new), 1)


def test_a_table_keeps_the_settings_that_it_was_defined_under(shop):
    policy, query = (
        "spark.sql.legacy.timeParserPolicy",
        "select try_to_timestamp(s, 'yyyy-MM-dd') as ts from t",
    )
    shop.sql(f"create table t {FEED} as select '2024-01-01 and more' as s", f"set {policy} = LEGACY")
    try:
        shop.deploy(query)
    finally:
        shop.sql(f"reset {policy}", "insert into t from t")

    assert outcome(shop.engine.refresh("m")) == ("DIFFERENTIAL", 1, 0)
    assert (None,) not in shop.rows()
    assert f"{policy} changed from LEGACY to its default" in shop.deploy(query).reason


def test_settings_for_older_readers_alter_no_value(shop):
    older = {"outputTimestampType": "TIMESTAMP_MILLIS", "datetimeRebaseModeInWrite": "LEGACY"}
    shop.sql(f"create table t {FEED} as select timestamp_micros(1) as ts, date '1582-10-10' as day")
    shop.sql(*(f"set spark.sql.parquet.{key} = {value}" for key, value in older.items()))
    try:
        assert shop.deploy("select * from t").rows_inserted == 1
    finally:
        shop.sql(*(f"reset spark.sql.parquet.{key}" for key in older))


def test_columns_may_have_the_names_that_we_and_delta_use(shop, monkeypatch):
    monkeypatch.setattr(target, "LARGE_ROWS", 0)
    shop.source()
    shop.deploy("select id, v as _weight, struct(g) as _metadata from t")
    shop.sql("delete from t where id = 1")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 1)
