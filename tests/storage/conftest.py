import pytest

from hedgerow.storage import _saveable
from tests.storage.box import Box


@pytest.fixture
def box(monkeypatch):
    """`Box`, made known to `save` and `load`."""
    monkeypatch.setitem(_saveable.HOMES, "Box", Box.__module__)
    return Box


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"
