"""What `dbt run-operation` and the generic tests ask of the engine. The macros only relay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dbt.adapters.trickle import renames, switching
from dbt.adapters.trickle.failures import reported
from dbt.adapters.trickle.project import Project
from dbt.adapters.trickle.runtime import Runtime
from dbt.adapters.trickle.stream_tables import status_of
from trickle.config import FLAG, SECONDS, read_value
from trickle.records import (
    Alert,
    Backlog,
    Check,
    Dependency,
    Diagnosis,
    Diamond,
    Explanation,
    Export,
    Finding,
    FuseStatus,
    HistoryEntry,
    Recommendation,
    Refresh,
    Removal,
    Severity,
    Statistics,
    Status,
    Summary,
    Verification,
    Worker,
)
from trickle.render import Format, render
from trickle.syntax.names import quote_text

_LISTINGS = {
    "status": Status,
    "statistics": Statistics,
    "pending": Backlog,
    "fuses": FuseStatus,
    "diagnose": Diagnosis,
    "recommend": Recommendation,
    "export": Export,
    "workers": Worker,
    "diamonds": Diamond,
    "graph": Dependency,
}


@dataclass(frozen=True)
class Report:
    text: str
    #: Why the operation is to exit non-zero, once `text` is printed.
    failure: str | None = None


class Operations:
    def __init__(self, runtime: Runtime, project: Project, format: Format) -> None:
        self._runtime, self._engine = runtime, runtime.engine
        self._project = project
        self._format = format

    @reported()
    def refresh(self, model_name: object, upstream: object, full: object) -> Report:
        table = self._project.table(model_name)
        in_full = _flag("full", full)
        if _flag("upstream", upstream):
            return self._report(
                Refresh, self._engine.refresh_all(owner=self._project.owner, upto=table, full=in_full)
            )
        return self._report(Refresh, [self._engine.refresh(table, full=in_full)])

    @reported()
    def refresh_all(self, schema: str | None) -> Report:
        return self._report(Refresh, self._engine.refresh_all(schema=schema, owner=self._project.owner))

    @reported()
    def history(self, model_name: object, limit: int) -> Report:
        table = None if model_name is None else self._project.table(model_name)
        return self._report(HistoryEntry, self._engine.history(table, owner=self._project.owner, limit=limit))

    @reported()
    def why(self, model_name: object) -> Report:
        return self._report(Finding, self._engine.why(self._project.table(model_name)))

    @reported()
    def health(self) -> Report:
        return self._checked(self._engine.health(owner=self._project.owner))

    @reported()
    def check_cdc_health(self) -> Report:
        return self._checked(self._engine.check_cdc_health(owner=self._project.owner))

    @reported()
    def check_freshness(self, model_name: object, warn_seconds: float, error_seconds: float) -> Report:
        table = None if model_name is None else self._project.table(model_name)
        limits = {"warn_seconds": warn_seconds, "error_seconds": error_seconds}
        return self._checked(self._engine.check_freshness(table, owner=self._project.owner, **limits))

    @reported()
    def pause(self, model_name: object) -> Report:
        return self._report(Status, [self._engine.pause(self._project.table(model_name))])

    @reported()
    def resume(self, model_name: object) -> Report:
        return self._report(Status, [self._engine.resume(self._project.table(model_name))])

    @reported()
    def repair(self, model_name: object) -> Report:
        return self._report(Refresh, [self._engine.repair(self._project.table(model_name))])

    @reported()
    def reset_fuse(self, model_name: object, action: str) -> Report:
        return self._report(Refresh, [self._engine.reset_fuse(self._project.table(model_name), action)])

    @reported()
    def prune(self, dry_run: object) -> Report:
        """The stream tables of this project and target that no model builds any more."""
        orphans = renames.orphans(self._engine, self._project)
        gone = [
            each.table for each in self._engine.export(owner=self._project.owner) if each.table in orphans
        ]
        return self._dropped(gone, really=not _flag("dry_run", dry_run))

    @reported()
    def drop_all(self, of_any_owner: bool) -> Report:
        listed = self._engine.export(owner=None if of_any_owner else self._project.owner)
        return self._dropped([each.table for each in listed], really=True)

    @reported()
    def drop(self, model_name: object) -> Report:
        dropped = self._engine.drop(self._project.table(model_name))
        return self._report(Removal, [Removal(table, True) for table in dropped])

    @reported()
    def release(self, model_name: object) -> Report:
        (found,) = self._engine.export(self._project.table(model_name))
        switching.release(self._runtime, found.table)
        return self._report(Removal, [Removal(found.table, False)])

    @reported()
    def explain(self, model_name: object, analyze: object) -> Report:
        found = self._engine.explain(self._project.table(model_name), analyze=_flag("analyze", analyze))
        return self._report(Explanation, [found])

    @reported()
    def listing(self, call: str, model_name: object) -> Report:
        """One of the engine's calls that cover a table, or all of an owner's."""
        tables = () if model_name is None else (self._project.table(model_name),)
        return self._report(_LISTINGS[call], getattr(self._engine, call)(*tables, owner=self._project.owner))

    @reported()
    def summary(self) -> Report:
        found = self._engine.summary(owner=self._project.owner)
        return self._report(Summary, [found], "A table is suspended." if found.status == "CRITICAL" else None)

    @reported()
    def alerts(self, limit: int) -> Report:
        return self._report(Alert, self._engine.alerts(limit=limit))

    @reported()
    def monitoring(self, enabled: bool) -> Report:
        if enabled:
            return self._report(Refresh, self._engine.enable_monitoring())
        return self._report(Removal, [Removal(table, True) for table in self._engine.disable_monitoring()])

    @reported()
    def verify(self, model_name: object) -> Report:
        if model_name is None:
            results = self._engine.verify_all(owner=self._project.owner)
        else:
            results = [self._engine.verify(self._project.table(model_name))]
        wrong = ", ".join(result.table for result in results if not result.ok)
        failure = f"Not equal to its query: {wrong}. Rebuild with `dbt run --full-refresh`."
        return self._report(Verification, results, failure if wrong else None)

    @reported()
    def condition(self, model_name: object, warn_seconds: object) -> dict[str, Any]:
        """One word for how a model stands, with the figures behind it."""
        table = self._project.find(model_name)
        status = status_of(self._engine, table) if table else None
        return {
            "status": _condition(status, warn_seconds),
            "staleness_seconds": status.staleness_seconds if status else None,
            "consecutive_errors": status.consecutive_errors if status else 0,
            "total_refreshes": sum(each.refreshes for each in self._engine.statistics(table))
            if status
            else 0,
        }

    @reported()
    def test_healthy(self, table: str, warn_seconds: object) -> str:
        status = status_of(self._engine, table)
        condition = _condition(status, warn_seconds)
        if status is None:
            return _failing_rows([f"{condition}: {table} is not a stream table"])
        detail = (
            status.last_error
            or status.fuse_blown
            or f"{status.staleness_seconds:.0f} seconds behind its sources"
        )
        return _failing_rows([] if condition == "healthy" else [f"{condition}: {detail}"])

    @reported()
    def test_matches_query(self, table: str) -> str:
        result = self._engine.verify(table)
        summary = f"{result.missing} rows missing, {result.extra} extra: {'; '.join(result.samples)}"
        return _failing_rows([] if result.ok else [summary])

    def _dropped(self, upstream_first: Sequence[str], really: bool) -> Report:
        if really:
            for table in upstream_first:
                switching.check_nothing_is_lost(self._engine, table, "Dropping it")
            self._engine.drop_all(upstream_first)
        return self._report(Removal, [Removal(table, really) for table in reversed(upstream_first)])

    def _checked(self, checks: Sequence[Check]) -> Report:
        failed = ", ".join(check.check for check in checks if check.severity is Severity.ERROR)
        return self._report(Check, checks, f"Health checks failed: {failed}" if failed else None)

    def _report(self, kind: type[Any], records: Sequence[Any], failure: str | None = None) -> Report:
        return Report(render(kind, records, self._format), failure)


def _condition(status: Status | None, warn_seconds: object) -> str:
    allowed = read_value("warn_seconds", warn_seconds, SECONDS)
    if status is None:
        return "not_found"
    if status.consecutive_errors or status.fuse_blown:
        return "erroring"
    if status.status == "PAUSED":
        return "paused"
    return "stale" if status.staleness_seconds > allowed or not status.last_refresh_at else "healthy"


def _failing_rows(problems: Sequence[str]) -> str:
    """A dbt test is a query with one row for each failure."""
    return f"select explode(cast(array({', '.join(map(quote_text, problems))}) as array<string>)) as problem"


def _flag(name: str, value: object) -> bool:
    return bool(read_value(name, value, FLAG))
