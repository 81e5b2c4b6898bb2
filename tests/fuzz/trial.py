"""Runs one scenario on the DuckDB back end, and holds the table against the oracle after each refresh."""

from __future__ import annotations

import traceback
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb

from tests.duck.lake import DuckLake
from tests.fuzz.bags import ORACLE_TOLERANCE, Difference, difference
from tests.fuzz.scenario import Scenario
from trickle import TrickleError
from trickle.errors import Code

#: The share of refreshes that are first killed beside one of their commits.
_SHARE_KILLED = 0.2


@dataclass(frozen=True)
class Failure:
    #: Equal for failures that look like one fault. Shrinking keeps it.
    kind: str
    detail: str


@dataclass
class Trial:
    #: Each refresh's method: NO_DATA where it found nothing to do, FULL where the query was refused.
    methods: list[str] = field(default_factory=list)
    #: How many of the rounds changed the query's result.
    changed: int = 0
    #: Why the query is not incremental.
    refusal: str | None = None
    #: Why DuckDB cannot run the oracle, so that there is nothing to compare with.
    unjudged: str | None = None
    failure: Failure | None = None


class _FailedError(Exception):
    """Ends a trial with the Failure that it carries."""


class _NoOracleError(Exception):
    """DuckDB lacks something that the oracle needs."""


def run(scenario: Scenario) -> Trial:
    trial = Trial()
    with closing(DuckLake(scenario.seed)) as lake:
        try:
            _play(scenario, lake, trial)
        except _FailedError as failed:
            trial.failure = failed.args[0]
        except _NoOracleError as lack:
            trial.unjudged = str(lack)
        except Exception as error:
            if isinstance(error, TrickleError) and error.code is Code.NOT_INCREMENTAL and not trial.methods:
                trial.refusal, trial.methods = error.cause, ["FULL"] * len(scenario.rounds)
            else:
                trial.failure = _crash(error)
    return trial


def create_sources(scenario: Scenario, lake: DuckLake) -> None:
    lake.today = scenario.today
    for source in scenario.sources:
        lake.create(source.name, dict(source.columns), list(source.rows))
        lake.draw_kind(source.name)
        if "time travel" in scenario.constructs:
            lake.keep_first_version(source.name)
    for name, text in scenario.views.items():
        lake.create_view(name, text)


def _play(scenario: Scenario, lake: DuckLake, trial: Trial) -> None:
    create_sources(scenario, lake)
    expected = _oracle(scenario, lake, scenario.today)
    table = lake.stream_table(scenario.spark_sql)
    if wrong := _compare(expected, table.rows()):
        raise _FailedError(Failure("wrong rows at the first build", str(wrong)))
    for round in scenario.rounds:
        lake.today = round.today
        for change in round.changes:
            lake.change(change.source, inserted=list(change.inserted), deleted=list(change.deleted))
        before, expected = expected, _oracle(scenario, lake, round.today)
        if not table.survives(
            lake.rng.randrange(4) if lake.rng.random() < _SHARE_KILLED else None, table.refresh
        ):
            table.refresh()
        method = str(table.store.history[-1].method or "NO_DATA")
        trial.methods.append(method)
        trial.changed += bool(_compare(before, expected))
        if wrong := _compare(expected, table.rows()):
            raise _FailedError(Failure("wrong rows after a refresh", f"{method}: {wrong}"))


def _oracle(scenario: Scenario, lake: DuckLake, today: date) -> list[tuple]:
    try:
        return lake.query(scenario.duck_sql_on(today))
    except duckdb.NotImplementedException as error:
        raise _NoOracleError(str(error)) from error
    except Exception as error:
        raise _FailedError(Failure(f"the oracle raised {type(error).__name__}", str(error))) from error


def _compare(expected: list[tuple], actual: list[tuple]) -> Difference:
    return difference(expected, actual, ORACLE_TOLERANCE, rounded_decimals=True)


def _crash(error: Exception) -> Failure:
    frames = traceback.extract_tb(error.__traceback__)
    place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}"
    return Failure(f"{type(error).__name__} at {place}", "".join(traceback.format_exception(error, limit=-4)))
