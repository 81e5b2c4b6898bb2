"""APPEND, ROWS and KEYS: the methods that fit any tree."""

from __future__ import annotations

from dataclasses import dataclass

from trickle.operators.interval import Interval
from trickle.operators.join import Join, Kind
from trickle.operators.operator import At, Grouped, walk
from trickle.planner.edit import Edit
from trickle.planner.frozen import Frozen
from trickle.planner.methods.rule import Outcome, Rule
from trickle.records import Method
from trickle.syntax.nodes import Column

#: Each join whose right side has changed adds terms to ROWS. Beyond this many, one run of KEYS is cheaper.
_MOST_CHANGED_JOINS = 2


@dataclass(frozen=True, eq=False)
class General(Rule):
    #: Whether KEYS is worth running: its key reaches the sources, or every row depends on every change.
    by_keys: bool
    #: Columns that may come out differently each time. No old row that has one can be subtracted.
    loose: frozenset[Column] = frozenset()
    stamps: frozenset[Column] = frozenset()
    #: Whether not even the number of its rows is repeatable, as under HAVING on a sum of floats.
    unstable: bool = False
    frozen: Frozen | None = None

    @property
    def method(self) -> Method:
        operators = list(walk(self.root))
        joins = [operator for operator in operators if isinstance(operator, Join)]
        plain = not any(isinstance(operator, Grouped) for operator in operators)
        plain = plain and len(joins) <= _MOST_CHANGED_JOINS and all(j.kind is Kind.INNER for j in joins)
        return Method.KEYS if self._must_compare or (self.by_keys and not plain) else Method.ROWS

    def is_matched(self, column: Column) -> bool:
        return column.type.comparable and column not in self.stamps

    def edit(self, interval: Interval) -> Outcome:
        may_append = not self._must_compare or (self.root.row_wise and not self.frozen)
        if may_append and interval.only_adds(self.root):
            return Method.APPEND, self.merged(interval, interval.changes(self.root), only_adds=True)
        if self._must_compare or (self.by_keys and not self._passes_changes(interval)):
            return Method.KEYS, self._recomputed(interval)
        return Method.ROWS, self.merged(interval, interval.changes(self.root))

    @property
    def _must_compare(self) -> bool:
        return self.unstable or bool(self.loose or self.frozen)

    def _passes_changes(self, interval: Interval) -> bool:
        """Whether the changed rows themselves travel up the tree, with no old rows to recompute."""
        changed = [operator for operator in walk(self.root) if interval.has_changed(operator)]
        joins = [
            j
            for j in changed
            if isinstance(j, Join) and (interval.has_changed(j.right) or j.kind is Kind.FULL)
        ]
        if any(isinstance(operator, Grouped) for operator in changed):
            return False
        return len(joins) <= _MOST_CHANGED_JOINS and all(join.kind is Kind.INNER for join in joins)

    def _recomputed(self, interval: Interval) -> Edit | None:
        within = None
        if self.key.columns:
            touched = interval.touched(self.root, self.key.columns)
            within = interval.steps.keys(touched) if touched else None
            if within is None or not within.keys.count:
                return None
        new = interval.rows(self.root, At.NEW, within).pick(self.root.columns)
        stored = self.stored_rows(interval, within, interval.placed)
        new = self.frozen.over(new, stored.pick(new.columns), self.stored.fields) if self.frozen else new
        return self.replacing(interval, new, stored, within, self.stamps)
