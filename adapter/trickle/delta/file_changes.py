"""A source's changes with no feed: the rows of the files that its commits added, less those they removed.

Each file counts under its deletion vector. Commits that only move rows among files are left out, and rows
that were merely copied cancel.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any
from urllib.parse import unquote, urlparse

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from trickle.delta.commits import Commit
from trickle.delta.direct import DELTA, DirectTable
from trickle.delta.feed import FEED_WEIGHT
from trickle.delta.files import DataFile
from trickle.delta.layout import MAPPING, can_have_feed
from trickle.delta.printer import at_version
from trickle.delta.snapshot import Snapshot
from trickle.operators.interval import Change, Steps
from trickle.operators.operator import derived
from trickle.operators.weights import WEIGHT
from trickle.planner.change import netted_change
from trickle.records import Cause
from trickle.spark.failures import SparkError, translated
from trickle.spark.java import active, java, option
from trickle.spark.lake import Lake
from trickle.spark.paths import literal
from trickle.spark.schemas import padded_type
from trickle.storage.protocols import Used
from trickle.storage.values import Gap
from trickle.syntax.expressions import Operand, cast, read_value, sql
from trickle.syntax.names import quote_text
from trickle.syntax.nodes import Column, Verbatim
from trickle.syntax.query import Query, union_all

#: A name that reads the same in the log and in `_metadata`, and that Spark does not take for hidden.
_PLAIN_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*")
_GONE = re.compile("FILE_NOT_EXIST|FileNotFound|PATH_NOT_FOUND|RETENTION")
#: Each partition that is read as plain Parquet is a scan of its own.
_MOST_SCANS = 64


class FileChanges:
    def __init__(
        self, lake: Lake, table: Snapshot, opened: DirectTable | None, commits: Sequence[Commit]
    ) -> None:
        """`commits` follow each other, and none of them redefines a column that is read."""
        self._lake, self._table, self._opened, self._commits = lake, table, opened, commits
        self._versions = range(commits[0].version, commits[-1].version + 1)

    def read(self, steps: Steps, used: Used) -> Change | Gap | None:
        """By the cheapest of three ways that works."""
        name, first, faults = self._table.name, self._commits[0], []
        columns = {each: steps.names.column(each, type) for each, type in used.items()}
        gains = [commit.actions.gain for commit in self._commits]
        appended = all(commit.actions.only_adds for commit in self._commits)
        for way in (self._by_delta, self._as_parquet, self._by_versions):
            is_scan = way == self._by_versions
            try:
                with ExitStack() as views:
                    rows = way(columns, views)
                    found = rows and netted_change(steps, name, rows, columns, appended and not is_scan)
            except SparkError as error:
                if error.incidental:
                    raise
                faults.append(error)
                continue
            if found and (None in gains or found.gain == sum(filter(None, gains))):
                if is_scan:
                    steps.notes.append(
                        f"scanned {name} for its changed files; a change feed would spare that"
                    )
                return found.change
        if any(_GONE.search(str(fault)) for fault in faults):
            text = f"the changes of {name} from {first} were vacuumed or have expired"
            return Gap(
                Cause.SOURCE, f"{text}; refresh more often than its delta.deletedFileRetentionDuration"
            )
        cause = faults[-1].headline if faults else "their rows do not add up to the counts in its log"
        return Gap(Cause.SOURCE, f"the changes of {name} cannot be read from {first}: {cause}")

    def _by_delta(self, columns: Mapping[str, Column], views: ExitStack) -> Query | None:
        """Delta's own reader. Of a file with a new vector, it gives only the rows in which the two differ."""
        opened, versions = self._opened, self._versions
        if opened and all(commit.actions.only_adds for commit in self._commits):
            added = [
                DataFile(file) for sign, file in self._files if sign > 0 and file.get("dataChange", True)
            ]
            view = views.enter_context(self._lake.shown("files", opened.read(added))) if added else None
            return _weighted(view, columns, "cast(1 as bigint)") if view else None
        if opened is None or not can_have_feed(opened.stored_names):
            return None
        with active(self._lake.spark) as session:
            # Given one snapshot for both ends, Delta replays no log. `Commit.breaks` has checked them.
            now, reader = option(opened.snapshot), java(f"{DELTA}.commands.cdc.CDCReader")
            rows = reader.changesToBatchDF(
                opened.log, versions[0], versions[-1], session, option(), now, True, now
            )
        view = views.enter_context(self._lake.shown("files", DataFrame(rows, self._lake.spark)))
        return _weighted(view, columns, FEED_WEIGHT)

    def _as_parquet(self, columns: Mapping[str, Column], views: ExitStack) -> Query | None:
        """With no vector and no mapping of columns, a data file is a Parquet file like any other."""
        lake, table = self._lake, self._table
        struct = lake.struct_of(f"SELECT * FROM {at_version(table.name, table.version)}")
        parts = [name for name in table.partitions if name in columns]
        scans = self._scans(parts)
        if table.properties.get(MAPPING, "none") != "none" or any(map(padded_type, struct)) or not scans:
            return None
        stored = StructType([field for field in struct if field.name not in table.partitions])
        queries = []
        for (weight, *texts), paths in scans.items():
            with translated():
                rows = lake.spark.read.schema(stored).parquet(*paths)
            values = {
                columns[name]: cast(Verbatim(this=quote_text(text) if text else "NULL"), columns[name].type)
                for name, text in zip(parts, texts, strict=True)
            }
            view = views.enter_context(lake.shown("files", rows))
            queries.append(_weighted(view, columns, f"cast({weight} as bigint)", values))
        return union_all(*queries)

    def _scans(self, parts: Sequence[str]) -> Mapping[tuple[Any, ...], list[str]] | None:
        """The files under their weight and the values of `parts`. None if one of them is not plain."""
        weights, scans = Counter[tuple[Any, ...]](), defaultdict(list)
        for sign, file in self._files:
            if file.get("dataChange", True):
                values = file.get("partitionValues") or {}
                if file.get("deletionVector") or not _is_plain(file) or not values.keys() >= set(parts):
                    return None
                weights[file["path"], *(values[name] for name in parts)] += sign
        for (path, *texts), weight in weights.items():
            if weight:
                folder = "" if urlparse(path).scheme or path[0] == "/" else f"{self._table.location}/"
                scans[weight, *texts].append(literal(folder + unquote(path)))
        return scans if len(scans) <= _MOST_SCANS and "" not in (t for key in scans for t in key) else None

    def _by_versions(self, columns: Mapping[str, Column], views: ExitStack) -> Query:
        """new - old, within the files that any commit touched. Delta skips no file by its name."""
        lake, name, files = self._lake, self._table.name, [file for _, file in self._files]
        new, old = (at_version(name, at) for at in (self._versions[-1], self._versions[0] - 1))
        has_own = "_metadata" in map(str.lower, lake.struct_of(f"SELECT * FROM {new}").names)
        is_narrow = bool(files) and all(map(_is_plain, files)) and not has_own
        listed = ", ".join(sorted({quote_text(file["path"].rpartition("/")[2]) for file in files}))
        where = f" WHERE _metadata.file_name IN ({listed})" if is_narrow else ""
        only_new = is_narrow and all(sign > 0 and file.get("dataChange", True) for sign, file in self._files)
        sides = (
            _weighted(f"(SELECT * FROM {each}{where})", columns, f"cast({sign} as bigint)")
            for each, sign in ((new, 1), (old, -1))[: 1 if only_new else 2]
        )
        return union_all(*sides)

    @derived
    def _files(self) -> list[tuple[int, Mapping[str, Any]]]:
        """Each `add` and `remove` action, with its sign."""
        return list(_signed(self._table.log.lines(self._versions)))


def _signed(lines: Sequence[bytes]) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for action in map(json.loads, filter(bytes.strip, lines)):
        yield from ((sign, action[kind]) for kind, sign in (("add", 1), ("remove", -1)) if kind in action)


def _is_plain(file: Mapping[str, Any]) -> bool:
    return bool(_PLAIN_NAME.fullmatch(file["path"].rpartition("/")[2]))


def _weighted(
    item: str, columns: Mapping[str, Column], weight: str, given: Mapping[Column, Operand] | None = None
) -> Query:
    values = {column: read_value(name, column.type) for name, column in columns.items()}
    return Query.of({**values, **(given or {}), WEIGHT: sql(weight)}, Verbatim(this=item))
