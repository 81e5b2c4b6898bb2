"""Time edits of the first of a chain of four models, against a rebuild of that one table alone."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from statistics import median

from tabulate import tabulate

import trickle
from benchmarks.bench import connect, parser_for, spread, timed
from benchmarks.refresh import sources

FIRST = """select l_orderkey, l_linenumber, l_partkey, l_quantity, l_extendedprice, l_discount, l_shipdate,
    l_comment{} from lineitem where l_quantity < 45"""
GROSS = ", l_extendedprice * (1 + l_tax) as gross"
BELOW = {
    "sales": """select l_orderkey, l_linenumber, o_custkey, l_extendedprice * (1 - l_discount) as net
        from lines join orders on l_orderkey = o_orderkey""",
    "order_totals": "select l_orderkey, o_custkey, sum(net) as net from sales group by l_orderkey, o_custkey",
    "customer_totals": "select o_custkey, count(*) as n, sum(net) as net from order_totals group by 1",
}
REBUILD = "rebuild the first alone"


def run_chain(engine: trickle.Engine, added: str, actions: list[str]) -> None:
    """As `dbt run` does."""
    chain = {"lines": FIRST.format(added), **BELOW}
    actions[:] = [engine.create_or_replace(name, query).action for name, query in chain.items()]


def measure(engine: trickle.Engine, repeats: int) -> tuple[dict[str, list[float]], dict[str, list[str]]]:
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    actions: defaultdict[str, list[str]] = defaultdict(list)
    (newest,) = engine.spark.sql("select max(l_orderkey) from lineitem").collect()[0]
    change = f"update lineitem set l_discount = 0.1 - l_discount where l_orderkey > {newest * 0.999}"
    run_chain(engine, "", [])
    # With no reader, it is simply overwritten.
    engine.create_or_replace("alone", FIRST.format(GROSS))
    for _ in range(repeats):
        seconds[REBUILD].append(timed(partial(engine.refresh, "alone", full=True)))
        for edit, added in (("add a column", GROSS), ("drop it", ""), ("add it, with 0.1% pending", GROSS)):
            if "pending" in edit:
                engine.spark.sql(change)
            seconds[edit].append(timed(partial(run_chain, engine, added, actions[edit])))
        run_chain(engine, "", [])
    return seconds, actions


def main() -> None:
    parser = parser_for("edits", __doc__)
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor (default 1)")
    parser.add_argument("--repeats", type=int, default=3, help="(default 3)")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with connect(options) as engine:
        sources.prepare(engine.spark, options.scale, ("lineitem", "orders"), options.folder)
        seconds, actions = measure(engine, options.repeats)
        wrong = [name for name in ("lines", *BELOW) if not engine.verify(name).ok]
        engine.drop_all(["alone", "lines", *BELOW])
    rows = [
        (edit, spread(each), f"{median(each) / median(seconds[REBUILD]):.2f}", ", ".join(actions[edit]))
        for edit, each in seconds.items()
    ]
    headers = ("", "seconds", "times the rebuild", "the four models")
    print(tabulate(rows, headers, "github", disable_numparse=True))
    if wrong:
        raise SystemExit(f"WRONG ROWS in {', '.join(wrong)}")


if __name__ == "__main__":
    main()
