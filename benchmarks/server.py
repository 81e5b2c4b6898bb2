"""Time a kept Spark and `trickle serve`: a warm `dbt run`, freshness, idling and reports on many tables."""

from __future__ import annotations

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import psutil
from tabulate import tabulate

import trickle
from benchmarks.bench import spread, timed
from integration_tests.project import Project
from trickle.config import Config
from trickle.refresh.order import Graph
from trickle.schedule.due import Progress, Timetable, diamonds, merged
from trickle.schedule.settings import Settings
from trickle.service.serve import one_pass
from trickle.service.tenancy import SECONDS_TO_REST
from trickle.syntax.names import TableName

SOURCES, REPEATS = 20, 3
_ROWS = "select id, id % 5 as g, id as v from range(0, 100, 1, 1)"
_CHAIN = {
    "kept": "select id, g, v from facts where v >= 0",
    "doubled": "select id, g, v * 2 as v from kept",
    "total": "select g, sum(v) as v, max(id) as newest from doubled group by g",
}
Figures = Iterator[tuple[str, str]]


def warm_run(project: Project, options: argparse.Namespace) -> Figures:
    """The same models as stream tables and as tables, over a source that dbt does not build."""
    count, repeats = options.models, range(options.repeats)
    for number, kind in product(range(count), ("stream_table", "table")):
        query = f"select id, v + {number} as v from facts"
        project.model(f"{kind}_{number}", query, materialized=kind, schedule="1d", tags=[kind])

    def run(kind: str = "stream_table", action: str | None = "NO_DATA", **variables: str) -> float:
        seconds = project.run("dbt", "run", "--select", f"tag:{kind}", environment=os.environ | variables)
        actions = {result["adapter_response"].get("code") for result in project.results()}
        assert action is None or actions == {action}, actions
        return seconds

    def changed() -> tuple[float, float]:
        project.run("trickle", "sql", "insert into facts select max(id) + 1, 1, 1 from facts")
        return run(action=None), run("table", None)

    with project.kept():
        project.run("trickle", "sql", f"create table facts as {_ROWS}")
        project.run("dbt", "run")
        parse = [project.run("dbt", "parse") for _ in repeats]
        kept = [run() for _ in range(1 + options.repeats)][1:]
        streamed, rebuilt = zip(*[changed() for _ in range(1 + options.repeats)][1:], strict=True)
        project.run("trickle", "verify")
        pid = project.kept_process
        busy = _megabytes(pid)
        time.sleep(SECONDS_TO_REST + 10)
        idle = _megabytes(pid)
    # The second Spark that wrote starts the build of the class archive, which would slow a timed run.
    run("table", None, TRICKLE_CLASS_ARCHIVE="1")
    _wait_for_class_archive()
    bare, cold, first = [], [], []
    for _ in repeats:
        bare.append(run(TRICKLE_CLASS_ARCHIVE="0"))
        cold.append(run())
        with project.kept():
            first.append(run())
    with project.served():
        served = [run() for _ in range(1 + options.repeats)][1:]
    yield "`dbt parse`, s", spread(parse)
    yield f"`dbt run` of {count} unchanged tables with `keep_warm: 0`, s", _beside(cold, parse, "`dbt parse`")
    yield "the same with no class archive, s", _beside(bare, parse, "`dbt parse`")
    yield "the same, starting a kept Spark, s", _beside(first, cold, "that with `keep_warm: 0`")
    yield "the same on a kept Spark, s", _beside(kept, parse, "`dbt parse`")
    yield "the same with a server up, s", _beside(served, parse, "`dbt parse`")
    yield "on a kept Spark, with a new row for each, s", _beside(streamed, rebuilt, "that as `table`")
    yield "the kept Spark's memory after that, and once idle, MB", f"{busy:,} and {idle:,}"


def _wait_for_class_archive() -> None:
    processes = psutil.process_iter(["cmdline"])
    psutil.wait_procs([each for each in processes if "-Xshare:dump" in (each.info["cmdline"] or ())])


def _beside(seconds: Sequence[float], baseline: Sequence[float], name: str) -> str:
    return f"{spread(seconds)}, {median(seconds) / median(baseline):.2f} times {name}"


def freshness(project: Project, options: argparse.Namespace) -> Figures:
    """By the commits' own times, so that watching costs the server nothing."""
    rng, delays = Random(0), []
    with project.served(), trickle.connect(project.warehouse) as engine:
        engine.spark.sql(f"create table facts as {_ROWS}")
        for table, query in _CHAIN.items():
            engine.create_or_replace(table, query, schedule="1s")
        for id in range(100, 110 + options.commits):
            before = _last_commit(project, "total")
            engine.spark.sql(f"insert into facts values ({id}, 1, 1)")
            while _last_commit(project, "total") == before:
                time.sleep(0.05)
            delays.append(_last_commit(project, "total") - _last_commit(project, "facts"))
            time.sleep(rng.uniform(1, 2))
        assert all(engine.verify(table).ok for table in _CHAIN)
        assert engine.spark.sql("select max(newest) from total").first()[0] == id
    delays = delays[10:]
    slowest = quantiles(delays, n=100, method="inclusive")[-1]
    yield (
        "from a commit to a chain of three being fresh, s",
        f"{spread(delays)}, 99th percentile {slowest:.1f}",
    )


def many_tables(project: Project, options: argparse.Namespace) -> Figures:
    """The tables are dbt's models, since the reports in a project cover only its own."""
    for number in range(SOURCES):
        project.model(f"source_{number}", _ROWS, materialized="table")
    for number in range(options.tables):
        query = f"select id, v + {number} as v from {{{{ ref('source_{number % SOURCES}') }}}}"
        project.model(f"idle_{number}", query, materialized="stream_table", schedule="1s")
    project.run("dbt", "run")
    with trickle.connect(project.warehouse) as engine:
        engine.spark.sql(f"""
            insert into trickle.history by name
            select 'default.idle_' || id % {options.tables} as table_name, 'NO_DATA' as action,
                now() - make_dt_interval(0, 0, 0, id) as started_at, 0.1 as seconds,
                0 as rows_inserted, 0 as rows_deleted
            from range(100000)
        """)
        passes = [timed(lambda: one_pass(engine, Settings())) for _ in range(1 + REPEATS)][1:]
    yield f"a pass over {options.tables} idle tables, s", spread(passes)
    commits = set(project.warehouse.rglob("_delta_log/*.json"))
    with project.served() as process:
        time.sleep(60)
        before = _processor_seconds(process.pid)
        time.sleep(60)
        yield (
            "the server's share of a core while idle",
            f"{(_processor_seconds(process.pid) - before) / 60:.1%}",
        )
        written = Counter(
            commit.parents[1].name for commit in set(project.warehouse.rglob("_delta_log/*.json")) - commits
        )
        yield "commits while idle", ", ".join(f"{n} to {table}" for table, n in written.items()) or "none"
        parse = [project.run("dbt", "parse") for _ in range(REPEATS)]
        for command in ("status", "health"):
            times = [project.run("trickle", command) for _ in range(1 + REPEATS)][1:]
            yield f"`trickle {command}` with 100,000 rows of history, s", _beside(times, parse, "`dbt parse`")
            without_dbt = ("trickle", command, "--warehouse", str(project.warehouse))
            yield (
                "the same with `--warehouse`, s",
                spread([project.run(*without_dbt) for _ in range(REPEATS)]),
            )


def decisions(project: Project, options: argparse.Namespace) -> Figures:
    """Simulated: what a pass decides, over diamonds of four tables, without the look at each log."""
    for count in (200, 2000):
        names = [TableName("s", f"t{number}") for number in range(count)]
        graph = {
            name: [names[at - back] for back in ((), (1,), (2,), (1, 2))[at % 4]]
            for at, name in enumerate(names)
        }
        configs = dict.fromkeys(names, Config.read({"schedule": "1s", "diamond_consistency": "atomic"}))
        times = [timed(partial(_decide, graph, configs)) for _ in range(REPEATS)]
        yield f"deciding for {count:,} tables, ms", spread([1000 * seconds for seconds in times])


def _decide(graph: Graph, configs: Mapping[TableName, Config]) -> set[TableName]:
    groups = merged(diamonds(configs, {name: [*map(str, above)] for name, above in graph.items()}).values())
    return Timetable(configs, graph, Settings()).due(
        dict.fromkeys(graph, Progress()), groups, datetime.now(UTC)
    )


def _last_commit(project: Project, table: str) -> float:
    return max((project.warehouse / table / "_delta_log").glob("[0-9]*.json")).stat().st_mtime


def _processor_seconds(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def _megabytes(pid: int) -> int:
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) >> 20


def main() -> None:
    parts = {part.__name__: part for part in (warm_run, freshness, many_tables, decisions)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.server", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", type=int, default=20, help="models of a warm run (default 20)")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="of each warm run (default 3)")
    parser.add_argument("--tables", type=int, default=200, help="idle tables (default 200)")
    parser.add_argument("--commits", type=int, default=100, help="commits to time (default 100)")
    options = parser.parse_args()
    for name in options.parts:
        with TemporaryDirectory() as folder:
            project = Project(Path(folder), Path(folder, "warehouse"), schema="default", threads=4)
            print(tabulate(parts[name](project, options), (name, ""), "github"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
