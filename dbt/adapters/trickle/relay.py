"""The engine's log becomes dbt's, which then applies `--quiet` and `--debug`."""

from __future__ import annotations

import logging
import threading

from dbt.adapters.events.logging import AdapterLogger

_engine_log = logging.getLogger("trickle")


class _Relay(logging.Handler):
    """One for the process, since a program that embeds dbt may have several adapters open at once."""

    def __init__(self) -> None:
        super().__init__()
        self._counting = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._counting:
            self._users += 1
            if self._users == 1:
                self._before = _engine_log.level, _engine_log.propagate
                _engine_log.addHandler(self)
                # A library may have given the root logger a handler, which would print every statement.
                _engine_log.propagate = False
                _engine_log.setLevel(logging.DEBUG)

    def __exit__(self, *_: object) -> None:
        with self._counting:
            self._users -= 1
            if self._users == 0:
                level, _engine_log.propagate = self._before
                _engine_log.setLevel(level)
                _engine_log.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        log = AdapterLogger("Trickle")
        if record.levelno >= logging.WARNING:
            log.warning(record.getMessage())
        elif record.levelno >= logging.INFO:
            log.info(record.getMessage())
        else:
            log.debug(record.getMessage())


log_relay = _Relay()
