"""Refreshes over each kind of source, beside a baseline in the same run. Every result is checked."""

from __future__ import annotations

from statistics import median

from tabulate import tabulate

import trickle
from benchmarks.bench import parser_for, spread
from benchmarks.sources import cases, polling
from integration_tests.sources.postgres import DRIVER

CASES = {
    "no-feed": cases.no_feed,
    "files": cases.files,
    "postgres": cases.postgres,
    "polling": polling.passes,
}


def main() -> None:
    parser = parser_for("sources", __doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--scale", type=float, default=10, help="TPC-H's scale factor (default 10)")
    parser.add_argument("--files", type=int, default=1000, help="in the folder, for `files` (default 1,000)")
    parser.add_argument("--tables", type=int, default=200, help="idle ones, for `polling` (default 200)")
    parser.add_argument(
        "--runs", type=int, default=3, help="that are timed, after one that is not (default 3)"
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    conf = {"spark.driver.memory": options.memory}
    if options.case == "polling":
        found = list(polling.passes(options, conf))
    else:
        conf |= {"spark.jars.packages": DRIVER} if options.case == "postgres" else {}
        with trickle.connect(options.folder / "warehouse", spark_conf=conf) as engine:
            found = list(CASES[options.case](engine, options))
    rows = [
        (
            case,
            spread(ours),
            baseline,
            spread(theirs),
            median(theirs) / median(ours),
            median(ours) / median(theirs),
        )
        for case, ours, baseline, theirs in found
    ]
    headers = ("case", "seconds", "baseline", "its seconds", "times faster", "share of its time")
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
