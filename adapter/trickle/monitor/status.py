"""Where a stream table stands against its sources."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from trickle.catalog.definition import Definition
from trickle.catalog.status import Standing
from trickle.catalog.stored import Stored
from trickle.config import Mode, Policy
from trickle.frontier import Position
from trickle.lake.commits import Commit
from trickle.lake.lake import Lake
from trickle.lake.snapshot import Snapshot, snapshot
from trickle.records import HistoryEntry, Status
from trickle.syntax.names import TableName


@dataclass(frozen=True)
class Lag:
    """How far a table is behind one source."""

    source: str
    #: None if it is gone, or is not Delta.
    table: Snapshot | None
    position: Position
    #: The commits that changed its data, oldest first; None if they cannot be followed from the position.
    commits: list[Commit] | None

    @property
    def pending(self) -> bool:
        return self.commits is None or bool(self.commits)

    @property
    def rows(self) -> int | None:
        """About how many wait."""
        return None if self.commits is None else sum(commit.rows for commit in self.commits)

    @property
    def since(self) -> datetime | None:
        """When the oldest change that waits was made, where that is known."""
        if self.commits is None and self.table:
            return next((commit.at for commit in self.table.commits()), None)
        return self.commits[0].at if self.commits else None


class Watcher:
    """Reads each source once, however many tables share it."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._sources: dict[str, Snapshot | None] = {}

    def lags(self, table: Stored, standing: Standing) -> Iterator[Lag]:
        positions = table.frontier.sources if table.frontier else {}
        for name in standing.sources:
            if name not in self._sources:
                self._sources[name] = snapshot(self._lake, TableName.parse(name))
            source, position = self._sources[name], positions.get(name, Position(None, None))
            follows = source and source.id == position.id and position.version is not None
            commits = source.since(position.version or 0) if source and follows else None
            yield Lag(name, source, position, commits and [c for c in commits if c.changes_data])

    def status(
        self, table: Stored, definition: Definition, standing: Standing, last: HistoryEntry | None
    ) -> Status:
        frontier, config, now = table.frontier, definition.config, datetime.now(UTC)
        lags = [lag for lag in self.lags(table, standing) if lag.pending]
        written = table.commit.at if table.commit else None
        refreshed = (
            max(filter(None, (written, last.started_at if last else None)), default=None)
            if table.is_built
            else None
        )
        waiting = [moment for lag in lags if (moment := lag.since or refreshed)]
        reason = (
            "refresh_mode is FULL"
            if config.refresh_mode is Mode.FULL
            else (frontier.reason if frontier else None)
        )
        return Status(
            table=str(table.snapshot.name),
            model=definition.model.name if definition.model else None,
            status=status_word(table, standing),
            refresh_mode=config.refresh_mode,
            effective_mode="FULL" if reason else "DIFFERENTIAL",
            reason=reason,
            last_action=last.action if last else None,
            last_refresh_at=refreshed,
            pending_sources=tuple(lag.source for lag in lags),
            staleness_seconds=max(0.0, (now - min(waiting)).total_seconds()) if waiting else 0.0,
            consecutive_errors=standing.consecutive_errors,
            last_error=standing.last_error,
            waivers=tuple(_waivers(table, definition)),
            fuse_blown=standing.fuse_blown,
            schedule=config.schedule,
        )


def status_word(table: Stored, standing: Standing) -> str:
    if standing.paused:
        return "PAUSED"
    if standing.fuse_blown or standing.suspended:
        return "SUSPENDED"
    if standing.consecutive_errors:
        return "ERROR"
    return "ACTIVE" if table.is_built else "INITIALIZING"


def _waivers(table: Stored, definition: Definition) -> Iterator[str]:
    config = definition.config
    waived = {
        "volatile_function_policy": config.volatile_function_policy is not Policy.REJECT,
        "audit_columns": config.audit_columns,
        "frozen_where": config.frozen_where,
        "initialize": not table.is_built,
        "skip_changes": table.frontier and table.frontier.skipped,
    }
    return (name for name, holds in waived.items() if holds)
