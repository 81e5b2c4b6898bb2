"""Sources that delta-rs writes, or whose commits say nothing of themselves, on local and remote logs."""

import shutil
from pathlib import Path
from urllib.parse import urlparse

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from integration_tests.safety.shop import PLAIN, outcome
from trickle import TrickleError
from trickle.delta import writes
from trickle.spark.session import Connection

FEED = {"delta.enableChangeDataFeed": "true"}
ROWS = pa.table({"id": [1, 2, 3], "region": ["EU", "EU", "US"]})


@pytest.fixture(params=["local", "remote"])
def anywhere(request, shop, monkeypatch):
    monkeypatch.setattr(Connection, "shares_disk", request.param == "local")
    return shop


def folder_of(shop, name="t"):
    return Path(urlparse(shop.detail(name)["location"]).path)


def strip_descriptions(shop, after):
    for file in (folder_of(shop) / "_delta_log").glob("*.json"):
        if int(file.stem) > after:
            file.write_text("".join(x for x in file.read_text().splitlines(True) if "commitInfo" not in x))
            file.with_name(f".{file.name}.crc").unlink(missing_ok=True)


def test_delta_rs_is_followed_until_it_drops_the_partitioning(anywhere, tmp_path):
    shop = anywhere
    write_deltalake(tmp_path, ROWS, partition_by=["region"], configuration=FEED)
    shop.sql(f"create table t using delta location '{tmp_path}'")
    shop.deploy("select id from t where region = 'EU'")

    DeltaTable(tmp_path).update({"id": "7"}, predicate="id = 2")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    write_deltalake(tmp_path, ROWS, mode="overwrite", schema_mode="overwrite", partition_by=[])
    assert "was replaced" in shop.refresh().reason


@pytest.mark.parametrize("configuration", [FEED, {}], ids=["feed", "no feed"])
def test_the_fuse_counts_what_delta_rs_deletes_and_not_what_it_copies(shop, tmp_path, configuration):
    write_deltalake(tmp_path, pa.table({"id": range(1000)}), configuration=configuration)
    shop.sql(f"create table t using delta location '{tmp_path}'")
    shop.deploy("select id from t", refresh_mode="FULL", fuse="on", fuse_ceiling=10)

    DeltaTable(tmp_path).delete("id < 5")
    assert shop.refresh().action == "FULL"
    DeltaTable(tmp_path).delete("id > 5")
    with pytest.raises(TrickleError, match="994 pending changes"):
        shop.engine.refresh("m")
    shop.engine.drop("m")


def test_commits_that_say_nothing_of_themselves(anywhere):
    shop = anywhere
    shop.source()
    shop.sql("alter table t set tblproperties (delta.columnMapping.mode = 'name')")
    shop.deploy(PLAIN)

    shop.sql("delete from t where id = 1", "alter table t add column note string")
    strip_descriptions(shop, after=1)
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 1)

    shop.sql("alter table t rename column v to old", "alter table t rename column g to v")
    strip_descriptions(shop, after=3)
    assert ".v was renamed or dropped" in shop.refresh().reason


def test_another_history_under_the_same_id_and_version(anywhere, tmp_path):
    shop, source, copy = anywhere, tmp_path / "source", tmp_path / "copy"
    write_deltalake(source, ROWS, configuration=FEED)
    shutil.copytree(source, copy)
    write_deltalake(source, ROWS.slice(0, 1), mode="append")
    shop.sql(f"create table t using delta location '{source}'")
    shop.deploy("select id from t")

    write_deltalake(copy, ROWS.slice(1, 2), mode="append")
    shutil.rmtree(source)
    copy.rename(source)

    assert "is not the commit that was read" in shop.refresh().reason


def test_a_restore_is_followed(shop):
    shop.source(properties="delta.enableDeletionVectors = true")
    shop.sql("delete from t where id = 1", "restore table t to version as of 0", "delete from t where id = 2")
    shop.deploy(PLAIN)

    shop.sql("restore table t to version as of 1")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)


def test_a_feed_that_lacks_a_row_is_not_believed(shop):
    shop.source()
    shop.deploy(PLAIN)
    shop.sql("delete from t where id = 1", "delete from t where id in (2, 3)")
    first, second = sorted(
        (folder_of(shop) / "_change_data").glob("*.parquet"), key=lambda f: f.stat().st_mtime
    )
    log = folder_of(shop) / "_delta_log" / f"{2:020}.json"
    sizes = (f'"size":{file.stat().st_size},"dataChange":false' for file in (second, first))
    log.write_text(log.read_text().replace(second.name, first.name).replace(*sizes))
    log.with_name(f".{log.name}.crc").unlink()
    strip_descriptions(shop, after=1)

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 3)


def test_sql_of_ours_that_spark_refuses_is_called_our_fault(shop, monkeypatch, no_fault_of_our_own):
    shop.source()
    shop.deploy(PLAIN, write_strategy="merge")
    shop.sql("insert into t values (7, 0, 7)")
    monkeypatch.setattr(writes, "apply", lambda *_: writes.Statement("SELECT no_such_column"))

    assert shop.refresh().cause == "OWN_FAULT"
    assert "Please report this" in no_fault_of_our_own.pop()


def test_the_commit_that_was_read_may_leave_the_log(shop):
    shop.source(properties="delta.checkpointInterval = 1")
    shop.deploy(PLAIN)
    shop.sql("insert into t values (7, 0, 7)")
    (folder_of(shop) / "_delta_log" / f"{0:020}.json").unlink()

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)
