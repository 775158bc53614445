"""Rows for counting trees, and the comparison of a forest with its plain twin."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow._core import counting as core

CLASSES = 7


def rows(count, width=32, outputs=0, *, seed=0, reach=127):
    """Points, noisy targets and weights. Their sums are exact, in any order."""
    rng = np.random.default_rng(seed)
    points = rng.integers(-reach - 1, reach + 1, (count, width)).astype(np.int8)
    if outputs:
        targets = (np.sign(points[:, :outputs]) + rng.integers(-2, 3, (count, outputs)) / 4).astype(
            np.float32
        )
    else:
        noise = rng.integers(CLASSES, size=count)
        targets = np.where(rng.random(count) < 0.3, noise, points[:, 0] > 0).astype(np.int32)
    return points, targets, rng.choice([0.5, 1, 1, 3], count).astype(np.float32)


def part(examples, chosen):
    return [column[chosen] for column in examples]


def learn(forest, examples, threads=1, removed=None, corrections=None):
    forest.update(removed, *examples, corrections, threads)
    return forest


def remove(forest, slots, threads=1):
    return learn(forest, rows(0), threads, slots)


def voting(outputs, lead=0, is_automatic=False):
    """The fields of a rule in which the classes are out of order and count differently."""
    if outputs:
        return np.arange(0), np.ones(0), 0.0, 0
    return np.roll(np.arange(CLASSES), 2), 1 + np.arange(CLASSES) / 9.7, 0.01, lead, is_automatic


def structure(forest):
    state = forest.state()
    return {name: state[name].tolist() for name in ("sizes", "parents", "slots", "cells")}


def ask(forest, points, fields, threads=1):
    """Winners; means, spreads and distances; and each tree's node, distance and weight."""
    question = None, points, len(points), core.VotingRule(*fields), threads
    return [forest.winners(*question), *forest.means(*question), *forest.ballots(*question)]


def snapshot(forest, outputs):
    """The trees, and the counts as the forest's own points see them."""
    found = ask(forest, forest.state()["points"][:300], voting(outputs))
    del found[4]  # The nodes' numbers have gaps where some were removed.
    return structure(forest), forest.errors, [array.tobytes() for array in found]


def assert_same_trees(forest, plain):
    assert structure(forest) == plain.structure()
    if not plain.rows:
        return
    places = range(CLASSES if plain.rows[0].label is not None else len(plain.rows[0].values))
    most = max(len(forest.tree(t)[0]) for t in range(len(plain.trees)))
    nodes = np.tile(np.arange(most)[:, None], len(plain.trees))
    _, weights, sums = forest.describe(nodes, np.tile(places, (most, 1)))
    for t, tree in enumerate(plain.trees):
        own = living_nodes(forest, t)
        assert weights[own, t].tolist() == [node.weight for node in tree.nodes]
        expected = [[node.sums.get(place, 0) for place in places] for node in tree.nodes]
        assert_array_equal(sums[own, t], expected)


def living_nodes(forest, tree):
    return np.flatnonzero(forest.tree(tree)[1] != 2**32 - 1)


def assert_same_votes(forest, found, votes):
    for (winner, means, spread, distance, *ballots), vote in zip(
        zip(*found, strict=True), votes, strict=True
    ):
        nodes, distances, weights = ballots
        asked = len(vote.nodes)
        own = [living_nodes(forest, t)[node] for t, node in enumerate(vote.nodes)]
        assert nodes.tolist() == own + [2**32 - 1] * (len(nodes) - asked)
        assert distances.tolist() == [*vote.distances, *[np.inf] * (len(nodes) - asked)]
        assert winner == vote.winner
        assert not weights[asked:].any()
        assert_allclose(
            [*means, spread**2, distance, *weights[:asked]],
            [*vote.means, vote.spread**2, vote.distance, *vote.weights],
            rtol=1e-5,
            atol=1e-6,
        )
