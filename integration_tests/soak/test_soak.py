from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from integration_tests.conftest import FAST
from integration_tests.soak import serving
from integration_tests.soak.__main__ import soak


@pytest.mark.sample
def test_a_short_soak_with_a_real_kill(tmp_path):
    actions = soak(tmp_path, refreshes=16, kills=1, seed=1)
    assert actions["DIFFERENTIAL"] >= 3


def test_a_short_soak_of_the_server(tmp_path):
    # This process may run a Spark of its own, and could then not attach.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        _, states = apart.submit(serving.soak, tmp_path, 60, FAST).result()
    assert states > 1
