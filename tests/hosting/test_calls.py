"""Calls to a host, and what becomes of them when a guest goes or stalls."""

import logging
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pickle import dumps
from unittest.mock import Mock

import pytest

from trickle import Code, TrickleError
from trickle.service import watchdog
from trickle.spark.hosting.guest import Guest, HostedEngine, HostGoneError, send
from trickle.spark.hosting.reach import dismiss


def begin(stage, guest, marks, **options):
    """A call whose answer nobody reads."""
    marks.mkdir()
    line = send(guest.address, "call", guest._id, "trickle", "work", dumps(([marks], options)))
    stage.until((marks / "begun").exists)
    return line


def test_results_errors_and_the_log_come_back(stage, caplog):
    caplog.set_level(logging.INFO, "trickle")
    engine = HostedEngine(stage.join(), "trickle")

    assert engine.echo(value={"é": "100%s"}) == {"é": "100%s"} and "heard {'é': '100%s'}" in caplog.text
    with pytest.raises(TrickleError) as raised:
        engine.refuse()
    assert (raised.value.code, raised.value.table) == (Code.UNKNOWN_TABLE, "s.t")
    with pytest.raises(RuntimeError, match="missing 1 required"):
        engine.echo()


def test_a_wrong_key_is_refused_and_a_silent_caller_holds_nobody_up(stage):
    address = stage.join().address
    with socket.create_connection(("127.0.0.1", address.port)):
        with pytest.raises(HostGoneError):
            Guest(replace(address, key="wrong"), {}, None)
        stage.visit()


def test_a_guest_that_goes_has_its_work_cancelled_and_no_other_s(stage, tmp_path):
    leaver, stayer = stage.join(), stage.join()
    with begin(stage, leaver, tmp_path / "left"), begin(stage, stayer, tmp_path / "stayed") as line:
        leaver.close()
        stage.until((tmp_path / "left/cancelled").exists)
        (tmp_path / "stayed/go").touch()

        assert line.recv() == ("returned", "done")


def test_giving_up_one_call_cancels_that_one_alone(stage, tmp_path):
    guest = stage.join()
    with begin(stage, guest, tmp_path / "kept") as line:
        begin(stage, guest, tmp_path / "given_up").close()
        stage.until((tmp_path / "given_up/cancelled").exists)
        (tmp_path / "kept/go").touch()

        assert line.recv() == ("returned", "done")


def test_the_work_of_a_guest_that_has_stopped_reading_still_ends(stage, tmp_path):
    with begin(stage, stage.join(), tmp_path / "stalled", chatter=300):
        (tmp_path / "stalled/go").touch()
        stage.until((tmp_path / "stalled/done").exists)
        stage.visit()


def test_a_host_that_dies_fails_the_call_and_its_successor_is_found(stage, tmp_path):
    engine = HostedEngine(stage.join(), "trickle", rejoin=stage.join)
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(engine.work, tmp_path)
        stage.until((tmp_path / "begun").exists)
        stage.processes[0].kill()
        with pytest.raises(TrickleError, match="in the middle of its work"):
            work.result(60)
    stage.processes[0].wait()

    assert (engine.echo(1), len(stage.processes)) == (1, 2)


def test_a_session_that_ran_statements_is_never_replaced_in_silence(stage, tmp_path, monkeypatch):
    monkeypatch.setattr("trickle.spark.hosting.guest.STATEMENT", "echo")
    engine = HostedEngine(stage.join(), "trickle", rejoin=stage.join)
    engine.echo("use dev")
    stage.processes[0].kill()
    stage.processes[0].wait()

    with pytest.raises(TrickleError, match="this statement was not run"):
        engine.echo("delete from orders")
    assert engine.echo("use dev") == "use dev"


def test_a_stop_cancels_a_user_s_statement(stage, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        statement = pool.submit(stage.join().call, "trickle", "statement", tmp_path)
        stage.until((tmp_path / "begun").exists)
        stage.processes[0].terminate()

        with pytest.raises(TrickleError, match="cancelled"):
            statement.result(60)
    assert stage.processes[0].wait(60) == 0


def test_it_tidies_after_each_guest_that_ran_statements_and_no_other(stage, tmp_path):
    (tmp_path / "go").touch()
    guests, tidied = [stage.join(), stage.join()], stage.root / ".trickle/tidied"
    for guest in guests:
        guest.call("trickle", "statement", tmp_path)
    stage.visit()

    for guest, expected in zip(guests, ("False\n", "False\nTrue\n"), strict=True):
        guest.close()
        stage.until(lambda expected=expected: tidied.exists() and tidied.read_text() == expected)


def test_a_guest_that_only_watches_makes_way(stage):
    guest = stage.join()
    guest.make_way()
    assert guest.call("trickle", "echo", 1) == 1

    assert dismiss(guest.address)
    guest.make_way()
    assert stage.processes[0].wait(60) == 0


@pytest.mark.parametrize(
    ("probe", "has_died", "said"),
    [
        (lambda: threading.Event().wait(5), False, "has not answered"),
        (lambda: False, False, "has not answered"),
        (lambda: None, False, "Spark has stopped"),
        (lambda: True, True, "Java process has ended"),
    ],
)
def test_the_watchdog_names_what_is_wrong(monkeypatch, probe, has_died, said):
    monkeypatch.setattr(watchdog, "SECONDS_APART", 0.01)
    causes, ended = [], threading.Event()
    process = Mock(poll=lambda: 1 if has_died else None)
    with watchdog.watching(process, probe, lambda cause: (causes.append(cause), ended.set())):
        assert ended.wait(60)
    assert said in causes[0]


def test_the_watchdog_leaves_a_spark_that_answers(monkeypatch):
    monkeypatch.setattr(watchdog, "SECONDS_APART", 0.005)
    end, asked = Mock(), threading.Semaphore(0)
    with watchdog.watching(Mock(poll=lambda: None), lambda: asked.release() or True, end):
        assert all(asked.acquire(timeout=60) for _ in range(2 * watchdog.MOST_SILENT_LOOKS))
    end.assert_not_called()


def test_a_hung_java_is_killed_and_the_process_exits_with_the_cause():
    script = """
import pathlib, subprocess, sys
from trickle.service import watchdog
deaf = "import signal, sys; signal.signal(signal.SIGQUIT, signal.SIG_IGN); sys.stdin.read()"
watchdog._end(subprocess.Popen([sys.executable, "-c", deaf], stdin=-1), pathlib.Path("log"), "It hangs")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.partition(",")[0]) == (1, "It hangs")
