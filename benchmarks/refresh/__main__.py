"""Time refreshes on TPC-H beside CREATE TABLE AS: python -m benchmarks.refresh --scale 10 --changes newest"""

from __future__ import annotations

import argparse
import logging
import sys
from datetime import datetime
from pathlib import Path

from benchmarks import bench
from benchmarks.refresh import report
from benchmarks.refresh.changes import CHANGES
from benchmarks.refresh.measure import Plan, measure
from benchmarks.refresh.models import MODELS
from benchmarks.refresh.summary import cells
from benchmarks.refresh.ways import STRATEGIES
from integration_tests.tpc.workloads import TPCH


def main() -> int:
    options = _parser().parse_args()
    folder = options.folder
    plan = Plan(
        scale=options.scale,
        models=[name for each in options.models for name in (TPCH.query_names if each == "tpch" else [each])],
        changes=options.changes,
        fractions=[percent / 100 for percent in options.percent],
        repeats=options.repeats,
        rebuilds=options.repeats if options.rebuilds is None else options.rebuilds,
        strategies=options.strategies,
        by_hand=options.by_hand,
        folder=folder,
        text_keys=options.text_keys,
        overwrites=options.overwrite,
        vectors=options.vectors,
        warm_up=options.warm_up,
    )
    output = options.output or folder / f"refresh-sf{plan.scale:g}-{datetime.now():%Y%m%d-%H%M%S}.json"
    if options.profile:
        logging.basicConfig(format="    %(message).150s", stream=sys.stdout)
        logging.getLogger("trickle").setLevel(logging.DEBUG)
    measurements = []
    with bench.connect(options) as engine:
        for each in measure(engine, plan):
            measurements.append(each)
            print(report.as_line(each), flush=True)
            output.write_text(report.as_json(plan, options.memory, measurements))
    found = cells(measurements)
    print(f"\n{report.as_table(found)}\n\n{report.as_totals(found)}\n\nSaved to {output}")
    # Only now, so that matplotlib does not count towards the process's memory.
    from benchmarks.refresh.chart import draw, draw_bars

    first = next((each for each in plan.changes if each != "none"), None)
    if len(plan.fractions) > 1:
        draw(found, plan.scale, output.with_suffix(".svg"))
    elif first:
        draw_bars([cell for cell in found if cell.change == first], plan.scale, output.with_suffix(".svg"))
    print(f"Drawn in {output.with_suffix('.svg')}" if first else "Nothing changed, so nothing is drawn.")
    return 1 if any(each.exact is False for each in measurements) else 0


def _parser() -> argparse.ArgumentParser:
    parser = bench.parser_for("refresh", __doc__)
    add = parser.add_argument
    add("--scale", type=float, default=1, help="TPC-H scale factor (default 1)")
    add("--models", nargs="+", choices=[*MODELS, "tpch", *TPCH.query_names], default=list(MODELS))
    add("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    add("--percent", nargs="+", type=float, default=[0.1], help="how many of the orders change (default 0.1)")
    add("--repeats", type=int, default=3, help="changes and refreshes of each kind (default 3)")
    add(
        "--rebuilds",
        type=int,
        metavar="N",
        help="rebuild and check after the last N repeats (default all); with 0, rebuild first, check last",
    )
    add(
        "--strategies",
        nargs="+",
        choices=STRATEGIES,
        default=["auto"],
        help="the strategy to measure, then those to compare it with",
    )
    add("--no-by-hand", dest="by_hand", action="store_false", help="leave out the hand-written MERGEs")
    add("--text-keys", action="store_true", help="make each order's key the MD5 of its number")
    add("--vectors", action="store_true", help="give the sources deletion vectors, so that changes are quick")
    add("--warm-up", type=int, default=0, metavar="N", help="changes and refreshes that come first, untimed")
    add("--overwrite", action="store_true", help="rebuild by INSERT OVERWRITE")
    add("--output", type=Path, help="the JSON file (default: a new one in the folder)")
    add("--profile", action="store_true", help="print each of the engine's statements with its time")
    return parser


if __name__ == "__main__":
    sys.exit(main())
