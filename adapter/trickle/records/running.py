"""The state of tables that are being kept fresh, and the controls on them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from trickle.records.refreshes import Action


class Severity(StrEnum):
    OK = "OK"
    WARN = "WARN"
    ERROR = "ERROR"


@dataclass(frozen=True)
class Status:
    """Where one stream table stands."""

    table: str
    model: str | None
    #: ACTIVE, INITIALIZING (left empty), PAUSED, SUSPENDED (by its fuse or by the scheduler), or ERROR (its
    #: last refresh failed).
    status: str
    refresh_mode: str
    #: DIFFERENTIAL, or FULL when every refresh recomputes. `reason` says why, or when the clock makes it.
    effective_mode: str
    reason: str | None
    last_action: Action | None
    last_refresh_at: datetime | None
    #: Sources that have commits for it, or are behind themselves; and a view, function or clock that moved.
    pending_sources: tuple[str, ...]
    #: Seconds since the oldest of those commits; 0 for a table that is up to date.
    staleness_seconds: float
    consecutive_errors: int
    last_error: str | None
    #: Configs by which the user has given up exactness.
    waivers: tuple[str, ...]
    #: Why the fuse has blown.
    fuse_blown: str | None = None
    schedule: str = "calculated"
    #: Whether a change has waited through two turns of its schedule.
    stale: bool = False
    #: For each source that is read through a copy: `SOURCE in MIRROR`.
    mirrors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    """One health check. Only severity ERROR fails."""

    check: str
    severity: Severity
    detail: str


@dataclass(frozen=True)
class Gate:
    """A source whose readers the scheduler leaves alone."""

    source: str
    gated_at: datetime
    readers: tuple[str, ...]


@dataclass(frozen=True)
class Watermark:
    """The time up to which a source is said to be loaded."""

    source: str
    watermark: datetime
    advanced_at: datetime


@dataclass(frozen=True)
class WatermarkGroup:
    name: str
    sources: tuple[str, ...]
    tolerance_seconds: float
    #: From the oldest watermark to the newest; None while a source has none.
    lag_seconds: float | None
    aligned: bool


@dataclass(frozen=True)
class RefreshGroup:
    """Stream tables that the scheduler refreshes in the same pass, from the same source versions."""

    name: str
    tables: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    """One reason why a table is stale, failing or slow. `table` is where the cause lies."""

    table: str
    problem: str
    cause: str
    remedy: str


@dataclass(frozen=True)
class Dependency:
    """One stream table in the graph."""

    table: str
    status: str
    sources: tuple[str, ...]
    stale: bool = False


@dataclass(frozen=True)
class Removal:
    table: str
    #: False in a dry run.
    dropped: bool


@dataclass(frozen=True)
class Statistics:
    """A table's history, added up."""

    table: str
    refreshes: int
    failed: int
    no_data: int
    differential: int
    #: Rebuilds count too.
    full: int
    rows_inserted: int
    rows_deleted: int
    #: Medians.
    differential_seconds: float | None
    full_seconds: float | None
    #: How many times as fast a differential refresh is.
    speedup: float | None


@dataclass(frozen=True)
class Backlog:
    """The changes in one source that a table has not applied, by the source's log."""

    table: str
    source: str
    #: None if they cannot be followed, so that the next refresh recomputes.
    commits: int | None
    rows: int | None
    since: datetime | None


@dataclass(frozen=True)
class Summary:
    #: EMPTY, OK, WARNING (a table is failing or stale) or CRITICAL (one is suspended).
    status: str
    tables: int
    active: int
    paused: int
    failing: int
    suspended: int
    stale: int
    max_staleness_seconds: float
    scheduler: str | None


@dataclass(frozen=True)
class Worker:
    #: `scheduler`, or `refresh` for one that is running.
    kind: str
    #: The scheduler's process, or the table.
    name: str
    seen_at: datetime


@dataclass(frozen=True)
class FuseStatus:
    table: str
    mode: str
    blown: bool
    ceiling: int | None
    sensitivity: int
    strikes: int
    reason: str | None


@dataclass(frozen=True)
class Diamond:
    """A table that reaches a source by two paths, with the stream tables on them."""

    tip: str
    members: tuple[str, ...]
    schedule_policy: str


@dataclass(frozen=True)
class Diagnosis:
    """One failed refresh."""

    table: str
    failed_at: datetime
    #: data, schema, config, guard, infrastructure or unknown.
    kind: str
    error: str
    remedy: str


@dataclass(frozen=True)
class Alert:
    event: str
    stream_table: str
    timestamp: datetime
    details: str
