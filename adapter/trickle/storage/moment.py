"""Versions that several refreshes share, so that they all see a source at one moment."""

from __future__ import annotations

import uuid
from typing import Protocol, Self, TypeVar

from trickle.frontier import Position
from trickle.syntax.names import TableName


class _Rewindable(Protocol):
    @property
    def name(self) -> TableName: ...

    @property
    def position(self) -> Position: ...

    def back_at(self, position: Position) -> Self | None:
        """None if a query that is compiled for it could not read it there."""


T = TypeVar("T", bound=_Rewindable)


class Moment:
    """A table is pinned at its first use."""

    def __init__(self, run: str | None = None) -> None:
        #: The moments of one run share a single read of a source that has no versions.
        self.run = run or uuid.uuid4().hex
        self._positions: dict[TableName, Position] = {}

    def applied_to(self, latest: T) -> T:
        pinned = latest.back_at(self._positions.setdefault(latest.name, latest.position)) or latest
        self._positions[latest.name] = pinned.position
        return pinned

    def has(self, table: TableName) -> bool:
        return table in self._positions

    def release(self, table: TableName) -> None:
        """To be called when `table` has been written."""
        self._positions.pop(table, None)
