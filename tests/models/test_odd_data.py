"""Data that is odd, but real."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.models.cases import answers, classifier, data, fitted, regressor, unfitted


def use_everything(model, X, y):
    for _ in range(2):
        assert np.isfinite(answers(model, X)).all()
        assert np.isfinite(model.transform(X)).all()
        assert set(model.explain(X).to_frame()["row"]) == set(range(len(X)))
        assert set(model.suspects(3)) <= set(model.example_ids_)
        assert model.feature_importances_.sum() == pytest.approx(
            1.0 * model.feature_importances_.any()
        )
        assert len(model.decision_path(X[:1]))
        assert_array_equal(answers(pickle.loads(pickle.dumps(model)), X), answers(model, X))
        model.calibrate(X, y).partial_fit(X[:1], y[:1]).correct(X[:1], y[:1])


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("count", [1, 2, 9])
def test_very_few_rows(task, count, drift):
    X, y = data(task, count)
    use_everything(unfitted(task, drift=drift).fit(X, y), X, y)


@pytest.mark.parametrize("cell", [3.0, np.nan])
def test_no_column_varies(task, cell):
    X, y = np.full((40, 2), cell), data(task, 40)[1]
    model = unfitted(task).fit(X, y)
    if task == "numbers":
        assert_allclose(model.predict(X[:1]), y.mean(), rtol=1e-5)
    use_everything(model, X, y)


def test_the_target_never_varies(task):
    X, y = data(task, 40)
    y = y[[0] * 40]
    model = unfitted(task).fit(X, y)
    found = model.predict(X + 1)
    assert_allclose(found, y, rtol=1e-6) if y.dtype == float else assert_array_equal(found, y)
    use_everything(model, X, y)


@pytest.mark.parametrize(("first", "later"), [(0.1, 5.0), (0.0, 1e12), (0.0, 1e-12)])
def test_a_target_that_was_constant_may_change(first, later):
    X, _ = data("numbers", 70)
    model = regressor().fit(X, np.full(70, first)).partial_fit(X[:8] * 0 + 9, np.full(8, later))
    assert_allclose(model.predict(X[:1] * 0 + 9), later, rtol=0.3)


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_a_training_row_at_distance_zero(scale):
    X = np.array([[1.0], [2], [3]]) * scale
    assert_allclose(regressor().fit(X, [1, 2, 3]).predict(X), [1, 2, 3], rtol=1e-6)


def test_copies_with_both_labels_are_counted_in_one_node():
    X, y = np.zeros((10_000, 2)), np.arange(10_000) % 4 > 0
    model = classifier(n_views=1).fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.75]], atol=0.04)
    assert len(model.decision_path(X[0])) == 1
    assert_allclose(model.explain(X[:1]).cases, 10_000)


@pytest.mark.parametrize("seed", range(8))
def test_a_few_rows_with_many_copies(seed):
    X, y = np.eye(5).repeat(40, axis=0), np.arange(5).repeat(40)
    model = classifier(random_state=seed).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert model.predict_set(X).sum(axis=1).max() == 1
    assert not model.is_unknown(X).any()
    assert model.is_unknown(np.ones((1, 5))).all()


def test_every_row_is_a_class_of_its_own():
    X = np.random.default_rng(0).normal(size=(60, 8))
    model = classifier().fit(X, np.arange(60))
    assert model.score(X, np.arange(60)) > 0.9
    use_everything(model, X, np.arange(60))


def test_thousands_of_classes():
    rng, y = np.random.default_rng(0), np.arange(6000) % 2000
    X = rng.normal(size=(2000, 12))[y] + 0.1 * rng.normal(size=(6000, 12))
    model = classifier(n_views=1).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.9
    assert model.predict_set(X[-300:], 0.9)[np.arange(300), y[-300:]].mean() > 0.8
    assert model.nbytes_ < 4000 * 2000


@pytest.mark.parametrize("factor", [2.0**-400, 2.0**400])
def test_the_unit_of_the_weights_does_not_matter(task, factor):
    (X, y), weights = data(task, 30), 1 + np.arange(30) % 3
    plain, scaled = (unfitted(task).fit(X, y, weights * f) for f in (1, factor))
    assert_allclose(answers(scaled, X + 0.1), answers(plain, X + 0.1))


def test_weights_of_every_size_at_once(task):
    X, y = data(task, 60)
    use_everything(unfitted(task).fit(X, y, np.logspace(-300, 150, 60)), X, y)


@pytest.mark.parametrize(("factor", "offset"), [(2.0**-400, 0), (2.0**400, 0), (1, 1e12)])
def test_the_unit_of_the_targets_does_not_matter(factor, offset):
    X, y = data("numbers", 200)
    model = regressor().fit(X, y * factor + offset)
    new, truth = data("numbers", 200, 1)
    errors = (model.predict(new) - offset) / factor - truth
    assert errors.std() < 1.3 * (fitted("numbers").predict(new) - truth).std()
    low, high = (model.predict_interval(new).T - offset) / factor
    assert 0.7 < np.mean((low <= truth) & (truth <= high)) < 1


def test_fewer_trees_than_views(task):
    X, y = data(task, 30)
    use_everything(unfitted(task, n_estimators=1, n_views=5).fit(X, y), X, y)
