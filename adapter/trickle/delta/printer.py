"""Prints each table at its version."""

from __future__ import annotations

from collections.abc import Mapping

from trickle.syntax.names import TableName
from trickle.syntax.printer import Printer


def at_version(table: TableName, version: int | None) -> str:
    return table.sql if version is None else f"{table.sql} VERSION AS OF {version}"


class DeltaPrinter(Printer):
    def __init__(
        self,
        versions: Mapping[TableName, int | None],
        clock: Mapping[str, str] | None = None,
        mirrors: Mapping[TableName, TableName] | None = None,
    ) -> None:
        super().__init__(clock)
        self.versions, self.mirrors = versions, {} if mirrors is None else mirrors

    def pinned(self, table: TableName) -> str:
        return at_version(self.mirrors.get(table, table), self.versions.get(table))
