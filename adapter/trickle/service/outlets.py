"""Sends alerts to the log, the events table and a webhook."""

from __future__ import annotations

import json
import logging
import queue
import threading
import urllib.request
from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit

from trickle.delta.snapshot import snapshot
from trickle.records import Action, Alert, Refresh
from trickle.spark.lake import Lake
from trickle.state.alerts import AlertsTable
from trickle.syntax.names import TableName

_log = logging.getLogger(__name__)

_MOST_UNSENT, _SECONDS_TO_SEND = 1000, 5


@dataclass(frozen=True)
class Completed(Alert):
    """A refresh that wrote, as the webhook gets it."""

    action: Action
    rows_inserted: int
    rows_deleted: int
    #: A version of the Delta table that holds this refresh. None if the table has since been dropped.
    version: int | None


class Outlets:
    def __init__(self, table: AlertsTable, webhook: str | None, posts_refreshes: bool = False) -> None:
        self._table, self._posts_refreshes = table, posts_refreshes
        self._webhook = Webhook(webhook) if webhook else None

    def send(self, lake: Lake, refreshes: Sequence[Refresh], alerts: Sequence[Alert]) -> None:
        """Completed refreshes do not go to the events table, since history holds them."""
        for done in refreshes:
            figures = f"{done.action} +{done.rows_inserted} -{done.rows_deleted} in {done.seconds:.1f} s"
            details = "; ".join(filter(None, (figures, done.reason)))
            said = "refresh_completed", done.table, datetime.now(UTC), details
            _log.info("%s", _json(Alert(*said)))
            if self._webhook and self._posts_refreshes and done.action not in (Action.NO_DATA, Action.SKIP):
                table = snapshot(lake, TableName.parse(done.table))
                outcome = done.action, done.rows_inserted, done.rows_deleted
                self._webhook.post(Completed(*said, *outcome, table.version if table else None))
        for alert in alerts:
            _log.warning("%s", _json(alert))
            if self._webhook:
                self._webhook.post(alert)
        self._table.add(lake, alerts)

    def close(self) -> None:
        if self._webhook:
            self._webhook.close()


class Webhook:
    """Posts from a thread of its own, so that a dead receiver never delays a refresh."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._unsent: queue.SimpleQueue[Alert | None] = queue.SimpleQueue()
        # The context carries the log to the command that asked for a single pass.
        self._thread = threading.Thread(target=copy_context().run, args=[self._drain], daemon=True)
        self._thread.start()

    def post(self, alert: Alert) -> None:
        if self._unsent.qsize() < _MOST_UNSENT:
            self._unsent.put(alert)
        else:
            _log.warning("The webhook is %d alerts behind, so this one is not posted.", _MOST_UNSENT)

    def close(self) -> None:
        """Gives the alerts that are unsent a few seconds."""
        self._unsent.put(None)
        self._thread.join(_SECONDS_TO_SEND)
        if self._thread.is_alive():
            _log.warning("The webhook has not taken the last %d alerts.", self._unsent.qsize())

    def _drain(self) -> None:
        opener = urllib.request.build_opener(_PostAgain)
        for alert in iter(self._unsent.get, None):
            body = _json(alert).encode()
            try:
                request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
                opener.open(request, timeout=_SECONDS_TO_SEND).close()
            except (OSError, HTTPException, ValueError) as error:
                # The URL may hold a secret.
                why = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
                _log.warning("The webhook did not take an alert: %s", why)


class _PostAgain(urllib.request.HTTPRedirectHandler):
    """urllib would follow a redirect with a GET that has no body, and call that a success."""

    def redirect_request(
        self, req: urllib.request.Request, fp: object, code: int, msg: str, headers: object, newurl: str
    ) -> urllib.request.Request | None:
        if urlsplit(newurl).scheme not in (req.type, "https"):
            return None
        # A login page would answer with a success too.
        _log.warning("The webhook redirects (HTTP %d). Set `webhook` to the address that takes alerts.", code)
        return urllib.request.Request(newurl, req.data, dict(req.headers))


def _json(alert: Alert) -> str:
    return json.dumps(asdict(alert), default=datetime.isoformat, ensure_ascii=False)
