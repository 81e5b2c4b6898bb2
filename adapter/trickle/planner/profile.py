"""What a sample of a source says about its columns. It steers cost, and never a result."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trickle.operators.ranges import has_ranges, position
from trickle.syntax.expressions import call, sql
from trickle.syntax.nodes import Column, Node

SAMPLE_ROWS = 4096
#: A column counts as ordered if no more than this share of its steps within a file go down.
_DESCENTS = 0.02
#: Up to this size a source is `lean`.
LEAN_BYTES = 8 << 20


@dataclass(frozen=True)
class Spread:
    """How a column's values lie."""

    distinct: int
    #: Whether a range of its values lies in a few files.
    ordered: bool = False
    #: The usual distance between neighbouring values; 0 where that has no meaning.
    gap: int = 0
    #: Whether an index finds the files that hold a value, though they are not in order.
    indexed: bool = False


@dataclass(frozen=True)
class Profile:
    rows: int
    #: Whether reading all of it costs less than narrowing.
    small: bool
    #: Its size on disk when it was sampled.
    size: int = 0
    columns: Mapping[str, Spread] = field(default_factory=dict)
    #: Whether rereading its groups costs less than the commit of a stage. It is sampled again as it grows.
    lean: bool = False

    def stored(self) -> dict[str, Any]:
        return {
            **vars(self),
            "columns": {name: [*vars(each).values()] for name, each in self.columns.items()},
        }

    @classmethod
    def loaded(cls, stored: Mapping[str, Any]) -> Profile:
        return cls(**{**stored, "columns": {name: Spread(*each) for name, each in stored["columns"].items()}})


def sampled(column: Column) -> Node | None:
    """What stands for a value of `column` in a sample; None if it can be no key."""
    if column.type.kind == "string" and column.type.plain:
        return sql("left(x, 64)", x=position(column))
    if has_ranges(column.type):
        return position(column)
    is_scalar = column.type.comparable and not column.type.fields and column.type.kind != "void"
    return call("hash", column) if is_scalar else None


def spread_of(values: Sequence[Any], files: Sequence[object], rows: int) -> Spread:
    """From the first `values` of a column of `rows` rows, each beside the file that it came from."""
    known = [(file, value) for file, value in zip(files, values, strict=True) if value is not None]
    steps = [(a, b) for (here, a), (there, b) in itertools.pairwise(known) if here == there]
    ordered = sum(b < a for a, b in steps) <= _DESCENTS * len(steps)
    seen, taken = len({value for _, value in known}), len(values)
    if seen < 2 or taken >= rows:
        distinct = max(seen, 1)
    elif ordered:
        distinct = seen * rows // taken
    else:
        # As with birthdays, the number of repeats in a sample tells how many values there are. A value
        # that goes on from one row to the next, as an order's key does through its lines, is drawn once.
        draws = len(known) - sum(a == b for a, b in steps)
        distinct = min(rows * draws // len(known), max(seen, seen * draws // (2 * (draws - seen) + 1)))
    if not known or isinstance(known[0][1], str):
        return Spread(distinct, ordered)
    if ordered:
        rises = [b - a for a, b in steps if b > a]
        return Spread(distinct, ordered, max(1, sum(rises) // max(1, len(rises))))
    span = max(value for _, value in known) - min(value for _, value in known)
    return Spread(distinct, ordered, max(1, span // distinct))
