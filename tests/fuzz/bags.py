"""Compares two results as bags of rows."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

#: Spark rounds the average of a decimal(9,2) to six places, and DuckDB does not.
ORACLE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Difference:
    missing: tuple[tuple, ...]
    extra: tuple[tuple, ...]

    def __bool__(self) -> bool:
        return bool(self.missing or self.extra)

    def __str__(self) -> str:
        return (
            f"{len(self.missing)} rows missing: {list(self.missing[:5])}; "
            f"{len(self.extra)} extra: {list(self.extra[:5])}"
        )


def difference(
    expected: Iterable[tuple], actual: Iterable[tuple], tolerance: float = 0.0, rounded_decimals: bool = False
) -> Difference:
    """The rows that only one side has. NaN equals NaN; with no tolerance, -0.0 differs from 0.0.

    The tolerance, relative and absolute, is for floats; with `rounded_decimals`, for decimals too.
    """
    wanted, got = Counter(map(_comparable, expected)), Counter(map(_comparable, actual))
    missing, extra = list((wanted - got).elements()), list((got - wanted).elements())
    if tolerance:
        inexact = (float, Decimal) if rounded_decimals else (float,)
        for row in list(missing):
            twin = next((other for other in extra if _close(row, other, tolerance, inexact)), None)
            if twin is not None:
                missing.remove(row)
                extra.remove(twin)
    return Difference(tuple(missing), tuple(extra))


@dataclass(frozen=True)
class _Special:
    """A value that `==` gets wrong."""

    text: str

    def __repr__(self) -> str:
        return self.text


_NEGATIVE_ZERO = _Special("-0.0")


def _comparable(value: object) -> object:
    match value:
        case float() if math.isnan(value) or (value == 0 and math.copysign(1, value) < 0):
            return _Special(repr(value))
        case tuple() | list():
            return tuple(map(_comparable, value))
        case dict():
            return frozenset(map(_comparable, value.items()))
        case bytearray():
            return bytes(value)
        case _ if hasattr(value, "toJson"):
            # Spark's variants are equal only to themselves.
            return _Special(value.toJson())
    return value


def _close(a: object, b: object, tolerance: float, inexact: tuple[type, ...]) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(_close(x, y, tolerance, inexact) for x, y in zip(a, b, strict=True))
    a, b = (0.0 if each == _NEGATIVE_ZERO else each for each in (a, b))
    if all(isinstance(each, int | float | Decimal) for each in (a, b)) and (
        isinstance(a, inexact) or isinstance(b, inexact)
    ):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
    return a == b
