"""Columns, and the sqlglot nodes that we add to its own."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from typing import TypeAlias

from sqlglot import exp

from trickle.syntax.types import BIGINT, DataType

Node: TypeAlias = exp.Expr


@dataclass(frozen=True, eq=False)
class Column:
    """A column of an operator. Its name is unique in the plan, so no SQL needs a table alias."""

    name: str
    type: DataType

    def __deepcopy__(self, memo: object) -> Column:
        return self


#: Where a stored row lies. No two rows of one version of a table share a value.
PLACE = Column("_trickle_place", BIGINT)


class Names:
    """Makes columns whose names differ from all others of the same `series`."""

    def __init__(self, series: str = "") -> None:
        self._series = series
        self._numbers = itertools.count(1)
        self.issued: set[str] = set()

    def name(self, stem: str) -> str:
        readable = re.sub(r"^[^a-z]+|[^a-z0-9_]|_[a-z]?\d+$", "", stem.lower())[:24] or "c"
        name = f"{readable}_{self._series}{next(self._numbers)}"
        self.issued.add(name)
        return name

    def column(self, stem: str, type: DataType) -> Column:
        return Column(self.name(stem), type)

    def copy(self, column: Column) -> Column:
        return self.column(column.name, column.type)


class Ref(exp.Expression):
    """A use of the `Column` in `this`."""


class Verbatim(exp.Expression):
    """Text that is printed as it stands: a literal, a type or a keyword."""


class Phrase(exp.Expression):
    """Nodes printed with spaces between them, such as `year FROM day`."""

    arg_types = {"expressions": True}  # noqa: RUF012


class Clock(exp.Expression):
    """The expression in `this`, of type `to`, reads the clock and nothing else."""

    arg_types = {"this": True, "to": True}  # noqa: RUF012


class Volatile(exp.Expression):
    """The expression in `this` gives another value each time. `label` names it for the user."""

    arg_types = {"this": True, "label": True}  # noqa: RUF012


class Use(exp.Expression):
    """A FROM item: the `Query` in `this`."""


class Pinned(exp.Expression):
    """A FROM item: the `TableName` in `this`, at its pinned version.

    Rows without one of the `sought` values in each of those columns may be left out. If it is `placed`, it
    also has the column PLACE.
    """

    arg_types = {"this": True, "sought": False, "placed": False}  # noqa: RUF012
