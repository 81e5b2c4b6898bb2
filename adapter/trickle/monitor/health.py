"""Checks over all the stream tables. Each says what is wrong, and what mends it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from trickle.config import SECONDS, read_value
from trickle.delta.stored import Stored
from trickle.monitor.lags import Lag
from trickle.monitor.status import chosen_recompute
from trickle.records import Check, Severity, Status, Summary
from trickle.sources.files import Files


def health(tables: Sequence[tuple[Stored, Status]], feeds: Iterable[Check]) -> list[Check]:
    statuses = [status for _, status in tables]
    return [
        _check(
            "error_tables",
            Severity.ERROR,
            (f"{s.table}: {s.last_error}" for s in statuses if s.consecutive_errors),
            "no refresh is failing",
        ),
        _check(
            "fuses",
            Severity.ERROR,
            (
                f"{s.table}: {s.fuse_blown}; run `trickle fuse reset {s.table}`"
                for s in statuses
                if s.fuse_blown
            ),
            "no fuse has blown",
        ),
        _check(
            "needs_reinit",
            Severity.WARN,
            (f"{s.table}: {t.distrust}; the next refresh recomputes it" for t, s in tables if t.distrust),
            "only refreshes have written to the tables",
        ),
        _check(
            "stale_tables",
            Severity.WARN,
            (
                f"{s.table} is {s.staleness_seconds:.0f} s behind {', '.join(s.pending_sources)}"
                for s in statuses
                if s.stale
            ),
            "no change has waited through two turns of its schedule",
        ),
        _check(
            "paused_tables",
            Severity.WARN,
            (
                f"{s.table} is paused; run `trickle resume {s.table}`"
                for s in statuses
                if s.status == "PAUSED"
            ),
            "no table is paused",
        ),
        _check(
            "full_refreshes",
            Severity.WARN,
            (f"{s.table}: {s.reason}" for t, s in tables if s.effective_mode == "FULL" and not _is_chosen(t)),
            "no table recomputes against its mode",
        ),
        _check(
            "change_feeds",
            Severity.WARN,
            (f"{feed.check}: {feed.detail}" for feed in feeds if feed.severity is not Severity.OK),
            "every pending change can be read",
        ),
    ]


def scheduler_check(holder: str | None, dependent: Sequence[str]) -> Check:
    """`dependent` are the tables that only a scheduler refreshes."""
    if holder or not dependent:
        return Check("scheduler_running", Severity.OK, holder or "none runs, and no table needs one")
    detail = f"none runs, and refresh_on_run is false for {', '.join(dependent)}; start `trickle serve`"
    return Check("scheduler_running", Severity.ERROR, detail)


def storage_check(unreadable: Mapping[str, str]) -> Check:
    problems = (
        f"{table}: {cause}; drop it in Spark, and build it again" for table, cause in unreadable.items()
    )
    return _check("storage", Severity.ERROR, problems, "every table can be read")


def partitions_check(lags: Iterable[Lag]) -> list[Check]:
    """No check unless a source is a folder of files."""
    folders = {
        lag.source: lag.mirror.origin for lag in lags if lag.mirror and isinstance(lag.mirror.origin, Files)
    }
    problems = (
        f"{name}: {fault[0]}; run {fault[1]}" for name, each in folders.items() if (fault := each.fault())
    )
    return (
        [_check("partitions", Severity.WARN, problems, "the catalog has every partition")] if folders else []
    )


def summary(statuses: Sequence[Status], scheduler: str | None, unreadable: int) -> Summary:
    """A table that cannot be read counts as failing."""
    counts = Counter(status.status for status in statuses) + Counter(ERROR=unreadable)
    stale = sum(status.stale for status in statuses)
    word = "CRITICAL" if counts["SUSPENDED"] else "WARNING" if counts["ERROR"] or stale else "OK"
    return Summary(
        status=word if counts else "EMPTY",
        tables=counts.total(),
        active=counts["ACTIVE"],
        paused=counts["PAUSED"],
        failing=counts["ERROR"],
        suspended=counts["SUSPENDED"],
        stale=stale,
        max_staleness_seconds=max((status.staleness_seconds for status in statuses), default=0.0),
        scheduler=scheduler,
    )


def freshness(statuses: Iterable[Status], warn_seconds: float, error_seconds: float) -> list[Check]:
    warn = read_value("warn_seconds", warn_seconds, SECONDS)
    error = read_value("error_seconds", error_seconds, SECONDS)

    def check(status: Status) -> Check:
        waited = status.staleness_seconds
        if status.last_refresh_at is None:
            return Check(status.table, Severity.ERROR, "it has never been refreshed")
        severity = Severity.ERROR if waited > error else Severity.WARN if waited > warn else Severity.OK
        behind = f"{waited:.0f} s behind {', '.join(status.pending_sources)}"
        return Check(status.table, severity, behind if status.pending_sources else "up to date")

    return list(map(check, statuses))


def _is_chosen(table: Stored) -> bool:
    return bool(table.definition and chosen_recompute(table.definition))


def _check(name: str, severity: Severity, problems: Iterable[str], otherwise: str) -> Check:
    found = "\n".join(problems)
    return Check(name, severity if found else Severity.OK, found or otherwise)
