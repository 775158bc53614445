"""From a classifier's votes to its answers, probabilities and doubts: for classes, and for tags."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow._core import counting as core
from hedgerow._probabilities import ProbabilityMap
from hedgerow._types import Array, Floats
from hedgerow.forest._class_weight import ClassWeight, class_factors
from hedgerow.models._asking import Question
from hedgerow.models._calibration import HeldOut, TagMap, doubt
from hedgerow.models._snapshot import Snapshot
from hedgerow.models._targets import Classes, Tags
from hedgerow.models._trees import plain_rule

_CELLS_AT_ONCE = 2**21
# What a correction leaves to all the other answers, so that no probability is 0.
_SLIVER = 1e-6
_YOUTH_POWER = 0.4


class Doubts(NamedTuple):
    """Of the held-out rows."""

    of_truth: Floats
    of_answers: Floats
    is_wrong: Array


class ClassDecision:
    def __init__(
        self, now: Snapshot, targets: Classes, class_weight: ClassWeight, lead: int | None
    ) -> None:
        found = now.predictor.map
        assert isinstance(found, ProbabilityMap)
        numbers, counts = targets.numbers, np.zeros(len(targets.numbers), np.int64)
        counts[: len(now.progress.counts)] = now.progress.counts
        factors = np.ones(len(numbers))
        factors[: len(found.factors)] = found.factors
        # The views were not learned for a class that came after them, and it has few examples yet.
        known = now.trained_at.counts
        is_young = (np.pad(known, (0, len(counts) - len(known))) == 0) & (counts > 0)
        shortfall = (np.median(known[known > 0]) / counts[is_young]).clip(1, 30)
        # One example, such as a correction, is too little to speak for a whole class.
        factors[is_young] *= np.minimum(shortfall**_YOUTH_POWER, counts[is_young])
        factors = factors[numbers]
        if class_weight is not None:
            sizes = np.where(counts > 0, counts, counts.max())  # An empty class is not a rare one.
            weights = class_factors(class_weight, targets.classes, sizes[numbers])
            factors *= np.maximum((weights / weights.max()) ** (1 / found.power), 1e-200)
        stop = now.predictor.lead if lead is None else lead
        self.rule = core.VotingRule(numbers, factors, found.floor, stop, lead is None)
        self.lead = lead or 0  # at which the probabilities stop
        self._targets, self._map, self._held = (
            targets,
            replace(found, factors=factors),
            now.predictor.held,
        )
        self._columns = np.argsort(numbers)

    def answers(self, question: Question) -> Array:
        columns = question.winners(self.rule)
        if len(question.corrected):
            columns[question.corrected] = self._columns[question.corrections()]
        labels: Array = self._targets.classes[columns]
        return labels

    def probabilities(self, question: Question) -> tuple[Floats, Floats]:
        """With each row's distance from its examples."""
        fractions, _, distances = question.means(self.rule)
        probabilities = self._map.apply(fractions)
        if len(rows := question.corrected):
            probabilities[rows] *= _SLIVER
            probabilities[rows, self._columns[question.corrections()]] += 1 - _SLIVER
        return probabilities, distances

    @staticmethod
    def confidence(probabilities: Floats) -> Floats:
        return np.asarray(probabilities.max(axis=1))

    @cached_property
    def doubts(self) -> Doubts:
        held: HeldOut = self._held
        count, classes = len(held.truth), len(self._columns)
        truth = np.where(held.truth < 0, -1, self._columns[held.truth])
        own, best, winners = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
        for rows in np.array_split(np.arange(count), 1 + count * classes // _CELLS_AT_ONCE):
            fractions = np.zeros((len(rows), classes))
            fractions[:, self._columns[: held.votes.means.shape[1]]] = held.votes.means[
                rows
            ].toarray()
            p = self._map.apply(fractions)
            own[rows] = p[np.arange(len(rows)), truth[rows]] * (truth[rows] >= 0)
            best[rows], winners[rows] = p.max(axis=1), p.argmax(axis=1)
        distances = held.votes.distances
        return Doubts(doubt(own, distances), doubt(best, distances), winners != truth)


class TagDecision:
    rule, lead = plain_rule(0), 0

    def __init__(self, now: Snapshot, targets: Tags) -> None:
        found = now.predictor.map
        assert isinstance(found, TagMap)
        self._targets, self._map, self._held = targets, found, now.predictor.held

    def answers(self, question: Question) -> Array:
        return self._targets.decode(self.probabilities(question)[0] > 0.5)

    def probabilities(self, question: Question) -> tuple[Floats, Floats]:
        fractions, _, distances = question.means(self.rule)
        probabilities = self._map.apply(fractions)
        probabilities[question.corrected] = np.abs(question.corrections() - _SLIVER)
        return probabilities, distances

    @staticmethod
    def confidence(probabilities: Floats) -> Floats:
        """That every tag of a row is right."""
        return np.asarray(np.maximum(probabilities, 1 - probabilities).prod(axis=1))

    @cached_property
    def doubts(self) -> Doubts:
        votes, truth = self._held.votes, self._held.truth > 0
        p = self._map.apply(votes.means)
        return Doubts(
            doubt(p, votes.distances[:, None])[truth],
            doubt(self.confidence(p), votes.distances),
            ((p > 0.5) != truth).any(axis=1),
        )
