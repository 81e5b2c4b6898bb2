"""Sets of key values, and the narrowing of rows to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from sqlglot import exp

from trickle.operators.ranges import Range, cover, has_ranges, in_ranges, position
from trickle.syntax.expressions import Operand, all_of, call, closed, node_of, sql
from trickle.syntax.nodes import Column, Node
from trickle.syntax.query import Query
from trickle.syntax.types import BIGINT, INT, DataType

#: The most rows that come to the driver for one key column. More keys come as spans of neighbours.
MOST_FETCHED = 20_000
_MOST_GATHERED = 250_000
_MOST_BOUNDED_COLUMNS = 3
#: The ranges of all columns together. Java does not compile a method that has grown past 8,000 bytes.
_MOST_TESTED = 28
#: Up to this many keys, Parquet skips pages by each.
MOST_LISTED, _PAGE_ROWS = 100, 20_000
_LIST = DataType.named("array")
_TILE, _LOW, _HIGH = Column("_tile", INT), Column("_low", BIGINT), Column("_high", BIGINT)
_HASHES = Column("_hashes", _LIST)


def hashed(column: Column) -> Node:
    return call("xxhash64", column)


class Survey:
    """What to ask about the keys in some rows, so that the step that makes the rows can answer too."""

    def __init__(self, rows: Query, columns: Sequence[Column], among: Node | None = None) -> None:
        """The keys are the values of `columns`, in the rows that pass `among`."""

        def counted(value: Operand) -> Operand:
            return sql("case when c then x end", c=among, x=value) if among else value

        asked: dict[tuple[str, Column | None], Node] = {("rows", None): call("count", counted(1))}
        for column in columns:
            asked["values", column] = call("count", counted(column))
            if len(columns) > 1:
                asked["variety", column] = call("approx_count_distinct", counted(column))
        # Each fetch is a job. Where the keys are known to be few, their positions come with their count.
        is_few = rows.size is not None and rows.size <= _MOST_GATHERED
        for column in [c for c in columns if is_few and has_ranges(c.type)][:_MOST_BOUNDED_COLUMNS]:
            at = counted(position(column))
            asked["placed", column] = call("count", at)
            asked["positions", column] = sql("slice(collect_set(x), 1, n)", x=at, n=MOST_FETCHED + 1)
        self.questions = list(asked)
        self.outputs = {
            Column(f"_{name}{n}", _LIST if name == "positions" else BIGINT): node
            for n, ((name, _), node) in enumerate(asked.items())
        }


class KeySet:
    """Tuples, held by a step that has been kept. One may be there several times."""

    def __init__(
        self,
        rows: Query,
        found: Mapping[tuple[str, Column | None], Any],
        fetch: Callable[[Query], Sequence[Sequence[Any]]],
    ) -> None:
        """`found` has the answers to a `Survey` of the `rows`."""
        self._fetch = fetch
        self.count: int = found["rows", None]
        self.rows = Query(rows.node, rows.columns, rows.inputs, self.count)
        self.nullable = {c for c in rows.columns if found["values", c] < self.count}
        self.variety: dict[Column, int] = {c: found.get(("variety", c), self.count) for c in rows.columns}
        self._spans: dict[Column, list[Range] | None] = {}
        for column in rows.columns:
            positions = found.get(("positions", column))
            if positions is not None and len(positions) <= MOST_FETCHED:
                spans = [(at, at) for at in sorted(at for at in positions if at is not None)]
                self._spans[column] = spans if found["placed", column] == found["values", column] else None
        self.ranges, self.hashes = cache(self._ranges), cache(self._hashes)

    def _hashes(self, column: Column) -> Sequence[int] | None:
        if self.count > _MOST_GATHERED:
            return None
        ((hashes,),) = self._fetch(self.rows.group((), {_HASHES: call("collect_set", hashed(column))}))
        return list(hashes)

    def with_hashes(self, column: Column, hashes: Collection[int]) -> list[str]:
        """The values of a `column` of text that are `hashed` to one of those."""
        is_wanted = exp.In(this=hashed(column), expressions=[*map(node_of, hashes)])
        return sorted({value for (value,) in self._fetch(self.rows.where(is_wanted).pick([column]))})

    def _ranges(self, column: Column) -> list[Range] | None:
        """A few ranges that hold all its `spans`."""
        spans = self.spans(column)
        return None if spans is None else cover(spans)

    def spans(self, column: Column) -> list[Range] | None:
        """In order, with every value of `column` but NULL; None if a value has no literal."""
        if column not in self._spans:
            values = self.rows.where(sql("x is not null", x=column)).select({_LOW: position(column)})
            if self.count > MOST_FETCHED:
                tile = sql("ntile(n) over (order by x)", n=MOST_FETCHED, x=_LOW)
                whole = "case when count(x) = count(*) then min(x) end"
                bounds = {_LOW: sql(whole, x=_LOW), _HIGH: call("max", _LOW)}
                values = values.distinct().extend({_TILE: tile}).group([_TILE], bounds)
            spans = [(row[0], row[-1]) for row in self._fetch(values)]
            self._spans[column] = None if any(low is None for low, _ in spans) else sorted(set(spans))
        return self._spans[column]


@dataclass(frozen=True)
class Sought:
    """The values that a scan looks for in one column, by which files can be left out."""

    type: DataType
    spans: Sequence[Range]
    or_null: bool
    #: Gives each value `hashed`; None if they are too many.
    hashes: Callable[[], Sequence[int] | None] = lambda: None
    #: Gives the values that have one of some hashes.
    with_hashes: Callable[[Collection[int]], Sequence[str]] = lambda hashes: ()

    def __deepcopy__(self, memo: object) -> Sought:
        return self


@dataclass(frozen=True)
class Within:
    """The rows whose values in some columns are those of some key, NULL matching NULL."""

    keys: KeySet
    #: Each column of the rows, with the column of `keys` that it must match.
    pairs: tuple[tuple[Column, Column], ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(column for column, _ in self.pairs)

    @property
    def may_be_all_null(self) -> bool:
        return all(key in self.keys.nullable for _, key in self.pairs)

    @property
    def variety(self) -> int:
        return max(self.keys.variety[key] for _, key in self.pairs)

    @property
    def width(self) -> float:
        """How many values the ranges of its most varied column hold. Only whole numbers can be counted."""
        key = max((key for _, key in self.pairs), key=self.keys.variety.__getitem__)
        ranges = self.keys.ranges(key) if has_ranges(key.type) else None
        if ranges is None:
            return math.inf
        return sum(
            1 if low == high else int(high) - int(low) if key.type.integral else math.inf
            for low, high in ranges
        )

    def through(self, carried: Mapping[Column, Column]) -> Within | None:
        """The same test, on as many of the columns as `carried` leads further."""
        pairs = tuple((carried[column], key) for column, key in self.pairs if column in carried)
        return Within(self.keys, pairs) if pairs else None

    def on(self, columns: Iterable[Column]) -> Within | None:
        return self.through({column: column for column in columns})

    def is_whole_in(self, part: Within | None) -> bool:
        return part is not None and len(part.pairs) == len(self.pairs)

    def apply(self, rows: Query) -> Query:
        match = all_of(
            sql("x <=> k" if key in self.keys.nullable else "x = k", x=column, k=key)
            for column, key in self.pairs
        )
        return rows.join("semi", self.keys.rows, match)

    def bounds(self, spelled: Callable[[Column], Operand] = lambda column: column) -> list[Node]:
        """Tests against literals that every matching row passes."""
        tests, left = [], _MOST_TESTED
        for column, key in self._bounded:
            if (ranges := self.keys.ranges(key)) is not None:
                ranges = [(ranges[0][0], ranges[-1][1])] if len(ranges) > max(1, left) else ranges
                left -= len(ranges)
                tests.append(in_ranges(spelled(column), key.type, ranges, key in self.keys.nullable))
                tests += self._listed(spelled(column), key, ranges)
        return tests

    def _listed(self, value: Operand, key: Column, ranges: Sequence[Range]) -> list[Node]:
        """For a few whole numbers that lie far apart, and so share `ranges` with many others."""
        spans = self.keys.spans(key) or ()
        is_few = len(ranges) < len(spans) <= MOST_LISTED and all(low == high for low, high in spans)
        if not (is_few and key.type.integral) or sum(int(b) - int(a) for a, b in ranges) < _PAGE_ROWS:
            return []
        listed = exp.In(this=closed(value), expressions=[node_of(low) for low, _ in spans])
        return [sql("listed or x is null", listed=listed, x=value) if key in self.keys.nullable else listed]

    def sought(self, names: Mapping[Column, str]) -> dict[str, Sought]:
        """By the `names` that its columns have in a table."""
        return {
            names[column]: Sought(
                column.type,
                spans,
                key in self.keys.nullable,
                partial(self.keys.hashes, key),
                partial(self.keys.with_hashes, key),
            )
            for column, key in self._bounded
            if (spans := self.keys.spans(key)) is not None
        }

    @property
    def _bounded(self) -> list[tuple[Column, Column]]:
        pairs = (pair for pair in self.pairs if has_ranges(pair[1].type))
        return sorted(pairs, key=lambda pair: -self.keys.variety[pair[1]])[:_MOST_BOUNDED_COLUMNS]


def restricted(rows: Query, within: Within | None, pushed: Within | None = None) -> Query:
    """Exactly the `rows` that are `within`, given that they are within `pushed` already."""
    return rows if within is None or within.is_whole_in(pushed) else within.apply(rows)
