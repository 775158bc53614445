"""The models among scikit-learn's tools."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hedgerow
from tests.models.cases import classifier, data, fitted, orders, regressor, snapshot, unfitted

# scikit-learn declares these for its own randomized ensembles too.
DECLARED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "repeating a row changes the random draws"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [make(n_estimators=6, n_views=1) for make in (classifier, regressor)],
    expected_failed_checks=lambda _: DECLARED,
)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check skips itself without it.
    if "decision_function" in check.func.__name__:  # It would skip, for want of the method.
        assert not hasattr(estimator, "decision_function")
    else:
        check(estimator)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_a_call_to_the_matching_forest_is_a_call_to_the_model(kind):
    model, forest = (getattr(hedgerow, name + kind) for name in ("Hedgerow", "BoundaryForest"))
    for name, method in inspect.getmembers(forest, inspect.isfunction):
        if name[0] != "_" and not name.endswith("_request"):
            theirs, ours = (inspect.signature(f).parameters for f in (method, getattr(model, name)))
            assert list(ours)[:3] == list(theirs)[:3], name
            assert set(ours) >= set(theirs), name


def test_a_grid_search_on_a_raw_frame():
    X, y = orders(90)
    model = classifier(encoder=hedgerow.TableEncoder())
    search = GridSearchCV(model, {"encoder__ignore": [["note"], []]}, cv=2, error_score="raise")
    assert search.fit(X, y).best_params_ == {"encoder__ignore": []}
    assert search.best_estimator_.feature_names_in_.tolist() == list(X)
    assert not hasattr(model.encoder, "columns_")


def test_a_pipeline_of_frames_passes_ids_and_weights_on():
    X, y = data("numbers", 80)
    pipeline = make_pipeline(StandardScaler(), regressor()).set_output(transform="pandas")
    weights, ids = np.arange(80) % 8, np.arange(80) + 100
    pipeline.fit(X, y, hedgerowregressor__ids=ids, hedgerowregressor__sample_weight=weights)
    assert_array_equal(pipeline[-1].example_ids_, ids[weights > 0])
    assert pipeline.score(*data("numbers", 80, 1)) > 0.7
    assert list(pipeline.transform(X)) == pipeline.get_feature_names_out().tolist()


def test_the_views_feed_another_model():
    pipeline = make_pipeline(classifier(), StandardScaler(), LogisticRegression())
    assert pipeline.fit(*data("classes", 100)).score(*data("classes", 100, 1)) > 0.8


def test_global_frame_output_changes_no_model(task):
    X, y = data(task, 30)
    with config_context(transform_output="pandas"):
        model = unfitted(task).fit(X, y)
        assert isinstance(model.transform(X), pd.DataFrame)
        answers = model.predict(X)
    assert_array_equal(answers, unfitted(task).fit(X, y).predict(X))


def test_meta_estimators():
    X, y = data("classes", 120)
    assert cross_val_score(CalibratedClassifierCV(classifier(), cv=2), X, y, cv=2).min() > 0.6
    both = np.c_[y, y[::-1]]
    assert MultiOutputClassifier(classifier()).fit(X, both).predict(X).shape == both.shape
    selector = SelectFromModel(fitted("classes"), prefit=True)
    assert selector.get_support().tolist() == [True, True, False, False]


def test_a_regressor_takes_weights_third_as_scikit_learns_do():
    X, y = data("numbers", 6)
    assert regressor().partial_fit(X, y, [1, 0, 1, 0, 0, 1]).example_ids_.tolist() == [0, 2, 5]


def test_fit_starts_afresh_and_a_seed_decides_all(task):
    X, y = data(task, 40)
    first = unfitted(task).fit(X, y)
    assert snapshot(fitted(task).fit(X, y)) == snapshot(first)
    assert snapshot(clone(first).set_params(random_state=1).fit(X, y)) != snapshot(first)


@pytest.mark.parametrize("make", [classifier, regressor])
def test_every_method_says_when_the_model_is_not_fitted(make):
    model, X = make(), np.zeros((1, 2))
    asking = "predict predict_proba predict_set predict_interval is_confident is_unknown novelty"
    calls = dict.fromkeys([*asking.split(), "transform", "explain", "decision_path"], (X,))
    calls |= dict.fromkeys(["forget", "get_examples", "get_labels"], ([0],))
    calls |= dict.fromkeys(["rebuild", "suspects", "get_feature_names_out"], ())
    calls |= {"calibrate": (X, [0]), "correct": (X, [0]), "relabel": ([0], [0])}
    for name, arguments in calls.items():
        if hasattr(model, name):
            with pytest.raises(NotFittedError, match="call fit or partial_fit"):
                getattr(model, name)(*arguments)
    assert not [x for x in dir(model) if x.endswith("_") and x[0] != "_" and hasattr(model, x)]


def test_a_fitted_model_shows_in_a_notebook(task):
    model = fitted(task)
    assert type(model).__name__ in model._repr_html_()
