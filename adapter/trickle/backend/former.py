"""Finds the table that `renamed_from` means."""

from __future__ import annotations

from dataclasses import replace

from trickle.delta.stored import stored
from trickle.records import Owner
from trickle.spark.lake import Lake
from trickle.state.state import State
from trickle.syntax.names import TableName


def named_beside(name: TableName, given: str) -> TableName:
    """`given` is a whole name, or that of a table in the schema of `name`."""
    return TableName.parse(given) if "." in given else replace(name, table=TableName.parse(given).table)


def former_table(
    lake: Lake, state: State, name: TableName, given: str, owner: Owner | None
) -> TableName | None:
    """None if `name` is taken, or `given` is no stream table that `owner` may take."""
    if lake.entry(name):
        return None
    found = stored(lake, named_beside(name, given))
    if not (found and found.definition):
        # A model's table may have had an alias.
        beside = [each for each in state.status.all(lake) if replace(each, table=name.table) == name]
        tables = state.tables(lake, among=beside)
        found = next((table for table, had, _ in tables if had.model and had.model.name == given), None)
    model = found.definition.model if found and found.definition else None
    return found.snapshot.name if found and not (model and owner and model.owner != owner) else None
