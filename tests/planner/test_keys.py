"""Ranges over keys, and what a sample says about a column."""

from random import Random

import pytest

from tests.planner.shop import HINTS, order
from trickle.operators.keys import Within
from trickle.operators.ranges import MOST_RANGES, cover
from trickle.planner.profile import spread_of
from trickle.syntax.printer import text


@pytest.mark.parametrize("seed", range(50))
@pytest.mark.parametrize("spell", [int, lambda n: f"é{n:x}"], ids=["integers", "strings"])
def test_few_ranges_hold_every_key(seed, spell):
    rng = Random(seed)
    keys = {spell(rng.randrange(10 ** rng.randint(1, 9))) for _ in range(rng.randint(1, 300))}

    ranges = cover([(key, key) for key in keys])

    assert len(ranges) <= MOST_RANGES
    assert all(any(low <= key <= high for low, high in ranges) for key in keys)


def test_strays_get_ranges_of_their_own():
    keys = [5, 400_000, *range(1_000_000, 1_001_000, 4)]
    assert cover([(key, key) for key in keys]) == [(5, 5), (400_000, 400_000), (1_000_000, 1_000_996)]


def test_a_sorted_column_is_ordered_though_its_files_come_in_any_order():
    values = [start + n // 4 * 10 for start in (9000, 0, 5000) for n in range(400)]
    spread = spread_of(values, [n // 400 for n in range(1200)], rows=120_000)
    assert (spread.ordered, spread.distinct, spread.gap) == (True, 30_000, 10)


@pytest.mark.parametrize("distinct", [3, 500, 100_000])
def test_the_values_of_a_shuffled_column_are_counted_from_its_repeats(distinct):
    rng = Random(1)
    spread = spread_of([rng.randrange(distinct) for _ in range(4096)], [0] * 4096, rows=10**7)
    assert not spread.ordered
    assert distinct / 2 <= spread.distinct <= distinct * 2


def test_keys_that_lie_all_over_get_one_range():
    keys = Random(1).sample(range(10**9), 2000)
    assert cover([(key, key) for key in keys]) == [(min(keys), max(keys))]


def test_a_random_key_that_runs_through_a_few_rows_has_many_values():
    values = [key for key in Random(1).sample(range(10**12), 1024) for _ in range(4)]
    assert spread_of(values, [0] * 4096, rows=4 * 10**6).distinct == 10**6


@pytest.mark.parametrize(("apart", "is_listed"), [(100_000, True), (2, False)])
def test_a_few_keys_that_lie_far_apart_are_listed(lake, monkeypatch, apart, is_listed):
    ids, tests, bounds = [None, *range(-50 * apart, -apart, apart)], [], Within.bounds
    lake.change("orders", inserted=[order(id) for id in ids])
    table = lake.stream_table("select id, amount from orders", HINTS)
    monkeypatch.setattr(Within, "bounds", lambda *given: tests.extend(found := bounds(*given)) or found)
    lake.change("orders", deleted=[order(id) for id in ids])

    table.refresh()

    assert sorted(table.rows()) == [(1, 10), (2, 20), (3, 30)]
    assert tests and any(" IN (" in text(test) for test in tests) == is_listed
