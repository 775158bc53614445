"""Answers from the trees and the corrections together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hedgerow import Explanation
from hedgerow._core.learned import class_distances
from hedgerow._ids import id_array
from hedgerow._labels import numbers_of
from hedgerow._types import Array, Floats, Ints
from hedgerow.nn._corrections import Corrections
from hedgerow.nn._memory import Memory
from hedgerow.nn._scores import class_probabilities


@dataclass(frozen=True)
class Queries:
    """Embedded rows, each with the correction that answers it, or -1."""

    memory: Memory
    corrections: Corrections
    points: Array
    found: Ints

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, points=self.points[rows], found=self.found[rows])

    def _corrected(self) -> tuple[Ints, Ints, Floats]:
        """The rows that corrections answer, which one answers each, and its distance."""
        rows = np.flatnonzero(self.found >= 0)
        gaps = self.points[rows].astype(float) - self.corrections.points[self.found[rows]]
        return rows, self.found[rows], np.linalg.norm(gaps, axis=1)

    def predict(self) -> Array:
        winners, classes = self.memory.engine.vote("winners", self.points)
        answers, rows = classes[winners], self.found >= 0
        answers[rows] = self.corrections.labels[self.found[rows]]
        return answers

    def explain(self) -> Explanation:
        """The trees' answers, with every tree naming the correction where one answers."""
        by_trees = self.memory.engine.explain(self.points)
        if not self.corrections:
            return by_trees
        (rows, found, near), names = self._corrected(), id_array(self.corrections.ids)
        ids = by_trees.ids.astype(np.result_type(by_trees.ids, names))
        labels, distances, weights = by_trees.labels, by_trees.distances, by_trees.weights
        ids[rows], labels[rows] = names[found, None], self.corrections.labels[found, None]
        distances[rows], weights[rows] = near[:, None], 1 / weights.shape[1]
        return Explanation(ids, labels, distances, weights)

    def novelty(self) -> Floats:
        distances, (rows, _, near) = self.memory.engine.novelty(self.points), self._corrected()
        distances[rows] = near
        return distances

    def decision_path(self, tree: int) -> Array:
        """The one row's descent, or else the path to the correction that answers."""
        if len(self.points) != 1:
            raise ValueError(f"x must be one row, got {len(self.points)}")
        path = self.memory.engine.decision_path(self.points, tree)
        if self.found[0] < 0:
            return path
        shown, name = self.memory.trees()[tree], self.corrections.ids[self.found[0]]
        parent, nodes = shown.parent, np.flatnonzero(shown.ids == name)[-1:].tolist()
        while nodes and nodes[-1]:
            nodes.append(parent[nodes[-1]])
        return shown.ids[nodes[::-1]] if nodes else path  # Another thread may have forgotten it.

    def fractions(self) -> tuple[Floats, Array]:
        """Scores that sum to 1 and are largest for the answer, and their classes."""
        corrections, engine, points = self.corrections, self.memory.engine, self.points
        with engine.lock.reading:
            forest = engine.forest
            is_vote = forest.settings.trees > 1
            votes, classes = engine.vote("fractions" if is_vote else "winners", points)
            nodes, labels = forest.node_rows(0), forest.node_targets(0)
        numbers, (rows, found, near) = numbers_of(corrections.labels, classes), self._corrected()
        if is_vote:
            votes[rows] = numbers[found, None] == np.arange(len(classes))
            return votes, classes
        votes[rows], reach = numbers[found], corrections.reach.limit
        distances = class_distances(points, nodes, labels, len(classes))
        if corrections and reach:
            corrected = class_distances(points, corrections.points, numbers, len(classes))
            distances = np.minimum(distances, corrected / reach)
        np.minimum.at(distances, (rows, numbers[found]), near / (reach or 1))
        return class_probabilities(distances, votes, self.memory.temperature), classes
