"""Which tables are due. A pure function of their state and the time."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from trickle.config import Config, Consistency, Mode, Pace, Tier
from trickle.refresh.order import Graph, upstream_first
from trickle.schedule.settings import Settings
from trickle.syntax.names import TableName
from trickle.timing import Schedule, parse_schedule

_TIERS = {Tier.HOT: 1, Tier.WARM: 2, Tier.COLD: 10}
#: A refresh that takes more than this share of its interval leaves the scheduler no slack.
BUSY = 0.8
_MOST_STRETCH = 8
_LONGEST_RETRY_SECONDS = 60
#: Every refresh takes seconds, so a change that has waited less than this is never late.
_LEAST_LATE = timedelta(minutes=1)


@dataclass(frozen=True)
class Progress:
    """What the scheduler remembers of a table."""

    #: When it last had its turn. None makes it due.
    last: datetime | None = None
    #: How many times its interval is stretched, as its refreshes take all of it.
    stretch: int = 1
    failures: int = 0
    retry_at: datetime | None = None

    def succeeded(self, started: datetime, seconds: float, interval: float | None) -> Progress:
        """With no `interval`, nothing is stretched."""
        overran = interval is not None and seconds > 0.95 * interval
        return Progress(started, min(_MOST_STRETCH, self.stretch * 2) if overran else 1)

    def failed(self, now: datetime, may_pass: bool) -> Progress:
        """A fault that will not pass by itself waits for the table's next turn."""
        wait = timedelta(seconds=min(_LONGEST_RETRY_SECONDS, 2 ** min(self.failures, 10)))
        return Progress(None if may_pass else now, self.stretch, self.failures + 1, now + wait)


@dataclass(frozen=True)
class Together:
    """Tables that are refreshed in the same pass: a diamond with its tip, or a refresh group."""

    members: frozenset[TableName]
    #: Whether they wait until all are due, instead of running when any is.
    slowest: bool = False


class Timetable:
    def __init__(self, configs: Mapping[TableName, Config], graph: Graph, settings: Settings) -> None:
        self._configs = configs
        #: How many refreshes may run at once.
        self.workers = settings.max_concurrent_refreshes
        self.schedules = {
            name: parse_schedule(config.schedule) or Schedule() for name, config in configs.items()
        }
        #: Each table's interval in seconds, but for those on cron.
        self.intervals: dict[TableName, float] = {}
        needed: dict[TableName, float] = {}
        for name in reversed(upstream_first(graph)):
            schedule = self.schedules[name]
            if configs[name].refresh_mode is Mode.IMMEDIATE:
                self.intervals[name] = 0
            elif not schedule.cron:
                self.intervals[name] = schedule.seconds or needed.get(name, settings.default_schedule_seconds)
            # A table on cron asks nothing of those above it, but passes on what those below it ask.
            asked = [each for each in (needed.get(name), self.intervals.get(name)) if each is not None]
            for above in graph[name] if asked else ():
                needed[above] = min(*asked, needed.get(above, asked[0]))

    def due(
        self, progress: Mapping[TableName, Progress], groups: Iterable[Together], now: datetime
    ) -> set[TableName]:
        live = {name for name, config in self._configs.items() if config.tier is not Tier.FROZEN}
        due = {name for name in live if self._is_due(name, progress[name], now)}
        waiting: set[TableName] = set()
        for group in groups:
            members = group.members & live
            if group.slowest and not members <= due:
                waiting |= members
            elif members & due:
                due |= members
        return {name for name in due - waiting if (progress[name].retry_at or now) <= now}

    def urgency(self, name: TableName, due_at: datetime, now: datetime) -> tuple[int, datetime]:
        """The least goes first: by tier, then by when the table is due again.

        One that has missed that counts as hot, so that a busy hot tier cannot starve the others.
        """
        stretch = _TIERS.get(self._configs[name].tier, 1)
        if name in self.intervals:
            # A schedule may reach past the last date.
            deadline = due_at + timedelta(seconds=min(self.intervals[name] * stretch, 1e9))
        else:
            deadline = self.schedules[name].fires_after(due_at)
        return 1 if deadline <= now else stretch, deadline

    def _is_due(self, name: TableName, progress: Progress, now: datetime) -> bool:
        if progress.last is None:
            return True
        if name not in self.intervals:
            return self.schedules[name].fires_after(progress.last) <= now
        interval = self.intervals[name] * _TIERS[self._configs[name].tier]
        return (now - progress.last).total_seconds() >= interval * progress.stretch


def is_late(config: Config, since: datetime, now: datetime, calculated: float = 300) -> bool:
    """Whether a change has waited through two turns of the schedule. `calculated` is that one's interval."""
    schedule = parse_schedule(config.schedule) or Schedule()
    if config.tier is Tier.FROZEN or now - since <= _LEAST_LATE:
        return False
    if schedule.cron:
        return schedule.fires_after(schedule.fires_after(since)) < now
    interval = 0 if config.refresh_mode is Mode.IMMEDIATE else schedule.seconds or calculated
    return (now - since).total_seconds() > 2 * interval * _TIERS[config.tier]


def diamonds(
    configs: Mapping[TableName, Config], sources: Mapping[TableName, Collection[str]]
) -> dict[TableName, Together]:
    """For each tip of an atomic diamond, the tables on its paths from a source that it reaches twice."""
    by_text = {str(name): name for name in configs}
    graph = {name: [by_text[source] for source in sources[name] if source in by_text] for name in configs}
    behind: dict[str, frozenset[str]] = {}
    found = {}
    for name in upstream_first(graph):
        seen: set[str] = set()
        twice: set[str] = set()
        for source in sources[name]:
            reached = behind.get(source, frozenset()) | {source}
            twice |= seen & reached
            seen |= reached
        behind[str(name)] = frozenset(seen)
        if twice and configs[name].diamond_consistency is Consistency.ATOMIC:
            members = {by_text[each] for each in seen if each in by_text and behind[each] & twice}
            found[name] = Together(
                frozenset({name, *members}), configs[name].diamond_schedule_policy is Pace.SLOWEST
            )
    return found


def merged(groups: Iterable[Together]) -> list[Together]:
    """Groups that share a table become one, which waits if any of them does."""
    group_of: dict[TableName, Together] = {}
    for group in groups:
        touching = {group, *(group_of[name] for name in group.members if name in group_of)}
        whole = Together(
            frozenset().union(*(each.members for each in touching)), any(e.slowest for e in touching)
        )
        group_of |= dict.fromkeys(whole.members, whole)
    return list(dict.fromkeys(group_of.values()))
