"""Rows for the TPC-DS queries that find none in a sample, or even in all of scale 1.

A few new customers each buy a new item of their own, in every channel and on the days that those queries ask
for. No generated row is changed.
"""

from __future__ import annotations

from collections.abc import Iterator

CUSTOMERS = 9
#: Above every generated key of a dimension.
_NEW = 200_000
#: The prefixes of a channel's sales and returns, and its names for an order, a buyer and a returner.
_CHANNELS = {
    "store": ("ss", "sr", "ticket_number", "customer_sk", "customer_sk"),
    "catalog": ("cs", "cr", "order_number", "bill_customer_sk", "refunded_customer_sk"),
    "web": ("ws", "wr", "order_number", "bill_customer_sk", "refunded_customer_sk"),
}
#: A day, how often each customer buys on it, in which channels, and whether it comes back.
_PURCHASES = (
    ("1998-12-10", 1, ("catalog",), True),
    ("1999-02-01", 1, ("store",), True),
    ("2000-01-03", 5, _CHANNELS, False),
    ("2000-02-15", 1, _CHANNELS, True),
    ("2001-02-01", 1, _CHANNELS, True),
    ("2002-02-01", 1, _CHANNELS, False),
    ("2002-03-01", 1, ("catalog",), False),
)
_GRADUATE = (
    "(select min(cd_demo_sk) from customer_demographics "
    "where cd_marital_status = '{}' and cd_education_status = 'Advanced Degree')"
)


def statements() -> Iterator[str]:
    yield from _dimensions()
    for at, (day, times, channels, returned) in enumerate(_PURCHASES):
        for channel in channels:
            yield from _purchases(channel, day, times, returned, first_order=10 * _NEW + 1000 * at)
    # Stock that varies much within January and within February.
    yield (
        f"insert into inventory select d_date_sk, {_NEW} + n, 1, if(d_dom < 8, 900, 1) "
        f"from date_dim, range({CUSTOMERS}) items(n) where d_year = 2001 and d_moy <= 2 and d_dow = 4"
    )


def _dimensions() -> Iterator[str]:
    place = {"zip": "'00000'", "county": "'Planted County'", "state": "'OH'"}
    yield _copies("store", "s", 1, store_sk=_NEW, store_id="'PLANTED'", market_id=8, **place)
    yield _copies("customer_address", "ca", 1, address_sk=_NEW, **place)
    yield _copies(
        "customer",
        "c",
        CUSTOMERS,
        customer_sk=f"{_NEW} + n",
        customer_id="'PLANTED' || n",
        last_name="'Planted' || n",
        birth_country="'UNITED STATES'",
        current_addr_sk=_NEW,
        current_cdemo_sk=_GRADUATE.format("S"),
    )
    yield _copies(
        "item",
        "i",
        CUSTOMERS,
        item_sk=f"{_NEW} + n",
        item_id="'PLANTED' || n",
        color="['pale', 'chiffon', 'purple'][n % 3 + 1]",
        current_price=70,
        category="'Women'",
        **{"class": "'maternity'"},
    )


def _purchases(channel: str, day: str, times: int, returned: bool, first_order: int) -> Iterator[str]:
    sale, back, order, buyer, returner = _CHANNELS[channel]
    own, date = f"{_NEW} + n % {CUSTOMERS}", f"(select d_date_sk from date_dim where d_date = '{day}')"
    keys, married = {order: f"{first_order} + n", "item_sk": own}, _GRADUATE.format("M")
    sold = {buyer: own, "sold_date_sk": date, "quantity": 100, "sales_price": 120, "net_profit": 150}
    sold |= {"ext_sales_price": 12_000, "ext_list_price": 20_000}
    sold |= {"store_sk": _NEW, "cdemo_sk": married} if channel == "store" else {}
    yield _copies(f"{channel}_sales", sale, CUSTOMERS * times, **keys, **sold)
    if returned:
        taken = {returner: own, "returned_date_sk": date, "return_quantity": 1}
        if channel == "web":
            taken |= {"refunded_cdemo_sk": married, "returning_cdemo_sk": married, "refunded_addr_sk": _NEW}
        yield _copies(f"{channel}_returns", back, CUSTOMERS * times, **keys, **taken)


def _copies(table: str, prefix: str, count: int, /, **values: object) -> str:
    """Of the table's first row with the fewest NULLs. The values may use `n`, which counts from 0."""
    changed = ", ".join(f"{value} as {prefix}_{column}" for column, value in values.items())
    return (
        f"insert into {table} select first.* replace ({changed}) from range({count}) copies(n), "
        f"(from {table} order by list_count([unpack(columns(*)::text)]) desc, rowid limit 1) first"
    )
