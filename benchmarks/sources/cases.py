"""Each case gives its name and seconds, and those of its baseline."""

from __future__ import annotations

import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

from pyspark.sql import SparkSession

from benchmarks.bench import timed
from benchmarks.refresh.changes import FACTS, Batch
from benchmarks.refresh.sources import prepare
from integration_tests.sources.postgres import running
from trickle import Engine

Result = tuple[str, Sequence[float], str, Sequence[float]]

_MART = """
select o_orderkey, o_orderdate, c_name, sum(l_extendedprice * (1 - l_discount)) as revenue
from lineitem{0} join orders{0} on l_orderkey = o_orderkey join {1} on c_custkey = {2}
group by all
"""
_DIMENSION_ROWS = 10_000


def no_feed(engine: Engine, options: Namespace) -> Iterator[Result]:
    """The same changes, to sources with a feed and to copies without one. Both have deletion vectors."""
    spark = engine.spark
    prepare(spark, options.scale, ["customer", *FACTS], options.folder)
    for table in FACTS:
        spark.sql(f"alter table {table} set tblproperties (delta.enableDeletionVectors = true)")
        spark.sql(f"create table {table}_bare shallow clone {table}")
        spark.sql(f"alter table {table}_bare set tblproperties (delta.enableChangeDataFeed = false)")
    for suffix in ("", "_bare"):
        query = _MART.format(suffix, "customer", "o_custkey")
        engine.create_or_replace(f"mart{suffix}", query, enable_change_feed=False)
    batch = Batch(spark, options.scale, list(FACTS), 0.001, 0)

    def appended() -> list[str]:
        first, newest = batch.first_of_newest(batch.orders), batch.newest_key()
        return [
            f"insert into {table}{{0}} by name select {key} + {newest - first + 1} as {key}, "
            f"* except ({key}) from {table}{{0}} where {key} >= {first}"
            for table, (key, _) in FACTS.items()
        ]

    def updated() -> list[str]:
        first = batch.first_of_newest(batch.orders)
        return [
            f"update {table}{{0}} set {sets} where {key} >= {first}" for table, (key, sets) in FACTS.items()
        ]

    for name, change in (("appended", appended), ("updated", updated)):
        seconds: dict[str, list[float]] = {"": [], "_bare": []}
        for run in range(options.runs + 1):
            statements = change()
            # Whichever goes second finds the code warmer.
            for suffix in sorted(seconds, reverse=run % 2 == 1):
                for statement in statements:
                    spark.sql(statement.format(suffix))
                seconds[suffix].append(timed(_refresh(engine, f"mart{suffix}", "DIFFERENTIAL")))
        yield f"no feed, 0.1% {name}", seconds["_bare"][1:], "with a feed", seconds[""][1:]
    spark.sql(f"create table rebuilt using delta as {_MART.format('', 'customer', 'o_custkey')}")
    for table in ("mart", "mart_bare"):
        _check(spark, table)


def files(engine: Engine, options: Namespace) -> Iterator[Result]:
    """TPC-H's lines as CSV files. Each run moves one more into the folder."""
    spark, landing, waiting = engine.spark, options.folder / "landing", options.folder / "waiting"
    prepare(spark, options.scale, ["lineitem"], options.folder)
    lines, runs = spark.table("lineitem"), options.runs + 1
    lines.repartitionByRange(options.files + runs, "l_orderkey").write.csv(
        str(waiting), "overwrite", header=True
    )
    shutil.rmtree(landing, ignore_errors=True)
    landing.mkdir()
    parts = sorted(waiting.glob("*.csv"))
    for part in parts[:-runs]:
        part.rename(landing / part.name)
    spark.sql(
        f"create table raw ({lines.schema.toDDL()}) using csv options (header true) location '{landing}'"
    )
    query = "select l_orderkey, l_shipdate, l_extendedprice * (1 - l_discount) as net from raw"
    engine.create_or_replace("mart", query)
    ours, theirs = [], []
    for part in parts[-runs:]:
        part.rename(landing / part.name)
        ours.append(timed(_refresh(engine, "mart", "DIFFERENTIAL")))
        spark.sql("refresh table raw")
        theirs.append(timed(_rebuild(spark, query)))
    _check(spark, "mart")
    for folder in (landing, waiting):
        shutil.rmtree(folder)
    yield f"one new file among {options.files:,}", ours[1:], "rebuild", theirs[1:]


def postgres(engine: Engine, options: Namespace) -> Iterator[Result]:
    """The dimension stands still, and is read at each refresh. The facts stand still too, or grow."""
    spark = engine.spark
    prepare(spark, options.scale, FACTS, options.folder)
    with running() as server:
        numbers = f"generate_series(0, {_DIMENSION_ROWS - 1}) as n"
        server.sql(
            f"create table customer as select n::bigint as c_custkey, 'c' || n as c_name from {numbers}"
        )
        for key, value in server.catalog("pg").items():
            spark.conf.set(key, value)
        query = _MART.format("", "pg.public.customer", f"o_custkey % {_DIMENSION_ROWS}")
        engine.create_or_replace("mart", query)
        idle, grown, theirs = [], [], []
        for run in range(options.runs + 1):
            idle.append(timed(_refresh(engine, "mart", "NO_DATA")))
            batch = Batch(spark, options.scale, list(FACTS), 0.001, run)
            batch.insert(batch.orders)
            grown.append(timed(_refresh(engine, "mart", "DIFFERENTIAL")))
            theirs.append(timed(_rebuild(spark, query)))
        _check(spark, "mart")
        engine.drop("mart")
    yield "a dimension in PostgreSQL, no change", idle[1:], "rebuild", theirs[1:]
    yield "the same, 0.1% of the facts appended", grown[1:], "rebuild", theirs[1:]


def _refresh(engine: Engine, table: str, action: str) -> Callable[[], None]:
    def run() -> None:
        if (done := engine.refresh(table)).action != action:
            print(f"{table} was {done.action}, not {action}: {done.reason}")

    return run


def _rebuild(spark: SparkSession, query: str) -> Callable[[], object]:
    return lambda: spark.sql(f"create or replace table rebuilt using delta as {query}")


def _check(spark: SparkSession, table: str) -> None:
    sums = "select count(*), sum(cast(xxhash64(*) as decimal(38, 0))) from {}"
    if spark.sql(sums.format(table)).collect() != spark.sql(sums.format("rebuilt")).collect():
        raise SystemExit(f"{table} differs from its rebuild")
