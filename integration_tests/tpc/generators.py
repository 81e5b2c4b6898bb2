"""Generates TPC data with DuckDB's extensions, once, into the user's cache folder."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from filelock import FileLock
from platformdirs import user_cache_path

from integration_tests.tpc import planted

#: Each fact table's column prefix, and which of its rows are kept besides those of the sampled items.
_FACTS = {
    "store_sales": (
        "ss",
        "[ss_customer_sk, ss_item_sk] in (from bought_twice) or ss_customer_sk in (from whole_customers)",
    ),
    "store_returns": (
        "sr",
        "[sr_customer_sk, sr_item_sk] in (from bought_twice) or sr_customer_sk in (from whole_customers)",
    ),
    "catalog_sales": (
        "cs",
        "[cs_bill_customer_sk, cs_item_sk] in (from bought_twice) "
        "or cs_bill_customer_sk in (from whole_customers)",
    ),
    "catalog_returns": ("cr", "cr_refunded_customer_sk in (from whole_customers)"),
    "web_sales": ("ws", "ws_bill_customer_sk in (from whole_customers)"),
    "web_returns": ("wr", "wr_refunded_customer_sk in (from whole_customers)"),
    "inventory": ("inv", "false"),
}
#: What some queries need to find any row: items that they name, and several purchases by one customer.
_NEEDED = (
    "create temp table named_items as select i_item_sk from item "
    "where i_manufact_id in (977, 677, 940, 694, 808, 129, 270, 821, 423, 350) or i_item_sk < 30",
    "create temp table bought_twice as select [ss_customer_sk, ss_item_sk] from store_sales "
    "where ss_customer_sk is not null intersect select [cs_bill_customer_sk, cs_item_sk] from catalog_sales",
    "create temp table whole_customers as select c_customer_sk from customer "
    "join customer_address on c_current_addr_sk = ca_address_sk "
    "where c_customer_sk % 100 = 0 or ca_zip in (select s_zip from store where s_market_id = 8)",
)
_DEMOGRAPHICS_IN_USE = (
    "select c_current_cdemo_sk from customer union select ss_cdemo_sk from store_sales "
    "union select sr_cdemo_sk from store_returns union select cs_bill_cdemo_sk from catalog_sales "
    "union select unnest([wr_refunded_cdemo_sk, wr_returning_cdemo_sk]) from web_returns"
)


def connect(extension: str) -> duckdb.DuckDBPyConnection:
    duck = duckdb.connect()
    folder = files(f"duckdb_extension_{extension}") / "extensions" / f"v{duckdb.__version__}"
    duck.load_extension(str(folder / f"{extension}.duckdb_extension"))
    return duck


def tpch() -> Path:
    """The smallest scale at which no query's result is empty."""
    return _cached("tpch", ["call dbgen(sf = 0.02)"])


def tpcds() -> Path:
    """Scale 1, with the facts of one item in 25 and little more.

    A smaller scale has one store, one call center and one web site, which many queries do not select.
    """
    samples = [
        f"delete from {table} where {prefix}_item_sk % {100 if table == 'inventory' else 25} <> 1 "
        f"and {prefix}_item_sk not in (from named_items) and ({kept}) is not true"
        for table, (prefix, kept) in _FACTS.items()
    ]
    return _cached(
        "tpcds",
        [
            "call dsdgen(sf = 1)",
            *_NEEDED,
            *samples,
            # Query 59 divides by a store's takings on one day, which in a sample may be a single sale.
            "update store_sales set ss_sales_price = 0.01 where ss_sales_price = 0",
            # Query 75 divides by a quantity net of returns, so no sale may come back whole.
            "update store_sales set ss_quantity = ss_quantity + 1",
            "update catalog_sales set cs_quantity = cs_quantity + 1",
            "update web_sales set ws_quantity = ws_quantity + 1",
            *planted.statements(),
            f"delete from customer_demographics where (cd_demo_sk in ({_DEMOGRAPHICS_IN_USE})) is not true",
            # The queries for Spark use an earlier edition's name.
            "alter table customer rename c_last_review_date_sk to c_last_review_date",
        ],
    )


def _cached(extension: str, statements: Sequence[str]) -> Path:
    recipe = hashlib.sha256(repr((duckdb.__version__, statements)).encode()).hexdigest()[:12]
    folder = user_cache_path("dbt-trickle", ensure_exists=True) / f"{extension}-{recipe}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with TemporaryDirectory(dir=folder.parent) as scratch, connect(extension) as duck:
                for statement in statements:
                    duck.execute(statement)
                tables = Path(scratch) / "tables"
                tables.mkdir()
                for (table,) in duck.execute(
                    "select table_name from duckdb_tables() where not temporary"
                ).fetchall():
                    duck.table(table).write_parquet(str(tables / f"{table}.parquet"))
                tables.rename(folder)
    return folder
