"""`explode` and the other generators."""

from __future__ import annotations

from dataclasses import dataclass, replace

from trickle.operators.operator import Columns, Linear, derived, listed
from trickle.syntax.nodes import Node
from trickle.syntax.printer import text
from trickle.syntax.query import Query


@dataclass(frozen=True, eq=False, repr=False)
class Generate(Linear):
    generator: Node
    outputs: Columns
    #: Whether a row for which nothing is generated stays, with NULLs.
    outer: bool = False

    @derived
    def columns(self) -> Columns:
        return self.input.columns + self.outputs

    @derived
    def expressions(self) -> tuple[Node, ...]:
        return (self.generator,)

    def describe(self) -> str:
        return f"Generate {'OUTER ' * self.outer}{text(self.generator)} AS {listed(self.outputs)}"

    def apply(self, rows: Query) -> Query:
        return rows.generate(self.generator, self.outputs, self.outer)


@dataclass(frozen=True, eq=False, repr=False)
class Expand(Generate):
    """An expression that Spark's analyzer turns into any number of rows, as it does with `window()`."""

    def apply(self, rows: Query) -> Query:
        return replace(rows.extend({self.outputs[0]: self.generator}), size=None)
