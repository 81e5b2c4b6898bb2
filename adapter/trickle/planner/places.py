"""Edits of a table whose rows can be deleted one by one, each by its place.

No row that stays is written again, even if it shares its key with one that goes.
"""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from trickle.operators.interval import Steps
from trickle.operators.weights import WEIGHT, by_row, repeated, weighted
from trickle.planner.edit import STORED, WANTED, Edit, over
from trickle.syntax.expressions import call, identity, node_of, null, sql
from trickle.syntax.nodes import PLACE, Column
from trickle.syntax.query import Query, union_all
from trickle.syntax.types import BIGINT, INT

#: Of weighted rows: how many come, how many go, and the least weight.
FLOW = (*(sql(f"sum(greatest({w}, 0))", w=WEIGHT) for w in ("w", "-w")), call("min", WEIGHT))
LOSES = sql("w < 0", w=WEIGHT)
_NTH, _LOST = Column("_nth", INT), Column("_lost", BIGINT)


def settle_by_place(steps: Steps, counts: Query, stored: Query) -> Edit | None:
    """The edit that a tally against `stored` calls for. It is read again if a row loses two copies."""
    columns = tuple(column for column in stored.columns if column is not PLACE)
    differences = counts.extend({WEIGHT: sql("a - b", a=WANTED, b=STORED)}).where(sql("w <> 0", w=WEIGHT))
    kept, flow = steps.summed("difference", differences.pick((*columns, WEIGHT, PLACE)), *FLOW)
    edit = placed_edit(kept.pick((*columns, WEIGHT)), flow, stored)
    return replace(edit, places=kept.where(LOSES).pick([PLACE])) if edit and flow[-1] == -1 else edit


def placed_edit(changes: Query, flow: list[int], stored: Query | None) -> Edit | None:
    """The edit that adds the netted `changes`. The rows that go are among the `stored` ones."""
    came, went, lightest = flow
    columns = tuple(column for column in changes.columns if column is not WEIGHT)
    changes = replace(changes, size=came + went)
    inserts = replace(weighted(repeated(changes, WEIGHT).pick(columns)), size=came)
    if not (went and stored):
        return Edit(inserts, changes, came, 0) if came else None
    rows = union_all(changes.where(LOSES).extend({PLACE: null(BIGINT)}), weighted(stored, 0))
    if lightest == -1:
        found = by_row(rows, columns, {WEIGHT: call("sum", WEIGHT), PLACE: call("max", PLACE)}).where(LOSES)
    else:
        alike = [identity(c, c.type) for c in columns]
        lost = exp.Window(this=call("sum", WEIGHT), partition_by=alike, over="OVER")
        found = rows.extend({_NTH: over(call("row_number"), alike, node_of(WEIGHT)), _LOST: lost})
        found = found.where(sql("n <= -w", n=_NTH, w=_LOST))
    return Edit(inserts, changes, came, went, places=found.where(sql("p is not null", p=PLACE)).pick([PLACE]))
