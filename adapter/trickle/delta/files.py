"""A table's data files, and which of them may hold a key."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from trickle.operators.keys import Sought
from trickle.operators.operator import derived
from trickle.operators.ranges import Range
from trickle.syntax.types import DataType

_EPOCH = datetime(1970, 1, 1)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7e].*", re.DOTALL)


@dataclass(frozen=True, eq=False)
class DataFile:
    #: Its `add` action.
    action: Mapping[str, Any]
    #: The version of the table at which it was first seen; None if it was there from the start.
    seen_at: int | None = None

    @property
    def path(self) -> str:
        return str(self.action["path"])

    @property
    def size(self) -> int:
        return int(self.action["size"])

    @derived
    def statistics(self) -> Mapping[str, Any]:
        return dict(json.loads(self.action.get("stats") or "{}"))

    def may_hold(self, column: str, sought: Sought) -> bool:
        """`column` is named as in the files. What the statistics do not rule out may be there."""
        least, greatest, nulls = (
            (self.statistics.get(part) or {}).get(column) for part in ("minValues", "maxValues", "nullCount")
        )
        if sought.or_null and nulls != 0:
            return True
        try:
            return _overlaps(sought.spans, _bounds(least, greatest, sought.type))
        except (TypeError, ValueError, OverflowError):
            return True


def chosen(files: Iterable[DataFile], sought: Mapping[str, Sought]) -> list[DataFile]:
    return [file for file in files if all(file.may_hold(column, each) for column, each in sought.items())]


def _overlaps(spans: Sequence[Range], bounds: Range) -> bool:
    """The `spans` are in order, and apart."""
    low, high = bounds
    at = bisect_left(spans, low, key=lambda span: span[1])
    if at == len(spans):
        return False
    first = spans[at][0]
    # The upper bound of a text stands for all that start with it.
    return (
        first[: len(high)] <= high
        if isinstance(first, str) and isinstance(high, str)
        else int(first) <= int(high)
    )


def _bounds(least: object, greatest: object, type: DataType) -> Range:
    """Positions that no value of the file lies outside. Raises where the statistics give none."""
    if type.kind == "string" and isinstance(least, str) and isinstance(greatest, str):
        # Statistics may be cut short, and have U+FFFD in place of bytes that are not UTF-8.
        return _BEYOND_ASCII.sub("", least), _BEYOND_ASCII.sub("", greatest)
    low, high = _position(least, type), _position(greatest, type)
    # A timestamp's statistics end at the millisecond.
    return (low - 1000, high + 1000) if type.kind.startswith("timestamp") else (low, high)


def _position(value: Any, type: DataType) -> int:
    if type.kind == "date":
        return (date.fromisoformat(value) - _EPOCH.date()).days
    if type.kind.startswith("timestamp"):
        time = datetime.fromisoformat(value)
        # An offset loses its seconds in print, so only UTC is exact.
        if time.utcoffset() or (time.tzinfo is None and type.kind == "timestamp"):
            raise ValueError(value)
        return (time.replace(tzinfo=None) - _EPOCH) // timedelta(microseconds=1)
    if type.exact and isinstance(value, int) and (type.integral or abs(value) < 1 << 53):
        return value
    raise TypeError(value)
