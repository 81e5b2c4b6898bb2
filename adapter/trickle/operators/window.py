"""Window functions."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from trickle.operators.calls import Call
from trickle.operators.interval import Interval
from trickle.operators.keys import Within, restricted
from trickle.operators.operator import At, Columns, Grouped, Operator, derived, listed
from trickle.operators.order import total_order
from trickle.syntax.expressions import function_name, node_of, without_clauses
from trickle.syntax.nodes import Column, Node
from trickle.syntax.printer import text
from trickle.syntax.query import Query, union

_BY_PEERS = frozenset({"rank", "dense_rank", "percent_rank", "cume_dist"})
_BY_POSITION = frozenset({"row_number", "ntile", "lag", "lead"})


@dataclass(frozen=True)
class Framed:
    call: Call
    frame: Node | None

    @property
    def name(self) -> str:
        return function_name(without_clauses(self.call.node))

    @property
    def by_position(self) -> bool:
        """Whether it sees rows by their position, so that breaking ties picks one of its answers."""
        if self.name in _BY_PEERS:
            return False
        if self.name in _BY_POSITION or (self.frame and self.frame.text("kind").upper() == "ROWS"):
            return True
        # The first value of a frame that starts with the partition is the same however far peers extend it.
        starts_at_top = self.frame is None or self.frame.text("start").upper() == "UNBOUNDED"
        ends_in_order = self.frame is None or self.frame.text("end").upper() in ("UNBOUNDED", "CURRENT ROW")
        node = self.call.node
        takes_any_value = function_name(node) in ("first", "first_value") and len(node.expressions) == 1
        return takes_any_value and starts_at_top and ends_in_order


@dataclass(frozen=True, eq=False, repr=False)
class Window(Grouped):
    """Functions over one partitioning and one order. A change touches its whole partition."""

    order: tuple[Node, ...]
    results: Mapping[Column, Framed]
    #: Whether the input's other columns decide between rows that tie. Never for ranks and RANGE frames.
    breaks_ties: bool = False
    #: Columns that must not decide, as their values are not repeatable.
    loose: frozenset[Column] = frozenset()

    @derived
    def columns(self) -> Columns:
        return (*self.input.columns, *self.results)

    @derived
    def expressions(self) -> tuple[Node, ...]:
        calls = (part for r in self.results.values() for part in (r.call.node, r.frame) if part)
        return (*self.order, *calls)

    @derived
    def stable(self) -> bool:
        return self.breaks_ties or all(
            r.name in _BY_PEERS or r.call.order_blind for r in self.results.values()
        )

    def trimmed(self, wanted: Collection[Column]) -> Operator:
        results = {column: result for column, result in self.results.items() if column in wanted}
        return replace(self, results=results) if results else replace(self, results={}, order=(), keys=())

    def describe(self) -> str:
        results = ", ".join(f"{text(r.call.node)} AS {column.name}" for column, r in self.results.items())
        return f"Window by ({listed(self.keys)}) order ({', '.join(map(text, self.order))}) {results}"

    def _narrowed_by(self, columns: frozenset[Column]) -> bool:
        own = frozenset(self.carried)
        if own & columns:
            return self.input.narrowed_by(own & columns)
        return self.input.narrowed_by(own) and self.input.narrowed_by(
            columns.intersection(self.input.columns)
        )

    def apply(self, rows: Query) -> Query:
        order = list(self.order)
        if self.breaks_ties:
            settled = {*self.loose, *(key for key in self.keys if key.type.plain)}
            order = total_order(order, [c for c in self.input.columns if c not in settled])
        clauses = {
            "partition_by": [node_of(key) for key in self.keys],
            "order": exp.Order(expressions=order) if order else None,
            "over": "OVER",
        }
        return rows.extend(
            {c: exp.Window(this=r.call.node, spec=r.frame, **clauses) for c, r in self.results.items()}
        )

    def rows(self, interval: Interval, at: At, within: Within | None) -> Query:
        inner = within and within.on(self.input.columns)
        if inner is None or inner.through(self.carried) or not self.carried or interval.is_small(self):
            return super().rows(interval, at, within)
        partitions = interval.steps.keys(interval.rows(self.input, at, inner).pick(self.carried))
        return restricted(interval.rows(self, at, partitions), within)

    def touched(self, interval: Interval, columns: Columns) -> Query | None:
        own = interval.touched(self.input, columns)
        if own is None or all(column in self.keys and column.type.plain for column in columns):
            return own
        within = interval.touched_keys(self.input, tuple(self.carried)) if self.carried else None
        return union([own, interval.values(self.input, columns, within)])

    def values(self, interval: Interval, columns: Columns, within: Within | None) -> Query:
        if within and not within.is_whole_in(within.on(self.input.columns)):
            return super().values(interval, columns, within)
        return interval.values(self.input, columns, within)
