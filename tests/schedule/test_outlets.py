"""Which refreshes go to the webhook."""

import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from trickle import Action, Refresh
from trickle.service import outlets


@pytest.mark.parametrize("is_asked", [True, False])
def test_a_refresh_that_wrote_is_posted_with_its_version_when_asked_for(monkeypatch, is_asked):
    posted = []
    monkeypatch.setattr(outlets, "Webhook", lambda url: SimpleNamespace(post=posted.append))
    monkeypatch.setattr(outlets, "snapshot", lambda lake, name: SimpleNamespace(version=ord(name.table)))
    done = [
        Refresh("s.a", Action.DIFFERENTIAL, rows_inserted=2, rows_deleted=1),
        Refresh("s.b", Action.NO_DATA),
        Refresh("s.c", Action.SKIP),
    ]

    outlets.Outlets(Mock(), "a webhook", is_asked).send(None, done, [])

    bodies = [json.loads(outlets._json(each)) for each in posted]
    names = ("event", "stream_table", "action", "rows_inserted", "rows_deleted", "version")
    wanted = [("refresh_completed", "s.a", "DIFFERENTIAL", 2, 1, ord("a"))]
    assert [tuple(map(body.get, names)) for body in bodies] == (wanted if is_asked else [])
