"""dbt's connections. Each is a Spark session of its own, on the one driver."""

from __future__ import annotations

from contextlib import AbstractContextManager
from multiprocessing.context import SpawnContext
from pathlib import Path
from typing import Any

from dbt.adapters.contracts.connection import AdapterResponse, Connection, ConnectionState
from dbt.adapters.spark.connections import SparkConnectionManager
from dbt.flags import get_flags

from dbt.adapters.trickle.cursor import Cursor, Handle
from dbt.adapters.trickle.failures import reported
from dbt.adapters.trickle.runtime import Runtime
from trickle import Owner
from trickle.syntax.statements import statements, writes


class TrickleConnectionManager(SparkConnectionManager):
    TYPE = "trickle"

    def __init__(self, profile: Any, mp_context: SpawnContext) -> None:
        super().__init__(profile, mp_context)
        # `dbt debug` connects with a profile alone.
        root = getattr(profile, "project_root", None) or getattr(get_flags(), "PROJECT_DIR", None) or "."
        is_partial = any(getattr(getattr(profile, "args", None), flag, None) for flag in ("EMPTY", "SAMPLE"))
        owner = Owner(getattr(profile, "project_name", ""), profile.target_name)
        self.runtime = Runtime(profile.credentials, Path(root).resolve(), owner, is_partial)

    def set_connection_name(self, name: str | None = None) -> Connection:
        # dbt would first connect from a pool, where Ctrl-C cannot end a wait for the warehouse.
        if name == "master" and getattr(get_flags(), "POPULATE_CACHE", False):
            with reported():
                self.runtime.connect()
        return super().set_connection_name(name)

    def open(self, connection: Connection) -> Connection:  # type: ignore[override]
        if connection.state != ConnectionState.OPEN:
            with reported():
                connection.handle = Handle(self.runtime.connect())
            connection.state = ConnectionState.OPEN
        return connection

    def add_query(self, sql: str, *arguments: Any, **options: Any) -> Any:
        result = super().add_query(sql, *arguments, **options)
        if any(map(writes, statements(sql))):
            self.runtime.after_write()
        return result

    def exception_handler(self, sql: str) -> AbstractContextManager[None]:  # type: ignore[override]
        return reported(sql)

    @classmethod
    def get_response(cls, cursor: Cursor | None) -> AdapterResponse:
        return AdapterResponse(_message="OK", rows_affected=cursor.rows_affected if cursor else None)

    def begin(self) -> None:
        """Spark has no transactions, so there is never one to roll back."""

    @classmethod
    def data_type_code_to_name(cls, type_code: Any) -> str:
        return str(type_code)
