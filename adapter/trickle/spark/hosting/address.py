"""The files in a warehouse by which a guest finds its host."""

from __future__ import annotations

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

from filelock import FileLock, Timeout

from trickle.errors import Code, TrickleError
from trickle.spark.session.warehouse import Warehouse, write_secret

_log = logging.getLogger("trickle")

_QUIET_SECONDS = 3

#: The warehouses whose Spark this process keeps.
keeping: set[Path] = set()


class Role(StrEnum):
    KEPT = "kept"
    SERVER = "server"


@dataclass(frozen=True)
class Address:
    """Every version must be able to read it, so that it can end a host of another."""

    root: str
    process: int
    port: int
    key: str
    fit: dict[str, str]


@contextmanager
def published(warehouse: Warehouse, role: Role, address: Address) -> Iterator[None]:
    write_secret(_file(warehouse, role), json.dumps(asdict(address)))
    try:
        yield
    finally:
        if read(warehouse, role) == address:
            _file(warehouse, role).unlink()


def read(warehouse: Warehouse, role: Role) -> Address | None:
    """It may be that of a host which was killed. That of a copy's original does not count."""
    try:
        with _file(warehouse, role).open() as file:
            # A guest runs what its host sends.
            if os.fstat(file.fileno()).st_uid != os.geteuid():
                raise PermissionError
            address = Address(**json.load(file))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise _of_another_user(warehouse) from None
    return address if address.root == str(warehouse.root) else None


def kept(warehouse: Warehouse, waits: bool = True) -> Address | None:
    """That of the kept Spark. If it `waits`, None means that there is none, not even starting or ending."""
    tell_at: float | None = time.monotonic() + _QUIET_SECONDS
    while warehouse.root not in keeping and _is_kept(warehouse):
        if (address := read(warehouse, Role.KEPT)) or not waits:
            return address
        if tell_at and time.monotonic() > tell_at:
            tell_at = None
            _log.info("Waiting for a Spark that is starting or ending on %s.", warehouse.root)
        time.sleep(0.1)
    return None


@contextmanager
def claimed(warehouse: Warehouse) -> Iterator[bool]:
    """Yields whether this process is the one to keep the warehouse's Spark."""
    lock = FileLock(kept_lock(warehouse))
    try:
        # A guest holds the lock for an instant, to see whether anyone else does.
        lock.acquire(timeout=0.5)
    except Timeout:
        yield False
        return
    keeping.add(warehouse.root)
    try:
        _file(warehouse, Role.KEPT).unlink(missing_ok=True)
        yield True
    finally:
        keeping.discard(warehouse.root)
        lock.release()


def kept_lock(warehouse: Warehouse) -> Path:
    return warehouse.private / "kept.lock"


def _is_kept(warehouse: Warehouse) -> bool:
    if not os.path.exists(kept_lock(warehouse)):
        return False
    try:
        with FileLock(kept_lock(warehouse), blocking=False):
            return False
    except Timeout:
        return True
    except PermissionError:
        # In a shared warehouse the lock is its first user's, and the address tells whether one runs.
        return _file(warehouse, Role.KEPT).exists()


def _file(warehouse: Warehouse, role: Role) -> Path:
    return warehouse.private / f"{role}.json"


def _of_another_user(warehouse: Warehouse) -> TrickleError:
    cause = f"Another user's Spark runs on the warehouse {warehouse.root}"
    return TrickleError(Code.SPARK_UNAVAILABLE, cause, "Run as that user, or have them run `trickle stop`.")
