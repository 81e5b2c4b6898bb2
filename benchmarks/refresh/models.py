"""The models that are timed. To add one, add an entry."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import reduce

from integration_tests.tpc.workloads import TPCH

_TPCH_TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")


@dataclass(frozen=True)
class Model:
    sources: tuple[str, ...]
    #: One query, or a chain in which each reads the one before as `{previous}`.
    queries: tuple[str, ...]

    @property
    def as_one_query(self) -> str:
        return reduce(lambda previous, query: query.format(previous=f"({previous})"), self.queries)

    def tables(self, name: str) -> dict[str, str]:
        """The name and query of each table of the chain, of which the last is `name`."""
        names = [*(f"{name}_{at}" for at in range(1, len(self.queries))), name]
        return {
            table: query.format(previous=previous)
            for table, previous, query in zip(names, [None, *names], self.queries, strict=False)
        }


MODELS = {
    "totals": Model(
        ("lineitem",),
        (
            """
            select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty,
                sum(l_extendedprice) as sum_base_price,
                sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
                sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
                count(*) as count_order
            from lineitem
            where l_shipdate <= date '1998-09-02'
            group by l_returnflag, l_linestatus
            """,
        ),
    ),
    "wide_join": Model(
        ("orders", "customer"),
        (
            """
            select o_orderkey, o_custkey, o_orderstatus, o_totalprice, o_orderdate, o_orderpriority,
                c_name, c_nationkey, c_mktsegment
            from orders join customer on o_custkey = c_custkey
            """,
        ),
    ),
    "order_revenue": Model(
        ("lineitem", "orders", "customer"),
        (
            """
            select o_orderkey, o_orderdate, c_mktsegment,
                sum(l_extendedprice * (1 - l_discount)) as revenue, count(*) as lines
            from lineitem
            join orders on l_orderkey = o_orderkey
            join customer on o_custkey = c_custkey
            group by o_orderkey, o_orderdate, c_mktsegment
            """,
        ),
    ),
    "mart": Model(
        ("lineitem", "orders", "customer"),
        (
            """
            with line_totals as (
                select l_orderkey, count(*) as lines, sum(l_quantity) as quantity,
                    sum(l_extendedprice * (1 - l_discount)) as revenue, max(l_shipdate) as last_shipped
                from lineitem
                group by l_orderkey
            )
            select o_orderkey, o_custkey, o_orderstatus, o_totalprice, o_orderdate,
                lines, quantity, revenue, last_shipped, c_name, c_mktsegment
            from orders
            left join line_totals on o_orderkey = l_orderkey
            left join customer on o_custkey = c_custkey
            """,
        ),
    ),
    "staging": Model(
        ("orders",),
        ("select o_orderkey, o_custkey, o_totalprice, o_orderdate from orders where o_orderstatus <> 'P'",),
    ),
    "latest_line": Model(
        ("lineitem",),
        (
            """
            select l_orderkey, l_linenumber, l_shipdate, l_quantity
            from lineitem
            qualify row_number() over (partition by l_orderkey order by l_shipdate desc, l_linenumber) = 1
            """,
        ),
    ),
    "distinct_count": Model(
        ("orders",),
        ("select year(o_orderdate) as year, count(distinct o_custkey) as customers from orders group by 1",),
    ),
    "segment_totals": Model(
        ("lineitem", "orders", "customer"),
        (
            """
            select c_mktsegment, o_orderpriority, sum(l_extendedprice * (1 - l_discount)) as revenue
            from lineitem
            join orders on l_orderkey = o_orderkey
            join customer on o_custkey = c_custkey
            group by c_mktsegment, o_orderpriority
            """,
        ),
    ),
    "customer_totals": Model(
        ("orders",),
        (
            """
            select o_custkey, count(*) as orders, sum(o_totalprice) as spent, min(o_orderdate) as first_order
            from orders
            group by o_custkey
            """,
        ),
    ),
    "chain": Model(
        ("lineitem",),
        (
            "select l_orderkey, l_extendedprice * (1 - l_discount) as net from lineitem where l_quantity > 1",
            "select l_orderkey, sum(net) as revenue, count(*) as lines from {previous} group by l_orderkey",
            "select lines, count(*) as orders, sum(revenue) as revenue from {previous} group by lines",
        ),
    ),
}


def model_named(name: str) -> Model:
    """One of MODELS, or a TPC-H query such as `q03`."""
    if name in MODELS:
        return MODELS[name]
    query = TPCH.query(name)
    # The one output column of the 22 queries that has no name which Delta takes.
    query = re.sub(r"(o_totalprice,\s+sum\(l_quantity\))", r"\1 as quantity", query)
    return Model(tuple(table for table in _TPCH_TABLES if re.search(rf"\b{table}\b", query)), (query,))
