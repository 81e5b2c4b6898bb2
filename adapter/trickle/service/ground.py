"""Ends a host whose warehouse is deleted, moved or restored. A tidy end would write what it must not."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trickle.spark.session.warehouse import Warehouse

SECONDS_APART = 0.2
_MADE_ONCE = "service.properties"


class Ground:
    def __init__(self, warehouse: Warehouse, own_lock: Path, vanish: Callable[[], None]) -> None:
        """`vanish` ends the process at once."""
        self._vanish, self._looking = vanish, threading.Lock()
        self._locks = {lock: lock.stat().st_ino for lock in (own_lock, warehouse.lock)}
        #: Whether a copy by hard links shares the locks, and the metastore's files until the next start.
        self.is_shared = False
        self._metastore = warehouse.private / "metastore_db"
        self._stamps = self._of_metastore()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        done = threading.Event()

        def guard() -> None:
            while not done.wait(SECONDS_APART):
                self.look()

        thread = threading.Thread(target=guard, name="ground", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def look(self) -> None:
        with self._looking:
            self._look()

    def _look(self) -> None:
        try:
            found = {lock: lock.stat() for lock in self._locks}
        except OSError:
            return self._vanish()
        if any(found[lock].st_ino != inode for lock, inode in self._locks.items()):
            return self._vanish()
        before, self._stamps = self._stamps, self._of_metastore()
        lasting = before.keys() & {*self._stamps, _MADE_ONCE}
        if any(before[name] != self._stamps.get(name) for name in lasting):
            return self._vanish()
        self.is_shared = any(each.st_nlink > 1 for each in found.values())
        return None

    def leave_to_the_copy(self) -> None:
        with self._looking:
            for lock in self._locks:
                lock.unlink()
            self._vanish()

    def _of_metastore(self) -> dict[str, int]:
        """What Derby itself never alters. A restore writes over the first, or puts new files in its log."""
        stamps = {}
        with suppress(OSError):
            stamps[_MADE_ONCE] = (self._metastore / _MADE_ONCE).stat().st_mtime_ns
            with os.scandir(self._metastore / "log") as log:
                stamps |= {file.name: file.inode() for file in log}
        return stamps
