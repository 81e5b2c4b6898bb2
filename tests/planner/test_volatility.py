"""Columns that are evaluated when a row is written."""

from datetime import timedelta

import pytest

from tests.planner.shop import DAY, HINTS, order

GONE = order(1, amount=10, weight=0.1)


def test_a_row_that_does_not_change_keeps_its_stamp(lake):
    table = lake.stream_table("select status, amount, random() as stamp from orders", HINTS, audit=["stamp"])
    before = set(table.rows())
    lake.change("orders", inserted=[order(1, amount=11)], deleted=[GONE])

    table.refresh()

    assert sorted(amount for _, amount, _ in before & set(table.rows())) == [20, 30]
    assert table.written == (1, 1)


def test_copies_of_a_row_have_stamps_of_their_own(lake):
    table = lake.stream_table("select status, random() as stamp from orders", HINTS, audit=["stamp"])
    lake.change("orders", inserted=[order(7), order(8)], deleted=[GONE])

    table.refresh()

    assert len(set(table.rows())) == len(table.rows()) == 4


def test_a_volatile_column_follows_the_data_that_it_reads(lake):
    table = lake.stream_table("select id, amount + random() as noisy from orders", HINTS)
    lake.change("orders", inserted=[order(1, amount=500)], deleted=[GONE])

    table.refresh()

    assert {id: int(noisy) for id, noisy in table.rows()} == {1: 500, 2: 20, 3: 30}


def test_a_literal_is_no_change_of_query_only_in_an_audit_column(lake):
    def fingerprints(**options):
        return {
            lake.plan(f"select id, '{run}' as run from orders", HINTS, **options).main.fingerprint
            for run in "ab"
        }

    assert (len(fingerprints(audit=["run"])), len(fingerprints())) == (1, 2)


@pytest.mark.parametrize(
    "query",
    [
        "select id from orders, p where day > since",
        "select id from orders join p on day > since and id > 0",
        "select id from orders where day > (select since from p)",
        "select id from (select *, current_date() as today from orders) where day > today - 3",
    ],
)
def test_a_column_that_holds_the_time_lets_rows_expire(lake, query):
    lake.change("orders", inserted=[order(4, day=DAY + timedelta(2))])
    table = lake.stream_table(f"with p as (select current_date() - 3 as since) {query}", HINTS)
    lake.today += timedelta(3)

    table.refresh()

    assert (table.rows(), table.written, table.plan.rereads) == ([(4,)], (0, 3), ())


def test_an_outer_join_may_leave_such_a_column_null(lake):
    p = "with p as (select current_date() as today)"
    table = lake.stream_table(f"{p} select id from orders left join p on id = 1 where day <= today", HINTS)
    assert table.rows() == [(1,)]
