import pytest

from tests.distributed.cluster import local_client


@pytest.fixture(scope="package")
def _running():
    with local_client() as client:
        yield client


@pytest.fixture
def client(_running):
    """The one cluster of these tests, with both its workers."""
    _running.wait_for_workers(2)
    return _running
