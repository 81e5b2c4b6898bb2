"""Time one model through the real commands: dbt's three materializations, and Spark Declarative Pipelines.

All use one `trickle serve`, so none pays for starting a JVM. The stream table's refresh runs inside it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml
from tabulate import tabulate

import trickle
from benchmarks import bench
from benchmarks.refresh import sources
from benchmarks.refresh.changes import KEYS_PER_ORDER, Batch, newest
from benchmarks.refresh.measure import checksum
from benchmarks.refresh.models import MODELS
from integration_tests.project import Project

MODEL, FRACTION = MODELS["order_revenue"], 0.001
#: As such models are commonly written: the newest keys are computed again, and merged.
_LOOKING_BACK = """
select * from ({query})
{{% if is_incremental() %}}
{{% set newest = run_query('select max(o_orderkey) from ' ~ this).rows[0][0] if execute else 0 %}}
where o_orderkey > {{{{ newest - {keys} }}}}
{{% endif %}}
"""


def commands(project: Project, scale: float) -> dict[str, Callable[[], float]]:
    """Each fills the table whose name is its key with `as_` before it."""
    query, keys = MODEL.queries[0], int(2 * FRACTION * scale * sources.ORDERS_AT_SCALE_1 * KEYS_PER_ORDER)
    project.model("as_table", _qualified(query), materialized="table")
    project.model("as_stream_table", _qualified(query), materialized="stream_table")
    project.model(
        "as_incremental",
        _LOOKING_BACK.format(query=_qualified(query), keys=keys),
        materialized="incremental",
        incremental_strategy="merge",
        unique_key="o_orderkey",
    )
    # Delta is the server's default. With `using delta`, a second run fails to set the table's provider again.
    project.write("pipeline/view.sql", f"create materialized view as_pipeline as {query};")
    specification = {
        "name": "timed",
        "storage": (project.folder / "storage").as_uri(),
        "database": sources.RUN_SCHEMA,
        "libraries": [{"glob": {"include": "pipeline/**"}}],
    }
    project.write("spark-pipeline.yml", yaml.safe_dump(specification))
    pipeline = ("python", "-m", "pyspark.pipelines.cli", "run")
    return {
        **{
            name: partial(project.run, "dbt", "run", "--select", f"as_{name}")
            for name in ("table", "stream_table", "incremental")
        },
        "pipeline": partial(
            project.run, *pipeline, environment=os.environ | {"SPARK_REMOTE": project.address}
        ),
    }


def _qualified(query: str) -> str:
    ctes = ", ".join(f"{table} as (select * from {sources.RUN_SCHEMA}.{table})" for table in MODEL.sources)
    return f"with {ctes} {query}"


def main() -> None:
    parser = bench.parser_for("commands", __doc__)
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor (default 1)")
    parser.add_argument("--repeats", type=int, default=3, help="changes, each with every command (default 3)")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        warehouse, memory = options.folder / "warehouse", {"spark.driver.memory": options.memory}
        project = Project(Path(folder), warehouse, schema=sources.RUN_SCHEMA, spark_conf=memory)
        with project.served(), trickle.connect(warehouse) as engine:
            spark = engine.spark
            sources.prepare(spark, options.scale, MODEL.sources, options.folder)
            runs = commands(project, options.scale)
            first, times = {name: run() for name, run in runs.items()}, {name: [] for name in runs}
            for seed in range(options.repeats):
                newest(Batch(spark, options.scale, MODEL.sources, FRACTION, seed))
                for name, run in runs.items():
                    times[name].append(run())
            writer = engine.history(f"{sources.RUN_SCHEMA}.as_stream_table", limit=1)[0].write_strategy
            sums = {name: checksum(spark, f"as_{name}") for name in runs}
    rows = [
        {
            "way": name,
            "first build, s": f"{first[name]:.1f}",
            "after a change, s": bench.spread(times[name]),
            "speed-up": f"{median(times['table']) / median(times[name]):.1f}x",
            "equals the query": "yes" if sums[name] == sums["table"] else "no",
        }
        for name in runs
    ]
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True))
    print(f"The stream table's last refresh wrote by: {writer}")
    if sums["stream_table"] != sums["table"]:
        raise SystemExit("WRONG ROWS in the stream table")


if __name__ == "__main__":
    main()
