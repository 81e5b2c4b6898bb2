"""Sorts failed refreshes by whose fault they are, and says what mends each."""

from __future__ import annotations

import re

from trickle.records import Diagnosis, HistoryEntry

#: The first that matches the error counts. `{}` stands for the table.
_KINDS = (
    (r"\[FUSE_BLOWN]$", "guard", "look at the sources, then: trickle fuse reset {}"),
    (r"\[FULL_REFRESH_FORBIDDEN]$", "guard", "if the rows may be recomputed: trickle refresh {} --full"),
    (r"\[NOT_ALIGNED]$", "guard", "mend the table above it, which this names: trickle why {}"),
    (
        r"\[(MISSING_SOURCE|INVALID_QUERY)]$",
        "schema",
        "restore what the query reads, or edit the model and run dbt",
    ),
    (r"\[(INVALID_CONFIG|NOT_INCREMENTAL|CYCLE)]$", "config", "edit the model and run dbt"),
    (
        r"No space left|OutOfMemory|ExecutorLost|FetchFailed"
        r"|Connection|Timeout|UNAVAILABLE|[Dd]enied|FAILED_READ",
        "infrastructure",
        "mend the machine or the storage, then: trickle refresh {}",
    ),
    (
        r"",
        "data",
        "correct the rows that raise, or guard the query with try_ functions; then: trickle refresh {}",
    ),
)


def diagnosed(failure: HistoryEntry) -> Diagnosis:
    error = failure.error or ""
    kind, remedy = next((kind, remedy) for pattern, kind, remedy in _KINDS if re.search(pattern, error))
    return Diagnosis(failure.table, failure.started_at, kind, error, remedy.format(failure.table))
