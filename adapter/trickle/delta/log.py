"""A table's log. On a disk that this process shares it is read directly, and elsewhere through Spark."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlparse

from pyarrow import parquet
from pyspark.sql import DataFrame, Row

from trickle.delta.actions import Actions, Outline
from trickle.delta.commits import Commit
from trickle.spark.failures import SparkError, translated
from trickle.spark.lake import Entry, Lake, logged
from trickle.spark.paths import literal

_MOST_REMEMBERED = 20_000


class Log(Protocol):
    @property
    def folder(self) -> Path | None:
        """Where it lies, if this process can see it."""

    def latest(self) -> int:
        """-1 if the table has just been dropped."""

    def back_from(self, version: int) -> Iterator[Commit]:
        """As far as the log reaches."""

    def has_lost_changes_of(self, version: int) -> bool:
        """Whether files are known to be gone, so that nothing tells what it did."""

    def lines(self, versions: range) -> list[bytes]:
        """The actions of all these commits, in any order; none unless all can be read."""


@dataclass(frozen=True)
class LocalLog:
    folder: Path

    def mark(self, version: int) -> object:
        """Tells the commit from another table's in the same folder. None unless it is the latest."""
        return None if os.path.exists(self._file(version + 1)) else self._identity(version)

    def latest(self) -> int:
        try:
            names = [name.removesuffix(".json") for name in os.listdir(self.folder)]
        except FileNotFoundError:
            return -1
        return max((int(name) for name in names if name.isdigit()), default=-1)

    def summary(self, version: int) -> Any:
        """The checksum file, which Spark writes just after a commit, unless it is told not to."""
        try:
            summary = json.loads(Path(self._file(version, "crc")).read_bytes())
        except (OSError, ValueError):
            return None
        return summary if summary.get("metadata") else None

    def back_from(self, version: int) -> Iterator[Commit]:
        for number in range(version, -1, -1):
            if (identity := self._identity(number)) is None:
                return
            try:
                actions = _read(self._file(number), identity)
            except FileNotFoundError:
                return
            said = actions.info.get("timestamp")
            at = _time(said if isinstance(said, int) else identity[1] / 1e6)
            yield Commit(number, at, actions, partial(self._outline_at, number - 1))

    def has_lost_changes_of(self, version: int) -> bool:
        with suppress(FileNotFoundError), open(self._file(version), "rb") as lines:
            actions = [action for line in lines if line.strip() for action in json.loads(line).items()]
            feed = [file for kind, file in actions if kind == "cdc"]
            data = [file for kind, file in actions if kind in ("add", "remove") and file.get("dataChange")]
            return self._lacks(data) and (not feed or self._lacks(feed))
        return False

    def lines(self, versions: range) -> list[bytes]:
        with suppress(FileNotFoundError):
            return [line for each in versions for line in Path(self._file(each)).read_bytes().split(b"\n")]
        return []

    def _lacks(self, files: Sequence[Mapping[str, Any]]) -> bool:
        places = [place for file in files if (place := urlparse(file["path"])).scheme in ("", "file")]
        return not all((self.folder.parent / unquote(place.path)).exists() for place in places)

    def _outline_at(self, version: int) -> Outline | None:
        if summary := self.summary(version):
            return Outline.of(summary["metadata"])
        oldest = version + 1
        for commit in self.back_from(version):
            if commit.actions.outline:
                return commit.actions.outline
            oldest = commit.version
        for path in self.folder.glob("*.checkpoint*.parquet"):
            if oldest - 1 <= int(path.name[:20]) <= version:
                for found in parquet.read_table(path, columns=["metaData"])[0].drop_null().to_pylist():
                    return Outline.of(found)
        return None

    def _file(self, version: int, kind: str = "json") -> str:
        return f"{self.folder}/{version:020}.{kind}"

    def _identity(self, version: int) -> tuple[int, ...] | None:
        try:
            about = os.stat(self._file(version))
        except FileNotFoundError:
            return None
        return about.st_ino, about.st_mtime_ns, about.st_ctime_ns, about.st_size


@lru_cache(_MOST_REMEMBERED)
def _read(path: str, identity: object) -> Actions:
    with open(path, "rb") as lines:
        return Actions.read(lines)


class RemoteLog:
    """DESCRIBE HISTORY lists the commits. The actions of each are read once in a process."""

    folder = None

    def __init__(self, lake: Lake, entry: Entry) -> None:
        self._lake, self._entry = lake, entry
        self._listed: dict[int, Row] = {}
        #: How many of the latest commits were last asked for, and whether the log had fewer.
        self._asked, self._is_whole = 0, False

    def latest(self) -> int:
        self._list(4)
        return max(self._listed, default=-1)

    def through(self, lake: Lake) -> RemoteLog:
        """With all that it has learnt, for another session."""
        if lake is self._lake:
            return self
        log = copy(self)
        log._lake, log._listed = lake, dict(self._listed)
        return log

    def time_of(self, version: int) -> int:
        """In milliseconds. Mostly, that is when the commit's file was written."""
        return int(self._listed[version]["milliseconds"])

    @cached_property
    def detail(self) -> Mapping[str, Any]:
        """After `latest`. Asked again only after a commit."""
        mark, known = self._mark(max(self._listed)) if self._listed else None, _details.get(self._entry)
        if mark is None or known is None or known[0] != mark:
            known = _details[self._entry] = mark, describe(self._lake, self._entry)
        return known[1]

    def back_from(self, version: int) -> Iterator[Commit]:
        for number in range(version, -1, -1):
            while number not in self._listed:
                if self._is_whole:
                    return
                self._list(self._asked * 8)
            row = self._listed[number]
            actions = _actions.get(self._mark(number)) or self._read_back_from(number)
            yield Commit(
                number,
                _time(row["milliseconds"]),
                actions or Actions(info=row.asDict()),
                partial(self._outline_at, number - 1),
            )

    def has_lost_changes_of(self, version: int) -> bool:
        return False

    def lines(self, versions: range) -> list[bytes]:
        with self._refusal_suppressed():
            rows = self._files("text", [f"{n:020}.json" for n in versions]).collect()
            return [line.encode() for _, line in rows]
        return []

    def _mark(self, version: int) -> tuple[object, ...]:
        row = self._listed[version]
        return self._entry, version, row["milliseconds"], row["operation"]

    def _list(self, count: int) -> None:
        statement = f"DESCRIBE HISTORY {self._entry.name.sql} LIMIT {count}"
        with logged(statement), translated():
            wanted = (
                "version",
                "operation",
                "operationParameters",
                "operationMetrics",
                "userMetadata",
                "unix_millis(timestamp) AS milliseconds",
            )
            rows = self._lake.spark.sql(statement).selectExpr(*wanted).collect()
        self._asked, self._is_whole = count, len(rows) < count
        self._listed |= {row["version"]: row for row in rows}

    def _read_back_from(self, version: int) -> Actions | None:
        """Those before it that are listed come in the same job. None where Spark may not read the files."""
        wanted = [n for n in self._listed if n <= version and self._mark(n) not in _actions]
        lines: dict[int, list[bytes]] = {}
        with self._refusal_suppressed():
            for number, line in self._files("text", [f"{n:020}.json" for n in wanted]).collect():
                lines.setdefault(number, []).append(line.encode())
        if len(_actions) > _MOST_REMEMBERED:
            _actions.clear()
        found = {number: Actions.read(each) for number, each in lines.items()}
        _actions.update({self._mark(number): actions for number, actions in found.items()})
        return found.get(version)

    def _outline_at(self, version: int) -> Outline | None:
        mark = self._mark(version + 1)
        if mark not in _outlines:
            _outlines[mark] = next(map(Outline.of, self._metadata_at(version)), None)
        return _outlines[mark]

    def _metadata_at(self, version: int) -> Iterator[Mapping[str, Any]]:
        """From the checksum; else from the last commit that has any; else from the last checkpoint."""
        for format, pattern, value in (
            ("text", f"{version:020}.crc", "get_json_object(value, '$.metadata')"),
            ("text", f"{'[0-9]' * 20}.json", "get_json_object(value, '$.metaData')"),
            ("parquet", "*.checkpoint*.parquet", "to_json(metaData)"),
        ):
            rows: list[Row] = []
            with self._refusal_suppressed():
                found = self._files(format, [pattern], value).where(f"n <= {version} AND found IS NOT NULL")
                rows = found.orderBy("n", ascending=False).take(1)
            yield from (json.loads(row["found"]) for row in rows)

    def _files(self, format: str, patterns: Sequence[str], value: str = "value") -> DataFrame:
        folder = literal(self.detail["location"])
        rows = self._lake.spark.read.load([f"{folder}/_delta_log/{each}" for each in patterns], format)
        return rows.selectExpr("cast(left(_metadata.file_name, 20) AS bigint) AS n", f"{value} AS found")

    @contextmanager
    def _refusal_suppressed(self) -> Iterator[None]:
        try:
            with logged(f"reading the log of {self._entry.name}"), translated():
                yield
        except SparkError as error:
            if error.incidental:
                raise


def describe(lake: Lake, entry: Entry) -> Mapping[str, Any]:
    return lake.run(f"DESCRIBE DETAIL {entry.name.sql}")[0].asDict()


_details: dict[Entry, tuple[object, Mapping[str, Any]]] = {}
_actions: dict[object, Actions] = {}
_outlines: dict[object, Outline | None] = {}


def _time(milliseconds: float) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
