from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not DATA.is_dir():
        pytest.skip("the real data sets are absent")


@pytest.fixture(scope="session")
def data_dir():
    return DATA


@pytest.fixture
def rng():
    return np.random.default_rng(0)
