"""The public face. Each operation is written once, and returns records."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from pyspark.sql import SparkSession

from trickle.engine.controls import Controls
from trickle.engine.tables import Tables
from trickle.errors import Code, TrickleError
from trickle.spark.session import adopt_spark, open_spark


class Engine(Tables, Controls):
    """Creates, refreshes and describes stream tables. Any number of threads may share one."""


def check_state_schema(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w+", name):
        cause = f"`state_schema` cannot be {name!r}"
        raise TrickleError(Code.INVALID_CONFIG, cause, "Use letters, digits and underscores.")


def connect(
    warehouse: str | os.PathLike[str] | None = None,
    *,
    remote: str | None = None,
    master: str | None = None,
    spark: SparkSession | None = None,
    spark_conf: Mapping[str, object] | None = None,
    state_schema: str = "trickle",
) -> Engine:
    """An engine on an embedded Spark in `warehouse`, on a cluster, or on a session of the caller's."""
    check_state_schema(state_schema)
    if spark is None:
        return Engine(
            open_spark(warehouse=warehouse, master=master, remote=remote, spark_conf=spark_conf), state_schema
        )
    if any(each is not None for each in (warehouse, remote, master, spark_conf)):
        cause = "`spark` cannot be combined with `warehouse`, `remote`, `master` or `spark_conf`"
        raise TrickleError(Code.INVALID_CONFIG, cause, "A session that is handed in is used as it is.")
    return Engine(adopt_spark(spark), state_schema)
