"""The life of the process that keeps a Spark, from the order to start to its end."""

from __future__ import annotations

import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from typing import Protocol

from trickle.errors import Code, TrickleError
from trickle.service import tenancy
from trickle.service.ground import Ground
from trickle.service.host import Host, Visit
from trickle.spark.hosting.address import Role, claimed, kept_lock
from trickle.spark.hosting.launch import Order
from trickle.spark.session import server
from trickle.spark.session.warehouse import Warehouse

_log = logging.getLogger("trickle")


class Kept(Protocol):
    """The Spark that is kept."""

    def receive(self, host: Host, conf: Mapping[str, str]) -> Visit: ...

    def rest(self) -> None:
        """Gives memory back."""

    def settle(self) -> None:
        """Writes what waits, before a tidy end."""

    def vanish(self) -> None:
        """Ends this process at once."""


Start = Callable[[Order], AbstractContextManager[Kept]]


def main(start: Start) -> None:
    order: Order = pickle.load(sys.stdin.buffer)
    starter, root = _Starter(), order.placement.warehouse.root
    try:
        with suppress(server.ServedError):
            _keep(order, start, starter)
        starter.tell(False)
    except TrickleError as error:
        starter.tell(error)
    except OSError as error:
        cause = f"The warehouse {root} cannot be written: {error.strerror}"
        hint = "Mend that, or set `warehouse` to a folder that you can write to."
        starter.tell(TrickleError(Code.INVALID_CONFIG, cause, hint))


def _keep(order: Order, start: Start, starter: _Starter) -> None:
    warehouse, stop = order.placement.warehouse, threading.Event()
    with ExitStack() as stack:
        if not stack.enter_context(claimed(warehouse)):
            return
        kept = stack.enter_context(start(order))
        host: Host = Host(lambda conf: kept.receive(host, conf), stop.set)
        host.keep_seconds, host.is_awaited = order.keep_seconds, True
        ground = Ground(warehouse, kept_lock(warehouse), kept.vanish)
        stack.enter_context(ground.guarded())
        stack.callback(kept.settle)
        stack.enter_context(host.open(warehouse, Role.KEPT, order.fit))
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        starter.is_up(warehouse, lambda: setattr(host, "is_awaited", False))
        tenancy.last(host, ground, stop, kept.rest)


class _Starter(logging.Handler):
    """The command that started this process. It is told what is logged, and then how the start went."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        # Java ends with this process.
        self._when_gone: Callable[[], None] = partial(os._exit, 1)
        _log.setLevel(logging.INFO)
        _log.addHandler(self)
        _log.propagate = False
        threading.Thread(target=self._wait, name="starter", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        self.tell((record.levelno, record.getMessage()))

    def tell(self, what: object) -> None:
        with suppress(OSError):
            self._pipe.write(pickle.dumps(what))
            self._pipe.flush()

    def is_up(self, warehouse: Warehouse, when_gone: Callable[[], None]) -> None:
        """From now on, warnings go to Spark's log."""
        with warehouse.log.open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        to_log = logging.StreamHandler()
        to_log.setLevel(logging.WARNING)
        _log.addHandler(to_log)
        _log.removeHandler(self)
        self._when_gone = when_gone
        self.tell(True)

    def _wait(self) -> None:
        os.read(sys.stdin.fileno(), 1)
        self._when_gone()
