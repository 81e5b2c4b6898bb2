"""One pass after another: refreshes what is due, upstream first, independent branches in parallel."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial

from trickle.backend.store import SparkStore
from trickle.backend.unchanged import Lookout
from trickle.delta.polling import polled
from trickle.delta.snapshot import read_remotely
from trickle.errors import Code, TrickleError
from trickle.records import Action, Owner, Refresh
from trickle.refresh import run
from trickle.refresh.request import Request
from trickle.schedule.due import Progress
from trickle.schedule.jobs import Job, Jobs
from trickle.schedule.lease import Lease
from trickle.schedule.settings import Settings
from trickle.schedule.survey import Survey
from trickle.spark.beside import for_another_thread
from trickle.spark.failures import has_spark_ended
from trickle.spark.faults import OF_DATA
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.storage.moment import Moment
from trickle.syntax.names import TableName

_log = logging.getLogger(__name__)

#: How long the catalog's answer on where a table lies is trusted, in seconds.
_TRUSTED = 300
_LONGEST_OUTAGE_WAIT = 30

#: Faults of Spark as a whole, which say nothing about a table.
_OUTAGES = (Code.SPARK_FAILED, Code.SPARK_UNAVAILABLE)
_OF_THE_MODEL = (
    *(Code.INVALID_QUERY, Code.INVALID_CONFIG, Code.MISSING_SOURCE),
    *(Code.NOT_INCREMENTAL, Code.CYCLE, Code.FULL_REFRESH_FORBIDDEN),
)

OpenLake = Callable[[], AbstractContextManager[Lake]]


@dataclass
class Pass:
    """The refreshes that ended in one pass. Tables that were found to be up to date are in neither list."""

    survey: Survey
    done: list[Refresh] = field(default_factory=list)
    failed: list[TrickleError] = field(default_factory=list)


class Scheduler:
    def __init__(
        self, open_lake: OpenLake, state: State, settings: Settings, owner: Owner | None, is_alone: bool
    ) -> None:
        self._open_lake, self._state, self._settings, self._owner = open_lake, state, settings, owner
        self._lease = Lease(state, is_alone, settings.watermark_holdback_timeout)
        self._progress: dict[TableName, Progress] = {}
        self._jobs, self._stop = Jobs(), threading.Event()
        # The threads outlast the passes, since the metastore opens a connection for each that it meets.
        self._pool = ThreadPoolExecutor(settings.max_concurrent_refreshes, "refresh")

    def stop(self) -> None:
        """Refreshes that are running finish, and no other starts."""
        self._stop.set()

    def once(self) -> Pass:
        with self._open_lake() as lake, self._polled(lake):
            return self._pass(lake, None)

    def run(self, report: Callable[[Lake, Pass], None]) -> None:
        """Until `stop`. While Spark cannot be reached, it waits and tries again, unless it has ended."""
        pause, interval = 1, self._settings.scheduler_interval_ms / 1000
        while not self._stop.is_set():
            try:
                # One session serves many passes, so that an idle one asks the catalog nothing.
                with self._open_lake() as lake:
                    opened = time.monotonic()
                    while not self._stop.is_set() and time.monotonic() - opened < _TRUSTED:
                        self._lease.hold(lake)
                        with self._polled(lake):
                            report(lake, self._pass(lake, interval))
                        self._state.history.flush_if_due(lake)
                        pause = 1
                        self._stop.wait(0 if self._jobs else interval)
                    self._state.status.tidy(lake)
                    while self._stop.is_set() and self._jobs:
                        self._lease.hold(lake)
                        report(lake, self._pass(lake, interval))
                    if self._stop.is_set():
                        self._lease.release(lake)
            except TrickleError as error:
                if error.code in (Code.SCHEDULER_RUNNING, Code.NEWER_FORMAT) or has_spark_ended(error):
                    raise
                _log.warning("The scheduler tries again in %d s: %s", pause, error)
                self._stop.wait(pause)
                pause = min(_LONGEST_OUTAGE_WAIT, pause * 2)
        self._pool.shutdown()

    def _polled(self, lake: Lake) -> AbstractContextManager[None]:
        """The tables of the state schema are written during a pass."""
        listed = self._state.status.all(lake) if read_remotely else {}
        names = {*listed, *(TableName.parse(source) for each in listed.values() for source in each.sources)}
        return polled(lake, {name for name in names if name.schema != self._state.schema})

    def _pass(self, lake: Lake, seconds: float | None) -> Pass:
        """Refreshes that have not ended within `seconds` go on, and a later pass tells of them."""
        result, now = Pass(Survey(lake, self._state, self._settings, self._owner)), datetime.now(UTC)
        survey, deadline = result.survey, time.monotonic() + (seconds or 0)
        self._progress = {
            name: self._remembered(name, survey)
            or Progress(table.commit.at if table.commit and table.is_built else None)
            for name, table in survey.tables.items()
        }
        self._jobs.add(
            survey, survey.timetable.due(self._progress, survey.groups, now) - survey.held.keys(), now
        )
        while True:
            self._jobs.start(partial(self._begin, lake, cache(partial(Lookout, lake))))
            left = None if seconds is None else deadline - time.monotonic()
            for job, future in self._jobs.ended(left and max(0.0, left)):
                self._settle(lake, job, future, result)
            if not self._jobs or (left is not None and left <= 0):
                return result

    def _remembered(self, name: TableName, survey: Survey) -> Progress | None:
        """A success by hand, or a resume, clears the failures."""
        progress = self._progress.get(name)
        is_cleared = progress and progress.failures and not survey.standings[name].consecutive_errors
        return None if is_cleared else progress

    def _begin(
        self, lake: Lake, lookout_for: Callable[[Moment], Lookout], job: Job
    ) -> Future[Refresh] | None:
        name, survey = job.table, job.survey
        if self._stop.is_set():
            return None
        is_sound = not survey.standings[name].consecutive_errors
        if is_sound and lookout_for(job.moment).is_unchanged(survey.tables[name], survey.definitions[name]):
            self._progress[name] = Progress(job.due_at)
            return None
        return self._pool.submit(for_another_thread(lake.spark, self._refresh), name, job.moment)

    def _refresh(self, name: TableName, moment: Moment) -> Refresh:
        if self._stop.is_set():
            return Refresh(str(name), Action.SKIP, reason="the scheduler is stopping")
        try:
            with self._open_lake() as lake:
                return run.refresh(SparkStore(lake, self._state), Request(name, moment=moment, waits=False))
        except TrickleError:
            raise
        except Exception as error:
            # Whatever befalls one table, the others go on.
            _log.exception("The refresh of %s failed.", name)
            raise TrickleError(Code.REFRESH_FAILED, repr(error), "See the log.", str(name)) from error

    def _settle(self, lake: Lake, job: Job, future: Future[Refresh], result: Pass) -> None:
        name, settings = job.table, self._settings
        progress = self._progress.get(name, Progress())
        lake.unmoved.pop(name, None)
        try:
            done = future.result()
        except TrickleError as error:
            result.failed.append(error)
            may_pass = error.code not in _OF_THE_MODEL and not OF_DATA.search(error.cause)
            self._progress[name] = progress = progress.failed(datetime.now(UTC), may_pass)
            counts = error.code not in (Code.FUSE_BLOWN, Code.UNKNOWN_TABLE, *_OUTAGES)
            if counts and progress.failures >= settings.max_consecutive_errors:
                self._state.status.update(lake, name, suspended=True)
            return
        result.done.append(done)
        interval = job.survey.timetable.intervals.get(name) if settings.auto_backoff else None
        self._progress[name] = progress.succeeded(job.due_at, done.seconds, interval or None)
