"""Names resolve as Spark resolves them."""

from integration_tests.safety.shop import PLAIN


def test_spark_s_own_catalog_is_read_beside_another_default(shop):
    shop.source()
    jdbc = "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
    shop.spark.conf.set("spark.sql.catalog.other", jdbc)
    shop.spark.conf.set("spark.sql.catalog.other.url", "jdbc:derby:memory:other;create=true")
    shop.sql("create namespace if not exists other.elsewhere", "use other.elsewhere")
    try:
        query = PLAIN.replace("from t", f"from spark_catalog.{shop.schema}.t")
        assert shop.engine.validate(query).incremental
    finally:
        shop.sql(f"use spark_catalog.{shop.schema}")
