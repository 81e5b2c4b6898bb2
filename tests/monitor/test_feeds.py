from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from trickle.delta.actions import Actions
from trickle.delta.commits import Commit
from trickle.frontier import Position
from trickle.monitor.feeds import check_feed
from trickle.monitor.lags import Lag


@pytest.mark.parametrize(("hours", "severity"), [(4, "OK"), (6, "WARN"), (11, "ERROR")])
def test_a_reader_is_warned_before_retention_overtakes_it(hours, severity):
    properties = {"delta.deletedFileRetentionDuration": "interval 10 hours"}
    log = SimpleNamespace(has_lost_changes_of=lambda version: False)
    source = SimpleNamespace(properties=properties, log=log)
    waiting = Commit(1, datetime.now(UTC) - timedelta(hours=hours), Actions())

    assert check_feed("s.a", Lag("raw.t", source, Position("id", 0), [waiting])).severity == severity
