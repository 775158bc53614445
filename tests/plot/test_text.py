"""Users' text reaches the page as it is, in every picture."""

import io
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import hedgerow
from hedgerow import plot
from tests.plot.looking import assert_legible, rendered

X = np.array([[0.0, 0], [1, 1], [2, 0]])


def forest(labels, ids, columns):
    table = pd.DataFrame(X, columns=pd.Index(columns, dtype=object))
    return hedgerow.BoundaryForestClassifier(2, shuffle=False).fit(table, labels, ids=ids)


def posterior(labels, names):
    tree = hedgerow.RootedTree.from_parents([-1, 0, 0, 0], 1, names)
    return plot.posterior_tree(hedgerow.tree_bayes(tree, dict(zip(names, labels, strict=True)), 1))


PICTURES = {
    "tree": plot.boundary_tree,
    "thumbnails": lambda model: plot.boundary_tree(model, image_shape=(1, 2)),
    "path": lambda model: plot.decision_path(model, X[0]),
    "table": lambda model: plot.explanation(model, X[0]),
    "gallery": lambda model: plot.explanation(model, X[0], image_shape=(1, 2)),
    "regions": lambda model: plot.decision_regions(model, resolution=8),
    "plane": plot.tree_2d,
    "posterior": lambda model: posterior(model.classes_, ["$i$", "_i", "i" * 500]),
}


@pytest.mark.parametrize("name", PICTURES)
def test_dollars_are_no_math(name):
    model = forest(["$^$", "_b", "<&>"], ["$i$", "$j$", "$k$"], ["$c$", r"\$d"])
    page = rendered(PICTURES[name](model))
    assert "$^$" in page
    if name in ("tree", "regions", "plane", "posterior"):
        assert {"_b", "<&>"} <= set(page)
    if name in ("tree", "table", "gallery", "posterior"):
        assert "$i$" in page
    if name in ("table", "regions", "plane"):
        assert {"$c$", r"\$d"} <= set(page)


@pytest.mark.parametrize("name", PICTURES)
def test_controls_are_escaped_and_long_text_is_cut(name):
    labels = np.array(["\0", "a\nb\ud800", "W" * 5000], object)
    ax = PICTURES[name](forest(labels, ["i" * 900, "\t", "k"], ["M" * 400, "\x1b[0m"]))
    assert r"\x00" in rendered(ax)
    assert_legible(ax)


def test_latex_mode_is_not_applied_to_users_text():
    with mpl.rc_context({"text.usetex": True}):
        ax = plot.boundary_tree(forest(["50%", "a_b", "#"], None, ["x", "y"]))
    assert not any(text.get_usetex() for text in ax.texts)


@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_a_dark_style_gets_light_text(iris, suffix):
    with mpl.style.context("dark_background"):
        ax = plot.boundary_tree(iris[0], max_nodes=2)
        ax.figure.savefig(io.BytesIO(), format=suffix)
    assert min(min(text.get_color()) for text in ax.texts) > 0.5


def test_without_matplotlib_the_error_names_the_extra():
    script = "import sys; sys.modules['matplotlib'] = None; import hedgerow.plot"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[plot]"' in result.stderr
