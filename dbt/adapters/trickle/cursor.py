"""A Spark session with the small part of Python's database API that dbt uses."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import TimestampType

from trickle.spark.progress import progress_shown
from trickle.spark.schemas import type_sql
from trickle.spark.session import Connection
from trickle.syntax.statements import statements

#: Long enough for a cancelled refresh to clear up after itself.
CANCEL_AGAIN_SECONDS = 10.0


class Handle:
    """One dbt connection. Its settings and temporary views are its own."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._spark: SparkSession | None = None
        #: Spark Connect frees a checkpoint with its last frame, even while a view reads it.
        self.checkpoints: list[DataFrame] = []
        self._closed = threading.Event()

    @property
    def spark(self) -> SparkSession:
        """Made at first use: a stream table without hooks never needs it."""
        if self._spark is None:
            self._spark = self._connection.new_session()
        return self._spark

    def cursor(self) -> Cursor:
        return Cursor(self.spark)

    def close(self) -> None:
        self._closed.set()
        self.checkpoints.clear()
        if self._spark is not None:
            self._connection.give_back(self._spark)

    def cancel(self) -> None:
        # dbt cancels only when it gives up the whole run, so the engine's jobs are to end too.
        self._connection.cancel_all()
        threading.Thread(target=self._keep_cancelling, name="cancel", daemon=True).start()

    def _keep_cancelling(self) -> None:
        """A model that was between two jobs goes on to the next, and dbt waits for it."""
        while not self._closed.wait(CANCEL_AGAIN_SECONDS):
            self._connection.cancel_all()


class Cursor:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._rows: list[tuple[Any, ...]] = []
        self.description: list[tuple[Any, ...]] = []
        self.rows_affected: int | None = None

    def execute(self, sql: str, bindings: Sequence[Any] | None = None) -> None:
        """Run `sql` to its end: Spark would not start a SELECT whose rows nobody asks for."""
        with progress_shown(self._spark, "A statement"):
            if bindings:
                frame = self._spark.sql(sql % (("?",) * len(bindings)), args=list(bindings))
            else:
                *before, last = statements(sql)
                for statement in before:
                    self._spark.sql(statement).collect()
                frame = self._spark.sql(last)
            columns = frame.schema.fields
            rows = frame.collect() if columns else []
        instants = [isinstance(column.dataType, TimestampType) for column in columns]
        self._rows = [
            tuple(_in_utc(value) if instant else value for value, instant in zip(row, instants, strict=True))
            for row in rows
        ]
        self.description = [
            (column.name, type_sql(column.dataType), None, None, None, None, column.nullable)
            for column in columns
        ]
        counted = rows and columns[0].name == "num_affected_rows"
        self.rows_affected = rows[0][0] if counted else None

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self.fetchmany(len(self._rows))

    def fetchmany(self, size: int) -> list[tuple[Any, ...]]:
        taken, self._rows = self._rows[:size], self._rows[size:]
        return taken

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self.fetchmany(1)), None)


def _in_utc(instant: datetime | None) -> datetime | None:
    """pyspark gives the time on this machine's clock; dbt reads a time without a zone as UTC."""
    return instant and instant.astimezone(UTC).replace(tzinfo=None)
