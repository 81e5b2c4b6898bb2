"""The writer by position gives the rows and the feed of the MERGE, on tables that other engines read."""

from collections import Counter
from importlib.resources import files
from urllib.parse import unquote, urlparse

import duckdb
import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from integration_tests.safety.shop import PLAIN, Shop
from trickle import TrickleError
from trickle.delta import key_index, positions, sampling
from trickle.delta.snapshot import Snapshot
from trickle.refresh import prepare

VECTORS = {"delta.enableDeletionVectors": "true"}
#: Each row of `t` twice, with a text that a folder's name must escape.
QUERY = "select id, v, concat('a b/%é', g) as `{}` from t, range(0, 2, 1, 1) as copies(n)"


@pytest.fixture
def shop(engine, schema, monkeypatch):
    """Its tables are searched and narrowed like large ones."""
    monkeypatch.setattr(positions, "_COPIED_BYTES", 0)
    monkeypatch.setattr(Snapshot, "small", False)
    shop = Shop(engine, schema)
    shop.source()
    return shop


def net_feed(shop, name, first):
    net = Counter()
    for *row, kind, _, _ in shop.sql(f"from table_changes('{name}', {first})"):
        net[tuple(row)] += 1 if kind == "insert" else -1
    return {row: weight for row, weight in net.items() if weight}


@pytest.mark.parametrize(
    ("column", "configs"),
    [
        pytest.param("part", {"tblproperties": VECTORS, "partition_by": "part"}, marks=pytest.mark.sample),
        ("part", {"partition_by": "part"}),
        ("the part", {"tblproperties": VECTORS}),
        ("part", {"tblproperties": VECTORS, "cluster_by": "id"}),
    ],
    ids=["vectors", "copied", "mapped", "clustered"],
)
def test_both_writers_give_the_same_rows_and_feed(shop, column, configs):
    for name, strategy in (("m", "auto"), ("merged", "merge")):
        shop.deploy(QUERY.format(column), name, write_strategy=strategy, **configs)
    first = {name: shop.version(name) + 1 for name in ("m", "merged")}

    for change in ("update t set v = null where id in (1, 2)", "delete from t where id in (2, 3)"):
        shop.sql(change)
        assert [shop.refresh(name).write_strategy for name in first] == ["position", "merge"]

    assert net_feed(shop, "m", first["m"]) == net_feed(shop, "merged", first["merged"]) != {}
    assert shop.engine.history("m")[0].write_strategy == "position"
    if column == "part" and "cluster_by" not in configs:
        folder = unquote(urlparse(shop.detail()["location"]).path)
        assert read_by_delta_rs(folder) == read_by_duckdb(folder) == shop.rows()


def read_by_delta_rs(folder):
    rows = QueryBuilder().register("m", DeltaTable(folder)).execute("select id, v, part from m").read_all()
    return sorted((tuple(row.values()) for row in pa.table(rows).to_pylist()), key=repr)


def read_by_duckdb(folder):
    (extension,) = files("duckdb_extension_delta").glob("**/delta.duckdb_extension")
    with duckdb.connect() as database:
        database.load_extension(str(extension))
        return sorted(
            database.execute("select id, v, part from delta_scan(?)", [folder]).fetchall(), key=repr
        )


def test_they_take_turns_beside_upkeep(shop):
    properties = {**VECTORS, "delta.deletedFileRetentionDuration": "interval 0 hours"}
    shop.deploy(PLAIN, tblproperties=properties)

    for id, strategy, upkeep in ((0, "auto", "vacuum"), (1, "merge", "optimize"), (2, "auto", "vacuum")):
        shop.sql(f"update t set v = v + 1 where id = {id}")
        assert shop.deploy(PLAIN, tblproperties=properties, write_strategy=strategy).action == "DIFFERENTIAL"
        shop.sql(f"{upkeep} m")

    shop.sql("delete from t")
    assert (shop.refresh().rows_deleted, shop.detail()["numFiles"]) == (6, 0)


def test_a_constraint_holds(shop):
    shop.deploy(PLAIN, tblproperties={"delta.constraints.small": "v < 100"})
    shop.sql("update t set v = 100 where id = 1")

    with pytest.raises(TrickleError, match="CHECK constraint small"):
        shop.engine.refresh("m")

    assert (1, 10) in shop.rows()
    assert shop.deploy(PLAIN).rows_inserted


def test_a_query_that_runs_as_written_is_built_once(shop):
    done = shop.deploy("select count(1) from t tablesample (100 percent)", full_refresh=False)

    assert done.cause == "FIRST_BUILD"


def test_a_feature_that_it_was_not_tested_with_is_left_to_the_merge(shop):
    shop.deploy(PLAIN, tblproperties={"delta.enableRowTracking": "true"})
    shop.sql("update t set v = 1 where id = 1")

    assert shop.refresh().write_strategy == "merge"


def test_a_query_is_compiled_once_until_a_source_is_redefined(shop, caplog):
    def compiles():
        caplog.clear()
        with caplog.at_level("DEBUG", "trickle"):
            shop.refresh()
        return "DESCRIBE SELECT" in caplog.text

    shop.deploy("select * from t")
    shop.sql("delete from t where id = 1")
    assert not compiles()
    shop.sql("alter table t add column note string")
    assert compiles()


def test_an_index_finds_the_files_of_random_keys(shop, monkeypatch, tmp_path, caplog):
    for limit in ("_FEWEST_BYTES", "_SMALL_BYTES"):
        monkeypatch.setattr(key_index, limit, 0)
    monkeypatch.setattr(key_index, "folder", lambda: tmp_path)
    rows = "select md5(string(id div 2)) as k, id from range(0, 600, 1, 6)"
    shop.sql(f"create table u tblproperties (delta.enableDeletionVectors = true) as {rows}")
    shop.deploy("select k, id from u qualify row_number() over (partition by k order by id desc) = 1")
    shop.sql("delete from u where id in (597, 599)")

    with caplog.at_level("DEBUG", "trickle"):
        assert shop.refresh().rows_inserted == 2
    assert f"1 of the 6 files of {shop.schema}.u" in caplog.text

    shop.sql("delete from u where id = 1")
    shop.sql("update u set id = 1000 where id = 0")
    with caplog.at_level("DEBUG", "trickle"):
        assert shop.refresh().rows_inserted == 1
    # The file that had the key has lost it to its deletion vector.
    assert f"1 of the 7 files of {shop.schema}.u" in caplog.text

    for index in tmp_path.iterdir():
        index.write_bytes(index.read_bytes()[:200])
    shop.sql("delete from u where id in (596, 598)")
    assert shop.refresh().rows_deleted == 2
    shop.sql("restore table u to version as of 1")
    assert shop.refresh().rows_inserted == 3


@pytest.mark.lean
def test_a_small_model_gets_its_stage_only_once_it_has_grown(engine, schema, monkeypatch):
    shop = Shop(engine, schema)
    shop.source()
    shop.deploy("select g % 2 as parity, avg(v) as mean, count(distinct id) as n from t group by 1")
    shop.sql("update t set v = v + 1 where id = 1")
    assert (shop.refresh().method, shop.stages()) == ("KEYS", [])

    monkeypatch.setattr(prepare, "_GROWN_BYTES", 0)
    monkeypatch.setattr(sampling, "LEAN_BYTES", 0)
    shop.sql("delete from t where id = 1")
    assert shop.refresh().cause == "REPLANNED" and shop.stages()


def test_one_scan_reads_a_feed_of_updates_and_appends_beside_deletions_by_vector(shop):
    shop.deploy(QUERY.format("part"), tblproperties=VECTORS)
    shop.sql("insert into t values (7, 0, 70), (7, 0, 70)")
    shop.sql("update t set v = 0 where id = 2")
    shop.sql("alter table t set tblproperties (delta.enableDeletionVectors = true)")
    assert shop.refresh().rows_inserted == 6

    shop.sql("update t set v = 1 where id = 2")
    shop.sql("delete from t where id = 7")
    shop.sql("insert into t values (7, 0, 70)")
    done = shop.refresh()
    assert (done.action, done.rows_inserted, done.rows_deleted) == ("DIFFERENTIAL", 2, 4)


def test_the_readers_of_a_source_share_one_read_of_its_feed(shop, caplog):
    queries = {"m": "select id from t", "second": "select g, v from t", "third": "select id, v from t"}
    for name, query in queries.items():
        shop.deploy(query, name)

    for id in (1, 2):
        shop.sql(f"delete from t where id = {id}")
        caplog.clear()
        with caplog.at_level("DEBUG", "trickle"):
            assert [shop.refresh(name).rows_deleted for name in queries] == [1, 1, 1]
        assert caplog.text.count("for all its readers") == 1
