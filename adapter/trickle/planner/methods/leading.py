"""The first rows of an order, with some in reserve, so that a LIMIT seldom rereads its input.

The table always holds a prefix of the sorted rows. A change at or before its last row is applied, and one
after it is left out. A marker that sorts last ends the rows: while the prefix holds it, the prefix is all.
"""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from trickle.operators.interval import Interval
from trickle.operators.limit import Limit
from trickle.operators.operator import Operator
from trickle.operators.project import extend, project
from trickle.operators.scan import Constant
from trickle.operators.union import Union
from trickle.operators.weights import WEIGHT, repeated
from trickle.planner.edit import STORED, WANTED, compared, counted_as, settle, tally
from trickle.planner.methods.rule import Outcome, Rule
from trickle.records import Method
from trickle.syntax.expressions import call, node_of, null, sql
from trickle.syntax.nodes import Column
from trickle.syntax.types import BIGINT

_FOLLOWING = Column("_following", BIGINT)


def with_reserve(limit: Limit, marker: Column, reserve: int) -> Limit:
    """The rows that `limit` needs, `reserve` more, and the row whose `marker` is 1 if they are all."""
    end: Operator = project(Constant({}), {**{c: null(c.type) for c in limit.columns}, marker: 1})
    order = (exp.Ordered(this=node_of(marker), nulls_first=True), *limit.order)
    return Limit(
        Union((extend(limit.input, {marker: 0}), end)), (), order, limit.offset + limit.count + reserve
    )


@dataclass(frozen=True, eq=False)
class Leading(Rule):
    root: Limit
    marker: Column
    #: How many rows its reader needs.
    needed: int

    @property
    def method(self) -> Method:
        return Method.ROWS

    def edit(self, interval: Interval) -> Outcome:
        changes = interval.changes(self.root.input)
        if changes is None:
            return self.method, None
        steps, columns, stored = interval.steps, self.root.columns, self.stored_rows(interval, None)
        counts = tally(columns, counted_as(stored, 1, 1), counted_as(changes, WEIGHT, 0))
        from_here_on = exp.WindowSpec(kind="ROWS", start="CURRENT ROW", end="UNBOUNDED", end_side="FOLLOWING")
        order = exp.Order(expressions=self.root.full_order)
        following = exp.Window(this=call("sum", STORED), order=order, spec=from_here_on, over="OVER")
        prefix = counts.extend({_FOLLOWING: following}).where(sql("n > 0", n=_FOLLOWING))
        rows = self.root.apply(repeated(prefix, WANTED).pick(columns))
        new, (held, complete) = steps.summed("leading rows", rows, sql("count(*)"), call("max", self.marker))
        if held < self.needed and not complete:
            steps.notes.append("reread the input of a LIMIT, whose reserve of rows was used up")
            new = interval.rows(self.root)
        return self.method, settle(steps, compared(new, stored), self.match, None)
