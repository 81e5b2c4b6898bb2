"""Time what should stay flat: a tiny table's refresh, a refresh as its sources grow, the hundredth."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean, mean, median

from tabulate import tabulate

from benchmarks import bench
from benchmarks.bench import spread, timed
from benchmarks.refresh import sources
from benchmarks.refresh.changes import Batch, newest
from benchmarks.refresh.measure import checksum
from benchmarks.refresh.models import MODELS
from benchmarks.refresh.report import peak_megabytes
from benchmarks.refresh.ways import Rebuild, Stream
from trickle import Engine

#: The first refreshes in a JVM mostly time Java's compiler.
WARM_UP = 5
#: Upkeep comes once in so many refreshes, so each stretch that is compared holds it once.
STRETCH = 20
#: Each change rewrites the sources' newest file. At Spark's own size, a hundred changes take hours.
_SOURCE_FILE_ROWS = 50_000
_ROWS_IN_A_SMALL_FILE = 1000
_TINY = {
    "a filter": "select id, v * 2 as v from facts where v > 0",
    "a join": "select id, v, w from facts join dims using (g)",
    "totals": "select g, sum(v) as v from facts group by g",
}
_BARE = (
    "merge into bare t using (select 1 as id, {n} as v) s on t.id = s.id when matched then update set v = s.v"
)

Rows = list[dict[str, str]]


def tiny(engine: Engine, options: argparse.Namespace) -> Rows:
    """One row of 100 changes. The bare MERGE updates one row of a like table, and reads no feed."""
    spark = engine.spark
    sources.prepare(spark, 1, (), options.folder)
    for table in ("facts", "bare"):
        spark.sql(f"create table {table} as select id, id % 5 as g, id as v from range(0, 100, 1, 1)")
    spark.sql("create table dims as select id as g, id as w from range(0, 5, 1, 1)")
    tables = {label: f"tiny_{at}" for at, label in enumerate(_TINY)}
    for label, table in tables.items():
        engine.create_or_replace(table, _TINY[label])
    times: dict[str, list[float]] = {}
    for n in range(2 * WARM_UP + options.repeats):
        spark.sql("update facts set v = v + 1 where id = 1")
        runs = {label: partial(engine.refresh, table) for label, table in tables.items()}
        for label, run in {**runs, "": partial(spark.sql, _BARE.format(n=n))}.items():
            times.setdefault(label, []).append(timed(run))
    if wrong := [table for table in tables.values() if not engine.verify(table).ok]:
        sys.exit(f"WRONG ROWS in {', '.join(wrong)}")
    bare = times.pop("")[2 * WARM_UP :]
    return [_row(label, "bare MERGE", bare, "refresh", each[2 * WARM_UP :]) for label, each in times.items()]


def growth(engine: Engine, options: argparse.Namespace) -> Rows:
    """The same number of the newest orders changes at both scales: 0.1% of the larger."""
    large, small = options.scale, options.scale / 10
    # The small one last, so that a warmer JVM cannot flatter the ratio.
    times = [
        _refreshes(engine, options, scale, 0.001 * large / scale, WARM_UP + options.repeats)
        for scale in (large, small)
    ]
    return [
        _row(name, f"scale {small:g}", times[1][name][WARM_UP:], f"scale {large:g}", times[0][name][WARM_UP:])
        for name in options.models
    ]


def hundred(engine: Engine, options: argparse.Namespace) -> Rows:
    """Means, so that upkeep counts. The tables are built again once the JVM is warm."""
    run = partial(_refreshes, engine, options, options.scale / 10, 0.001, file_rows=_SOURCE_FILE_ROWS)
    run(2 * WARM_UP)
    times = run(options.refreshes)
    return [
        _row(name, "first five", each[:5], f"last {STRETCH}", each[-STRETCH:], mean)
        for name, each in times.items()
    ]


def files(engine: Engine, options: argparse.Namespace) -> Rows:
    """The same 100 newest rows change, in a source of some files and in one of ten times as many."""
    spark, times, megabytes = engine.spark, {}, {}
    sources.prepare(spark, 1, (), options.folder)
    few, many = options.files // 10, options.files
    for count in (few, many):
        source, rows = f"facts_{count}", count * _ROWS_IN_A_SMALL_FILE
        facts = spark.sql(f"select id div 4 as k, id % 7 as v from range(0, {rows}, 1, 2)")
        facts.write.option("maxRecordsPerFile", _ROWS_IN_A_SMALL_FILE).saveAsTable(source)
        engine.create_or_replace(f"{source}_sums", f"select k, sum(v) as v from {source} group by k")
        taken = []
        for _ in range(WARM_UP + options.repeats):
            spark.sql(f"update {source} set v = v + 1 where k >= {(rows - 100) // 4}")
            taken.append(timed(partial(engine.refresh, f"{source}_sums")))
        times[count], megabytes[count] = taken[WARM_UP:], peak_megabytes()
        if not engine.verify(f"{source}_sums").ok:
            sys.exit(f"WRONG ROWS over {count} files")
    row = _row("sums by key", f"{few} files", times[few], f"{many} files", times[many])
    return [row | {"Python's peak, MB": f"{megabytes[few]}, then {megabytes[many]}"}]


def _refreshes(
    engine: Engine, options: argparse.Namespace, scale: float, fraction: float, count: int, file_rows: int = 0
) -> dict[str, list[float]]:
    """`file_rows` limits the files that the changes write in the sources; 0 is no limit."""
    spark, models = engine.spark, {name: MODELS[name] for name in options.models}
    tables = sorted({table for model in models.values() for table in model.sources})
    sources.prepare(spark, scale, tables, options.folder)
    streams = {name: Stream(engine, model, name, "auto") for name, model in models.items()}
    for stream in streams.values():
        stream.build()
    times: dict[str, list[float]] = {name: [] for name in models}
    writer = spark.newSession()
    writer.catalog.setCurrentDatabase(sources.RUN_SCHEMA)
    writer.conf.set("spark.sql.files.maxRecordsPerFile", file_rows)
    for seed in range(count):
        newest(Batch(writer, scale, tables, fraction, seed))
        for name, stream in streams.items():
            times[name].append(timed(stream.update))
    for name, model in models.items():
        Rebuild(spark, model, "rebuilt").build()
        if checksum(spark, name) != checksum(spark, "rebuilt"):
            sys.exit(f"WRONG ROWS in {name}")
    return times


def _row(
    model: str,
    base: str,
    base_times: Sequence[float],
    ours: str,
    times: Sequence[float],
    average: Callable[[Sequence[float]], float] = median,
) -> dict[str, str]:
    ratio = average(times) / average(base_times)
    return {
        "model": model,
        f"{base}, s": spread(base_times),
        f"{ours}, s": spread(times),
        "ratio": f"{ratio:.2f}",
    }


def main() -> None:
    parts = {part.__name__: part for part in (tiny, growth, hundred, files)}
    parser = bench.parser_for("steadiness", __doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=parts, default=list(parts))
    add("--scale", type=float, default=10, help="the larger scale; the other is a tenth (default 10)")
    add("--models", nargs="+", choices=MODELS, default=["totals", "wide_join", "order_revenue"])
    add("--repeats", type=int, default=5, help="refreshes that count, after some that do not (default 5)")
    add("--refreshes", type=int, default=100, help="in the long run (default 100)")
    add("--files", type=int, default=10_000, help="in the source that has many (default 10000)")
    options = parser.parse_args()
    with bench.connect(options) as engine:
        for name in options.parts:
            rows = parts[name](engine, options)
            table = tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True)
            overall = geometric_mean(float(row["ratio"]) for row in rows)
            print(f"\n{name}: {parts[name].__doc__}\n\n{table}\n\ngeometric mean {overall:.2f}", flush=True)


if __name__ == "__main__":
    main()
