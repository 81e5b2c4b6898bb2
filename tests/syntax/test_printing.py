"""What is parsed prints again with the same meaning, and a user's text stays text."""

import pytest

from trickle import TrickleError
from trickle.syntax.names import TableName, quote_name, quote_text
from trickle.syntax.parser import parse
from trickle.syntax.printer import text
from trickle.syntax.tokens import without_semicolon, words


@pytest.mark.parametrize(
    "expression",
    [
        "to_char(x, '99.9')",
        "parse_json('{}')",
        "max_by(a, b, 3)",
        "substr(a from 2 for 3)",
        "trim(both 'x' from a)",
        "a >>> 2",
        "TIME '10:00:00'",
        "X '1C'",
        "interval '1-2' year to month",
        "r'\\d+' || 'it\\'s'",
        "'it''s' || 'a' 'b'",
        "1.50BD + 2L",
        "cast(a as array<struct<b: decimal(9, 2)>>)",
        "transform(xs, (x, i) -> x div i)",
        "a collate utf8_lcase <=> b",
        "array(1, 2)[0]",
    ],
)
def test_an_expression_prints_as_it_was_written(expression):
    assert words(text(parse(expression))) == words(expression)


def test_words_keep_the_case_that_matters():
    assert words("SELECT `A` -- why\nFROM t") == words("select a from T")
    assert words("select 'A'") != words("select 'a'")
    assert words("select `null`, `1`") != words("select null, 1")
    assert words("select m.x from t") != words("select m.X from t")
    assert words("select 'it''s'") != words("select 'it' 's'")
    assert words("select v:order.Id from t") != words("select v:order.id from t")


def test_only_a_final_semicolon_goes():
    assert without_semicolon("select ';' as a; -- done\n") == "select ';' as a"
    assert without_semicolon("select 1; drop table t") == "select 1; drop table t"


def test_quoting():
    assert quote_name("a`; drop") == "`a``; drop`"
    assert quote_text("it's \\ ${x}") == "'it\\'s \\\\ \\u0024{x}'"


def test_table_names():
    assert TableName.parse("Spark_Catalog.`Shop`.orders") == TableName("shop", "orders")
    assert TableName.parse("`a.b`", "shop").sql == "`shop`.`a.b`"
    for name in ("", "a b", "a; drop table b", "spark_catalog.b.c.d", "`a", None):
        with pytest.raises(TrickleError, match="not a table name"):
            TableName.parse(name)


def test_bitwise_operators_bind_as_in_spark():
    top = parse("a | b & c & d ^ e")
    assert (text(top.this), text(top.expression.this), text(top.expression.expression)) == (
        "a",
        "b & c & d",
        "e",
    )


@pytest.mark.parametrize("key", ["window(ts, '1 day')", "window", "offset", "limit"])
def test_a_group_may_be_named_like_a_clause(key):
    query = parse(f"select 1 from t group by {key}, {key} limit 2")
    assert [text(each).lower() for each in query.args["group"].expressions] == [key, key]


def test_a_name_with_a_variable_in_it_is_spelled_as_a_string():
    assert quote_name("t", "${x}") == "IDENTIFIER('`t`.`\\u0024{x}`')"
    assert quote_name("t", "$x") == "`t`.`$x`"


@pytest.mark.parametrize(
    ("written", "kept", "statement"),
    [
        ("Delta.`/Raw/a b`", "delta.`/Raw/a b`", "`delta`.`/Raw/a b`"),
        ("PG.Sales.`People`", "pg.sales.`People`", "`pg`.`sales`.`People`"),
        ("ice.A.b.t", "ice.a.b.t", "`ice`.`a`.`b`.`t`"),
        ("`SPARK_CATALOG`.s.t", "`SPARK_CATALOG`.s.t", "`SPARK_CATALOG`.`s`.`t`"),
    ],
)
def test_paths_and_names_in_other_catalogs_survive_being_stored(written, kept, statement):
    name = TableName.parse(written)

    assert (str(name), name.sql, TableName.parse(kept)) == (kept, statement, name)
