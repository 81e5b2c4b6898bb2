"""A query that can be maintained incrementally, before anything is known of its data."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from trickle.frontier import Lineage
from trickle.operators.operator import Columns, Operator, derived, walk
from trickle.operators.scan import Scan
from trickle.planner.fingerprint import digest, fingerprint
from trickle.planner.lineage import lineage_of
from trickle.planner.ticks import ticks_of
from trickle.planner.volatility import Volatility, check_volatility
from trickle.sql.context import Context
from trickle.sql.resolve import Resolved
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Clock, Node
from trickle.syntax.printer import text
from trickle.syntax.types import DataType

#: For each table, the names and types of the columns that are read.
Sources = Mapping[TableName, Mapping[str, DataType]]


@dataclass(frozen=True)
class Analysis:
    volatility: Volatility
    #: What the user calls the columns of `root`.
    names: tuple[str, ...]
    context: Context
    #: A digest of what decides the meaning of any part of it: settings, functions in SQL and CHAR lengths.
    setting: str
    #: The same for two queries only if they mean the same.
    fingerprint: str

    @property
    def root(self) -> Operator:
        return self.volatility.root

    @derived
    def lineage(self) -> Lineage | None:
        return lineage_of(self.root, dict(zip(self.root.columns, self.names, strict=True)), self.setting)

    @derived
    def ticks(self) -> str | None:
        return ticks_of(self.root)

    def columns_named(self, names: Collection[str]) -> Columns:
        return _named(self.root, self.names, names)


def analyse(
    resolved: Resolved,
    names: Sequence[str],
    audit: Collection[str] = (),
    settings: Mapping[str, str] | None = None,
) -> Analysis:
    """Raises `UnsupportedError`. `audit` names the audit columns."""
    volatility = check_volatility(resolved.root, _named(resolved.root, names, audit))
    read = {c for scan in walk(volatility.root) if isinstance(scan, Scan) for c in scan.columns}
    padded = [declared for column, declared in resolved.context.padded.items() if column in read]
    setting = digest(sorted(resolved.functions.items()), sorted((settings or {}).items()), *sorted(padded))
    whole = fingerprint(volatility.root, resolved.context.names.issued, [n.lower() for n in names], setting)
    return Analysis(volatility, tuple(names), resolved.context, setting, whole)


def sources_of(root: Operator) -> Sources:
    sources: dict[TableName, dict[str, DataType]] = {}
    for scan in walk(root):
        if isinstance(scan, Scan):
            sources.setdefault(scan.table, {}).update({name: c.type for c, name in scan.fields.items()})
    return sources


def clocks_of(root: Operator) -> dict[str, Node]:
    """Each expression that reads only the clock, by its text."""
    nodes = (node for operator in walk(root) if operator.clocks for node in operator.expressions)
    return {text(clock.this): clock for node in nodes for clock in node.find_all(Clock)}


def _named(root: Operator, names: Sequence[str], wanted: Collection[str]) -> Columns:
    lowered = {name.lower() for name in wanted}
    return tuple(column for column, name in zip(root.columns, names, strict=True) if name.lower() in lowered)
