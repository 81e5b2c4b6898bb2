"""The limits on a change count every row, also those that are equal in the columns that are read."""

import pytest

from tests.planner.shop import HINTS, order
from trickle import TrickleError
from trickle.refresh.request import Request

QUERY = "select amount, count(*) as orders from orders group by amount"
LOAD = [order(id, amount=7) for id in range(100, 150)]


def load(lake, **configs):
    """The delete keeps it from being a plain append, whose rows are not gathered by value."""
    table = lake.stream_table(QUERY, HINTS, **configs)
    lake.change("orders", inserted=LOAD, deleted=[order(1, amount=10, weight=0.1)])
    return table


def test_a_fuse_counts_each_copy(lake):
    with pytest.raises(TrickleError, match="51 pending changes"):
        load(lake, fuse="on", fuse_ceiling=50).refresh()


def test_max_delta_fraction_counts_each_copy(lake):
    table = load(lake, refresh_strategy="auto", max_delta_fraction=1e-9)

    assert table.run(Request(table.name)).reason.startswith("51 changes")
