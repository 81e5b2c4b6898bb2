from dataclasses import replace

from tests.duck.store import analysed
from tests.planner.shop import HINTS
from trickle.planner.gain import gain

MART = "select id, sum(quantity) as n from orders join lines on id = order_id group by id"


def forecast(lake, query, hints=HINTS):
    return gain(lake.plan(query, hints), analysed(lake, query).root, hints.profiles)


def test_a_large_mart_gains_more_than_a_filter_and_a_small_one_nothing(lake):
    few = {name: replace(each, rows=1000, small=True, lean=True) for name, each in HINTS.profiles.items()}

    assert forecast(lake, MART) > 2 * forecast(lake, "select id from orders where amount > 1") > 4
    assert 0.5 < forecast(lake, MART, replace(HINTS, profiles=few)) < 1.5


def test_a_query_that_rereads_its_input_gains_nothing(lake):
    assert forecast(lake, "select id, rank() over (order by amount) as n from orders") <= 1


def test_a_lookup_that_skips_no_file_costs_most_of_the_gain(lake):
    latest = "select id from orders qualify row_number() over (partition by {} order by day) = 1"

    assert forecast(lake, latest.format("id")) > 2 * forecast(lake, latest.format("customer"))
