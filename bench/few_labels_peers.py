"""Label draws, and the tuned peers of the semi-supervised estimators.

The peers take about 20 minutes. Their accuracy is kept in the folder that
HEDGEROW_BENCH_CACHE names, if it is set.
"""

import os
import warnings
from functools import cache, partial

import numpy as np
import pytest
from joblib import Memory
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from bench.datasets import load

NAMES = ("mnist", "fashion_mnist", "pendigits", "letter")
# Draws for each number of labels a class. They differ most where labels are fewest.
DRAWS = {1: 20, 5: 8, 20: 5}
_TUNING_DRAWS = {1: 4, 5: 2, 20: 1}
_MEMORY = Memory(os.environ.get("HEDGEROW_BENCH_CACHE"), verbose=0)


def _graphlearning():
    return pytest.importorskip("graphlearning")


@cache
def all_rows(name):
    X_train, y_train, X_test, y_test = load(name)
    return np.concatenate([X_train, X_test]), np.concatenate([y_train, y_test]).astype(np.int64)


def draw(y, per_class, seed):
    """The rows to label."""
    rng = np.random.default_rng([per_class, seed])
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    return np.concatenate([rng.choice(rows, per_class, replace=False) for rows in members])


def only(y, rows):
    """`y`, with −1 outside `rows`."""
    partial_labels = np.full(len(y), -1)
    partial_labels[rows] = y[rows]
    return partial_labels


def reduce(X):
    """Wide data as 40 principal components, on which the peers are faster and more accurate."""
    X = X.astype(np.float32)
    return PCA(40, svd_solver="covariance_eigh").fit_transform(X) if X.shape[1] > 40 else X


@cache
def _neighbors(name):
    X = reduce(all_rows(name)[0])
    return NearestNeighbors(n_neighbors=21, algorithm="brute").fit(X).kneighbors(X)


@cache
def _graph(name, kind, k):
    distances, rows = _neighbors(name)
    if kind == "knn":  # What LabelSpreading(kernel="knn") builds, without a search in every fit.
        n = len(rows)
        return csr_matrix((np.ones(n * k), rows[:, :k].ravel(), np.arange(n + 1) * k))
    # graphlearning divides by the last distance, which duplicate rows make 0.
    return _graphlearning().weightmatrix.knn(None, k, knn_data=(rows, distances + 1e-6))


def _poisson(name, rows, k, **options):
    y = all_rows(name)[1]
    model = _graphlearning().ssl.poisson(_graph(name, "gaussian", k), **options)
    return model.fit_predict(rows, y[rows])


def _spreading(name, rows, kind, k, **options):
    y = all_rows(name)[1]
    model = LabelSpreading(kernel=lambda *_: _graph(name, kind, k), **options)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(np.zeros((len(y), 1)), only(y, rows)).transduction_


def _candidates(peer, name):
    if peer == "LabelSpreading":
        return [
            partial(_spreading, kind=kind, k=k, alpha=alpha, max_iter=steps)
            for kind, k in [("knn", 10), ("gaussian", 10), ("gaussian", 20)]
            for alpha, steps in [(0.9, 30), (0.97, 80), (0.99, 200)]
        ]
    found = []
    for k in (10, 20):
        if connected_components(_graph(name, "gaussian", k))[0] == 1:
            found.append(partial(_poisson, k=k))
        else:  # The default solver does not converge on a graph in pieces.
            descent = partial(_poisson, k=k, solver="gradient_descent")
            found += [partial(descent, max_iter=steps) for steps in (200, 1000)]
    return found


@_MEMORY.cache
def peer_accuracy(peer, name, per_class):
    """Percent right for each draw, and the settings, which did best on other draws."""
    y = all_rows(name)[1]

    def accuracy(method, seeds):
        return [100 * np.mean(method(name, draw(y, per_class, seed)) == y) for seed in seeds]

    tuning = range(1000, 1000 + _TUNING_DRAWS[per_class])
    best = max(_candidates(peer, name), key=lambda method: np.mean(accuracy(method, tuning)))
    return accuracy(best, range(DRAWS[per_class])), best.keywords
