"""A command's side of its stay with a host."""

from __future__ import annotations

import logging
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Self

from trickle.errors import Code, TrickleError
from trickle.spark.hosting import wire
from trickle.spark.hosting.address import Address

#: The call that runs a user's own statement.
STATEMENT = "trickle.engine.asking:ask"
_AGAIN = "Run the command again. If nobody stopped it, see .trickle/spark.log in the warehouse."


class HostGoneError(TrickleError):
    """The request did not reach a host, so none of it was done."""

    def __init__(self) -> None:
        super().__init__(Code.SPARK_UNAVAILABLE, "The Spark that this command used has been stopped", _AGAIN)


def send(address: Address, *request: object) -> wire.Line:
    """The line on which the answer comes."""
    try:
        line = wire.dial(address.port, address.key)
        line.send(request)
    except TimeoutError:
        cause = f"The process {address.process}, which runs Spark on {address.root}, does not answer"
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, "End it, and run the command again.") from None
    except wire.BROKEN:
        raise HostGoneError from None
    return line


def ask(address: Address, *request: object) -> Any:
    """What the host logs meanwhile is logged here. Leaving early, as at Ctrl-C, cancels the work."""
    with send(address, *request) as line:
        return _answer(line)


def _answer(line: wire.Line) -> Any:
    while True:
        try:
            kind, *content = line.recv()
        except wire.BROKEN:
            cause = "The Spark that this command used ended in the middle of its work"
            raise TrickleError(Code.SPARK_UNAVAILABLE, cause, _AGAIN) from None
        if kind == "log":
            name, level, message = content
            logging.getLogger(name).log(level, "%s", message)
        elif kind == "refused":
            raise HostGoneError
        elif kind == "raised":
            raise content[0]
        else:
            return content[0]


class Guest:
    """The host cancels all its work once it closes, or its process ends."""

    def __init__(self, address: Address, conf: Mapping[str, str], keep_seconds: float | None) -> None:
        """Raises `HostGoneError` where the host is ending."""
        self.address = address
        self._line = send(address, "join", dict(conf), keep_seconds)
        try:
            self._id: str = _answer(self._line)
        except TrickleError:
            self._line.close()
            raise HostGoneError from None

    def call(self, state_schema: str, name: str, /, *arguments: object, **options: object) -> Any:
        """An engine's method; or `module:function`, which is given the engine first."""
        return ask(self.address, "call", self._id, state_schema, name, pickle.dumps((arguments, options)))

    def gateway(self) -> tuple[int, str]:
        """The port and secret of a way into the JVM that is this guest's alone."""
        port, secret = ask(self.address, "gateway", self._id)
        return port, secret

    def cancel(self) -> None:
        """Its own running jobs, and no other guest's."""
        with suppress(TrickleError):
            ask(self.address, "cancel", self._id)

    def make_way(self) -> None:
        """Closes if its host is to end, so that whatever waits for that can start."""
        with suppress(TrickleError):
            if ask(self.address, "is_leaving"):
                self.close()

    def close(self) -> None:
        self._line.close()


class HostedEngine:
    """Stands for an `Engine` in the host, which has the remembered plans and lists of files."""

    def __init__(
        self, guest: Guest, state_schema: str, rejoin: Callable[[], Guest | None] = lambda: None
    ) -> None:
        """`rejoin` finds a host that has taken this one's place."""
        self._guest, self._state_schema, self._rejoin = guest, state_schema, rejoin
        self._has_session = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name == "spark":
            raise AttributeError(f"`{name}` stays in the process that runs Spark")
        return partial(self.call, name)

    def call(self, name: str, /, *arguments: object, **options: object) -> Any:
        try:
            result = self._guest.call(self._state_schema, name, *arguments, **options)
        except HostGoneError:
            if (guest := self._rejoin()) is None:
                raise
            self._guest, had_session, self._has_session = guest, self._has_session, False
            if had_session:
                cause = "Spark has been started again, so this statement was not run"
                hint = "Repeat any USE, SET and temporary views of this session, and then the statement."
                raise TrickleError(Code.SPARK_UNAVAILABLE, cause, hint) from None
            result = guest.call(self._state_schema, name, *arguments, **options)
        self._has_session |= name == STATEMENT
        return result

    def make_way(self) -> None:
        self._guest.make_way()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """The host writes the history now, so that it leaves the warehouse alone once the command ends."""
        with suppress(HostGoneError):
            self._guest.call(self._state_schema, "close")
