"""Doubtful labels, by the votes of trees that were grown without them."""

import numpy as np

from hedgerow._types import Floats
from hedgerow.models._trees import CellSize, Examples

_FOLDS, _TREES = 5, 24


def contradictions(examples: Examples, cell_size: CellSize) -> Floats:
    """For each row, how far the vote of the other rows is from its target."""
    order = np.random.default_rng(examples.seed).permutation(len(examples.points))
    scores = np.zeros(len(order))
    for fold in np.array_split(order, min(_FOLDS, len(order))) if len(order) > 1 else ():
        forest = examples.grow(cell_size, max(_TREES, examples.views), np.setdiff1d(order, fold))
        means, truth = examples.vote(forest, fold).means, examples.targets[fold]
        if examples.classes:
            votes = means.tocoo()
            is_own, rival = votes.col == truth[votes.row], np.zeros(len(fold))
            np.maximum.at(rival, votes.row, votes.data * ~is_own)
            scores[fold] = rival - np.bincount(votes.row, votes.data * is_own, len(fold))
        else:
            scores[fold] = ((means - truth) ** 2).sum(axis=1)
    return scores
