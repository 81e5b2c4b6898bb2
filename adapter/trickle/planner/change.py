"""Turns rows that came and went into a source's change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from trickle.operators.interval import Change, Steps
from trickle.operators.weights import WEIGHT, by_row
from trickle.syntax.expressions import call, sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Node
from trickle.syntax.query import Query


@dataclass(frozen=True)
class Netted:
    #: None if it all cancels.
    change: Change | None
    #: How many more rows came than went.
    gain: int
    doubts: int


def netted_change(
    steps: Steps,
    table: TableName,
    rows: Query,
    columns: Mapping[str, Column],
    appended: bool = False,
    doubt: Node | None = None,
) -> Netted:
    """`rows` have weights. Those that are only `appended` need no netting.

    Rows that pass `doubt` are counted, also where they cancel.
    """
    doubt = doubt or exp.false()
    net = by_row(rows, [*columns.values()], {WEIGHT: call("sum", WEIGHT)})
    kept, (size, count, lightest, gain, doubts) = steps.summed(
        f"changes of {table}",
        rows if appended else net.where(sql("w <> 0 or d", w=WEIGHT, d=doubt)),
        *(sql("count(*)"), sql("sum(abs(w))", w=WEIGHT)),
        *(call("min", WEIGHT), call("sum", WEIGHT), call("count_if", doubt)),
    )
    change = Change(replace(kept, size=size), columns, lightest > 0, count) if size else None
    return Netted(change, gain, doubts)
