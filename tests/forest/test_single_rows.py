"""One row in an array takes a short way, which must notice all that the long way does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hedgerow import BoundaryForestClassifier, BoundaryForestRegressor
from tests.forest.compare import snapshot

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(120, 3)), RANDOM.integers(3, size=120)
NAMES = np.array(["ash", "birch", "chestnut"])


def warmed(model, y=Y):
    """After enough single rows for both short ways to be open."""
    model.fit(X[:60], y[:60])
    for row in range(60, 80):
        model.predict(X[row : row + 1])
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    return model


def one_by_one(model):
    return np.concatenate([model.predict(row) for row in X[80:, None]])


@pytest.mark.parametrize(
    "y", [Y, Y > 0, Y * 1.0, NAMES[Y], NAMES[Y].astype(object), Y.astype("datetime64[ns]")]
)
def test_answers_have_the_type_and_values_of_a_batch(y):
    model = warmed(BoundaryForestClassifier(9, random_state=0), y)
    assert_array_equal(one_by_one(model), model.predict(X[80:]), strict=True)
    batch = BoundaryForestClassifier(9, random_state=0).fit(X[:60], y[:60])
    assert snapshot(model) == snapshot(batch.partial_fit(X[60:80], y[60:80]))


@pytest.mark.parametrize(
    "change", [{"weights": "uniform"}, {"vote_lead": 1}, {"class_weight": {0: 50}}]
)
def test_a_new_rule_of_voting_counts_at_once(change):
    model = warmed(BoundaryForestClassifier(6, random_state=0))
    before = one_by_one(model)
    after = one_by_one(model.set_params(**change))
    assert_array_equal(after, model.predict(X[80:]))
    assert (after != before).any()


def test_changed_parameters_are_refused_until_a_rebuild():
    model = warmed(BoundaryForestClassifier(9, random_state=0))
    with pytest.raises(ValueError, match="weights must be"):
        model.set_params(weights="near").predict(X[:1])
    with pytest.raises(ValueError, match="n_estimators changed"):
        model.set_params(weights="distance", n_estimators=4).partial_fit(X[80:81], Y[80:81])
    model.rebuild().partial_fit(X[80:81], Y[80:81]).partial_fit(X[81:82], Y[81:82])
    assert (len(model.estimators_), model.n_samples_seen_) == (4, 82)
    with pytest.raises(ValueError, match="n_estimators changed"):
        model.set_params(n_estimators=9).partial_fit(X[82:83], Y[82:83])


def test_a_class_that_sorts_first_renumbers_the_others():
    model = warmed(BoundaryForestClassifier(9, random_state=0))
    for row, label in zip(X[80:84, None], [-5, 2, 2, -5], strict=True):
        assert model.partial_fit(row, np.array([label])).predict(row) == label


def test_rows_of_other_layouts_give_the_same_answers():
    model = warmed(BoundaryForestClassifier(9, random_state=0))
    for table in (np.asfortranarray(X[80:]), X[80:].astype(">f8")):
        answers = [model.predict(table[row : row + 1])[0] for row in range(40)]
        assert_array_equal(answers, model.predict(X[80:]))


def test_bad_single_rows_are_refused_and_change_nothing():
    classifier = warmed(BoundaryForestClassifier(3))
    regressor = warmed(BoundaryForestRegressor(3), X[:, 0].copy())
    for model, row, y, message in [
        (classifier, X[:1, :2].copy(), Y[:1], "2 features"),
        (classifier, X[:1] * np.nan, Y[:1], "NaN"),
        (classifier, X[:1], np.array([0.5]), "continuous"),
        (classifier, X[:1], np.ma.array([1], mask=True), "masked"),
        (regressor, X[:1], np.array([np.inf]), "infinity"),
        (regressor, X[:1], np.ones((1, 2)), "output"),
    ]:
        before = snapshot(model)
        with pytest.raises(ValueError, match=message):
            model.partial_fit(row, y)
        assert snapshot(model) == before
    with pytest.raises(ValueError, match="2 features"):
        classifier.predict(X[:1, :2].copy())


def test_a_model_with_column_names_warns_of_each_bare_row():
    model = BoundaryForestClassifier(3).fit(pd.DataFrame(X, columns=list("abc")), Y)
    with pytest.warns(UserWarning, match="valid feature names") as caught:
        [model.partial_fit(X[:1], Y[:1]).predict(X[:1]) for _ in range(3)]
    assert len(caught) == 6
