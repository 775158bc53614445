"""The three forests equal the plain version: their trees node for node, and their answers."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hedgerow import BoundaryForestClassifier, BoundaryForestNeighbors, BoundaryForestRegressor
from tests.forest.cases import DTYPES, METRICS, blobs, decisive, lattice, rounding
from tests.forest.compare import ESTIMATORS, assert_same_answers, assert_same_trees, plain_version
from tests.reference.forest import is_decided


def targets(task, X, y):
    if task != "regression":
        return y
    return y + np.random.default_rng(0).normal(scale=0.3, size=len(y))


def teach_both(model, X, y, error=None):
    plain = plain_version(model, error)
    rows, _ = decisive(lambda i: plain.learn(X[i], y[i].tolist()), len(X))
    model.partial_fit(X[rows], y[rows])
    assert_same_trees(model, plain)
    return plain


def ask_both(model, plain, queries, rtol=1e-12):
    rows, _ = decisive(lambda i: plain.compared(queries[i]), len(queries))
    assert_same_answers(model, plain, queries[rows], rtol)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_task_type_and_metric(task, dtype, metric):
    X, y = blobs(130, 19, dtype)
    model = ESTIMATORS[task](4, max_children=5, metric=metric, random_state=1)
    error = rounding(dtype, metric, 19)
    plain = teach_both(model, X[:120], targets(task, X, y)[:120], error)
    # The relative error grows as a distance shrinks, and none here lies between 0 and 0.01.
    ask_both(model, plain, X[117:], max(error(0.01) / 0.01 if error else 0, 1e-12))


@pytest.mark.parametrize("max_children", [1, 2, None])
def test_seeding_row_by_row_with_ties_and_repeats(task, max_children):
    X, y = lattice(40, 2, "int8")
    y = targets(task, X, y)
    model = ESTIMATORS[task](12, max_children=max_children, random_state=2)
    plain = plain_version(model)
    for i in range(len(X)):
        model.partial_fit(X[[i]], y[[i]])
        plain.learn(X[i], y[i].item())
        assert_same_trees(model, plain)
    assert_same_answers(model, plain, X[:8] * 2)


def test_each_tree_has_its_own_root_and_order():
    X, _ = blobs(30)
    trees = BoundaryForestNeighbors(20, random_state=0).partial_fit(X).estimators_
    assert [tree.ids[0] for tree in trees] == list(range(20))
    assert len({tuple(tree.ids[1:6]) for tree in trees}) == 20
    assert all(tree.ids[-11:].tolist() == list(range(19, 30)) for tree in trees[:-1])


@pytest.mark.parametrize("vote_lead", [None, "auto", 1, 2, 4, 9, 100])
@pytest.mark.parametrize("weights", ["distance", "uniform"])
def test_votes(weights, vote_lead):
    X, y = blobs(90, 4, "uint8", classes=4)
    model = BoundaryForestClassifier(9, weights=weights, vote_lead=vote_lead, random_state=0)
    plain = teach_both(model, X[:60], np.array(["d", "b", "a", "c"])[y[:60]])
    assert_same_answers(model, plain, X[55:])


@pytest.mark.parametrize("weights", ["distance", "uniform"])
def test_later_trees_do_not_overturn_an_early_vote(weights):
    rng = np.random.default_rng(0)
    X, y = rng.integers(256, size=(20_000, 12), dtype=np.uint8), rng.integers(2, size=100)
    model = BoundaryForestClassifier(40, max_children=3, weights=weights, random_state=0)
    plain, queries = teach_both(model, X[:100], y), X[100:]
    early, why = model.predict(queries), model.explain(queries)
    is_overturned = deepcopy(model).set_params(vote_lead=None).predict(queries) != early
    assert is_overturned.any()
    assert ((why.weights[:, -1] == 0) == is_overturned).all()
    assert (why.ids >= 0).all()
    some = [*np.flatnonzero(is_overturned)[:10], *range(20)]
    assert_same_answers(model, plain, queries[some])
    assert early[some].tolist() == [model.predict(row)[0] for row in queries[some, None]]


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_large_forest_stops_sooner(dtype):
    X, _ = blobs(6500, 64, dtype)
    y = np.random.default_rng(0).integers(2, size=len(X))
    model = BoundaryForestClassifier(20, random_state=0).fit(X[:6000], y[:6000])
    stored, early = len(model.example_ids_), model.predict(X[6000:])
    assert stored >= 5000
    why = model.set_params(vote_lead=None).explain(X[6000:])
    for answer, labels, weights in zip(early, why.labels, why.weights, strict=True):
        heard = next((n for n in range(1, 20) if is_decided(labels[:n], "auto", stored)), 20)
        assert answer == np.bincount(labels[:heard], weights[:heard]).argmax()


@pytest.mark.parametrize("beam_width", [None, 1, 4, 5])
@pytest.mark.parametrize("repeats", [False, True])
def test_the_search_follows_learning_and_forgetting(beam_width, repeats):
    X, _ = lattice(300, 5, "uint8") if repeats else blobs(300, 12, "uint8")
    model = BoundaryForestNeighbors(11, max_children=2, beam_width=beam_width, random_state=0)
    plain = teach_both(model, X[:270], np.zeros(270))
    for gone in ([], [269], [0, 5, 77]):
        assert model.forget(gone) == plain.forget(gone)
        assert_same_answers(model, plain, X[270:290])
        assert_same_answers(model, plain, X[290:293])
    assert_same_answers(deepcopy(model), plain, X[270:290])


@pytest.mark.parametrize("tolerance", ["auto", 0, 1.5])
@pytest.mark.parametrize("outputs", [(), (3,)])
def test_tolerances_and_outputs(outputs, tolerance):
    X, _ = blobs(130, 3, "uint8")
    y = X @ np.random.default_rng(0).normal(size=(3, *outputs)) / 50
    y[60:] *= 3  # The automatic tolerance must follow.
    model = BoundaryForestRegressor(3, tolerance=tolerance, random_state=0)
    plain = teach_both(model, X[:120], y[:120])
    assert_allclose(model.tolerance_, plain.tolerance, rtol=1e-12)
    for weights in ("distance", "uniform"):
        assert_same_answers(model.set_params(weights=weights), plain, X[115:])


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_metric_function(dtype):
    X, y = blobs(70, 3, dtype)
    model = BoundaryForestClassifier(3, metric=lambda a, b: np.abs(a - b).max(), random_state=0)
    assert_same_answers(model, teach_both(model, X[:60], y[:60]), X[58:])


def test_long_runs_with_a_screen(task):
    """Enough rows for several blocks, in which descents go stale and must catch up."""
    X, y = blobs(1320, 72, "float32", classes=12)
    model = ESTIMATORS[task](2, max_children=10, random_state=3)
    error = rounding("float32", "euclidean", 72)
    plain = teach_both(model, X[:1300], targets(task, X, y)[:1300], error)
    assert model._fitted.forest.is_screened
    ask_both(model, plain, X[1295:], error(1))


def test_fit_without_shuffling_is_one_pass(task):
    X, y = blobs(100, 5, "uint8")
    y = targets(task, X, y)
    model = ESTIMATORS[task](4, shuffle=False, random_state=4).fit(X, y)
    plain = plain_version(model)
    for i in range(100):
        plain.learn(X[i], y[i].item(), i)
    assert_same_trees(model, plain)


@pytest.mark.parametrize(
    ("task", "count", "repeats"),
    [
        ("classification", 4300, 0),
        ("classification", 150, 8),
        ("regression", 150, 0),
        ("regression", 150, 8),
        ("retrieval", 150, 0),
    ],
)
def test_fit_gives_each_tree_its_own_order_of_the_first_rows(task, count, repeats):
    X, y = blobs(count, 9, "uint8")
    y = targets(task, X, y)
    X[count - repeats :], y[count - repeats :] = X[:repeats], y[:repeats] + 1
    order = BoundaryForestNeighbors(1, random_state=4).fit(X).example_ids_.tolist()
    assert sorted(order) == list(range(count)) != order
    model = ESTIMATORS[task](2, random_state=4).fit(X, y)
    plain = plain_version(model)
    plain.learn_shuffled(X[order], y[order].tolist(), order)
    assert_same_trees(model, plain)


@pytest.mark.parametrize(
    ("task", "name"),
    [("classification", "letter"), ("regression", "california"), ("retrieval", "pendigits")],
)
def test_real_rows(dataset, task, name):
    X, y, queries, _ = dataset(name)
    model = ESTIMATORS[task](4, max_children=20, random_state=5)
    is_exact = (X % 1 == 0).all()  # Small whole numbers are, in floats too.
    error = None if is_exact else rounding(X.dtype, "euclidean", X.shape[1])
    plain = teach_both(model, X[:600], y[:600], error)
    ask_both(model, plain, queries[:30], max(error(1) if error else 0, 1e-12))


@pytest.mark.parametrize("metric", METRICS)
def test_a_beam_over_screened_floats_and_many_copies(metric):
    X, _ = blobs(420, 70, "float32")
    X[30:390:9] = X[2]
    model = BoundaryForestNeighbors(9, beam_width=2, metric=metric, random_state=0)
    error = rounding("float32", metric, 70)
    plain = teach_both(model, X[:400], np.zeros(400), error)
    ask_both(model, plain, X[[2, *range(400, 420)]], error(0.01) / 0.01)
