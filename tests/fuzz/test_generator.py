"""The generator, the shrinker and the comparison do what the random tests rely on."""

from collections import Counter
from decimal import Decimal

import pytest

from tests.fuzz import ALL, CORE, ON_SPARK, generate, generate_group, shrink
from tests.fuzz.bags import difference
from tests.fuzz.script import as_case


@pytest.mark.parametrize("constructs", [CORE, ALL], ids=["core", "all"])
def test_every_allowed_construct_is_used_and_no_other(constructs):
    used = Counter(name for seed in range(2000) for name in generate(seed, constructs).constructs)
    assert set(used) == constructs


def test_spark_is_given_every_construct():
    groups = (generate_group(seed, 20) for seed in range(100))
    assert {name for group in groups for each in group for name in each.constructs} == ON_SPARK


def test_a_seed_always_gives_the_same_scenario():
    assert as_case(generate(7)) == as_case(generate(7)) != as_case(generate(8))


def test_a_group_shares_its_changes_but_not_its_queries():
    group = generate_group(1, 10)
    assert all(each.sources == group[0].sources and each.rounds == group[0].rounds for each in group)
    assert len({each.spark_sql for each in group}) == 10


def test_shrinking_keeps_only_what_the_failure_needs():
    def fails(scenario):
        deletes = any(change.deleted for round in scenario.rounds for change in round.changes)
        return deletes and "full join" in scenario.constructs

    large = next(each for each in map(generate, range(2000)) if fails(each) and len(each.spark_sql) > 600)
    small = shrink(large, fails)

    assert fails(small)
    assert len(small.spark_sql) < 200
    assert len(small.rounds) == 1
    assert sum(len(source.rows) for source in small.sources) == 1


@pytest.mark.parametrize(
    ("expected", "actual", "tolerance", "equal"),
    [
        ([(1,), (1,), (None,)], [(None,), (1,), (1,)], 0, True),
        ([(1,), (1,)], [(1,)], 0, False),
        ([(float("nan"),)], [(float("nan"),)], 0, True),
        ([(float("nan"),)], [(None,)], 1e-6, False),
        ([(-0.0,)], [(0.0,)], 0, False),
        ([({"a": 1, "b": [2]},)], [({"b": [2], "a": 1},)], 0, True),
        ([([1, 2],)], [([2, 1],)], 0, False),
        ([(0.3,)], [(0.1 + 0.2,)], 0, False),
        ([(0.3,)], [(0.1 + 0.2,)], 1e-9, True),
        ([(0.3,), (0.3,)], [(0.1 + 0.2,)], 1e-9, False),
        ([(10**12,)], [(10**12 + 1,)], 1e-6, False),
        ([(Decimal("1000000000.01"),)], [(Decimal("1000000000.02"),)], 1e-6, False),
    ],
)
def test_results_are_compared_as_bags(expected, actual, tolerance, equal):
    assert (not difference(expected, actual, tolerance)) is equal
