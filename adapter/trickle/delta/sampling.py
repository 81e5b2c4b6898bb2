"""Measures a source from its first rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sqlglot import exp

from trickle.delta.printer import DeltaPrinter
from trickle.delta.snapshot import Snapshot
from trickle.planner.profile import LEAN_BYTES, SAMPLE_ROWS, Profile, sampled, spread_of
from trickle.spark.lake import Lake
from trickle.syntax.expressions import Operand, identifier, substitute
from trickle.syntax.nodes import Column, Names, Pinned, Verbatim
from trickle.syntax.query import Query
from trickle.syntax.types import INT, DataType

_FILE = Column("_file", INT)
_MOST_COLUMNS = 100


def profile(lake: Lake, source: Snapshot, used: Mapping[str, DataType], has_index: bool) -> Profile:
    printer, names = DeltaPrinter({source.name: source.version}), Names()
    values: dict[Column, Operand] = {_FILE: Verbatim(this="hash(_metadata.file_path)")}
    if "_metadata" in used:
        values[_FILE] = 0
    measured = []
    for name, type in list(used.items())[:_MOST_COLUMNS]:
        column = names.column(name, type)
        if value := sampled(column):
            values[column] = substitute(value, {column: exp.Column(this=identifier(name))})
            measured.append(name)
    table = Pinned(this=source.name)
    sample = lake.run(printer.statement(Query.of(values, table).first(SAMPLE_ROWS))) if source.files else []
    rows = len(sample)
    if rows == SAMPLE_ROWS:
        rows = lake.run(f"SELECT count(*) FROM {printer.sql(table)}")[0][0]
    files = [row[0] for row in sample]
    columns = {
        name: spread_of([row[at] for row in sample], files, rows) for at, name in enumerate(measured, 1)
    }
    for name in measured if has_index else ():
        columns[name] = replace(columns[name], indexed=used[name].kind == "string" and used[name].plain)
    return Profile(rows, source.small, source.size, columns, lean=rows > 0 and source.size <= LEAN_BYTES)
