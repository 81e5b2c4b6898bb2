"""Which of the tables below an edited one will have work to do for it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from trickle.backend.compiling import compile_query
from trickle.delta.lookup import SparkCatalog
from trickle.errors import TrickleError
from trickle.graphs import reachable
from trickle.planner.analysis import analyse
from trickle.planner.lineage import lineage_of
from trickle.refresh.order import upstream_first
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.sql.catalog import Schema, UnsupportedError, View
from trickle.sql.catalog import Table as Described
from trickle.sql.resolve import resolve
from trickle.storage.marks import salts
from trickle.storage.protocols import Store, Table
from trickle.syntax.names import TableName


@dataclass(frozen=True)
class Outlook:
    """What a table will be after the edit."""

    #: None if they cannot be foreseen.
    columns: Schema | None = None
    #: Those that keep their values. None if its rows do not.
    kept: Collection[str] | None = None


def affected_by(lake: Lake, store: Store, name: TableName, outlook: Outlook) -> list[TableName]:
    """The tables below `name` that read something which may change, upstream first."""
    below, listed = reachable(name, store.readers), store.standings()
    graph = {each: [TableName.parse(source) for source in listed[each].sources] for each in below}
    outlooks = {name: outlook}
    for each in upstream_first(graph):
        is_reached = each in graph and each != name and not outlooks.keys().isdisjoint(graph[each])
        if is_reached and (found := _outlook_of(lake, store, store.table(each), outlooks)):
            outlooks[each] = found
    return [each for each in outlooks if each != name]


def _outlook_of(lake: Lake, store: Store, table: Table, above: Mapping[TableName, Outlook]) -> Outlook | None:
    """None if it is spared. Its query is resolved against the columns that its sources are going to have."""
    definition, frontier = table.definition, table.frontier
    if not (definition and frontier and frontier.repeatable) or frontier.cycle:
        return Outlook()
    store.assume(definition)
    try:
        old = frontier.lineage or compile_query(lake, definition, frontier).lineage
        resolved = resolve(definition.query, definition.schema, _Foreseen(lake, above))
        had = [name for name, _ in table.columns()]
        names = [name or had[min(at, len(had) - 1)] for at, name in enumerate(resolved.names)]
        settings = {**definition.settings, **salts(frontier.functions)}
        analysis = analyse(resolved, names, definition.config.audit_columns, settings)
    except (UnsupportedError, TrickleError, SparkError) as error:
        if isinstance(error, SparkError) and error.incidental:
            raise
        return Outlook()
    columns = dict(zip(analysis.root.columns, names, strict=True))
    new = lineage_of(analysis.root, columns, analysis.setting, {n: each.kept for n, each in above.items()})
    if not (old and new):
        return Outlook()
    if new.has_rows_of(old) and [*new.columns.items()] == [*old.columns.items()]:
        return None
    return Outlook(tuple((name, column.type.stored) for column, name in columns.items()), new.alike(old))


class _Foreseen(SparkCatalog):
    def __init__(self, lake: Lake, outlooks: Mapping[TableName, Outlook]) -> None:
        super().__init__(lake)
        self._outlooks = outlooks

    def find(self, parts: tuple[str, ...], schema: str) -> Described | View:
        found = super().find(parts, schema)
        columns = self._outlooks.get(found.name, Outlook()).columns
        return replace(found, columns=columns) if columns else found
