"""kneighbors without X, and kneighbors_graph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import NearestNeighbors

from tests.forest.compare import forest


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_the_neighbor_graph_is_scikit_learn_s(mode):
    X = np.random.default_rng(0).random((60, 3))
    model, peer = forest("retrieval", 60, max_children=None).fit(X), NearestNeighbors().fit(X)
    for queries in (None, X[:7] + 0.01):
        for ours, theirs in zip(
            model.kneighbors(queries, 3), peer.kneighbors(queries, 3), strict=True
        ):
            assert_allclose(ours, theirs)
        graph = model.kneighbors_graph(queries, 3, mode)
        assert graph.format == "csr"
        assert_allclose(graph.toarray(), peer.kneighbors_graph(queries, 3, mode).toarray())


def test_the_neighbor_graph_with_copies_and_ids_of_any_kind():
    model = forest("retrieval").fit([[0], [0], [0], [5], [6], [9]], ids=["b", 70, "a", 3, "z", 8])
    model.forget(8)
    distances, ids = model.kneighbors(n_neighbors=1)  # for 3, 70, "a", "b" and "z"
    assert distances.ravel().tolist() == [1, 0, 0, 0, 1]
    assert (ids[0, 0], ids[4, 0]) == ("z", 3)
    graph = model.kneighbors_graph(n_neighbors=2, mode="distance")
    assert (graph.shape, graph.nnz) == ((5, 5), 10)
    assert [sorted(graph[row].indices) for row in (1, 2, 3)] == [[2, 3], [1, 3], [1, 2]]
    with pytest.raises(ValueError, match="below the 5 examples stored, got 5"):
        model.kneighbors()
    with pytest.raises(ValueError, match=r"mode must be .* got 'weights'"):
        model.kneighbors_graph(mode="weights")
