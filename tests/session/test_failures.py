"""Whose fault a failure is taken for, and what the user is told."""

import errno
import threading
from types import SimpleNamespace

import pytest
from dbt_common.exceptions import DbtDatabaseError
from pyspark import SparkContext
from pyspark.errors.exceptions import connect

from dbt.adapters.trickle.failures import reported
from trickle import Code, TrickleError
from trickle.monitor.diagnosis import kind_of
from trickle.refresh.run import as_recorded
from trickle.schedule.scheduler import Scheduler
from trickle.schedule.settings import Settings
from trickle.spark.failures import SparkError, has_spark_ended, translated
from trickle.spark.lake import Lake

FRAME = "\n\tat org.apache.spark.Task.run(Task.scala:1)\n"
READ_FAILED = "[FAILED_READ_FILE.NO_HINT] Encountered error while reading file s3a://b/f. SQLSTATE: KD001"
SESSION_CHANGED = "[INVALID_HANDLE.SESSION_CHANGED] The handle 1 is invalid. SQLSTATE: HY000"


def failure(message, *causes, kind=connect.SparkException, java="org.apache.spark.SparkException"):
    stack = java + FRAME + "".join(f"Caused by: {cause}{FRAME}" for cause in causes)
    return SparkError(kind(message, server_stacktrace=stack))


def told(error):
    return error.explained(Code.REFRESH_FAILED, "Correct the query.")


@pytest.mark.parametrize(
    "error",
    [
        failure("Read timed out", java="java.net.SocketTimeoutException"),
        failure(READ_FAILED, "java.net.SocketTimeoutException: Read timed out"),
        failure(READ_FAILED, "org.apache.http.NoHttpResponseException", "java.io.IOException: closed"),
        failure(
            "Job aborted due to stage failure: Most recent failure reason:\n"
            f"org.apache.spark.shuffle.MetadataFetchFailedException: Missing an output location{FRAME}"
        ),
        failure(
            "Unable to fetch table t",
            "org.apache.thrift.transport.TTransportException: null",
            kind=connect.AnalysisException,
        ),
    ],
)
def test_a_passing_fault_is_known_by_any_class_in_its_chain(error):
    assert (error.passing, error.incidental, error.refused) == (True, True, False)
    assert "Correct the query" not in str(told(error)) and "\tat " not in str(error)
    assert kind_of(as_recorded(error), "s.m")[0] == "infrastructure"


@pytest.mark.parametrize(
    "words", ["SocketTimeoutException", "No space left on device", "x: [DELTA_CONCURRENT_APPEND]"]
)
@pytest.mark.parametrize(
    "message",
    [
        "[CAST_INVALID_INPUT] The value '{}' cannot be cast. SQLSTATE: 22018",
        "[USER_RAISED_EXCEPTION] {} SQLSTATE: P0001",
        "[UNRESOLVED_COLUMN.WITH_SUGGESTION] `{}` cannot be resolved. SQLSTATE: 42703",
        "[INTERNAL_ERROR] No plan. SQLSTATE: XX000\n== SQL (line 1, position 1) ==\nselect '{}'",
    ],
)
def test_words_in_the_users_query_or_data_decide_nothing(message, words):
    error = failure(message.format(words))

    assert not (error.passing or error.incidental or error.rival)
    assert told(error).hint == "Correct the query."


@pytest.mark.parametrize(
    "error",
    [
        failure("[DELTA_CONCURRENT_APPEND.WITHOUT_HINT] Transaction conflict detected."),
        failure("io.delta.exceptions.MetadataChangedException: [DELTA_METADATA_CHANGED] It was changed."),
        failure("[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create `t`. SQLSTATE: 42P07"),
        failure("Write failed", "io.delta.exceptions.ConcurrentWriteException: [DELTA_CONCURRENT_WRITE] x"),
    ],
)
def test_a_rival_is_known_by_its_condition(error):
    assert error.rival and not error.passing


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("java.io.IOException: No space left on device", "Free some space"),
        ("java.lang.OutOfMemoryError: Java heap space", "spark.driver.memory"),
        ("java.nio.file.AccessDeniedException: /data", "access"),
    ],
)
def test_a_fault_of_the_machine_is_not_blamed_on_the_query(cause, advice):
    error = failure("[TASK_WRITE_FAILED] Task failed. SQLSTATE: 58030", cause, "java.io.IOException: closed")

    assert (told(error).code, error.passing) == (Code.REFRESH_FAILED, False)
    assert advice in told(error).hint


def test_a_write_that_fails_on_reading_names_the_file():
    causes = f"org.apache.spark.SparkException: {READ_FAILED}", 'java.lang.NumberFormatException: "thirty"'
    error = failure("[TASK_WRITE_FAILED] Task failed. SQLSTATE: 58030", *causes)

    assert (error.condition, str(error)) == ("FAILED_READ_FILE.NO_HINT", f'{READ_FAILED}\n"thirty"')


def test_a_disk_that_fills_under_python_is_told_alike():
    with pytest.raises(DbtDatabaseError, match=r"No space left on device.*Free some space"), reported():
        raise OSError(errno.ENOSPC, "No space left on device")


def java_that(answer):
    return SimpleNamespace(System=SimpleNamespace(nanoTime=answer))


def refuse():
    raise ConnectionRefusedError


def test_a_refused_connection_is_the_end_of_spark_only_if_java_does_not_answer(monkeypatch):
    monkeypatch.setattr(SparkContext, "_jvm", java_that(lambda: 1))
    with pytest.raises(ConnectionRefusedError), translated():
        refuse()

    monkeypatch.setattr(SparkContext, "_jvm", java_that(refuse))
    with pytest.raises(SparkError, match="Java process has ended") as raised, translated():
        refuse()
    assert has_spark_ended(raised.value) and not raised.value.passing
    assert told(raised.value).code is Code.SPARK_UNAVAILABLE


def test_a_scheduler_waits_out_an_outage_but_not_the_end_of_its_driver(monkeypatch):
    errors = [failure("Connection reset"), failure("Cannot call methods on a stopped SparkContext.")]

    def open_lake():
        error = errors.pop(0)
        raise told(error) from error

    monkeypatch.setattr(threading.Event, "wait", lambda *_: None)
    with pytest.raises(TrickleError, match="stopped SparkContext"):
        Scheduler(open_lake, None, Settings(), None, is_alone=True).run(print)


class Session:
    def __init__(self):
        self.settings = {}
        self.conf = SimpleNamespace(set=self.settings.__setitem__, get=self.settings.get)


def test_a_lost_session_is_replaced_by_one_with_the_same_settings():
    first = Session()
    lake = Lake(first, False, Session)
    lake.configure({"spark.sql.session.timeZone": "Asia/Tokyo"})

    lake.recover(failure("ExecutorLostFailure"))
    assert lake.spark is first

    lost = failure(SESSION_CHANGED)
    lake.recover(lost)
    assert lost.passing and lake.spark is not first and lake.spark.settings == first.settings
