"""The one way in to Spark, wherever it runs."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

from trickle.errors import Code, TrickleError
from trickle.spark.hosting.guest import Guest
from trickle.spark.meaning import RARE, WATCHED
from trickle.spark.session import driver, server
from trickle.spark.session.leftovers import sweeper
from trickle.spark.session.noise import errors_logged_to
from trickle.spark.session.remote import RemoteClones, remote_session
from trickle.spark.session.settings import SQL_DEFAULTS, Placement, as_text

_log = logging.getLogger(__name__)

#: These decide results too, so a client of a running server has its own, and never the server's.
_OF_RESULTS = (
    "spark.sql.sources.default",
    "spark.sql.sources.partitionOverwriteMode",
    "spark.sql.files.ignore",
)
#: Other settings that it can still choose.
_OF_A_SESSION = (
    "spark.sql.session.",
    "spark.sql.shuffle.",
    "spark.sql.adaptive.",
    "spark.databricks.delta.",
)
_SERVER_S_OWN = "spark.trickle.server.ownSettings"


class Connection:
    """A Spark session, and the means to make more like it."""

    def __init__(
        self, spark: SparkSession, warehouse: Path | None, release: Callable[[], None] | None = None
    ) -> None:
        self.spark = spark
        #: The folder that holds the tables; None unless Spark is embedded.
        self.warehouse = warehouse
        self._release = release
        self._remote_clones = RemoteClones()
        #: Makes a new remote session in place of one that the server has lost.
        self.reopen: Callable[[], SparkSession] | None = None
        self._reopening = threading.Lock()
        #: Where another process runs the driver, and can run an engine with this connection's settings.
        self.guest: Guest | None = None

    def new_session(self) -> SparkSession:
        """A copy of `spark` as it is now. Later settings and temporary views of one miss the other."""
        if not isinstance(self.spark, SparkSession):
            return self._remote_clone()
        # `newSession` would lose the settings and functions that were given to `spark` after its start.
        return SparkSession(self.spark.sparkContext, self.spark._jsparkSession.cloneSession())

    @contextmanager
    def lent_session(self) -> Iterator[SparkSession]:
        """A `new_session` for one operation."""
        session = self.new_session()
        try:
            yield session
        finally:
            self.give_back(session)

    def give_back(self, session: SparkSession) -> None:
        """To be called when a `new_session` is no longer needed."""
        if isinstance(session, SparkSession):
            sweeper.sweep_if_due()
        else:
            self._remote_clones.release(session)

    def cancel_all(self) -> None:
        """Cancels the jobs that this process runs, through any connection."""
        if hosted := driver.hosted():
            hosted[0].cancel()
        elif isinstance(self.spark, SparkSession):
            # A JVM that has died runs none.
            with suppress(Py4JError, ConnectionError):
                self.spark.sparkContext.cancelAllJobs()
        else:
            RemoteClones.interrupt_all()

    def _remote_clone(self) -> SparkSession:
        """A server forgets a session when it restarts, and after an hour without a call."""
        with self._reopening:
            try:
                return self._remote_clones.of(self.spark)
            except TrickleError:
                if self.reopen is None:
                    raise
            self.spark = self.reopen()
            _log.warning("The server had lost the session. The new one has only the profile's settings.")
            return self._remote_clones.of(self.spark)

    @property
    def shares_disk(self) -> bool:
        """Whether the driver runs on this machine."""
        return isinstance(self.spark, SparkSession) or self.warehouse is not None

    def close(self) -> None:
        """Give up this connection's share of Spark. A second call does nothing."""
        self._remote_clones.close()
        release, self._release = self._release, None
        if release:
            release()


def open_spark(
    *,
    warehouse: str | os.PathLike[str] | None = None,
    master: str | None = None,
    remote: str | None = None,
    spark_conf: Mapping[str, object] | None = None,
    keep_seconds: int | None = None,
    is_brief: bool = False,
) -> Connection:
    """Start Spark, or share the driver that runs on the same warehouse: here, kept, or in `trickle serve`.

    A connection that `is_brief` need not outlast a restart of the server, and so can enter its JVM.
    """
    conf = as_text(spark_conf or {})
    if remote is not None:
        if master is not None or warehouse is not None:
            raise TrickleError(
                Code.INVALID_CONFIG,
                "`remote` cannot be combined with `master` or `warehouse`",
                "A Spark Connect server has its own; set only `remote`.",
            )
        return _remote(partial(remote_session, remote, conf), None)

    placement = Placement.of(warehouse, master, conf)
    embedded_at = placement.warehouse.root if placement.embedded else None
    # A process that has a Spark Connect session can have no other kind.
    joins_server = is_brief and "SPARK_CONNECT_MODE_ENABLED" not in os.environ
    try:
        session = driver.acquire(placement, conf, keep_seconds, joins_server)
    except server.ServedError:
        return _remote(partial(_attached, placement, _of_a_session(conf)), embedded_at)
    connection = Connection(session, embedded_at, driver.release)
    if (hosted := driver.hosted()) and hosted[1] == conf:
        connection.guest = hosted[0]
    return connection


def session_for_client(own: SparkSession, conf: Mapping[str, str]) -> SparkSession:
    """In `trickle serve`: one like that of a client which comes over Spark Connect."""
    session, settable = own.newSession(), _of_a_session(conf)
    for key, value in {**SQL_DEFAULTS, **settable}.items():
        session.conf.set(key, value)
    _unset_other_meanings(session, settable)
    return session


def withheld_from_clients(conf: Mapping[str, str]) -> dict[str, str]:
    """The setting by which a server lists those of its profile that no client is to inherit."""
    return {_SERVER_S_OWN: ",".join(filter(_decides_results, conf.keys() - SQL_DEFAULTS.keys()))}


def _decides_results(key: str) -> bool:
    return bool(key.startswith(_OF_RESULTS) or RARE.match(key) or WATCHED.match(key))


def _of_a_session(conf: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value for key, value in conf.items() if key.startswith(_OF_A_SESSION) or _decides_results(key)
    }


def _unset_other_meanings(session: SparkSession, conf: Mapping[str, str]) -> None:
    for key in (session.conf.get(_SERVER_S_OWN, "") or "").split(","):
        if key and key not in conf and session.conf.isModifiable(key):
            session.conf.unset(key)


@contextmanager
def _attached(placement: Placement, conf: Mapping[str, str]) -> Iterator[SparkSession]:
    """A session of `trickle serve`, which has another port and token after each start."""
    url = server.address(placement)
    if url is None:
        cause = f"`trickle serve` no longer runs on {placement.warehouse.root}"
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, "Start it again.")
    with remote_session(url, conf, patient=False) as session:
        _unset_other_meanings(session, conf)
        yield session


def _remote(
    session: Callable[[], AbstractContextManager[SparkSession]], warehouse: Path | None
) -> Connection:
    with ExitStack() as shutdown:
        shutdown.enter_context(errors_logged_to(None))
        first = shutdown.enter_context(session())
        opened = shutdown.pop_all()
    connection = Connection(first, warehouse, opened.close)
    connection.reopen = lambda: opened.enter_context(session())
    return connection


def adopt_spark(spark: SparkSession) -> Connection:
    """Work through the caller's session, which is never altered and never stopped."""
    return Connection(spark, None)
