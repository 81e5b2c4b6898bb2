"""Changes the sources, then times each model's refresh and the other ways, and checks that they agree."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks.bench import timed
from benchmarks.refresh import by_hand, sources
from benchmarks.refresh.changes import CHANGES, Batch, nothing
from benchmarks.refresh.models import model_named
from benchmarks.refresh.ways import BY_HAND, REBUILD, Rebuild, Stream, Way
from integration_tests.tpc.answers import departure
from trickle import Engine
from trickle.records import Refresh

FIRST_BUILD = "first build"


@dataclass(frozen=True)
class Plan:
    scale: float
    models: Sequence[str]
    changes: Sequence[str]
    #: The shares of the orders that a change touches.
    fractions: Sequence[float]
    repeats: int
    #: After how many of the repeats, counted from the last, the rebuild runs and the rows are checked.
    #: With none, it runs once before any change, and the rows are checked once after the last.
    rebuilds: int
    #: The strategy of the stream table that is measured, then those that it is compared with.
    strategies: Sequence[str]
    by_hand: bool
    folder: Path
    text_keys: bool = False
    overwrites: bool = False
    vectors: bool = False
    #: How many changes of the first kind are applied before any is timed.
    warm_up: int = 0


@dataclass(frozen=True)
class Measurement:
    model: str
    change: str
    fraction: float
    action: str
    method: str | None
    reason: str | None
    rows_inserted: int
    rows_deleted: int
    seconds: float
    #: The seconds of each other way, where it ran.
    baselines: dict[str, float] = field(default_factory=dict)
    #: Whether every way had the query's rows; None where that was not checked.
    exact: bool | None = None
    #: At the first build, the size of the stages as a share of that of the sources.
    stages: float | None = None


def measure(engine: Engine, plan: Plan) -> Iterator[Measurement]:
    tables = sorted({table for name in plan.models for table in model_named(name).sources})
    sources.prepare(engine.spark, plan.scale, tables, plan.folder, plan.text_keys)
    for table in tables if plan.vectors else ():
        engine.spark.sql(f"alter table {table} set tblproperties (delta.enableDeletionVectors = true)")
    contests = [_Contest(engine, plan, name) for name in plan.models]
    yield from (contest.build() for contest in contests)

    seeds = itertools.count(1)

    def make(change: str, fraction: float) -> None:
        CHANGES[change](Batch(engine.spark, plan.scale, tables, fraction, next(seeds), plan.text_keys))

    for _ in range(plan.warm_up):
        make(plan.changes[0], plan.fractions[0])
        for contest in contests:
            contest.update(plan.changes[0], plan.fractions[0], bool(plan.overwrites and plan.rebuilds))
    for change in plan.changes:
        idle = CHANGES[change] is nothing
        for fraction, repeat in itertools.product([0] if idle else plan.fractions, range(plan.repeats)):
            make(change, fraction)
            rebuilds = plan.repeats - repeat <= (min(1, plan.rebuilds) if idle else plan.rebuilds)
            is_last = (change, repeat) == (plan.changes[-1], plan.repeats - 1)
            is_last = is_last and (idle or fraction == plan.fractions[-1])
            measured = [contest.update(change, fraction, rebuilds) for contest in contests]
            for contest, each in zip(contests, measured, strict=True):
                yield replace(each, exact=contest.all_agree(rebuilds)) if rebuilds or is_last else each


class _Contest:
    """All the ways for one model."""

    def __init__(self, engine: Engine, plan: Plan, name: str) -> None:
        self._spark, self._name, self._model = engine.spark, name, model_named(name)
        table = f"{sources.RUN_SCHEMA}.{name}"
        self._rebuilds_first = not plan.rebuilds
        self._ours = Stream(engine, self._model, table, plan.strategies[0])
        self._rebuild = Rebuild(self._spark, self._model, f"{table}_rebuilt", plan.overwrites)
        self._rivals: dict[str, Way] = {
            each: Stream(engine, self._model, f"{table}_{each}", each) for each in plan.strategies[1:]
        }
        if plan.by_hand and not plan.text_keys and name in by_hand.BY_MODEL:
            self._rivals[BY_HAND] = by_hand.BY_MODEL[name](self._spark, self._model, f"{table}_by_hand")

    def build(self) -> Measurement:
        measured = self._measured(FIRST_BUILD, 0, self._ours.build)
        others = {name: timed(way.build) for name, way in self._rivals.items()}
        if self._rebuild.overwrites:
            self._rebuild.build()
        if self._rebuilds_first:
            others[REBUILD] = timed(self._rebuild.update)
        share = self._size(self._ours.stages()) / self._size(self._model.sources)
        return replace(measured, baselines=others, stages=share)

    def update(self, change: str, fraction: float, rebuilds: bool) -> Measurement:
        measured = self._measured(change, fraction, self._ours.update)
        ways = {**self._rivals, **({REBUILD: self._rebuild} if rebuilds else {})}
        others = {name: timed(way.update) for name, way in ways.items()}
        return replace(measured, baselines=others)

    def _measured(self, change: str, fraction: float, run: Callable[[], Sequence[Refresh]]) -> Measurement:
        """The refreshes of a chain count as one, by the caller's clock."""
        done: list[Refresh] = []
        seconds = timed(lambda: done.extend(run()))
        return Measurement(
            self._name,
            change,
            fraction,
            action="+".join(dict.fromkeys(each.action for each in done)),
            method="+".join(each.method for each in done if each.method) or None,
            reason="; ".join(each.reason for each in done if each.reason) or None,
            rows_inserted=sum(each.rows_inserted for each in done),
            rows_deleted=sum(each.rows_deleted for each in done),
            seconds=seconds,
        )

    def all_agree(self, is_rebuilt: bool) -> bool:
        spark, query = self._spark, self._model.as_one_query
        right = checksum(spark, self._rebuild.table if is_rebuilt else f"({query})")
        return all(
            checksum(spark, way.table) == right
            # A LIMIT that cuts through a tie has several answers.
            or ("limit" in query.lower() and not departure(spark, query, spark.table(way.table).collect()))
            for way in (self._ours, *self._rivals.values())
        )

    def _size(self, tables: Iterable[str]) -> int:
        return sum(self._spark.sql(f"describe detail {table}").first()["sizeInBytes"] for table in tables)


def checksum(spark: SparkSession, table: str) -> tuple:
    """Equal for equal bags of rows of equal types. The shift keeps the sum from overflowing."""
    rows = spark.sql(f"select * from {table}")
    return rows.dtypes, tuple(rows.selectExpr("count(*)", "sum(shiftright(xxhash64(*), 32))").first())
