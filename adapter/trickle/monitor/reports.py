"""The monitor's answers about one stream table, or about all that have some owner."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from trickle.config import Fuse
from trickle.delta.stored import Stored, stream_table
from trickle.monitor.feeds import check_feed
from trickle.monitor.health import health, partitions_check, scheduler_check, storage_check
from trickle.monitor.lags import Lags
from trickle.monitor.status import status_of
from trickle.planner.plan import stage_prefix
from trickle.records import (
    Backlog,
    Check,
    Dependency,
    Diamond,
    Export,
    FuseStatus,
    HistoryEntry,
    Owner,
    Statistics,
    Status,
    Worker,
)
from trickle.refresh.order import graph_of, upstream_first
from trickle.schedule.due import diamonds
from trickle.schedule.lease import last_single_pass, running_scheduler
from trickle.sources.mirror import Mirror
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage import locks
from trickle.storage.definition import Definition
from trickle.storage.values import RivalError, Standing
from trickle.syntax.names import TableName

Listed = list[tuple[Stored, Definition, Standing]]


def statuses(lake: Lake, state: State, name: TableName | None, owner: Owner | None) -> list[Status]:
    return _statuses(lake, state, Lags(lake, state), listed(lake, state, name, owner))


def checks(lake: Lake, state: State, owner: Owner | None) -> list[Check]:
    tables, lags = listed(lake, state, None, owner), Lags(lake, state)
    found = _statuses(lake, state, lags, tables)
    lease = running_scheduler(lake, state) or last_single_pass(lake, state)
    waiting = [
        str(table.snapshot.name) for table, definition, _ in tables if not definition.config.refresh_on_run
    ]
    return [
        scheduler_check(lease.holder if lease else None, waiting),
        storage_check({str(name): cause for name, cause in state.unreadable.items()}),
        *health(
            [(table[0], status) for table, status in zip(tables, found, strict=True)], _feeds(lags, tables)
        ),
        *partitions_check(lag for table, _, standing in tables for lag in lags.of(table, standing)),
    ]


def feed_checks(lake: Lake, state: State, owner: Owner | None) -> list[Check]:
    return _feeds(Lags(lake, state), listed(lake, state, None, owner))


def history(
    lake: Lake, state: State, name: TableName | None, owner: Owner | None, limit: int
) -> list[HistoryEntry]:
    owned = [str(table.snapshot.name) for table, _, _ in state.tables(lake, owner)] if owner else None
    entries = state.history.entries(lake, [str(name)] if name else owned, limit)
    if name and not entries:
        stream_table(lake, name)
    return entries


def exports(lake: Lake, state: State, name: TableName | None, owner: Owner | None) -> list[Export]:
    tables = {table.snapshot.name: (d, s) for table, d, s in listed(lake, state, name, owner)}
    ordered = ((each, tables[each][0]) for each in upstream_first(graph_of(tables)))
    return [Export(str(each), d.query, d.schema, d.config.given()) for each, d in ordered]


def dependencies(lake: Lake, state: State, owner: Owner | None) -> list[Dependency]:
    tables = {table.snapshot.name: (table, d, s) for table, d, s in listed(lake, state, None, owner)}
    ordered = [tables[name] for name in upstream_first(graph_of({n: each[1:] for n, each in tables.items()}))]
    lags = Lags(lake, state)
    found = ((status_of(lags, *each, None), each[2].sources) for each in ordered)
    return [Dependency(status.table, status.status, sources, status.stale) for status, sources in found]


def listed(lake: Lake, state: State, name: TableName | None, owner: Owner | None) -> Listed:
    if name is None:
        return list(state.tables(lake, owner))
    table, definition = stream_table(lake, name)
    # With the state schema lost, the frontier still names the sources.
    read = tuple(n for n in table.frontier.sources if stage_prefix(name) not in n) if table.frontier else ()
    return [(table, definition, state.status.all(lake).get(name) or replace(Standing(), sources=read))]


def backlogs(lake: Lake, state: State, tables: Listed) -> list[Backlog]:
    lags = Lags(lake, state)
    unread: dict[TableName, int | None] = {}
    found = []
    for table, definition, standing in tables:
        for lag in lags.of(table, standing):
            commits, rows = None if lag.commits is None else len(lag.commits), lag.rows
            if lag.mirror and lag.unread and commits is not None:
                if lag.mirror.name not in unread:
                    unread[lag.mirror.name] = _unread_rows(lake, lag.mirror, definition)
                more, known = unread[lag.mirror.name], replace(lag, unread=False).rows or 0
                # What the mirror lacks will be one commit.
                commits, rows = commits + (more != 0), None if more is None else known + more
            found.append(Backlog(str(table.snapshot.name), lag.source, commits, rows, lag.since))
    return found


def _unread_rows(lake: Lake, mirror: Mirror, reader: Definition) -> int | None:
    """None where the next refresh will meet the same fault, and name it."""
    lake.assume(reader.schema, reader.settings)
    with suppress(SparkError, RivalError):
        return mirror.count_unread()
    return None


def statistics(lake: Lake, state: State, tables: Listed) -> list[Statistics]:
    known = state.history.statistics(lake)
    return [known[name] for table, _, _ in tables if (name := str(table.snapshot.name)) in known]


def fuses(tables: Listed) -> list[FuseStatus]:
    return [
        FuseStatus(
            str(table.snapshot.name),
            config.fuse,
            bool(standing.fuse_blown),
            config.fuse_ceiling,
            config.fuse_sensitivity,
            standing.fuse_strikes,
            standing.fuse_blown,
        )
        for table, definition, standing in tables
        if (config := definition.config).fuse is not Fuse.OFF
    ]


def diamonds_among(tables: Listed) -> list[Diamond]:
    configs = {table.snapshot.name: definition.config for table, definition, _ in tables}
    found = diamonds(configs, {table.snapshot.name: standing.sources for table, _, standing in tables})
    return [
        Diamond(str(tip), tuple(sorted(map(str, each.members))), configs[tip].diamond_schedule_policy)
        for tip, each in found.items()
    ]


def workers(lake: Lake, state: State, tables: Listed) -> list[Worker]:
    """A running refresh shows only where its table lies on this machine's disk."""
    lease, now = running_scheduler(lake, state), datetime.now(UTC)
    running = [table.snapshot.name for table, _, _ in tables if locks.is_taken(table.snapshot.folder)]
    return [
        *([Worker("scheduler", lease.holder, lease.seen_at)] if lease else []),
        *(Worker("refresh", str(name), now) for name in running),
    ]


def _statuses(lake: Lake, state: State, lags: Lags, tables: Listed) -> list[Status]:
    last = state.history.last_successes(lake) if tables else {}
    return [status_of(lags, *each, last.get(str(each[0].snapshot.name))) for each in tables]


def _feeds(lags: Lags, tables: Listed) -> list[Check]:
    """A table that is recomputed in any case needs no feed."""
    return [
        check_feed(str(table.snapshot.name), lag)
        for table, _, standing in tables
        if table.is_built and not (table.frontier and table.frontier.reason)
        for lag in lags.of(table, standing)
    ]
