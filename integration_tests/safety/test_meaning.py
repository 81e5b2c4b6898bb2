"""What decides a query's result from outside its text."""

import pandas as pd
import pytest
from pyspark.sql.functions import pandas_udf

from trickle import TrickleError
from trickle.spark.outside import Outside

HIVE = "create or replace function cased as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDF{}'"


def register_total(spark, factor):
    def total(values: pd.Series) -> int:
        return values.sum() * factor

    spark.udf.register("total", pandas_udf(total, "long"))


def test_a_replaced_function_rebuilds_the_table_and_its_stages(shop):
    spark = shop.spark
    shop.source()
    spark.udf.register("scaled", lambda x: x * 2, "int")
    shop.sql("create temporary function through(x int) returns int return scaled(x)", HIVE.format("Upper"))
    shop.deploy("select max(cased('Ab' || g)) as top, sum(through(v)) as total from t")
    assert shop.stages()

    spark.udf.register("scaled", lambda x: x * 2, "int")
    assert shop.refresh().action == "NO_DATA"
    spark.udf.register("scaled", lambda x: x * 100, "int")
    shop.sql(HIVE.format("Lower"))
    assert shop.engine.status("m")[0].pending_sources == ("cased()", "scaled()")
    assert shop.refresh().reason == "the function cased() changed; the function scaled() changed"
    shop.sql("delete from t where id = 1")
    assert shop.refresh().action == "DIFFERENTIAL"


def test_a_window_function_and_a_broadcast_value_count(shop):
    spark = shop.spark
    shop.source()

    def register_shifted(by):
        shared = spark.sparkContext.broadcast(by)
        spark.udf.register("shifted", lambda x: x + shared.value, "int")

    register_total(spark, 1)
    register_shifted(1)
    shop.deploy("select shifted(id) as id, total(v) over (partition by g) as n from t")
    assert shop.refresh().action == "NO_DATA"

    register_total(spark, 2)
    register_shifted(2)
    assert shop.refresh().reason == (
        "the function shifted() was loaded anew, and may have changed; the function total() changed"
    )


def test_a_setting_and_a_substitution_count_and_a_variable_is_refused(shop):
    shop.source()
    shop.sql("set shop.label = a", "declare variable floor_of_v int default 1")
    shop.deploy("select id, '${shop.label}' as label, base64(repeat('x', 90)) as text from t")
    shop.sql("set shop.label = b", "set spark.sql.chunkBase64String.enabled = false")
    try:
        assert shop.refresh().reason == "${shop.label} changed; a setting of the session changed"
    finally:
        shop.sql("reset spark.sql.chunkBase64String.enabled")
    with pytest.raises(TrickleError, match="INVALID_QUERY"):
        shop.engine.validate("select id from t where v > floor_of_v")


def test_a_table_without_marks_takes_them_on_without_a_recompute(shop, monkeypatch):
    shop.source()
    shop.spark.udf.register("scaled", lambda x: x * 2, "int")
    with monkeypatch.context() as released:
        released.setattr(Outside, "identities", lambda *_: {})
        shop.deploy("select sum(scaled(v)) as total from t")

    assert shop.refresh().action == "NO_DATA"
    shop.spark.udf.register("scaled", lambda x: x * 3, "int")
    assert shop.refresh().action == "REINITIALIZE"


def test_a_view_is_read_where_it_was_made(shop):
    here, jdbc = shop.schema, "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
    shop.source()
    shop.spark.conf.set("spark.sql.catalog.far", jdbc)
    shop.spark.conf.set("spark.sql.catalog.far.url", "jdbc:derby:memory:far;create=true")
    try:
        shop.sql(f"create namespace far.{here}", f"use far.{here}", "create table t (id int)")
        shop.sql("insert into t values (77)")
        shop.sql(f"create view spark_catalog.{here}.v as select id from t union all select id from {here}.t")
        shop.sql(f"create schema spark_catalog.{here}_b", f"use spark_catalog.{here}_b", HIVE.format("Upper"))
        shop.sql(f"create view {here}.w as select cased('Ab') as text from {here}.t")
    finally:
        shop.sql(f"use spark_catalog.{here}")
    shop.sql(HIVE.format("Lower"))

    assert shop.deploy("select id from v").action == "FULL"
    assert shop.engine.explain("m").sources == (f"far.{here}.t",)
    assert shop.rows() == [(77,), (77,)]
    assert "another function outside it" in shop.engine.validate("select text from w").reasons[0]


def test_a_huge_cube_never_reaches_spark(shop):
    keys = ", ".join(f"id + {n}" for n in range(20))
    with pytest.raises(TrickleError, match="4,096 grouping sets"):
        shop.engine.validate(f"select count(*) as n from range(1) group by cube({keys})")
