"""Spark and the engine for one dbt command: started at first use, closed when the command ends."""

from __future__ import annotations

import atexit
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import cast

import click
from dbt.adapters.events.logging import AdapterLogger

import trickle
from dbt.adapters.trickle.credentials import TrickleCredentials
from dbt.adapters.trickle.partial import Partial
from dbt.adapters.trickle.relay import log_relay
from trickle.spark.hosting.guest import HostedEngine
from trickle.spark.hosting.lifetime import keep_seconds
from trickle.spark.session import Connection, open_spark


class Runtime:
    def __init__(
        self, credentials: TrickleCredentials, project_root: Path, owner: trickle.Owner, is_partial: bool
    ) -> None:
        self.owner = owner
        #: Whether the command reads only a part of its sources, under `--empty` or `--sample`.
        self.is_partial = is_partial
        self.partial = Partial(is_partial)
        self._credentials = credentials
        self._place = credentials.place(project_root)
        self._lock = threading.RLock()
        self._opened = ExitStack()
        self._connection: Connection | None = None
        self._engine: trickle.Engine | None = None
        # dbt's own `cleanup_connections` also runs in the middle of a command, such as `docs generate`.
        if command := click.get_current_context(silent=True):
            command.call_on_close(self.close)

    @property
    def engine(self) -> trickle.Engine:
        with self._lock:
            if self._engine is None:
                guest, schema = self.connect().guest, self._credentials.state_schema
                engine = (
                    cast("trickle.Engine", HostedEngine(guest, schema))
                    if guest
                    else trickle.connect(**self._place, state_schema=schema)
                )
                self._engine = self._opened.enter_context(engine)
            return self._engine

    def after_write(self) -> None:
        """Refreshes the IMMEDIATE tables. The write stands whatever becomes of them."""
        try:
            for done in () if self.is_partial else self.engine.refresh_immediate(writer=self.owner):
                AdapterLogger("Trickle").info(
                    f"{done.table} is IMMEDIATE: {done.action} +{done.rows_inserted} -{done.rows_deleted}"
                )
        except trickle.TrickleError as error:
            AdapterLogger("Trickle").warning(f"An IMMEDIATE table was not refreshed: {error}")

    def close(self) -> None:
        with self._lock:
            self._connection = self._engine = None
            self._opened.close()

    def connect(self) -> Connection:
        with self._lock:
            if self._connection is None:
                with ExitStack() as opened:
                    opened.enter_context(log_relay)
                    keep = keep_seconds(self._credentials.keep_warm)
                    self._connection = open_spark(**self._place, keep_seconds=keep, is_brief=True)
                    opened.callback(self._connection.close)
                    atexit.register(self.close)
                    opened.callback(atexit.unregister, self.close)
                    self._opened = opened.pop_all()
            return self._connection
