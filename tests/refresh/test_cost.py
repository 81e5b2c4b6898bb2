from dataclasses import replace
from datetime import UTC, datetime

import pytest

from trickle.frontier import Timings
from trickle.refresh.cost import Pending, estimate, learned
from trickle.storage.values import Logged

KNOWN = Timings(full=100, size=1000)


def update(rows, files):
    return Logged(range(1, 2), changed=rows, files=files)


def append(rows):
    return Logged(range(1, 2), appended=rows)


def recomputes(commit, timings=KNOWN, rows=10**7, is_large=True, has_readers=False):
    return estimate(timings, [Pending(commit, rows, 100)], 1000, is_large, has_readers).prefers_recompute


@pytest.mark.parametrize(
    ("commit", "options", "expected"),
    [
        (update(10**4, 1), {}, False),
        (update(10**4, 100), {}, False),
        (update(10**6, 10), {}, False),
        (update(10**6, 100), {}, True),
        (update(10**6, 100), {"is_large": False}, False),
        (update(10**6, 100), {"has_readers": True}, False),
        (update(3 * 10**6, 30), {}, True),
        (append(3 * 10**6), {}, False),
        (update(900, 1), {"rows": 1000}, False),
    ],
)
def test_the_size_and_spread_of_a_change_decide(commit, options, expected):
    assert recomputes(commit, **options) == expected


def test_a_tables_own_timings_correct_the_estimate():
    slow = learned(Timings(100, 1000, started=0, work=20), datetime.fromtimestamp(62, UTC))

    assert slow == Timings(100, 1000, [3.0])
    assert recomputes(update(10**6, 10), slow)
    assert learned(Timings(size=5, started=10, recomputed=True), datetime.fromtimestamp(40, UTC)).full == 30


def after(timings, seconds, **refresh):
    return learned(replace(timings, started=0, **refresh), datetime.fromtimestamp(seconds, UTC))


def test_a_table_whose_smallest_changes_outlast_a_recompute_is_recomputed_until_the_next_try():
    timings, choices = Timings(full=2, size=1000), ""
    for _ in range(25):
        is_whole = recomputes(update(10, 1), timings)
        choices += "F" if is_whole else "d"
        timings = after(timings, 2, recomputed=True) if is_whole else after(timings, 3, applied=True)

    assert choices == "ddd" + "F" * 20 + "dF"


def test_one_quick_change_among_slow_ones_keeps_it_incremental():
    assert not recomputes(update(10, 1), Timings(full=2, size=1000, overheads=[9, 2, 9], retimed=True))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({}, "dddTFFFF"),
        ({"recompute": 0.9}, "dddTdddd"),
        ({"size": 10**9}, "dddddddd"),
        ({"first": 600}, "dddddddd"),
        ({"rows": 9_999}, "dddddddd"),
        ({"has_readers": True}, "dddddddd"),
    ],
)
def test_a_small_table_times_one_recompute_since_its_first_build_misleads(case, expected):
    usual = {"first": 12, "recompute": 0.3, "size": 10**6, "rows": 20_000, "has_readers": False}
    first, recompute, size, rows, has_readers = (usual | case).values()
    timings, choices = Timings(full=first, size=size), ""
    for _ in expected:
        found = estimate(timings, [Pending(update(1, 1), rows, 1)], size, False, has_readers)
        if found.prefers_recompute:
            choices += "T" if "times a recompute" in str(found) else "F"
            timings = after(timings, recompute, recomputed=True)
        else:
            choices, timings = choices + "d", after(timings, 0.8, applied=True)

    assert choices == expected


def choices_with_stages(plain):
    """A first build takes 12 s with its three stages, and any change 5 s."""
    timings, choices = Timings(full=12, size=1000), ""
    for _ in range(8):
        found = estimate(timings, [Pending(update(10, 1), 10**7, 100)], 1000, False, False, stages=3)
        if found.drops_stages:
            choice, timings = "P", after(timings, plain, recomputed=True, bare=True)
        elif timings.bare:
            choice, timings = "F", after(timings, 12, recomputed=True, bare=False)
        else:
            choice, timings = "d", after(timings, 5, applied=True)
        choices += choice
    return choices


def test_stages_are_given_up_only_while_the_plain_query_is_quicker():
    assert choices_with_stages(plain=2) == "dddPPPPP"
    assert choices_with_stages(plain=9) == "dddPFddd"
