"""Build the shop, change its sources, refresh it, and check each table against its query."""

from __future__ import annotations

import shutil
import sys
import time
from pathlib import Path
from typing import Any

import yaml
from dbt.cli.main import dbtRunner
from tabulate import tabulate

import trickle

SHOP = Path(__file__).resolve().parent / "shop"


def main() -> None:
    started = time.monotonic()
    profile = yaml.safe_load((SHOP / "profiles.yml").read_text())["shop"]["outputs"]["dev"]
    warehouse = SHOP / profile["warehouse"]
    shutil.rmtree(warehouse, ignore_errors=True)

    print("Starting Spark")
    # Each dbt command below shares this connection's Spark, and so does not start its own.
    with trickle.connect(warehouse=warehouse) as engine:
        dbt("Load three million orders", "run-operation", "open_shop")
        show_models(dbt("Build the stream tables", "run"))
        dbt("100 orders arrive, 10 are cancelled, a customer moves", "run-operation", "trade")
        show_models(dbt("Refresh from the changes, while Java still compiles Spark's code", "run"))
        dbt("The same happens again", "run-operation", "trade")
        refreshed = dbt("Refresh from the changes, and time each rebuild", "run", "--threads", "1")
        show_models(refreshed, {result.node.name: rebuild(engine, result.node) for result in refreshed})
        show_models(dbt("Refresh with nothing changed", "run"))
        tests = dbt("Compare each table with its query, run in full", "test")
        print(tabulate([[test.node.name.rstrip("_"), test.status] for test in tests], ["test", "result"]))
    print(f"\nDone in {time.monotonic() - started:.0f} s. The project is in {SHOP}.")


def dbt(purpose: str, *command: str) -> Any:
    print(f"\n# {purpose}\n$ dbt {' '.join(command)}", flush=True)
    folders = ["--project-dir", str(SHOP), "--profiles-dir", str(SHOP)]
    outcome = dbtRunner().invoke(["--quiet", *command, *folders])
    if not outcome.success:
        sys.exit(f"dbt failed; see {SHOP / 'logs' / 'dbt.log'}")
    return outcome.result


def rebuild(engine: trickle.Engine, model: Any) -> float:
    """The seconds that the statement of a plain `table` takes."""
    started = time.monotonic()
    engine.spark.sql(f"create or replace table {model.schema}.rebuilt_{model.name} as {model.compiled_code}")
    return time.monotonic() - started


def show_models(results: Any, rebuilds: dict[str, float] | None = None) -> None:
    shown = {"code": "action", "method": "method", "rows_inserted": "inserted", "rows_deleted": "deleted"}
    rows = [
        {
            "model": result.node.name,
            **{heading: result.adapter_response.get(key) for key, heading in shown.items()},
            "seconds": result.execution_time,
            **({"as a plain table": rebuilds[result.node.name]} if rebuilds else {}),
        }
        for result in results
    ]
    print(tabulate(rows, "keys", floatfmt=".1f", intfmt=","))


if __name__ == "__main__":
    main()
