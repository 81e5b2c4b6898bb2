"""Reads a table through Delta's own classes, from files that are chosen here.

A query by name runs one Spark job to work out the table's files, and another to choose among them. Here the
list comes from Delta once, and then follows the table's commits.
"""

from __future__ import annotations

import json
import re
import threading
from collections import OrderedDict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame

from trickle.delta.files import DataFile, chosen
from trickle.delta.snapshot import Snapshot
from trickle.frontier import Position
from trickle.operators.keys import Sought
from trickle.operators.operator import derived
from trickle.spark.failures import translated
from trickle.spark.java import active, as_data, compiled, has_java, java, json_mapper, option
from trickle.spark.lake import Lake, logged
from trickle.storage.values import RivalError
from trickle.syntax.nodes import PLACE

DELTA = "org.apache.spark.sql.delta"
#: The releases whose classes these calls have been tested against.
_TESTED = re.compile(r"4\.4\.\d+")
#: Spark pads a CHAR column as it reads by name. Delta drops a VOID one, and needs the name `_metadata`.
_UNUSUAL = re.compile(r'(?<!var)char\(|"void"|"name":"_metadata"', re.IGNORECASE)
#: Past this many commits, Delta's own replay is quicker. Past this many files in all, lists are forgotten.
MOST_COMMITS, _MOST_FILES = 200, 100_000
#: How much of a row's PLACE is its number in its file.
ROW_BITS = 40
KIND = "_change_type"

Files = Mapping[str, DataFile]

_lists: OrderedDict[str, tuple[Position, Files]] = OrderedDict()
_guard = threading.Lock()


def direct(lake: Lake, table: Snapshot) -> DirectTable | None:
    """None where the table must be read by its name."""
    is_plain = not table.name.catalog and not table.commits_elsewhere and table.position.commit
    if not (is_plain and has_java(lake.spark) and _is_tested(SparkContext._gateway)):
        return None
    opened = DirectTable(lake, table)
    return None if _UNUSUAL.search(opened.schema_text) else opened


@cache
def _is_tested(gateway: object) -> bool:
    return bool(_TESTED.fullmatch(java("io.delta.package").VERSION()))


class DirectTable:
    """At the version of one snapshot."""

    def __init__(self, lake: Lake, table: Snapshot) -> None:
        self.lake, self.table = lake, table
        with active(lake.spark) as session:
            self.log = java(f"{DELTA}.DeltaLog").forTable(
                session, java("org.apache.hadoop.fs.Path")(table.location)
            )
            # Delta's cached snapshot may be of a history that has been replaced, until it looks at the log.
            latest = self.log.update(False, option(), option())
            if latest.version() < table.version:
                raise RivalError
            is_latest = latest.version() == table.version
            self.snapshot = (
                latest if is_latest else self.log.getSnapshotAt(table.version, option(), option(), False)
            )
            self.metadata = self.snapshot.metadata()
            self.schema_text: str = self.metadata.schemaString()
            if self.metadata.id() != table.id:
                raise RivalError

    @derived
    def files(self) -> Files:
        table = self.table
        with _guard:
            known = _lists.get(table.location)
        files = self._moved_on(*known) if known else None
        if files is None:
            files = self._listed()
        with _guard:
            _lists[table.location] = table.position, files
            _lists.move_to_end(table.location)
            while len(_lists) > 1 and sum(len(each) for _, each in _lists.values()) > _MOST_FILES:
                _lists.popitem(last=False)
        return files

    def within_bounds(self, sought: Mapping[str, Sought]) -> list[DataFile]:
        """The files whose statistics do not rule the sought values out."""
        return chosen(self.files.values(), {self.stored_names[n.lower()]: each for n, each in sought.items()})

    def read(self, files: Collection[DataFile], with_kind: bool = False) -> DataFrame:
        """Their rows, less those in their deletion vectors. A feed's files are read `with_kind`."""
        with active(self.lake.spark) as session:
            maker = _index_maker(SparkContext._gateway)
            index = maker.of(session, self.actions_of(files), self.log, self.snapshot)
            relation = self.log.buildHadoopFsRelationWithFileIndex(self.snapshot, index, option(), False)
            if with_kind:
                parts = relation.partitionSchema(), relation.dataSchema().add(KIND, "string"), option()
                relation = relation.copy(index, *parts, relation.fileFormat(), relation.options(), session)
            return DataFrame(session.baseRelationToDataFrame(relation), self.lake.spark)

    def read_placed(self, files: Collection[DataFile]) -> DataFrame:
        """With the column PLACE: the file's place in `numbered`, then the row's in the file.

        A file's number passes for its time of modification, which Spark hands through and Delta never checks.
        """
        numbers = {file.path: number for number, file in enumerate(self.numbered, 1)}
        rows = self.read(
            [DataFile({**file.action, "modificationTime": numbers[file.path]}) for file in files]
        )
        file = "unix_millis(_metadata.file_modification_time) - 1"
        row = "_metadata.row_index" if self.numbers_rows else "0"
        with translated():
            return rows.selectExpr("*", f"shiftleft({file}, {ROW_BITS}) + {row} AS {PLACE.name}")

    @derived
    def numbers_rows(self) -> bool:
        """Delta numbers the rows only of a table that may have deletion vectors."""
        with active(self.lake.spark):
            utilities = getattr(java(f"{DELTA}.commands.DeletionVectorUtils$"), "MODULE$")
            return bool(utilities.deletionVectorsReadable(self.snapshot.protocol(), self.metadata))

    def vector_of(self, add: Any) -> Any:
        """The bitmap of the deleted rows of an `AddFile` that has any."""
        stored = java(f"{DELTA}.deletionvectors.StoredBitmap").create(
            add.deletionVector(), self.log.dataPath()
        )
        return stored.load(self.vector_store)

    @derived
    def vector_store(self) -> Any:
        return java(f"{DELTA}.storage.dv.HadoopFileSystemDVStore")(self.log.newDeltaHadoopConf())

    def not_deleted(self, file: DataFile, rows: Sequence[int]) -> Sequence[int]:
        """Those of the `rows` of `file` that its deletion vector does not hold."""
        if not (rows and file.action.get("deletionVector")):
            return rows
        with active(self.lake.spark):
            numbers = json_mapper().readValue(json.dumps(rows), java("java.lang.Class").forName("[J"))
            bitmap = java(f"{DELTA}.deletionvectors.RoaringBitmapArray")()
            bitmap.addAll(java("scala.collection.immutable.ArraySeq").unsafeWrapArray(numbers))
            bitmap.andNot(self.vector_of(self.actions_of([file]).head()))
            return list(as_data(bitmap.toArray()))

    @derived
    def numbered(self) -> Sequence[DataFile]:
        return [self.files[path] for path in sorted(self.files)]

    def actions_in(self, version: int) -> list[Mapping[str, Any]]:
        with active(self.lake.spark):
            path = java("org.apache.hadoop.fs.Path")(self.log.logPath(), f"{version:020}.json")
            lines = self.log.store().read(path, self.log.newDeltaHadoopConf()).mkString("\n").split("\n")
        return [json.loads(line) for line in lines if line.strip()]

    def actions_of(self, files: Collection[DataFile]) -> Any:
        """As a Scala sequence of `AddFile`."""
        kind = java("java.lang.Class").forName(
            f"[L{DELTA}.actions.AddFile;", True, self.log.getClass().getClassLoader()
        )
        array = json_mapper().readValue(json.dumps([file.action for file in files]), kind)
        return java("scala.collection.immutable.ArraySeq").unsafeWrapArray(array)

    @derived
    def stored_names(self) -> Mapping[str, str]:
        """What the files and their statistics call each column, by its name in lower case."""
        fields = json.loads(self.schema_text)["fields"]
        is_mapped = self.metadata.columnMappingMode().name() != "none"
        return {
            each["name"].lower(): each["metadata"]["delta.columnMapping.physicalName"]
            if is_mapped
            else each["name"]
            for each in fields
        }

    def _listed(self) -> Files:
        with logged(f"listing the files of {self.table.name}"), active(self.lake.spark):
            summary = self.snapshot.checksumOpt()
            listed = summary.get().allFiles() if summary.isDefined() else summary
            found = listed.get() if listed.isDefined() else self.snapshot.allFiles().collectAsList()
            return {each["path"]: DataFile(each) for each in as_data(found)}

    def _moved_on(self, since: Position, known: Files) -> Files | None:
        """None if the commits since then are many, or do not fit the list."""
        if self.table.version - (since.version or 0) > MOST_COMMITS:
            return None
        commits = self.table.after(since)
        if not isinstance(commits, list):
            return None
        files = dict(known) if commits else known
        for commit in commits:
            assert isinstance(files, dict)
            actions = self.actions_in(commit.version)
            if not all(files.pop(each["remove"]["path"], None) for each in actions if "remove" in each):
                return None
            added = (each["add"] for each in actions if "add" in each)
            files |= {action["path"]: DataFile(action, self.table.version) for action in added}
        return files


@cache
def _index_maker(gateway: object) -> Any:
    source = resources.files(__package__).joinpath("ChosenFiles.java").read_text()
    compiler = compiled(source, beside=java(f"{DELTA}.actions.Protocol").apply(1, 1))
    return compiler.getClassLoader().loadClass("ChosenFiles$Maker").newInstance()
