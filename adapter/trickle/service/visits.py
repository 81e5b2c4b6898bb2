"""What a host gives each guest: a session with its settings, engines on that, and a gateway."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark.sql import SparkSession

from trickle.engine import Engine, check_state_schema
from trickle.errors import Code, TrickleError
from trickle.service import host
from trickle.spark.failures import SparkError, translated
from trickle.spark.hosting.gateway import Gateway
from trickle.spark.session import Connection
from trickle.state.state import State

#: Closing a gateway interrupts its threads, so they get this long to end by themselves.
_SECONDS_TO_LET_GO = 120


class Visits:
    """They share the state of each state schema, so that it is read once."""

    def __init__(
        self,
        own: Connection,
        session_for: Callable[[Mapping[str, str]], SparkSession],
        state: State | None = None,
    ) -> None:
        """`session_for` is given a guest's settings. `state` is that of the host's own engine."""
        self.own, self.session_for = own, session_for
        self._states = {state.schema: state} if state else {}
        self._lock = threading.Lock()

    def __call__(self, conf: Mapping[str, str], after: Callable[[], None] = lambda: None) -> _Visit:
        return _Visit(self, conf, after)

    def engine(self, connection: Connection, state_schema: str) -> Engine:
        check_state_schema(state_schema)
        with self._lock:
            engine = Engine(connection, state_schema, self._states.get(state_schema.lower()))
            self._states[state_schema.lower()] = engine._state
        return engine

    def write_history(self) -> None:
        """That of calls which ended after their guests had gone."""
        for schema in list(self._states):
            self.engine(Connection(self.own.spark, self.own.warehouse), schema).close()


class _GuestConnection(Connection):
    def __init__(self, spark: SparkSession, warehouse: Path | None, is_over: threading.Event) -> None:
        super().__init__(spark, warehouse)
        self._is_over = is_over

    def new_session(self) -> SparkSession:
        """A call over many tables would otherwise go on to the last."""
        if self._is_over.is_set():
            raise TrickleError(Code.SPARK_UNAVAILABLE, "The command that asked has ended", "Run it again.")
        return super().new_session()


class _Visit:
    def __init__(self, visits: Visits, conf: Mapping[str, str], after: Callable[[], None]) -> None:
        self._visits, self._conf, self._after = visits, conf, after
        self._context, self._tag = visits.own.spark.sparkContext, f"guest-{uuid.uuid4().hex}"
        self._lock, self._is_over = threading.RLock(), threading.Event()
        self._session: SparkSession | None = None
        self._engines: dict[str, Engine] = {}
        self._gateway: Gateway | None = None

    def engine(self, state_schema: str) -> Engine:
        with self._lock:
            engine = self._engines.get(state_schema)
            if engine is None or engine._connection is None:
                connection = _GuestConnection(self._own_session(), self._visits.own.warehouse, self._is_over)
                engine = self._engines[state_schema] = self._visits.engine(connection, state_schema)
            return engine

    def gateway(self) -> tuple[int, str]:
        def opened(session: SparkSession) -> Gateway:
            self._context.addJobTag(self._tag)
            return Gateway(session)

        # Its threads inherit from this one, so it must be one that has worked for nobody else.
        with self._lock, ThreadPoolExecutor(1) as fresh:
            self._gateway = self._gateway or fresh.submit(opened, self._own_session()).result()
            return self._gateway.port, self._gateway.secret

    @contextmanager
    def tagged(self, tag: str) -> Iterator[None]:
        try:
            with translated():
                self._context.clearJobTags()
                for each in (self._tag, tag):
                    self._context.addJobTag(each)
                yield
        except SparkError as error:
            raise error.explained(Code.SPARK_FAILED, "Mend what Spark names, and try again.") from error

    def cancel(self, tag: str | None = None) -> None:
        """This interrupts no thread of the driver."""
        # A Spark that has ended runs none.
        with suppress(SparkError), translated():
            self._context.cancelJobsWithTag(tag or self._tag)

    def end(self, has_calls: Callable[[], bool]) -> None:
        self._is_over.set()
        left, cancel_at = time.monotonic(), 0.0
        while has_calls() or (
            self._gateway and self._gateway.is_in_use and time.monotonic() < left + _SECONDS_TO_LET_GO
        ):
            if time.monotonic() >= cancel_at:
                self.cancel()
                cancel_at = time.monotonic() + host.CANCEL_AGAIN_SECONDS
            time.sleep(0.05)
        if self._gateway:
            self._gateway.close()
        for engine in self._engines.values():
            engine._let_go()
        self._after()

    def tidy(self, is_last: bool) -> None:
        """A cached read would give the next command old rows."""
        shared = self._visits.own.spark._jsparkSession.sharedState()
        shared.cacheManager().clearCache()
        if is_last:
            shared.globalTempViewManager().clear()

    def _own_session(self) -> SparkSession:
        self._session = self._session or self._visits.session_for(self._conf)
        return self._session
