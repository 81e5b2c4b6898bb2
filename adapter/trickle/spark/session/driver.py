"""This process's Spark driver. A process can run only one, so connections share it by count."""

from __future__ import annotations

import logging
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from trickle.errors import Code, TrickleError
from trickle.spark.failures import SparkError, translated
from trickle.spark.hosting import address
from trickle.spark.hosting.gateway import entered
from trickle.spark.hosting.guest import Guest
from trickle.spark.hosting.lifetime import is_at_a_terminal
from trickle.spark.hosting.reach import dismiss, reach
from trickle.spark.session import hadoop, jvm, server
from trickle.spark.session.cache import cache_folder
from trickle.spark.session.class_archive import ClassArchive
from trickle.spark.session.jars import delta_jars
from trickle.spark.session.metastore import set_aside_unmade
from trickle.spark.session.noise import errors_logged_to
from trickle.spark.session.relocation import follow_move
from trickle.spark.session.settings import Placement, driver_settings

_log = logging.getLogger("trickle")


@dataclass
class _Driver:
    placement: Placement
    #: Never handed out, so that no connection sees another's settings.
    root: SparkSession
    user_conf: Mapping[str, str]
    shutdown: ExitStack
    users: int = 0
    #: Where the JVM is another process's.
    guest: Guest | None = None


_lock = threading.RLock()
_running: _Driver | None = None


def acquire(
    placement: Placement, conf: Mapping[str, str], keep_seconds: int | None = None, joins_server: bool = False
) -> SparkSession:
    """A session of its own on the driver for `placement`. Each call needs one `release`.

    That is a kept Spark's if one fits, or can be started for `keep_seconds`. Raises `ServedError` where
    another process serves the warehouse, and is to be reached over Spark Connect.
    """
    global _running
    with _lock:
        if _running is None:
            _require_no_context()
            guest = reach(placement, conf, keep_seconds, joins_server)
            _running = _join(placement, conf, guest) if guest else _start(placement, conf)
        elif (_running.placement.warehouse, _running.placement.embedded) != (
            placement.warehouse,
            placement.embedded,
        ):
            raise TrickleError(
                Code.SPARK_UNAVAILABLE,
                f"This process already runs Spark on {_running.placement.warehouse.root} "
                f"({_running.placement.master})",
                "Close that connection first, or use another process.",
            )
        _running.users += 1
        try:
            with _reported(placement.warehouse.log):
                return _session(_running, conf)
        except BaseException:
            release()
            raise


def hosted() -> tuple[Guest, Mapping[str, str]] | None:
    """If the driver is another process's: this one as its guest, and the settings that it joined with."""
    return (_running.guest, _running.user_conf) if _running and _running.guest else None


def release() -> None:
    global _running
    with _lock:
        if _running is not None:
            _running.users -= 1
            if _running.users == 0:
                stopping, _running = _running, None
                stopping.shutdown.close()


def _session(driver: _Driver, conf: Mapping[str, str]) -> SparkSession:
    root = driver.root
    # A host has given the guest's settings to the session, and not to the context.
    session = (
        SparkSession(root.sparkContext, root._jsparkSession.cloneSession())
        if driver.guest
        else root.newSession()
    )
    for key, value in conf.items():
        if driver.user_conf.get(key) == value:
            continue
        # Delta's settings, and any that Spark does not know, are settable but not listed as modifiable.
        try:
            session.conf.set(key, value)
        except PySparkException as error:
            if not (error.getCondition() or "").startswith("CANNOT_MODIFY"):
                raise
            _log.warning("%s is ignored: this process has already started Spark", key)
    return session


def _require_no_context() -> None:
    if SparkContext._active_spark_context is not None:
        raise TrickleError(
            Code.SPARK_UNAVAILABLE,
            "This process already runs a Spark session of its own",
            "Hand it in with `trickle.connect(spark=...)`, or stop it first.",
        )


def _join(placement: Placement, conf: Mapping[str, str], guest: Guest) -> _Driver:
    with ExitStack() as shutdown:
        shutdown.callback(guest.close)
        shutdown.enter_context(errors_logged_to(placement.warehouse.log))
        shutdown.callback(_forget_jvm)
        _forget_jvm()
        with _reported(placement.warehouse.log), _interrupt_handler_kept():
            root = shutdown.enter_context(entered(*guest.gateway(), placement.embedded))
        return _Driver(placement, root, conf, shutdown.pop_all(), guest=guest)


def _start(placement: Placement, conf: Mapping[str, str]) -> _Driver:
    warehouse = placement.warehouse

    def check() -> None:
        """A server keeps the warehouse until it is stopped, also one that starts while this process waits."""
        if server.address(placement):
            raise server.ServedError
        if kept := address.kept(warehouse, waits=False):
            dismiss(kept)

    check()
    java = jvm.find_java()
    with ExitStack() as shutdown:
        shutdown.callback(warehouse.occupy(check).release)
        shutdown.callback(shutil.rmtree, warehouse.scratch, ignore_errors=True)
        shutdown.enter_context(errors_logged_to(warehouse.log))
        jars = delta_jars(conf, warehouse.log)
        archive = ClassArchive.of(cache_folder(), java, jars, warehouse.scratch)
        options = archive.java_options(warehouse.root in address.keeping or is_at_a_terminal())
        settings = driver_settings(placement, jars, options, conf)
        gateway = jvm.start(settings, warehouse.log)
        shutdown.callback(archive.learn, gateway.jvm.System.getProperty("java.class.path"))
        shutdown.callback(jvm.stop, gateway)
        # pyspark keeps its first JVM for the life of the process, even after a stop.
        shutdown.callback(_forget_jvm)
        _forget_jvm()
        SparkContext._ensure_initialized(gateway=gateway)
        try:
            with translated():
                set_aside_unmade(warehouse)
                follow_move(gateway.jvm, warehouse, settings)
        except (SparkError, OSError) as error:
            raise TrickleError(
                Code.SPARK_UNAVAILABLE,
                f"The metastore of {warehouse.root} cannot be opened: {error}",
                "Check that it is whole, that it can be written, and that no other program has it open.",
            ) from None
        with _reported(warehouse.log), _interrupt_handler_kept():
            context = SparkContext(conf=SparkConf().setAll(list(settings.items())))
            shutdown.callback(_stop, context)
            if placement.embedded:
                context.pythonExec = os.environ.get("PYSPARK_PYTHON", sys.executable)
                hadoop.speed_up(context)
            root = SparkSession(context)
            shutdown.callback(_stop, root)
        return _Driver(placement, root, conf, shutdown.pop_all())


def _stop(spark: SparkContext | SparkSession) -> None:
    # A JVM that has died must not keep the warehouse locked.
    with suppress(Py4JError, OSError):
        spark.stop()


def _forget_jvm() -> None:
    SparkContext._gateway = None
    SparkContext._jvm = None
    SparkContext._active_spark_context = None


@contextmanager
def _interrupt_handler_kept() -> Iterator[None]:
    """pyspark installs a Ctrl-C handler that fails once its context has stopped."""
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if before is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, before)


@contextmanager
def _reported(log: Path) -> Iterator[None]:
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
        raise TrickleError(
            Code.SPARK_UNAVAILABLE,
            f"Spark did not start: {str(cause).partition(chr(10))[0]}",
            f"Check `master` and `spark_conf`; the whole output is in {log}.",
        ) from None
