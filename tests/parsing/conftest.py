import pytest

import arcbraid


@pytest.fixture(scope="session")
def parser():
    return arcbraid.load(threads=1)
