"""How much columns say about the target. One that says nothing adds noise to every distance."""

import numpy as np

from hedgerow._schema.preparation import Preparation
from hedgerow._types import Array

_FEWEST_ROWS, _MOST_ROWS = 20, 4000
# Past these, the trees that measure importance cost more than the fit.
_MOST_COLUMNS = _MOST_CLASSES = 100
_LIGHTEST = 1 / 16


def is_relevant(features: Array, y: Array, regression: bool) -> bool:
    """Whether the target follows one of these features, far beyond chance."""
    from sklearn.feature_selection import f_classif, f_regression

    varying = features[:, features.std(axis=0) > 0]
    if not varying.size or len(y) < _FEWEST_ROWS or len(np.unique(y)) < 2:
        return False
    with np.errstate(all="ignore"):
        _, chance = (f_regression if regression else f_classif)(varying, y)
    return bool((chance < 1e-4).any())


def column_weights(
    preparation: Preparation, X: Array, y: Array, regression: bool, seed: int
) -> list[float]:
    """A power of two for each column, by its importance to randomized trees; or none at all."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    if not 1 < len(preparation.columns) <= _MOST_COLUMNS:
        return []
    if not regression and len(np.unique(y)) > min(_MOST_CLASSES, len(y) / 2):
        return []
    rows = np.random.default_rng(seed).permutation(len(y))[:_MOST_ROWS]
    trees = (ExtraTreesRegressor if regression else ExtraTreesClassifier)(
        30, min_samples_leaf=3, max_features=0.7, random_state=seed
    ).fit(X[rows], y[rows])
    owners = preparation.by_feature(range(len(preparation.columns))).astype(int)
    importance = np.bincount(owners, trees.feature_importances_)
    if not importance.max() > 0:
        return []
    weights = 2 ** np.round(np.log2(np.maximum(np.sqrt(importance / importance.max()), _LIGHTEST)))
    return list(weights.tolist()) if weights.min() < 1 else []
