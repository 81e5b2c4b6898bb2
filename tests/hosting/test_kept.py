"""When a kept Spark starts, is shared, is replaced and ends."""

import logging
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from click.testing import CliRunner

from trickle import TrickleError
from trickle.cli import main
from trickle.spark.hosting import lifetime
from trickle.spark.session.warehouse import Warehouse


@pytest.fixture(autouse=True)
def told(caplog):
    caplog.set_level(logging.INFO, "trickle")


@pytest.mark.parametrize(
    ("given", "terminal", "ci", "seconds"),
    [
        (None, True, "", 900),
        (None, True, "true", None),
        (None, False, "", None),
        ("1h30m", False, "true", 5400),
        (0, True, "", 0),
        (False, True, "", 0),
    ],
)
def test_it_is_on_at_a_terminal_or_when_asked_for(monkeypatch, given, terminal, ci, seconds):
    monkeypatch.setattr(os, "isatty", lambda _: terminal)
    monkeypatch.setenv("CI", ci)
    assert lifetime.keep_seconds(given) == seconds


@pytest.mark.parametrize("given", [15, True, "soon", "@hourly", "-5m"])
def test_a_value_that_is_no_duration_is_refused(given):
    with pytest.raises(TrickleError, match="`keep_warm` cannot be"):
        lifetime.keep_seconds(given)


def test_the_first_command_starts_it_and_says_so_once(stage, caplog, monkeypatch):
    assert (stage.join(keep=None), stage.processes, stage.root.exists()) == (None, [], False)
    first = stage.visit()
    monkeypatch.setenv("TERM_SESSION_ID", "another window")
    monkeypatch.setenv("PS1", "(.venv) $ ")

    assert stage.visit() is stage.visit(keep=None) is first
    assert caplog.text.count("`trickle stop` ends it") == 1
    assert stat.S_IMODE((stage.root / ".trickle/kept.json").stat().st_mode) == 0o600


def test_commands_that_start_at_once_share_one(stage):
    with ThreadPoolExecutor(3) as pool:
        (used,) = set(pool.map(lambda _: stage.visit(), range(3)))

    stage.until(lambda: [each for each in stage.processes if each.poll() is None] == [used])


def test_it_rests_and_then_ends_when_its_time_is_up_but_never_under_a_guest(stage):
    guest = stage.join(keep=1)
    stage.visit(keep=1)
    with pytest.raises(subprocess.TimeoutExpired):
        stage.processes[0].wait(1.5)
    guest.close()

    assert stage.processes[0].wait(60) == 0
    assert {"rested", "settled"} <= {each.name for each in (stage.root / ".trickle").iterdir()}


@pytest.mark.parametrize("change", ["settings", "variable DAY", "folder", "version", "jar"])
def test_it_is_replaced_when_it_no_longer_fits(stage, tmp_path, monkeypatch, caplog, change):
    jar = tmp_path / "functions.jar"
    jar.write_text("old")
    conf = {"spark.jars": str(jar)}
    old = stage.visit(**conf)
    {
        "settings": partial(conf.update, {"spark.driver.memory": "2g"}),
        "variable DAY": partial(monkeypatch.setenv, "DAY", "monday"),
        "folder": partial(monkeypatch.chdir, stage.root),
        "version": partial(monkeypatch.setattr, "trickle.spark.hosting.fit.version", lambda: "next"),
        "jar": partial(jar.write_text, "rebuilt"),
    }[change]()

    assert stage.visit(**conf) is not old and old.wait(60) == 0
    assert f"in: {change.replace('jar', 'settings')}." in caplog.text


def test_a_command_that_does_not_fit_waits_for_those_that_use_it(stage, caplog):
    guest = stage.join()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(stage.visit, other="setting")
        stage.until(lambda: "waiting for it to end" in caplog.text)
        assert guest.call("trickle", "echo", 1) == 1
        guest.close()

        assert other.result(60).pid != guest.address.process


def test_turning_it_off_ends_it(stage):
    kept = stage.visit()
    assert (stage.join(keep=0), kept.wait(60), len(stage.processes)) == (None, 0, 1)


def test_one_whose_warehouse_is_deleted_ends_and_makes_no_new_one(stage):
    kept = stage.visit()
    shutil.rmtree(stage.root)
    assert (kept.wait(60), stage.root.exists()) == (0, False)


def test_a_warehouse_that_is_made_again_at_once_gets_a_spark_of_its_own(stage):
    old = stage.visit()
    shutil.rmtree(stage.root)
    new = stage.visit()

    assert new is not old and old.wait(60) == 0
    assert stage.visit() is new and not (stage.root / ".trickle/settled").exists()


def test_a_moved_warehouse_gets_a_new_one(stage, tmp_path):
    old = stage.visit()
    stage.root.rename(tmp_path / "moved")

    assert stage.visit(root=tmp_path / "moved") is not old
    assert (old.wait(60), stage.root.exists()) == (0, False)


@pytest.mark.parametrize(("copy", "stays"), [(shutil.copy2, True), (os.link, False)])
def test_a_copy_and_its_original_each_have_their_own(stage, tmp_path, copy, stays):
    old = stage.visit()
    copied = stage.visit(root=shutil.copytree(stage.root, tmp_path / "copy", copy_function=copy))
    original = stage.visit()

    assert copied not in (old, original) and copied.poll() is None
    assert (original is old) == stays


@pytest.mark.parametrize("how", ["written over", "replaced", "deleted"])
def test_it_writes_nothing_more_once_its_metastore_is_restored_from_a_backup(stage, tmp_path, how):
    metastore = stage.root / ".trickle/metastore_db"
    (metastore / "log").mkdir(parents=True)
    for name in ("service.properties", "log/log1.dat", "log/log2.dat"):
        (metastore / name).touch()
    backup, kept = shutil.copytree(metastore, tmp_path / "backup"), stage.visit()
    (metastore / "log/log1.dat").unlink()
    stage.until((stage.root / ".trickle/rested").exists)
    assert stage.visit() is kept
    {
        "written over": partial(shutil.copy, backup / "service.properties", metastore),
        "replaced": partial(os.replace, backup / "log/log2.dat", metastore / "log/log2.dat"),
        "deleted": partial(shutil.rmtree, metastore),
    }[how]()

    assert (kept.wait(60), (stage.root / ".trickle/settled").exists()) == (0, False)


def test_after_a_kill_the_next_command_starts_another(stage):
    old = stage.visit()
    old.kill()
    old.wait()
    assert stage.visit() is not old


@pytest.mark.parametrize(("conf", "said"), [("fails", "no Java here"), ("crashes", "a fault of ours")])
def test_a_failed_start_is_told_and_leaves_nothing(stage, conf, said):
    with pytest.raises(TrickleError, match=said):
        stage.join(**{conf: "no Java here"})
    stage.processes[0].wait(60)


def test_one_that_still_waits_for_the_warehouse_ends_with_its_command(stage, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    lock = Warehouse(stage.root).occupy()
    monkeypatch.setattr(Warehouse, "is_occupied_here", False)
    monkeypatch.setattr("trickle.spark.hosting.launch._log.log", interrupt)
    with pytest.raises(KeyboardInterrupt):
        stage.join()

    assert stage.processes[0].wait(60) == 1 and lock.is_locked


def test_stop_waits_for_running_work_and_is_content_with_none(stage, tmp_path):
    stop = partial(CliRunner().invoke, main, ["stop", "--warehouse", str(stage.root)])
    assert (stop().exit_code, stage.root.exists()) == (0, False)
    guest = stage.join()
    with ThreadPoolExecutor(2) as pool:
        work = pool.submit(guest.call, "trickle", "work", tmp_path)
        stage.until((tmp_path / "begun").exists)
        stopped = pool.submit(stop)
        stage.until(lambda: not (stage.root / ".trickle/kept.json").exists())
        with pytest.raises(TrickleError, match="has been stopped"):
            guest.call("trickle", "echo", 1)
        assert not stopped.done()
        (tmp_path / "go").touch()

        assert work.result(60) == "done" and "has stopped" in stopped.result(60).output
    assert stage.processes[0].wait(60) == 0


def test_a_report_loads_neither_spark_nor_dbt_until_the_profile_changes(stage, tmp_path):
    script = f"""
import sys
from trickle.cli import main
from trickle.spark.hosting import launch
launch.COMMAND = {[sys.executable, __file__.replace("test_kept", "stand_in")]}
main(["status"], standalone_mode=False)
print(sorted({{"pyspark", "dbt", "sqlglot"}} & sys.modules.keys()))
"""
    profile = "{p: {target: dev, outputs: {dev: {type: trickle, keep_warm: 1m, schema: %s}}}}"
    (tmp_path / "dbt_project.yml").write_text("{name: p, profile: p}")

    def loaded(schema):
        (tmp_path / "profiles.yml").write_text(profile % schema)
        return subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]

    try:
        assert ["dbt" in loaded("a"), loaded("a"), "dbt" in loaded("b")] == [True, "[]", True]
    finally:
        assert "has stopped" in CliRunner().invoke(main, ["stop", "--warehouse", "warehouse"]).output
