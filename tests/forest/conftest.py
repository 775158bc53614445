import pytest

from tests.forest.cases import TASKS


@pytest.fixture(params=TASKS)
def task(request):
    return request.param
