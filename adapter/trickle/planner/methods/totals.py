"""TOTALS: adds each group's change to its stored state, and rereads a group where that is not enough."""

from __future__ import annotations

from dataclasses import dataclass, replace

from trickle.operators.aggregate import Aggregate
from trickle.operators.interval import Interval, RecomputeError
from trickle.operators.operator import At, Columns
from trickle.operators.weights import WEIGHT, repeated
from trickle.planner.methods.rule import Outcome, Rule
from trickle.planner.totals.state import CAME, GONE, OLD, PART, State, of_part
from trickle.records import Method
from trickle.syntax.expressions import any_of, call, null, sql
from trickle.syntax.nodes import PLACE, Column
from trickle.syntax.query import Query, same, union_all
from trickle.syntax.types import BOOLEAN

_STALE = Column("_stale", BOOLEAN)


@dataclass(frozen=True, eq=False)
class Totals(Rule):
    root: Aggregate
    state: State

    @property
    def method(self) -> Method:
        return Method.TOTALS

    @property
    def match(self) -> Columns:
        return self.root.keys

    @property
    def is_unique(self) -> bool:
        return True

    def edit(self, interval: Interval) -> Outcome:
        changes = interval.changes(self.root.input)
        if changes is None:
            return self.method, None
        steps, keys, state = interval.steps, self.root.keys, self.state
        parts, within = self._parts(changes), None
        if keys and not interval.is_small(self.stored):
            parts, within, _ = steps.keyed("changes of groups", parts, keys)
        stored = self.stored_rows(interval, within, interval.placed)
        # A large table is read once, and each group's total carries its stored row along.
        was = {steps.names.copy(c): c for c in stored.columns if within and c not in keys}
        parts = parts.extend({PLACE: null(PLACE.type)}) if interval.placed else parts
        doubt = sql("coalesce(x, true)", x=any_of(state.doubts))
        outputs = {**same(keys), **state.combined, _STALE: doubt}
        outputs |= {copy: of_part(column, OLD) for copy, column in was.items()}
        totals = union_all(stored.extend({PART: OLD}), parts).group(keys, outputs)
        counts = call("count_if", _STALE), call("min", state.rows)
        totals, (stale, fewest) = steps.summed("totals", totals, *counts)
        if fewest < 0:
            raise RecomputeError("a change deletes a row that the totals do not hold")
        if was:
            stored = totals.select({**same(keys), **{column: copy for copy, column in was.items()}})
            stored = stored.where(sql("n is not null", n=state.rows))
        sound = sql("not s and n > 0" if keys else "not s", s=_STALE, n=state.rows)
        new = totals.where(sound).pick(self.root.columns)
        if stale:
            steps.notes.append(f"reread {stale} group{'s' * (stale > 1)} whose totals could not be adjusted")
            again = steps.keys(totals.where(sql("s", s=_STALE)).pick(keys)) if keys else None
            new = union_all(new, interval.rows(self.root, At.NEW, again))
        return self.method, self.replacing(interval, new, stored, within)

    def _parts(self, changes: Query) -> Query:
        """For each group, the state of the rows that came and that of the rows that went."""
        keys, partial = self.root.keys, self.state.partial
        rows = repeated(changes, call("abs", WEIGHT)).extend(
            {PART: sql("case when w > 0 then came else gone end", w=WEIGHT, came=CAME, gone=GONE)}
        )
        states = {column: partial.get(column) or null(column.type) for column in self.root.results}
        return replace(rows.group((*keys, PART), {**same((*keys, PART)), **states}), size=changes.size)
