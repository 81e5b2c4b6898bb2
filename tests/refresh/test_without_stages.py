"""A table whose stages cost more than its plain query goes without them, and can have them back."""

from collections import Counter

from tests.planner.shop import HINTS, order
from trickle.refresh import facts
from trickle.refresh.cost import Estimate
from trickle.refresh.request import Request

QUERY = "select status, count(distinct customer) as n from orders group by status"


def test_it_stays_exact_on_the_way_there_and_back(lake, monkeypatch):
    table, done = lake.stream_table(QUERY, HINTS, refresh_strategy="auto"), []
    for id, is_slower in enumerate([False, True, True, False, False], 10):
        monkeypatch.setattr(facts, "estimate", lambda *_, slow=is_slower: Estimate(5, 1, 0, slow, slow))
        lake.change("orders", inserted=[order(id, id)])

        refresh = table.run(Request(table.name))

        done.append((refresh.action, refresh.cause, len(table.store.tables) - 1))
        assert Counter(table.rows()) == Counter(lake.query(QUERY))
        assert table.refresh() is None

    assert done == [
        ("DIFFERENTIAL", None, 2),
        ("FULL", "CHEAPER", 0),
        ("FULL", "CHEAPER", 0),
        ("FULL", "REPLANNED", 2),
        ("DIFFERENTIAL", None, 2),
    ]
