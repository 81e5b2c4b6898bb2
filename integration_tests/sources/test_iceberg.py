"""Iceberg tables, with Iceberg's own runtime, in a Spark of their own."""

from importlib.metadata import version

import pytest

import trickle
from integration_tests.conftest import FAST
from integration_tests.safety.shop import outcome

SPARK = version("pyspark")[:3]
pytestmark = pytest.mark.skipif(
    SPARK not in ("4.0", "4.1"), reason=f"Iceberg has no runtime for Spark {SPARK}"
)


def settings(folder):
    return {
        "spark.jars.packages": f"org.apache.iceberg:iceberg-spark-runtime-{SPARK}_2.13:1.12.0",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": str(folder),
    }


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iceberg")
    with trickle.connect(folder / "warehouse", spark_conf=FAST | settings(folder / "ice")) as engine:
        yield engine


def source(shop, mode="copy-on-write"):
    """In a namespace of two levels."""
    name = f"ice.raw.{shop.schema}.t"
    rows = "select id, id * 10 as v from range(0, 4, 1, 1)"
    modes = ", ".join(f"write.{each}.mode = '{mode}'" for each in ("delete", "update"))
    shop.sql(f"create table {name} using iceberg tblproperties ({modes}) as {rows}")
    shop.deploy(f"select id, v from {name}")
    return name


def refreshed(shop):
    """With whether it read the table whole."""
    done = shop.refresh()
    return *outcome(done), done.reason is not None


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_each_kind_of_snapshot_is_followed(shop, mode):
    t = source(shop, mode)
    compaction = f"call ice.system.rewrite_data_files(table => '{t}', options => map('rewrite-all', 'true'))"
    assert (shop.refresh().action, shop.engine.status("m")[0].pending_sources) == ("NO_DATA", ())

    shop.sql(f"insert into {t} values (4, 40), (4, 40)", compaction, f"insert into {t} values (5, 50)")
    assert shop.engine.status("m")[0].pending_sources == (t,)
    assert refreshed(shop) == ("DIFFERENTIAL", 3, 0, False)
    shop.sql(f"update {t} set v = 1 where id = 1", f"delete from {t} where id = 4")
    assert refreshed(shop) == ("DIFFERENTIAL", 1, 3, mode == "merge-on-read")
    shop.sql(compaction)
    assert shop.refresh().action == "NO_DATA"


def test_snapshots_that_have_expired_cost_one_comparison(shop):
    t = source(shop)
    shop.sql(f"delete from {t} where id = 1", f"insert into {t} values (4, 40)")
    shop.sql(f"call ice.system.expire_snapshots('{t}', timestamp '2999-01-01', 1)")

    assert refreshed(shop) == ("DIFFERENTIAL", 1, 1, True)
    shop.sql(f"insert into {t} values (5, 50)")
    assert refreshed(shop) == ("DIFFERENTIAL", 1, 0, False)


def test_a_rollback_and_a_column_that_is_made_anew_are_seen(shop):
    t = source(shop)
    ((first,),) = shop.sql(f"select snapshot_id from {t}.snapshots")
    shop.sql(f"insert into {t} values (4, 40)")
    shop.refresh()

    shop.sql(f"call ice.system.rollback_to_snapshot('{t}', {first})")
    assert refreshed(shop) == ("DIFFERENTIAL", 0, 1, True)
    shop.sql(f"alter table {t} drop column v", f"alter table {t} add column v bigint")
    assert refreshed(shop) == ("DIFFERENTIAL", 4, 4, True)
    shop.sql(f"insert into {t} values (5, 50)")
    assert refreshed(shop)[:3] == ("DIFFERENTIAL", 1, 0)
