"""The leaves of a plan."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from trickle.operators.interval import Interval
from trickle.operators.keys import Within, restricted
from trickle.operators.operator import At, Columns, Operator, derived, listed
from trickle.operators.weights import WEIGHT, negated, netted, repeated, weighted
from trickle.syntax.expressions import all_of, read_value
from trickle.syntax.names import TableName
from trickle.syntax.nodes import PLACE, Column, Node, Pinned
from trickle.syntax.query import Query, union_all


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Operator):
    """A table. old = new - changes, since Delta may no longer serve the old version itself."""

    table: TableName
    #: Each column, with its name in the table.
    fields: Mapping[Column, str]
    #: For a stage, the plan whose rows it holds.
    holds: Operator | None = None
    #: Whether it is a stage that holds only a few rows.
    few: bool = False

    @derived
    def columns(self) -> Columns:
        return tuple(self.fields)

    @derived
    def reads(self) -> frozenset[TableName | str]:
        return frozenset([self.table])

    @derived
    def row_wise(self) -> bool:
        return True

    @derived
    def bounded(self) -> bool:
        return self.few

    @derived
    def grain(self) -> Columns:
        return tuple(c for c in self.holds.grain if c in self.fields) if self.holds else ()

    def trimmed(self, wanted: Collection[Column]) -> Operator:
        return replace(self, fields={c: name for c, name in self.fields.items() if c in wanted})

    def origin(self, column: Column) -> tuple[Operator, Column] | None:
        return (self.holds, column) if self.holds else None

    def describe(self) -> str:
        return f"Scan {self.table} ({', '.join(self.fields.values())})"

    def only_adds(self, interval: Interval) -> bool:
        return interval.changed[self.table].only_inserts

    def rows(self, interval: Interval, at: At, within: Within | None) -> Query:
        if at is At.OLD:
            new, changes = interval.rows(self, At.NEW, within), restricted(self.changes(interval), within)
            return repeated(netted(union_all(weighted(new), negated(changes))), WEIGHT).pick(self.columns)
        names = {column: read_value(name, column.type) for column, name in self.fields.items()}
        pinned = partial(Pinned, this=self.table, placed=PLACE in self.fields)
        if within and not interval.is_small(self) and (bounds := within.bounds()):
            narrowed = Query.of(names, pinned(sought=within.sought(self.fields)))
            return restricted(narrowed.where(all_of(bounds)), within)
        return restricted(Query.of(names, pinned()), within)

    def changes(self, interval: Interval) -> Query:
        change = interval.changed[self.table]
        return change.rows.select({**{c: change.columns[n] for c, n in self.fields.items()}, WEIGHT: WEIGHT})


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Operator):
    """Rows that never change: VALUES, `range()`, a table at a fixed version, or one row without columns."""

    #: Each column, with its value in a row of `item`.
    fields: Mapping[Column, Node]
    item: Node | None = None

    @derived
    def columns(self) -> Columns:
        return tuple(self.fields)

    @derived
    def expressions(self) -> tuple[Node, ...]:
        return (self.item,) if self.item else ()

    @derived
    def row_wise(self) -> bool:
        return True

    def trimmed(self, wanted: Collection[Column]) -> Operator:
        return replace(self, fields={c: value for c, value in self.fields.items() if c in wanted})

    def describe(self) -> str:
        return f"Constant ({listed(self.columns)})"

    def rows(self, interval: Interval, at: At, within: Within | None) -> Query:
        return restricted(Query.of(self.fields, self.item), within)
