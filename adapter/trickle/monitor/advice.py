"""What to change about a table, from what its refreshes have cost."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator

from trickle.config import Config, Mode, Strategy
from trickle.errors import TrickleError
from trickle.monitor.explain import planned
from trickle.planner.gain import unskipped
from trickle.planner.target import Plan
from trickle.records import Recommendation, Statistics
from trickle.refresh.prepare import Profiles, profiles_of
from trickle.schedule.due import BUSY
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.syntax.names import TableName, quote_name
from trickle.timing import parse_schedule

_log = logging.getLogger(__name__)

#: One way must be this many times as fast before the other is advised against.
_CLEARLY = 1.15
#: The share of its interval at which a refresh leaves room for a slow one.
_EASY = 0.5


def recommend(lake: Lake, state: State, names: Iterable[TableName]) -> Iterator[Recommendation]:
    known = state.history.statistics(lake)
    for name in names:
        try:
            compiled, plan = planned(lake, state, name)
        except TrickleError as error:
            _log.warning("There is no advice for %s", error.about(str(name)))
            continue
        if past := known.get(str(name)):
            yield from from_history(compiled.definition.config, past)
        if plan:
            # The source may have been clustered since the plan was made.
            yield from from_plan(plan, profiles_of(compiled, {}, may_change=True), past)


def from_history(config: Config, past: Statistics) -> Iterator[Recommendation]:
    measured = past.differential + past.full
    confidence = "high" if measured >= 10 and past.full > 1 else "medium" if measured >= 5 else "low"
    if past.speedup is not None:
        evidence = (
            f"{past.differential} differential refreshes took {past.differential_seconds:.1f} s "
            f"at the median, and {past.full} recomputes {past.full_seconds:.1f} s"
        )
        yield Recommendation(past.table, "mode", _mode(config, past.speedup), confidence, evidence)
    schedule = parse_schedule(config.schedule)
    usual = past.differential_seconds if past.differential >= past.full else past.full_seconds
    if schedule and schedule.seconds and usual and usual > BUSY * schedule.seconds:
        evidence = f"a refresh takes {usual:.1f} s at the median, and is due every {schedule.seconds} s"
        yield Recommendation(
            past.table, "schedule", f"schedule='{math.ceil(usual / _EASY)}s'", confidence, evidence
        )


def from_plan(plan: Plan, profiles: Profiles, past: Statistics | None) -> Iterator[Recommendation]:
    took = (
        f"; a refresh takes {past.differential_seconds:.1f} s" if past and past.differential_seconds else ""
    )
    for source, best in unskipped(plan, profiles).items():
        advice = f"ALTER TABLE {source} CLUSTER BY ({quote_name(best)}), then OPTIMIZE it"
        rows = profiles[source].rows
        evidence = f"its {rows:,} rows are looked up by {best}, and a sample is not in that order{took}"
        yield Recommendation(str(plan.main.table), "clustering", advice, "medium", evidence)


def _mode(config: Config, speedup: float) -> str:
    recomputes = config.refresh_mode is Mode.FULL or config.refresh_strategy is Strategy.FULL
    if speedup > _CLEARLY and recomputes:
        return "refresh_mode='AUTO', refresh_strategy='auto'"
    if speedup < 1 / _CLEARLY and not recomputes:
        return "refresh_strategy='full', unless full_refresh is false"
    return "keep"
