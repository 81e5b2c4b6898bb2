"""Compares a stream table with its query, run in full at the versions of its frontier."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import replace

from sqlglot import exp

from trickle.backend.compiling import compile_query
from trickle.backend.store import SparkStore
from trickle.delta.printer import DeltaPrinter
from trickle.delta.stored import stream_table
from trickle.delta.workspace import SparkWorkspace
from trickle.errors import Code, TrickleError
from trickle.frontier import Frontier
from trickle.monitor.as_written import has_ties, what_has_moved
from trickle.operators.aggregate import Aggregate
from trickle.operators.interval import Pins, Steps
from trickle.operators.operator import Operator
from trickle.operators.weights import by_row
from trickle.planner.edit import STORED, WANTED, compared, counted_as
from trickle.planner.payload import follow
from trickle.planner.staging import unstable_results
from trickle.records import Verification
from trickle.refresh.frozen import frozen_of
from trickle.refresh.prepare import compiled_for
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.compiled import Compiled
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.syntax.expressions import all_of, call, identity, node_of, read_value, sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Node, Pinned, Verbatim
from trickle.syntax.query import Query, same, union_all
from trickle.syntax.types import BOOLEAN, INT, STRING

_HINT = "Refresh the table, then verify it."
_SAMPLES = 5
#: Floats that depend on the order of a sum may differ by this much, relative to their size or absolutely.
_TOLERANCE = "1e-9"
_NTH, _CLOSE, _SHOWN = Column("_nth", INT), Column("_close", BOOLEAN), Column("_shown", STRING)


def verify(lake: Lake, state: State, name: TableName) -> Verification:
    table, definition = stream_table(lake, name)
    lake.assume(definition.schema, definition.settings)
    frontier = table.frontier if table.is_built else None
    positions = {TableName.parse(n): p for n, p in frontier.sources.items()} if frontier else {}
    try:
        store = SparkStore(lake, state)
        compiled = compiled_for(store, store.table(name), definition, Moment())
        if frontier and frontier.fingerprint != compiled.fingerprint:
            cause = "What the query reads has changed its shape since the last refresh"
            raise TrickleError(Code.VERIFY_FAILED, cause, _HINT)
        versions = {
            source: positions[source].version if source in positions else None for source in compiled.tables
        }
        mirrors = {source: TableName.parse(at.mirror) for source, at in positions.items() if at.mirror}
        clock = table.frontier.clock if table.frontier else {}
        pins = Pins({**versions, name: table.snapshot.version}, clock=clock, mirrors=mirrors)
        with closing(SparkWorkspace(lake)) as workspace:
            names = compiled.names
            held = Query.of({c: read_value(each, c.type) for c, each in names.items()}, Pinned(this=name))
            steps = Steps(workspace, pins)
            steps.printer = DeltaPrinter(pins.versions, pins.clock, pins.mirrors)
            frozen = frozen_of(store, compiled)

            def against(rows: Query) -> Verification:
                return _compare(
                    steps, name, compiled, frozen.over(rows, held, names) if frozen else rows, held
                )

            return _by_text_or_plan(lake, steps, name, compiled, frontier, against)
    except SparkError as error:
        if error.incidental:
            raise
        cause = f"The query cannot be run at the versions that the table last read: {error}"
        raise TrickleError(Code.VERIFY_FAILED, cause, _HINT) from error


def _by_text_or_plan(
    lake: Lake,
    steps: Steps,
    name: TableName,
    compiled: Compiled,
    frontier: Frontier | None,
    against: Callable[[Query], Verification],
) -> Verification:
    """The text comes first, since the plan would repeat any mistake that was made in resolving it."""
    if compiled.analysis is None:
        return replace(against(compiled.as_written()), reason=what_has_moved(lake, compiled, frontier))
    reason = "the table is in a cycle" if compiled.fixpoint else what_has_moved(lake, compiled, frontier)
    if reason is None:
        found = against(compiled.as_written())
        reason = what_has_moved(lake, compiled, frontier)
        if reason is None and (found.ok or not has_ties(steps, compiled)):
            return found
    reason = reason or "rows tie in an ORDER BY, and the query's text broke the ties another way"
    return replace(against(compiled.rows_of(name, steps)), ran="plan", reason=reason)


def compare(
    lake: Lake, name: TableName, definition: Definition, columns: Collection[str], unless: str | None
) -> Verification:
    """Any table against a query, on the distinct values of `columns`, or else on all shared columns.

    The table's rows that pass the condition `unless` are left out.
    """
    compiled = compile_query(lake, definition)
    has = {column.lower() for column in lake.struct_of(f"SELECT * FROM {name.sql}").names}
    chosen = has.intersection(map(str.lower, columns)) or has
    names = {column: each for column, each in compiled.names.items() if each.lower() in chosen}
    values = {
        c: sql("try_cast(x as t)", x=read_value(each, c.type.stored), t=c.type) for c, each in names.items()
    }
    kept = exp.Where(this=Verbatim(this=f"({unless}\n) IS NOT TRUE")) if unless else None
    sides = [compiled.rows().pick(names), Query.of(values, Pinned(this=name), where=kept)]
    wanted, held = (by_row(side, list(names), {}) if chosen != has else side for side in sides)
    with closing(SparkWorkspace(lake)) as workspace:
        return _compare(Steps(workspace, Pins()), name, compiled, wanted, held)


def _compare(steps: Steps, name: TableName, compiled: Compiled, wanted: Query, held: Query) -> Verification:
    names = {column: compiled.names[column] for column in held.columns}
    loose, unstable = _unrepeatable(compiled)
    unstable = [column for column in unstable if column in names]
    rounded = [column for column in unstable if column.type.floating]
    shuffled = [column for column in unstable if column.type.kind == "array" and column.type.comparable]
    left_out = {*loose, *unstable}.difference(rounded, shuffled)
    values = {c: call("sort_array", c) if c in shuffled else c for c in names if c not in left_out}
    wanted, held = wanted.select(values), held.select(values)
    counts = (
        _paired(wanted, held, rounded) if rounded else compared(wanted, held).extend({_CLOSE: exp.true()})
    )
    counts = steps.keep("comparison", counts)
    missing, extra = (
        sql("case when c then greatest(a - b, 0) else a end", c=_CLOSE, a=a, b=b)
        for a, b in ((WANTED, STORED), (STORED, WANTED))
    )
    rows, *wrong = steps.totals(counts, *(call("sum", each) for each in (STORED, missing, extra)))
    samples = [
        f"{sign} {shown}"
        for sign, count, found in zip("+-", (missing, extra), wrong, strict=True)
        if found
        for (shown,) in steps.fetch(
            counts.where(sql("n > 0", n=count)).select({_SHOWN: _shown(values, names)}).first(_SAMPLES)
        )
    ]
    return Verification(str(name), not any(wrong), rows, wrong[0], wrong[1], tuple(samples), "query")


def _unrepeatable(compiled: Compiled) -> tuple[Collection[Column], list[Column]]:
    """The columns that are volatile, and those that depend on the order in which rows are aggregated."""
    if compiled.analysis is None:
        return (), [column for column in compiled.names if column.type.floating]
    loose, causes = compiled.analysis.volatility.loose, follow(compiled.analysis.root, _order_shows_in).causes
    return loose, [column for column in compiled.names if column in causes and column not in loose]


def _order_shows_in(operator: Operator) -> Iterator[tuple[Column, Operator]]:
    """A count is still to be checked where a sum of floats stands beside it."""
    for column, cause in unstable_results(operator):
        if not (isinstance(operator, Aggregate) and operator.results[column].order_blind):
            yield column, cause


def _paired(wanted: Query, held: Query, rounded: list[Column]) -> Query:
    """Among rows that agree in the other columns, the nth of each side by `rounded` must be close."""
    alike = [identity(column, column.type) for column in wanted.columns if column not in rounded]
    order = exp.Order(expressions=[exp.Ordered(this=node_of(column), nulls_first=True) for column in rounded])
    nth = exp.Window(this=call("row_number"), partition_by=alike, order=order, over="OVER")
    both = union_all(counted_as(wanted, 1, 0).extend({_NTH: nth}), counted_as(held, 0, 1).extend({_NTH: nth}))
    tolerance = f"{_TOLERANCE} * greatest(1, min(abs(x)))"
    near = f"count(x) in (0, count(*)) and (min(x) <=> max(x) or max(x) - min(x) <= {tolerance})"
    totals = {column: call("sum", column) for column in (WANTED, STORED)}
    values = {column: call("max_by", column, WANTED) for column in same(wanted.columns)}
    close = sql("coalesce(c, false)", c=all_of(sql(near, x=column) for column in rounded))
    return both.group([*alike, _NTH], {**values, **totals, _CLOSE: close})


def _shown(columns: Collection[Column], names: Mapping[Column, str]) -> Node:
    pairs = (
        sql("concat(n, coalesce(left(cast(x as string), 100), 'NULL'))", n=f"{names[c]}=", x=c)
        for c in columns
    )
    return call("concat_ws", ", ", *pairs)
