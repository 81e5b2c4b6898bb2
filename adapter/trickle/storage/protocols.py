"""What a refresh asks of the place where tables are kept. Any call may raise `StorageError`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from trickle.config import Config
from trickle.frontier import Frontier, Position
from trickle.operators.interval import Change, Pins, Steps
from trickle.planner.profile import Profile
from trickle.planner.target import Plan, Target
from trickle.records import HistoryEntry
from trickle.sql.catalog import Schema
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.values import Conflict, Gap, Logged, Standing, StorageError, Write
from trickle.syntax.names import TableName
from trickle.syntax.query import Query
from trickle.syntax.types import DataType

if TYPE_CHECKING:
    from trickle.storage.compiled import Compiled

#: The names and types of the columns that are read.
Used = Mapping[str, DataType]


class Version(Protocol):
    """A table as it was at one commit."""

    name: TableName
    position: Position
    #: In bytes.
    size: int
    files: int
    #: Whether reading it whole costs less than narrowing.
    small: bool

    def bases(self) -> Mapping[str, Position]:
        """For a stream table, every table behind it as it has seen them."""

    def followed(self, is_asked: bool) -> Version:
        """With its changes recorded from now on, if the table allows that. Raises `RivalError`.

        Unless that `is_asked` for, a table that may be someone else's is left as it is.
        """

    def profile(self, used: Used) -> Profile: ...

    def logged(self, since: Position | None, used: Used) -> Logged | Gap | None:
        """None if no commit has changed its rows. Reads no row."""

    def changes(self, steps: Steps, logged: Logged, used: Used) -> Change | Gap | None:
        """None if nothing that is `used` has changed."""

    def count_changes(self, since: Position | None, ceiling: int) -> int | None:
        """How many rows came or went; None if that is unknown. Up to `ceiling`, it may be too high."""

    def has_same_rows(self, first: Position, second: Position) -> bool:
        """Whether only upkeep lies between two of its positions."""


class Table(Protocol):
    """A stream table or a stage as it was found. It has no `version` if it is not there."""

    name: TableName
    version: Version | None
    definition: Definition | None
    frontier: Frontier | None
    #: When the frontier was committed.
    written_at: datetime | None
    #: Why the rows may not be those that the frontier stands for.
    distrust: str | None
    #: Where it lies, if this process can see it.
    folder: Path | None

    def columns(self) -> Schema: ...

    def has_places(self, config: Config) -> bool:
        """Whether its rows can be read with their PLACE, and an edit may name them by it."""

    def commit(self, write: Write, frontier: Frontier) -> Committed | Conflict | Gap:
        """The rows and the frontier together, or neither. A gap if it cannot take an edit."""

    def define(self, definition: Definition) -> None: ...


@dataclass(frozen=True)
class Committed:
    table: Table
    inserted: int = 0
    deleted: int = 0
    #: `position` or `merge`, where rows were compared with the table's or added to them.
    writer: str | None = None


class Workspace(Protocol):
    """Runs the steps of one refresh."""

    def steps(self, pins: Pins) -> Steps: ...

    def offer(self, version: Version, columns: Collection[str]) -> None:
        """Says that the steps may read these columns; with none, all."""

    def applying(
        self, plan: Plan, target: Target, logged: Collection[Logged]
    ) -> AbstractContextManager[object]:
        """Inside, it is set up for changes of that size."""


class Store(Protocol):
    state_schema: str
    #: The default of `enable_change_feed`.
    enables_feeds: bool
    #: The fewest rows that a LIMIT keeps in reserve.
    reserve: int

    def refreshing(self, name: TableName) -> AbstractContextManager[object]:
        """Around all the attempts of one refresh."""

    def recover(self, error: StorageError) -> None:
        """Before another attempt, after a fault that may pass."""

    def table(self, name: TableName) -> Table: ...

    def claim(self, name: TableName, definition: Definition | None, full: bool) -> Table:
        """Looked up afresh, to be written under `definition` or its own. Raises `TrickleError`."""

    def drop_stages(self, name: TableName, in_use: Collection[str] = ()) -> None: ...

    def assume(self, definition: Definition) -> None:
        """From here on, reads queries as they were read where `definition` was made."""

    def is_unchanged(self, table: Table, definition: Definition, moment: Moment) -> bool:
        """Whether there is surely nothing to do. Compiles nothing, and reads no row."""

    def compile(self, definition: Definition, known: Frontier | None, moment: Moment) -> Compiled:
        """Pins its sources. `known` is the table's frontier. Raises `TrickleError`."""

    def mirrored(self, reader: TableName, compiled: Compiled, moment: Moment, whole: bool) -> Compiled:
        """With the mirrors of its sources brought up to date; if `whole`, by reading every row."""

    def drop_mirrors(self, reader: TableName) -> None:
        """Those that nobody reads, now that `reader` no longer does."""

    def check(self, query: Query) -> None:
        """Raises if it would refuse `query`."""

    def read_clock(self, expressions: Mapping[str, str]) -> dict[str, str]: ...

    def workspace(self, compiled: Compiled, table: Table) -> AbstractContextManager[Workspace]: ...

    def standings(self) -> Mapping[TableName, Standing]: ...

    def update(self, name: TableName, **changes: Any) -> Standing: ...

    def readers(self, name: TableName) -> list[TableName]: ...

    def record(self, entry: HistoryEntry) -> None: ...
