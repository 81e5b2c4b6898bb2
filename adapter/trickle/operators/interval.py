"""The step from the frontier to the pins, as the operators see it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from sqlglot import exp

from trickle.operators.keys import KeySet, Survey, Within
from trickle.operators.operator import At, Columns, Operator, walk
from trickle.operators.weights import by_row, netted
from trickle.syntax.expressions import sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Names, Node
from trickle.syntax.printer import Printer
from trickle.syntax.query import Query, same
from trickle.syntax.types import BIGINT

T = TypeVar("T")
Row = Sequence[Any]

#: The most questions that one refresh may put to each operator, on average.
_MOST_QUESTIONS = 60


class RecomputeError(Exception):
    """A rule has met a change that it cannot apply. The message says why."""


class Workspace(Protocol):
    """Where the steps of a refresh run."""

    def printer(self, versions: Mapping[TableName, int | None], clock: Mapping[str, str]) -> Printer: ...

    def keep(self, purpose: str, statement: str) -> str:
        """Compute a SELECT once, and give the name under which its rows can be read."""

    def fetch(self, statement: str) -> Sequence[Sequence[Any]]: ...


@dataclass(frozen=True)
class Change:
    """A source's weighted changes, on the columns that the plan uses."""

    rows: Query
    columns: Mapping[str, Column]
    only_inserts: bool
    #: How many rows came or went. Equal ones may share one of `rows`.
    count: int


@dataclass(frozen=True)
class Pins:
    """What a refresh reads."""

    #: None for a table that has no versions.
    versions: Mapping[TableName, int | None] = field(default_factory=dict)
    #: Tables so small that narrowing costs more than reading them.
    small: Collection[TableName] = frozenset()
    #: Each clock expression's value, as a literal.
    clock: Mapping[str, str] = field(default_factory=dict)
    #: The table that is read in the place of each of these.
    mirrors: Mapping[TableName, TableName] = field(default_factory=dict)


class Steps:
    """Runs queries at the pins."""

    def __init__(self, workspace: Workspace, pins: Pins) -> None:
        self.pins = pins
        self.names = Names("k")
        self.printer = workspace.printer(pins.versions, pins.clock)
        #: What the user should know about this refresh.
        self.notes: list[str] = []
        self._workspace = workspace

    def fetch(self, query: Query) -> Sequence[Sequence[Any]]:
        return self._workspace.fetch(self.printer.statement(query))

    def totals(self, rows: Query, *aggregates: Node) -> list[int]:
        return [int(total or 0) for total in self.fetch(rows.group((), _named(aggregates)))[0]]

    def keep(self, purpose: str, query: Query) -> Query:
        """`query`, computed once however often it is read."""
        return self._read(self._workspace.keep(purpose, self.printer.statement(query)), query)

    def gathered(self, purpose: str, query: Query, outputs: Mapping[Column, Node]) -> tuple[Query, Row]:
        """`query`, kept, and some aggregates of its rows. A store may get both from one pass."""
        kept = self.keep(purpose, query)
        return kept, self.fetch(kept.group((), outputs))[0]

    def summed(self, purpose: str, query: Query, *aggregates: Node) -> tuple[Query, list[int]]:
        kept, totals = self.gathered(purpose, query, _named(aggregates))
        return kept, [int(total or 0) for total in totals]

    def counted(self, purpose: str, query: Query) -> Query | None:
        """`query`, kept and with its size; None if it has no rows."""
        kept, (size,) = self.summed(purpose, query, sql("count(*)"))
        return replace(kept, size=size) if size else None

    def keys(self, values: Query) -> Within:
        """The rows that have one of `values` in its columns."""
        return self.keyed("keys", values.distinct(), values.columns)[1]

    def keyed(
        self, purpose: str, query: Query, key: Columns, among: Node | None = None, *aggregates: Node
    ) -> tuple[Query, Within, list[int]]:
        """As `summed`, with the values of `key` in those of the rows that pass `among`."""
        survey = Survey(query, key, among)
        kept, row = self.gathered(purpose, query, {**survey.outputs, **_named(aggregates)})
        copies = {column: self.names.copy(column) for column in key}
        found = {
            (name, column and copies[column]): answer
            for (name, column), answer in zip(survey.questions, row, strict=False)
        }
        rows = (kept.where(among) if among else kept).select({b: a for a, b in copies.items()})
        within = Within(KeySet(rows, found, self.fetch), tuple(copies.items()))
        return kept, within, [int(total or 0) for total in row[len(found) :]]

    def _read(self, name: str, query: Query) -> Query:
        table = exp.Table(this=exp.to_identifier(name))
        return replace(Query.of(same(query.columns), table), size=query.size)


def _named(aggregates: Sequence[Node]) -> dict[Column, Node]:
    return {Column(f"_total{n}", BIGINT): aggregate for n, aggregate in enumerate(aggregates)}


class Interval:
    """Asks the operators of one plan their questions, and remembers the answers."""

    def __init__(
        self,
        root: Operator,
        steps: Steps,
        changed: Mapping[TableName, Change] | None = None,
        old_clock: Mapping[str, str] | None = None,
        placed: bool = False,
    ) -> None:
        self.steps = steps
        #: Whether the rows of the table that is to be edited can be read with their PLACE, and deleted by it.
        self.placed = placed
        self.changed = changed or {}
        #: The clock expressions whose value has moved, with the value that they had.
        self.old_clock = old_clock or {}
        self._moved = frozenset([*self.changed, *self.old_clock])
        self._readers = Counter(source for operator in walk(root) for source in operator.inputs)
        self._answers: dict[tuple[object, ...], Any] = {}

    def has_changed(self, operator: Operator) -> bool:
        return not self._moved.isdisjoint(operator.reads)

    def is_small(self, operator: Operator) -> bool:
        return all(isinstance(read, str) or read in self.steps.pins.small for read in operator.reads)

    def only_adds(self, operator: Operator) -> bool:
        return not self.has_changed(operator) or self._once(
            lambda: operator.only_adds(self), "adds", operator
        )

    def rows(self, operator: Operator, at: At = At.NEW, within: Within | None = None) -> Query:
        if within and not within.keys.count:
            return Query.empty(operator.columns)
        at = at if self.has_changed(operator) else At.NEW

        def answer() -> Query:
            rows = operator.rows(self, at, within)
            # Spark inlines what is read twice, so a chain of such steps would double at each link.
            shared = within and self._readers[operator] > 1 and not operator.row_wise
            return self.steps.keep("shared rows", rows) if shared else rows

        return self._once(answer, "rows", operator, at, within)

    def changes(self, operator: Operator) -> Query | None:
        def answer() -> Query | None:
            changes = operator.changes(self)
            if changes is None or changes.size is not None or operator.row_wise:
                return changes
            return self.steps.counted("changes", changes)

        return self._once(answer, "changes", operator) if self.has_changed(operator) else None

    def net_changes(self, operator: Operator) -> Query | None:
        """Its changes, or None if they all cancel."""
        changes = self.changes(operator)
        return changes and self._once(lambda: self.steps.counted("changes", netted(changes)), "net", operator)

    def touched(self, operator: Operator, columns: Columns) -> Query | None:
        columns = tuple(dict.fromkeys(columns))
        if operator.row_wise or not operator.traced.issuperset(columns):
            changes = self.changes(operator)
            return changes and changes.pick(columns)

        def answer() -> Query | None:
            values = operator.touched(self, columns)
            if values and self._readers[operator] > 1:
                return self.steps.counted("touched values", by_row(values, columns, {}))
            return values and values.pick(columns)

        return self._once(answer, "touched", operator, columns) if self.has_changed(operator) else None

    def touched_keys(self, operator: Operator, columns: Columns) -> Within | None:
        """What is `touched`, as a key. Each window of a stack asks this of all those below it."""
        values = self.touched(operator, columns)
        return self._once(lambda: self.steps.keys(values), "keys", operator, columns) if values else None

    def values(self, operator: Operator, columns: Columns, within: Within | None) -> Query:
        columns = tuple(dict.fromkeys(columns))
        if operator.row_wise or not operator.traced.issuperset(columns):
            return self.rows(operator, At.NEW, within).pick(columns)
        return self._once(
            lambda: operator.values(self, columns, within).pick(columns), operator, columns, within
        )

    def narrowing(self, operator: Operator, values: Query) -> Within | None:
        """`values` as a key for `operator`, or None where it is as cheap to read all its rows."""
        return self.steps.keys(values) if values.columns and not self.is_small(operator) else None

    def _once(self, answer: Callable[[], T], *question: object) -> T:
        if question not in self._answers:
            if len(self._answers) > _MOST_QUESTIONS * (len(self._readers) + 10):
                raise RecomputeError(
                    "the CTEs read each other so often that following the changes costs more"
                )
            self._answers[question] = answer()
        known: T = self._answers[question]
        return known


def rows_at(root: Operator) -> Query:
    """All the rows of `root`, as one query. Its printer says at which versions."""
    return Interval(root, Steps(_Nowhere(), Pins())).rows(root).pick(root.columns)


class _Nowhere:
    """With no key and no change, no operator runs a step."""

    def printer(self, versions: Mapping[TableName, int | None], clock: Mapping[str, str]) -> Printer:
        return Printer(clock)

    def keep(self, purpose: str, statement: str) -> str:
        raise AssertionError(purpose)

    def fetch(self, statement: str) -> Sequence[Sequence[Any]]:
        raise AssertionError(statement)
