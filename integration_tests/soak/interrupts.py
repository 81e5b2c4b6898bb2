"""Clients of one server, interrupted and killed: python -m integration_tests.soak.interrupts --rounds 200"""

import argparse
import json
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from integration_tests.conftest import FAST
from integration_tests.project import SCRIPTS, Project
from trickle.spark.session.remote import remote_session

MODELS = {
    "entries": "select id, amount from ledger where amount > 0",
    "pages": "select id % 3 as page, sum(amount) as amount from {{ ref('entries') }} group by 1",
}
_VIEWS = "; ".join(f"create or replace view churn as select {n}; show tables" for n in range(20))
#: Each command, and the words by which it shows that it is at work on the server.
COMMANDS = {
    "dbt run": (["dbt", "run", "--select", "tag:interrupted", "--target-path", "interrupted"], "START"),
    "refresh": (["trickle", "refresh", "--all", "--debug"], " s: "),
    "recompute": (["trickle", "refresh", "--all", "--full", "--debug"], " s: "),
    "write": (["trickle", "sql", "--debug", "select 1; insert into ledger values (1, 1); select 1"], " s: "),
    "views": (["trickle", "sql", "--debug", _VIEWS], " s: "),
}
#: A client of Spark Connect that cancels. This alone interrupts the server's own threads.
CONNECT = "connect"
_PATIENCE = 180


def soak(project, rounds, seed=0):
    """On a project that is being served. Gives how often each client was ended in each way."""
    project.run("trickle", "sql", "create table ledger as select id, id as amount from range(0, 20, 1, 1)")
    for name, query in MODELS.items():
        project.model(name, query, materialized="stream_table", schedule="1d", tags=["interrupted"])
    project.run("dbt", "run", "--select", "tag:interrupted")
    rng, done, ends = Random(seed), threading.Event(), Counter()
    clients = [*COMMANDS, CONNECT]
    with ThreadPoolExecutor(1) as pool:
        steady = pool.submit(_left_alone, project, done)
        try:
            for number in range(rounds):
                client, how = clients[number % len(clients)], rng.choice([signal.SIGINT, signal.SIGKILL])
                if client == CONNECT:
                    _cancel_over_connect(project, rng)
                else:
                    _end(project, *COMMANDS[client], how, rng.uniform(0, 2))
                ends[client, "cancel" if client == CONNECT else how.name] += 1
                assert not steady.done(), steady.result()
        finally:
            done.set()
        written = steady.result(_PATIENCE)
    project.run("trickle", "refresh", "--all")
    project.run("trickle", "verify")
    assert b"unknown interrupt" not in (project.warehouse / ".trickle/derby.log").read_bytes()
    counted = "select count(*) as n, count(distinct id) as ids from entries where id >= 1000"
    assert json.loads(project.output("trickle", "sql", counted, "--format", "json")) == [
        {"n": written, "ids": written}
    ]
    return ends, written


def _left_alone(project, done):
    """Each of its commands must succeed. Gives the rows that it wrote."""
    written = 0
    while not (done.is_set() and written):
        project.run("trickle", "sql", f"insert into ledger values ({1000 + written}, 1)")
        written += 1
        project.run("trickle", "refresh", "--all")
    return written


def _end(project, command, sign, how, seconds):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([SCRIPTS / command[0], *command[1:]], cwd=project.folder, **pipes) as client:
        try:
            said = []
            assert any(said.append(line) or sign in line for line in client.stdout), "".join(said)
            time.sleep(seconds)
            client.send_signal(how)
            client.communicate(timeout=_PATIENCE)
        finally:
            client.kill()


def _cancel_over_connect(project, rng):
    with remote_session(project.address, {}, patient=False) as spark, ThreadPoolExecutor(1) as pool:
        for number in range(8):
            statement = pool.submit(spark.sql, f"create or replace view cancelled as select {number}")
            while not wait([statement], rng.uniform(0.01, 0.1)).done:
                spark.interruptAll()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m integration_tests.soak.interrupts", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        shop = Project(
            Path(scratch), Path(scratch, "warehouse"), schema="default", threads=2, spark_conf=FAST
        )
        with shop.served() as server:
            ended, rows = soak(shop, options.rounds, options.seed)
        assert server.returncode == 0
    for (name, way), count in sorted(ended.items()):
        print(f"{count:4} {name}: {way}")
    print(f"The client that was left alone wrote and refreshed {rows} rows. Every table verifies.")
