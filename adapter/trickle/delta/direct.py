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
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame

from trickle.delta.files import DataFile, chosen
from trickle.delta.snapshot import Snapshot
from trickle.frontier import Position
from trickle.operators.keys import Sought
from trickle.operators.operator import derived
from trickle.spark.failures import translated
from trickle.spark.java import active, has_java, java, option
from trickle.spark.lake import Lake, logged
from trickle.storage.values import RivalError
from trickle.syntax.nodes import PLACE

DELTA = "org.apache.spark.sql.delta"
#: The releases whose classes these calls have been tested against.
_TESTED = re.compile(r"4\.4\.\d+")
#: Spark pads a CHAR column as it reads by name. Delta drops a VOID one, and needs the name `_metadata`.
_UNUSUAL = re.compile(r'(?<!var)char\(|"void"|"name":"_metadata"', re.IGNORECASE)
#: Past this many commits, Delta's own replay is quicker. Past this many files in all, lists are forgotten.
_MOST_COMMITS, _MOST_FILES = 200, 100_000
#: How much of a row's PLACE is its number in its file.
ROW_BITS = 40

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

    def read(self, files: Collection[DataFile]) -> DataFrame:
        """Their rows, less those in their deletion vectors."""
        with active(self.lake.spark):
            rows = self.log.createDataFrame(self.snapshot, self.actions_of(files), False, option())
        return DataFrame(rows, self.lake.spark)

    def read_placed(self, files: Collection[DataFile], to_the_row: bool = True) -> DataFrame:
        """With the column PLACE: the file's place in `numbered`, then the row's in the file.

        A file's number passes for its time of modification, which Spark hands through and Delta never checks.
        Delta numbers the rows only of a table that may have deletion vectors.
        """
        numbers = {file.path: number for number, file in enumerate(self.numbered, 1)}
        rows = self.read(
            [DataFile({**file.action, "modificationTime": numbers[file.path]}) for file in files]
        )
        file = "unix_millis(_metadata.file_modification_time) - 1"
        row = "_metadata.row_index" if to_the_row else "0"
        with translated():
            return rows.selectExpr("*", f"shiftleft({file}, {ROW_BITS}) + {row} AS {PLACE.name}")

    @derived
    def numbered(self) -> Sequence[DataFile]:
        return [self.files[path] for path in sorted(self.files)]

    def feed(self, versions: range, is_redefined: bool) -> DataFrame:
        """The rows of `table_changes`, which passes each through Java objects that alter some values."""
        with active(self.lake.spark) as session:
            ends, snapshot = (versions[0], versions[-1]), option(self.snapshot)
            # Delta checks the columns and the feed's property as of the first version.
            first = option() if is_redefined else snapshot
            reader = java(f"{DELTA}.commands.cdc.CDCReader")
            rows = reader.changesToBatchDF(self.log, *ends, session, option(), snapshot, False, first)
        return DataFrame(rows, self.lake.spark)

    def actions_of(self, files: Collection[DataFile]) -> Any:
        """As a Scala sequence of `AddFile`."""
        kind = java("java.lang.Class").forName(
            f"[L{DELTA}.actions.AddFile;", True, self.log.getClass().getClassLoader()
        )
        array = _json().readValue(json.dumps([file.action for file in files]), kind)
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
            return {each["path"]: DataFile(each) for each in json.loads(_json().writeValueAsString(found))}

    def _moved_on(self, since: Position, known: Files) -> Files | None:
        """None if the commits since then are many, or do not fit the list."""
        if self.table.version - (since.version or 0) > _MOST_COMMITS:
            return None
        commits = self.table.after(since)
        if not isinstance(commits, list):
            return None
        files = dict(known) if commits else known
        for commit in commits:
            assert isinstance(files, dict)
            actions = [json.loads(line) for line in self._lines(commit.version) if line.strip()]
            if not all(files.pop(each["remove"]["path"], None) for each in actions if "remove" in each):
                return None
            files |= {each["add"]["path"]: DataFile(each["add"]) for each in actions if "add" in each}
        return files

    def _lines(self, version: int) -> list[str]:
        with active(self.lake.spark):
            path = java("org.apache.hadoop.fs.Path")(self.log.logPath(), f"{version:020}.json")
            return str(self.log.store().read(path, self.log.newDeltaHadoopConf()).mkString("\n")).split("\n")


def _json() -> Any:
    return java(f"{DELTA}.util.JsonUtils").mapper()
