"""The warehouse folder: tables at the top, Spark's own files in `.trickle`."""

from __future__ import annotations

import logging
import os
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import BaseFileLock, FileLock, Timeout

from trickle.errors import Code, TrickleError

_log = logging.getLogger("trickle")

_LOG_BYTES_KEPT = 8 << 20

_occupied: WeakValueDictionary[Path, BaseFileLock] = WeakValueDictionary()


@dataclass(frozen=True)
class Warehouse:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> Warehouse:
        if "://" in str(folder):
            raise TrickleError(
                Code.INVALID_CONFIG,
                "`warehouse` is a URL, but must be a local folder",
                "To keep the tables elsewhere, set spark.sql.warehouse.dir in `spark_conf`.",
            )
        return cls(Path(folder).expanduser().resolve())

    @property
    def private(self) -> Path:
        return self.root / ".trickle"

    @property
    def log(self) -> Path:
        return self.private / "spark.log"

    @property
    def scratch(self) -> Path:
        return self.private / "scratch"

    @property
    def crashes(self) -> Path:
        return self.private / "crashes"

    @property
    def lock(self) -> Path:
        return self.private / "warehouse.lock"

    @property
    def is_occupied_here(self) -> bool:
        """Whether this process runs Spark on it."""
        return bool((lock := _occupied.get(self.root)) and lock.is_locked)

    def occupy(self, meanwhile: Callable[[], None] = lambda: None) -> BaseFileLock:
        """Wait for this process's turn, as Derby admits only one, then tidy up after the last.

        `meanwhile` is called now and then, and may raise to end the wait.
        """
        lock = FileLock(self.lock, thread_local=False)
        try:
            self.private.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                _log.warning("Another process is using the warehouse %s; waiting for it to end", self.root)
            while not lock.is_locked:
                meanwhile()
                with suppress(Timeout):
                    lock.acquire(timeout=1, poll_interval=0.2)
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            if self.log.exists() and self.log.stat().st_size > _LOG_BYTES_KEPT:
                self.log.replace(self.log.with_suffix(".log.1"))
            unshare(self.private.glob("*.log"))
            self.crashes.mkdir(exist_ok=True)
            self.log.touch()
            for each in (self.scratch, self.crashes, *self.private.glob("*.log*")):
                _keep_to_writers(each)
        except OSError as error:
            lock.release()
            raise TrickleError(
                Code.INVALID_CONFIG,
                f"The warehouse {self.root} cannot be written: {error.strerror}",
                "Mend that, or set `warehouse` to a folder that you can write to.",
            ) from error
        _occupied[self.root] = lock
        return lock


def write_secret(file: Path, text: str) -> None:
    """It appears whole, and only this user can read it."""
    draft = file.with_name(f"{file.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(text)
    draft.replace(file)


def unshare(paths: Iterable[Path]) -> None:
    """For files that are written in place. After `cp -l`, such a write would reach both warehouses."""
    for file in [each for each in paths if each.is_file() and each.stat().st_nlink > 1]:
        os.replace(shutil.copy2(file, file.with_name("trickle.copy")), file)


def _keep_to_writers(path: Path) -> None:
    """Java's output can quote settings and rows. Whoever may not write it does not use this warehouse."""
    mode = stat.S_IMODE(path.stat().st_mode)
    barred = (0 if mode & stat.S_IWGRP else stat.S_IRWXG) | (0 if mode & stat.S_IWOTH else stat.S_IRWXO)
    # In a shared warehouse the file may be another user's, who has done this already.
    with suppress(PermissionError):
        path.chmod(mode & ~barred)
