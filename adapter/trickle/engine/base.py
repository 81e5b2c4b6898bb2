"""What all the engine's operations share: the connection, a session for each, and their errors."""

from __future__ import annotations

import atexit
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Self

from pyspark.sql import SparkSession

from trickle.errors import Code, TrickleError
from trickle.spark.failures import SparkError, has_spark_ended, keep_messages, translated
from trickle.spark.lake import Lake
from trickle.spark.session import Connection
from trickle.sql.limits import deep_stack
from trickle.state.state import State
from trickle.syntax.names import SESSION_CATALOG, TableName, name_parts

_log = logging.getLogger(__name__)


class Base:
    def __init__(self, connection: Connection, state_schema: str, state: State | None = None) -> None:
        """`state` is that of another engine of this process, on the same tables."""
        self._connection: Connection | None = connection
        self._opened = connection
        self._state = state or State(state_schema.lower(), connection.warehouse)
        atexit.register(self.close)

    @property
    def spark(self) -> SparkSession:
        """The session in which unqualified names resolve, and whose functions queries can call."""
        return self._opened.spark

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        keep_messages(error)
        self.close()

    def close(self) -> None:
        """Writes the history that waits, and lets go of Spark. A second call does nothing."""
        if self._connection:
            try:
                if not self._state.history.is_written:
                    with self._lake() as lake:
                        self._state.flush(lake)
            except TrickleError as error:
                if not has_spark_ended(error):
                    raise
                _log.warning("The latest refreshes are missing from the history: %s.", error.cause)
            finally:
                self._let_go()

    def _let_go(self) -> None:
        atexit.unregister(self.close)
        self._connection = None
        self._opened.close()

    @staticmethod
    def _name(lake: Lake, table: str) -> TableName:
        name, parts = TableName.parse(table, lake.current_schema()), name_parts(table)
        if len(parts) == 3 and not name.catalog and lake.spark.catalog.currentCatalog() != SESSION_CATALOG:
            cause = f"{table} is in {SESSION_CATALOG}, and the default catalog is another"
            raise TrickleError(
                Code.INVALID_NAME, cause, "Make it the default, and name the other where it is meant."
            )
        return name

    def _names(self, lake: Lake, tables: Sequence[str]) -> list[TableName]:
        return [self._name(lake, table) for table in ([tables] if isinstance(tables, str) else tables or ())]

    @contextmanager
    def _on(self, table: str) -> Iterator[tuple[Lake, TableName]]:
        with self._lake() as lake:
            name = self._name(lake, table)
            try:
                yield lake, name
            except TrickleError as error:
                raise error.about(str(name)) from error.__cause__

    @contextmanager
    def _lake(self) -> Iterator[Lake]:
        if self._connection is None:
            raise TrickleError(Code.SPARK_UNAVAILABLE, "The engine is closed", "Call trickle.connect again.")
        connection = self._connection
        try:
            with deep_stack(), translated(), ExitStack() as lent:

                def session() -> SparkSession:
                    return lent.enter_context(connection.lent_session())

                yield Lake(session(), connection.shares_disk, session)
        except SparkError as error:
            raise error.explained(Code.SPARK_FAILED, "Mend what Spark names, and try again.") from error
