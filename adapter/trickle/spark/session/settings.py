"""The settings that a driver starts with. The user's own always win."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trickle.errors import Code, TrickleError
from trickle.spark.session.handover import quoted
from trickle.spark.session.warehouse import Warehouse

#: The folder in which the default warehouse lies, if not the current one.
HOME = "spark.trickle.home"

_DEFAULT_CATALOG = "spark.sql.defaultCatalog"
#: What Spark takes for a local master. With our settings, it would blame a misspelt one on a missing secret.
_LOCAL = re.compile(r"local(\[([0-9]+|\*)(\s*,\s*[0-9]+)?])?")
_GIB = 1 << 30
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

#: Settings that are lists, and their separators. The user's value is added to ours.
_LISTS = {
    "spark.driver.extraJavaOptions": " ",
    "spark.driver.extraClassPath": os.pathsep,
    "spark.jars": ",",
    "spark.sql.extensions": ",",
}

#: What a session starts with, wherever it runs. Each can be changed on a live session.
SQL_DEFAULTS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.sources.default": "delta",
    # Spark 4.0 has it off, and a table whose names need column mapping is built by a script.
    "spark.sql.scripting.enabled": "true",
}
#: For a driver that outlasts its commands. A worker that stays would run a module as it was before an edit.
OF_A_HOST = {"spark.python.worker.reuse": "false"}
METASTORE_URL = "spark.hadoop.javax.jdo.option.ConnectionURL"


@dataclass(frozen=True)
class Placement:
    """Where a driver keeps its files and runs its tasks."""

    warehouse: Warehouse
    master: str
    #: False when the folder is only our default; a cluster then keeps its tables where it always does.
    warehouse_given: bool = True
    #: The settings that decide which table a name means.
    catalogs: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(
        cls, warehouse: str | os.PathLike[str] | None, master: str | None, conf: Mapping[str, str]
    ) -> Placement:
        folder = Path(conf.get(HOME, "."), "warehouse") if warehouse is None else warehouse
        catalogs = {key: value for key, value in conf.items() if key.startswith("spark.sql.catalog.")}
        catalogs[_DEFAULT_CATALOG] = conf.get(_DEFAULT_CATALOG, "spark_catalog").lower()
        master = master or conf.get("spark.master", "local[*]")
        return cls(Warehouse.at(folder), master, warehouse is not None, catalogs)

    @property
    def embedded(self) -> bool:
        return _LOCAL.fullmatch(self.master) is not None


def as_text(spark_conf: Mapping[str, object]) -> dict[str, str]:
    """Settings as Spark reads them: YAML's `true` is not Python's `True`."""
    if not isinstance(spark_conf, Mapping):
        raise TrickleError(
            Code.INVALID_CONFIG,
            f"`spark_conf` is a {type(spark_conf).__name__}, but must be a mapping",
            "Write it as {spark.driver.memory: 8g}.",
        )
    for key, value in spark_conf.items():
        if not isinstance(value, str | int | float | os.PathLike):
            raise TrickleError(
                Code.INVALID_CONFIG,
                f"The value of {key} in `spark_conf` is not text, a number or a boolean",
                "Give each setting one plain value.",
            )
    return {
        str(key): str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in spark_conf.items()
    }


def driver_settings(
    placement: Placement, jars: Sequence[Path], java_options: Sequence[str], user: Mapping[str, str]
) -> dict[str, str]:
    """Everything that a new driver is started with."""
    warehouse = placement.warehouse
    options = [
        f"-Dderby.system.home={warehouse.private}",
        f"-Djava.io.tmpdir={warehouse.scratch}",
        f"-XX:ErrorFile={warehouse.crashes / 'jvm-crash.log'}",
        "-Duser.timezone=UTC",
        # Spark's hot code outgrows the default of 240 MB, and is then thrown away and compiled again.
        "-XX:ReservedCodeCacheSize=512m",
        # Each step up from the default of 21 MB would cost a full collection.
        "-XX:MetaspaceSize=256m",
        # Spark puts a whole pipeline into one method, which Java would interpret once it passes 8,000 bytes.
        "-XX:-DontCompileHugeMethods",
        *java_options,
    ]
    # The JVM refuses to start with two collectors.
    if "GC" not in user.get("spark.driver.extraJavaOptions", ""):
        options.append("-XX:+UseParallelGC")
    ours = {
        **SQL_DEFAULTS,
        "spark.app.name": "dbt-trickle",
        "spark.driver.memory": f"{heap_gib(_machine_bytes())}g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": " ".join(map(quoted, options)),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.catalogImplementation": "hive",
        "spark.ui.showConsoleProgress": "false",
    }
    if user.get(METASTORE_URL, "jdbc:derby:").startswith("jdbc:derby:"):
        # An interrupt, as from a client that cancels, closes Derby's connection. A pool never gets that one
        # back, and after ten every thread waits for it.
        ours["spark.hadoop.datanucleus.connectionPoolingType"] = "None"
    if placement.embedded or placement.warehouse_given:
        ours["spark.sql.warehouse.dir"] = str(warehouse.root)
    if placement.embedded:
        ours |= _one_machine(warehouse)
    else:
        ours["spark.jars"] = ",".join(jar.as_uri() for jar in jars)
    added = {key: ours[key] + _LISTS[key] + user[key] for key in _LISTS if key in ours and user.get(key)}
    if ours["spark.sql.extensions"] in user.get("spark.sql.extensions", ""):
        del added["spark.sql.extensions"]
    return {**ours, **user, **added, "spark.master": placement.master}


def heap_gib(machine_bytes: int) -> int:
    """Half the machine, leaving the rest to Python and the page cache; at most 31 keeps pointers short."""
    return max(1, min(31, machine_bytes // 2 // _GIB))


def _one_machine(warehouse: Warehouse) -> dict[str, str]:
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # Even there, any user of the machine could reach the driver's ports. Spark makes the secret itself.
        "spark.authenticate": "true",
        "spark.ui.enabled": "false",
        "spark.local.dir": str(warehouse.scratch),
        "spark.hadoop.hive.exec.scratchdir": str(warehouse.scratch / "hive"),
        # Delta's log has the real columns. The metastore would refuse those of a table once converted.
        "spark.hadoop.hive.metastore.disallow.incompatible.col.type.changes": "false",
        "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
        "spark.databricks.delta.snapshotPartitions": "1",
        # VACUUM lists a folder in this many tasks, by default 10,000, however few files it has.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(2 * (os.cpu_count() or 1)),
        # Each broadcast, sort and aggregate takes a page at least, by default of up to 64 MB.
        "spark.buffer.pageSize": "4m",
        # Delta's own steps outnumber the default of 100, and would be compiled again for each statement.
        "spark.sql.codegen.cache.maxEntries": "2000",
        # With no UI, nobody reads the plan texts and job records that are kept for it.
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.ui.retainedExecutions": "200",
        "spark.ui.retainedJobs": "200",
        "spark.ui.retainedStages": "200",
        # Artifact isolation gives each session a class loader, and so an empty cache of generated code.
        "spark.sql.artifact.isolation.enabled": "false",
    }


def _machine_bytes() -> int:
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for limit in map(Path, _CGROUP_LIMITS):
        if limit.is_file() and (text := limit.read_text().strip()).isdigit():
            sizes.append(int(text))
    return min(sizes)
