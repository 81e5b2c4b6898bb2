"""The result of `trickle sql`, from Spark's JSON."""

from trickle.render import Format
from trickle.render.rows import render_rows

NAMES = ["n", "=text", "parts"]
ROWS = [
    '{"n":-12345678901234567890.10,"=text":"=1+1","parts":[{"a":0.10}]}',
    '{"n":null,"=text":"\\u001b[2J","parts":null}',
]


def test_json_is_spark_s_own():
    assert render_rows(NAMES, ROWS, Format.JSON) == f"[{ROWS[0]}, {ROWS[1]}]"


def test_csv_keeps_every_digit_and_makes_no_formula():
    assert render_rows(NAMES, ROWS, Format.CSV).splitlines()[:2] == [
        "n,'=text,parts",
        '-12345678901234567890.10,\'=1+1,"[{""a"": 0.10}]"',
    ]


def test_a_table_shows_nulls_and_steers_no_terminal():
    assert render_rows(NAMES, ROWS, Format.TABLE).splitlines()[-1].split() == ["NULL", "\\x1b[2J", "NULL"]
    assert render_rows(NAMES, [], Format.TABLE).split()[:3] == NAMES
