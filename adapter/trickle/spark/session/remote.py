"""A session on a Spark Connect server."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, cast
from weakref import WeakSet

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from trickle.errors import Code, TrickleError
from trickle.spark.session.releases import check_server, clone_of
from trickle.spark.session.settings import SQL_DEFAULTS

_SECONDS_TO_ANSWER = 10
_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"

_open: list[SparkSession] = []
_cloners: WeakSet[RemoteClones] = WeakSet()


def without_secrets(url: str) -> str:
    """`sc://host:port`, without any part in which a token may stand."""
    return re.sub(r"^(\w+://)?(?:[^/;?]*@)?([^/;?]*).*", r"\1\2", url, flags=re.DOTALL)


@contextmanager
def remote_session(url: str, conf: Mapping[str, str], patient: bool = True) -> Iterator[SparkSession]:
    """A `patient` one waits ten minutes for a server that has gone to come back at the same address."""
    _require_answer(url)
    # The program may have a remote session of its own.
    was_remote = _CONNECT_MODE in os.environ and not _open
    session = SparkSession.builder.remote(url).create()
    _open.append(session)
    if not patient:
        from pyspark.sql.connect.client.retries import DefaultPolicy

        session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    try:
        _configure(session, url, {**SQL_DEFAULTS, **conf})
        yield session
    finally:
        _open.remove(session)
        session.stop()
        # By this variable `pyspark.sql.functions` chooses its Connect form, and an embedded Spark is refused.
        if _open:
            os.environ[_CONNECT_MODE] = "1"
        elif not was_remote:
            os.environ.pop(_CONNECT_MODE, None)


class RemoteClones:
    """Copies of a Spark Connect session, each a session of its own on the server."""

    def __init__(self) -> None:
        self._alive: WeakSet[Any] = WeakSet()
        _cloners.add(self)

    @staticmethod
    def interrupt_all() -> None:
        """Those of every connection in this process. The server interrupts one session at a time."""
        for clone in [clone for cloner in list(_cloners) for clone in list(cloner._alive)]:
            with suppress(PySparkException):
                clone.interruptAll()

    def of(self, original: Any) -> SparkSession:
        import grpc

        try:
            clone = clone_of(original)
        except (grpc.RpcError, PySparkException) as error:
            cause = error.details() if hasattr(error, "details") else str(error)
            hint = "Check that the server is running, and connect again."
            raise TrickleError(
                Code.SPARK_UNAVAILABLE, f"The Spark Connect session is gone: {cause}", hint
            ) from None
        clone.client.set_retry_policies(original.client.get_retry_policies())
        execute = clone.client.execute_command

        def execute_for_clone(*args: Any, **options: Any) -> Any:
            # pyspark ties a checkpoint to the active session, whichever session made it.
            result = execute(*args, **options)
            if (checkpoint := result[1].get("checkpoint_command_result")) is not None:
                checkpoint._session = checkpoint._plan._spark_session = clone
            return result

        clone.client.execute_command = execute_for_clone
        self._alive.add(clone)
        return cast(SparkSession, clone)

    def release(self, clone: Any) -> None:
        """Left alone, the server would keep the session and its checkpoints for an hour."""
        if clone not in self._alive:
            return
        self._alive.discard(clone)
        with suppress(PySparkException):
            clone.client.release_session()
        clone.client.close()

    def close(self) -> None:
        """An open client would go on calling the server as its checkpoints are collected."""
        for clone in list(self._alive):
            self.release(clone)


def _require_answer(url: str) -> None:
    """The client alone would retry a dead address for ten minutes."""
    try:
        import grpc
        from pyspark.sql.connect.client import DefaultChannelBuilder
    except ImportError as error:
        raise TrickleError(
            Code.SPARK_UNAVAILABLE,
            f"Spark Connect's client is not installed: {error}",
            "Install it with `pip install 'pyspark[connect]'`.",
        ) from None
    try:
        address = DefaultChannelBuilder(url)
    except (PySparkException, ValueError):
        # pyspark's message would repeat the token.
        raise TrickleError(
            Code.INVALID_CONFIG,
            f"`remote` ({without_secrets(url)}) is not a Spark Connect URL",
            "Write it as sc://host:15002, or with a token as sc://host:15002/;token=TOKEN.",
        ) from None
    with address.toChannel() as channel:
        try:
            grpc.channel_ready_future(channel).result(timeout=_SECONDS_TO_ANSWER)
        except grpc.FutureTimeoutError:
            raise _unavailable(url, "it does not answer") from None


def _configure(session: SparkSession, url: str, conf: Mapping[str, str]) -> None:
    try:
        check_server(without_secrets(url), session.version)
        for key, value in conf.items():
            session.conf.set(key, value)
    except PySparkException as error:
        raise _unavailable(url, " ".join(str(error).partition("JVM stacktrace")[0].split())) from None


def _unavailable(url: str, cause: str) -> TrickleError:
    return TrickleError(
        Code.SPARK_UNAVAILABLE,
        f"No session on the Spark Connect server {without_secrets(url)}: {cause}",
        "Check that it is running, and check `remote` and `spark_conf`.",
    )
