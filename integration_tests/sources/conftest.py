import pytest

from integration_tests.safety.shop import Shop
from integration_tests.sources.postgres import DRIVER, running


@pytest.fixture
def shop(engine, schema):
    return Shop(engine, schema)


@pytest.fixture(scope="session")
def postgres(engine):
    engine.spark.sql(f"add jar 'ivy://{DRIVER}?transitive=false'")
    with running() as server:
        yield server
