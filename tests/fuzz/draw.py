"""The state of one query's generation, and the choices that all of its parts make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from tests.fuzz.constructs import CORE
from tests.fuzz.data import Source
from tests.fuzz.tree import Expr, Named, Node, Query, Type


@dataclass
class Draw:
    rng: Random
    constructs: frozenset[str]
    sources: Sequence[Source]
    #: How many more joins and nested queries there may be. It bounds the size of query and result.
    budget: int
    #: Draws a whole query. Queries and their parts nest in each other, and this unties the imports.
    query: Callable[[Draw], Query]
    #: Where the sources are.
    schema: str
    view_prefix: str = ""
    ctes: list[Named] = field(default_factory=list)
    names: int = 0

    def chance(self, probability: float, construct: str | None = None) -> bool:
        return (construct is None or self.allows(construct)) and self.rng.random() < probability

    def allows(self, construct: str) -> bool:
        return construct in CORE or construct in self.constructs

    def spend(self, probability: float, construct: str | None = None) -> bool:
        """Whether to grow the query here."""
        if self.budget <= 0 or not self.chance(probability, construct):
            return False
        self.budget -= 1
        return True

    def construct(self, weights: Mapping[str, float]) -> str | None:
        """One of the constructs that are allowed."""
        names = [name for name in weights if self.allows(name)]
        return self.rng.choices(names, [weights[name] for name in names])[0] if names else None

    def some(self, options: Sequence, least: int, most: int) -> list:
        return self.rng.sample(options, min(len(options), self.rng.randint(least, most)))

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"


@dataclass(frozen=True)
class Relation:
    """A FROM clause, and the columns that it puts in scope."""

    node: Node
    columns: tuple[Expr, ...]
    #: The columns under their qualified names, which a subquery's own columns cannot hide.
    qualified: tuple[Expr, ...]
    #: Set when it is a single table or subquery, so that `*` gives exactly `columns`.
    alias: str | None = None


def of_type(columns: Iterable[Expr], *types: Type) -> list[Expr]:
    return [column for column in columns if column.type in types]
