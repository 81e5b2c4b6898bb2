import json
import time

import pytest
from click.testing import CliRunner

import trickle
from integration_tests.safety.shop import Shop
from trickle.cli import main


@pytest.fixture
def shop(warehouse, schema):
    """With a state schema of its own, so that a scheduler sees only the test's tables."""
    with trickle.connect(warehouse, state_schema=f"{schema}_state") as engine:
        engine.spark.sql(f"use {schema}")
        yield Shop(engine, schema)


@pytest.fixture
def cli(shop, warehouse):
    def run(*arguments, status=0):
        if arguments[0] == "serve":
            # A warm Spark gets here before a schedule of `1s` is due.
            time.sleep(1)
        place = ["--warehouse", str(warehouse), "--state-schema", f"{shop.schema}_state", "--format", "json"]
        result = CliRunner().invoke(main, [*arguments, *place], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run
