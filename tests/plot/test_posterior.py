import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

import hedgerow
from hedgerow import RootedTree, plot
from hedgerow.plot import _colors
from tests.plot.looking import assert_legible, tagged, texts


def bars(ax):
    """The shares of the first two classes in each row, from the top."""
    widths = np.zeros((round(ax.get_ylim()[0]), 2))
    for boxes in tagged(ax, "bars"):
        for path, color in zip(boxes.get_paths(), boxes.get_facecolors(), strict=True):
            box = path.get_extents()
            widths[round(box.y0 + box.height / 2), int(color[0] > color[2])] = box.width
    return widths / widths.sum(axis=1, keepdims=True)


def leaves_drawn(ax):
    counts = [re.match(r"([\d,]+) lea", name) for name in texts(ax)[:-1]]
    return sum(int(count[1].replace(",", "")) if count else 1 for count in counts)


def test_bars_branches_and_marks_show_the_result():
    tree = RootedTree.from_newick("((A:1,X:0.5):1,B:3);")
    result = hedgerow.tree_bayes(tree, {"A": "u", "B": "v"}, 0.3)
    ax = plot.posterior_tree(result)
    np.testing.assert_allclose(bars(ax), result.proba[tree.leaves])
    assert {t.get_text(): t.get_position()[1] for t in ax.texts[1:]} == {"A": 0, "X": 1, "B": 2}
    (known,) = tagged(ax, "known")
    assert sorted(known.get_offsets().tolist()) == [[2, 0], [3, 2]]
    (branches,) = tagged(ax, "branches")
    ends = [tuple(line[-1]) for line in branches.get_segments()]
    color = dict(zip(ends, branches.get_colors()[:, :3], strict=True))
    np.testing.assert_allclose([color[2, 0], color[3, 2]], _colors.class_colors(2))
    assert 0 < color[1.5, 1][2] - color[1.5, 1][0] < color[2, 0][2] - color[2, 0][0]


def test_nearest_labels_give_whole_bars():
    tree = RootedTree.from_newick("((A:1,X:0.5):1,B:3);")
    ax = plot.posterior_tree(hedgerow.tree_nearest_neighbor(tree, {"A": 7, "B": 8}))
    assert bars(ax).tolist() == [[1, 0], [1, 0], [0, 1]]


def test_a_clade_of_one_class_folds_first_and_its_bar_is_its_mean():
    tree = RootedTree.from_newick("(((a:1,b:1):1,(c:1,d:1):1):1,(e:1,f:1):2);")
    result = hedgerow.tree_bayes(tree, {"a": 0, "e": 0, "f": 1}, 0.2)
    ax = plot.posterior_tree(result, max_leaves=3)
    assert sorted(texts(ax)[:-1]) == ["4 leaves, 1 known", "e", "f"]
    np.testing.assert_allclose(bars(ax)[0], result.proba[tree.leaves[:4]].mean(axis=0))


def shaped(kind, count=20_000):
    if kind == "clusters":
        return RootedTree.from_linkage(linkage(np.random.default_rng(0).random((900, 2)), "ward"))
    parent = {
        "star": np.zeros(count, int),
        "ladder": (np.arange(count) - 1) // 2 * 2,
        "stem": np.minimum(np.arange(count) - 1, count - 4),
    }[kind]
    parent[0] = -1
    return RootedTree.from_parents(parent, 0.01)


@pytest.mark.parametrize("kind", ["clusters", "star", "ladder", "stem"])
def test_a_big_tree_stays_legible_and_counts_every_leaf(kind):
    tree = shaped(kind)
    labels = np.full(len(tree.leaves), -1)
    labels[[0, -1]] = 0, 1
    result = hedgerow.tree_bayes(tree, labels, 0.1)
    given = plt.subplots(figsize=(6, 3))[1] if kind == "clusters" else None
    ax = plot.posterior_tree(result, ax=given)
    assert leaves_drawn(ax) == len(tree.leaves)
    assert_legible(ax)


@pytest.mark.parametrize("text", ["A:0;", "(A:0,B:0);"])
def test_a_tree_of_no_length(text):
    ax = plot.posterior_tree(hedgerow.tree_nearest_neighbor(RootedTree.from_newick(text), {"A": 1}))
    assert texts(ax)[0] == "A"
    assert_legible(ax)


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("(A:1,(B:1,X):1);", {"default_length": 0}),
        ("(A:1,(B:1,X:-3):1);", {"clamp_negative": True}),
    ],
)
def test_missing_and_negative_lengths_are_drawn_as_zero(text, option):
    tree = RootedTree.from_newick(text)
    result = hedgerow.tree_bayes(tree, {"A": 0, "B": 1}, 1, **option)
    lines = tagged(plot.posterior_tree(result), "branches")[0].get_segments()
    assert [1, 2] in [line[-1].tolist() for line in lines]


def test_uncertain_ancestors_get_pies_and_uncertain_clades_their_support():
    texts_ = ["((A:1,X:1):1,(B:1,Y:1):1);", "((A:1,X:1):1,B:2,Y:2);"]
    trees = [RootedTree.from_newick(text) for text in texts_]
    result = hedgerow.tree_bayes(trees, {"A": 0, "B": 1}, [[0, 0.01], [0.02, 0]])
    ax = plot.posterior_tree(result)
    (pies,) = tagged(ax, "pies")
    doubtful = np.setdiff1d(np.flatnonzero(result.proba.max(axis=1) < 0.95), trees[0].leaves)
    assert len(pies.get_paths()) == 2 * len(doubtful) > 0
    assert [text for text in texts(ax) if text.endswith("%")] == ["50%"]


def test_measurements_and_several_traits():
    tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    mass = hedgerow.tree_regression(tree, {"A": 8, "B": 4})
    diet = hedgerow.tree_bayes(tree, {"A": 0, "B": 1}, 1)
    ax = plot.posterior_tree(hedgerow.TraitResults({"mass": mass, "diet": diet}))
    titles = [each.get_title("left") for each in ax.figure.axes]
    assert titles == ["mass: the estimated value", "diet: the most likely class"]
    lengths = {line[0, 1]: np.ptp(line[:, 0]) for line in tagged(ax, "bars")[0].get_segments()}
    assert lengths[0] == lengths[2] == 0 < lengths[1]
    assert_legible(ax)
