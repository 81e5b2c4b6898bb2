"""Runs the scheduler until a signal."""

from __future__ import annotations

import logging
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from trickle.engine import Engine, connect
from trickle.errors import TrickleError
from trickle.monitor.lags import Lags
from trickle.records import Action, Owner, Refresh
from trickle.schedule.lease import note_single_pass
from trickle.schedule.scheduler import Pass, Scheduler
from trickle.schedule.settings import Settings
from trickle.schedule.survey import Survey
from trickle.service import watchdog
from trickle.service.alerts import Alerts, Behind
from trickle.service.ground import Ground
from trickle.service.host import Host
from trickle.service.metrics import Metrics, served
from trickle.service.outlets import Outlets
from trickle.service.visits import Visits
from trickle.spark.hosting.address import Role
from trickle.spark.hosting.fit import version
from trickle.spark.lake import Lake
from trickle.spark.session import server
from trickle.spark.session.connection import session_for_client, withheld_from_clients
from trickle.spark.session.settings import OF_A_HOST, Placement, as_text
from trickle.spark.session.shelter import shelter_metastore
from trickle.state.controls import Control
from trickle.state.state import State

_log = logging.getLogger(__name__)


def one_pass(engine: Engine, settings: Settings, owner: Owner | None = None) -> Pass:
    """Refreshes what is due now."""
    result = Scheduler(engine._lake, engine._state, settings, owner, is_alone=False).once()
    with closing(_Reporter(engine._state, settings, owner)) as reporter, engine._lake() as lake:
        # There is no next pass to see what this one did.
        has_moved = result.failed or result.done
        survey = Survey(lake, engine._state, settings, owner) if has_moved else result.survey
        reporter.report(lake, replace(result, survey=survey))
        note_single_pass(lake, engine._state, settings.watermark_holdback_timeout)
    return result


def refresh_due(
    engine: Engine, settings: Settings, owner: Owner | None
) -> tuple[list[Refresh], list[TrickleError]]:
    """`one_pass`, as far as it can be sent to another process."""
    result = one_pass(engine, settings, owner)
    return result.done, result.failed


def serve(place: Mapping[str, Any], settings: Settings) -> None:
    """`place` has the arguments of `trickle.connect`."""
    metrics = Metrics(settings.scheduler_interval_ms / 1000)
    with ExitStack() as stack:
        if settings.metrics_port is not None:
            port = stack.enter_context(served(metrics, settings.metrics_address, settings.metrics_port))
            _log.info("Metrics are at http://%s:%d/metrics", settings.metrics_address, port)
        engine, offer, placement = stack.enter_context(_connected(place, settings.connect_port or 0))
        reporter = stack.enter_context(closing(_Reporter(engine._state, settings, None, metrics)))
        is_alone = bool(placement and placement.embedded)
        scheduler = Scheduler(engine._lake, engine._state, settings, None, is_alone)
        if offer and placement:
            stack.enter_context(_hosting(engine, placement, scheduler.stop))
            offer.publish()
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: scheduler.stop()))
        _log.info("The scheduler is running. SIGTERM or Ctrl-C stops it.")
        scheduler.run(reporter.report)
    _log.info("The scheduler has stopped.")


class _Reporter:
    """Turns each pass into alerts and metrics."""

    def __init__(
        self, state: State, settings: Settings, owner: Owner | None, metrics: Metrics | None = None
    ) -> None:
        self._state, self._settings, self._metrics = state, settings, metrics
        self._scope = f"{owner.project} {owner.target}" if owner else "all"
        self._outlets = Outlets(state.alerts, settings.webhook, settings.webhook_refreshes)
        self._alerts: Alerts | None = None
        self._lags: Lags | None = None

    def report(self, lake: Lake, result: Pass) -> None:
        controls, now = self._state.controls, datetime.now(UTC)
        if self._alerts is None:
            known = controls.all(lake, Control.FAULTS).get(self._scope)
            self._alerts = Alerts(self._settings, known.value if known else ())
        behind, lasting = self._behind(lake, result), self._alerts.lasting
        self._outlets.send(lake, result.done, self._alerts.of(result, behind, now))
        if self._alerts.lasting != lasting:
            controls.put(lake, Control.FAULTS, self._scope, self._alerts.lasting)
        if self._metrics:
            self._metrics.count(result, behind, now)

    def close(self) -> None:
        self._outlets.close()

    def _behind(self, lake: Lake, result: Pass) -> Behind:
        """The survey saw the tables before the pass, so it says nothing of those that were then refreshed."""
        survey, self._lags = result.survey, Lags(lake, self._state, self._lags)
        refreshed = {done.table for done in result.done if done.action is not Action.SKIP}
        return {
            name: [lag for lag in self._lags.of(table, survey.standings[name]) if lag.pending]
            for name, table in survey.tables.items()
            if str(name) not in refreshed
        }


@contextmanager
def _connected(
    place: Mapping[str, Any], port: int
) -> Iterator[tuple[Engine, server.Offer | None, Placement | None]]:
    """A driver that runs here can be offered to other processes."""
    if place.get("remote"):
        with connect(**place) as engine:
            yield engine, None, None
        return
    conf = as_text(place.get("spark_conf") or {})
    placement = Placement.of(place.get("warehouse"), place.get("master"), conf)
    with server.offered(placement, port) as offer:
        with offer.token_passed():
            conf = {**OF_A_HOST, **conf, **withheld_from_clients(conf), **offer.settings}
            engine = connect(**{**place, "spark_conf": conf})
        with engine:
            shelter_metastore(engine.spark, placement.warehouse, conf)
            yield engine, offer, placement


@contextmanager
def _hosting(engine: Engine, placement: Placement, stop: Callable[[], None]) -> Iterator[None]:
    visits = Visits(engine._opened, partial(session_for_client, engine.spark), engine._state)
    warehouse = placement.warehouse
    ground = Ground(warehouse, server.lock_file(warehouse), partial(_lost, engine, warehouse.root))
    with watchdog.watched(engine.spark, placement.embedded, warehouse.log), ground.guarded():
        with Host(visits, stop).open(warehouse, Role.SERVER, {"version": version()}):
            yield
        visits.write_history()


def _lost(engine: Engine, root: Path) -> None:
    cause = f"The warehouse {root} has been deleted, moved or restored"
    _log.error("%s, so the server ends. Start it again. [SPARK_UNAVAILABLE]", cause)
    watchdog.vanish(watchdog.java_process(engine.spark), 1)
