"""The writer by position: finds the rows to delete in files chosen here, and commits through Delta.

It gives the rows that the MERGE gives, and the same feed once that is netted.
"""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column as SparkColumn

from trickle.delta import writes
from trickle.delta.commits import CHANGED_ROWS
from trickle.delta.direct import DELTA, KIND, ROW_BITS, DirectTable
from trickle.delta.files import DataFile
from trickle.delta.key_index import choose
from trickle.delta.layout import DELETION_VECTORS
from trickle.frontier import Frontier
from trickle.operators.interval import RecomputeError
from trickle.operators.weights import WEIGHT, repeated
from trickle.planner.edit import Edit
from trickle.spark.beside import beside
from trickle.spark.java import active, java, option, sequence
from trickle.spark.lake import logged
from trickle.syntax.expressions import all_of, call, null, read_value, sql
from trickle.syntax.nodes import PLACE, Column, Verbatim
from trickle.syntax.printer import Printer
from trickle.syntax.query import Query, union_all
from trickle.syntax.types import STRING

#: The features of a table that this writer has been tested with.
_TESTED = frozenset(
    """appendOnly invariants checkConstraints changeDataFeed generatedColumns columnMapping identityColumns
    deletionVectors timestampNtz clustering domainMetadata variantType""".split()
)
#: Some protocols imply generated and identity columns. A table that has one is left to the MERGE.
_COMPUTED = re.compile(r'"delta\.(generationExpression|identity\.)')
#: Files of this size in all are copied sooner than searched first; of an eighth, sooner than given vectors.
_COPIED_BYTES = 4 << 20
#: Past this size, copying files repays compiling the code that gathers their statistics.
_INTERPRETED_BYTES, _COMPILED = 64 << 10, {"spark.sql.codegen.factoryMode": "FALLBACK"}
_KIND = Column(KIND, STRING)


def can_write(table: DirectTable) -> bool:
    with active(table.lake.spark):
        features = table.snapshot.protocol().implicitlyAndExplicitlySupportedFeatures().toSeq()
        names = {features.apply(at).name() for at in range(features.size())}
    return (
        names <= _TESTED and not _COMPUTED.search(table.schema_text) and PLACE.name not in table.stored_names
    )


def has_places(table: DirectTable) -> bool:
    """Whether rows can be deleted where they lie. Otherwise the files that hold them are copied."""
    has_vectors = table.table.properties.get(DELETION_VECTORS, "").lower() == "true"
    is_large = table.table.size > _COPIED_BYTES // 8
    return (
        has_vectors
        and is_large
        and table.numbers_rows
        and all("numRecords" in file.statistics for file in table.files.values())
    )


@dataclass(frozen=True)
class PositionWriter:
    table: DirectTable
    frontier: Frontier

    def nothing(self) -> None:
        self._commit(None, None)

    def overwrite(self, statement: str) -> None:
        """The feed shows every row as deleted and inserted."""
        self._commit(statement, None, gone=self.table.files.values())

    def apply(self, edit: Edit, names: Mapping[Column, str], printer: Printer, with_feed: bool) -> None:
        """Without files of its own, the feed also shows the rows that were only copied."""
        rows, lake = edit.rows.where(sql("w > 0", w=WEIGHT)).pick(names), self.table.lake
        if not edit.deleted:
            return self._commit(printer.statement(rows.stored(names)), edit)
        copied: Collection[DataFile] = ()
        with ExitStack() as views:
            places = edit.places
            if places is None:
                files = choose(self.table, edit.within.sought(names) if edit.within else {}).files
                if has_places(self.table):
                    view = views.enter_context(lake.shown("searched", self.table.read_placed(files)))
                    places = _doomed(edit, names, view)
                else:
                    is_little = _size(files) <= _COPIED_BYTES
                    copied = files if is_little else self._losing(edit, names, printer, files)
                    view = views.enter_context(lake.shown("copied", self.table.read(copied)))
                    rows = edit.applied_to(_rows_of(view, names))
            if with_feed:
                kind = sql("case when w > 0 then 'insert' else 'delete' end", w=WEIGHT)
                changes = repeated(edit.changes.extend({_KIND: kind}), call("abs", WEIGHT))
                rows, names = (
                    union_all(rows.extend({_KIND: null(STRING)}), changes),
                    {**names, _KIND: _KIND.name},
                )
            doomed = printer.statement(places) if places else None
            return self._commit(printer.statement(rows.stored(names)), edit, copied, doomed)

    def _losing(
        self, edit: Edit, names: Mapping[Column, str], printer: Printer, files: Sequence[DataFile]
    ) -> list[DataFile]:
        """Those of `files` that lose rows. Only the matched columns are read."""
        with self.table.lake.shown("searched", self.table.read_placed(files)) as view:
            statement = printer.statement(_doomed(edit, names, view))
            numbers = f"SELECT DISTINCT shiftright({PLACE.name}, {ROW_BITS}) FROM ({statement})"
            return [self.table.numbered[number] for (number,) in self.table.lake.run(numbers)]

    def _vectors_for(self, statement: str) -> list[Any]:
        """The actions that delete the rows at the places which `statement` selects."""
        lake = self.table.lake
        with logged(f"positions in {self.table.table.name}: {statement}"), active(lake.spark):
            row = java("org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute").quoted("_row")
            bitmap = java("org.apache.spark.sql.catalyst.expressions.aggregation.BitmapAggregator")(
                row, _portable()
            )
            column = java("org.apache.spark.sql.classic.ExpressionUtils").column(
                bitmap.toAggregateExpression()
            )
            parts = f"shiftright({PLACE.name}, {ROW_BITS}) AS _file, {PLACE.name} % {1 << ROW_BITS} AS _row"
            rows = lake.spark.sql(f"SELECT {parts} FROM ({statement})")
            found = rows.groupBy("_file").agg(SparkColumn(column)["bitmap"]).collect()
            return self._vectors({self.table.numbered[number]: bytes(bits) for number, bits in found})

    def _commit(
        self,
        statement: str | None,
        edit: Edit | None,
        gone: Collection[DataFile] = (),
        doomed: str | None = None,
    ) -> None:
        """`statement` selects the rows to write, and `doomed` the places of those to delete."""
        table, lake = self.table, self.table.lake
        settings = writes.settings_for(lake, self.frontier) | (
            _COMPILED if _size(gone) > _INTERPRETED_BYTES else {}
        )
        with lake.configured(settings), active(lake.spark) as session, beside(lake.spark) as start:
            transaction = table.log.startTransaction(option(), option(table.snapshot))
            # Any commit since the snapshot that changed a row, or holds a frontier, is then a conflict.
            transaction.readWholeTable()
            getattr(transaction.readTxn(), "$plus$eq")(writes.APPLICATION)
            vectors = start(self._vectors_for, doomed) if doomed else None
            actions = self._removed(gone)
            if statement:
                with logged(f"writing to {table.table.name}: {statement}"):
                    rows = session.sql(statement)
                    is_few = edit and edit.rows.small and edit.changes.small and _size(gone) <= _COPIED_BYTES
                    actions += _items(transaction.writeFiles(rows.coalesce(1) if is_few else rows))
            actions += vectors.result() if vectors else ()
            tags = {CHANGED_ROWS: str(edit.inserted + edit.deleted)} if edit else {}
            if edit and _gain(actions) not in (None, edit.inserted - edit.deleted):
                raise RecomputeError("a change deletes a row that the table does not hold in its files")
            fence = java(f"{DELTA}.actions.SetTransaction")(
                writes.APPLICATION, self.frontier.counter, option(_now())
            )
            with logged(f"committing to {table.table.name}"):
                utilities = java("org.apache.spark.api.python.PythonUtils")
                operation = _operation(
                    appends=not (gone or doomed), overwrites=edit is None and bool(statement)
                )
                transaction.commit(sequence([*actions, fence]), operation, utilities.toScalaMap(tags))

    def _removed(self, files: Collection[DataFile]) -> list[Any]:
        return (
            [each.removeWithTimestamp(_now(), True) for each in _items(self.table.actions_of(files))]
            if files
            else []
        )

    def _vectors(self, found: Mapping[DataFile, bytes]) -> list[Any]:
        """Writes one file of deletion vectors. Each data file is removed, and added under its new vector."""
        if not found:
            return []
        log, store, actions = self.table.log, self.table.vector_store, []
        id = java("java.util.UUID").fromString(str(uuid.uuid4()))
        writer = store.createWriter(
            store.generateFileNameInTable(store.pathWithFileSystem(log.dataPath()), id, "")
        )
        try:
            for (file, positions), add in zip(
                found.items(), _items(self.table.actions_of(found)), strict=True
            ):
                bitmap = java(f"{DELTA}.deletionvectors.RoaringBitmapArray").readFrom(positions)
                if file.action.get("deletionVector"):
                    bitmap.merge(self.table.vector_of(add))
                if bitmap.cardinality() == file.statistics["numRecords"]:
                    actions += self._removed([file])
                    continue
                bitmap.runOptimize()
                place = writer.write(bitmap.serializeAsByteArray(_portable()))
                vector = java(f"{DELTA}.actions.DeletionVectorDescriptor").onDiskWithRelativePath(
                    id, "", place.length(), bitmap.cardinality(), option(place.offset()), option()
                )
                pair = add.removeRows(vector, True, True)
                actions += [pair._1(), pair._2()]
        finally:
            writer.close()
        return actions


def _rows_of(view: str, names: Mapping[Column, str]) -> Query:
    return Query.of({c: read_value(name, c.type) for c, name in names.items()}, Verbatim(this=view))


def _size(files: Collection[DataFile]) -> int:
    return sum(file.size for file in files)


def _doomed(edit: Edit, names: Mapping[Column, str], view: str) -> Query:
    """The places of the rows in `view` that `edit` deletes by their values."""
    within = edit.within.on(edit.match) if edit.within else None
    held = _rows_of(view, {**{column: names[column] for column in edit.match}, PLACE: PLACE.name})
    return edit.against_deletes("semi", held.where(all_of(within.bounds() if within else ()))).pick([PLACE])


def _items(seq: Any) -> list[Any]:
    return [seq.apply(at) for at in range(seq.size())]


def _gain(actions: Sequence[Any]) -> int | None:
    """How many rows the table gains; None if a file has no statistics."""
    gain = 0
    for action in actions:
        if sign := {"AddFile": 1, "RemoveFile": -1}.get(action.productPrefix()):
            rows = action.numLogicalRecords()
            if rows.isEmpty():
                return None
            gain += sign * rows.get()
    return gain


def _operation(appends: bool, overwrites: bool) -> Any:
    """Not `ManualUpdate`, under which Delta works out the table's whole state again for its checksum."""
    if not (appends or overwrites):
        return java(f"{DELTA}.DeltaOperations$Update")(option())
    mode = java("org.apache.spark.sql.SaveMode").valueOf("Overwrite" if overwrites else "Append")
    return java(f"{DELTA}.DeltaOperations$Write")(mode, *[option()] * 8)


def _now() -> int:
    return time.time_ns() // 1_000_000


def _portable() -> Any:
    return java(f"{DELTA}.deletionvectors.RoaringBitmapArrayFormat").Portable()
