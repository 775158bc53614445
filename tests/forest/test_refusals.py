"""Bad input gets a clear error, and changes nothing."""

import copy

import numpy as np
import pandas as pd
import pytest

from tests.forest.cases import blobs
from tests.forest.compare import ESTIMATORS, assert_sound, forest, refused, snapshot

X, Y = blobs(12, 2)

BAD_PARAMETERS = {
    "n_estimators": [0, -1, 2.5, "5", None, True, 10_001, 2**70],
    "max_children": [0, 1.5, 2**40],
    "metric": ["minkowski", None, 3],
    "weights": ["closest", None, ["distance"]],
    "vote_lead": [0, 0.5, "fast"],
    "beam_width": [0, 2.5, "auto"],
    "max_nodes": [0, -5, 2**31],
    "shuffle": ["no", None],
    "replay": [-1, 0.3, None],
    "clean": ["yes"],
    "class_weight": ["even", {0: -1}],
    "tolerance": [-0.1, np.nan, "half", None],
    "random_state": [-1, "seed", 0.5],
    "n_jobs": [0, 1.5, "all"],
}


@pytest.mark.parametrize("name", BAD_PARAMETERS)
def test_bad_parameters_are_named(name):
    for task in (task for task, cls in ESTIMATORS.items() if name in cls().get_params()):
        for value in BAD_PARAMETERS[name]:
            model = forest(task).fit(X, Y).set_params(**{name: value})
            with refused(model, f"^{name} .*got"):
                model.fit(X, Y)
            model = forest(task, **{name: value})
            with pytest.raises(ValueError, match=f"^{name} .*got"):
                model.partial_fit(X, Y)
            assert not hasattr(model, "n_features_in_")


def with_value(values, value, dtype=object):
    values = np.array(values, dtype=dtype)
    values[7] = value
    return values


BAD_ROWS = [
    (X[:, 0], "2D array"),
    (X[:, :, None], "dim 3"),
    (X[:0], "0 sample"),
    (X[:, :0], "0 feature"),
    (X + 1j, "Complex"),
    (X.astype(str), "strings"),
    (with_value(X, "tall"), "tall"),
    (with_value(X, None), "NaN in row 7"),
    (with_value(X, None).tolist(), "NaN in row 7"),
    (pd.DataFrame(with_value(X, np.nan, float)).convert_dtypes(), "NaN in row 7"),
    (np.ma.masked_invalid(with_value(X, np.nan, float)), "masked value in row 7"),
    (np.zeros((12, 2), dtype="datetime64[s]"), "real numbers"),
    ([[1, 2]] * 11 + [[1]], "inhomogeneous"),
]


@pytest.mark.parametrize(("rows", "match"), BAD_ROWS)
def test_bad_rows(task, rows, match):
    model = forest(task).fit(X, Y)
    for method in (model.fit, model.partial_fit, lambda rows, _: model.explain(rows)):
        with refused(model, match):
            method(rows, Y + 10)


@pytest.mark.parametrize(
    ("task", "y", "match"),
    [
        ("classification", None, "requires y"),
        ("classification", Y[:5], "12 rows, got 5"),
        ("classification", np.c_[Y, Y], r"1d array.*\(12, 2\)"),
        ("classification", with_value(Y, 0.5, float), "0.5 in row 7.*regressor"),
        ("classification", with_value(Y, np.nan, float), "NaN in row 7"),
        ("classification", with_value(Y.astype(str), None), "None in row 7"),
        ("classification", with_value(Y.astype(str), np.nan), "NaN in row 7"),
        ("classification", pd.Series(with_value(Y, None), dtype="category"), "NaN in row 7"),
        ("classification", with_value(Y, "NaT", "datetime64[s]"), "NaT in row 7"),
        ("classification", np.ma.array(Y, mask=np.arange(12) == 7), "masked value in row 7"),
        ("regression", None, "requires y"),
        ("regression", Y[:5], r"\(12,\).*\(5,\)"),
        ("regression", with_value(Y, np.inf, float), "infinity in row 7"),
        ("regression", with_value(Y, None), "NaN in row 7"),
        ("regression", with_value(Y, 1e200, float), "1e140 in row 7"),
        ("regression", Y.astype(str), "real numbers"),
        ("regression", with_value(Y, "tall"), "y must hold real numbers.*tall"),
        ("regression", with_value(Y, pd.NA), "y must hold real numbers"),
        ("regression", np.ma.array(Y, mask=np.arange(12) == 7), "masked value in row 7"),
    ],
)
def test_bad_targets(task, y, match):
    model = forest(task).fit(X, Y)
    for method in (model.fit, model.partial_fit):
        with refused(model, match):
            method(X + 1, y)


def test_another_number_of_outputs():
    model = forest("regression").fit(X, np.c_[Y, Y])
    with refused(model, "3 outputs.* 2"):
        model.partial_fit(X, np.c_[Y, Y, Y])


@pytest.mark.parametrize(
    ("ids", "match"),
    [
        (range(5), "12 rows, got 5"),
        (np.arange(12) - 1, "got -1 in row 0"),
        (np.arange(12) + 0.5, "got .*0.5.* in row 0"),
        (np.arange(12, dtype=np.uint64) + np.uint64(2**63), "got 9223372036854775808"),
        (with_value(range(100, 112), None), "None in row 7"),
        (with_value(range(100, 112), True), "True"),
        (with_value(range(100, 112), 102), "102 to rows 2 and 7"),
        (with_value(list("abcdefghijkl"), "c"), "'c' to rows 2 and 7"),
        (np.arange(12)[:, None], "one dimension"),
        (set(range(100, 112)), "in order"),
        (b"abcdefghijkl", "strings or non-negative integers"),
    ],
)
def test_bad_ids(task, ids, match):
    model = forest(task).fit(X, Y)
    for method in (model.fit, model.partial_fit):
        with refused(model, match):
            method(X + 1, Y + 10, ids=ids)


def test_a_refused_first_call_leaves_the_model_unfitted(task):
    model = forest(task)
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(with_value(X, np.nan, float), Y)
    with pytest.raises(TypeError, match="string names"):
        model.partial_fit(pd.DataFrame(X, columns=["a", 1]), Y)
    assert vars(model) == vars(forest(task))


@pytest.mark.parametrize("value", [np.nan, -1, np.inf])
def test_a_metric_function_must_give_a_distance(task, value):
    with pytest.raises(ValueError, match="metric must return a finite number of at least 0"):
        forest(task, metric=lambda a, b: value).fit(X, Y)


def test_a_metric_that_fails_leaves_a_sound_model(task):
    calls_left = [np.inf]

    def metric(a, b):
        calls_left[0] -= 1
        if calls_left[0] < 0:
            raise OSError("the service is down")
        return np.abs(a - b).sum()

    rows, y = blobs(60)
    model = forest(task, 3, metric=metric).fit(rows[:30], y[:30])
    for call in (
        lambda: model.fit(rows, y),
        lambda: model.partial_fit(rows[30:], y[30:] + 1),
        lambda: model.forget([model.estimators_[0].ids[0]]),
        lambda: model.explain(rows),
        model.rebuild,
    ):
        for calls_left[0] in (0, 5):
            with refused(model, "service", OSError):
                call()
    calls_left[0] = np.inf
    expected = forest(task, 3, metric=metric).fit(rows[:30], y[:30])
    assert snapshot(model.partial_fit(rows, y)) == snapshot(expected.partial_fit(rows, y))


def test_a_metric_that_uses_the_model_is_refused_rather_than_deadlocked():
    model = forest("retrieval", 1, metric=lambda a, b: model.n_samples_seen_).partial_fit(X[:1])
    with refused(model, "middle of another call", RuntimeError):
        model.partial_fit(X[1:])


@pytest.mark.parametrize(
    "change", [{"n_estimators": 2}, {"max_children": 2}, {"metric": "cosine"}, {"max_nodes": 3}]
)
def test_a_changed_structure_needs_a_rebuild(change):
    model = forest("classification").partial_fit(X, Y).partial_fit(X + 1, Y).set_params(**change)
    with refused(model, f"{next(iter(change))} changed.*rebuild"):
        model.partial_fit(X, Y)
    assert_sound(model.rebuild().partial_fit(X, Y))
    assert len(model.estimators_) == model.n_estimators
    assert model.estimators_[0].metric == model.metric


@pytest.mark.parametrize("count", [0, -1, 2.0, None, True])
def test_bad_neighbor_counts(count):
    with pytest.raises(ValueError, match=f"n_neighbors.*got {count}"):
        forest("retrieval").fit(X).kneighbors(X, count)


@pytest.mark.parametrize("suspects", [[[1, 2]], [1.5], [None], [-1], [2**63], [np.arange(2)]])
def test_a_state_whose_suspects_are_not_ids(suspects):
    model = forest("classification").fit(*blobs(30))
    state = model._get_state() | {"suspect_ids": suspects}
    with pytest.raises(ValueError, match="ids must be strings or non-negative integers"):
        type(model)._from_state(state, {})


@pytest.mark.filterwarnings("ignore:the rows are arriving class by class")
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_largest_counts_stay_valid_after_more_learning(task):
    X, y = blobs(60)
    model, most = forest(task).fit(X[:30], y[:30]), 2**62 - 1
    state = model._get_state()
    history = state["forest"]["history"]
    history.update(seen=most, target_count=most, class_counts=history["class_counts"] * 0 + most)
    model = type(model)._from_state(state, {})
    model.partial_fit(X[30:], y[30:], ids=range(30, 60))
    assert copy.deepcopy(model).n_samples_seen_ == most
