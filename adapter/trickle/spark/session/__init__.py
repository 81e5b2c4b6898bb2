"""Spark sessions: embedded in this process, on a classic cluster, or over Spark Connect."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trickle.spark.session.connection import Connection, adopt_spark, open_spark

__all__ = ["Connection", "adopt_spark", "open_spark"]


def __getattr__(name: str) -> object:
    """PySpark is loaded at first use, since a command that only finds a running Spark needs none of it."""
    if name in __all__:
        from trickle.spark.session import connection

        return getattr(connection, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
