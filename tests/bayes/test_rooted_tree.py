import copy
import gc
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

from hedgerow import RootedTree
from tests.bayes.cases import shapes
from tests.reference.tree_bayes import distances


def edges(tree):
    return {
        name: (tree.names[above] if above >= 0 else None, length)
        for name, above, length in zip(tree.names, tree.parent, tree.lengths, strict=True)
    }


@given(shapes(12), st.data())
def test_any_tree_survives_newick_and_pickle(parent, data):
    size = {"min_size": len(parent), "max_size": len(parent)}
    letters = st.one_of(st.characters(codec="utf-8"), st.sampled_from("'\"[](),:; _\n#>\ufeff"))
    names = data.draw(st.lists(st.text(letters, min_size=1, max_size=5), unique=True, **size))
    lengths = data.draw(st.lists(st.floats(-1e200, 1e200), **size))
    tree = RootedTree.from_parents(parent, lengths, names)
    assert tree.names.tolist() == names
    assert [tree.index(name) for name in names] == list(range(len(parent)))
    assert set(tree.leaves) == set(range(len(parent))) - set(parent)
    assert edges(RootedTree.from_newick(tree.to_newick())) == edges(tree)
    for again in (pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)):
        assert_array_equal(again.parent, parent)
        assert edges(again) == edges(tree)


def test_unaligned_buffers_from_pickle():
    tree, buffers = RootedTree.from_newick("((A:1,B:2):3,C:4);"), []
    data = pickle.dumps(tree, 5, buffer_callback=buffers.append)
    shifted = [memoryview(b"x" + bytes(buffer))[1:] for buffer in buffers]
    assert pickle.loads(data, buffers=shifted).to_newick() == tree.to_newick()


def test_a_single_node_without_a_name():
    tree = RootedTree.from_parents([-1], 0)
    assert RootedTree.from_newick(tree.to_newick()).parent.tolist() == [-1]


def test_names_for_the_leaves_only():
    tree = RootedTree.from_parents([2, 2, -1, 2], [1, 2, None, 3], np.array([7, 8, 9]))
    assert tree.to_newick() == "(7:1,8:2,9:3);"
    assert (tree.root, len(tree), repr(tree)) == (2, 4, "<RootedTree: 4 nodes, 3 of them leaves>")


def test_index():
    tree = RootedTree.from_newick("(((A:1,B:1)90:1,C:1)90:1,(D:1,E:1)A:1);")
    assert tree.index("A") == 3
    for name, message in [("90", "several inner"), ("", "no node"), ("a", "the tree has 'A'")]:
        with pytest.raises(KeyError, match=message):
            tree.index(name)


def test_arrays_are_read_only_and_outlive_the_tree():
    parent = np.array([-1, 0, 0], dtype=np.int32)
    tree = RootedTree.from_parents(parent, 2)
    parent[1] = 99
    arrays = [tree.parent, tree.lengths, tree.leaves, tree.names]
    del tree
    gc.collect()
    assert [array.tolist() for array in arrays] == [[-1, 0, 0], [0, 2, 2], [1, 2], [""] * 3]
    assert not any(array.flags.writeable for array in arrays)


@pytest.mark.parametrize(
    ("parent", "lengths", "names", "message"),
    [
        ([], [], None, "1 to 100,000,000 nodes, got 0"),
        ([[-1]], 1, None, "one dimension"),
        (["a"], 1, None, "parent must be an array of real numbers"),
        ([-1, -1], 1, None, "nodes 0 and 1 are both roots"),
        ([1, 0], 1, None, "has none: it is a cycle"),
        ([-1, 2, 1], 1, None, "node 1 lies on a cycle"),
        ([-1, 1], 1, None, "its own parent"),
        ([-1, 2**32], 1, None, "got 4294967296 at 1"),
        (np.array([-1, 5], dtype=np.int32), 1, None, "got 5 at 1"),
        ([-1, 0.5], 1, None, "got 0.5 at 1"),
        ([-1, 0], [1], None, r"each of the 2 nodes, got shape \(1,\)"),
        ([-1, 0], [0, np.inf], ["", "A"], "finite.* above 'A'"),
        ([-1, 0], None, None, "lengths must be an array of real numbers"),
        ([-1, 0, 0], 1, ["A"], "each of the 2 leaves, got 1"),
        ([-1, 0, 0], 1, ["A", "A"], "1 duplicated name: 'A'"),
    ],
)
def test_bad_arrays(parent, lengths, names, message):
    with pytest.raises(ValueError, match=message):
        RootedTree.from_parents(parent, lengths, names)


def test_a_small_linkage():
    tree = RootedTree.from_linkage([[0, 1, 1, 2], [2, 3, 3, 3]], names=["a", "b", "c"])
    assert tree.to_newick() == "(c:1.5,(a:0.5,b:0.5):1);"


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
def test_leaf_distances_equal_cophenet(method):
    Z = linkage(np.random.default_rng(0).integers(4, size=(40, 3)) / 10, method)
    tree = RootedTree.from_linkage(Z)
    assert_allclose(distances(tree.parent, tree.lengths)[:40, :40], squareform(cophenet(Z)))


@pytest.mark.parametrize(
    ("Z", "message"),
    [
        (linkage([[0, 0], [1, 0], [0.5, 0.9]], "centroid"), "row 1 is .*an inversion"),
        ([[0, 1, 1]], r"shape \(leaves - 1, 4\)"),
        ([[0, 2, 1, 2]], "already exist"),
        ([[0, np.nan, 1, 2]], "already exist"),
        ([[0, 1, -1, 2]], "finite height"),
        ([[0, 1, 1, 2], [0, 3, 2, 3]], "no other row merges"),
    ],
)
def test_bad_linkages(Z, message):
    with pytest.raises(ValueError, match=message):
        RootedTree.from_linkage(Z)
