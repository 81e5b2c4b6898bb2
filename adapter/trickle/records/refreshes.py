"""What a refresh did, and for whom."""

from __future__ import annotations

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
