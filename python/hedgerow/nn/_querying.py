"""Answers for embedded rows, from the trees and the corrections together."""

from collections.abc import Callable

import numpy as np

from hedgerow import Explanation
from hedgerow._core import forest as core
from hedgerow._types import Array, Floats, Ints
from hedgerow.forest._ids import id_array
from hedgerow.forest._labels import numbers_of
from hedgerow.nn._corrections import Corrections
from hedgerow.nn._memory import Memory
from hedgerow.nn._scores import class_distances, class_probabilities


def _corrected(memory: Memory, points: Array) -> tuple[Corrections, Ints, Ints, Floats]:
    """The corrections, the rows that they answer, which one answers each, and its distance."""
    corrections, none = memory.corrections, np.empty(0, dtype=np.int64)
    if not corrections:
        return corrections, none, none, np.empty(0)
    found, distances, _, answers = corrections.match(points, memory.forest.explain(points))
    return corrections, np.flatnonzero(answers), found[answers], distances[answers]


def predict(memory: Memory, points: Array) -> Array:
    corrections, rows, found, _ = _corrected(memory, points)
    answers = memory.forest.predict(points)
    answers[rows] = corrections.labels[found]
    return answers


def explain(memory: Memory, points: Array) -> Explanation:
    """The trees' answers, with every tree naming the correction where one answers."""
    corrections, rows, found, near = _corrected(memory, points)
    by_trees = memory.forest.explain(points)
    if not corrections:
        return by_trees
    names = id_array(corrections.ids)
    ids = by_trees.ids.astype(np.result_type(by_trees.ids, names))
    labels, distances, weights = by_trees.labels, by_trees.distances, by_trees.weights
    ids[rows], labels[rows] = names[found, None], corrections.labels[found, None]
    distances[rows], weights[rows] = near[:, None], 1 / weights.shape[1]
    return Explanation(ids, labels, distances, weights)


def novelty(memory: Memory, points: Array) -> Floats:
    _, rows, _, near = _corrected(memory, points)
    distances = memory.forest.novelty(points)
    distances[rows] = near
    return distances


def decision_path(memory: Memory, point: Array, tree: int) -> Array:
    """The descent, or else the path to the correction that answers."""
    path = memory.forest.decision_path(point, tree)
    corrections, _, found, _ = _corrected(memory, point)
    if not len(found):
        return path
    shown, name = memory.trees()[tree], corrections.ids[found[0]]
    parent, nodes = shown.parent, np.flatnonzero(shown.ids == name)[-1:].tolist()
    while nodes and nodes[-1]:
        nodes.append(parent[nodes[-1]])
    return shown.ids[nodes[::-1]] if nodes else path  # Another thread may have forgotten it.


def fractions(memory: Memory, points: Array) -> tuple[Floats, Array]:
    """Scores that sum to 1 and are largest for the answer, and their classes."""
    (corrections, rows, found, _), engine = _corrected(memory, points), memory.engine
    with engine.lock.reading:
        forest = engine.forest
        is_vote = forest.settings.trees > 1
        ask: Callable[..., Array] = core.Forest.fractions if is_vote else core.Forest.winners
        votes, classes = engine.vote(ask, points)
        nodes, labels = forest.node_rows(0), forest.node_targets(0)
    numbers = numbers_of(corrections.labels, classes)
    votes[rows] = numbers[found, None] == np.arange(len(classes)) if is_vote else numbers[found]
    if is_vote:
        return votes, classes
    distances = class_distances(points, nodes, labels, len(classes))
    if corrections:
        corrected = class_distances(points, corrections.points, numbers, len(classes))
        distances = np.minimum(distances, corrected / corrections.reach.value)
    return class_probabilities(distances, votes, memory.temperature), classes
