"""An S3 bucket, served by SeaweedFS on the loopback. Hadoop's S3 jars are about 700 MB."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyspark

from integration_tests.deployments.shop import free_port, serving

SECRET = "not-for-any-log"
_KEYS = {"name": "dbt", "credentials": [{"accessKey": "dbt", "secretKey": SECRET}], "actions": ["Admin"]}


@contextmanager
def bucket(folder):
    """Yields the settings under which Spark keeps its tables in `s3a://lake`."""
    (folder / "keys.json").write_text(json.dumps({"identities": [_KEYS]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [
        *("weed", "server", "-s3", "-s3.config=keys.json", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-s3.port.iceberg=0"),
        *(f"-{option}={port}" for option, port in ports.items()),
    ]
    with serving(command, ports["s3.port"], folder / "weed.log"):
        shell = ["weed", "shell", f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"]
        subprocess.run(shell, input="s3.bucket.create -name lake", text=True, check=True, timeout=60)
        yield _settings(f"http://127.0.0.1:{ports['s3.port']}")


def _settings(endpoint):
    (hadoop,) = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    s3 = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": True,
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "dbt",
        "secret.key": SECRET,
    }
    return {
        "spark.jars.packages": f"org.apache.hadoop:hadoop-aws:{hadoop.stem.rpartition('-')[2]}",
        "spark.sql.warehouse.dir": "s3a://lake/warehouse",
        **{f"spark.hadoop.fs.s3a.{key}": value for key, value in s3.items()},
    }
