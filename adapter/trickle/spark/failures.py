"""Spark's errors, without their Java stacks, and sorted by what can be done about them."""

from __future__ import annotations

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from py4j.protocol import Py4JError, Py4JJavaError, Py4JNetworkError
from pyspark import SparkContext
from pyspark.errors import AnalysisException, PySparkException
from pyspark.errors.exceptions.captured import CapturedException

from trickle.errors import Code, TrickleError
from trickle.spark.faults import Fault, fault_of
from trickle.storage.values import StorageError

#: Where Spark's message ends, and its stack or its print of the plan begins.
_APPENDIX = re.compile(
    r"\n\s*JVM stacktrace:|\n\s+at [\w$./]+\(|\nDriver stacktrace:|;\n'?[A-Z]\w+|\n+== SQL"
)
_CAUSED_BY = re.compile(r"^Caused by: ", re.MULTILINE)
_JAVA_CLASS = re.compile(r"\b(?:[a-z0-9]+\.){2,}[\w$]+(?:Exception|Error)\w*: ")
_CONDITION = re.compile(r"\[([A-Z][A-Z_0-9.]+)\]")
#: A JDBC driver may quote its URL.
_LOGIN = re.compile(
    r"(?i)(?:(?<=password=)|(?<=[?&;:]pwd=))[^&;\s]+|(?<=://)[^/\s@:]+:[^/\s@]+(?=@)|(?<=:thin:)[^\s@]+(?=@)"
)
_JAVA_ENDED = "Spark's Java process has ended"

_HINTS = {
    Fault.PASSING: "Check the cluster, the network and the storage, and try again.",
    Fault.SESSION_LOST: "The Spark Connect server has lost the session. Try again.",
    Fault.SPARK_ENDED: (
        "Run the command again, or close the engine and connect again. "
        "The usual cause is a lack of memory: see spark.driver.memory, and Spark's log."
    ),
    Fault.CANCELLED: "It was cancelled. Try again.",
    Fault.DISK_FULL: "Free some space where the tables and Spark's temporary files lie, and try again.",
    Fault.OUT_OF_MEMORY: "Raise spark.driver.memory, or spark.executor.memory on a cluster, and try again.",
    Fault.DENIED: "Give Spark access to what it names, and try again.",
}
_OUTAGES = (Fault.SESSION_LOST, Fault.SPARK_ENDED)


class SparkError(StorageError):
    def __init__(self, error: Exception) -> None:
        self.fault, cause = _examined(error)
        super().__init__(_LOGIN.sub("*****", cause))
        self.condition = found[1] if (found := _CONDITION.search(cause)) else ""
        self.rival = self.fault is Fault.RIVAL
        self.passing = self.fault in (Fault.PASSING, Fault.SESSION_LOST)
        self.incidental = self.passing or self.fault in (Fault.SPARK_ENDED, Fault.CANCELLED, Fault.DISK_FULL)
        # Spark reports a metastore's outage as a refusal too. py4j's own error is a call that fits no method.
        is_refusal = isinstance(error, AnalysisException) or type(error) is Py4JError
        self.refused = is_refusal and not self.incidental
        self.hint = _HINTS.get(self.fault)

    def explained(self, code: Code, hint: str) -> TrickleError:
        return super().explained(Code.SPARK_UNAVAILABLE if self.fault in _OUTAGES else code, hint)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError) as error:
        raise SparkError(error) from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or _has_java_ended(error):
            raise SparkError(error) from error
        raise


def has_spark_ended(error: BaseException | None) -> bool:
    """Whether `error` comes of the end of this process's driver, which no waiting brings back."""
    while error is not None and not isinstance(error, SparkError):
        error = error.__cause__
    return error is not None and error.fault is Fault.SPARK_ENDED


def _examined(error: Exception) -> tuple[Fault, str]:
    """The cause is Spark's message and the root of its chain: a failed write says only that it failed."""
    if _has_java_ended(error):
        return Fault.SPARK_ENDED, _JAVA_ENDED
    try:
        message, stack = _texts(error)
    except (Py4JError, ConnectionError):
        return Fault.SPARK_ENDED, _JAVA_ENDED
    summary, top, *causes = (
        _APPENDIX.split(each, maxsplit=1)[0].strip() for each in (message, *_CAUSED_BY.split(stack))
    )
    fault, sign = fault_of([summary, top, *causes])
    if isinstance(error, Py4JNetworkError):
        # Java lives, so only this call was cut off.
        fault = Fault.CANCELLED
    roots = [said for each in causes if (said := each.partition("\n")[0].partition(": ")[2])]
    # Only a task's first row is read outside its write, whose error would hide the file's name.
    summary = next((each for each in roots if each.startswith("[FAILED_READ_FILE")), summary)
    cause = _JAVA_CLASS.sub("", f"{summary}\n{roots[-1]}" if roots and roots[-1] not in summary else summary)
    return fault, cause if sign in cause else f"{cause} ({sign})"


def _texts(error: Exception) -> tuple[str, str]:
    """Its message, and its Java stack. pyspark prints neither the stack nor the class unless asked to."""
    if isinstance(error, Py4JJavaError):
        return error.java_exception.toString(), str(error).removeprefix(f"{error.errmsg}: ")
    stack = getattr(error, "_stackTrace", None) or getattr(error, "_stacktrace", None)
    return str(error), stack or str(error)


def _has_java_ended(error: Exception) -> bool:
    """py4j tells of a dead JVM by a bare error of the socket, or by an empty answer. So the JVM is asked."""
    if SparkContext._jvm is None or not isinstance(error, ConnectionError | Py4JError):
        return False
    try:
        SparkContext._jvm.System.nanoTime()
    except (Py4JError, ConnectionError):
        return True
    return False


def keep_messages(error: BaseException | None) -> None:
    """Lets `error` and its causes be printed after Spark has stopped. pyspark asks the JVM for their text."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, CapturedException | Py4JJavaError):
            with suppress(Py4JError, ConnectionError, AssertionError):
                _fix_message(error, str(error))
        error = error.__cause__ or error.__context__


def _fix_message(error: BaseException, message: str) -> None:
    kind = type(error)
    error.__class__ = type(
        kind.__name__, (kind,), {"__module__": kind.__module__, "__str__": lambda _: message}
    )
