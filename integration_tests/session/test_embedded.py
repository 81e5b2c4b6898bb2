import sys

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from trickle.errors import TrickleError
from trickle.spark.failures import SparkError, translated
from trickle.spark.faults import Fault
from trickle.spark.session import adopt_spark, open_spark


@pytest.mark.sample
def test_defaults(engine, schema, warehouse):
    spark = engine.spark
    spark.sql("create table plain (n int)")

    detail = spark.sql("describe detail plain").first()
    assert (detail["format"], detail["location"]) == ("delta", f"file:{warehouse}/{schema}.db/plain")
    assert spark.sql("select current_timezone()").first()[0] == "UTC"
    assert spark.conf.get("spark.driver.bindAddress") == "127.0.0.1"
    assert spark.sparkContext.uiWebUrl is None
    assert spark.sparkContext.pythonExec == sys.executable


@pytest.mark.sample
def test_the_local_disk_behaves_as_hadoop_s_own(engine, tmp_path):
    hadoop, conf = engine.spark._jvm.org.apache.hadoop.fs, engine.spark._jsc.hadoopConfiguration()
    disk, (first, second) = hadoop.FileSystem.getLocal(conf), (hadoop.Path(f"{tmp_path}/{n}") for n in "ab")
    for path in (first, second):
        disk.create(path).close()
    disk.setPermission(first, hadoop.permission.FsPermission("640"))

    assert disk.getClass().getSimpleName() == "QuickDisk"
    assert (tmp_path / "a").stat().st_mode & 0o7777 == 0o640
    assert not disk.rename(first, second)
    # Delta's commit rests on this refusal.
    with pytest.raises(Py4JJavaError, match="FileAlreadyExistsException"):
        never = engine.spark.sparkContext._gateway.new_array(hadoop.Options.Rename, 0)
        hadoop.FileContext.getFileContext(conf).rename(first, second, never)


def test_an_error_goes_to_the_log_and_not_the_terminal(engine, warehouse, capfd):
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        engine.spark.sql("select 1 div id from range(1)").collect()

    assert capfd.readouterr() == ("", "")
    assert "DIVIDE_BY_ZERO" in (warehouse / ".trickle/spark.log").read_text()


def test_javas_own_exceptions_are_told_apart(engine):
    jvm = engine.spark._jvm

    def fault_of(exception):
        with pytest.raises(SparkError) as raised, translated():
            jvm.scala.util.Failure(exception).get()
        return raised.value.fault

    timeout = jvm.java.net.SocketTimeoutException("Read timed out")
    faults = {
        timeout: Fault.PASSING,
        jvm.java.lang.IllegalArgumentException("wrapped", timeout): Fault.PASSING,
        jvm.org.apache.spark.shuffle.MetadataFetchFailedException(1, 1, "Missing"): Fault.PASSING,
        jvm.org.apache.spark.sql.delta.DeltaErrors.concurrentWriteException(
            jvm.scala.Option.empty()
        ): Fault.RIVAL,
        jvm.java.lang.IllegalArgumentException("other"): Fault.STATEMENT,
    }
    assert list(map(fault_of, faults)) == list(faults.values())


def test_connections_share_the_driver_and_not_their_settings(engine, warehouse, caplog):
    second = open_spark(
        warehouse=warehouse, spark_conf={"spark.sql.ansi.enabled": False, "spark.driver.memory": "1g"}
    )
    assert second.new_session().conf.get("spark.sql.ansi.enabled") == "false"
    assert "spark.driver.memory is ignored" in caplog.text
    second.close()
    second.close()

    assert engine.spark.conf.get("spark.sql.ansi.enabled") == "true"
    assert engine.spark.range(3).count() == 3


def test_an_adopted_session_is_neither_altered_nor_stopped(engine):
    adopted = adopt_spark(engine.spark)
    adopted.new_session().conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    adopted.close()

    assert engine.spark.sql("select current_timezone()").first()[0] == "UTC"


def test_a_second_warehouse_is_refused_while_the_first_is_open(engine, tmp_path):
    with pytest.raises(TrickleError, match="already runs Spark"):
        open_spark(warehouse=tmp_path)
