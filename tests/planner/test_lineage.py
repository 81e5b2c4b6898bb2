"""Which columns an edit provably leaves alone. Each rule that fires has a twin where it must not."""

import pytest

from tests.duck.store import analysed
from trickle.sql.limits import deep_stack

JOINED = "from orders a left join orders b on a.id = b.customer"
LATEST = "from orders qualify row_number() over (partition by customer order by amount) = 1"
BY_STATUS = "from orders group by status"

EDITS = [
    ("select id, amount from orders", "select amount * 2 as gross, amount, id from orders", "amount id"),
    ("select id, amount from orders", "select id, amount + 1 as amount from orders", "id"),
    ("select id, amount from orders", "select id, cast(amount as double) as amount from orders", "id"),
    ("select id as a, customer as b from orders", "select customer as a, id as b from orders", ""),
    ("select id from orders", "select id from orders where amount > 0", None),
    (f"select a.id, a.status {JOINED}", f"select a.id, b.status {JOINED}", "id"),
    (
        "select a.id, one from orders a left join (select id, 1 as one from customers) b on a.id = b.id",
        "select a.id, 1 as one from orders a left join (select id from customers) b on a.id = b.id",
        "id",
    ),
    ("select distinct id, status from orders", "select distinct status, id from orders", "status id"),
    ("select distinct status from orders", "select distinct status, customer from orders", None),
    (f"select count(*) as n {BY_STATUS}", f"select count(*) as n, max(id) as m {BY_STATUS}", "n"),
    (
        f"select status, sum(cast(amount as double)) as s {BY_STATUS}",
        f"select status, sum(cast(amount as double)) as s, count(*) as n {BY_STATUS}",
        "status",
    ),
    ("select id from orders", "select id, rank() over (order by amount) as r from orders", "id"),
    (f"select id {LATEST}", f"select id, amount + 1 as more {LATEST}", "id"),
    (f"select id {LATEST}", f"select id, status {LATEST}", None),
    (
        "select id from orders order by amount limit 2",
        "select id, status from orders order by amount limit 2",
        None,
    ),
    (
        "select id, count(*) over () as n from orders where id > 1",
        "select * from (select id, count(*) over () as n from orders) where id > 1",
        "id",
    ),
    ("select id, uuid() as u from orders", "select id, uuid() as u, status from orders", "id"),
]


def lineage(lake, query):
    with deep_stack():
        return analysed(lake, query).lineage


@pytest.mark.parametrize(("old", "new", "kept"), EDITS)
def test_the_columns_that_an_edit_leaves_alone(lake, old, new, kept):
    assert lineage(lake, new).alike(lineage(lake, old)) == (None if kept is None else kept.split())


@pytest.mark.parametrize(
    ("old", "new", "taken"),
    [
        ("id, status", "status as state", {"state": "status"}),
        ("id", "id, status", None),
        ("id, uuid() as a", "uuid() as a", {"a": "a"}),
        ("uuid() as a", "uuid() as a, uuid() as b", None),
    ],
)
def test_the_columns_that_can_be_copied(lake, old, new, taken):
    before, after = (lineage(lake, f"select {each} from orders") for each in (old, new))
    assert after.within(before) == taken


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select id, current_date() as day from orders", "it recomputes daily"),
        ("select id, year(current_date()) as y from orders", "it recomputes whenever YEAR("),
        ("select id from orders where day < current_date()", "None"),
    ],
)
def test_the_clock_outside_a_filter_is_told(lake, query, said):
    assert str(analysed(lake, query).ticks).startswith(said)
