"""Large generated trees, with labels that follow the model."""

import numpy as np

from hedgerow import RootedTree


def yule(tips, rng):
    """An ultrametric tree with the shape of a pure birth process. Parents come first."""
    parents, heights = [[-1]], [[1.0]]
    sizes, nodes, height, count = np.array([tips]), np.array([0]), np.array([1.0]), 1
    while len(sizes):
        left = rng.integers(1, sizes)
        sizes = np.stack([left, sizes - left], axis=1).ravel()
        height = np.repeat(height, 2) * rng.uniform(0.6, 0.99, len(sizes)) * (sizes > 1)
        parents.append(np.repeat(nodes, 2))
        heights.append(height)
        nodes, count = count + np.arange(len(sizes)), count + len(sizes)
        sizes, nodes, height = sizes[sizes > 1], nodes[sizes > 1], height[sizes > 1]
    parent, height = np.concatenate(parents), np.concatenate(heights)
    lengths = np.round(height[parent] - height, 8).clip(1e-8)
    return RootedTree.from_parents(parent, lengths, [f"t{tip}" for tip in range(tips)])


def shaped(shape, tips, rng):
    """A balanced tree, a ladder or a star, without names. Parents come first."""
    nodes = np.arange(tips + 1 if shape == "star" else 2 * tips - 1, dtype=np.int32)
    parent = {
        "balanced": lambda: (nodes - 1) // 2,
        "ladder": lambda: (nodes - 1) // 2 * 2,
        "star": lambda: nodes * 0,
    }[shape]()
    parent[0] = -1
    return RootedTree.from_parents(parent, rng.uniform(0.5, 1.5, len(nodes)))


def evolve(tree, n_classes, rate, rng, known=0.1):
    """Labels for the leaves: each node takes the class of the nearest mutation above it."""
    mutates = rng.random(len(tree)) < -np.expm1(-n_classes * rate * tree.lengths)
    mutates[tree.root] = True
    source = np.where(mutates, np.arange(len(tree), dtype=np.int32), tree.parent)
    while not mutates[source].all():
        source = source[source]
    classes = rng.integers(n_classes, size=len(tree))[source[tree.leaves]]
    return np.where(rng.random(len(classes)) < known, classes, -1)


def evolve_unequally(tree, rates, rng, known=1.0):
    """The same under a rate matrix, for a tree whose parents come first."""
    speed = rates.sum(axis=1).max()
    steps = np.cumsum(np.diag(1 - rates.sum(axis=1) / speed) + rates / speed, axis=1)
    events = rng.poisson(speed * tree.lengths)
    classes = np.full(len(tree), rng.integers(len(rates)))
    for node, (parent, count) in enumerate(zip(tree.parent.tolist(), events.tolist(), strict=True)):
        classes[node] = classes[parent]
        for _ in range(count):
            classes[node] = steps[classes[node], :-1].searchsorted(rng.random())
    return np.where(rng.random(len(tree.leaves)) < known, classes[tree.leaves], -1)
