"""A query with its sources and the changes that they go through."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from random import Random

from tests.duck.catalog import SCHEMA
from tests.fuzz import queries
from tests.fuzz.constructs import ALL, ON_SPARK
from tests.fuzz.data import FIRST_DAY, Round, Source, draw_rounds, draw_sources, literal
from tests.fuzz.draw import Draw
from tests.fuzz.functions import with_python_call
from tests.fuzz.tree import Node, Table, definitions, statement


@dataclass(frozen=True)
class Scenario:
    seed: int
    sources: tuple[Source, ...]
    query: Node
    rounds: tuple[Round, ...]
    #: The date of the first build.
    today: date = FIRST_DAY

    @cached_property
    def spark_sql(self) -> str:
        return statement(self.query)

    @cached_property
    def views(self) -> dict[str, str]:
        """The name and Spark text of each view, in an order in which they can be created."""
        named = definitions(self.query, enter_views=True)
        return {each.spark: statement(each.parts[0]) for each in named if each.view}

    @cached_property
    def constructs(self) -> frozenset[str]:
        return _constructs(self.query)

    @property
    def duck_sql(self) -> str:
        """The oracle at the first build. It reads the sources only, and gives the answer that Spark gives."""
        return self.duck_sql_on(self.today)

    def duck_sql_on(self, today: date) -> str:
        return self._duck_sql.replace("current_date()", literal(today))

    @cached_property
    def _duck_sql(self) -> str:
        return self.query.duck_sql


def generate(seed: int, constructs: frozenset[str] = ALL) -> Scenario:
    """The scenario of a seed. `constructs` says which may be used besides those of CORE."""
    rng = Random(seed)
    sources = draw_sources(rng, constructs)
    query = _query(rng, constructs, sources, SCHEMA, "")
    sources = sources_read(query, sources)
    return Scenario(seed, sources, query, draw_rounds(rng, sources, clock="clock" in _constructs(query)))


def generate_group(seed: int, size: int, schema: str = SCHEMA) -> list[Scenario]:
    """Scenarios that differ only in their queries, for Spark, where writes are dear.

    Their clock stands still, and their views have different names.
    """
    rng = Random(seed)
    sources = draw_sources(rng, ON_SPARK)
    rounds = draw_rounds(rng, sources, clock=False)
    return [
        Scenario(seed, sources, _query(rng, ON_SPARK, sources, schema, f"q{at}_"), rounds)
        for at in range(size)
    ]


def sources_read(query: Node, sources: Iterable[Source]) -> tuple[Source, ...]:
    names = {node.spark for node in query.walk() if isinstance(node, Table)}
    return tuple(source for source in sources if source.name in names)


def _query(
    rng: Random, constructs: frozenset[str], sources: tuple[Source, ...], schema: str, view_prefix: str
) -> Node:
    budget = rng.choice((1, 2, 2, 3, 3, 4, 5))
    draw = Draw(rng, constructs, sources, budget, queries.query, schema, view_prefix)
    return with_python_call(draw, queries.query(draw))


def _constructs(query: Node) -> frozenset[str]:
    return frozenset(construct for node in query.walk() for construct in node.uses)
