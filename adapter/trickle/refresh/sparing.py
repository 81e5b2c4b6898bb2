"""Keeps an edit's rebuild from reaching the readers of the columns that it left alone.

A reader follows a rebuild like any other commit, by netting the rows that came against those that went. That
is always right, and reads the table twice. Where the rebuild provably leaves some columns as they were, its
frontier names them in `kept`, and a reader of only those passes over the commit.
"""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp

from trickle.frontier import Frontier
from trickle.records import Cause
from trickle.refresh.prepare import Work
from trickle.sql.catalog import Schema
from trickle.storage.compiled import Compiled
from trickle.storage.protocols import Table
from trickle.syntax.expressions import all_of, call, identity, read_value, sql
from trickle.syntax.names import TableName
from trickle.syntax.nodes import Column, Names, Pinned
from trickle.syntax.query import Query
from trickle.syntax.types import INT


def untouched(table: Table, compiled: Compiled) -> list[str] | None:
    """The columns to which `compiled` would give the values that they have, had no source changed.

    None if not even the number of rows is sure to stay.
    """
    old, was, now = table.frontier, table.definition, compiled.definition
    if not (old and was and old.lineage and compiled.lineage) or table.distrust or old.skipped:
        return None
    if old.definition != was.digest:
        # A kill fell before the definition that the rows stand under was stored.
        return None
    if was.config.frozen_where or now.config.frozen_where or not (old.repeatable and compiled.repeatable):
        return None
    kept = compiled.lineage.alike(old.lineage)
    if kept is None or sources_now(old, compiled) is None:
        return None
    matched, stamps = _pairing(table, compiled, table.columns()) if compiled.stamps else ({}, {})
    # Where each row finds its twin, it keeps its stamps too.
    finds_twins = {name.lower() for name in matched.values()}.issubset(kept)
    return [*kept, *(was for c, was in stamps.items() if finds_twins and was == compiled.names[c].lower())]


def kept_columns(work: Work) -> list[str] | None:
    """What the rebuild that `work` is about to commit may promise."""
    compiled, old = work.compiled, work.table.frontier
    if not (old and work.outdated and work.outdated.code is Cause.REDEFINED) or work.request.full:
        return None
    if any(old.clock.get(words, value) != value for words, value in work.inputs.clock.items()):
        return None
    kept = untouched(work.table, compiled)
    return None if kept is None or has_pending(old, compiled) else kept


def has_pending(old: Frontier, compiled: Compiled) -> bool:
    """Whether a source may have changed in the columns that both the old query and `compiled` read."""
    renamed = sources_now(old, compiled)
    for before, name in (renamed or {}).items():
        version, position = compiled.tables[name], old.sources[before]
        read = {column.lower() for column in position.columns}
        shared = {column: type for column, type in compiled.used[name].items() if column.lower() in read}
        if version is None or version.logged(position, shared):
            return True
    return renamed is None


def sources_now(old: Frontier, compiled: Compiled) -> dict[str, TableName] | None:
    """What `compiled` calls each source of `old`. None unless it has the same tables in their places."""
    if not (old.lineage and compiled.lineage) or len(old.lineage.sources) != len(compiled.lineage.sources):
        return None
    by_text = {str(name): name for name in compiled.tables}
    pairs = zip(old.lineage.sources, compiled.lineage.sources, strict=True)
    renamed = {before: by_text[name] for before, name in pairs}
    for before, name in renamed.items():
        version, position = compiled.tables[name], old.sources.get(before)
        if not (version and position and position.id == version.position.id):
            return None
    return renamed


def with_old_stamps(table: Table, compiled: Compiled, rows: Query) -> Query | None:
    """`rows` for a table whose columns change. A row that is otherwise the same keeps its audit columns.

    Rows are matched on the columns that stay. Of equal ones, the nth new stands for the nth stored.
    None if there is nothing to keep.
    """
    if not (compiled.stamps and table.version and table.definition):
        return None
    columns = table.columns()
    matched, stamps = _pairing(table, compiled, columns)
    if not stamps:
        return None
    made, types = Names("s"), {name.lower(): type for name, type in columns}
    twins = {column: made.copy(column) for column in (*matched, *stamps)}
    values = {twins[c]: read_value(name, c.type) for c, name in {**matched, **stamps}.items()}
    for column, name in matched.items():
        if types[name.lower()] != column.type.stored:
            values[twins[column]] = sql("try_cast(x as t)", x=values[twins[column]], t=column.type)
    held = Query.of(values, Pinned(this=table.name))
    nth, nth_held = made.column("nth", INT), made.column("nth", INT)
    same = (sql("a <=> b", a=identity(c, c.type), b=identity(twins[c], c.type)) for c in matched)
    paired = _counted(rows, [*matched], nth).join(
        "left",
        _counted(held, [twins[column] for column in matched], nth_held),
        all_of([*same, sql("a = b", a=nth, b=nth_held)]),
    )
    stamped = {
        c: sql("case when n is null then x else old end", n=nth_held, x=c, old=twins[c]) for c in stamps
    }
    return paired.extend(stamped).pick(rows.columns)


def lasting_stamps(table: Table, compiled: Compiled) -> frozenset[Column]:
    """The stamps that a row may keep: audit columns, and volatile ones whose meaning stands."""
    old, was, new = table.frontier.lineage if table.frontier else None, table.definition, compiled.lineage
    if not (old and was and new):
        return compiled.stamps
    had, has = ({name.lower() for name in each.config.audit_columns} for each in (was, compiled.definition))
    named = ((column, compiled.names[column].lower()) for column in compiled.stamps)
    return frozenset(
        c for c, name in named if name in had & has or old.columns.get(name) == new.columns[name]
    )


def _pairing(
    table: Table, compiled: Compiled, columns: Schema
) -> tuple[Mapping[Column, str], Mapping[Column, str]]:
    """Of the columns that the table has already: those that rows are matched on, and the stamps."""
    types = {name.lower(): type for name, type in columns}
    wanted = {name.lower(): column.type.stored for column, name in compiled.names.items()}
    is_in_place = table.definition and table.definition.layout == compiled.definition.layout
    if is_in_place and [*types.items()] == [*wanted.items()]:
        # Such a table is written as a difference, which has its own way to keep them.
        return {}, {}
    matched: dict[Column, str] = {}
    stamps: dict[Column, str] = {}
    lasting = lasting_stamps(table, compiled)
    for column, name in compiled.names.items():
        had = types.get(name.lower())
        if column in compiled.stamps:
            was = name.lower() if column in lasting else _former_name(table, compiled, name.lower())
            stamps |= {column: was} if was and types.get(was) == column.type.stored else {}
        elif had == column.type.stored or (had and all(t.exact or t.floating for t in (had, column.type))):
            matched[column] = name
    return matched, stamps


def _former_name(table: Table, compiled: Compiled, name: str) -> str | None:
    """Of a column that has only been renamed."""
    old, new = table.frontier.lineage if table.frontier else None, compiled.lineage
    if not (old and new) or name in old.columns:
        return None
    return next(
        (n for n, of in old.columns.items() if of == new.columns[name] and n not in new.columns), None
    )


def _counted(rows: Query, columns: list[Column], nth: Column) -> Query:
    order = exp.Order(expressions=[exp.Ordered(this=sql("true"), nulls_first=True)])
    alike = [identity(column, column.type) for column in columns]
    return rows.extend(
        {nth: exp.Window(this=call("row_number"), partition_by=alike, order=order, over="OVER")}
    )
