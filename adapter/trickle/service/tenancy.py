"""How long a kept Spark stays: until its time is up, it is sent away, or its warehouse is not there."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from trickle.service.host import Host
from trickle.spark.hosting.address import kept_lock
from trickle.spark.session.warehouse import Warehouse

_SECONDS_APART = 0.2
_MADE_ONCE = "service.properties"
#: After this long with no guest, it gives its memory back.
SECONDS_TO_REST = 30.0


class Tenancy:
    def __init__(self, warehouse: Warehouse, host: Host, vanish: Callable[[], None]) -> None:
        """`vanish` ends the process at once."""
        self._host, self._vanish = host, vanish
        self._locks = {lock: lock.stat().st_ino for lock in (kept_lock(warehouse), warehouse.lock)}
        self._metastore = warehouse.private / "metastore_db"
        self._stamps = self._of_metastore()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Once the warehouse is deleted, moved or restored, even a tidy end would write what it must not."""
        done = threading.Event()

        def guard() -> None:
            while not done.wait(_SECONDS_APART):
                self._look()

        thread = threading.Thread(target=guard, name="tenancy", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def last(self, stop: threading.Event, rest: Callable[[], None]) -> None:
        """Returns when it is time to end."""
        host, rested = self._host, None
        while not stop.wait(_SECONDS_APART):
            since = host.idle_since
            idle = 0 if host.guests or host.is_awaited else time.monotonic() - since
            if (host.is_leaving or idle > (host.keep_seconds or 0)) and host.close(if_idle=True):
                break
            if idle > SECONDS_TO_REST and rested != since:
                rested = since
                rest()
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
        # A copy by hard links shares the locks, and the metastore's files until the next start.
        if any(each.st_nlink > 1 for each in found.values()) and self._host.close(if_idle=True):
            for lock in self._locks:
                lock.unlink()
            self._vanish()
        return None

    def _of_metastore(self) -> dict[str, int]:
        """What Derby itself never alters. A restore writes over the first, or puts new files in its log."""
        stamps = {}
        with suppress(OSError):
            stamps[_MADE_ONCE] = (self._metastore / _MADE_ONCE).stat().st_mtime_ns
            with os.scandir(self._metastore / "log") as log:
                stamps |= {file.name: file.inode() for file in log}
        return stamps
