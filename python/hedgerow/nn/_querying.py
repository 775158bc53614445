"""Answers for embedded rows, from the trees and the corrections together."""

from collections.abc import Callable

import numpy as np

from hedgerow import Explanation
from hedgerow._core import forest as core
from hedgerow._types import Array, Floats
from hedgerow.forest._labels import numbers_of
from hedgerow.nn._corrections import REACH
from hedgerow.nn._memory import Memory
from hedgerow.nn._scores import class_distances, class_probabilities


def predict(memory: Memory, points: Array) -> Array:
    corrections, answers = memory.corrections, memory.forest.predict(points)
    if corrections:
        rows, found, _ = corrections.match(points, memory.forest.explain(points))
        answers[rows] = corrections.labels[found]
    return answers


def explain(memory: Memory, points: Array) -> Explanation:
    corrections, by_trees = memory.corrections, memory.forest.explain(points)
    return corrections.explain(points, by_trees) if corrections else by_trees


def novelty(memory: Memory, points: Array) -> Floats:
    corrections, distances = memory.corrections, memory.forest.novelty(points)
    if corrections:
        rows, _, near = corrections.match(points, memory.forest.explain(points))
        distances[rows] = near
    return distances


def decision_path(memory: Memory, point: Array, tree: int) -> Array:
    """The descent, or else the path to the correction that answers."""
    corrections, forest = memory.corrections, memory.forest
    path = forest.decision_path(point, tree)
    if not corrections or not len(found := corrections.match(point, forest.explain(point))[1]):
        return path
    shown, name = memory.trees()[tree], corrections.ids[found[0]]
    parent, nodes = shown.parent, np.flatnonzero(shown.ids == name)[-1:].tolist()
    while nodes and nodes[-1]:
        nodes.append(parent[nodes[-1]])
    return shown.ids[nodes[::-1]] if nodes else path  # Another thread may have forgotten it.


def fractions(memory: Memory, points: Array) -> tuple[Floats, Array]:
    """Scores that sum to 1 and are largest for the answer, and their classes."""
    corrections, engine = memory.corrections, memory.engine
    with engine.lock.reading:
        forest = engine.forest
        is_vote = forest.settings.trees > 1
        ask: Callable[..., Array] = core.Forest.fractions if is_vote else core.Forest.winners
        votes, classes = engine.vote(ask, points)
        nodes, labels = forest.node_rows(0), forest.node_targets(0)
        by_trees = memory.forest.explain(points) if corrections else None
    numbers = numbers_of(corrections.labels, classes)
    if by_trees:
        rows, found, _ = corrections.match(points, by_trees)
        votes[rows] = numbers[found, None] == np.arange(len(classes)) if is_vote else numbers[found]
    if is_vote:
        return votes, classes
    distances = class_distances(points, nodes, labels, len(classes))
    if corrections:
        corrected = class_distances(points, corrections.points, numbers, len(classes))
        distances = np.minimum(distances, corrected / REACH)
    return class_probabilities(distances, votes, memory.temperature), classes
