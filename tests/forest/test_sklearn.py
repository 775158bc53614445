"""The forests among scikit-learn's tools."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from sklearn.utils.validation import check_is_fitted

from hedgerow import BoundaryForestClassifier, BoundaryForestRegressor
from tests.forest.cases import blobs
from tests.forest.compare import ESTIMATORS, answers, forest, frozen, snapshot


@pytest.mark.unsanitized
@parametrize_with_checks([estimator() for estimator in ESTIMATORS.values()])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check skips itself without it.
    check(estimator)


def test_column_names_are_checked(task):
    check_dataframe_column_names_consistency("forest", forest(task))
    X, y = blobs(20, 2)
    model = forest(task).fit(pd.DataFrame(X, columns=["a", "b"]), y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.explain(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.explain(pd.DataFrame(X, columns=["a", "b"]))


def test_defaults():
    common = {"n_estimators": 50, "max_children": 50, "metric": "euclidean", "shuffle": True}
    common |= {"random_state": None, "n_jobs": -1, "verbose": False}
    supervised = common | {"weights": "distance", "max_nodes": None, "replay": 0}
    assert {task: cls().get_params() for task, cls in ESTIMATORS.items()} == {
        "classification": supervised | {"vote_lead": "auto", "clean": False, "class_weight": None},
        "regression": supervised | {"tolerance": "auto"},
        "retrieval": common | {"beam_width": 16},
    }


def test_a_pipeline_in_a_grid_search():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), BoundaryForestClassifier(random_state=0))
    grid = {"boundaryforestclassifier__n_estimators": [1, 15]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X[:900], y[:900])
    assert search.best_estimator_[-1].n_estimators == 15
    assert search.score(X[900:], y[900:]) > 0.88


def test_a_regressor_in_a_grid_search():
    X, _ = blobs(400, 2)
    search = GridSearchCV(BoundaryForestRegressor(9, random_state=0), {"tolerance": [20, 0.1]})
    assert search.fit(X, X.sum(axis=1)).best_params_ == {"tolerance": 0.1}
    assert search.best_score_ > 0.95


def test_a_pipeline_passes_ids_on(task):
    X, y = blobs(30)
    pipeline = make_pipeline(StandardScaler(), forest(task))
    pipeline.fit(X, y, **{f"{pipeline.steps[-1][0]}__ids": np.arange(30) + 100})
    assert pipeline[-1].example_ids_.min() >= 100


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, OneVsRestClassifier])
def test_meta_estimators(wrapper):
    X, y = blobs(150)
    X[:, 0] += 20 * y
    assert cross_val_score(wrapper(forest("classification")), X, y, cv=2).min() > 0.95


def test_copies_are_equal_and_separate(task, tmp_path):
    X, y = blobs(120)
    y = np.c_[y, -y] if task == "regression" else y
    model = forest(task).fit(X[:60], y[:60])
    model.metadata_["source"] = "survey"
    if task == "classification":
        model.set_params(clean=True).rebuild().calibrate(X[60:], y[60:])
    before = snapshot(model)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), mapped):
        assert snapshot(twin) == before
        assert twin.metadata_ == {"source": "survey"}
        assert frozen(answers(twin, X)) == frozen(answers(model, X))
        twin.partial_fit(X[60:], y[60:])
        assert snapshot(model) == before != snapshot(twin)
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(model))


def test_every_method_says_when_the_model_is_not_fitted(task):
    model, X = forest(task), np.zeros((1, 2))
    calls = dict.fromkeys(["predict", "predict_proba", "kneighbors", "explain", "novelty"], (X,))
    calls |= {"decision_path": (X,), "is_unknown": (X,), "calibrate": (X, [0]), "rebuild": ()}
    calls |= {"forget": ([0],), "get_examples": ([0],), "relabel": ([0], [0])}
    for name, arguments in calls.items():
        if hasattr(model, name):
            with pytest.raises(NotFittedError, match="call fit or partial_fit"):
                getattr(model, name)(*arguments)
    assert not [
        name
        for name in dir(model)
        if name.endswith("_") and name[0] != "_" and hasattr(model, name)
    ]


def test_a_fitted_model_shows_in_a_notebook(task):
    model = forest(task).fit(*blobs(20))
    assert type(model).__name__ in model._repr_html_()


def test_score_is_scikit_learns():
    X, y = blobs(200)
    classifier = forest("classification").fit(X[:100], y[:100])
    assert classifier.score(X, y) == np.mean(classifier.predict(X) == y)
    regressor = forest("regression").fit(X[:100], y[:100])
    residual = np.mean((regressor.predict(X) - y) ** 2)
    assert regressor.score(X, y) == pytest.approx(1 - residual / y.var())
    assert_array_equal(classifier.classes_, [0, 1, 2])
