"""What someone on call is told."""

import logging
import shutil
import time
from pathlib import Path
from urllib.parse import urlparse

import pytest

from integration_tests.safety.shop import PLAIN, STAGED
from trickle import TrickleError
from trickle.spark import progress
from trickle.state import journal


@pytest.mark.sample
def test_the_next_refresh_is_shown_and_measured_without_being_made(shop, cli):
    shop.source()
    shop.deploy(STAGED)
    shop.sql("update t set v = 7 where id = 1")

    sketched, measured = (shop.engine.explain("m", analyze=analyze).steps for analyze in (False, True))

    for steps in (sketched, measured):
        assert f"changes of {shop.schema}.t" in steps[0].purpose
        assert [step.purpose for step in steps].count("write by position") == 2
    assert "table_changes(" in sketched[0].sql
    assert {step.seconds for step in sketched} == {None}
    assert (measured[0].rows, measured[-1].rows, max(step.files or 0 for step in measured)) == (2, 2, 1)
    assert [(each["commits"], each["rows"]) for each in cli("pending")] == [(1, 1)]
    assert shop.refresh().action == "DIFFERENTIAL"
    assert shop.engine.explain("m", analyze=True).steps == ()
    shop.engine.alter("m", write_strategy="merge")
    assert shop.engine.explain("m").steps[-1].sql.startswith("INSERT OVERWRITE")


def test_history_is_added_up_diagnosed_and_watched(shop, cli):
    shop.source()
    shop.deploy("select 1 div (v + 1) as n from t")
    shop.sql("insert into t values (8, 0, 0)")
    shop.refresh()
    # This also writes the engine's history, for the commands' own engines to see.
    assert [each.refreshes for each in shop.engine.statistics()] == [2]
    assert [done["action"] for done in cli("monitoring", "on")] == ["FULL"] * 3
    shop.sql("insert into t values (9, 0, -1)")
    for _ in range(2):
        assert "DIVIDE_BY_ZERO" in cli("refresh", "m", status=1)

    (stats,) = cli("stats", "m")
    assert [stats[each] for each in ("refreshes", "failed", "differential", "full")] == [4, 2, 1, 1]
    assert [each["initiated_by"] for each in cli("history", "m")] == ["manual"] * 3 + ["deploy"]
    assert [each["kind"] for each in cli("diagnose", "m")] == ["data"] * 2
    assert "DIVIDE_BY_ZERO" in cli("why", "m")[0]["cause"]
    assert [(each["subject"], each["confidence"]) for each in cli("recommend", "m")] == [("mode", "low")]
    assert [(each["status"], each["failing"]) for each in cli("summary")] == [("WARNING", 1)]
    anomalies = f"{shop.schema}_state.monitor_anomalies"
    assert shop.engine.refresh(anomalies).action == "DIFFERENTIAL"
    assert [row.anomaly for row in shop.sql(f"from {anomalies}")] == ["failing"]
    assert len(cli("monitoring", "off")) == 3


def test_why_names_a_blown_fuse_a_lost_feed_and_a_query_that_is_recomputed(shop, cli):
    shop.source()
    shop.deploy(PLAIN, "fused", fuse="on", fuse_ceiling=1)
    shop.deploy(PLAIN, "late")
    shop.deploy("select id from t tablesample (100 percent)", "sampled")
    shop.sql("update t set v = 1")
    with pytest.raises(TrickleError, match="FUSE_BLOWN"):
        shop.engine.refresh("fused")
    folder = Path(urlparse(shop.detail("t")["location"]).path)
    shutil.rmtree(folder / "_change_data")
    min(folder.glob("*.parquet"), key=lambda file: file.stat().st_mtime).unlink()

    assert [(each["blown"], each["ceiling"]) for each in cli("fuse", "list")] == [(True, 1)]
    assert cli("why", "fused")[0]["remedy"] == f"trickle fuse reset {shop.schema}.fused"
    assert "was vacuumed" in cli("why", "late")[0]["cause"]
    assert "every refresh recomputes" in cli("why", "sampled")[-1]["cause"]


def test_many_tables_are_listed_without_asking_the_metastore_for_each(shop, monkeypatch, caplog):
    shop.source()
    shop.deploy(PLAIN)
    monkeypatch.setattr("trickle.spark.lake._MANY_TABLES", 1)
    caplog.clear()

    with caplog.at_level(logging.DEBUG, "trickle"):
        assert [status.table for status in shop.engine.status()] == [f"{shop.schema}.m"]

    assert "SHOW TABLES IN" in caplog.text
    assert "LIKE 'm'" not in caplog.text and f"entry for {shop.schema}.m" not in caplog.text


def test_a_source_that_moved_is_not_judged_by_the_folder_that_it_left(shop, monkeypatch, tmp_path):
    shop.source()
    shop.deploy(PLAIN)
    monkeypatch.setattr("trickle.spark.lake._MANY_TABLES", 1)
    shutil.copytree(urlparse(shop.detail("t")["location"]).path, tmp_path / "moved")
    shop.sql(f"alter table t set location '{tmp_path / 'moved'}'")
    shop.sql("insert into t values (8, 0, 0)")

    assert [status.pending_sources for status in shop.engine.status()] == [(f"{shop.schema}.t",)]


def test_long_work_says_that_it_goes_on(shop, monkeypatch, caplog):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.01)

    with caplog.at_level(logging.INFO, "trickle"), progress.progress_shown(shop.spark, "The build"):
        while not caplog.messages:
            time.sleep(0.01)

    assert caplog.messages[0].startswith("The build has run for")


def test_a_table_whose_files_are_lost_stops_no_other(shop):
    shop.source()
    for name in ("m", "lost"):
        shop.deploy(PLAIN, name)
    shutil.rmtree(urlparse(shop.detail("lost")["location"]).path)

    assert [done.table for done in shop.engine.refresh_all()] == [f"{shop.schema}.m"]
    assert [check.check for check in shop.engine.health() if check.severity == "ERROR"] == ["storage"]


def test_a_dropped_or_replaced_source_is_named_and_hides_no_other_table(shop, cli):
    for source, name in (("t", "m"), ("u", "orphan")):
        shop.source(source)
        shop.deploy(f"select id from {source}", name)
    shop.sql("create or replace table t as select 1 as id", "drop table u")

    assert [each["ok"] for each in cli("verify", status=1)] == [True, False]
    assert "is gone" in cli("why", "orphan")[0]["cause"]
    assert shop.engine.check_cdc_health()[0].severity != "OK"
    assert "was replaced" in shop.engine.explain("m").steps[0].purpose
    assert cli("recommend") == []


def test_old_history_is_cleaned_up(shop, monkeypatch):
    shop.source()
    shop.deploy("select id from t")
    history = f"{shop.schema}_state.history"
    with shop.engine._lake() as lake:
        shop.engine._state.flush(lake)
        shop.sql(f"update {history} set started_at = started_at - interval 91 days")
        monkeypatch.setattr(journal, "_MOST_FILES", 0)
        shop.refresh()
        shop.engine._state.flush(lake)

    assert [row["action"] for row in shop.sql(f"from {history}")] == ["NO_DATA"]
