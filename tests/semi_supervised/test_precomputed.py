"""A neighbor graph in place of rows."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsTransformer, NearestNeighbors, radius_neighbors_graph
from sklearn.pipeline import make_pipeline

import hedgerow
from hedgerow import TreeBayesClassifier, TreeNeighborClassifier

X, TRUTH = make_blobs(240, centers=[[0, 0], [5, 0], [0, 5]], random_state=0)
Y = np.where(np.arange(240) < 12, TRUTH, -1)
SEARCH = NearestNeighbors(n_neighbors=10).fit(X)
GRAPH = SEARCH.kneighbors_graph(mode="distance")


def fit(graph, kind=TreeBayesClassifier):
    return kind(4, metric="precomputed", random_state=0).fit(graph, Y)


@pytest.mark.parametrize("kind", [TreeBayesClassifier, TreeNeighborClassifier])
def test_the_exact_graph_gives_what_the_rows_give(kind):
    from_graph = fit(GRAPH, kind)
    # A graph has no centers of classes, and a given rate leaves those out.
    options = {"rate": from_graph.rate_} if kind is TreeBayesClassifier else {}
    from_rows = kind(4, random_state=0, **options).fit(X, Y)
    assert_allclose(from_graph.label_distributions_, from_rows.label_distributions_, atol=1e-4)
    assert_array_equal(from_graph.suggest(5), from_rows.suggest(5))
    assert_array_equal(from_graph.suspects(3), from_rows.suspects(3))
    new = SEARCH.kneighbors_graph(X[:20] + 0.1, mode="distance")
    assert_allclose(from_graph.predict_proba(new), from_rows.predict_proba(X[:20] + 0.1), atol=1e-4)


def test_other_forms_of_the_same_distances():
    expected = fit(GRAPH).label_distributions_
    with_self = SEARCH.kneighbors_graph(X, 15, mode="distance")
    for graph in (sparse.coo_array(GRAPH), GRAPH.tocsc(), with_self, cdist(X, X)):
        assert_allclose(fit(graph).label_distributions_, expected, atol=1e-6)
    steps = KNeighborsTransformer(n_neighbors=10), fit(GRAPH)
    assert (make_pipeline(*steps).fit(X, Y).predict(X + 0.01) == TRUTH).mean() > 0.9


def test_rows_with_few_neighbors_or_none():
    graph = radius_neighbors_graph(X, 0.8, mode="distance")
    alone = np.diff(graph.indptr) == 0
    assert alone.any()
    model = fit(graph)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)
    assert (model.transduction_ == TRUTH)[~alone].mean() > 0.9
    assert_allclose(model.predict_proba(graph[~alone]).sum(axis=1), 1)
    with pytest.raises(ValueError, match=f"row {alone.argmax()} has none"):
        model.predict(graph)


def test_a_renumbered_graph_keeps_its_rows(monkeypatch):
    monkeypatch.setattr("hedgerow.semi_supervised._structure.EXACT_ROWS", 10)
    model = fit(GRAPH)
    assert (model.transduction_ == TRUTH).mean() > 0.9
    assert (model.predict(GRAPH) == TRUTH).mean() > 0.9


def test_saving(tmp_path):
    model = fit(GRAPH)
    model.save(tmp_path / "model")
    for again in (hedgerow.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(again.predict_proba(GRAPH), model.predict_proba(GRAPH))
        assert again.add_labels(100, 7).transduction_[100] == 7


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (X, r"a column for each of the 240 rows .* \(240, 2\)"),
        (-GRAPH, "at least 0, got -.* in row 0"),
        (GRAPH * np.nan, "finite"),
        (GRAPH.toarray(), "most of X is 0"),
        (sparse.eye(240), "no edge"),
        (["a", "b"], "a table of distances"),
    ],
)
def test_bad_graphs(graph, message):
    with pytest.raises(ValueError, match=message):
        fit(graph)


def test_average_linkage_needs_rows():
    with pytest.raises(ValueError, match="needs linkage='diffusion'"):
        TreeBayesClassifier(metric="precomputed", linkage="average").fit(GRAPH, Y)


@pytest.mark.parametrize(("linkage", "rows"), [("diffusion", 200_000_001), ("average", 10**7)])
def test_too_many_rows_are_refused_before_any_is_read(linkage, rows):
    table, labels = np.broadcast_to([1, 2], (rows, 2)), np.broadcast_to(-1, rows)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"at most .* rows, got {rows:,}"):
            TreeBayesClassifier(linkage=linkage).fit(table, labels)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
