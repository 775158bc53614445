"""Ctrl-C stops each long call while it is inside the extension."""

import signal

import numpy as np
import pytest

from hedgerow import RootedTree, read_tree, tree_bayes, tree_nearest_neighbor
from tests.bayes.cases import balanced, star

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers"),
]


def assert_stops(call):
    """Interrupts the second time running that a signal is handled at one place.

    A call that never looks for signals has them handled once, when it returns.
    """
    places = [None]

    def handle(_, frame):
        place = (frame.f_code, frame.f_lasti)
        if place == places[-1] and frame.f_globals["__name__"].startswith("hedgerow.bayes"):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt
        places.append(place)

    previous = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.fixture(scope="module")
def slow():
    """A long path whose nodes are scattered in memory."""
    order = np.random.default_rng(0).permutation(4_000_000).astype(np.int32)
    parent = np.full_like(order, -1)
    parent[order[1:]] = order[:-1]
    tree = RootedTree.from_parents(parent, 0.1)
    return tree, {tree.root: 0, int(order[-1]): 1}


@pytest.mark.parametrize(
    "call",
    [
        lambda tree, _: RootedTree.from_parents(tree.parent, tree.lengths),
        lambda tree, _: tree.to_newick(),
        lambda tree, labels: tree_bayes(tree, labels, 1),
        lambda tree, labels: tree_bayes([tree] * 4, {int(tree.leaves[0]): 0}, 1, n_jobs=2),
        tree_nearest_neighbor,
    ],
    ids=["from_parents", "to_newick", "tree_bayes", "several trees", "nearest"],
)
def test_calls_on_a_large_tree(slow, call):
    assert_stops(lambda: call(*slow))


def test_the_search_for_the_rate():
    tree = star(200_000, np.geomspace(1e-100, 1, 200_001))
    assert_stops(lambda: tree_bayes(tree, np.arange(200_000) % 2))


@pytest.mark.parametrize("trees", [1, 2])
def test_the_fit_of_a_matrix_on_threads(trees):
    rng = np.random.default_rng(0)
    tree, labels = balanced(4096, rng), np.repeat(rng.integers(30, size=1024), 4)
    assert_stops(lambda: tree_bayes([tree] * trees, labels, model="ARD", n_jobs=2))


def test_reading(tmp_path):
    path = tmp_path / "large.nwk"
    path.write_text("(" + ":1," * 10_000_000 + ":1);")
    assert_stops(lambda: read_tree(path))
