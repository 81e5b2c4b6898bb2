"""What a mirror asks of the source that it copies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from pyspark.sql import DataFrame

from trickle.delta import writes
from trickle.frontier import Position
from trickle.operators.interval import Steps
from trickle.spark.lake import Lake
from trickle.syntax.expressions import read_value
from trickle.syntax.names import TableName, quote_name
from trickle.syntax.nodes import Column, Pinned, Verbatim
from trickle.syntax.query import Query


@dataclass(frozen=True)
class Copy:
    """A mirror that is about to be written."""

    lake: Lake
    name: TableName
    #: The source's columns that it keeps.
    names: Mapping[Column, str]
    #: All its columns, in order. One that it no longer keeps is filled with NULL.
    layout: tuple[str, ...]
    steps: Steps
    views: ExitStack

    def of(self, item: str) -> Query:
        """The kept columns of a FROM item."""
        return Query.of({c: read_value(name, c.type) for c, name in self.names.items()}, Verbatim(this=item))

    def held(self) -> Query:
        return Query.of(
            {c: read_value(name, c.type) for c, name in self.names.items()}, Pinned(this=self.name)
        )

    def view(self, rows: DataFrame) -> str:
        return self.views.enter_context(self.lake.shown("source", rows))

    def select(self, item: str, more: Mapping[str, str] | None = None) -> str:
        """A FROM item as the mirror stores it. `more` has the values of the mirror's own columns."""
        values = {**{name: quote_name(name) for name in self.names.values()}, **(more or {})}
        listed = (f"{values.get(name, 'NULL')} AS {quote_name(name)}" for name in self.layout)
        return f"SELECT {', '.join(listed)} FROM {item}"


@dataclass(frozen=True)
class Update:
    """What brings a mirror up to its source."""

    #: None if no row differs.
    statement: writes.Statement | None = None
    #: How many rows come or go. It may take a job to count them.
    count: Callable[[], int] = int
    #: Whether all of the source was read to find that out.
    read_whole: bool = False


class Origin(ABC):
    """A kind of source."""

    #: What the mirror keeps beside each row, with the types.
    own_columns: ClassVar[Mapping[str, str]] = {}

    def __init__(self, lake: Lake, name: TableName) -> None:
        self.lake, self.name = lake, name

    @abstractmethod
    def position(self) -> Position | None:
        """Where it stands, found without reading a row. None if only its rows can tell."""

    @abstractmethod
    def load(self, copy: Copy, now: Position | None) -> writes.Statement:
        """Overwrites the mirror."""

    @abstractmethod
    def update(self, copy: Copy, since: Position | None, now: Position | None) -> Update:
        """With no `since`, nothing that spares reading is relied on."""

    def traits(self, columns: Collection[str]) -> tuple[object, ...]:
        """Readers share a mirror only if these are the same for the `columns` that each of them reads."""
        return ()

    def can_stand_in(self, columns: Collection[str], scans: int) -> bool:
        """Whether a copy of `columns` gives the same rows to a query that has so many `scans` of it."""
        return True

    def needs(self) -> tuple[str, ...]:
        """The columns that the mirror keeps whether or not anyone reads them."""
        return ()

    def changed_at(self, since: Position | None) -> datetime | None:
        """When it first changed after `since`; with none, when it last changed. None if that is unknown."""
        return None

    def fault(self) -> tuple[str, str] | None:
        """What keeps some of its rows from every query, and the statement that mends it."""
        return None
