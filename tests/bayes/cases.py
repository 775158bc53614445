"""Generated trees with labels."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from hedgerow import RootedTree, tree_bayes

LENGTHS = st.floats(1e-3, 3)


@dataclass
class Case:
    parent: list
    lengths: list
    labels: dict
    prior: list

    @property
    def tree(self):
        return RootedTree.from_parents(self.parent, self.lengths)

    def solve(self, rate):
        classes = range(len(self.prior))
        return tree_bayes(self.tree, self.labels, rate, classes=classes, prior=self.prior)


@st.composite
def shapes(draw, max_nodes):
    """Parents of any tree, numbered parents first, children first, or at random."""
    size = draw(st.integers(1, max_nodes))
    parent = [-1] + [draw(st.integers(0, node - 1)) for node in range(1, size)]
    nodes = list(range(size))
    number = draw(st.one_of(st.just(nodes), st.just(nodes[::-1]), st.permutations(nodes)))
    renumbered = [-1] * size
    for node in range(1, size):
        renumbered[number[node]] = number[parent[node]]
    return renumbered


@st.composite
def cases(draw, max_nodes=8, max_classes=3, lengths=LENGTHS, plain=False):
    """Labels on any nodes. Unless `plain`, they may be sets, and the prior uneven."""
    parent = draw(shapes(max_nodes))
    n_classes = draw(st.integers(2, max_classes))
    label = st.sets(st.integers(0, n_classes - 1), min_size=1, max_size=1 if plain else None)
    labels = draw(st.dictionaries(st.integers(0, len(parent) - 1), label, min_size=1))
    weights = [1] * n_classes
    if not plain and draw(st.booleans()):
        weights = [draw(st.sampled_from([1, 2, 7])) for _ in weights]
    prior = [weight / sum(weights) for weight in weights]
    return Case(parent, [draw(lengths) for _ in parent], labels, prior)


def ultrametric(rng, leaves):
    """Merges two to four clusters at a time, at rising heights."""
    parent, height, clusters = [-1] * leaves, [0.0] * leaves, list(range(leaves))
    while len(clusters) > 1:
        rng.shuffle(clusters)
        for _ in range(min(rng.choice([2, 2, 2, 3, 4]), len(clusters))):
            parent[clusters.pop()] = len(parent)
        clusters.append(len(parent))
        parent.append(-1)
        height.append(height[-1] + rng.uniform(0.01, 1))
    return RootedTree.from_parents(parent, np.array(height)[parent] - height)


def ladder(tips):
    """Newick text of a tree as deep as it can be."""
    return "(" * (tips - 1) + "t0:1" + "".join(f",t{i}:1):1" for i in range(1, tips)) + ";"


def star(tips, length=1.0):
    """The root is node 0."""
    return RootedTree.from_parents(np.r_[-1, np.zeros(tips, dtype=int)], length)


def evolved(tree, rates, rng):
    """Simulates a history from a uniform root: each node's class, and the changes of each kind."""
    rates = np.asarray(rates, dtype=float)
    exits, classes, counts = rates.sum(axis=1), {}, np.zeros(rates.shape)
    for node in sorted(range(len(tree)), reverse=tree.root > 0):
        state = rng.integers(len(rates)) if node == tree.root else classes[tree.parent[node]]
        left = tree.lengths[node]
        while exits[state] and (left := left - rng.exponential(1 / exits[state])) > 0:
            state, before = rng.choice(len(rates), p=rates[state] / exits[state]), state
            counts[before, state] += 1
        classes[node] = state
    return np.array([classes[node] for node in range(len(tree))]), counts


def balanced(tips, rng):
    """Parents come first, and the lengths are near 1."""
    parent = (np.arange(2 * tips - 1) - 1) // 2
    return RootedTree.from_parents(parent, rng.uniform(0.2, 1.8, len(parent)))
