"""Rough sizes of operators, and which of their columns make a good key."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache

from trickle.operators.aggregate import Aggregate
from trickle.operators.generate import Generate
from trickle.operators.join import Join
from trickle.operators.limit import Limit
from trickle.operators.operator import Operator, walk
from trickle.operators.recursion import Recursion
from trickle.operators.scan import Scan
from trickle.operators.union import Union
from trickle.planner.profile import Profile, Spread
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column

#: Up to this many rows for each value, recomputing a key is as cheap as keeping totals for it.
_SELECTIVE_ROWS = 32


class Estimates:
    def __init__(self, profiles: Mapping[TableName, Profile]) -> None:
        self._profiles = profiles
        self.rows = cache(self._rows)
        self._largest = cache(self._find_largest)
        self._spreads = cache(self._find_spreads)

    def distinct(self, operator: Operator, column: Column) -> int | None:
        """None for a computed column."""
        return max((spread.distinct for spread in self._spreads(operator, column).values()), default=None)

    def gap(self, operator: Operator, column: Column) -> int:
        return max((spread.gap for spread in self._spreads(operator, column).values()), default=0)

    def selective(self, operator: Operator, column: Column) -> bool:
        """Whether few rows share a value. Of an empty source, nothing is known."""
        return 0 < self.rows(operator) <= _SELECTIVE_ROWS * (self.distinct(operator, column) or 0)

    def skips(self, operator: Operator, column: Column, by_order: bool = False) -> bool:
        """Whether a lookup by `column` reads little of the largest source below."""
        largest = self._largest(operator)
        if largest is None or self._profiles[largest].small:
            return True
        spread = self._spreads(operator, column).get(largest)
        return bool(spread and (spread.ordered or (spread.indexed and not by_order)))

    def lean(self, operator: Operator) -> bool:
        """Whether it has so few rows that no stage pays for itself."""
        return all(map(self._stays_lean, walk(operator)))

    def _stays_lean(self, operator: Operator) -> bool:
        if isinstance(operator, Scan):
            return self.lean(operator.holds) if operator.holds else self._profiles[operator.table].lean
        multiplies = isinstance(operator, Join) and not operator.sides[0].links
        return not (multiplies or isinstance(operator, Generate | Recursion))

    def _rows(self, operator: Operator) -> int:
        if isinstance(operator, Scan):
            return self.rows(operator.holds) if operator.holds else self._profiles[operator.table].rows
        sizes = [self.rows(source) for source in operator.inputs]
        if isinstance(operator, Aggregate):
            groups = math.prod(self.distinct(operator.input, key) or sizes[0] for key in operator.keys)
            return min(groups, sizes[0])
        if isinstance(operator, Limit):
            return min(operator.count, sizes[0])
        return sum(sizes) if isinstance(operator, Union) else max(sizes, default=1)

    def _find_largest(self, operator: Operator) -> TableName | None:
        if isinstance(operator, Scan):
            return self._largest(operator.holds) if operator.holds else operator.table
        tables = [table for source in operator.inputs if (table := self._largest(source))]
        return max(tables, key=lambda table: self._profiles[table].rows, default=None)

    def _find_spreads(self, operator: Operator, column: Column) -> dict[TableName, Spread]:
        """The source columns that `column` copies, or that a join equates with it."""
        if isinstance(operator, Scan) and not operator.holds:
            spread = self._profiles[operator.table].columns.get(operator.fields[column])
            return {operator.table: spread} if spread else {}
        origins = [origin] if (origin := operator.origin(column)) else []
        if isinstance(operator, Union):
            origins = [(branch, column) for branch in operator.branches]
        if isinstance(operator, Join):
            origins += [(s.far, link.far) for s in operator.sides for link in s.links if link.own is column]
        return {table: s for origin in reversed(origins) for table, s in self._spreads(*origin).items()}
