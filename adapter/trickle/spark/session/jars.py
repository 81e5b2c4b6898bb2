"""Delta's jars, which its Python package lacks: fetched once for each user."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from trickle.errors import Code, TrickleError
from trickle.spark.session import jvm
from trickle.spark.session.cache import cache_folder

_log = logging.getLogger("trickle")

#: Spark ships the rest of Delta's dependencies, in the versions that it needs.
_GROUPS = ("io.delta_", "io.unitycatalog_")
_REPOSITORY_SETTINGS = ("spark.jars.repositories", "spark.jars.ivySettings")


def delta_jars(user: Mapping[str, str], log: Path) -> list[Path]:
    """The jars that match the installed pyspark and delta-spark."""
    spark = ".".join(version("pyspark").split(".")[:2])
    artifact, release = f"delta-spark_{spark}_2.13", version("delta-spark")
    folder = cache_folder() / f"{artifact}-{release}"
    try:
        if not any(folder.glob("*.jar")):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not any(folder.glob("*.jar")):
                    _log.warning("Fetching the Delta Lake %s jars into %s, once", release, folder)
                    _fetch(f"io.delta:{artifact}:{release}", folder, user, log)
    except OSError as error:
        raise TrickleError(
            Code.SPARK_UNAVAILABLE,
            f"The Delta Lake jars cannot be stored in {folder}: {error.strerror}",
            "Set TRICKLE_CACHE_DIR to a folder that you can write to.",
        ) from error
    return sorted(folder.glob("*.jar"))


def _fetch(coordinate: str, folder: Path, user: Mapping[str, str], log: Path) -> None:
    """Spark's launcher resolves packages as it starts, through the user's mirrors and proxies."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        kept = (*_REPOSITORY_SETTINGS, "spark.driver.extraJavaOptions")
        conf = {key: user[key] for key in kept if key in user}
        try:
            jvm.stop(jvm.start({**conf, "spark.jars.packages": coordinate, "spark.jars.ivy": work}, log))
        except TrickleError as error:
            if error.code is Code.NO_JAVA:
                raise
            raise TrickleError(
                Code.SPARK_UNAVAILABLE,
                f"{coordinate} could not be fetched. {error.cause}",
                f"Check the network, or name a mirror with {' or '.join(_REPOSITORY_SETTINGS)} in "
                f"`spark_conf`; the whole output is in {log}.",
            ) from None
        fetched = Path(work, "jars")
        for jar in fetched.iterdir():
            if not jar.name.startswith(_GROUPS):
                jar.unlink()
        # One rename, so that an interrupted fetch leaves no half-filled folder.
        fetched.replace(folder)
