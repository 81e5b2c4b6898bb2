"""Covers a list of keys with a few literal ranges, which is what lets Delta skip files."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TypeAlias

from trickle.syntax.expressions import Operand, any_of, node_of, sql
from trickle.syntax.nodes import Column, Node
from trickle.syntax.types import DataType

#: Each range is tested on each row that is read, and beyond this many they cost more than they skip.
MOST_RANGES = 24
#: A gap narrower than this share of all the keys' span is unlikely to hold a whole file.
_NARROWEST_GAP = 1 / 400
#: Ranges that leave out less of that span than this are not worth testing.
_LEAST_SKIPPED = 1 / 2
#: For a type, the length of a day among its positions, and the least of them.
_CALENDARS = {"date": (1, -(1 << 31)), "timestamp": (86_400_000_000, -(1 << 63))}
_DAYS_TO_1900 = -25_567

Position: TypeAlias = int | str
Range: TypeAlias = tuple[Position, Position]

# For each type: from a value to a position that sorts the same way, and from a position to a literal.
_SCALES = {
    "date": ("unix_date(x)", "date_from_unix_date(x)"),
    "timestamp": ("unix_micros(x)", "timestamp_micros(x)"),
    # `timestampdiff` would pass through the session's time zone, in which some hours do not exist.
    "timestamp_ntz": (
        "unix_date(cast(x as date)) * 86400000000L"
        " + cast((hour(x) * 3600 + minute(x) * 60 + date_part('second', x)) * 1000000 as bigint)",
        "cast(date_from_unix_date(cast((x - pmod(x, 86400000000L)) div 86400000000L as int))"
        " as timestamp_ntz) + make_dt_interval(0, 0, 0, pmod(x, 86400000000L) * 0.000001)",
    ),
}


def has_ranges(type: DataType) -> bool:
    whole = type.kind == "decimal" and type.scale == 0 and type.precision <= 18
    return type.integral or whole or type.kind in _SCALES or (type.kind == "string" and type.plain)


def position(column: Column) -> Node:
    """`column` as an integer or a string that reaches Python unchanged."""
    if column.type.kind == "string":
        return sql("case when is_valid_utf8(x) then x end", x=column)
    if column.type.kind in _SCALES:
        return sql(_SCALES[column.type.kind][0], x=column)
    return sql("cast(x as bigint)", x=column)


def cover(spans: Sequence[Range]) -> list[Range]:
    """At most `MOST_RANGES` ranges that hold all of `spans`, cut at the widest gaps."""
    spans = sorted(spans)
    if not spans:
        return []
    first, last = spans[0][0], spans[-1][1]
    shared = (
        len(os.path.commonprefix([first, last])) if isinstance(first, str) and isinstance(last, str) else 0
    )

    def number(value: Position) -> int:
        return (
            value if isinstance(value, int) else int.from_bytes(value[shared:].encode()[:12].ljust(12, b"\0"))
        )

    gaps = {at: number(spans[at][0]) - number(spans[at - 1][1]) for at in range(1, len(spans))}
    narrowest = max(1, (number(last) - number(first)) * _NARROWEST_GAP)
    wide = sorted((at for at, gap in gaps.items() if gap > narrowest), key=gaps.__getitem__, reverse=True)
    if sum(gaps[at] for at in wide[: MOST_RANGES - 1]) < (number(last) - number(first)) * _LEAST_SKIPPED:
        wide = []
    starts = [0, *sorted(wide[: MOST_RANGES - 1])]
    return [(spans[start][0], spans[end - 1][1]) for start, end in zip(starts, [*starts[1:], 0], strict=True)]


def in_ranges(value: Operand, type: DataType, ranges: Sequence[Range], or_null: bool) -> Node:
    def literal(at: Position) -> Node:
        if type.kind in _SCALES:
            return sql(_SCALES[type.kind][1], x=at)
        return node_of(at)

    tests = [
        sql(
            "x = low" if low == high else "x >= low and x <= high",
            x=value,
            low=literal(low),
            high=literal(high),
        )
        for low, high in (_loosened(*each, type) for each in ranges)
    ]
    return any_of([*tests, *([sql("x is null", x=value)] if or_null else [])])


def _loosened(low: Position, high: Position, type: DataType) -> Range:
    """Wide enough that no file with a value of the range is skipped."""
    if isinstance(low, str) and isinstance(high, str):
        # A file's statistics have U+FFFD in place of bytes that are not UTF-8, and that sorts elsewhere.
        highest = re.sub(r"(?s)[^\x00-\x7f].*", "\U0010ffff", high)
        return re.sub(r"(?s)[\ufffd-\U0010ffff].*", "", low), max(high, highest)
    day, least = _CALENDARS.get(type.kind, (0, 0))
    if day and int(low) < _DAYS_TO_1900 * day:
        # Parquet's filter gets the bound in Java's old calendar, which moves it by up to ten days.
        return max(int(low) - 11 * day, least), high
    return low, high
