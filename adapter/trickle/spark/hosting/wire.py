"""A line between a guest and its host: Python's own messages, on loopback. Each side proves the key."""

from __future__ import annotations

import os
import socket
import threading
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge

LOOPBACK = "127.0.0.1"
#: What the use of a line raises once its other end has gone, or where that is a stranger.
BROKEN = (EOFError, OSError, AuthenticationError)
SECONDS_TO_GREET = 60.0

Line = Connection


def dial(port: int, key: str) -> Line:
    """Raises one of `BROKEN`; `TimeoutError` if the port is open and nothing answers."""
    return _greeted(socket.create_connection((LOOPBACK, port), SECONDS_TO_GREET), key, is_host=False)


def admit(caller: socket.socket, key: str) -> Line:
    """Nothing that the caller sends is unpickled before this returns."""
    return _greeted(caller, key, is_host=True)


def _greeted(end: socket.socket, key: str, is_host: bool) -> Line:
    is_late = threading.Event()

    def give_up() -> None:
        is_late.set()
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    with end:
        end.settimeout(None)
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line, timer = Connection(os.dup(end.fileno())), threading.Timer(SECONDS_TO_GREET, give_up)
        timer.daemon = True
        timer.start()
        try:
            for step in (deliver_challenge, answer_challenge)[:: 1 if is_host else -1]:
                step(line, key.encode())
        except (*BROKEN, AssertionError) as error:
            line.close()
            raise (TimeoutError if is_late.is_set() else ConnectionRefusedError)(str(error)) from None
        finally:
            timer.cancel()
    return line
