"""Which method, key and stages a query gets. Each rule that fires has a twin where it must not."""

import pytest

from tests.duck.catalog import SCHEMA
from tests.planner.shop import HINTS, MILLION, order
from trickle import TrickleError
from trickle.planner.plan import Hints
from trickle.planner.profile import Profile, Spread
from trickle.sql.clock import reads_clock
from trickle.syntax.names import TableName
from trickle.syntax.parser import parse

LINE_TOTALS = "(select order_id, sum({}) as total from lines group by order_id) t"


def summary(plan):
    key = [plan.main.names[column] for column in plan.main.rule.key.columns]
    return plan.method, key, [stage.rule.method for stage in plan.stages]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select id, amount from orders where amount > 0", ("ROWS", ["id"], [])),
        ("select o.id, region from orders o join customers c on customer = c.id", ("ROWS", ["id"], [])),
        ("select o.id, region from orders o left join customers c on customer = c.id", ("KEYS", ["id"], [])),
        ("select order_id, sum(quantity) as n from lines group by order_id", ("KEYS", ["order_id"], [])),
        ("select status, sum(amount) as n from orders group by status", ("TOTALS", ["status"], ["TOTALS"])),
        ("select status, median(amount) as n from orders group by status", ("KEYS", ["status"], [])),
        # The groups are small, but their rows lie in every file.
        (
            "select customer, count(*) as n from orders group by customer",
            ("TOTALS", ["customer"], ["TOTALS"]),
        ),
        (
            "select o.id, status, sum(quantity) as n from orders o join lines on order_id = "
            "o.id group by all",
            ("KEYS", ["id"], []),
        ),
        (
            f"select id, total from orders left join {LINE_TOTALS.format('price')} on id = order_id",
            ("KEYS", ["id"], []),
        ),
        (
            f"select id from orders join {LINE_TOTALS.format('price')} on id = order_id and total > weight",
            ("ROWS", ["id"], ["TOTALS"]),
        ),
        (
            f"select id from orders join {LINE_TOTALS.format('quantity')} on id = order_id and "
            f"total > amount",
            ("KEYS", ["id"], []),
        ),
        (
            "select id, customer from orders qualify row_number() over (partition by customer "
            "order by day) = 1",
            ("KEYS", ["customer"], []),
        ),
    ],
)
def test_method_key_and_stages(lake, query, expected):
    assert summary(lake.plan(query, HINTS)) == expected


@pytest.mark.parametrize(("is_sorted", "key"), [(True, "id"), (False, "status")])
def test_a_key_in_the_order_of_the_files_beats_one_that_needs_an_index(lake, is_sorted, key):
    columns = {"id": Spread(MILLION, is_sorted), "status": Spread(4 * MILLION, indexed=True)}
    hints = Hints({TableName(SCHEMA, "orders"): Profile(4 * MILLION, small=False, columns=columns)})

    assert summary(lake.plan("select id, status from orders", hints)) == ("ROWS", [key], [])


def test_a_distinct_count_of_large_groups_keeps_its_pairs(lake):
    plan = lake.plan("select status, count(distinct customer) as n from orders group by status", HINTS)
    assert [len(stage.root.keys) for stage in plan.stages] == [2, 1]
    assert not lake.plan("select order_id, count(distinct quantity) as n from lines group by 1", HINTS).stages


@pytest.mark.parametrize("more", ["", ", count(distinct customer) as everyone"])
def test_distinct_counts_of_one_value_under_many_conditions_share_their_pairs(lake, more):
    query = f"""
        select status,
            count(distinct case when amount > 10 then customer end) as large,
            sum(distinct if(amount <= 10, customer, null)) as small,
            count(distinct customer) filter (where weight > 0.25) as heavy {more}
        from orders group by status"""
    table = lake.stream_table(query, HINTS)
    lake.change(
        "orders",
        inserted=[order(4, 2, "paid", 5), order(5, 3, "lost", None), order(6, None, "open", 50)],
        deleted=[order(2, amount=20, weight=0.2)],
    )

    table.refresh()

    assert len(table.plan.stages) == 2
    assert sorted(row[:4] for row in table.rows()) == [
        ("lost", 0, None, 0),
        ("open", 0, 1, 0),
        ("paid", 1, 2, 1),
    ]


@pytest.mark.parametrize(
    ("query", "reread"),
    [
        (
            "select id, rank() over (order by amount) as place from orders",
            "rank over no partition rereads main.orders",
        ),
        ("select median(amount) as m from orders", "median over all rows rereads main.orders"),
        (
            "select id from orders where amount > (select avg(amount) from orders)",
            "a join without an equality",
        ),
        ("select id, current_date() - day as age from orders", "all rows are recomputed when"),
    ],
)
def test_an_operator_that_reads_a_whole_input_is_named(lake, query, reread):
    (named,) = lake.plan(query, HINTS).rereads
    assert reread in named


@pytest.mark.parametrize(
    "query",
    [
        "select id, rank() over (partition by customer order by amount) as place from orders",
        "select sum(amount) as total from orders",
        "select * from (select sum(amount) a from orders), (select count(*) b from lines) limit 100",
        "select id from orders order by amount limit 3",
        "select id from orders where day > current_date() - 3",
    ],
)
def test_others_name_none(lake, query):
    assert lake.plan(query, HINTS).rereads == ()


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("select id from orders limit 2", "LIMIT without ORDER BY"),
        ("select id from orders where random() < 0.5", "random() decides which rows"),
        (
            "select count(*) as n from (select random() as r from orders) group by r",
            "random() decides which rows",
        ),
        ("select id from orders tablesample (10 percent)", "TABLESAMPLE"),
        ("select last(id) over () as n from (select * from orders order by day)", "a subquery's ORDER BY"),
        ("select id from orders -- c:\\\nwhere id > 1", "ends in a backslash"),
        *(
            (
                f"select (select boss from customers c where {tie} order by 1 limit 1) b from orders o",
                "LIMIT once",
            )
            for tie in ("c.id = o.id + 1", "cast(o.id as int) = c.id", "c.id = weight", "o.id = 1")
        ),
        ("select id from orders |> where id > 1 |> nonsense", "cannot parse"),
    ],
)
def test_a_refusal_names_the_construct(lake, query, named):
    with pytest.raises(TrickleError) as refused:
        lake.plan(query, HINTS)
    assert named in refused.value.cause


def test_the_method_follows_the_change(lake):
    table = lake.stream_table(
        "select o.id, region from orders o left join customers c on customer = c.id", HINTS
    )

    lake.change("orders", inserted=[order(4, customer=9)])
    assert (table.refresh(), table.written) == ("APPEND", (1, 0))
    lake.change("orders", deleted=[order(4, customer=9)])
    assert (table.refresh(), table.written) == ("ROWS", (0, 1))
    lake.change("customers", deleted=[(2, "south", 1)])
    assert (table.refresh(), table.written) == ("KEYS", (1, 1))
    assert sorted(table.rows()) == [(1, "north"), (2, "north"), (3, None)]


def test_an_update_of_an_unused_column_runs_no_step_but_the_feed(lake):
    table = lake.stream_table("select status, count(*) as n from orders group by status", HINTS)
    lake.change("orders", inserted=[order(1, amount=99)], deleted=[order(1, amount=10, weight=0.1)])
    lake.steps.clear()

    table.refresh()

    assert [purpose for purpose, _ in lake.steps] == ["changes of main.orders"]


def test_spelling_is_no_change_of_meaning(lake):
    def fingerprint(query):
        return lake.plan(query, HINTS).main.fingerprint

    plain = fingerprint("select id from orders where status = 'open'")
    assert plain == fingerprint("SELECT  o.ID /* key */ FROM Orders o WHERE `status`='open'")
    assert plain != fingerprint("select id from orders where status = 'Open'")
    assert plain != fingerprint("select customer as id from orders where status = 'open'")


def test_a_stage_holds_only_the_groups_that_the_query_keeps(lake):
    query = "select status, sum(cast(if(status = 'paid', '1', 'x') as int)) as n from orders group by status"
    table = lake.stream_table(f"select * from ({query}) where status = 'paid' and n > 0", HINTS)
    lake.change("orders", inserted=[order(4), order(5, status="paid")])

    assert (table.refresh(), table.rows()) == ("TOTALS", [("paid", 2)])


def test_a_key_of_grouping_sets_may_be_spelled_in_another_way(lake):
    query = "select cast(id as STRING) x, id from orders where id = 1 group by rollup(cast(id as string), id)"
    assert set(lake.stream_table(query, HINTS).rows()) == {("1", 1), ("1", None), (None, None)}


def test_a_time_of_day_as_a_timestamp_reads_the_clock():
    relative = ("timestamp '09:00:00'", "cast('9:00' as timestamp)", "date'today'")
    fixed = ("time '09:00:00'", "interval '09:00' hour to minute", "timestamp '2024-01-01 09:00'", "'09:00'")
    assert [words for words in (*relative, *fixed) if reads_clock(parse(words))] == [*relative]
