"""A real kept Spark, and the server that takes over from it. The tests share both, and run in order."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pyspark
import pytest

from integration_tests.conftest import FAST
from integration_tests.deployments.shop import free_port
from integration_tests.project import SCRIPTS, Project
from integration_tests.soak.interrupts import soak

PYTHON_MODEL = """
def model(dbt, session):
    def amount(n):
        import amounts
        return (amounts.of(n),)

    rows = session.sparkContext.parallelize([1], 1).map(amount).collect()
    return session.createDataFrame(rows, "amount int")
"""
OF_MEANING = "spark.sql.binaryOutputStyle"
CONF = FAST | {OF_MEANING: "HEX"}
ENDLESS = "select max(sha2(string(id), 512)) as n from range(0, 1000000000000, 1, 1)"
PROGRAM = """
import sys, time, trickle
with trickle.connect("warehouse", spark_conf=%r) as engine:
    spark = engine.spark
    running = spark.sparkContext.statusTracker().getActiveJobsIds
    while not running():
        time.sleep(0.1)
    print("running", flush=True)
    while running():
        time.sleep(0.1)
    spark.stop()
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    settings = {"spark_conf": CONF, "keep_warm": "10m", "scheduler": {"connect_port": free_port()}}
    project = Project(folder, folder / "warehouse", schema="default", threads=2, **settings)
    project.model(
        "total", "select n % 2 as odd, sum(n) as n from numbers group by 1", materialized="stream_table"
    )
    with pytest.MonkeyPatch.context() as patch:
        # A kept Spark would start to build one as it ends.
        patch.setenv("TRICKLE_CLASS_ARCHIVE", "0")
        try:
            project.run("trickle", "sql", "create table numbers as select id as n from range(0, 5, 1, 1)")
            yield project
        finally:
            project.run("trickle", "stop")


def host(project, role="kept"):
    return psutil.Process(json.loads((project.warehouse / f".trickle/{role}.json").read_text())["process"])


def records(project, *arguments):
    return json.loads(project.output("trickle", *arguments, "--format", "json"))


@pytest.mark.sample
def test_dbt_and_the_command_line_share_it_and_write_by_position(project):
    first = host(project)
    project.run("dbt", "run", "--select", "total")
    project.run("trickle", "sql", "insert into numbers values (10)")
    project.run("dbt", "run", "--select", "total")

    latest = records(project, "history", "total")[0]
    assert (latest["action"], latest["write_strategy"]) == ("DIFFERENTIAL", "position")
    assert records(project, "sql", "from total order by odd") == [{"odd": 0, "n": 16}, {"odd": 1, "n": 4}]
    assert records(project, "sql", "select count(*) as n from trickle.history") == [{"n": 2}]
    assert host(project) == first


def test_sql_shows_any_type_and_refuses_to_cut_a_file_short(project):
    query = "select 1.50 as a, map('k', array(null)) as a, timestamp'2025-01-02 03:04:05.000006' as `t.s`"
    assert project.output("trickle", "sql", query, "--format", "csv").splitlines() == [
        "a,a_2,t.s",
        '1.50,"{""k"": [null]}",2025-01-02T03:04:05.000006Z',
    ]
    with pytest.raises(SystemExit, match="has over 2 rows"):
        project.run("trickle", "sql", "from numbers", "--limit", "2", "--format", "csv")


def test_the_prompt_keeps_its_session_and_outlasts_an_error(project):
    ours, theirs = pty.openpty()
    os.write(ours, b"create temporary view v as\nselect 42 as answer;\nfrom missing;\nfrom v;\nexit\n")
    done = subprocess.run(
        [SCRIPTS / "trickle", "sql"],
        cwd=project.folder,
        stdin=theirs,
        capture_output=True,
        text=True,
        check=True,
    )
    for end in (ours, theirs):
        os.close(end)
    assert "TABLE_OR_VIEW_NOT_FOUND" in done.stderr and "42" in done.stdout


def test_a_command_leaves_nothing_for_the_next(project):
    project.write("models/from_python.py", PYTHON_MODEL)
    for factor in (2, 30):
        project.write("amounts.py", f"def of(n): return {factor} * n")
        project.run("dbt", "run", "--select", "from_python")
        assert records(project, "sql", "from from_python") == [{"amount": factor}]
    for _ in range(2):
        project.run("trickle", "sql", "create global temporary view once as select 1")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_jobs_of_a_dbt_that_is_ended_end_too_and_no_guest_can_stop_spark(project, how):
    project.model("endless", ENDLESS, materialized="table")
    first, quiet = host(project), {"cwd": project.folder, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        watcher = stack.enter_context(subprocess.Popen([sys.executable, "-c", PROGRAM % CONF], **quiet))
        dbt = stack.enter_context(subprocess.Popen([SCRIPTS / "dbt", "run", "--select", "endless"], **quiet))
        for process in (watcher, dbt):
            stack.callback(process.kill)
        assert watcher.stdout.readline() == "running\n"
        dbt.send_signal(how)

        assert watcher.wait(120) == 0
        dbt.communicate(timeout=120)
    assert records(project, "verify")[0]["ok"] and host(project) == first


@pytest.fixture(scope="module")
def server(project):
    kept = host(project)
    processes = [kept, *kept.children()]
    with project.served() as server:
        assert psutil.wait_procs(processes, 60)[1] == []
        yield server


@pytest.mark.sample
def test_a_server_takes_over_and_outlasts_clients_that_are_interrupted_or_killed(project, server):
    ends, written = soak(project, rounds=6)

    assert (sum(ends.values()), written > 0, server.poll()) == (6, True, None)
    assert "position" in {
        each["write_strategy"] for each in records(project, "history", "pages", "--limit", "99")
    }


def test_a_command_finds_nothing_that_another_cached(project, server):
    read = f"from text.`{project.folder / 'landed'}`"
    for text in ("old", "new"):
        project.write("landed/a.txt", text)
        script = f"create global temporary view seen as {read}; cache table global_temp.seen; {read}"
        assert records(project, "sql", script) == [{"value": text}]


def test_a_client_has_its_own_settings_that_decide_results(project, server, tmp_path):
    overwrites = "spark.sql.sources.partitionOverwriteMode"
    other = Project(tmp_path, project.warehouse, schema="default", spark_conf={overwrites: "dynamic"})

    def settings(of):
        # SET would answer for this one from Hadoop's settings, which no query reads.
        (styled,) = records(of, "sql", "select to_csv(named_struct('a', X'41')) as bytes")
        return records(of, "sql", f"set {overwrites}")[0]["value"].lower(), styled["bytes"]

    assert (settings(project), settings(other)) == (("static", "41"), ("dynamic", "[41]"))


def test_the_jdbc_driver_gets_in_with_the_token_alone(project, server):
    def beeline(url):
        command = [Path(pyspark.__file__).parent / "bin/beeline", "-u", f"jdbc:{url}", "--outputformat=csv2"]
        environment = os.environ | {"SPARK_CONNECT_BEELINE": "1", "SPARK_HOME": str(command[0].parents[1])}
        done = subprocess.run(
            [*command, "-e", "select sum(n) as n from numbers where n < 5"],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        return done.stdout + done.stderr

    assert "n\n10\n" in (said := beeline(project.address)), said
    assert "UNAUTHENTICATED" in (said := beeline(project.address.partition(";")[0])), said


def test_a_server_whose_java_dies_says_so_and_exits(project, server):
    (java,) = host(project, "server").children()
    java.kill()

    assert server.wait(120) == 1
    assert "Java process has ended" in (project.folder / "serve.log").read_text()


def test_a_server_whose_warehouse_is_moved_says_so_and_exits(project, tmp_path):
    with project.served() as server:
        project.warehouse.rename(tmp_path / "moved")

        assert server.wait(120) == 1
    assert "deleted, moved or restored" in (project.folder / "serve.log").read_text()
    # Derby may have made these in the instant before the server saw the move.
    (project.warehouse / ".trickle/metastore_db/seg0").mkdir(parents=True, exist_ok=True)
    assert records(project, "sql", "show tables") == []
