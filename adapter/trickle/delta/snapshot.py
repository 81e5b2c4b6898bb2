"""A Delta table at one version, and the commits that led there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trickle.delta.actions import rows_in
from trickle.delta.commits import Commit
from trickle.delta.log import LocalLog, Log, RemoteLog, describe
from trickle.frontier import Position
from trickle.operators.operator import derived
from trickle.records import Cause
from trickle.spark.failures import SparkError
from trickle.spark.lake import Entry, Kind, Lake
from trickle.storage.values import Gap
from trickle.syntax.names import TableName

FEED = "delta.enableChangeDataFeed"
_MIB = 1 << 20
#: Under these table features a commit counts before its file is in the log.
_COMMITS_ELSEWHERE = re.compile("catalogManaged|catalogOwned|coordinatedCommits|managedCommit")


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: TableName
    id: str
    version: int
    properties: Mapping[str, str]
    partitions: tuple[str, ...]
    files: int
    size: int
    comment: str | None
    log: Log
    location: str
    commits_elsewhere: bool
    #: None unless the log's checksum file lists each data file with its statistics.
    rows: int | None = None
    #: What others have worked out from it, by their class.
    memo: dict[type, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def has_feed(self) -> bool:
        return any(
            key.lower() == FEED.lower() and on.lower() == "true" for key, on in self.properties.items()
        )

    @property
    def small(self) -> bool:
        """Whether reading it whole costs less than working out which files to skip."""
        return (self.files <= 2 and self.size < 32 * _MIB) or (self.files <= 8 and self.size < _MIB)

    @property
    def folder(self) -> Path | None:
        """Where it lies, if this process can see it."""
        return self.log.folder.parent if self.log.folder else None

    @derived
    def position(self) -> Position:
        latest = next(self.commits(), None)
        return Position(self.id, self.version, commit=latest.actions.digest if latest else None)

    def commits(self) -> Iterator[Commit]:
        """From its version backwards, as far as the log reaches."""
        return self.log.back_from(self.version)

    def since(self, version: int) -> list[Commit] | None:
        """The commits after `version`, oldest first; None if the log has lost one of them."""
        wanted = range(self.version - version)
        found = [commit for _, commit in zip(wanted, self.commits(), strict=False)]
        return found[::-1] if len(found) == self.version - version else None

    def holds(self, position: Position) -> bool:
        """Whether `position` is in its history. The log of a quiet table may no longer have that commit."""
        if position.version is None or position.version > self.version:
            return False
        commit = next(self.log.back_from(position.version), None) if position.commit else None
        return commit.actions.digest == position.commit if commit else position.id == self.id

    def after(self, since: Position | None) -> list[Commit] | Gap:
        """The commits that followed, oldest first."""
        name = self.name
        if since is None or since.version is None or since.id != self.id:
            return Gap(Cause.SOURCE, f"{name} was replaced by another table")
        if since.version > self.version:
            text = f"{name} is at version {self.version}, behind the {since.version} already read"
            return Gap(Cause.SOURCE, text)
        commits = self.since(since.version)
        if commits is not None and self.holds(since):
            return commits
        if commits is not None:
            text = f"version {since.version} of {name} is not the commit that was read under that number"
            return Gap(Cause.SOURCE, text)
        text = f"the log of {name} no longer reaches back to version {since.version}"
        return Gap(Cause.SOURCE, f"{text}; refresh more often than its delta.logRetentionDuration")

    def back_at(self, position: Position) -> Snapshot | None:
        """None if it has been redefined since: a query is compiled for the latest columns and properties."""
        commits = self.after(position)
        if isinstance(commits, Gap) or any(commit.actions.outline for commit in commits):
            return None
        return replace(self, version=self.version - len(commits), rows=None) if commits else self


def snapshot(lake: Lake, name: TableName) -> Snapshot | None:
    """None unless `name` is a Delta table."""
    entry = lake.entry(name)
    try:
        return snapshot_of(lake, entry) if entry and entry.kind is Kind.DELTA else None
    except SparkError:
        # It may have been dropped since the catalog was asked.
        lake.forget()
        if lake.entry(name) == entry:
            raise
        return snapshot(lake, name)


def snapshot_of(lake: Lake, entry: Entry) -> Snapshot:
    """The very same object until a log on disk moves, since a scheduler asks for each table every second."""
    folder = entry.log_folder if lake.shares_disk else None
    if folder is None or not folder.is_dir():
        found: Snapshot = lake.unmoved.get(entry.name) or _fresh(lake, entry, RemoteLog(lake, entry))
        if not found.commits_elsewhere and found.version >= 0:
            read_remotely[entry] = found
        return found
    log, known = LocalLog(folder), _read.get(entry)
    if known and log.mark(known[0].version) == known[1]:
        return known[0]
    mark = log.mark(version := log.latest())
    table = _fresh(lake, entry, log)
    if mark and table.log is log and table.version == version:
        _read[entry] = table, mark
    return table


_read: dict[Entry, tuple[Snapshot, object]] = {}
#: The latest of each table whose log only Spark can see.
read_remotely: dict[Entry, Snapshot] = {}


def _fresh(lake: Lake, entry: Entry, log: LocalLog | RemoteLog) -> Snapshot:
    version, rows = log.latest(), None
    if isinstance(log, LocalLog) and (summary := log.summary(version)):
        if _COMMITS_ELSEWHERE.search(str(summary.get("protocol"))):
            return _fresh(lake, entry, RemoteLog(lake, entry))
        about, files = summary["metadata"], summary.get("allFiles")
        rows = None if files is None else rows_in(files)
        properties, sizes = about["configuration"], (summary["numFiles"], summary["tableSizeBytes"])
    else:
        about = log.detail if isinstance(log, RemoteLog) else describe(lake, entry)
        properties, sizes = about["properties"], (about["numFiles"], about["sizeInBytes"])
    partitions = tuple(about["partitionColumns"])
    place = f"file:{log.folder.parent}" if log.folder else about["location"]
    elsewhere = bool(_COMMITS_ELSEWHERE.search(str(about.get("tableFeatures"))))
    described = (properties, partitions, *sizes, about.get("description"))
    return Snapshot(entry.name, about["id"], version, *described, log, place, elsewhere, rows)
