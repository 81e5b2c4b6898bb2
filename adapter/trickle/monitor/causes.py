"""Why a table is stale, failing or slow: follows the graph upstream, and says what mends each cause."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from trickle.config import Tier
from trickle.delta.stored import stream_table
from trickle.errors import TrickleError
from trickle.monitor.diagnosis import kind_of
from trickle.monitor.explain import planned
from trickle.monitor.feeds import check_feed
from trickle.monitor.lags import Lag, Lags
from trickle.monitor.status import chosen_recompute
from trickle.records import Cause, Finding, HistoryEntry, Method, Severity
from trickle.refresh.decide import wait_for
from trickle.refresh.order import above, upstream_first
from trickle.schedule.lease import last_single_pass, running_scheduler
from trickle.schedule.settings import Settings
from trickle.schedule.survey import Survey
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.values import Reason
from trickle.syntax.names import TableName

#: The causes of a recompute that are no fault, or that were not recorded.
_CHOSEN = (None, Cause.FIRST_BUILD, Cause.ASKED_FOR)


def why(lake: Lake, state: State, name: TableName) -> list[Finding]:
    stream_table(lake, name)
    running = running_scheduler(lake, state)
    latest = running or last_single_pass(lake, state)
    survey = Survey(lake, state, Settings(watermark_holdback_timeout=latest.stuck_after if latest else 0))
    if name not in survey.tables:
        return [Finding(str(name), "failing", "the state schema does not list it", f"trickle repair {name}")]
    lags, upstream = Lags(lake, state), above(survey.graph, name)
    cases = [_Case(each, survey, lags) for each in upstream_first(survey.graph) if each in upstream]
    written = state.history.last_writes(lake)
    return [
        *(
            finding
            for case in cases
            for finding in (*case.faults(), *case.waits(lake, state, running is not None))
        ),
        *(finding for case in cases for finding in case.costs(written.get(str(case.name)))),
        *_rereads(lake, state, name),
    ]


class _Case:
    """One table on the way."""

    def __init__(self, name: TableName, survey: Survey, lags: Lags) -> None:
        self.name, self._hold = name, survey.held.get(name)
        self._table, self._standing = survey.tables[name], survey.standings[name]
        self._definition = survey.definitions[name]
        self._lags = [lag for lag in lags.of(self._table, self._standing) if lag.pending]
        self._origins = [lag.mirror.origin for lag in lags.of(self._table, self._standing) if lag.mirror]
        self._gone = [lag.source for lag in self._lags if lag.table is None and lag.position.id]
        self._behind = lags.waits(self._table, self._definition, self._standing)
        self._since = (
            _since(self._lags) or (self._behind and f"; it is behind {', '.join(self._behind)}") or ""
        )

    def faults(self) -> Iterator[Finding]:
        name, table, standing = self.name, self._table, self._standing
        # Under `full_refresh: false`, no refresh recomputes unless it is told to.
        recompute = f"trickle refresh {name}" + " --full" * (self._definition.config.full_refresh is False)
        if standing.fuse_blown:
            cause = f"its fuse has blown: {standing.fuse_blown}{self._since}"
            yield self._finding("failing", cause, f"trickle fuse reset {name}")
        elif standing.last_error:
            remedy = kind_of(standing.last_error, str(name))[1]
            yield self._finding("failing", standing.last_error + self._since, remedy)
        for source in self._gone:
            remedy = f"restore {source}, or edit the model and run dbt"
            yield self._finding(
                "failing", f"its source {source} is gone, or is no longer what it was", remedy
            )
        for origin in self._origins:
            if fault := origin.fault():
                yield self._finding("stale", f"{origin.name}: {fault[0]}", fault[1])
        if standing.paused:
            yield self._finding("stale", f"it is paused{self._since}", f"trickle resume {name}")
        if table.distrust:
            yield self._finding("wrong", table.distrust, recompute)
        if table.is_built and table.frontier and not table.frontier.reason:
            for feed in (check_feed(str(name), lag) for lag in self._lags if lag.source not in self._gone):
                if feed.severity is not Severity.OK:
                    yield self._finding("slow", f"{feed.check}: {feed.detail}", recompute)

    def waits(self, lake: Lake, state: State, is_scheduled: bool) -> Iterator[Finding]:
        """Why changes that could be applied have not been."""
        standing, config = self._standing, self._definition.config
        if not self._behind or standing.fuse_blown or standing.last_error or standing.paused or self._gone:
            return
        remedy = f"trickle refresh {self.name}"
        if partial := _partial_sources(lake, state, self.name):
            cause, remedy = partial.text, "dbt run, without that flag"
        elif self._hold:
            cause, remedy = self._hold.reason, self._hold.remedy
        elif not is_scheduled:
            cause, remedy = "no scheduler is running", f"trickle serve; or once: {remedy}"
        elif config.tier is Tier.FROZEN:
            cause = "its tier is frozen"
        else:
            cause = f"it waits for its schedule ({config.schedule})"
        yield self._finding("stale", cause + self._since, remedy)

    def costs(self, last: HistoryEntry | None) -> Iterator[Finding]:
        """A recompute that the user has chosen is no finding."""
        frontier = self._table.frontier
        if chosen_recompute(self._definition):
            return
        if frontier and frontier.reason:
            cause = f"every refresh recomputes: {frontier.reason}"
            yield self._finding("slow", cause, f"trickle explain {self.name}")
        elif last and last.reason and (last.method is not Method.FULL or last.cause not in _CHOSEN):
            cause = f"its last write was {last.action} and took {last.seconds:.0f} s: {last.reason}"
            yield self._finding("slow", cause, f"trickle history {self.name}")

    def _finding(self, problem: str, cause: str, remedy: str) -> Finding:
        return Finding(str(self.name), problem, cause, remedy)


def _rereads(lake: Lake, state: State, name: TableName) -> Iterator[Finding]:
    # A query that no longer compiles has been named as failing.
    with suppress(TrickleError):
        plan = planned(lake, state, name)[1]
        for reread in plan.rereads if plan else ():
            yield Finding(str(name), "slow", reread, f"trickle explain {name} --analyze")


def _partial_sources(lake: Lake, state: State, name: TableName) -> Reason | None:
    with suppress(TrickleError):
        return wait_for(planned(lake, state, name)[0].partial)
    return None


def _since(lags: list[Lag]) -> str:
    waiting = [(lag.commits[0], lag.source) for lag in lags if lag.commits]
    commit, source = min(waiting, key=lambda each: each[0].at, default=(None, ""))
    return f"; changes wait from {commit} of {source}" if commit else ""
