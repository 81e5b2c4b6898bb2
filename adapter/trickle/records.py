"""What the engine's operations return. dbt operations and the command line only render these."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Action(StrEnum):
    """What a refresh did."""

    NO_DATA = "NO_DATA"
    DIFFERENTIAL = "DIFFERENTIAL"
    FULL = "FULL"
    REINITIALIZE = "REINITIALIZE"
    SKIP = "SKIP"


class Method(StrEnum):
    """How a refresh found the rows to write."""

    APPEND = "APPEND"
    ROWS = "ROWS"
    KEYS = "KEYS"
    TOTALS = "TOTALS"
    FULL = "FULL"


class Cause(StrEnum):
    """The kind of a refresh's reason. Programs match on these, since the words may change."""

    FIRST_BUILD = "FIRST_BUILD"
    ASKED_FOR = "ASKED_FOR"
    ADOPTED = "ADOPTED"
    REDEFINED = "REDEFINED"
    LAYOUT = "LAYOUT"
    THAWED = "THAWED"
    TAMPERED = "TAMPERED"
    NOT_INCREMENTAL = "NOT_INCREMENTAL"
    REPLANNED = "REPLANNED"
    STRATEGY = "STRATEGY"
    CHEAPER = "CHEAPER"
    LIMIT = "LIMIT"
    SOURCE = "SOURCE"
    STAGE = "STAGE"
    CANNOT_FOLLOW = "CANNOT_FOLLOW"
    STEP_FAILED = "STEP_FAILED"
    OWN_FAULT = "OWN_FAULT"
    NOT_APPENDED = "NOT_APPENDED"
    PAUSED = "PAUSED"
    ONLY_DEPLOYED = "ONLY_DEPLOYED"
    RUNNING = "RUNNING"
    PARTIAL_SOURCE = "PARTIAL_SOURCE"
    FUSE = "FUSE"
    SKIPPED = "SKIPPED"
    LEFT_EMPTY = "LEFT_EMPTY"


class Severity(StrEnum):
    OK = "OK"
    WARN = "WARN"
    ERROR = "ERROR"


@dataclass(frozen=True)
class Owner:
    """The dbt project and target that a stream table belongs to."""

    project: str
    target: str


@dataclass(frozen=True)
class Model:
    """What dbt knows about a stream table that its query does not say."""

    owner: Owner
    name: str
    #: `schema.table` of every model above this one in dbt's graph, at any distance.
    ancestors: tuple[str, ...] = ()
    #: Columns that carry a `unique` test. A hint for speed.
    unique_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Refresh:
    """One finished refresh. An updated row counts as one deleted and one inserted."""

    table: str
    action: Action
    method: Method | None = None
    reason: str | None = None
    rows_inserted: int = 0
    rows_deleted: int = 0
    seconds: float = 0.0
    #: What the cost model expected of it, where it had a say.
    estimated_seconds: float | None = None
    cause: Cause | None = None
    #: `position` or `merge`; None where no row was written, or the table was written whole.
    write_strategy: str | None = None


@dataclass(frozen=True)
class HistoryEntry:
    """One attempt to refresh. A failed attempt has an error and no action."""

    table: str
    started_at: datetime
    action: Action | None
    method: Method | None
    reason: str | None
    rows_inserted: int
    rows_deleted: int
    seconds: float
    error: str | None
    estimated_seconds: float | None = None
    #: `deploy` for a call that brought the query, as `dbt run` does; else `scheduler` or `manual`.
    initiated_by: str | None = None
    cause: Cause | None = None
    write_strategy: str | None = None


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
class Stage:
    """A hidden stream table that holds state for another."""

    name: str
    purpose: str
    method: Method
    key: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """How a query would be maintained. `reasons` says why not incrementally."""

    incremental: bool
    reasons: tuple[str, ...]
    method: Method
    key: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()
    #: Operators that make every row depend on a change, and so reread a whole input.
    rereads: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    """One statement of a refresh. It has figures only if it was run, which a write never is."""

    #: The stream table or stage that it works for.
    table: str
    purpose: str
    seconds: float | None
    rows: int | None
    #: The data files that Delta chose for it to read. Those of change feeds are not counted.
    files: int | None
    sql: str


@dataclass(frozen=True)
class Explanation:
    """How a stream table is maintained."""

    table: str
    incremental: bool
    reasons: tuple[str, ...]
    method: Method
    key: tuple[str, ...]
    stages: tuple[Stage, ...]
    rereads: tuple[str, ...]
    sources: tuple[str, ...]
    #: The operator tree, one operator to a line.
    tree: str
    #: The statements of the next refresh.
    steps: tuple[Step, ...] = ()
    #: As in `Status`.
    mirrors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verification:
    """A stream table compared, as a bag, with its query at the frontier's versions."""

    table: str
    ok: bool
    rows: int
    #: Rows that the query gives and the table lacks.
    missing: int
    #: Rows that the table holds and the query does not give.
    extra: int
    #: A few of the rows that differ, each with `+` (missing) or `-` (extra) before it.
    samples: tuple[str, ...] = ()
    #: `query` for the user's own text, `plan` for the planner's form of it; None if neither could be run.
    ran: str | None = None
    #: Why it was not the text, or why the text may differ.
    reason: str | None = None


@dataclass(frozen=True)
class Export:
    """A stream table's definition: `create_or_replace(table, query, **configs)` makes it again."""

    table: str
    query: str
    #: The schema in which the query's unqualified names resolve.
    schema: str
    configs: Mapping[str, object]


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
class Impact:
    """What deploying a query would do."""

    table: str
    #: CREATE, REBUILD, REFRESH, RENAME; ADOPT for a name that is not a stream table's yet, RELEASE for one
    #: that would no longer be, ORPHAN for one whose model is gone, or FAIL for a query that Spark or its
    #: `refresh_mode` refuses.
    change: str
    incremental: bool
    #: None where there is no stream table to compare with.
    was_incremental: bool | None
    #: None for an ORPHAN.
    method: Method | None
    reason: str | None
    #: The size of the sources that a build would read.
    source_bytes: int
    downstream: tuple[str, ...]
    reads_itself: bool = False
    #: For an edit: those `downstream` that read something which it may change, and the others.
    recomputes: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    #: About how many times faster than a rebuild a small change would be applied. None unless `incremental`.
    gain: float | None = None


#: What is said of a stream table whose model is gone.
ORPHANED = (
    "its model is gone, and it is still kept up. If the model has a new name, give that one `renamed_from`; "
    "otherwise drop the table with `dbt run-operation trickle_prune --args '{dry_run: false}'`"
)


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
class Recommendation:
    table: str
    #: mode, schedule or clustering.
    subject: str
    advice: str
    #: high, medium or low.
    confidence: str
    evidence: str


@dataclass(frozen=True)
class Alert:
    event: str
    stream_table: str
    timestamp: datetime
    details: str
