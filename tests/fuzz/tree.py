"""A query as a tree of templates. Each node has one text for Spark and one, of equal meaning, for DuckDB."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto


class Type(Enum):
    """What a value may be used for."""

    INTEGER = auto()
    STRING = auto()
    BOOLEAN = auto()
    DATE = auto()
    #: Only exact binary fractions, so that sums do not depend on their order.
    DOUBLE = auto()
    DECIMAL = auto()
    #: Never sorted or compared: the engines order NULL elements differently.
    ARRAY = auto()
    STRUCT = auto()
    BINARY = auto()
    #: Spark cannot compare these two, so they are only handed on, or read by a function.
    MAP = auto()
    VARIANT = auto()
    #: A double that may be -0.0. It is treated like a map, since a group could show either zero.
    SIGNED = auto()
    #: Depends on rounding, so it is only ever handed on to the output.
    INEXACT = auto()
    #: A predicate in a place where NULL counts as false.
    CONDITION = auto()


NUMBERS = (Type.INTEGER, Type.DOUBLE, Type.DECIMAL)
ORDERED = (*NUMBERS, Type.STRING, Type.BOOLEAN, Type.DATE)
EXACT = (*ORDERED, Type.ARRAY, Type.STRUCT, Type.BINARY)
HANDED_ON = (Type.INEXACT, Type.MAP, Type.VARIANT, Type.SIGNED)


@dataclass(frozen=True, eq=False)
class Node:
    """`{0}`, `{1}`... in a template stand for the parts. With no `duck`, both engines read `spark`."""

    spark: str
    parts: tuple[Node, ...] = ()
    duck: str | None = None
    uses: tuple[str, ...] = ()

    @property
    def spark_sql(self) -> str:
        return self.spark.format(*[part.spark_sql for part in self.parts])

    @property
    def duck_sql(self) -> str:
        template = self.spark if self.duck is None else self.duck
        return template.format(*[part.duck_sql for part in self.parts])

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents first."""
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.parts))

    def substitute(self, old: Node, new: Node) -> Node:
        """The tree with `new` in every place that holds `old`. Shared nodes stay shared."""
        done = {old: new}

        def visit(node: Node) -> Node:
            if node not in done:
                parts = tuple(map(visit, node.parts))
                done[node] = node if parts == node.parts else replace(node, parts=parts)
            return done[node]

        return visit(self)

    def using(self, *constructs: str):
        return replace(self, uses=(*self.uses, *constructs))


@dataclass(frozen=True, eq=False, kw_only=True)
class Expr(Node):
    type: Type
    #: The name of a column, or of an item in a select list.
    name: str | None = None
    #: Whether a part of the same type could stand in its place. An aggregate's argument could not.
    reducible: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Query(Node):
    columns: tuple[tuple[str, Type], ...]


@dataclass(frozen=True, eq=False)
class Table(Node):
    """A source, under its name."""


@dataclass(frozen=True, eq=False)
class Join(Node):
    """A FROM clause that is still one when cut down to its first part."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Named(Node):
    """A CTE or a view. Spark reads its name; DuckDB reads its body, the only part, in place."""

    view: bool = False
    recursive: bool = False

    @property
    def spark_sql(self) -> str:
        return self.spark


@dataclass(frozen=True, eq=False, kw_only=True)
class Items(Node):
    """A clause that may lose parts down to `least`. With none, its keyword goes too."""

    separator: str = ", "
    least: int = 0

    @property
    def spark_sql(self) -> str:
        return self._joined([part.spark_sql for part in self.parts])

    @property
    def duck_sql(self) -> str:
        return self._joined([part.duck_sql for part in self.parts])

    def _joined(self, texts: list[str]) -> str:
        return self.spark + self.separator.join(texts) if texts else ""


NOTHING = Node("")


def fixed(parts: Iterable[Node], keyword: str = "") -> Items:
    """A list that needs every one of its parts."""
    parts = tuple(parts)
    return Items(keyword, parts, least=len(parts))


def conjunction(keyword: str, conditions: Iterable[Node], least: int = 0) -> Items:
    return Items(keyword, tuple(conditions), separator=" and ", least=least)


def statement(query: Node) -> str:
    """The Spark text of a query, with the CTEs that it reads before it."""
    ctes = [named for named in definitions(query, enter_views=False) if not named.view]
    if not ctes:
        return query.spark_sql
    keyword = "with recursive" if any(cte.recursive for cte in ctes) else "with"
    bodies = ", ".join(f"{cte.spark} as ({cte.parts[0].spark_sql})" for cte in ctes)
    return f"{keyword} {bodies} {query.spark_sql}"


def definitions(node: Node, enter_views: bool) -> list[Named]:
    """The CTEs and views under a node, each after those that it reads."""
    found: dict[str, Named] = {}

    def visit(node: Node) -> None:
        if enter_views or not (isinstance(node, Named) and node.view):
            for part in node.parts:
                visit(part)
        if isinstance(node, Named):
            found.setdefault(node.spark, node)

    visit(node)
    return list(found.values())
