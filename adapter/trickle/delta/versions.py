"""A source's changes as the difference of two of its versions, for values that its feed alters.

The feed still says which rows to compare: those that agree with one of its own in the unaltered columns.
"""

from __future__ import annotations

from collections.abc import Mapping

from trickle.delta.feed import feed_of, may_be_altered
from trickle.delta.printer import at_version
from trickle.operators.interval import Change, Steps
from trickle.operators.keys import Within
from trickle.operators.ranges import has_ranges
from trickle.operators.weights import WEIGHT, netted, weighted
from trickle.planner.change import netted_change
from trickle.records import Cause
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.spark.schemas import schema_from
from trickle.storage.values import Gap
from trickle.syntax.expressions import all_of, call, read_value, sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Names, Verbatim
from trickle.syntax.printer import Printer
from trickle.syntax.query import Query, union_all
from trickle.syntax.types import DataType

_MOST_KEY_COLUMNS = 8
_ALTERED = "its feed alters maps of over four entries, and text that is not UTF-8"


def compare_versions(
    lake: Lake, steps: Steps, table: TableName, used: Mapping[str, DataType], versions: range
) -> Change | Gap | None:
    """What `versions` did to the `used` columns of `table`."""
    try:
        return _difference(lake, steps, table, used, versions)
    except SparkError as error:
        if error.incidental:
            raise
        text = f"{table} cannot be read at version {versions[0] - 1}, and {_ALTERED}: {error.headline}"
        return Gap(Cause.SOURCE, text)


def count_difference(lake: Lake, old: str, new: str) -> int | None:
    """How many rows came or went between two FROM items, in the columns that both have. None if unknown."""
    try:
        had, has = (schema_from(lake.struct_of(f"SELECT * FROM {each}")) for each in (old, new))
        names = Names()
        values = {
            names.column(name, type): read_value(name, type) for name, type in has if (name, type) in had
        }
        before, after = (Query.of(values, Verbatim(this=each)) for each in (old, new))
        rows = netted(union_all(weighted(after), weighted(before, -1)))
        total = rows.group((), {WEIGHT: sql("coalesce(sum(abs(w)), 0)", w=WEIGHT)})
        return int(lake.run(Printer().statement(total))[0][0])
    except SparkError as error:
        if error.incidental:
            raise
        return None


def _difference(
    lake: Lake, steps: Steps, table: TableName, used: Mapping[str, DataType], versions: range
) -> Change | Gap | None:
    ends = [at_version(table, at) for at in (versions[-1], versions[0] - 1)]
    has, had = (schema_from(lake.struct_of(f"SELECT * FROM {each}")) for each in ends)
    candidates = {steps.names.column(n, t): n for n, t in had if has_ranges(t) and (n, t) in has}
    within = _changed(steps, table, candidates, versions)
    if within is None:
        return Gap(Cause.SOURCE, f"{table} has no other column to find its changed rows by, and {_ALTERED}")
    columns = {name: steps.names.column(name, type) for name, type in used.items()}
    names = {column: name for name, column in columns.items()} | {c: candidates[c] for c in within.columns}
    values = {column: read_value(name, column.type) for column, name in names.items()}
    new, old = (
        within.apply(Query.of(values, Verbatim(this=end)).where(all_of(within.bounds()))).pick(
            columns.values()
        )
        for end in ends
    )
    found = netted_change(steps, table, union_all(weighted(new), weighted(old, -1)), columns)
    steps.notes.append(f"compared the changed rows of {table} at two versions, as {_ALTERED}")
    return found.change


def _changed(
    steps: Steps, table: TableName, candidates: Mapping[Column, str], versions: range
) -> Within | None:
    values = {column: read_value(name, column.type) for column, name in candidates.items()}
    feed = steps.keep("changed rows", Query.of(values, Verbatim(this=feed_of(table, versions))))
    tests = {c: call("count_if", test) for c in candidates if (test := may_be_altered(c, c.type))}
    doubts = dict(zip(tests, steps.totals(feed, *tests.values()) if tests else (), strict=True))
    key = [column for column in candidates if not doubts.get(column)][:_MOST_KEY_COLUMNS]
    return steps.keys(feed.pick(key)) if key else None
