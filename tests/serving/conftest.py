import pytest


@pytest.fixture
def export(tmp_path):
    def export(model):
        model.export(tmp_path / "served")
        return tmp_path / "served"

    return export
