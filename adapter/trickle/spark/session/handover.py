"""Hands settings to Spark's launcher in files. Every user of the machine can read a command line."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from trickle.errors import Code, TrickleError

#: The one way to give the launcher an argument through pyspark.
_ARGUMENTS = "PYSPARK_SUBMIT_ARGS"
#: Either reads our file on top of the cluster's `spark-defaults.conf`.
_FILE_OPTION = (
    ["--load-spark-defaults", "--properties-file"]
    if version("pyspark").startswith(("4.0.", "4.1."))
    else ["--extra-properties-file"]
)
#: The launcher copies these to Java's command line.
_JAVA_OPTIONS = ("spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions")


@contextmanager
def handed_over(conf: Mapping[str, str]) -> Iterator[None]:
    """To a JVM that starts inside. The files are this user's alone, and last no longer than the start."""
    with tempfile.TemporaryDirectory(prefix="trickle-") as folder:
        options = {key: _by_file(key, conf[key], Path(folder, key)) for key in _JAVA_OPTIONS if key in conf}
        file = Path(folder, "spark.properties")
        file.write_text("".join(f"{_escaped(k)}={_escaped(v)}\n" for k, v in {**conf, **options}.items()))
        before = os.environ.get(_ARGUMENTS)
        ours = shlex.join([*_FILE_OPTION, str(file)])
        os.environ[_ARGUMENTS] = f"{ours} {before or 'pyspark-shell'}"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_ARGUMENTS]
            else:
                os.environ[_ARGUMENTS] = before


def quoted(option: str) -> str:
    """One word, both as Spark's launcher splits Java's options and as Java reads a file of them."""
    return '"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _by_file(key: str, options: str, file: Path) -> str:
    """Java reads further arguments from `@file`."""
    try:
        words = shlex.split(options)
    except ValueError as error:
        raise TrickleError(
            Code.INVALID_CONFIG, f"{key} cannot be read: {error}", "Correct it in `spark_conf`."
        ) from None
    file.write_bytes(os.fsencode("\n".join(map(quoted, words))))
    # The launcher must see a heap size to refuse it, and to name the setting for that.
    return " ".join(map(quoted, [f"@{file}", *(word for word in words if word.startswith("-Xmx"))]))


def _escaped(text: str) -> str:
    """As a Java properties file has it, where any UTF-16 unit may be written by its number."""
    return "".join(f"\\u{unit}" for unit in text.encode("utf-16-be").hex(" ", 2).split())
