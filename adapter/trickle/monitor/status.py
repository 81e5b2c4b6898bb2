"""Where a stream table stands."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from trickle.config import Mode, Policy, Strategy
from trickle.delta.stored import Stored
from trickle.monitor.lags import Lags
from trickle.records import HistoryEntry, Status
from trickle.schedule.due import is_late
from trickle.sources.compared import Cursored
from trickle.sources.mirror import Mirror
from trickle.storage.definition import Definition
from trickle.storage.values import Standing


def status_of(
    lags: Lags, table: Stored, definition: Definition, standing: Standing, last: HistoryEntry | None
) -> Status:
    config, now = definition.config, datetime.now(UTC)
    times = (table.commit.at if table.commit else None, last.started_at if last else None)
    refreshed = max(filter(None, times), default=None) if table.is_built else None
    waits = lags.all_waits(table, definition, standing, refreshed)
    since = min(filter(None, waits.values()), default=now)
    reason = chosen_recompute(definition) or (table.frontier.reason if table.frontier else None)
    mirrors = [lag.mirror for lag in lags.of(table, standing) if lag.mirror]
    return Status(
        table=str(table.snapshot.name),
        model=definition.model.name if definition.model else None,
        status=status_word(table, standing),
        refresh_mode=config.refresh_mode,
        effective_mode="FULL" if reason else "DIFFERENTIAL",
        reason=reason or (table.frontier.ticks if table.frontier else None),
        last_action=last.action if last else None,
        last_refresh_at=refreshed,
        pending_sources=tuple(waits),
        staleness_seconds=max(0.0, (now - since).total_seconds()),
        consecutive_errors=standing.consecutive_errors,
        last_error=standing.last_error,
        waivers=tuple(_waivers(table, definition, mirrors)),
        fuse_blown=standing.fuse_blown,
        schedule=config.schedule,
        stale=is_late(config, since, now),
        mirrors=tuple(f"{each.origin.name} in {each.name}" for each in mirrors),
    )


def chosen_recompute(definition: Definition) -> str | None:
    """The config by which the user has every refresh recompute."""
    if definition.config.refresh_mode is Mode.FULL:
        return "refresh_mode is FULL"
    return "refresh_strategy is full" if definition.config.refresh_strategy is Strategy.FULL else None


def status_word(table: Stored, standing: Standing) -> str:
    if standing.paused:
        return "PAUSED"
    if standing.fuse_blown or standing.suspended:
        return "SUSPENDED"
    if standing.consecutive_errors:
        return "ERROR"
    return "ACTIVE" if table.is_built else "INITIALIZING"


def _waivers(table: Stored, definition: Definition, mirrors: list[Mirror]) -> Iterator[str]:
    config = definition.config
    waived = {
        "volatile_function_policy": config.volatile_function_policy is not Policy.REJECT,
        "audit_columns": config.audit_columns,
        "frozen_where": config.frozen_where,
        "cursor_column": any(isinstance(each.origin, Cursored) for each in mirrors),
        "initialize": not table.is_built,
        "skip_changes": table.frontier and table.frontier.skipped,
    }
    return (name for name, holds in waived.items() if holds)
