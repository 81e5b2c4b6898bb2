"""What each kind of edit costs a model and its readers."""

import itertools
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from tests.duck.catalog import SCHEMA
from tests.duck.lake import DuckLake
from tests.edits.chain import Chain
from tests.planner.shop import HINTS, create_shop, order
from trickle import TrickleError
from trickle.frontier import Frontier
from trickle.planner.profile import Profile
from trickle.syntax.names import TableName

PLAIN = "select id, status, amount from orders"
TOTALS = "select status, count(*) as n, {} from orders group by status"
BOTH, ONE = TOTALS.format("sum(amount) as total, max(id) as latest"), TOTALS.format("max(id) as latest")


@pytest.fixture
def chain():
    with closing(create_shop(DuckLake())) as lake:
        yield Chain(lake, lambda name, used: HINTS.profiles.get(name, Profile(10, True)))


def is_exact(chain, name, query):
    return Counter(chain.rows(name)) == Counter(chain.lake.query(query))


def without_sources(chain):
    chain.lake.execute("alter table orders rename to hidden")


def stages(chain):
    return {name: kept["id"] for name, kept in chain.tables.items() if name.schema == "state"}


@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        ("id, status, amount, amount * 2 as gross", "added the column gross"),
        ("id, status, amount + 1 as amount", "redefined the column amount"),
        ("id, status, cast(amount as double) as amount", "changed the column amount from "),
        ("status, id, amount", "reordered the columns; its own rows were copied"),
        ("id, status", "dropped the column amount; its own rows were copied"),
        ("id, status, amount as net", "renamed the column amount to net; its own rows were copied"),
    ],
)
def test_a_reader_of_other_columns_reads_nothing(chain, edited, reason):
    chain.deploy("m", PLAIN)
    chain.deploy("reader", "select id, status from m")

    done = chain.deploy("m", f"select {edited} from orders")
    chain.lake.steps.clear()

    assert (done.action, done.reason[: len(reason)]) == ("REINITIALIZE", reason)
    assert (chain.refresh("reader").action, chain.lake.steps) == ("NO_DATA", [])


@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        (f"{PLAIN} where amount > 6", "the filter changed"),
        (PLAIN, "a filter was removed"),
        (f"{PLAIN} where amount > 5 order by id limit 1", "a limit was added"),
    ],
)
def test_other_rows_are_told_and_followed(chain, edited, reason):
    chain.deploy("m", f"{PLAIN} where amount > 5")
    chain.deploy("reader", "select id from m")

    assert chain.deploy("m", edited).reason == reason
    assert chain.refresh("reader").method != "FULL" and is_exact(chain, "reader", "select id from m")


def test_pending_changes_reach_a_reader_as_such(chain):
    chain.deploy("m", PLAIN)
    chain.deploy("reader", "select id from m")
    chain.lake.change("orders", inserted=[order(70, amount=1)])

    chain.deploy("m", "select id, status, amount, -id as more from orders")
    done = chain.refresh("reader")

    assert (done.method, done.rows_inserted, chain.passed > 0) == ("APPEND", 1, True)


def test_a_paused_table_is_not_moved_on_for_its_readers_sake(chain):
    chain.deploy("m", PLAIN)
    chain.deploy("reader", "select id from m")
    chain.deploy("m", PLAIN, status="paused")
    chain.lake.change("orders", inserted=[order(70, amount=1)])

    # Its first commit is the rebuild itself.
    assert not chain.survives(1, partial(chain.deploy, "m", "select id, -id as more from orders"))

    assert is_exact(chain, "m", "select id, -id as more from orders")
    assert chain.refresh("reader").rows_inserted == 1


def test_a_dropped_total_reads_no_source(chain):
    chain.deploy("m", BOTH)
    expected = chain.lake.query(ONE)
    without_sources(chain)

    assert chain.deploy("m", ONE).method is None

    assert Counter(chain.rows("m")) == Counter(expected) and len(stages(chain)) == 1
    chain.lake.execute("alter table hidden rename to orders")
    chain.lake.change("orders", inserted=[order(70, amount=1)])
    assert chain.refresh("m").method == "TOTALS" and is_exact(chain, "m", ONE)


def test_a_table_that_has_given_up_its_stages_is_copied_too(chain):
    chain.deploy("m", BOTH)
    kept = chain.tables[TableName(SCHEMA, "m")]
    old = Frontier.loads(kept["frontier"])
    sources = {name: old.sources[name] for name in old.lineage.sources}
    kept["frontier"] = replace(old, sources=sources, timings=replace(old.timings, bare=True)).dumps()

    assert chain.deploy("m", ONE).method is None and is_exact(chain, "m", ONE)


def test_a_stage_that_the_edit_does_not_touch_is_kept(chain):
    chain.deploy("m", ONE)
    before, versions = stages(chain), dict(chain.lake.versions)

    chain.deploy("m", TOTALS.format("max(id) as latest, max(id) + count(*) as more"))

    assert stages(chain) == before
    assert all(chain.lake.versions[name.table] == versions.get(name.table, 0) for name in before)


def test_a_column_that_decides_rows_is_not_simply_dropped(chain):
    chain.deploy("m", "select distinct status, id from orders")

    done = chain.deploy("m", "select distinct status from orders")

    assert (done.method, done.reason) == ("FULL", "dropped the column id; the grouping changed")


def test_a_dropped_column_is_refused_where_it_cannot_be_made_again(chain):
    chain.deploy("m", PLAIN, full_refresh=False)

    with pytest.raises(TrickleError, match="FULL_REFRESH_FORBIDDEN"):
        chain.deploy("m", "select id, status from orders", full_refresh=False)
    assert chain.deploy("m", "select status, id, amount from orders", full_refresh=False).method is None


def test_audit_columns_stay_with_rows_that_are_otherwise_the_same(chain):
    query = "select status, {} as run{} from orders"
    chain.deploy("m", query.format(1, ", amount"), audit_columns=["run"])
    count = len(chain.rows("m"))
    chain.lake.change("orders", inserted=[order(70, amount=1)])

    chain.deploy("m", query.format(2, ", cast(amount as double) as amount, id"), audit_columns=["run"])

    assert Counter(row[1] for row in chain.rows("m")) == {1: count, 2: 1}


@pytest.mark.parametrize(("old", "new"), [(BOTH, ONE), (ONE, BOTH)], ids=["drop", "add"])
@pytest.mark.parametrize("is_taken_back", [False, True])
def test_an_edit_may_die_at_any_commit(chain, old, new, is_taken_back):
    reader = "select status, n from m"
    for moment in itertools.count():
        chain.deploy("m", old)
        chain.deploy("reader", reader)
        before = chain.rows("m")
        chain.lake.change("orders", inserted=[order(70 + moment, amount=1)])
        if chain.survives(moment, partial(chain.deploy, "m", new)):
            break
        is_copy = Counter(chain.rows("m")) == Counter((s, n, rest[-1]) for s, n, *rest in before)
        assert chain.rows("m") == before or is_copy or is_exact(chain, "m", old) or is_exact(chain, "m", new)
        chain.deploy("m", old if is_taken_back else new)
        chain.refresh("reader")
        assert is_exact(chain, "m", old if is_taken_back else new) and is_exact(chain, "reader", reader)
        assert len(stages(chain)) == 1

    assert moment >= 8


@pytest.mark.parametrize("added", ["", ", amount"])
def test_a_column_that_is_redefined_as_a_volatile_one_keeps_no_old_value(chain, added):
    chain.deploy("m", "select id, random() as draw from orders")
    chain.deploy("reader", "select draw from m")

    chain.deploy("m", f"select id, 100 + random() as draw{added} from orders")
    chain.deploy("reader", "select draw from m")

    assert min(row[1] for row in chain.rows("m")) >= 100 and min(chain.rows("reader"))[0] >= 100
