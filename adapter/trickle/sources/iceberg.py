"""An Iceberg table, followed from snapshot to snapshot."""

from __future__ import annotations

import logging
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import Row

from trickle.frontier import Position
from trickle.operators.interval import RecomputeError
from trickle.operators.operator import derived
from trickle.operators.weights import WEIGHT, netted
from trickle.planner.edit import counted_as, tally
from trickle.planner.fingerprint import digest
from trickle.sources.compared import Compared, appended, difference
from trickle.sources.origin import Copy, Update
from trickle.spark.failures import SparkError, translated
from trickle.spark.paths import literal
from trickle.syntax.expressions import all_of, read_value, sql
from trickle.syntax.names import quote_name
from trickle.syntax.nodes import Verbatim
from trickle.syntax.query import Query

_log = logging.getLogger(__name__)

_WEIGHT = "cast(case when _change_type = 'INSERT' then 1 else -1 end as bigint)"
_METADATA = ("table-uuid", "current-schema-id", "current-snapshot-id")

#: The last position that was found of each table. Its metadata file is read once.
_known: dict[object, Position] = {}


class Iceberg(Compared):
    def position(self) -> Position:
        """Its id stands for the metadata file, and its commit for the columns: each has a number of its own.

        It has a version, the snapshot, only if reading that gives the rows under the present columns.
        """
        self.lake.run(f"REFRESH TABLE {self.name.sql}")
        entries = (
            f"SELECT file, unix_millis(timestamp), latest_schema_id FROM {self._part('metadata_log_entries')}"
        )
        # The current file comes last, even if its writer's clock was behind.
        file, at, written_under = self.lake.run(entries)[-1]
        id, known = digest(file, at), _known.get(self.name)
        if known is None or known.id != id:
            table, schema, snapshot = self._metadata(file)
            is_pinned = snapshot not in (None, "-1") and schema == str(written_under)
            known = Position(id, int(snapshot) if is_pinned else None, commit=digest(table, schema))
            _known[self.name] = known
        return known

    def item(self, copy: Copy, now: Position | None) -> str:
        return f"{self.name.sql} VERSION AS OF {now.version}" if now and now.version else self.name.sql

    def update(self, copy: Copy, since: Position | None, now: Position | None) -> Update:
        is_alike = since and now and since.version and now.version and since.commit == now.commit
        between = self._between(since.version, now.version) if since and now and is_alike else None
        if since is None or now is None or between is None:
            return super().update(copy, since, now)
        # A `replace` is a compaction, which changes no row.
        operations = {each["operation"] for each in between} - {"replace"}
        if not operations:
            return Update()
        ends = {"start-snapshot-id": str(since.version), "end-snapshot-id": str(now.version)}
        try:
            if operations == {"append"}:
                view = self._view(copy, self.name.sql, ends)
                return Update(
                    appended(copy, view), lambda: self.lake.run(f"SELECT count(*) FROM {view}")[0][0]
                )
            # The changelog gives all the rows of a file that went, also those that were deleted before.
            start = self._snapshots.get(since.version)
            if start and all(each["deletes"] == "0" for each in (start, *between)):
                return self._logged(copy, self._view(copy, self._part("changes"), ends))
        except (SparkError, RecomputeError) as error:
            if isinstance(error, SparkError) and error.incidental:
                raise
            _log.debug("The changes of %s cannot be read, so it is compared whole: %s", self.name, error)
        return super().update(copy, since, now)

    def changed_at(self, since: Position | None) -> datetime | None:
        snapshots = (
            self._between(since.version, self.position().version) if since else self._snapshots.values()
        )
        times = [each["at"] for each in snapshots or () if each["operation"] != "replace"]
        return datetime.fromtimestamp((min if since else max)(times) / 1000, UTC) if times else None

    def _logged(self, copy: Copy, view: str) -> Update:
        values = {column: read_value(name, column.type) for column, name in copy.names.items()}
        rows = Query.of({**values, WEIGHT: sql(_WEIGHT)}, Verbatim(this=view))
        changes = copy.steps.counted(f"changes of {self.name}", netted(rows))
        if changes is None:
            return Update()
        twins = {copy.steps.names.copy(c): c for c in copy.names if c.type.comparable}
        same = all_of(sql("a <=> b", a=a, b=b) for a, b in twins.items())
        held = copy.held().join("semi", changes.select(twins), same)
        counts = tally(tuple(copy.names), counted_as(held, 1, 1), counted_as(changes, WEIGHT, 0))
        return difference(copy, counts, read_whole=False)

    def _between(self, old: int | None, new: int | None) -> list[Row] | None:
        """The snapshots after `old`. None if one has expired, or the table was rolled back past it."""
        found = []
        while new != old:
            if new not in self._snapshots:
                return None
            found.append(self._snapshots[new])
            new = found[-1]["parent_id"]
        return found

    @derived
    def _snapshots(self) -> dict[int | None, Row]:
        about = (
            "parent_id, operation, unix_millis(committed_at) AS at, summary['total-delete-files'] AS deletes"
        )
        return {
            row[0]: row
            for row in self.lake.run(f"SELECT snapshot_id, {about} FROM {self._part('snapshots')}")
        }

    def _metadata(self, file: str) -> tuple[Any, ...]:
        """Iceberg's catalog may reach storage that Spark's own readers cannot."""
        values = (f"get_json_object(value, \"$['{key}']\")" for key in _METADATA)
        try:
            with translated():
                text = self.lake.spark.read.text(literal(file), wholetext=True)
                return tuple(text.selectExpr(*values).collect()[0])
        except SparkError as error:
            if error.incidental:
                raise
            return (None,) * len(_METADATA)

    def _view(self, copy: Copy, table: str, options: dict[str, str]) -> str:
        with translated():
            return copy.view(self.lake.spark.read.options(**options).table(table))

    def _part(self, name: str) -> str:
        return quote_name(*self.name.parts, name)
