import csv
import io
import json
from datetime import UTC, datetime

import pytest

from trickle.errors import TrickleError
from trickle.records import Action, Check, HistoryEntry, Method, Refresh, Severity, Verification
from trickle.render import Format, render

DONE = [
    Refresh("shop.a", Action.DIFFERENTIAL, Method.KEYS, None, 1200, 3, 1.26),
    Refresh("shop.b", Action.NO_DATA),
]


def test_a_table_has_a_line_for_each_record_and_no_empty_column():
    assert [
        line.split() for line in render(Refresh, DONE, Format.TABLE).splitlines() if "--" not in line
    ] == [
        ["table", "action", "method", "rows_inserted", "rows_deleted", "seconds"],
        ["shop.a", "DIFFERENTIAL", "KEYS", "1200", "3", "1.3"],
        ["shop.b", "NO_DATA", "0", "0", "0.0"],
    ]


def test_a_lone_record_of_many_lines_reads_downwards():
    wrong = Verification("shop.a", False, 5, 1, 1, ("+ (1)", "- (2)"))

    lines = [line.split() for line in render(Verification, [wrong], Format.TABLE).splitlines()]

    assert lines[:2] == [["table", "shop.a"], ["ok", "no"]]
    assert lines[-2:] == [["samples", "+", "(1)"], ["-", "(2)"]]


def test_a_table_shows_control_characters_as_text():
    assert "\\x1b[2J" in render(Check, [Check("c", Severity.WARN, "\x1b[2J")], Format.TABLE)


def test_json_is_one_line_with_every_field():
    entry = HistoryEntry("shop.a", datetime(2025, 1, 2, tzinfo=UTC), None, None, None, 0, 0, 0.5, "a\nb")

    text = render(HistoryEntry, [entry], Format.JSON)

    assert "\n" not in text
    (read,) = json.loads(text)
    assert (read["started_at"], read["action"], read["error"]) == ("2025-01-02T00:00:00+00:00", None, "a\nb")


@pytest.mark.parametrize(
    ("detail", "cell"), [('a, "b"\r\nc', 'a, "b"\r\nc'), ("a\rb", "a\rb"), ("=1+1", "'=1+1"), ("@x", "'@x")]
)
def test_csv_keeps_text_as_text(detail, cell):
    text = render(Check, [Check("c", Severity.OK, detail)], Format.CSV)

    assert list(csv.reader(io.StringIO(text, newline=""))) == [
        ["check", "severity", "detail"],
        ["c", "OK", cell],
    ]


@pytest.mark.parametrize(
    ("name", "text"), [("Table", "(none)"), ("JSON", "[]"), ("csv", "check,severity,detail")]
)
def test_no_records(name, text):
    assert render(Check, [], Format.named(name)) == text


def test_an_unknown_format_lists_the_known():
    with pytest.raises(TrickleError, match="table, json, csv"):
        Format.named("xml")


def test_on_a_terminal_a_wide_table_is_narrowed_and_says_what_it_left_out():
    entry = HistoryEntry(
        "s.m", datetime(2025, 1, 1, tzinfo=UTC), None, None, None, 0, 0, 1, "word " * 40, 2, "manual"
    )

    text = render(HistoryEntry, [entry] * 2, Format.TABLE, width=100)

    assert (max(map(len, text.splitlines())) <= 100, text.count("word")) == (True, 80)
    assert text.endswith("Left out for width: estimated_seconds, initiated_by.")


def test_a_piped_table_is_as_wide_as_columns_says(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")

    assert max(map(len, render(Refresh, DONE, Format.TABLE).splitlines())) <= 60
