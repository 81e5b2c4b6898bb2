"""Prints queries and expressions as Spark SQL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sqlglot import exp
from sqlglot.errors import ErrorLevel
from sqlglot.generator import Generator

from trickle.syntax.names import TableName, has_variable, quote_name
from trickle.syntax.nodes import Clock, Node, Phrase, Pinned, Ref, Use, Verbatim, Volatile

if TYPE_CHECKING:
    from trickle.syntax.query import Query


def text(node: Node) -> str:
    """An expression as SQL. Expressions with the same text have the same meaning."""
    return Printer().sql(node)


class Printer(Generator):
    """Prints each table by its name, and each clock expression as its value in `clock`."""

    TRANSFORMS = {  # noqa: RUF012
        **Generator.TRANSFORMS,
        Ref: lambda self, node: node.this.name,
        Verbatim: lambda self, node: self.verbatim(node.this),
        Phrase: lambda self, node: " ".join(map(self.sql, node.expressions)),
        Volatile: lambda self, node: self.sql(node.this),
        Clock: lambda self, node: self.clock.get(text(node.this)) or self.sql(node.this),
        Use: lambda self, node: self.use(node.this),
        Pinned: lambda self, node: self.narrowed(
            node.this, node.args.get("sought") or {}, bool(node.args.get("placed"))
        ),
        exp.IntDiv: lambda self, node: self.binary(node, "DIV"),
        exp.RegexpLike: lambda self, node: self.binary(node, "RLIKE"),
        exp.NullSafeEQ: lambda self, node: self.binary(node, "<=>"),
        exp.NullSafeNEQ: lambda self, node: self.binary(node, "IS DISTINCT FROM"),
    }
    IGNORE_NULLS_IN_FUNC = False
    MULTI_ARG_DISTINCT = True
    NORMALIZE_EXTRACT_DATE_PARTS = False
    WRAP_DERIVED_VALUES = True

    def __init__(self, clock: Mapping[str, str] | None = None) -> None:
        super().__init__(dialect="spark", unsupported_level=ErrorLevel.IMMEDIATE, comments=False)
        self.clock = clock or {}
        self._named: dict[Query, str] = {}

    def statement(self, query: Query) -> str:
        """`query` as one SELECT. What it reads twice is written once, in a WITH clause."""
        uses: Counter[Query] = Counter()
        order: list[Query] = []

        def visit(inner: Query) -> None:
            uses[inner] += 1
            if uses[inner] == 1:
                for source in inner.inputs:
                    visit(source)
                order.append(inner)

        visit(query)
        self._named = {}
        clauses: list[str] = []
        for shared in order:
            if uses[shared] > 1 and shared.inputs:
                clauses.append(f"_with{len(clauses)} AS ({self.sql(shared.node)})")
                self._named[shared] = f"_with{len(clauses) - 1}"
        return (f"WITH {', '.join(clauses)} " if clauses else "") + self.sql(query.node)

    def use(self, query: Query) -> str:
        if query in self._named:
            return f"(SELECT * FROM {self._named[query]})"
        return f"({self.sql(query.node)})"

    def pinned(self, table: TableName) -> str:
        return table.sql

    def narrowed(self, table: TableName, sought: Mapping[str, Any], placed: bool) -> str:
        return self.pinned(table)

    def verbatim(self, words: str) -> str:
        return words

    def identifier_sql(self, expression: exp.Identifier) -> str:
        return quote_name(expression.name) if expression.quoted else expression.name

    def column_sql(self, expression: exp.Column) -> str:
        parts = [part.name for part in expression.parts]
        return quote_name(*parts) if any(map(has_variable, parts)) else super().column_sql(expression)

    def dot_sql(self, expression: exp.Dot) -> str:
        if isinstance(expression.expression, exp.Identifier) and has_variable(expression.name):
            return f"({self.sql(expression, 'this')}).{self.sql(expression, 'expression')}"
        return super().dot_sql(expression)

    def cte_sql(self, expression: exp.CTE) -> str:
        most = self.sql(expression, "most_levels")
        limit = most and f" MAX RECURSION LEVEL {most}"
        return f"{self.sql(expression, 'alias')}{limit} AS {self.wrap(expression)}"

    def hint_sql(self, expression: exp.Hint) -> str:
        return f" /*+ {self.expressions(expression, flat=True)} */"

    def is_sql(self, expression: exp.Is) -> str:
        return self.binary(expression, "IS NOT" if expression.args.get("negate") else "IS")
