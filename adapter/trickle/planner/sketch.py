"""The steps of a refresh, without running any."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trickle.operators.interval import Pins, Row, Steps
from trickle.operators.weights import WEIGHT
from trickle.syntax.expressions import call, function_name
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Node
from trickle.syntax.printer import Printer, text
from trickle.syntax.query import Query


class Sketch(Steps):
    """Answers as for an ordinary change: rows came and went, no group is in doubt, a loop runs once.

    Only a run finds the keys, so no scan has the ranges by which it will skip files.
    """

    def __init__(self, pins: Pins, printer: Printer, note: Callable[[str, str], object]) -> None:
        """`note` is told the purpose and SQL of each step."""
        self._notebook = _Notebook(printer, note)
        super().__init__(self._notebook, pins)

    def fetch(self, query: Query) -> Sequence[Row]:
        return [[None]]

    def totals(self, rows: Query, *aggregates: Node) -> list[int]:
        return [*map(_ordinary, aggregates)]

    def gathered(self, purpose: str, query: Query, outputs: Mapping[Column, Node]) -> tuple[Query, Row]:
        kept = self.keep(purpose, query)
        if purpose == "pending levels" and self._notebook.purposes.count(purpose) % 2 == 0:
            return kept, [0] * len(outputs)
        return kept, [_ordinary(node) if column.type.integral else None for column, node in outputs.items()]


def _ordinary(total: Node) -> int:
    return -1 if text(total) == text(call("min", WEIGHT)) else int(function_name(total) != "count_if")


class _Notebook:
    def __init__(self, printer: Printer, note: Callable[[str, str], object]) -> None:
        self._printer, self._note = printer, note
        self.purposes: list[str] = []

    def printer(self, versions: Mapping[TableName, int | None], clock: Mapping[str, str]) -> Printer:
        return self._printer

    def keep(self, purpose: str, statement: str) -> str:
        name = f"_step{len(self.purposes)}"
        self.purposes.append(purpose)
        self._note(f"{name}, {purpose}", statement)
        return name

    def fetch(self, statement: str) -> Sequence[Sequence[Any]]:
        raise AssertionError(statement)
