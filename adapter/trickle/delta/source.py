"""A Delta table as a refresh reads it: one version, and the changes that led there."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from urllib.parse import unquote

from trickle.delta import writes
from trickle.delta.commits import Commit
from trickle.delta.direct import DirectTable, direct
from trickle.delta.direct_feed import feed_rows
from trickle.delta.feed import feed_of, read_feed
from trickle.delta.file_changes import FileChanges
from trickle.delta.printer import at_version
from trickle.delta.sampling import profile
from trickle.delta.shared_feed import shared_feed
from trickle.delta.snapshot import FEED, Snapshot, snapshot
from trickle.delta.spared import bearing_on, feed_settings, only_of
from trickle.delta.stored import Stored
from trickle.delta.versions import compare_versions, count_difference
from trickle.frontier import Position
from trickle.operators.interval import Change, Steps
from trickle.operators.operator import derived
from trickle.planner.profile import Profile
from trickle.records import Cause
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.spark.paths import bare
from trickle.storage import locks
from trickle.storage.definition import PROPERTY
from trickle.storage.protocols import Used
from trickle.storage.values import Gap, Logged, RivalError

_log = logging.getLogger(__name__)

#: A change of more rows than this is read by each of its readers, and not kept for the next.
_MOST_SHARED = 500_000
# The feed passes through Java objects, and the older classes lack ten days of October 1582.
_WHOLE_CALENDAR = {"spark.sql.datetime.java8API.enabled": "true"}


class DeltaVersion:
    def __init__(self, lake: Lake, table: Snapshot) -> None:
        self._lake, self.snapshot = lake, table
        self.name, self.position = table.name, table.position
        self.size, self.files, self.small = table.size, table.files, table.small

    @derived
    def direct(self) -> DirectTable | None:
        return direct(self._lake, self.snapshot)

    def bases(self) -> Mapping[str, Position]:
        frontier = Stored.of(self.snapshot).frontier if PROPERTY in self.snapshot.properties else None
        return frontier.bases if frontier else {}

    def followed(self, is_asked: bool) -> DeltaVersion:
        lake, name = self._lake, self.name
        if self.snapshot.has_feed or not (is_asked or self._is_in_warehouse()):
            return self
        with locks.turn(name, quietly=True):
            latest = snapshot(lake, name)
            if latest and not latest.has_feed:
                try:
                    lake.run(writes.set_properties(name, {FEED: "true"}))
                    _log.info("Turned on the change feed of %s.", name)
                except SparkError as error:
                    _log.warning("Could not turn on the change feed of %s: %s", name, error)
                latest = snapshot(lake, name)
        # The query was compiled for the columns that it had.
        between = latest.after(self.position) if latest else None
        if latest is None or not isinstance(between, list) or any(commit.reshapes for commit in between):
            raise RivalError
        return DeltaVersion(lake, latest)

    def _is_in_warehouse(self) -> bool:
        """A table elsewhere may well be someone else's."""
        warehouse = bare(self._lake.setting("spark.sql.warehouse.dir")).rstrip("/")
        return bare(self.snapshot.location).startswith((f"{warehouse}/", f"{unquote(warehouse)}/"))

    def profile(self, used: Used) -> Profile:
        return profile(self._lake, self.snapshot, used, has_index=self.direct is not None)

    def logged(self, since: Position | None, used: Used) -> Logged | Gap | None:
        commits = self._after(since)
        if isinstance(commits, Gap):
            return commits
        if broken := next(filter(None, (commit.breaks(self.name, used) for commit in commits)), None):
            return Gap(Cause.SOURCE, broken)
        commits = bearing_on(self.snapshot, commits, used)
        others = [commit for commit in commits if not commit.actions.only_adds]
        # With no feed to tell them apart, the rows that were only copied are read too.
        unfed = (commit for commit in others if not commit.actions.has_change_files)
        copied = 0 if self.snapshot.has_feed else sum(max(0, each.written - each.rows) for each in unfed)
        return (
            Logged(
                range(commits[0].version, commits[-1].version + 1),
                sum(commit.rows for commit in commits if commit.actions.only_adds) + copied,
                sum(commit.rows for commit in others),
                max((commit.actions.files_touched for commit in others), default=0),
                max((commit.rows for commit in others if not commit.actions.has_change_files), default=0),
            )
            if commits
            else None
        )

    def changes(self, steps: Steps, logged: Logged, used: Used) -> Change | Gap | None:
        versions = logged.versions
        commits = [
            commit for commit in self.snapshot.since(versions[0] - 1) or () if commit.version in versions
        ]
        if self.snapshot.has_feed:
            fed = self._fed(steps, versions, commits, used)
            if not isinstance(fed, Gap):
                return fed
            _log.debug("The changes of %s are taken from its files: %s", self.name, fed.text)
        with self._lake.configured(feed_settings(self.snapshot, versions)):
            return FileChanges(self._lake, self.snapshot, self.direct, commits).read(steps, used)

    def _fed(self, steps: Steps, versions: range, commits: list[Commit], used: Used) -> Change | Gap | None:
        """The feed may have been off or vacuumed, and Delta can lose rows in some MERGEs."""
        bearing, settings = bearing_on(self.snapshot, commits, used), feed_settings(self.snapshot, versions)
        try:
            with self._lake.configured(settings), self._feed(versions, bearing, used) as item:
                appended, item = all(c.actions.only_adds for c in bearing), only_of(item, commits, bearing)
                found = read_feed(steps, self.name, used, item, appended, exact=self.direct is not None)
            if not self._adds_up(commits, found.gain):
                return Gap(Cause.SOURCE, "the rows of its feed cannot be shown to add up")
            if not found.doubts:
                return found.change
            with self._lake.configured(_WHOLE_CALENDAR):
                return compare_versions(self._lake, steps, self.snapshot.name, used, versions)
        except SparkError as error:
            if error.incidental:
                raise
            return Gap(Cause.SOURCE, error.headline)

    def count_changes(self, since: Position | None, ceiling: int) -> int | None:
        """The log bounds it. Past that, the feed or the rows tell changed rows from copied ones."""
        table, first = self.snapshot, since.version if since else None
        commits = table.since(first) if since and first is not None and table.holds(since) else None
        if commits is None or first is None:
            return None
        bounds = [commit.actions.most for commit in commits]
        if None not in bounds and (most := sum(filter(None, bounds))) <= ceiling:
            return most
        ends = at_version(self.snapshot.name, first), at_version(self.snapshot.name, table.version)
        if any(commit.actions.outline and commit.breaks(self.name, ()) for commit in commits):
            return self._number(f"SELECT (SELECT count(*) FROM {ends[0]}) + (SELECT count(*) FROM {ends[1]})")
        if table.has_feed and all(c.actions.has_change_files or c.actions.only_adds for c in commits):
            feed = feed_of(self.snapshot.name, range(first + 1, table.version + 1))
            if (count := self._number(f"SELECT count(*) FROM {feed}")) is not None:
                return count
        return count_difference(self._lake, *ends)

    def has_same_rows(self, first: Position, second: Position) -> bool:
        early, late = sorted((first, second), key=lambda each: each.version or 0)
        commits = self.snapshot.after(early)
        return (
            isinstance(commits, list)
            and isinstance(self.snapshot.after(late), list)
            and not any(commit.changes_data for commit in commits if commit.version <= (late.version or 0))
        )

    def _feed(self, versions: range, bearing: list[Commit], used: Used) -> AbstractContextManager[str]:
        """A FROM item. It tells each row's commit unless all that changed data are `bearing`."""
        if self.direct is None:
            return self._named_feed(versions)
        since = self.snapshot.since(versions[0] - 1) or bearing
        is_whole = sum(commit.changes_data for commit in since if commit.version in versions) == len(bearing)
        if not is_whole or any(commit.actions.outline for commit in since):
            return self._lake.shown("feed", feed_rows(self.direct, versions, is_redefined=True))
        if sum(commit.rows for commit in bearing) > _MOST_SHARED:
            return self._lake.shown("feed", feed_rows(self.direct, versions, is_redefined=False))
        return shared_feed(self.direct, versions, used)

    @contextmanager
    def _named_feed(self, versions: range) -> Iterator[str]:
        with self._lake.configured(_WHOLE_CALENDAR):
            yield feed_of(self.snapshot.name, versions)

    def _after(self, since: Position | None) -> list[Commit] | Gap:
        table = self.snapshot
        if since and since.id == table.id and (since.version or 0) > table.version:
            latest = snapshot(self._lake, table.name)
            if latest and latest.version >= (since.version or 0):
                raise RivalError
        return table.after(since)

    def _adds_up(self, commits: list[Commit], gain: int) -> bool:
        """Whether the table gained as many rows as its feed says. Only a doubt is worth a count."""
        gains = [commit.actions.gain for commit in commits]
        if None not in gains:
            return gain == sum(filter(None, gains))
        if not any(commit.may_lose_rows for commit in commits):
            return True
        had, has = (
            at_version(self.snapshot.name, at) for at in (commits[0].version - 1, commits[-1].version)
        )
        return gain == self._number(f"SELECT (SELECT count(*) FROM {has}) - (SELECT count(*) FROM {had})")

    def _number(self, statement: str) -> int | None:
        """None if what it reads can no longer be read."""
        try:
            return int(self._lake.run(statement)[0][0])
        except SparkError as error:
            if error.incidental:
                raise
            return None
