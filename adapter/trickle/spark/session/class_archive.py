"""A class-data archive, which spares each start the parsing and checking of some 20,000 classes.

Building one takes most of a minute. So it is built in the background, and only after a second run has
shown that the cache folder lasts. The JVM ignores an archive that does not fit it.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyspark

_ARCHIVES_KEPT = 3
#: A run that wrote no table has loaded too few of the classes that matter.
_WROTE_A_TABLE = b"org/apache/spark/sql/delta/files/DelayedCommitProtocol"
_DUMP_THEN_RENAME = 'built=$1 archive=$2; shift 2; nice -n 19 "$@" && mv -f "$built" "$archive"'


@dataclass(frozen=True)
class ClassArchive:
    java: Path
    file: Path
    #: Where this run's JVM lists the classes that it loads.
    loaded: Path

    @classmethod
    def of(cls, cache: Path, java: Path, jars: Sequence[Path], scratch: Path) -> ClassArchive:
        """The archive for this Java, this installation of pyspark and these jars."""
        parts = [(str(path), path.stat().st_mtime) for path in (java, Path(pyspark.__file__), *jars)]
        name = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        return cls(java, cache / "classes" / f"{name}.jsa", scratch / "classes.txt")

    def java_options(self, may_leave_a_process: bool) -> list[str]:
        chosen = os.environ.get("TRICKLE_CLASS_ARCHIVE")
        if chosen == "0":
            return []
        if self.file.exists():
            return [f"-XX:SharedArchiveFile={self.file}"]
        return [f"-XX:DumpLoadedClassList={self.loaded}"] if may_leave_a_process or chosen == "1" else []

    def learn(self, class_path: str) -> None:
        """After the JVM has ended: keep its list of classes, or start the one attempt to build."""
        # The archive only saves time, so a full or read-only cache is no error.
        with suppress(OSError):
            loaded = self.loaded.read_bytes()
            if _WROTE_A_TABLE not in loaded:
                return
            classes = self.file.with_suffix(".txt")
            earlier = classes.read_bytes() if classes.exists() else b""
            if len(loaded) > len(earlier):
                classes.parent.mkdir(parents=True, exist_ok=True)
                classes.write_bytes(loaded)
            if earlier:
                self._build(classes, class_path)

    def _build(self, classes: Path, class_path: str) -> None:
        built = self.file.with_suffix(".part")
        dump = ["-Xshare:dump", f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={built}"]
        with self.file.with_suffix(".log").open("xb") as log:
            subprocess.Popen(
                ["sh", "-c", _DUMP_THEN_RENAME, "sh", built, self.file, self.java, *dump, "-cp", class_path],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.file.parent,
                start_new_session=True,
            )
        newest_first = sorted(self.file.parent.glob("*.log"), key=os.path.getmtime, reverse=True)
        for old in newest_first[_ARCHIVES_KEPT:]:
            for file in old.parent.glob(f"{old.stem}.*"):
                file.unlink()
