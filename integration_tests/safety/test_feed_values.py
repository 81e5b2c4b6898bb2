"""Values that Delta's feed does not give back as the table holds them."""

import pytest

from integration_tests.safety.shop import outcome

LARGE = "map('a', 1, 'b', 2, 'c', 3, 'd', 4, 'e', 5)"
TURNED = "map('e', 5, 'd', 4, 'c', 3, 'b', 2, 'a', 1)"
FEED = "tblproperties (delta.enableChangeDataFeed = true)"


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        pytest.param(LARGE, TURNED, "to_json(x)", id="map", marks=pytest.mark.sample),
        pytest.param(f"array(struct({LARGE}))", f"array(struct({TURNED}))", "to_json(x)", id="nested map"),
        pytest.param("string(X'FF')", "string(X'FE')", "hex(x)", id="bytes"),
        pytest.param("map(1, string(X'FF'))", "map(1, string(X'FE'))", "hex(x[1])", id="bytes in a map"),
        pytest.param("date '1582-10-10'", "date '1582-10-11'", "string(x)", id="date"),
        pytest.param("timestamp '1582-10-10'", "timestamp '1582-10-11'", "string(x)", id="timestamp"),
    ],
)
@pytest.mark.parametrize("read", ["by_name", "shop"], ids=["by name", "by file"])
def test_they_come_change_and_go_exactly(shop, request, read, first, second, shown):
    request.getfixturevalue(read)
    shop.sql(f"create table t {FEED} as select id, {first} as x from range(3)")
    shop.deploy(f"select {shown} as shown from t")

    shop.sql(f"insert into t values (3, {first})")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)
    shop.sql(f"update t set x = {second} where id = 1")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 1)
    shop.sql("delete from t where id < 2")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 2)


def test_with_no_other_column_the_files_are_read(shop, by_name):
    shop.sql(f"create table t {FEED} as select {LARGE} as x")
    shop.deploy("select to_json(x) as shown from t")
    shop.sql(f"insert into t values ({TURNED})")

    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 1, 0)


def test_a_shredded_variant_comes_and_goes_exactly(shop):
    shredded = FEED.replace(")", ", delta.enableVariantShredding = true)")
    rows = "select id, parse_json(concat('{{\"b\": 1.50, \"a\": ', id, '}}')) as x from range({}, {}, 1, 1)"
    shop.sql(f"create table t (id bigint, x variant) {shredded}", f"insert into t {rows.format(0, 20)}")
    shop.deploy("select id, to_json(x) as shown, schema_of_variant(x) as kind, x from t")

    shop.sql(f"insert into t {rows.format(20, 30)}", "update t set id = -1 where id = 1")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 11, 1)
    shop.sql("delete from t where id in (-1, 25)")
    assert outcome(shop.refresh()) == ("DIFFERENTIAL", 0, 2)
