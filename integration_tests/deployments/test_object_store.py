"""Tables and files in an S3 bucket."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import trickle
from integration_tests.deployments.object_store import SECRET, bucket
from integration_tests.deployments.shop import SMALL, Shop


@pytest.fixture
def conf(tmp_path):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on the PATH")
    with bucket(tmp_path) as settings:
        yield SMALL | settings


def test_the_main_job_runs_with_no_table_on_the_disk(conf, tmp_path):
    shop = Shop(tmp_path / "shop", spark_conf=conf)

    shop.check_main_job()

    assert not list(shop.root.rglob("_delta_log"))
    assert not shop.files_with(SECRET)


def follow_a_folder(warehouse, conf):
    folder, done = "s3a://lake/raw files", []
    with trickle.connect(warehouse, spark_conf=conf) as engine:
        for ids, mode in (((0, 2), "append"), ((2, 3), "append"), ((1, 4), "overwrite"), ((0, 0), "ignore")):
            engine.spark.range(*ids, 1, 1).write.parquet(folder, mode)
            done.append(engine.create_or_replace("m", f"select id from parquet.`{folder}`"))
    return [(each.action, each.rows_inserted, each.rows_deleted) for each in done]


def test_a_folder_of_files_is_followed(conf, tmp_path):
    # This process may run a Spark already, which knows no bucket.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        done = apart.submit(follow_a_folder, tmp_path / "warehouse", conf).result()

    assert done == [("FULL", 2, 0), ("DIFFERENTIAL", 1, 0), ("DIFFERENTIAL", 1, 1), ("NO_DATA", 0, 0)]
