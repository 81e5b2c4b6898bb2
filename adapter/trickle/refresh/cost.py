"""Whether recomputing a table is cheaper than applying a change to it.

Applying is estimated from the log alone, as a share of the time that the last recompute took. The table's own
timings then correct that estimate, and tell what a change costs however small it is.
"""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from trickle.config import Config, Strategy
from trickle.frontier import Timings
from trickle.operators.join import Join
from trickle.operators.operator import walk
from trickle.planner.target import Target
from trickle.records import Cause
from trickle.storage.protocols import Table
from trickle.storage.values import Logged, Reason
from trickle.syntax.names import TableName

#: Where nothing has been measured, applying is taken to lose from this share of changed rows on.
CHANGE_RATIO = 0.15
#: Applying must be this much cheaper, since its estimate is the less certain one.
_MARGIN = 0.8
#: What a row costs, against its part of a recompute.
_CHANGED_ROW, _APPENDED_ROW = _MARGIN / CHANGE_RATIO, 1.0
#: The share of a recompute that it takes to find and merge a few rows in every file of a large table.
_EVERY_FILE = 0.6
#: What a commit costs either way, in seconds.
_COMMIT = 2.0
#: Below this many rows either way costs about one commit, and applying spares the table's readers.
_FEWEST_ROWS = 100_000
#: From here on the timings of a table with no readers count. Examples and tests go the same way in each run.
_FEWEST_TIMED_ROWS = 10_000
#: A recompute is tried if it could read its sources at this pace in the time that a change takes.
_BYTES_A_SECOND = 64 << 20
#: The most seconds that a first build spends on making tables and on a cold JVM.
_SETTING_UP = 30
_REMEMBERED = 5
#: So many small changes must each have taken this many times as long as a recompute, before one is chosen.
_TRIALS, _CLEARLY, _RETRY_EVERY = 3, 1.25, 20
#: A try costs more where the stages must first be built again.
_RETRY_WITH_STAGES = 100


@dataclass(frozen=True)
class Pending:
    """One source's commits since the frontier, and its size."""

    logged: Logged
    rows: int
    files: int
    #: How many rows came or went, where the feed has been read.
    counted: int | None = None


@dataclass(frozen=True)
class Estimate:
    """In seconds."""

    applying: float
    recomputing: float
    #: The part of `applying` that grows with the change, before any correction.
    work: float
    prefers_recompute: bool
    #: Whether the recompute is to run the query as one statement, and give up the stages.
    drops_stages: bool = False
    #: Whether the recompute is chosen to learn how long it takes.
    is_trial: bool = False

    def __str__(self) -> str:
        applying, recomputing = round(self.applying, 1), round(self.recomputing, 1)
        other = f"recomputing {recomputing:g} s"
        if self.is_trial:
            other = "the sources are small, so this times a recompute against that"
        return f"applying the changes would take about {applying:g} s, and {other}"


def may_recompute(config: Config) -> bool:
    return config.refresh_strategy is Strategy.AUTO and config.full_refresh is not False


def timings_of(table: Table) -> Timings:
    return (
        learned(table.frontier.timings, table.written_at)
        if table.frontier and table.written_at
        else Timings()
    )


def learned(timings: Timings, committed: datetime) -> Timings:
    """With the refresh that wrote `timings` counted in. Only its commit could tell how long it took."""
    seconds = max(0.0, committed.timestamp() - timings.started)
    known = replace(timings, started=0, recomputed=False, work=0, applied=False)
    if timings.recomputed:
        # The oldest overhead is forgotten now and then, so that applying gets another try.
        since = timings.recomputes + 1
        is_due = since % (_RETRY_WITH_STAGES if timings.bare else _RETRY_EVERY) == 0
        retimed = timings.retimed or len(timings.overheads) == _TRIALS
        known = replace(known, overheads=timings.overheads[is_due:], recomputes=since, retimed=retimed)
        return replace(known, plain=seconds) if timings.bare else replace(known, full=seconds)
    corrections, overheads = [*timings.corrections], [*timings.overheads]
    if timings.work > _COMMIT:
        corrections.append(round(min(4.0, max(0.25, (seconds - _COMMIT) / timings.work)), 2))
    elif timings.applied:
        overheads.append(round(max(0.0, seconds - timings.work), 2))
    return replace(
        known, corrections=corrections[-_REMEMBERED:], overheads=overheads[-_TRIALS:], recomputes=0
    )


def estimate(
    timings: Timings,
    pending: Sequence[Pending],
    size: int,
    is_large: bool,
    has_readers: bool,
    stages: int = 0,
) -> Estimate:
    """`size` is that of all the sources, and `is_large` speaks of the table and its `stages`."""
    growth = max(1.0, size / timings.size) if timings.size else 1.0
    full = timings.full * growth
    share = max((_share(each, is_large) for each in pending), default=0.0)
    corrected = share * statistics.median(timings.corrections or [1.0])
    # For its readers' sake, a recompute compares its rows with the table's.
    price = 2 if has_readers and is_large else 1
    rows = max((each.rows for each in pending), default=0) if full else 0
    counts = rows >= (_FEWEST_ROWS if has_readers else _FEWEST_TIMED_ROWS)
    is_measured = len(timings.overheads) == _TRIALS
    overhead = min(timings.overheads) if is_measured else _COMMIT
    applying = overhead + corrected * full
    # The first build says little of what a small table's recompute takes.
    may_win = size < applying * _BYTES_A_SECOND and full < applying + _SETTING_UP
    if counts and is_measured and may_win and not (timings.retimed or has_readers):
        return Estimate(applying, full, share * full, True, bool(stages), is_trial=True)
    # Until it has been timed without its stages, each table of the plan is taken for an equal part.
    plain = timings.plain * growth or price * full / (1 + stages)
    if (
        stages
        and is_measured
        and full
        and (applying > plain if timings.bare else overhead > _CLEARLY * plain)
    ):
        return Estimate(applying, plain, share * full, counts or timings.bare, counts or timings.bare)
    is_too_much = rows >= _FEWEST_ROWS and corrected > _MARGIN * price
    is_slower = counts and is_measured and applying > _CLEARLY * price * full
    return Estimate(applying, price * full, share * full, is_too_much or is_slower)


def _share(pending: Pending, is_large: bool) -> float:
    changed, files, appended = pending.logged.changed, pending.logged.files, pending.logged.appended
    if pending.counted is not None:
        changed, files = min(changed, pending.counted), min(files, pending.counted)
    scatter = _EVERY_FILE * min(1.0, (files - 1) / max(1, pending.files - 1)) if is_large and files else 0
    return scatter + (_CHANGED_ROW * changed + _APPENDED_ROW * appended) / pending.rows


def past_a_limit(
    target: Target, config: Config, changed: Mapping[TableName, tuple[int, int]]
) -> Reason | None:
    """The limit of the user's that calls for a recompute.

    `changed` has each source's changes, and its rows.
    """
    if not changed or not may_recompute(config):
        return None
    joins = sum(isinstance(operator, Join) for operator in walk(target.root))
    if config.max_differential_joins and joins > config.max_differential_joins:
        text = f"the query has {joins} joins, and max_differential_joins is {config.max_differential_joins}"
        return Reason(Cause.LIMIT, text)
    for name, (changes, rows) in changed.items():
        if config.max_delta_fraction and changes > config.max_delta_fraction * rows:
            text = f"{changes:,} changes to about {rows:,} rows of {name} are past max_delta_fraction"
            return Reason(Cause.LIMIT, f"{text} ({config.max_delta_fraction:g})")
    return None


def is_drastic(target: Target, config: Config, changed: Mapping[TableName, tuple[int, int]]) -> bool:
    """Whether the change is of a size to recompute for, whatever the strategy."""
    limit = config.max_delta_fraction or CHANGE_RATIO
    judged = replace(config, refresh_strategy=Strategy.AUTO, full_refresh=None, max_delta_fraction=limit)
    return past_a_limit(target, judged, changed) is not None
