"""A guest's way into its host's JVM, by py4j, so that its sessions are just like those of an embedded Spark.

Each guest has a gateway of its own. When that is shut down, the JVM lets go of all that the guest held.
"""

from __future__ import annotations

import os
import secrets
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from trickle.spark.hosting.wire import LOOPBACK
from trickle.spark.java import java


class Gateway:
    """The host's side. Its threads inherit the job tags of the thread that makes it."""

    def __init__(self, session: SparkSession) -> None:
        self.secret = secrets.token_hex(32)
        builder = java("py4j.ClientServer$ClientServerBuilder")(session._jsparkSession)
        builder.authToken(self.secret).javaPort(0).autoStartJavaServer(False)
        self._both = builder.javaAddress(java("java.net.InetAddress").getByName(LOOPBACK)).build()
        self._both.startServer()
        server = self._both.getJavaServer()
        self.port: int = server.getListeningPort()
        field = server.getClass().getSuperclass().getDeclaredField("connections")
        field.setAccessible(True)
        self._connections = field.get(server)

    @property
    def is_in_use(self) -> bool:
        """A connection lasts until its statement ends, even if the guest has been killed."""
        return not self._connections.isEmpty()

    def close(self) -> None:
        """This interrupts the threads of any connection that is left."""
        self._both.shutdown()


class _SharedContext(SparkContext):
    def stop(self) -> None:
        """It is the host's to stop. A Python model may well call `spark.stop()`."""


@contextmanager
def entered(port: int, secret: str, is_embedded: bool) -> Iterator[SparkSession]:
    """The guest's side: the session that the host has made for it."""
    way = {"PYSPARK_GATEWAY_PORT": str(port), "PYSPARK_GATEWAY_SECRET": secret}
    os.environ.update(way)
    try:
        gateway = launch_gateway()
    finally:
        for name in way:
            del os.environ[name]
    context = None
    try:
        SparkContext._ensure_initialized(gateway=gateway)
        theirs = gateway.jvm.JavaSparkContext(gateway.entry_point.sparkContext())
        context = _SharedContext(gateway=gateway, jsc=theirs, conf=SparkConf(_jconf=theirs.getConf()))
        if is_embedded:
            context.pythonExec = os.environ.get("PYSPARK_PYTHON", sys.executable)
        # A process's first session would otherwise become the default of the whole JVM.
        session = SparkSession._instantiatedSession = SparkSession._activeSession = object.__new__(
            SparkSession
        )
        SparkSession.__init__(session, context, gateway.entry_point)
        yield session
    finally:
        SparkSession._instantiatedSession = SparkSession._activeSession = None
        if context:
            shutil.rmtree(context._temp_dir, ignore_errors=True)
            # It takes half a second to notice.
            threading.Thread(target=context._accumulatorServer.shutdown, daemon=True).start()
        # Handles that are collected later would each try to reach the JVM.
        gateway._gateway_client.is_connected = False
        gateway.close()
