"""Imports and includes point one way, as docs/architecture.md lists them."""

import ast
import re
from pathlib import Path

import pytest

import hedgerow

PACKAGE = Path(hedgerow.__file__).parent
CPP = Path(__file__).parents[1] / "cpp"

# Each area, and the others whose private modules it may import.
LAYERS = {
    "storage": set(),
    "bayes": set(),
    "forest": {"storage"},
    "nn": {"forest", "storage"},
    "semi_supervised": {"bayes", "forest", "storage"},
    "distributed": {"forest", "storage"},
    "plot": set(),
    "cli": set(),
}


@pytest.mark.parametrize("area", LAYERS)
def test_imports_point_one_way(area):
    imported = set()
    for path in (PACKAGE / area).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module:
                imported.update(f"{node.module}.{alias.name}" for alias in node.names)
    parts = [name.split(".") for name in imported if name.startswith("hedgerow.")]
    used = {part[1] for part in parts if part[1] in LAYERS.keys() - {area}}
    if area in ("plot", "cli"):
        assert not [p for p in parts if p[1] in used and any(word[0] == "_" for word in p)]
    else:
        assert used <= LAYERS[area]


# From the bottom up: each folder may include only those before it.
CPP_LAYERS = ["support", "kernels", "forest", "learned", "bayes", "cluster", "bindings"]


@pytest.mark.parametrize("folder", sorted(path.name for path in CPP.iterdir() if path.is_dir()))
def test_includes_point_one_way(folder):
    text = "".join(path.read_text(encoding="utf-8") for path in (CPP / folder).glob("*.?pp"))
    allowed = CPP_LAYERS[: CPP_LAYERS.index(folder) + 1]
    assert set(re.findall(r'#include "(\w+)/', text)) <= set(allowed)
    assert ("#include <pybind11/" in text) == (folder == "bindings")
