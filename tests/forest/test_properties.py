"""What holds for every stream."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import BoundaryForestClassifier, BoundaryForestNeighbors, BoundaryForestRegressor
from tests.forest.cases import DTYPES, METRICS, TASKS, blobs, lattice
from tests.forest.compare import answers, assert_sound, forest, frozen, snapshot

pytestmark = pytest.mark.filterwarnings("ignore:a tree is over")


@st.composite
def streams(draw, most=40):
    """Rows in general position, or on a lattice with ties and repeats."""
    make = draw(st.sampled_from([blobs, lattice]))
    shape = draw(st.integers(1, most)), draw(st.sampled_from([1, 2, 3, 17]))
    return make(*shape, draw(st.sampled_from(DTYPES)), seed=draw(st.integers(0, 999)))


shapes = st.fixed_dictionaries(
    {
        "n_estimators": st.integers(1, 12),
        "max_children": st.sampled_from([1, 2, 3, None]),
        "metric": st.sampled_from(METRICS),
        "random_state": st.integers(0, 9),
    }
)
voting = st.sampled_from(["distance", "uniform"])
node_limits = st.sampled_from([None, None, 1, 2, 7])


@settings(max_examples=150)
@given(streams(), shapes, voting, node_limits, st.sampled_from([None, 1, 3]))
def test_a_classifier_learns_in_one_shot(stream, shape, weights, max_nodes, vote_lead):
    model = BoundaryForestClassifier(
        **shape, weights=weights, max_nodes=max_nodes, vote_lead=vote_lead
    )
    for x, label in zip(*stream, strict=True):
        model.partial_fit(x[None], [label])
        assert model.predict_proba(x[None])[0, model.classes_ == label] == 1
    assert_sound(model)


@settings(max_examples=100)
@given(streams(), shapes, voting, node_limits, st.sampled_from(["auto", 0, 0.4]))
def test_a_regressor_learns_in_one_shot(stream, shape, weights, max_nodes, tolerance):
    X, y = stream
    model = BoundaryForestRegressor(
        **shape, weights=weights, max_nodes=max_nodes, tolerance=tolerance
    )
    for x, value in zip(X, y + np.sin(np.arange(len(y))), strict=True):
        model.partial_fit(x[None], [value])
        assert abs(model.predict(x[None])[0] - value) <= model.tolerance_ * (1 + 1e-12)
    assert_sound(model)


@given(streams(), shapes)
def test_retrieval_finds_a_row_straight_away_and_drops_none(stream, shape):
    X, _ = stream
    model = BoundaryForestNeighbors(**shape)
    for x in X:
        assert model.partial_fit(x[None]).kneighbors(x[None], 1)[0] == 0
    distances, ids = model.kneighbors(X[:3], len(X))
    assert (np.sort(ids) == np.arange(len(X))).all()
    assert (np.diff(distances) >= 0).all()


@given(st.integers(0, 999), shapes)
def test_every_edge_joins_two_labels(seed, shape):
    X, y = blobs(80, seed=seed)
    model = BoundaryForestClassifier(**shape).fit(X, y)
    assert_sound(model)
    for tree in model.estimators_:
        assert_array_equal(model.classes_[tree.labels], y[tree.ids])
        assert (tree.labels[1:] != tree.labels[tree.parent[1:]]).all()


@pytest.mark.parametrize("name", ["letter", "pendigits", "dna"])
def test_one_pass_gets_the_training_rows_right(dataset, name):
    X, y, _, _ = dataset(name)
    model = BoundaryForestClassifier(random_state=0, n_jobs=1).fit(X[:5000], y[:5000])
    assert model.score(X[:5000], y[:5000]) > 0.99


def test_distances_for_a_query_grow_as_the_log_of_the_rows():
    X = np.random.default_rng(0).random((100_200, 16), dtype=np.float32)
    counts = []
    for rows in (10**3, 10**4, 10**5):
        tree = BoundaryForestNeighbors(1, shuffle=False).fit(X[:rows]).estimators_[0]
        counts.append(len(tree.paths(X[-200:]).candidates) / 200)
    first, second = np.diff(counts)
    assert 0 < second < 2 * first  # A square root would make it 3.2 times the first step.
    assert counts[-1] < 150


@settings(max_examples=150)
@given(st.sampled_from(TASKS), streams(150), shapes, node_limits, st.data())
def test_cutting_a_stream_changes_no_bit(task, stream, shape, max_nodes, data):
    X, y = stream
    y = y + np.sin(np.arange(len(y))) if task == "regression" else y
    if task != "retrieval":
        shape |= {"max_nodes": max_nodes, "replay": data.draw(st.sampled_from([0, 4]))}
    ids = None
    if data.draw(st.booleans()):  # A repeated row comes under its first id, as a correction.
        ids = np.unique(X + 0, axis=0, return_inverse=True)[1].ravel()
    whole, pieces = forest(task, **shape).partial_fit(X, y, ids=ids), forest(task, **shape)
    cuts = sorted(data.draw(st.sets(st.integers(1, len(X)), max_size=20)) - {len(X)})
    for part in np.split(np.arange(len(X)), cuts):
        pieces.partial_fit(X[part], y[part], ids=None if ids is None else ids[part])
    assert snapshot(pieces) == snapshot(whole)


@pytest.mark.threads
@pytest.mark.parametrize(
    ("dtype", "metric", "columns"),
    [("uint8", "euclidean", 100), ("float32", "cosine", 100), ("float64", "manhattan", 7)],
)
def test_threads_batches_and_cuts_change_no_bit_of_a_large_model(task, dtype, metric, columns):
    X, y = blobs(4000, columns, dtype, classes=6)
    one = forest(task, 8, metric=metric, n_jobs=1).partial_fit(X[:2500], y[:2500])
    many = forest(task, 8, metric=metric, n_jobs=3)
    for part in np.split(np.arange(2500), [1, 7, 8, 300, 301, 1100]):
        many.partial_fit(X[part], y[part])
    assert snapshot(many) == snapshot(one)
    assert many.forget(range(0, 2500, 9)) == one.forget(range(0, 2500, 9)) > 0
    assert snapshot(many) == snapshot(one)
    expected = answers(one, X[2500:])
    assert frozen(answers(many, X[2500:])) == frozen(expected)
    for part in (slice(0, 1), slice(5, 8), slice(100, 230)):
        assert frozen(answers(many, X[2500:][part])) == frozen([a[part] for a in expected])


@pytest.mark.parametrize("shuffle", [True, False])
def test_the_seed_decides_the_model(task, shuffle):
    X, y = blobs(100)
    for source in (int, np.random.RandomState, np.random.default_rng):
        a, b, c = (forest(task, 9, shuffle=shuffle, random_state=source(s)) for s in (1, 1, 2))
        assert snapshot(a.fit(X, y)) == snapshot(b.fit(X, y))
        assert a.estimators_[0].ids.tolist() != c.fit(X, y).estimators_[0].ids.tolist()


def test_fit_starts_afresh(task):
    X, y = blobs(100)
    used = forest(task).fit(X[:50, :3].astype("int8"), y[:50] + 7, ids=[f"r{i}" for i in range(50)])
    assert snapshot(used.fit(X, y)) == snapshot(forest(task).fit(X, y))


@pytest.mark.parametrize("task", TASKS[:2])
def test_asking_changes_nothing_even_with_max_nodes(task):
    X, y = blobs(300)
    model = forest(task, max_nodes=20, replay=5).fit(X[:200], y[:200])
    before = snapshot(model)
    answers(model, X)
    model.decision_path(X[0])
    assert snapshot(model) == before


@pytest.mark.parametrize("task", TASKS[:2])
def test_max_nodes_bounds_the_trees_the_examples_and_the_memory(task):
    X, y = blobs(12_000, classes=5)
    model, sizes = forest(task, 3, max_nodes=40, replay=10), []
    for part in np.split(np.arange(len(X)), 24):
        model.partial_fit(X[part] + part[0] / 1000, y[part])
        assert_sound(model)
        assert len(model.example_ids_) <= 3 * 40 + 10
        sizes.append(model.nbytes_)
    assert max(sizes[12:]) <= 1.1 * max(sizes[:12])


@given(
    streams(),
    voting,
    st.sampled_from([None, 2, "auto"]),
    st.sampled_from([None, "balanced", {0: 3}]),
)
def test_an_explanation_reproduces_the_vote(stream, weights, vote_lead, class_weight):
    X, y = stream
    model = forest("classification", 7, weights=weights, vote_lead=vote_lead)
    model.set_params(class_weight=class_weight).fit(X[::2], y[::2])
    why, shares = model.explain(X), model.predict_proba(X)
    sums = np.stack([(why.weights * (why.labels == c)).sum(axis=1) for c in model.classes_], 1)
    assert_allclose(sums, shares, rtol=1e-14)
    assert_allclose(shares.sum(axis=1), 1, rtol=1e-14)
    assert_array_equal(model.predict(X), model.classes_[shares.argmax(axis=1)])
    assert not why.weights[why.ids == -1].any()
