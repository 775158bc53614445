import pytest

from tests.models.cases import TASKS


@pytest.fixture(params=TASKS)
def task(request):
    return request.param
