"""How far a stream table is behind its sources."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from time import monotonic

from trickle.backend.unchanged import Lookout
from trickle.delta.commits import Commit
from trickle.delta.snapshot import Snapshot, snapshot
from trickle.delta.stored import Stored
from trickle.frontier import Position
from trickle.sources.mirror import Mirror
from trickle.spark.clock import type_of
from trickle.spark.failures import SparkError
from trickle.spark.faults import Fault
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.definition import Definition
from trickle.storage.moment import Moment
from trickle.storage.values import Standing
from trickle.syntax.names import TableName

#: In seconds, for one who asks after each pass of a scheduler.
_LISTED_EVERY = 30


@dataclass(frozen=True)
class Lag:
    """How far a table is behind one source."""

    source: str
    #: The source or its mirror. None if it is gone, or is neither Delta nor mirrored.
    table: Snapshot | None
    position: Position
    #: The commits that changed its data, oldest first; None if they cannot be followed from the position.
    commits: list[Commit] | None
    #: When the oldest change that waits was made, where that is known.
    since: datetime | None = None
    #: Why the feed does not tell what those commits did.
    broken: str | None = None
    mirror: Mirror | None = None
    #: Whether the source has changes that its mirror lacks, or may have.
    unread: bool = False

    @property
    def pending(self) -> bool:
        return self.commits is None or bool(self.commits) or self.unread

    def waits_from(self, refreshed: datetime | None) -> datetime | None:
        """A file that is moved into place keeps its time, which may lie before the last refresh."""
        is_too_early = (
            self.since and refreshed and not self.commits and self.unread and self.since < refreshed
        )
        return refreshed if is_too_early else self.since or refreshed

    @property
    def rows(self) -> int | None:
        """About how many wait."""
        return None if self.commits is None or self.unread else sum(commit.rows for commit in self.commits)


class Lags:
    """Reads each source once, however many tables share it."""

    def __init__(self, lake: Lake, state: State, earlier: Lags | None = None) -> None:
        """The commits that `earlier` has read are not read again."""
        self._lake, self._state, self._lookout = lake, state, Lookout(lake, Moment())
        self._sources: dict[str, Snapshot | None] = {}
        #: What was found of each mirror's source, while the mirror was at a position. A listing is dear.
        self._mirrors: dict[object, tuple[Mirror | None, bool, datetime | None]] = {}
        self._listed_at = monotonic()
        if earlier and self._listed_at - earlier._listed_at < _LISTED_EVERY:
            self._mirrors, self._listed_at = earlier._mirrors, earlier._listed_at
        self._upstream: dict[str, datetime | None] = {}
        #: For a position, the commits after it.
        self._backlogs: dict[object, list[Commit]] = {}
        self._earlier = earlier._backlogs if earlier else {}

    def of(self, table: Stored, standing: Standing) -> Iterator[Lag]:
        positions = table.frontier.sources if table.frontier else {}
        for name in standing.sources:
            position = positions.get(name, Position(None, None))
            mirror, unread, since = self._mirror(position.mirror) if position.mirror else (None, False, None)
            source = self._source(position.mirror or name)
            commits = self._backlog(source, position) if source else None
            if position.mirror and source and mirror is None:
                yield Lag(name, None, position, None)
            elif commits is not None:
                breaks = [commit.breaks(name, position.columns) for commit in commits]
                commits = [c for c, broken in zip(commits, breaks, strict=True) if c.changes_data or broken]
                broken = next(filter(None, breaks), None)
                yield Lag(
                    name,
                    source,
                    position,
                    commits,
                    commits[0].at if commits else since,
                    broken,
                    mirror,
                    unread,
                )
            else:
                yield Lag(
                    name, source, position, None, _first_after(source, table.commit) if source else None
                )

    def waits(
        self, table: Stored, definition: Definition, standing: Standing, refreshed: datetime | None = None
    ) -> dict[str, datetime | None]:
        """All that the table itself is behind, and from when on at the earliest."""
        refreshed = refreshed or (table.commit.at if table.commit and table.is_built else None)
        waits = {lag.source: lag.waits_from(refreshed) for lag in self.of(table, standing) if lag.pending}
        return {**waits, **(self._other_waits(table, definition, refreshed) if refreshed else {})}

    def all_waits(
        self, table: Stored, definition: Definition, standing: Standing, refreshed: datetime | None = None
    ) -> dict[str, datetime | None]:
        """With each source that is a stream table, and is behind itself."""
        waits = self.waits(table, definition, standing, refreshed)
        for name in standing.sources:
            if since := self._behind_since(name):
                waits[name] = min(since, waits.get(name) or since)
        return waits

    @cached_property
    def _standings(self) -> Mapping[TableName, Standing]:
        return self._state.status.all(self._lake)

    def _behind_since(self, name: str) -> datetime | None:
        if name not in self._upstream:
            self._upstream[name] = None
            standing, source = self._standings.get(TableName.parse(name)), self._source(name)
            if standing and source and (table := Stored.of(source)).definition:
                waits = self.all_waits(table, table.definition, standing)
                self._upstream[name] = min(filter(None, waits.values()), default=None)
        return self._upstream[name]

    def _source(self, name: str) -> Snapshot | None:
        """One whose files are lost counts as gone, and must not hide the state of the others."""
        if name not in self._sources:
            try:
                self._sources[name] = snapshot(self._lake, TableName.parse(name))
            except SparkError as error:
                if not error.refused:
                    raise
                self._sources[name] = None
        return self._sources[name]

    def _mirror(self, name: str) -> tuple[Mirror | None, bool, datetime | None]:
        """With whether its source may be ahead of it, and since when. A source that fails counts as gone."""
        table = self._source(name)
        key = name, table.version if table else None
        if key not in self._mirrors:
            try:
                mirror = Mirror.named(self._lake, name)
                unread = bool(mirror and not mirror.is_current())
                self._mirrors[key] = mirror, unread, mirror.unread_since() if mirror and unread else None
            except SparkError as error:
                if error.fault in (Fault.SPARK_ENDED, Fault.SESSION_LOST, Fault.CANCELLED):
                    raise
                self._mirrors[key] = None, False, None
        return self._mirrors[key]

    def _backlog(self, source: Snapshot, position: Position) -> list[Commit] | None:
        key = position.id, position.version, position.commit
        known = self._backlogs.get(key) or self._earlier.get(key, [])
        last = (
            Position(position.id, known[-1].version, commit=known[-1].actions.digest) if known else position
        )
        newer = source.after(last)
        if not isinstance(newer, list):
            return None
        self._backlogs[key] = known + newer
        return self._backlogs[key]

    def _other_waits(self, table: Stored, definition: Definition, refreshed: datetime) -> dict[str, datetime]:
        """What else than a source's commit the table is behind, and from when on at the earliest."""
        frontier, waits = table.frontier, {}
        if table.intruder:
            waits["a write by someone else"] = table.intruder.at
        if frontier is None:
            return waits
        if not frontier.repeatable and not frontier.sources:
            waits["sources that cannot be watched"] = refreshed
        try:
            moved = self._lookout.moved(frontier, definition)
        except SparkError as error:
            if not error.refused:
                raise
            moved = ["a view or function that is gone"]
        midnight = datetime.combine(refreshed.date() + timedelta(days=1), time(), UTC)
        for name in moved:
            is_date = name in frontier.clock and type_of(frontier.clock[name]) == "date"
            waits["the clock" if name in frontier.clock else name] = midnight if is_date else refreshed
        return waits


def _first_after(source: Snapshot, read: Commit | None) -> datetime | None:
    """The time of its oldest commit that is later than the reader's own."""
    times = (commit.at for commit in source.commits())
    return min(itertools.takewhile(lambda at: read is None or at > read.at, times), default=None)
