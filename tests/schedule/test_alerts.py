import json
import queue
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from trickle import Action, Alert, Cause, Method, Refresh, TrickleError
from trickle.config import Config
from trickle.schedule.due import Timetable, Together
from trickle.schedule.scheduler import Pass
from trickle.schedule.settings import Settings
from trickle.service.alerts import Alerts
from trickle.service.outlets import Webhook
from trickle.storage.values import Standing
from trickle.syntax.names import TableName

NOW = datetime(2025, 1, 1, tzinfo=UTC)


NAME, BRANCH = TableName("s", "a"), TableName("s", "b")


def events(alerts, done=(), lags=(), stuck=(), branch=None, **standing):
    config = Config.read({"schedule": "10s"})
    survey = SimpleNamespace(
        standings={NAME: Standing(**standing), BRANCH: branch or Standing()},
        definitions=dict.fromkeys((NAME, BRANCH), SimpleNamespace(config=config)),
        timetable=Timetable({NAME: config}, {NAME: ()}, Settings()),
        diamonds={NAME: Together(frozenset({NAME, BRANCH}))},
        holds=SimpleNamespace(stuck=stuck),
    )
    return [each.event for each in alerts.of(Pass(survey, list(done)), {NAME: lags}, NOW)]


def test_a_lasting_fault_alerts_once_and_its_end_is_told():
    alerts = Alerts(Settings())

    assert events(alerts, last_error="boom") == ["refresh_failed"]
    assert events(alerts, last_error="boom", suspended=True) == ["auto_suspended"]
    assert events(alerts, last_error="boom", suspended=True) == []
    alerts = Alerts(Settings(), json.loads(json.dumps(alerts.lasting)))
    assert events(alerts, last_error="boom", suspended=True) == []
    assert events(alerts) == ["resumed"]


def test_a_fuse_a_branch_a_watermark_and_a_rebuild():
    alerts = Alerts(Settings())

    assert events(alerts, fuse_blown="too many") == ["fuse_blown"]
    assert events(alerts, branch=Standing(last_error="boom")) == ["diamond_partial_failure", "refresh_failed"]
    assert [events(alerts, stuck=["raw.t"]), events(alerts)] == [["watermark_stuck"], ["watermark_resumed"]]
    assert events(alerts, [Refresh("s.a", Action.REINITIALIZE)]) == ["reinitialized"]


def test_changes_that_wait_too_long_or_pile_up():
    alerts = Alerts(Settings(buffer_alert_threshold=10))

    def waiting(seconds, rows):
        return events(alerts, lags=[SimpleNamespace(since=NOW - timedelta(seconds=seconds), rows=rows)])

    assert [waiting(30, 5), waiting(90, 5), waiting(99, 11)] == [
        [],
        ["stale_data"],
        ["buffer_growth_warning"],
    ]


def test_what_a_refresh_shows():
    alerts = Alerts(Settings())

    def after(seconds, cause=None):
        return events(
            alerts, [Refresh("s.a", Action.DIFFERENTIAL, Method.ROWS, "why", 1, 1, seconds, None, cause)]
        )

    assert [after(1) for _ in range(5)] == [[]] * 5
    assert after(4) == ["refresh_anomaly"]
    assert after(9, Cause.NOT_APPENDED) == ["scheduler_falling_behind", "append_only_reverted"]


def test_the_webhook_goes_on_after_a_refusal():
    received = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(500 if body["event"] == "first" else 204)
            self.end_headers()
            received.put(body)

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        webhook = Webhook(f"http://127.0.0.1:{server.server_port}/")
        for name in ("first", "second"):
            webhook.post(Alert(name, "s.a", NOW, 'it\'s "quoted"'))
        bodies = [received.get(timeout=30) for _ in range(2)]
        server.shutdown()

    assert bodies[1] == {
        "event": "second",
        "stream_table": "s.a",
        "timestamp": NOW.isoformat(),
        "details": 'it\'s "quoted"',
    }


def posted_through(status, target):
    """What arrives at `/new` when `/old` redirects to `target`."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/new":
                received.append((body["event"], self.headers["Content-Type"]))
            self.send_response(204 if self.path == "/new" else status)
            self.send_header("Location", target.format(port=self.server.server_port))
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        webhook = Webhook(f"http://127.0.0.1:{server.server_port}/old?key=hush")
        webhook.post(Alert("fuse_blown", "s.a", NOW, ""))
        webhook.close()
        assert not webhook._thread.is_alive()
        server.shutdown()
    return received


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_an_alert_is_posted_again_where_the_webhook_redirects(status, caplog):
    assert posted_through(status, "/new") == [("fuse_blown", "application/json")]
    assert "redirects" in caplog.text and "hush" not in caplog.text


@pytest.mark.parametrize("target", ["/old", "ftp://127.0.0.1:{port}/new"])
def test_a_redirect_that_leads_nowhere_is_told(target, caplog):
    assert posted_through(302, target) == []
    assert "did not take an alert: HTTP 302" in caplog.text


def test_a_wrong_webhook_is_not_repeated():
    with pytest.raises(TrickleError, match="not an http") as raised:
        Settings.read({"webhook": "hooks.invalid/hush"})

    assert "hush" not in str(raised.value)
