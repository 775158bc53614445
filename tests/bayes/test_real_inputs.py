"""Trees and labels as biologists' programs write them."""

import io
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hedgerow import RootedTree, read_tree, read_trees, tree_bayes, tree_nearest_neighbor
from tests.bayes.cases import star


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "tree").write_text(text, "utf-8")
        return tmp_path / "tree"

    return write


@pytest.mark.parametrize("supports", [("95", "80"), ("95", "95"), ("0.99", "1"), ("80.5/95", "/9")])
@pytest.mark.parametrize("method", [tree_nearest_neighbor, lambda *given: tree_bayes(*given, 0.1)])
def test_a_support_value_is_no_name(supports, method):
    tree = RootedTree.from_newick("((11:1,2:1){}:1,(3:1,4:1){}:1);".format(*supports))
    tree = pickle.loads(pickle.dumps(tree.with_lengths(tree.lengths)))
    with pytest.warns(UserWarning, match=f"1 of 3 labels .* ignored: '{supports[0]}'$"):
        result = method(tree, {"11": "u", "3": "v", supports[0]: "v"})
    assert result.predicted[tree.index("2")] == "u"
    assert result.to_frame().index.tolist() == ["node 0", "node 1", "11", "2", "node 4", "3", "4"]


def test_numbers_that_do_name_inner_nodes():
    numbered = RootedTree.from_newick("((1:1,2:1)6:1,(3:1,4:1)7:1)5;")
    built = RootedTree.from_parents([-1, 0, 1, 0], 1, ["", 6, 1, 2])
    for tree in (numbered, built):
        assert tree_bayes(tree, {6: "u", 2: "v"}, 1).to_frame().loc["6", "u"] == 1


def test_marks_for_unknown():
    tree, labels = star(5), ["u", "NA", "v", "?", "u"]
    with pytest.warns(UserWarning, match=r"'\?', 'NA' are classes here.*missing=\['\?', 'NA'\]"):
        assert len(tree_bayes(tree, labels, 1).classes) == 4
    expected = tree_bayes(tree, ["u", None, "v", None, "u"], 1).proba
    assert_array_equal(tree_bayes(tree, labels, 1, missing=["NA", "?"]).proba, expected)
    assert_array_equal(tree_bayes(tree, np.array([0, 9, 1, 9, 0]), 1, missing=9).proba, expected)
    # North America
    near = tree_nearest_neighbor(tree, labels, missing="?", classes=["NA", "u", "v"])
    assert near.labeled.sum() == 4


@pytest.mark.parametrize(
    "labels",
    [np.linspace(0.5, 9, 49), np.arange(300) % 78 + 20, [f"{x:.2f}" for x in np.arange(9) / 7]],
)
def test_measurements_are_pointed_to_regression(labels):
    with pytest.warns(UserWarning, match=f"{len(set(labels))} different numbers.*tree_regression"):
        tree_bayes(star(len(labels)), labels, 1)


@pytest.mark.parametrize("labels", [np.arange(300) % 50, np.arange(10), np.arange(60) % 6 / 2])
def test_numbered_classes_are_not_measurements(labels, recwarn):
    tree_bayes(star(len(labels)), labels, 1)
    assert not recwarn


@pytest.mark.parametrize(
    "text",
    [
        "((A:1,(B:1)#H1:1):1,(#H1:1,C:2):1);",
        "((A,#LGT2),((B)x#LGT2,C));",
        "((A,(B)x#H1),(x#H1,C));",
        "((A,(B)#1),(#1,C));",
        "((A:1,(B:1)#H1:1::0.4):1,(#H1:1::0.6,C:2):1);",
        "#NEXUS begin networks; network n = ((A,(B)#H1),(#H1,C)); end;",
    ],
)
def test_networks_are_refused_by_name(write, text):
    with pytest.raises(ValueError, match="phylogenetic network"):
        read_tree(write(text))


@pytest.mark.parametrize(
    "text", ["((A#1:1,B#1:1)#1:1,(C:1,D:1)#1:1);", "(a#H1:1,b#H1:1);", "(('#H1':1)'#H1':1,B:1);"]
)
def test_a_hash_sign_alone_makes_no_network(text):
    tree = RootedTree.from_newick(text)
    assert RootedTree.from_newick(tree.to_newick()).names.tolist() == tree.names.tolist()


TWO_TAXA = """#NEXUS
begin taxa; title 'My Plants'; taxlabels oak elm_(red) ash; end;
begin taxa; title Birds; taxlabels owl jay tit; end;
begin trees; title one; link characters = x taxa = {}; tree t = (1:1,2:1,3:1); end;
begin trees; tree t = (1:1,2:1,3:1); end;"""


def test_link_chooses_the_taxa(write):
    first, second = read_trees(write(TWO_TAXA.format("my_plants")))
    assert first.names[1:].tolist() == ["oak", "elm_(red)", "ash"]
    assert second.names[1:].tolist() == ["owl", "jay", "tit"]
    with pytest.raises(ValueError, match="LINK names 'fish', but no TAXA block"):
        read_tree(write(TWO_TAXA.format("Fish")))


@pytest.mark.parametrize("name", ["Acer_(Negundo)_x", "Acer (L., 1753) x", "hCoV:1/2(3)", "(x)"])
def test_punctuation_in_a_translate_table(write, name):
    text = f"#NEXUS\nbegin trees; translate\n1 {name},\n2 {name}2 [note]\n;tree t = (1:1,2:1);end;"
    assert read_tree(write(text)).names[1:].tolist() == [name, name + "2"]


def test_weights_and_burn_in(write):
    comments = ["[&W 0.5]", "[&U] [&W 1/4]", "", "[&w 2e-1 ]"]
    lines = [f"tree t [p = 0.9] = {comment} (A:1[&W 7],B:1);" for comment in comments]
    path = write("#NEXUS begin trees;" + "\n".join(lines) + "end;")
    assert [tree.weight for tree in read_trees(path)] == [0.5, 0.25, 1, 0.2]
    kept = pickle.loads(pickle.dumps(read_trees(path, burn_in=0.5)))
    assert [tree.weight for tree in kept] == [1, 0.2]
    with pytest.raises(ValueError, match=r"burn_in must be .* below 1, got 10"):
        read_trees(path, burn_in=10)
    for bad in ("-1", "1/0", "high"):
        with pytest.raises(ValueError, match=r"weight, \[&W"):
            read_trees(write(f"[&W {bad}] (A:1,B:1);"))


def test_common_ancestor():
    tree = RootedTree.from_newick("(((A:1,B:1)ab:1,C:1)abc:1,(D:1,E:1)de:1)top;")
    for names, expected in [("A", "A"), ("B A", "ab"), ("A C B", "abc"), ("ab A", "ab")]:
        assert tree.names[tree.common_ancestor(names.split())] == expected
    assert tree.common_ancestor({"D", "E", "B"}) == tree.root
    assert star(3).common_ancestor([1, 2]) == 0
    with pytest.raises(KeyError, match="no node is named 'Z'"):
        tree.common_ancestor(["A", "Z"])


def test_trees_of_other_libraries():
    dendropy, phylo = pytest.importorskip("dendropy"), pytest.importorskip("Bio.Phylo")
    text, labels = "((A:1,B:2)95:0.5,(C:1,X:3)inner:1,D:4);", {"A": 0, "C": 1, "D": 1}
    expected = tree_bayes(RootedTree.from_newick(text), labels, 0.2).to_frame()

    def as_ete(clade):
        children = list(map(as_ete, clade.clades))
        return SimpleNamespace(name=clade.name, dist=clade.branch_length, children=children)

    biopython = phylo.read(io.StringIO(text), "newick")
    for tree in (
        dendropy.Tree.get(data=text, schema="newick"),
        dendropy.TreeList.get(data=text * 2, schema="newick"),
        biopython,
        biopython.root,
        as_ete(biopython.root),
    ):
        assert tree_bayes(tree, labels, 0.2).to_frame().equals(expected)
