"""What trees grown without some kept rows say of them: doubtful labels, and useful columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from hedgerow._types import Array, Floats
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import KeptRows
from hedgerow.models._trees import CellSize, Examples, vote
from hedgerow.tables._inputs import Inputs

_FOLDS, _TREES = 5, 24
_MOST_TRAINING, _MOST_SHUFFLED = 50_000, 2000
# A wide block of more columns than this is shuffled as one.
_MOST_SEPARATE = 32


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


def importances(predictor: Predictor, rows: KeptRows, examples: Examples) -> Floats:
    """Each column's share of the loss that shuffling adds. All are 0 if none adds any."""
    result = np.zeros(predictor.encoder.n_features_in_)
    rng = np.random.default_rng(examples.seed)
    order = rng.permutation(rows.count)
    tested, training = np.split(order, [min(rows.count // 3, _MOST_SHUFFLED)])
    if len(tested) < 2:
        return result
    forest = examples.grow(
        predictor.cell_size, max(_TREES, examples.views), training[:_MOST_TRAINING]
    )
    base = examples.loss(examples.vote(forest, tested), tested)
    inputs, origins = (
        predictor.encoder.inputs(rows.store.take(rows.slots()[tested])),
        predictor.encoder.input_columns(),
    )
    shuffle = rng.permutation(len(tested))
    for columns, shares in _groups(predictor, inputs, origins):
        parts = (
            _shuffled(part, of, columns, shuffle) for part, of in zip(inputs, origins, strict=True)
        )
        points = predictor.projection.apply(Inputs(*parts), len(tested), examples.threads)
        votes = vote(forest, points, examples.classes, examples.threads)
        result[columns] += max(examples.loss(votes, tested) - base, 0) * shares
    return result / (result.sum() or 1)


def _groups(predictor: Predictor, inputs: Inputs, origins: Inputs) -> Iterator[tuple[Array, Array]]:
    """Columns to shuffle together, with the share of their variance in the views that each has."""
    weights = predictor.weights
    separate = [origins.numbers, origins.codes]
    for part, of, matrix in (
        (inputs.dense, origins.dense, weights.dense_weights),
        (inputs.sparse, origins.sparse, weights.sparse_weights),
    ):
        if of is None or part is None:
            continue
        columns, places = np.unique(of, return_inverse=True)
        if len(columns) <= _MOST_SEPARATE:
            separate.append(columns)
            continue
        part = part.astype(np.float32)
        squares = part * part if isinstance(part, np.ndarray) else part.multiply(part)
        variances = (np.ravel(squares.mean(axis=0)) - np.ravel(part.mean(axis=0)) ** 2).clip(0)
        shares = np.bincount(places, variances * (matrix**2).sum(axis=1))
        yield columns, shares / (shares.sum() or 1)
    for column in np.unique([j for of in separate if of is not None for j in of.tolist()]):
        yield np.array([column]), np.ones(1)


def _shuffled(part: Any, origins: Array | None, columns: Array, order: Array) -> Any:
    if origins is None or not (is_chosen := np.isin(origins, columns)).any():
        return part
    if isinstance(part, np.ndarray):
        return np.where(is_chosen, part[order], part)
    return sparse.csr_array(part[order].multiply(is_chosen) + part.multiply(~is_chosen))
