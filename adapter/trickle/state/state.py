"""The state schema as a whole."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from pathlib import Path

from trickle.delta.stored import Stored, stored
from trickle.records import Owner
from trickle.spark.failures import SparkError
from trickle.spark.lake import Lake
from trickle.spark.session.warehouse import Warehouse
from trickle.state.alerts import AlertsTable
from trickle.state.controls import Controls
from trickle.state.history import History
from trickle.state.status import StatusTable
from trickle.storage.definition import Definition
from trickle.storage.values import Standing
from trickle.syntax.names import TableName

_log = logging.getLogger(__name__)


class State:
    def __init__(self, schema: str, warehouse: Path | None) -> None:
        """`warehouse` is that of an embedded Spark."""
        self.schema = schema
        #: The default of `enable_change_feed`.
        self.enables_feeds = warehouse is not None
        self.status = StatusTable(schema)
        self.controls = Controls(schema)
        self.history = History(schema, warehouse and Warehouse(warehouse).private / f"history.{schema}")
        #: Why each listed table could not be read when it was last looked at.
        self.unreadable: dict[TableName, str] = {}
        #: For each table, all that it read when this process last dropped its other stages.
        self.swept: dict[TableName, set[str]] = {}
        self.alerts = AlertsTable(schema)

    def tables(
        self, lake: Lake, owner: Owner | None = None, among: Collection[TableName] | None = None
    ) -> Iterator[tuple[Stored, Definition, Standing]]:
        """A name is listed before its table is made, and stays if someone drops the table by hand."""
        listed = self.status.all(lake)
        lake.look_ahead(listed if among is None else among)
        for name, standing in sorted(listed.items()):
            found = self._readable(lake, name) if among is None or name in among else None
            definition = found and found.definition
            if (
                found
                and definition
                and (owner is None or (definition.model and definition.model.owner == owner))
            ):
                yield found, definition, standing

    def readers(self, lake: Lake, table: TableName) -> list[TableName]:
        """The stream tables that read `table`."""
        listed = (name for name, standing in self.status.all(lake).items() if str(table) in standing.sources)
        return sorted(name for name in listed if (found := self._readable(lake, name)) and found.definition)

    def flush(self, lake: Lake) -> None:
        self.history.flush(lake)
        self.status.tidy(lake)

    def _readable(self, lake: Lake, name: TableName) -> Stored | None:
        """One table whose files are lost must not stop all the others."""
        try:
            found = stored(lake, name)
        except SparkError as error:
            if not error.refused:
                raise
            if name not in self.unreadable:
                _log.warning("%s cannot be read, and is left out: %s", name, error)
            self.unreadable[name] = str(error)
            return None
        self.unreadable.pop(name, None)
        return found
