import pytest

from trickle.syntax.statements import statements, writes

SCRIPT = "BEGIN create table t (n int); drop table t; END"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("select 1;\n", ["select 1;\n"]),
        ("set a = 1; select 2", ["set a = 1", " select 2"]),
        ("select ';', `a;b` -- ;\n; ; /* ; */", ["select ';', `a;b` -- ;\n"]),
        (r"select 'it\'s; so'; select 2;", [r"select 'it\'s; so'", " select 2"]),
        (f"/* dbt */ {SCRIPT}", [f"/* dbt */ {SCRIPT}"]),
        (f"use x; {SCRIPT}", ["use x", f" {SCRIPT}"]),
        ("select 'open; select 2", ["select 'open; select 2"]),
        ("-- nothing; at all", ["-- nothing; at all"]),
    ],
)
def test_a_text_is_cut_only_between_statements(text, expected):
    assert statements(text) == expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("/* dbt */ -- why\n insert into t values (1)", True),
        ("with n as (select 1) insert into t select * from n", True),
        ("with n as (select 1 as updated) select * from n", False),
        ("select 'insert into'", False),
    ],
)
def test_a_write_is_told_from_a_query(statement, expected):
    assert writes(statement) == expected
