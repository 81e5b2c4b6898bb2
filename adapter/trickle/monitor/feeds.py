"""Whether each reader can still get its pending changes from a source, and for how long."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from trickle.delta.snapshot import Snapshot
from trickle.monitor.lags import Lag
from trickle.records import Check, Severity

_RETENTIONS = {
    "delta.deletedFileRetentionDuration": timedelta(days=7),
    "delta.logRetentionDuration": timedelta(days=30),
}
_INTERVAL = re.compile(r"(\d+)\s*(week|day|hour|minute|second|millisecond|microsecond)", re.IGNORECASE)
#: A reader is warned once its oldest pending change has used up this share of the retention.
_WARNING = 0.5


def check_feed(reader: str, lag: Lag) -> Check:
    return Check(f"{lag.source} -> {reader}", *_judge(lag, datetime.now(UTC)))


def _judge(lag: Lag, now: datetime) -> tuple[Severity, str]:
    source = lag.table
    if source is None:
        if lag.position.mirror:
            return Severity.ERROR, "the source cannot be reached, or it or its mirror is gone"
        if lag.position.id:
            return Severity.ERROR, "the source is gone, or is no longer a Delta table"
        return Severity.WARN, "the source has no mirror yet, so the next refresh recomputes"
    if lag.commits is None:
        return (
            Severity.WARN,
            "its commits cannot be followed from the frontier, so the next refresh recomputes",
        )
    if not lag.commits:
        return (
            Severity.OK,
            "its changes are read at the next refresh" if lag.unread else "no change is pending",
        )
    if lag.broken:
        return Severity.WARN, f"{lag.broken}, so the next refresh recomputes"
    if source.log.has_lost_changes_of(lag.commits[0].version):
        return Severity.ERROR, f"what {lag.commits[0]} changed was vacuumed, so the next refresh recomputes"
    setting, retention = min(
        ((key, _retention(source, key)) for key in _RETENTIONS), key=lambda pair: pair[1]
    )
    age = now - lag.commits[0].at
    if age > retention:
        return Severity.ERROR, f"{lag.commits[0]} is older than {setting}, so the next refresh may recompute"
    if age > retention * _WARNING:
        left = timedelta(seconds=round((retention - age).total_seconds()))
        return Severity.WARN, f"{lag.commits[0]} passes {setting} in {left}; refresh before then"
    return Severity.OK, f"{len(lag.commits)} commits are pending, from {lag.commits[0]}"


def _retention(source: Snapshot, key: str) -> timedelta:
    parts = _INTERVAL.findall(source.properties.get(key, ""))
    return (
        timedelta(**{f"{unit.lower()}s": int(count) for count, unit in parts}) if parts else _RETENTIONS[key]
    )
