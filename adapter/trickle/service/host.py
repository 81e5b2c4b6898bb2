"""Takes guests, and runs their calls.

No thread that works for a guest ever writes to its line, so one that stops reading holds nothing up.
"""

from __future__ import annotations

import logging
import os
import pickle
import pkgutil
import queue
import secrets
import socket
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from trickle.errors import TrickleError
from trickle.spark.hosting import wire
from trickle.spark.hosting.address import Address, Role, published
from trickle.spark.hosting.guest import STATEMENT
from trickle.spark.session.warehouse import Warehouse

_log = logging.getLogger(__name__)

#: Long enough for a cancelled refresh to clear up after itself.
CANCEL_AGAIN_SECONDS = 5.0
_MOST_CALLS, _MOST_NOTES = 256, 64

Message = tuple[Any, ...]
_outbox: ContextVar[queue.SimpleQueue[Message]] = ContextVar("outbox")


class Visit(Protocol):
    """What one guest has of Spark."""

    def engine(self, state_schema: str) -> Any: ...

    def gateway(self) -> tuple[int, str]: ...

    def tagged(self, tag: str) -> AbstractContextManager[None]:
        """Marks the jobs that this thread starts inside, as the guest's and with `tag`."""

    def cancel(self, tag: str | None = None) -> None:
        """The running jobs with `tag`, or all the guest's."""

    def end(self, has_calls: Callable[[], bool]) -> None:
        """The guest has gone. Returns once its work has, too."""

    def tidy(self, is_last: bool) -> None:
        """After the end of a guest that ran a user's own SQL: clears what that left for all sessions."""


@dataclass
class _Guest:
    visit: Visit
    calls: set[Future[None]] = field(default_factory=set)
    runs_sql: bool = False


class Host:
    def __init__(self, receive: Callable[[Mapping[str, str]], Visit], stop: Callable[[], None]) -> None:
        """`receive` is given each guest's settings, and `stop` is called for `trickle stop`."""
        self._receive, self._stop = receive, stop
        self._lock = threading.Lock()
        self._guests: dict[str, _Guest] = {}
        self._notes: dict[str, bytes] = {}
        self._is_closed = False
        self._stoppers: list[wire.Line] = []
        # The metastore keeps some state for each thread that it meets.
        self._pool = ThreadPoolExecutor(_MOST_CALLS, "call")
        #: What the latest guest that had a say asked for.
        self.keep_seconds: float | None = None
        self.idle_since = time.monotonic()
        #: Whether it is to end when its guests have gone.
        self.is_leaving = False
        #: Whether the command that started it has yet to join.
        self.is_awaited = False

    @property
    def guests(self) -> int:
        return len(self._guests)

    @contextmanager
    def open(self, warehouse: Warehouse, role: Role, fit: dict[str, str]) -> Iterator[None]:
        """On the way out it takes no more calls, cancels users' statements, and waits for other calls."""
        logger, relay, key = logging.getLogger("trickle"), _Relay(), secrets.token_hex(32)
        with ExitStack() as stack:
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.DEBUG)
            logger.addHandler(relay)
            stack.callback(logger.removeHandler, relay)
            door = stack.enter_context(socket.create_server((wire.LOOPBACK, 0)))
            stack.callback(_shut, door)
            stack.callback(self._pool.shutdown)
            stack.callback(self.close)
            threading.Thread(target=self._listen, args=[door, key], name="door", daemon=True).start()
            address = Address(str(warehouse.root), os.getpid(), door.getsockname()[1], key, fit)
            stack.enter_context(published(warehouse, role, address))
            yield

    def close(self, if_idle: bool = False) -> bool:
        """Refuses all further guests and calls. Gives whether it does."""
        with self._lock:
            self._is_closed |= not (if_idle and (self._guests or self.is_awaited))
            return self._is_closed

    def _listen(self, door: socket.socket, key: str) -> None:
        while door.fileno() >= 0:
            try:
                threading.Thread(target=self._attend, args=[door.accept()[0], key], daemon=True).start()
            except (OSError, RuntimeError):
                # It has been closed, or the process is short of files or threads for now.
                time.sleep(0.1)

    def _attend(self, caller: socket.socket, key: str) -> None:
        with suppress(*wire.BROKEN), ExitStack() as stack:
            line = stack.enter_context(wire.admit(caller, key))
            match line.recv():
                case ("join", conf, keep_seconds):
                    self._join(line, conf, keep_seconds)
                case ("call", id, state_schema, name, pickled):
                    self._run(line, id, partial(_called, state_schema, name, pickled), name == STATEMENT)
                case ("gateway", id):
                    self._run(line, id, lambda visit: visit.gateway(), is_sql=True)
                case ("cancel", id):
                    if guest := self._guests.get(id):
                        guest.visit.cancel()
                    line.send(("returned", None))
                case ("note", name, note):
                    self._notes = dict([*self._notes.items(), (name, note)][-_MOST_NOTES:])
                    line.send(("returned", None))
                case ("recall", name):
                    line.send(("returned", self._notes.get(name)))
                case ("is_leaving",):
                    line.send(("returned", self.is_leaving))
                case ("leave",):
                    self.is_leaving = True
                    line.send(("returned", bool(self._guests)))
                case ("stop",):
                    self.close()
                    # It stays open for as long as the process lives.
                    stack.pop_all()
                    self._stoppers.append(line)
                    self._stop()
                    line.send(any(guest.calls for guest in list(self._guests.values())))

    def _join(self, line: wire.Line, conf: Mapping[str, str], keep_seconds: float | None) -> None:
        id, guest = uuid.uuid4().hex, _Guest(self._receive(conf))
        with self._lock:
            if self._is_closed or (self.is_leaving and not self.is_awaited):
                return line.send(("refused",))
            self._guests[id], self.keep_seconds = guest, keep_seconds or self.keep_seconds
        try:
            line.send(("returned", id))
            line.recv_bytes()
        finally:
            try:
                guest.visit.end(lambda: bool(guest.calls))
                with self._lock:
                    ran_sql, guest.runs_sql = guest.runs_sql, False
                    is_last = not any(other.runs_sql for other in self._guests.values())
                if ran_sql:
                    guest.visit.tidy(is_last)
            except Exception:
                level = logging.DEBUG if self._is_closed else logging.ERROR
                _log.log(level, "What a command left behind could not be cleared.", exc_info=True)
            with self._lock:
                self.idle_since = time.monotonic()
                del self._guests[id]

    def _run(self, line: wire.Line, id: str, work: Callable[[Visit], object], is_sql: bool) -> None:
        outbox, tag = queue.SimpleQueue[Message](), uuid.uuid4().hex
        with self._lock:
            guest = None if self._is_closed else self._guests.get(id)
            if guest is None:
                return line.send(("refused",))
            call = self._pool.submit(Context().run, _work, guest.visit, tag, work, outbox)
            guest.calls.add(call)
            guest.runs_sql |= is_sql
        call.add_done_callback(guest.calls.discard)
        try:
            _pass_on(outbox, line, lambda: guest.visit.cancel(tag) if is_sql and self._is_closed else None)
        except wire.BROKEN:
            # A refresh that was between two jobs goes on to the next.
            while not call.done():
                guest.visit.cancel(tag)
                wait([call], CANCEL_AGAIN_SECONDS)


def _called(state_schema: str, name: str, pickled: bytes, visit: Visit) -> object:
    arguments, options = pickle.loads(pickled)
    engine = visit.engine(state_schema)
    work = partial(pkgutil.resolve_name(name), engine) if ":" in name else getattr(engine, name)
    return work(*arguments, **options)


def _work(
    visit: Visit, tag: str, work: Callable[[Visit], object], outbox: queue.SimpleQueue[Message]
) -> None:
    _outbox.set(outbox)
    try:
        with visit.tagged(tag):
            result = work(visit)
        outbox.put(("returned", result))
    except TrickleError as error:
        _log.debug("%s", _traceback(error))
        outbox.put(("raised", error))
    except BaseException as error:
        # Not every exception can be pickled.
        outbox.put(("raised", RuntimeError(f"In the process that runs Spark:\n{_traceback(error)}")))


def _traceback(error: BaseException) -> str:
    return "".join(traceback.format_exception(error))


def _pass_on(outbox: queue.SimpleQueue[Message], line: wire.Line, when_quiet: Callable[[], None]) -> None:
    """Up to the outcome. A guest says nothing more, so a line that can be read has been closed."""
    while not line.poll():
        try:
            message = outbox.get(timeout=0.2)
        except queue.Empty:
            when_quiet()
        else:
            line.send(message)
            if message[0] != "log":
                return
    raise EOFError


def _shut(door: socket.socket) -> None:
    """Closing alone would leave it open for the thread that waits at it."""
    with suppress(OSError):
        door.shutdown(socket.SHUT_RDWR)


class _Relay(logging.Handler):
    """What a call logs goes to its guest."""

    def emit(self, record: logging.LogRecord) -> None:
        if outbox := _outbox.get(None):
            outbox.put(("log", record.name, record.levelno, record.getMessage()))
