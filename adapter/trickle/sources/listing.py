"""The files of a folder, and what came and went between two listings of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.sql import DataFrame

from trickle.frontier import Position
from trickle.planner.fingerprint import digest
from trickle.spark.failures import translated
from trickle.spark.lake import Lake
from trickle.spark.paths import bare, literal

#: Up to this many files, each is asked for. Past it, their folders are listed.
_FEW_FILES = 16

#: A file's size, and when it was written, in milliseconds.
Stamp = tuple[int, int]


@dataclass(frozen=True)
class Listing:
    #: Spark reads no empty file, and none is here.
    files: Mapping[str, Stamp]

    @property
    def digest(self) -> str:
        return digest(sorted(self.files.items()))

    @property
    def newest(self) -> int:
        return max((time for _, time in self.files.values()), default=0)

    def after(self, time: int) -> list[str]:
        return [path for path, (_, written) in self.files.items() if written > time]

    def since(
        self, old: Position, held: Callable[[], Collection[tuple[str, Stamp]]]
    ) -> tuple[set[str], set[str]]:
        """The files to read, and those whose rows go. A rewritten one is in both.

        `old` has the digest and the newest time of an earlier listing. If all the files up to that time still
        give that digest, the others are new. Otherwise the files that are `held` must be asked for.
        """
        newer = set(self.after(old.version or 0))
        if Listing({path: at for path, at in self.files.items() if path not in newer}).digest == old.id:
            return newer, set()
        had = held()
        gone = {path for path, stamp in had if self.files.get(path) != stamp}
        return self.files.keys() - ({path for path, _ in had} - gone), gone


def paths_of(rows: DataFrame) -> list[str]:
    """The files that Spark would read for them."""
    with translated():
        # Rows that Spark has cached would name no file. It caches none with this column.
        return [bare(unquote(uri)) for uri in rows.select("_metadata").inputFiles()]


def listing_of(lake: Lake, paths: Collection[str]) -> Listing:
    """Opens none of them."""
    if lake.shares_disk and all(path.startswith("/") for path in paths):
        stamps = {}
        for path in paths:
            with suppress(FileNotFoundError):
                about = os.stat(path)
                stamps[path] = about.st_size, about.st_mtime_ns // 1_000_000
    else:
        stamps = _through_spark(lake, paths)
    return Listing({path: stamps[path] for path in paths if path in stamps and stamps[path][0]})


def _through_spark(lake: Lake, paths: Collection[str]) -> dict[str, Stamp]:
    asked = paths if len(paths) <= _FEW_FILES else {path.rpartition("/")[0] for path in paths}
    places = [literal(f"file:{path}" if path.startswith("/") else path) for path in asked]
    if not places:
        return {}
    with translated():
        found = lake.spark.read.load(places, "binaryFile", recursiveFileLookup="true")
        rows = found.selectExpr("path", "length", "unix_millis(modificationTime)").collect()
    return {bare(path): (size, time) for path, size, time in rows}
