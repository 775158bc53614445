"""Doubtful labels, by the votes of trees that were grown without them."""

import numpy as np

from hedgerow._types import Array
from hedgerow.models._fitted import Fitted
from hedgerow.models._rows import ORDINARY
from hedgerow.models._trees import CellSize, Examples

_FOLDS, _TREES = 5, 24


def suspects(now: Fitted, threads: int) -> Array:
    """The ids of the ordinary rows, by how far the others' vote is from their targets."""
    slots, forest, units = now.rows.slots(), now.predictor.forest, now.predictor.units
    info, classes = now.rows.info.take(slots), now.objective.places
    kept = forest.points(slots), units.targets(info.targets), units.weights(info.weights)
    examples = Examples(*kept, forest.views, classes, now.seed, threads)
    _, _, admit, _, tolerance, _ = forest.rules[0]
    order, scores = np.random.default_rng(now.seed).permutation(len(slots)), np.zeros(len(slots))
    for fold in np.array_split(order, min(_FOLDS, len(order))) if len(order) > 1 else ():
        rest = np.setdiff1d(order, fold)
        trial = examples.grow(CellSize(admit, tolerance), max(_TREES, forest.views), rest)
        means, truth = examples.vote(trial, fold).means, examples.targets[fold]
        if classes:
            votes = means.tocoo()
            is_own, rival = votes.col == truth[votes.row], np.zeros(len(fold))
            np.maximum.at(rival, votes.row, votes.data * ~is_own)
            scores[fold] = rival - np.bincount(votes.row, votes.data * is_own, len(fold))
        else:
            scores[fold] = ((means - truth) ** 2).sum(axis=1)
    worst = np.argsort(-scores, kind="stable")
    ids: Array = info.ids[worst[info.roles[worst] == ORDINARY]]
    return ids
