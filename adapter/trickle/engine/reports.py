"""The operations that only read."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from trickle.backend.compiling import define
from trickle.backend.store import SparkStore
from trickle.config import COUNT, read_value
from trickle.engine.base import Base
from trickle.errors import TrickleError
from trickle.monitor import advice, causes, explain, health, impact, reports
from trickle.monitor.diagnosis import diagnosed
from trickle.monitor.verify import compare, verify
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
    Impact,
    Owner,
    Recommendation,
    Statistics,
    Status,
    Summary,
    Verdict,
    Verification,
    Worker,
)
from trickle.schedule.lease import running_scheduler
from trickle.spark.lake import Lake
from trickle.spark.progress import progress_shown


class Reports(Base):
    def validate(self, query: str, **configs: Any) -> Verdict:
        """How `query` would be maintained. Creates and alters nothing."""
        with self._lake() as lake:
            return explain.validate(SparkStore(lake, self._state), define(lake, query, configs))

    def explain(self, table: str, *, analyze: bool = False) -> Explanation:
        """With `analyze`, the steps of the next refresh are run and measured. Nothing is written."""
        with self._on(table) as (lake, name), progress_shown(lake.spark, f"Explaining {name}"):
            return explain.explain(lake, self._state, name, analyze)

    def verify(self, table: str) -> Verification:
        """Compares the table with its query, run in full at the versions that the table last read."""
        with self._on(table) as (lake, name), progress_shown(lake.spark, f"Verifying {name}"):
            return verify(lake, self._state, name)

    def verify_all(self, *, owner: Owner | None = None) -> list[Verification]:
        """A table that cannot be compared is not `ok`, and has the error as its sample."""

        def verified(table: str) -> Verification:
            try:
                return self.verify(table)
            except TrickleError as error:
                return Verification(table, False, 0, 0, 0, (str(error),))

        return [verified(each.table) for each in self.export(owner=owner)]

    def compare(
        self, table: str, query: str, *, columns: Sequence[str] = (), unless: str | None = None
    ) -> Verification:
        """Compares any table with `query` as both are now, on distinct `columns` or on all shared ones.

        The table's rows that pass the condition `unless` are left out.
        """
        with self._on(table) as (lake, name), progress_shown(lake.spark, f"Comparing {name}"):
            return compare(lake, name, define(lake, query, {}), columns, unless)

    def impact(self, table: str, query: str, **configs: Any) -> Impact:
        """What `create_or_replace` would do. Changes nothing."""
        with self._on(table) as (lake, name):
            return impact.impact(lake, self._state, name, define(lake, query, configs))

    def orphans(
        self, owner: Owner, built: Collection[str], renames: Mapping[str, str] | None = None
    ) -> list[str]:
        """The stream tables of `owner` that are not among those `built`.

        `renames` has the `renamed_from` of some tables. One that is about to be moved is not listed.
        """
        with self._lake() as lake:
            moves = {self._name(lake, table): former.strip() for table, former in (renames or {}).items()}
            found = impact.orphans(lake, self._state, owner, set(self._names(lake, [*built])), moves)
            return list(map(str, found))

    def why(self, table: str) -> list[Finding]:
        """Why it is stale, failing or slow, with the root causes first. Empty if all is well."""
        with self._on(table) as (lake, name):
            return causes.why(lake, self._state, name)

    def graph(self, *, owner: Owner | None = None) -> list[Dependency]:
        """Upstream first."""
        with self._lake() as lake:
            return reports.dependencies(lake, self._state, owner)

    def status(self, table: str | None = None, *, owner: Owner | None = None) -> list[Status]:
        with self._lake() as lake:
            return reports.statuses(lake, self._state, self._name(lake, table) if table else None, owner)

    def health(self, *, owner: Owner | None = None) -> list[Check]:
        with self._lake() as lake:
            return reports.checks(lake, self._state, owner)

    def check_cdc_health(self, *, owner: Owner | None = None) -> list[Check]:
        """One check for each source of each table: whether its pending changes can still be read."""
        with self._lake() as lake:
            return reports.feed_checks(lake, self._state, owner)

    def check_freshness(
        self,
        table: str | None = None,
        *,
        owner: Owner | None = None,
        warn_seconds: float = 600,
        error_seconds: float = 1800,
    ) -> list[Check]:
        """How long each table's oldest pending change has waited. Paused tables count only when named."""
        statuses = [each for each in self.status(table, owner=owner) if table or each.status != "PAUSED"]
        return health.freshness(statuses, warn_seconds, error_seconds)

    def history(
        self, table: str | None = None, *, owner: Owner | None = None, limit: int = 20
    ) -> list[HistoryEntry]:
        """The newest first, failures too."""
        with self._lake() as lake:
            name = self._name(lake, table) if table else None
            return reports.history(lake, self._state, name, owner, _most(limit))

    def export(self, table: str | None = None, *, owner: Owner | None = None) -> list[Export]:
        """What `create_or_replace` needs to make the tables again, upstream first."""
        with self._lake() as lake:
            return reports.exports(lake, self._state, self._name(lake, table) if table else None, owner)

    def statistics(self, table: str | None = None, *, owner: Owner | None = None) -> list[Statistics]:
        with self._over(table, owner) as (lake, tables):
            return reports.statistics(lake, self._state, tables)

    def pending(self, table: str | None = None, *, owner: Owner | None = None) -> list[Backlog]:
        """One record for each source of each table."""
        with self._over(table, owner) as (lake, tables):
            return reports.backlogs(lake, self._state, tables)

    def fuses(self, table: str | None = None, *, owner: Owner | None = None) -> list[FuseStatus]:
        with self._over(table, owner) as (_, tables):
            return reports.fuses(tables)

    def diagnose(self, table: str | None = None, *, owner: Owner | None = None) -> list[Diagnosis]:
        """Each table's last five failures, newest first."""
        with self._over(table, owner) as (lake, tables):
            names = {str(each.snapshot.name) for each, _, _ in tables}
            return [diagnosed(each) for each in self._state.history.failures(lake, 5) if each.table in names]

    def recommend(self, table: str | None = None, *, owner: Owner | None = None) -> list[Recommendation]:
        """Advice on mode, schedule and the clustering of sources, each with its evidence."""
        with self._over(table, owner) as (lake, tables), progress_shown(lake.spark, "Finding advice"):
            return list(advice.recommend(lake, self._state, [each.snapshot.name for each, _, _ in tables]))

    def summary(self, *, owner: Owner | None = None) -> Summary:
        with self._lake() as lake:
            lease = running_scheduler(lake, self._state)
            statuses = reports.statuses(lake, self._state, None, owner)
            return health.summary(statuses, lease.holder if lease else None, len(self._state.unreadable))

    def workers(self, *, owner: Owner | None = None) -> list[Worker]:
        with self._over(None, owner) as (lake, tables):
            return reports.workers(lake, self._state, tables)

    def diamonds(self, *, owner: Owner | None = None) -> list[Diamond]:
        with self._over(None, owner) as (_, tables):
            return reports.diamonds_among(tables)

    def alerts(self, *, limit: int = 20) -> list[Alert]:
        """What the scheduler has raised, newest first."""
        with self._lake() as lake:
            return self._state.alerts.newest(lake, _most(limit))

    @contextmanager
    def _over(self, table: str | None, owner: Owner | None) -> Iterator[tuple[Lake, reports.Listed]]:
        with self._lake() as lake:
            yield lake, reports.listed(lake, self._state, self._name(lake, table) if table else None, owner)


def _most(limit: object) -> int:
    """Spark's LIMIT is an int."""
    return min(int(read_value("limit", limit, COUNT)), 2**31 - 1)
