"""A recursive CTE, r = anchor + step(r), where step is linear in r:

    dr = d(anchor) + (step_new - step_old)(r_old) + step_new(dr)

The last term is followed level by level, and each level is netted first. A row that the middle term derives
from one that has gone is then cancelled before anything is derived from it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from trickle.operators.interval import Change, Interval, RecomputeError
from trickle.operators.operator import Operator, rebuild
from trickle.operators.recursion import Recursion
from trickle.operators.weights import WEIGHT, netted
from trickle.planner.methods.rule import Outcome, Rule
from trickle.records import Method
from trickle.syntax.expressions import call, sql
from trickle.syntax.query import Query, union

#: Spark's default for MAX RECURSION LEVEL. From one level before the limit on, Spark must judge.
_MOST_LEVELS = 100


@dataclass(frozen=True, eq=False)
class Levels(Rule):
    root: Recursion

    @property
    def method(self) -> Method:
        return Method.ROWS

    def edit(self, interval: Interval) -> Outcome:
        steps, step, level = interval.steps, self._step_over_table(), self.root.columns[-1]
        from_stored = Interval(step, steps, interval.changed, interval.old_clock).changes(step)
        pending = union([interval.changes(self.root.anchor), from_stored])
        by_name = {name: column for column, name in self.stored.fields.items()}
        settled: list[Query] = []
        deepest = min(self.root.most_levels or _MOST_LEVELS, _MOST_LEVELS) - 1
        while pending:
            net = netted(pending.pick((*self.root.columns, WEIGHT)))
            pending, (size, lowest) = steps.summed("pending levels", net, sql("count(*)"), call("min", level))
            if not size:
                break
            if lowest >= deepest:
                raise RecomputeError(f"the recursion is {deepest} levels deep or more")
            settled.append(replace(pending.where(sql("x = n", x=level, n=lowest)), size=size))
            only_this = {self.stored.table: Change(settled[-1], by_name, False, settled[-1].size or 0)}
            derived = Interval(step, steps, only_this).changes(step)
            pending = union([pending.where(sql("x > n", x=level, n=lowest)), derived])
        return self.method, self.merged(interval, union(settled))

    def _step_over_table(self) -> Operator:
        previous = self.root.previous
        table = replace(
            self.stored, fields=dict(zip(previous.fields, self.stored.fields.values(), strict=True))
        )
        return rebuild(self.root.step, lambda original, operator: table if original is previous else operator)
