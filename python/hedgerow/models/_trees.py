"""Counting trees over points in the views: growing them, and measuring them on held-out rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hedgerow._core import counting as core
from hedgerow._progress import progress
from hedgerow._types import Array, Floats

_MAX_CHILDREN = 47
_CELLS_AT_ONCE = 2**21
_TRIAL_TREES, _TRIAL_ROWS = 24, 30_000
_SLACK = 1.0
_LEADS = (5, 10, 16, 24)


class Grain(NamedTuple):
    """How fine a tree's cells are, and how long they remember. See cpp/counting/tree.hpp."""

    admit: float
    tolerance: float = 0.0
    fade: float = 1.0


_CLASS_GRAINS = tuple(Grain(admit) for admit in (1.0, 0.5, 0.25, 0.12, 0.05))
_TAG_GRAINS = tuple(Grain(grain.admit, 0.7) for grain in _CLASS_GRAINS)
_NUMBER_GRAINS = (
    Grain(1, 0.03),
    Grain(1, 0.1),
    Grain(1, 0.25),
    Grain(0.5, 0.3),
    Grain(0.2, 0.4),
    Grain(0.07, 0.5),
)


class Votes(NamedTuple):
    means: Any  # a sparse table of fractions for classes, and otherwise an array
    spreads: Floats
    distances: Floats


def plain_rule(classes: int, lead: int = 0) -> core.VotingRule:
    """A vote in which every class counts the same, with columns in the order of their numbers."""
    return core.VotingRule(np.arange(classes), np.ones(classes), 0.0, lead)


def vote(forest: core.Forest, points: Array, classes: int, threads: int, lead: int = 0) -> Votes:
    rule = plain_rule(classes, lead)
    if not classes:
        return Votes(*forest.means(None, points, len(points), rule, threads))
    parts = []
    for piece in np.array_split(points, 1 + len(points) * classes // _CELLS_AT_ONCE):
        means, spreads, distances = forest.means(None, piece, len(piece), rule, threads)
        parts.append((sparse.csr_array(means), spreads, distances))
    fractions, *others = zip(*parts, strict=True)
    return Votes(sparse.vstack(fractions, format="csr"), *map(np.concatenate, others))


def brier_scores(fractions: Any, truth: Array, power: float = 1.0) -> Floats:
    """For each row of a sparse table, whose fractions are first raised to ``power``."""
    votes, count = fractions.tocoo(), len(truth)
    masses = votes.data**power
    masses /= np.bincount(votes.row, masses, count)[votes.row]
    terms = masses * (masses - 2 * (votes.col == truth[votes.row]))
    return np.bincount(votes.row, terms, count) + np.ones(count)


@dataclass(frozen=True)
class Examples:
    """Rows as the trees take them."""

    points: Array
    targets: Array
    weights: Array
    views: int
    classes: int  # 0 for numbers and tags
    seed: int
    threads: int

    def grow(
        self,
        grain: Grain | list[Grain],
        trees: int,
        rows: Any = slice(None),
        *,
        verbose: bool = False,
    ) -> core.Forest:
        grains = grain if isinstance(grain, list) else [grain] * trees
        rules = [
            (tree % self.views, _MAX_CHILDREN, admit, fade, tolerance, self.seed + tree)
            for tree, (admit, tolerance, fade) in enumerate(grains)
        ]
        examples = self.points[rows], self.targets[rows], self.weights[rows]
        with progress(verbose, "growing trees", trees * len(examples[0])) as report:
            return core.Forest(self.views, *examples, rules, self.threads, report)

    def vote(self, forest: core.Forest, rows: Array, lead: int = 0) -> Votes:
        return vote(forest, self.points[rows], self.classes, self.threads, lead)

    def loss(self, votes: Votes, rows: Array) -> float:
        """The squared error. For classes, at the best of a few powers, as if calibrated."""
        truth, weights = self.targets[rows], self.weights[rows]
        if not self.classes:
            return float(np.average(((votes.means - truth) ** 2).sum(axis=1), weights=weights))
        scores = [brier_scores(votes.means, truth, power) for power in (0.8, 1.0, 1.3, 1.7, 2.4)]
        return float(np.average(scores, axis=1, weights=weights).min())

    def choose_grain(self, training: Array, held_out: Array, *, are_tags: bool) -> Grain:
        """From fine cells, for clean targets, to coarse ones, until the held-out rows do worse."""
        grains = _CLASS_GRAINS if self.classes else _TAG_GRAINS if are_tags else _NUMBER_GRAINS
        if not len(held_out):
            return grains[0]
        rows, losses = training[: max(_TRIAL_ROWS, 5 * self.classes)], []
        for grain in grains:
            forest = self.grow(grain, max(_TRIAL_TREES, self.views), rows)
            losses.append(self.loss(self.vote(forest, held_out), held_out))
            if losses[-1] > 1.03 * min(losses):
                break
        # Coarser cells make smaller trees, and smoother probabilities.
        return grains[int(np.flatnonzero(np.array(losses) <= _SLACK * min(losses))[-1])]

    def choose_lead(self, forest: core.Forest, held_out: Array, full: Votes) -> tuple[int, Votes]:
        """The smallest lead at which stopping costs the held-out rows nothing, and their votes."""
        if self.classes and len(held_out) >= 50:
            winners, loss = _winners(full.means), self.loss(full, held_out)
            for lead in _LEADS:
                votes = self.vote(forest, held_out, lead)
                changed = np.mean(_winners(votes.means) != winners)
                if changed <= 0.001 and self.loss(votes, held_out) <= max(
                    1.005 * loss, loss + 5e-4
                ):
                    return lead, votes
        return 0, full


def _winners(fractions: Any) -> Array:
    votes = fractions.tocoo()
    order = np.lexsort((-votes.data, votes.row))
    winners: Array = votes.col[order[fractions.indptr[:-1]]]
    return winners
