"""How `trickle serve` offers its Spark to other processes: Spark Connect on loopback, behind a token."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from trickle.errors import Code, TrickleError
from trickle.spark.session.settings import Placement
from trickle.spark.session.warehouse import Warehouse, write_secret

_log = logging.getLogger("trickle")

_LOOPBACK = "127.0.0.1"
_TOKEN = "SPARK_CONNECT_AUTHENTICATE_TOKEN"
#: How often a client finds the lock taken by no server of this warehouse, before it gives up.
_MOST_DOUBTS = 10
_QUIET_SECONDS = 3

#: The warehouses that this process serves itself.
_serving: set[Path] = set()


class Offer:
    """A port and a token. A client that finds them in the warehouse attaches."""

    def __init__(self, warehouse: Warehouse, port: int = 0) -> None:
        """The system chooses a `port` of 0."""
        self._file = _address_file(warehouse)
        self._chosen = os.environ.get(_TOKEN)
        self._token = self._chosen or secrets.token_urlsafe(32)
        if not re.fullmatch(r"[\w.~-]+", self._token, re.ASCII):
            cause = f"{_TOKEN} cannot stand in a URL"
            raise TrickleError(Code.INVALID_CONFIG, cause, "Use letters, digits and the signs . _ ~ and -.")
        try:
            with socket.create_server((_LOOPBACK, port)) as free:
                self._port = free.getsockname()[1]
        except OSError as error:
            cause = f"Spark Connect cannot be offered on port {port}: {os.strerror(error.errno or 0)}"
            raise TrickleError(Code.INVALID_CONFIG, cause, "Choose another `connect_port`.") from error

    @property
    def settings(self) -> dict[str, str]:
        return {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": _LOOPBACK,
            "spark.connect.grpc.binding.port": str(self._port),
        }

    @contextmanager
    def token_passed(self) -> Iterator[None]:
        """To a JVM that starts inside. As a setting, it would show in the list of processes."""
        os.environ[_TOKEN] = self._token
        try:
            yield
        finally:
            if self._chosen is None:
                del os.environ[_TOKEN]

    def publish(self) -> None:
        # The client sends a token in the clear only to a host of this name.
        write_secret(self._file, f"sc://localhost:{self._port}/;token={self._token}")


@contextmanager
def offered(placement: Placement, port: int = 0) -> Iterator[Offer]:
    """Refuses if another process serves the warehouse."""
    warehouse = placement.warehouse
    warehouse.private.mkdir(parents=True, exist_ok=True)
    lock = _lock(warehouse)
    try:
        # A client holds the lock for an instant, to see whether anyone else does.
        lock.acquire(timeout=1)
    except Timeout:
        cause = f"`trickle serve` already runs on {warehouse.root}"
        raise TrickleError(Code.SCHEDULER_RUNNING, cause, "Use that one, or stop it first.") from None
    try:
        for stale in (_address_file, _naming_file, _root_file):
            stale(warehouse).unlink(missing_ok=True)
        write_secret(_naming_file(warehouse), json.dumps(_naming(placement)))
        _root_file(warehouse).write_bytes(bytes(warehouse.root))
        _serving.add(warehouse.root)
        yield Offer(warehouse, port)
    finally:
        _serving.discard(warehouse.root)
        _address_file(warehouse).unlink(missing_ok=True)
        lock.release()


def address(placement: Placement) -> str | None:
    """The URL of the server that runs on the warehouse. One that is still starting is waited for."""
    warehouse = placement.warehouse
    url = published(warehouse)
    served, own = json.loads(_naming_file(warehouse).read_text()) if url else {}, _naming(placement)
    if other := [key for key in own if served.get(key, own[key]) != own[key]]:
        cause = f"`trickle serve` runs on {warehouse.root} with another {other[0]}, and so on other tables"
        hint = "Give each target a `warehouse` of its own, or start the server again with this one's profile."
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, hint)
    return url


def is_own(warehouse: Warehouse) -> bool:
    return warehouse.root in _serving


def published(warehouse: Warehouse) -> str | None:
    lock, file, doubts = _lock(warehouse), _address_file(warehouse), iter(range(_MOST_DOUBTS))
    tell_at: float | None = time.monotonic() + _QUIET_SECONDS
    while Path(lock.lock_file).exists() and not is_own(warehouse):
        try:
            with lock.acquire(timeout=0.05 if file.exists() else 0.3):
                break
        except Timeout:
            # A copy has the original's address too, which a server of its own removes before it says so.
            if _is_served_here(warehouse):
                with suppress(FileNotFoundError):
                    return file.read_text()
                if tell_at and time.monotonic() > tell_at:
                    tell_at = None
                    _log.info("Waiting for `trickle serve`, which is starting on %s.", warehouse.root)
            elif next(doubts, None) is None:
                raise TrickleError(
                    Code.SPARK_UNAVAILABLE,
                    f"A `trickle serve` that was not started on {warehouse.root} holds that warehouse, "
                    "as after a move or a copy by hard links",
                    "Stop it, and start it again.",
                ) from None
        except PermissionError:
            cause = f"Another user serves or owns the warehouse {warehouse.root}"
            raise TrickleError(Code.SPARK_UNAVAILABLE, cause, "Run as that user.") from None
    return None


def _is_served_here(warehouse: Warehouse) -> bool:
    file = _root_file(warehouse)
    return file.exists() and file.read_bytes() == bytes(warehouse.root)


class ServedError(Exception):
    """A server has the warehouse, and takes clients at its `address`."""


def _lock(warehouse: Warehouse) -> BaseFileLock:
    return FileLock(lock_file(warehouse))


def lock_file(warehouse: Warehouse) -> Path:
    return warehouse.private / "server.lock"


def _address_file(warehouse: Warehouse) -> Path:
    return warehouse.private / "server.url"


def _naming_file(warehouse: Warehouse) -> Path:
    return warehouse.private / "server.naming"


def _root_file(warehouse: Warehouse) -> Path:
    return warehouse.private / "server.root"


def _naming(placement: Placement) -> dict[str, str]:
    """Digests, since a catalog's settings may hold a password."""
    settings = {"master": "local" if placement.embedded else placement.master, **placement.catalogs}
    return {key: hashlib.sha256(value.encode()).hexdigest() for key, value in settings.items()}
