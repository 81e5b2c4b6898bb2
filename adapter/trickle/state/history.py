"""Every attempt to refresh. Entries wait, and are written in batches, since a commit is dear."""

from __future__ import annotations

import threading
from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from trickle.records import Action, Cause, HistoryEntry, Method, Statistics
from trickle.spark.lake import Lake
from trickle.state.journal import Journal, Newest
from trickle.state.spool import Spool
from trickle.syntax.names import TableName, quote_text

_COLUMNS = {
    "table_name": "string",
    "started_at": "timestamp",
    "action": "string",
    "method": "string",
    "reason": "string",
    "rows_inserted": "bigint",
    "rows_deleted": "bigint",
    "seconds": "double",
    "error": "string",
    "estimated_seconds": "double",
    "initiated_by": "string",
    "cause": "string",
    "write_strategy": "string",
}
_MOST_WAITING = 500
_LONGEST_WAIT = timedelta(minutes=2)
_RETENTION_DAYS = 90

#: The fields of `Statistics`, over the rows of one table.
STATISTICS = """SELECT table_name, count(*) AS refreshes, count(error) AS failed,
    count_if(action = 'NO_DATA') AS no_data, count_if(action = 'DIFFERENTIAL') AS differential,
    count_if(method = 'FULL') AS recomputed, sum(rows_inserted) AS inserted, sum(rows_deleted) AS deleted,
    median(if(action = 'DIFFERENTIAL', seconds, NULL)) AS differential_seconds,
    median(if(method = 'FULL', seconds, NULL)) AS full_seconds,
    try_divide(full_seconds, differential_seconds) AS speedup"""


class History:
    def __init__(self, schema: str, spool: Path | None = None) -> None:
        """`spool` is a folder in which waiting entries outlast a kill."""
        self.name = TableName(schema, "history")
        self._journal = Journal(self.name, _COLUMNS, since_format_2=("cause", "write_strategy"))
        self._lock = threading.RLock()
        self._waiting: list[HistoryEntry] = []
        self._spool = Spool(spool) if spool else None

    @property
    def is_written(self) -> bool:
        return not self._waiting

    def record(self, lake: Lake, entry: HistoryEntry) -> None:
        with self._lock:
            self._hold([entry])
            if entry.error:
                self.flush(lake)
            self.flush_if_due(lake)

    def flush_if_due(self, lake: Lake) -> None:
        with self._lock:
            self._adopt(lake)
            is_late = self._waiting and datetime.now(UTC) - self._waiting[0].started_at > _LONGEST_WAIT
            if is_late or len(self._waiting) >= _MOST_WAITING:
                self.flush(lake)

    def flush(self, lake: Lake) -> None:
        with self._lock:
            self._adopt(lake)
            if self._waiting:
                self._journal.add(lake, [*map(_row, self._waiting)])
                self._waiting.clear()
                if self._spool:
                    self._spool.clear()
                self._journal.tidy(lake, f"started_at < now() - INTERVAL {_RETENTION_DAYS} DAYS")

    def ensure(self, lake: Lake) -> None:
        """Writes what waits, and makes the table even if nothing does."""
        self.flush(lake)
        if self._journal.snapshot(lake) is None:
            self._journal.add(lake, [])

    def entries(self, lake: Lake, tables: Collection[str] | None, limit: int) -> list[HistoryEntry]:
        """The newest first. None stands for all tables."""
        where = "" if tables is None else f"WHERE table_name IN ({', '.join(map(quote_text, ['', *tables]))})"
        found = self._with_written(lake, f"{where} ORDER BY started_at DESC LIMIT {limit:d}")
        return [entry for entry in found if tables is None or entry.table in tables][:limit]

    def last_successes(self, lake: Lake) -> dict[str, HistoryEntry]:
        return self._last(lake, set(Action) - {Action.SKIP})

    def last_writes(self, lake: Lake) -> dict[str, HistoryEntry]:
        return self._last(lake, set(Action) - {Action.SKIP, Action.NO_DATA})

    def failures(self, lake: Lake, each: int) -> list[HistoryEntry]:
        """The last few of each table. A failure is written at once."""
        found = self._with_written(lake, "WHERE error IS NOT NULL", Newest("table_name", "started_at", each))
        return [entry for entry in found if entry.error]

    def statistics(self, lake: Lake) -> dict[str, Statistics]:
        self.flush(lake)
        rows = (
            lake.run(f"{STATISTICS} FROM {self.name.sql} GROUP BY 1") if self._journal.snapshot(lake) else []
        )
        return {row[0]: Statistics(*row) for row in rows}

    def _last(self, lake: Lake, actions: Collection[Action]) -> dict[str, HistoryEntry]:
        where = f"WHERE action IN ({', '.join(map(quote_text, sorted(actions)))})"
        found = self._with_written(lake, where, Newest("table_name", "started_at"))
        return {entry.table: entry for entry in reversed(found) if entry.action in actions}

    def _with_written(self, lake: Lake, rest: str, newest: Newest | None = None) -> list[HistoryEntry]:
        with self._lock:
            self._adopt(lake)
            written = self._journal.read(lake, rest, newest) if self._journal.snapshot(lake) else []
            entries = [*self._waiting, *map(_entry, written)]
        return sorted(entries, key=lambda entry: entry.started_at, reverse=True)

    def _hold(self, entries: list[HistoryEntry]) -> None:
        self._waiting += entries
        if self._spool and entries:
            self._spool.add([*map(_row, entries)])

    def _adopt(self, lake: Lake) -> None:
        """The entries of processes that were killed, perhaps just after they had written them."""
        if self._spool is None:
            return
        with self._spool.left_over() as rows:
            if not rows:
                return
            left = [_entry(row | {"started_at": datetime.fromisoformat(row["started_at"])}) for row in rows]
            since = f"WHERE started_at >= timestamp'{min(each.started_at for each in left).isoformat()}'"
            written = self._journal.read(lake, since) if self._journal.snapshot(lake) else []
            known = {(each.table, each.started_at) for each in (*self._waiting, *map(_entry, written))}
            found = {(each.table, each.started_at): each for each in left}
            self._hold([each for key, each in found.items() if key not in known])


def _row(entry: HistoryEntry) -> dict[str, Any]:
    row = asdict(entry)
    return {"table_name": row.pop("table"), **row}


def _entry(row: dict[str, Any]) -> HistoryEntry:
    named = {
        "action": row["action"] and Action(row["action"]),
        "method": row["method"] and Method(row["method"]),
        "cause": row["cause"] and Cause(row["cause"]),
    }
    return HistoryEntry(table=row.pop("table_name"), **{**row, **named})
