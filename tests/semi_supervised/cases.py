import numpy as np
import pytest
from scipy.sparse import csr_matrix

from hedgerow import TreeBayesClassifier, TreeNeighborClassifier
from hedgerow._core import cluster

both = pytest.mark.parametrize("kind", [TreeBayesClassifier, TreeNeighborClassifier])
linkages = pytest.mark.parametrize("linkage", ["diffusion", "average"])


def blobs(rows=150, classes=3, columns=4, spread=1.0, seed=0):
    """Rows, their classes, and one label a class. The classes take turns."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) % classes
    X = 8 * np.eye(classes, columns)[truth] + spread * rng.normal(size=(rows, columns))
    return X, truth, np.where(np.arange(rows) < classes, truth, -1)


def graph_of(weights):
    sparse = csr_matrix(weights)
    return cluster.Graph(sparse.indptr, sparse.indices, sparse.data)


def weights_of(graph):
    size = len(graph.offsets) - 1
    return csr_matrix((graph.weights, graph.neighbors, graph.offsets), (size, size)).toarray()


def assert_distributions(proba):
    assert np.all((proba >= 0) & (proba <= 1))
    np.testing.assert_allclose(proba.sum(axis=1), 1, atol=1e-12)


def assert_same_model(a, b):
    np.testing.assert_array_equal(a.classes_, b.classes_)
    np.testing.assert_array_equal(a.transduction_, b.transduction_)
    np.testing.assert_array_equal(a.label_distributions_, b.label_distributions_)
    np.testing.assert_array_equal(a.suggest(5), b.suggest(5))
    np.testing.assert_array_equal(a.suspects(5), b.suspects(5))
