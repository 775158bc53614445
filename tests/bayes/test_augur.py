"""Nextstrain's augur turns the written files into a data set for Auspice."""

import json
import os
import shutil
import subprocess

import pandas as pd
import pytest

from hedgerow import RootedTree, TraitResults, tree_bayes, tree_regression

# It may be in an environment of its own.
AUGUR = os.environ.get("HEDGEROW_AUGUR") or shutil.which("augur")
pytestmark = [
    pytest.mark.skipif(not AUGUR, reason="install nextstrain-augur, or set HEDGEROW_AUGUR"),
    pytest.mark.unsanitized,
]


def walk(node):
    yield node
    for child in node.get("children", ()):
        yield from walk(child)


@pytest.mark.parametrize(
    "newick",
    [
        "(((A/1_x[&rate=2,r={1,2}]:1,'B 2':1)95:1,(é:1,007:1)95:1):4,(D:1,E:0)Clade:4);",
        "(((A/1_x:1,'B 2':1)9:1,(é:1,007:1)10:1)8:4,(D:1,E:0)11:4)12:0.5;",
    ],
    ids=["supports", "numbered nodes"],
)
def test_augur_exports_every_answer(tmp_path, newick):
    tree = RootedTree.from_newick(newick)
    host = tree_bayes(tree, pd.Series({"A/1_x": "fruit bat", "é": "pig", "E": "pig"}), 0.1)
    mass = tree_regression(tree, {"A/1_x": 1, "D": 3})
    for name in ("out.nwk", "out.json"):
        TraitResults({"host": host, "mass": mass}).write(tmp_path / name)
    words = "export v2 --tree out.nwk --node-data out.json --output auspice.json"
    done = subprocess.run([AUGUR, *words.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Skipping" not in done.stdout + done.stderr
    exported = list(walk(json.loads((tmp_path / "auspice.json").read_text("utf-8"))["tree"]))
    assert len(exported) == len(tree)
    for each in exported:
        node, found = tree.index(each["name"]), each["node_attrs"]
        assert found["host"]["value"] == host.predicted[node]
        best = found["host"]["confidence"][host.predicted[node]]
        assert best == pytest.approx(host.proba[node].max(), abs=1e-3)
        assert found["mass"]["value"] == pytest.approx(mass.mean[node], abs=1e-3)
        for child in each.get("children", ()):
            length = tree.lengths[tree.index(child["name"])]
            assert child["node_attrs"]["div"] == found["div"] + length
