"""What all the ways of maintaining a table share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace

from trickle.operators.interval import Interval
from trickle.operators.keys import Within
from trickle.operators.operator import At, Columns, Operator, derived
from trickle.operators.scan import Scan
from trickle.operators.weights import WEIGHT, netted
from trickle.planner.edit import Edit, compared, counted_as, settle, tally
from trickle.planner.places import FLOW, LOSES, placed_edit, settle_by_place
from trickle.records import Method
from trickle.syntax.nodes import PLACE, Column
from trickle.syntax.query import Query

Outcome = tuple[Method, Edit | None]


@dataclass(frozen=True)
class Key:
    """The columns by which a table's rows are looked up. Any would be correct."""

    columns: Columns = ()
    #: Whether few rows share a value, so that writing them all again is cheaper than telling them apart.
    selective: bool = False


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    #: What the table holds.
    root: Operator
    #: The table, under the columns of `root`.
    stored: Scan
    key: Key

    @property
    @abstractmethod
    def method(self) -> Method:
        """The method for a change of any kind."""

    @abstractmethod
    def edit(self, interval: Interval) -> Outcome:
        """The edit for `interval`, and the method that found it. Raises `RecomputeError`."""

    @property
    def match(self) -> Columns:
        """The columns by which a MERGE finds the rows to delete."""
        return self.key.columns if self.key.selective else tuple(filter(self.is_matched, self.root.columns))

    @property
    def is_unique(self) -> bool:
        """Whether no two of its rows agree in `match`."""
        return False

    def is_matched(self, column: Column) -> bool:
        return column.type.comparable

    def stored_rows(self, interval: Interval, within: Within | None, placed: bool = False) -> Query:
        return interval.rows(self._placed if placed else self.stored, At.NEW, within)

    def replacing(
        self,
        interval: Interval,
        new: Query,
        stored: Query,
        within: Within | None,
        stamps: Collection[Column] = (),
    ) -> Edit | None:
        """The edit that puts `new` in place of `stored`, which are the table's rows `within` a key."""
        counts = compared(new, stored, stamps)
        if PLACE in stored.columns:
            return settle_by_place(interval.steps, counts, stored)
        return self._settled(interval, counts, within, stamps)

    def merged(self, interval: Interval, changes: Query | None, only_adds: bool = False) -> Edit | None:
        """The edit that adds weighted `changes` to the table."""
        if changes is None:
            return None
        steps, columns = interval.steps, self.root.columns
        changes, within = changes.pick((*columns, WEIGHT)), None
        if only_adds:
            flow = steps.totals(changes, *FLOW)
            if not flow[1]:
                return placed_edit(changes, flow, None)
        if interval.placed or not interval.is_small(self.stored):
            key = self.key.columns or self.match
            changes, losing, flow = steps.keyed("net changes", netted(changes), key, LOSES, *FLOW)
            if not flow[1]:
                return placed_edit(changes, flow, None)
            within = losing if key else None
            if interval.placed:
                return placed_edit(changes, flow, self.stored_rows(interval, within, placed=True))
        stored = counted_as(self.stored_rows(interval, within), 1, 1)
        return self._settled(interval, tally(columns, counted_as(changes, WEIGHT, 0), stored), within)

    def _settled(
        self, interval: Interval, counts: Query, within: Within | None, stamps: Collection[Column] = ()
    ) -> Edit | None:
        # A small table is read whole, and matching whole rows leaves no survivors to work out.
        is_plain = not stamps and all(c.type.plain and self.is_matched(c) for c in self.root.columns)
        match = self.root.columns if is_plain and interval.is_small(self.stored) else self.match
        return settle(interval.steps, counts, match, within, self.is_unique)

    @derived
    def _placed(self) -> Scan:
        return replace(self.stored, fields={**self.stored.fields, PLACE: PLACE.name})
