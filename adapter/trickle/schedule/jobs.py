"""The refreshes that are due or running. Each starts when those above it have ended, whatever else runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from datetime import UTC, datetime

from trickle.records import Refresh
from trickle.refresh.order import upstream_first
from trickle.schedule.survey import Survey
from trickle.storage.moment import Moment
from trickle.syntax.names import TableName


@dataclass(eq=False)
class Job:
    table: TableName
    #: Those of the pass that found it due. Its other jobs read each source at the same version.
    survey: Survey
    moment: Moment
    due_at: datetime
    #: The jobs that must end first.
    after: set[Job] = field(default_factory=set)
    future: Future[Refresh] | None = None


class Jobs:
    """A table has at most one."""

    def __init__(self) -> None:
        self._workers = 0
        #: Each after those that it waits for.
        self._open: dict[TableName, Job] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def add(self, survey: Survey, due: Collection[TableName], now: datetime) -> None:
        """A group waits until all its tables are free, so that they share their moment."""
        self._workers = survey.timetable.workers
        busy = set(self._open).union(
            *(g.members for g in survey.groups if not g.members.isdisjoint(self._open))
        )
        moment, nearest = Moment(), dict[TableName, set[Job]]()
        for name in upstream_first(survey.graph):
            above = set[Job]().union(*(nearest[each] for each in survey.graph[name]))
            if name in due and name not in busy:
                self._open[name] = Job(name, survey, moment, now, above)
            nearest[name] = {self._open[name]} if name in self._open else above

    def start(self, begin: Callable[[Job], Future[Refresh] | None]) -> None:
        """Begins the most urgent jobs whose turn has come. With no future, one had nothing to do."""
        free = self._workers - sum(job.future is not None for job in self._open.values())
        waiting = [job for job in self._most_urgent_first() if job.future is None] if free else []
        # No job comes before one that it waits for, so one walk finds all that can begin.
        for job in waiting:
            job.after = {each for each in job.after if self._open.get(each.table) is each}
            if free and not job.after:
                job.future = begin(job)
                if job.future is None:
                    del self._open[job.table]
                else:
                    free -= 1

    def _most_urgent_first(self) -> list[Job]:
        """A job is as urgent as the most urgent that waits for it."""
        now, jobs = datetime.now(UTC), list(self._open.values())
        urgency = {job: job.survey.timetable.urgency(job.table, job.due_at, now) for job in jobs}
        for job in reversed(jobs):
            for above in filter(urgency.__contains__, job.after):
                urgency[above] = min(urgency[above], urgency[job])
        return sorted(jobs, key=urgency.__getitem__)

    def ended(self, seconds: float | None) -> Iterator[tuple[Job, Future[Refresh]]]:
        """Waits for the first that ends. A failure takes with it the jobs that waited for it."""
        running = {job.future: job for job in self._open.values() if job.future}
        for future in wait(running, seconds, FIRST_COMPLETED).done:
            job = self._open.pop(running[future].table)
            failed = {job} if future.exception() else set()
            for waiting in list(self._open.values()):
                if job in waiting.after:
                    waiting.moment.release(job.table)
                if not failed.isdisjoint(waiting.after):
                    failed.add(self._open.pop(waiting.table))
            yield job, future
