from pathlib import Path

import pytest

from trickle.spark.session.settings import Placement, as_text, driver_settings, heap_gib
from trickle.spark.session.warehouse import Warehouse

JARS = [Path("/cache/delta.jar")]
OPTIONS = "spark.driver.extraJavaOptions"


def settings(user=None, master="local[*]", given=True):
    return driver_settings(Placement(Warehouse(Path("/my data")), master, given), JARS, [], user or {})


def test_the_users_value_wins():
    assert settings({"spark.sql.ansi.enabled": "false"})["spark.sql.ansi.enabled"] == "false"


def test_the_users_java_options_follow_ours():
    options = settings({OPTIONS: "-Dmine=1"})[OPTIONS]

    assert options.startswith('"-Dderby.system.home=/my data/.trickle" ')
    assert options.endswith(" -Dmine=1")


def test_the_users_collector_replaces_ours():
    assert "ParallelGC" in settings()[OPTIONS]
    assert "ParallelGC" not in settings({OPTIONS: "-XX:+UseG1GC"})[OPTIONS]


@pytest.mark.parametrize("user", ["a.B", "io.delta.sql.DeltaSparkSessionExtension,a.B"])
def test_deltas_extension_is_loaded_once(user):
    extensions = settings({"spark.sql.extensions": user})["spark.sql.extensions"]

    assert extensions == "io.delta.sql.DeltaSparkSessionExtension,a.B"


def test_only_an_embedded_driver_is_bound_to_loopback():
    assert settings()["spark.driver.bindAddress"] == "127.0.0.1"
    assert "spark.driver.bindAddress" not in settings(master="yarn")


def test_a_master_is_embedded_only_in_a_form_that_spark_takes_for_local():
    local = ["local", "local[4]", "local[*]", "local[2, 3]", "local[*,3]"]
    others = ["local[x]", "local[4", "local[]", "local-cluster[1,1,1024]"]

    assert [each for each in local + others if "spark.authenticate" in settings(master=each)] == local


def test_a_cluster_gets_the_jars_and_keeps_its_own_warehouse():
    cluster = settings(master="yarn", given=False)

    assert cluster["spark.jars"] == "file:///cache/delta.jar"
    assert "spark.sql.warehouse.dir" not in cluster


@pytest.mark.parametrize(("machine", "heap"), [(1, 1), (8, 4), (512, 31)])
def test_the_heap_follows_the_machine(machine, heap):
    assert heap_gib(machine << 30) == heap


def test_values_are_written_as_spark_reads_them():
    assert as_text({"a": True, "b": 2, "c": "Text"}) == {"a": "true", "b": "2", "c": "Text"}


def test_derby_has_no_pool_for_an_interrupt_to_drain_and_another_database_keeps_its_own():
    pool = "spark.hadoop.datanucleus.connectionPoolingType"

    assert settings()[pool] == "None"
    assert pool not in settings({"spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:postgresql:metastore"})
