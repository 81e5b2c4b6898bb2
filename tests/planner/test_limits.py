"""Large queries plan to SQL of a fitting size, and those past a limit are refused by its name."""

import pytest

from benchmarks.planning.models import chain
from tests.planner.shop import HINTS, order
from trickle import TrickleError


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        (f"select {'(' * 500}id{')' * 500} from orders", "levels of nesting"),
        ("select id from orders where " + "id > 0 and " * 200_000 + "true", "characters"),
        (
            f"select count(*) as n from orders group by cube ({', '.join(f'id + {n}' for n in range(30))})",
            "grouping sets",
        ),
        (
            "select id as a0, " + ", ".join(f"a{n} + a{n} as a{n + 1}" for n in range(40)) + " from orders",
            "terms in one expression",
        ),
        (
            "with c0 as (select id from orders), "
            + ", ".join(f"c{n + 1} as (select id from c{n})" for n in range(2000))
            + " select id from c2000",
            "operators on top of each other",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_query_past_a_limit_is_refused(lake, query, limit):
    with pytest.raises(TrickleError) as refused:
        lake.plan(query, HINTS)
    assert limit in refused.value.cause


def test_a_cte_that_is_read_twice_at_each_level_does_not_double_the_sql(lake):
    def size(levels):
        ctes = (
            f"c{n + 1} as (select a.id from c{n} a left join c{n} b on a.id = b.id)" for n in range(levels)
        )
        plan = lake.plan(
            f"with c0 as (select id from orders), {', '.join(ctes)} select id from c{levels}", HINTS
        )
        return len(lake.statement_of(plan.main))

    assert size(40) < 2.5 * size(20)


def test_a_model_of_many_joins_takes_steps_in_proportion(lake):
    def steps(joins):
        table = lake.stream_table(chain(2 * joins, joins), HINTS)
        lake.change("orders", inserted=[order(100 + joins)])
        lake.change("lines", inserted=[(1, joins, 0.0)])
        lake.steps.clear()
        table.refresh()
        assert sorted(table.rows(), key=str) == sorted(lake.query(chain(2 * joins, joins)), key=str)
        return sum(len(statement) for _, statement in lake.steps)

    assert steps(24) < 2.5 * steps(12)


def test_windows_over_many_partitionings_take_a_step_each(lake):
    parts = ", ".join(f"amount % {n} as p{n}" for n in range(2, 14))
    ranks = ", ".join(f"rank() over (partition by p{n} order by id) as r{n}" for n in range(2, 14))
    query = f"select id, {ranks} from (select id, {parts} from orders)"
    table = lake.stream_table(query, HINTS)
    lake.change("orders", inserted=[order(100)])
    lake.steps.clear()
    table.refresh()

    assert sorted(table.rows()) == sorted(lake.query(query))
    assert len(lake.steps) < 4 * 12
