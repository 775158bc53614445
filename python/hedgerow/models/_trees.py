"""Counting trees over points in the views: growing them, and measuring them on held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from hedgerow._core import counting as core
from hedgerow._progress import progress
from hedgerow._types import Array, Floats

FEWEST_TO_HOLD_OUT = 25
_MAX_CHILDREN = 63
_CELLS_AT_ONCE = 2**21
_TRIAL_ROWS = 30_000
_TRIAL_VOTES = 600
_FEWEST_FOR_SHARP = 200
_COARSENING = (1, 1, 0.5, 1, 1, 0.2, 1, 0.5)
_LEADS, _SAFE_LEAD, _MOST_GIVEN_UP = (2.35, 3.2, 4.5, 7.0, 12.0), 7.0, 0.0005
_STAGE = 3  # As in cpp/counting/voting.cpp.


class CellSize(NamedTuple):
    """How fine a tree's cells are, and how long they remember. See cpp/counting/tree.hpp."""

    admit: float
    tolerance: float = 0.0
    fade: float = 1.0

    def spread(self, trees: int, views: int) -> list["CellSize"]:
        """One for each tree. A few are coarser, to rank the rows where fine cells all say 0."""
        factors = (_COARSENING[tree // views % len(_COARSENING)] for tree in range(trees))
        return [self._replace(admit=self.admit * factor) for factor in factors]


@dataclass(frozen=True, eq=False)
class Units:
    """The trees take numbers bounded and standardized, and weights with a mean of 1."""

    center: Array | None
    scale: Array | None
    weight: float
    bounds: Array | None = None  # the least and the most of each output that is not wild
    loss: str = ""  # by its name in the regressor's parameters

    def bounded(self, kept: Array) -> Array:
        if self.bounds is None:
            return kept
        bounded: Array = np.minimum(np.maximum(kept, self.bounds[0]), self.bounds[1])
        return bounded

    def targets(self, kept: Array) -> Array:
        return kept if self.center is None else (self.bounded(kept) - self.center) / self.scale

    def weights(self, weights: Array) -> Array:
        return np.minimum(np.maximum(weights / self.weight, 1e-9), 1e9)

    def restore(self, means: Any) -> Any:
        return means if self.center is None else means * self.scale + self.center


class Votes(NamedTuple):
    means: Any  # a sparse table of fractions by class number, and otherwise an array
    spreads: Floats
    distances: Floats

    def take(self, rows: Array) -> "Votes":
        return Votes._make(part[rows] for part in self)

    @classmethod
    def joined(cls, parts: Sequence["Votes"]) -> "Votes":
        """Those from before a class came get an empty column for it."""
        means, *others = zip(*parts, strict=True)
        if isinstance(means[0], np.ndarray):
            return cls(*map(np.concatenate, (means, *others)))
        width = max(part.shape[1] for part in means)
        wide = [
            scipy.sparse.csr_array((x.data, x.indices, x.indptr), (x.shape[0], width))
            for x in means
        ]
        return cls(scipy.sparse.vstack(wide, format="csr"), *map(np.concatenate, others))


def plain_rule(classes: int) -> core.VotingRule:
    """A vote in which every class counts the same, with columns in the order of their numbers."""
    return core.VotingRule(np.arange(classes), np.ones(classes), 0.0, 0.0)


def vote(forest: core.Forest, points: Array, classes: int, threads: int) -> Votes:
    rule = plain_rule(classes)
    if not classes:
        return Votes(*forest.means(None, points, len(points), rule, threads))
    parts = []
    for piece in np.array_split(points, 1 + len(points) * classes // _CELLS_AT_ONCE):
        means, spreads, distances = forest.means(None, piece, len(piece), rule, threads)
        parts.append(Votes(scipy.sparse.csr_array(means), spreads, distances))
    return Votes.joined(parts)


def class_loss(fractions: Any, truth: Array, weights: Array) -> float:
    """The geometric mean of the Brier score and the log loss, each as if roughly calibrated.

    The first follows the error, and the second how well a rare class is ranked.
    """
    votes, (count, classes) = fractions.tocoo(), fractions.shape
    is_own, briers, logs = votes.col == truth[votes.row], [], []
    for power in (0.8, 1.0, 1.3, 1.7, 2.4):
        masses = votes.data**power
        masses /= np.bincount(votes.row, masses, count)[votes.row]
        own = np.bincount(votes.row, masses * is_own, count)
        briers.append(weights @ (1 - 2 * own + np.bincount(votes.row, masses**2, count)))
        logs += [-weights @ np.log(own * (1 - e) + e / classes) for e in (0.002, 0.02)]
    return math.sqrt(max(min(briers) * min(logs), 0)) / float(weights.sum())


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
        cell_size: CellSize | list[CellSize],
        trees: int,
        rows: Any = slice(None),
        *,
        verbose: bool = False,
    ) -> core.Forest:
        is_wide = isinstance(cell_size, CellSize) and self.points.shape[1] > 48 * self.views
        if isinstance(cell_size, CellSize):
            is_few = len(self.points) < FEWEST_TO_HOLD_OUT
            cell_size = [cell_size] * trees if is_few else cell_size.spread(trees, self.views)
        rules = [
            (tree % self.views, _MAX_CHILDREN, admit, fade, tolerance, self.seed + tree)
            for tree, (admit, tolerance, fade) in enumerate(cell_size)
        ]
        # With the first trees sorted by view, a vote that stops early needs few views.
        if is_wide and trees > (first := _STAGE * self.views):
            rules[:first] = sorted(rules[:first], key=lambda rule: rule[0])
        examples = self.points[rows], self.targets[rows], self.weights[rows]
        with progress(verbose, "growing trees", trees * len(examples[0])) as report:
            return core.Forest(self.views, *examples, rules, self.threads, report)

    def vote(self, forest: core.Forest, rows: Array) -> Votes:
        return vote(forest, self.points[rows], self.classes, self.threads)

    def loss(self, votes: Votes, rows: Array) -> float:
        """`class_loss`, or else the squared error."""
        truth, weights = self.targets[rows], self.weights[rows]
        if not self.classes:
            return float(np.average(((votes.means - truth) ** 2).sum(axis=1), weights=weights))
        return class_loss(votes.means, truth, weights)

    def choose_cell_size(
        self,
        sizes: Sequence[CellSize],
        training: Array,
        held_out: Array,
        clusters: Array,
        trees: int,
        partner: Array | None,
        slack: float,
    ) -> CellSize:
        """From fine cells, for clean targets, to coarse ones, until the held-out rows do worse.

        Of those within ``slack`` of the least loss, it takes the finest, or the coarsest if that
        is negative.
        Numbers are judged in a mean with the ``partner``'s, if they are to be blended with those.
        """
        if not len(held_out) or len(sizes) == 1:
            return sizes[0]
        # A few held-out rows would choose by chance, so the training rows take turns too.
        order, size = np.r_[held_out, training[: max(_TRIAL_ROWS, 5 * self.classes)]], len(held_out)
        starts = range(0, min(_TRIAL_VOTES, len(order) - size + 1), size)
        trials = []
        for fold in (order[start : start + size] for start in starts):
            if len(rest := order[~np.isin(clusters[order], clusters[fold])]):
                trials.append((rest, fold))
        losses: list[float] = []
        for cell_size in sizes:
            losses.append(0)
            for rest, fold in trials:
                forest = self.grow(cell_size, max(trees, self.views), rest)
                votes = self.vote(forest, fold)
                if partner is not None:
                    votes = votes._replace(means=(votes.means + partner[fold]) / 2)
                losses[-1] += self.loss(votes, fold)
            if losses[-1] > 1.03 * min(losses):
                break
        good = np.flatnonzero(np.array(losses) <= (1 + abs(slack)) * min(losses))
        return sizes[int(good[-1 if slack < 0 else 0])]

    def choose_sharpness(self, forest: core.Forest, held_out: Array) -> Votes:
        """Make the vote sharp if the held-out rows do clearly better so, and return their votes."""
        soft = self.vote(forest, held_out)
        if len(held_out) < _FEWEST_FOR_SHARP:
            return soft
        forest.is_sharp = True
        sharp = self.vote(forest, held_out)
        forest.is_sharp = self.loss(sharp, held_out) < 0.98 * self.loss(soft, held_out)
        return sharp if forest.is_sharp else soft

    def choose_lead(self, forest: core.Forest, held_out: Array) -> float:
        """The smallest automatic lead whose answers give up next to none of the full vote, or 0."""
        if not self.classes:
            return 0.0
        points, every = self.points[held_out], np.arange(self.classes)
        fractions, rows = self.vote(forest, held_out).means, np.arange(len(points))
        best = fractions.max(axis=1).sum()
        for lead in _LEADS:
            rule = core.VotingRule(every, np.ones(self.classes), 0.0, lead, True)
            winners = forest.winners(None, points, len(rows), rule, self.threads)
            # A small lead must be shown to be safe, and a large one to be unsafe.
            doubt = 0.3 if lead < _SAFE_LEAD else -0.1
            if best - fractions[rows, winners].sum() + doubt <= _MOST_GIVEN_UP * len(rows):
                return lead
        return 0.0
