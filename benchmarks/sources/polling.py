"""A scheduler's pass over idle tables on S3, which SeaweedFS serves on the loopback."""

from __future__ import annotations

import itertools
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import trickle
from benchmarks.sources.cases import Result
from integration_tests.deployments.object_store import bucket
from trickle.delta import polling
from trickle.schedule.scheduler import Scheduler
from trickle.schedule.settings import Settings

#: How many tables read each source.
_READERS = 10


def passes(options: Namespace, conf: Mapping[str, object]) -> Iterator[Result]:
    with (
        TemporaryDirectory(dir=options.folder) as folder,
        bucket(Path(folder)) as settings,
        trickle.connect(Path(folder, "warehouse"), spark_conf={**conf, **settings}) as engine,
    ):
        engine.spark.sql("create schema idle")
        for n in range(options.tables):
            engine.spark.sql(f"create table if not exists idle.source{n // _READERS} as select 1 as id")
            query = f"select id + {n} as id from idle.source{n // _READERS}"
            engine.create_or_replace(f"idle.table{n}", query, refresh_mode="IMMEDIATE")
        ours = _timed(engine, options.runs)
        with patch.object(polling, "_FEWEST", options.tables * 9):
            theirs = _timed(engine, options.runs)
    yield f"a pass over {options.tables} idle tables on S3", ours, "each log asked by itself", theirs


def _timed(engine: trickle.Engine, runs: int) -> list[float]:
    """From the end of one pass to that of the next. All tables are due in each. The first two warm up."""
    scheduler = Scheduler(engine._lake, engine._state, Settings(scheduler_interval_ms=1), None, is_alone=True)
    ends: list[float] = []

    def report(lake: object, done: object) -> None:
        ends.append(time.perf_counter())
        if len(ends) == runs + 2:
            scheduler.stop()

    scheduler.run(report)
    return [end - start for start, end in itertools.pairwise(ends[1:])]
