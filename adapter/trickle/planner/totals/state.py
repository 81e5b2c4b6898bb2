"""The columns that a group stores, and how its old state and that of the changed rows combine.

The combination runs over up to three rows for each group, told apart by PART. Where it cannot be sure of a
value it raises a *doubt*, and the group is reread.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from trickle.operators.calls import Call
from trickle.syntax.expressions import Operand, call, cast, sql
from trickle.syntax.nodes import Column, Names, Node
from trickle.syntax.printer import text
from trickle.syntax.types import BIGINT, INT, DataType

PART = Column("_part", INT)
OLD, CAME, GONE = 0, 1, 2


@dataclass(frozen=True)
class Total:
    """A stored aggregate."""

    column: Column
    #: Its value after the change, as an aggregate over the parts.
    new: Node

    def of(self, part: int) -> Node:
        return of_part(self.column, part)


def of_part(value: Operand, part: int) -> Node:
    return sql("max(case when p = n then x end)", p=PART, n=part, x=value)


def signed(value: Operand) -> Node:
    return sql("case when p = gone then -x else x end", p=PART, gone=GONE, x=value)


class State:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._totals: dict[tuple[str, str], Total] = {}
        #: How each column is computed from a group's rows.
        self.calls: dict[Column, Call] = {}
        #: The columns that are also computed for the rows that came, and for those that went.
        self.partial: dict[Column, Node] = {}
        self.combined: dict[Column, Node] = {}
        self.doubts: list[Node] = []
        self.rows = self.count(sql("1")).column

    @property
    def stems(self) -> dict[Column, str]:
        """What each column of state is kept as."""
        return {total.column: stem for (stem, _), total in self._totals.items()}

    def total(self, stem: str, aggregate: Node, type: DataType, combine: Callable[[Column], Node]) -> Total:
        """The state column for `aggregate`. `combine` is called once, however many results need it."""
        identity = (stem, text(aggregate))
        if identity not in self._totals:
            column = self._names.column(stem, type)
            self.partial[column] = aggregate
            self.result(column, Call(aggregate, None, type), combine(column))
            self._totals[identity] = Total(column, self.combined[column])
        return self._totals[identity]

    def result(self, column: Column, aggregate: Call, new: Node) -> None:
        self.calls[column], self.combined[column] = aggregate, cast(new, column.type)

    def doubt(self, count: Total, condition: Node) -> None:
        """Reread the group if `condition` holds or is unknown, unless `count` says that it has no values."""
        self.doubts.append(sql("n > 0 and coalesce(c, true)", n=count.new, c=condition))

    def count(self, value: Node) -> Total:
        return self.total("count", call("count", value), BIGINT, lambda n: call("sum", signed(n)))
