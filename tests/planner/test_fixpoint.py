from contextlib import closing

import pytest

from tests.duck.catalog import SCHEMA
from tests.duck.lake import DuckLake
from trickle import TrickleError
from trickle.operators.interval import Pins, Steps
from trickle.planner.analysis import analyse
from trickle.planner.fixpoint import Fixpoint, why_not_monotone
from trickle.sql.resolve import resolve
from trickle.syntax.names import TableName

ODD, EVEN = TableName(SCHEMA, "odd"), TableName(SCHEMA, "even")
STEP = "select b as node from {} join edges on node = a"


@pytest.fixture
def lake():
    with closing(DuckLake()) as lake:
        lake.create("edges", {"a": "int", "b": "int"}, [(0, 1), (1, 2), (2, 1), (7, 8), (8, 7)])
        for member in (ODD, EVEN):
            lake.create(member.table, {"node": "int"}, [(7,), (8,)])
        yield lake


def analysed(lake, query):
    resolved = resolve(query, SCHEMA, lake.catalog)
    return analyse(resolved, resolved.names)


def rows(lake, union, table):
    queries = {ODD: STEP.format("even"), EVEN: f"select 0 as node {union} {STEP.format('odd')}"}
    steps = Steps(lake, Pins())
    cycle = Fixpoint({name: analysed(lake, query) for name, query in queries.items()}, most_rounds=8)
    return sorted(steps.fetch(cycle.rows(steps, table)))


def test_rows_that_only_support_each_other_are_not_in_the_fixpoint(lake):
    assert rows(lake, "union", EVEN) == [(0,), (2,)]
    assert rows(lake, "union", ODD) == [(1,), (1,)]


def test_a_cycle_that_never_settles_meets_a_limit(lake, monkeypatch):
    with pytest.raises(TrickleError, match="still gains rows after 8 rounds"):
        rows(lake, "union all", EVEN)
    monkeypatch.setattr("trickle.planner.fixpoint.MOST_ROWS", 3)
    with pytest.raises(TrickleError, match="has over 3 rows after 4 rounds"):
        rows(lake, "union all", EVEN)


@pytest.mark.parametrize(
    ("query", "fault"),
    [
        ("select node from odd where node in (select a from edges)", None),
        ("select node, n from odd, (select count(*) as n from edges)", None),
        ("select max(node) as node from odd", "an aggregate"),
        ("select a from edges except select node from odd", "EXCEPT"),
        ("select a from edges where not exists (select 1 from odd where node = a)", "NOT EXISTS"),
        ("select node from edges left join odd on node = a", "an outer join"),
        ("select node from odd order by node limit 1", "LIMIT"),
    ],
)
def test_only_monotone_queries_may_take_part(lake, query, fault):
    found = why_not_monotone(analysed(lake, query).root, [ODD])
    assert fault in found if fault else found is None
