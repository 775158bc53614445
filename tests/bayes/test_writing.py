"""Trees written with their answers, and read back by other libraries."""

import json
from urllib.parse import unquote

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import (
    RootedTree,
    TraitResults,
    read_tree,
    tree_bayes,
    tree_nearest_neighbor,
    tree_regression,
)

TREE = RootedTree.from_newick(
    "(((a_1:1,'b 2':1)95:1,'it''s [x]':2)Clade:1,(é:1,'node 2':1):2,007:3);"
)
PLACES = ["Peru", "New York", "Korea, [South]: 'a=b' %41"]
LABELS = pd.Series(PLACES, ["a_1", "é", "007"], name="home place")


def read_back(path):
    dendropy = pytest.importorskip("dendropy")
    tree = dendropy.Tree.get(path=path, schema="nexus" if path.suffix == ".nex" else "newick")
    return {
        (node.taxon.label if node.taxon else node.label): node.annotations.values_as_dict()
        for node in tree.preorder_node_iter()
    }


@pytest.mark.parametrize("suffix", [".nex", ".nwk"])
def test_dendropy_reads_the_table_from_the_tree(tmp_path, suffix):
    result, path = tree_bayes(TREE, LABELS, 0.1), tmp_path / f"tree{suffix}"
    result.write(path)
    frame, nodes = result.to_frame(), read_back(path)
    assert list(nodes) == frame.index.tolist()
    assert frame.index[:4].tolist() == ["node 0", "Clade", "node 2+", "a_1"]
    assert nodes["node 2+"]["original_label"].strip('"') == "95"

    def entries(value):
        return [unquote(x.strip('"')) for x in (value.split("|") if suffix == ".nwk" else value)]

    for node, (name, fields) in enumerate(nodes.items()):
        assert unquote(fields["home_place"].strip('"')) == result.predicted[node]
        assert float(fields["home_place.prob"]) == frame.loc[name].max()
        if not result.labeled[node]:
            proba = list(map(float, entries(fields["home_place.set.prob"])))
            assert proba == frame.loc[name, entries(fields["home_place.set"])].tolist()
    again = read_tree(path)
    assert again.names.tolist() == frame.index.tolist()
    assert_array_equal(again.lengths, TREE.lengths)
    assert_array_equal(again.parent, TREE.parent)


def test_biopython_finds_the_nodes_of_the_auspice_data(tmp_path):
    phylo = pytest.importorskip("Bio.Phylo")
    tree = RootedTree.from_newick("((a_1:1,b:1)95:1,(é:1,007:1):2);")
    result = tree_bayes(tree, LABELS, 0.1)
    result.write(tmp_path / "tree.nwk")
    result.write(tmp_path / "data.JSON")
    nodes = json.loads((tmp_path / "data.JSON").read_text("utf-8"))["nodes"]
    with (tmp_path / "tree.nwk").open(encoding="utf-8") as file:
        assert list(nodes) == [clade.name for clade in phylo.read(file, "newick").find_clades()]
    assert nodes["b"]["home place"] == "Peru"
    assert nodes["b"]["home place_confidence"] == result.to_frame().loc["b"].to_dict()
    assert nodes["a_1"]["home place_entropy"] == 1e-12 < nodes["b"]["home place_entropy"]
    assert [node["branch_length"] for node in nodes.values()] == tree.lengths.tolist()


def test_several_kinds_of_trait_in_one_file(tmp_path):
    mass = tree_regression([TREE, TREE], {"a_1": 1, "é": 3})
    results = TraitResults({"mass": mass, "near": tree_nearest_neighbor(TREE, LABELS)})
    results.write(tmp_path / "both.nex")
    root = read_back(tmp_path / "both.nex")["node 0"]
    assert (unquote(root["near"].strip('"')), root["clade_support"]) == (PLACES[2], "1.0")
    found = [root["mass"], root["mass.variance"], *root["mass.interval"]]
    assert_allclose(list(map(float, found)), mass.to_frame().iloc[0], rtol=0)


def test_a_tree_without_names_gets_its_numbers(tmp_path):
    tree = RootedTree.from_parents([2, 2, -1], 1)
    tree_bayes(tree, [0, 1], 1).write(tmp_path / "tree.nex")
    assert read_tree(tmp_path / "tree.nex").names.tolist() == ["2", "0", "1"]


def test_refusals_leave_no_file(tmp_path):
    result = tree_bayes(TREE, LABELS, 0.1)
    with pytest.raises(ValueError, match=r"must end in \.nex .* use to_frame"):
        result.write(tmp_path / "out.csv")
    other = tree_bayes(TREE.with_lengths(1), LABELS, 0.1)
    with pytest.raises(ValueError, match="on one tree"):
        TraitResults({"a": result, "b": other}).write(tmp_path / "out.nex")
    assert not list(tmp_path.iterdir())
