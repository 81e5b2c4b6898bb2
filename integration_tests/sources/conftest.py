import pytest

from integration_tests.safety.shop import Shop


@pytest.fixture
def shop(engine, schema):
    return Shop(engine, schema)
