"""How a query is maintained, and what deploying it would do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trickle.records.refreshes import Method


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
class Recommendation:
    table: str
    #: mode, schedule or clustering.
    subject: str
    advice: str
    #: high, medium or low.
    confidence: str
    evidence: str
