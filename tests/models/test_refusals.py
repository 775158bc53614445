"""Bad input gets an error that names the cause, and changes nothing."""

import numpy as np
import pandas as pd
import pytest

from hedgerow import TableEncoder
from tests.models.cases import classifier, data, fitted, orders, snapshot, unfitted


def refused(model, cause, call, *arguments, **options):
    before = snapshot(model)
    with pytest.raises(ValueError, match=cause):
        getattr(model, call)(*arguments, **options)
    assert snapshot(model) == before


def with_cell(X, column, value):
    return X.assign(**{column: [*X[column][:2], value, *X[column][3:]]})


FRAMES = {
    "infinity in column 'price', row 2": lambda X: with_cell(X, "price", np.inf),
    "column 'price'.*row 2|row 2.*column 'price'": lambda X: with_cell(X, "price", "cheap"),
    "column 'when'.*row 2|row 2.*column 'when'": lambda X: with_cell(X, "when", "soon"),
    "missing columns that HedgerowClassifier learned from: 'note'": lambda X: X.iloc[:, :-1],
    "more than one column named 'paid'": lambda X: pd.concat([X, X["paid"]], axis=1),
    "0 sample": lambda X: X[:0],
    "one string": lambda X: "lost card",
}


@pytest.mark.parametrize("cause", FRAMES)
def test_bad_frames(cause):
    model, (X, y) = fitted("orders"), orders(6, 1)
    for call in ("partial_fit", "correct", "calibrate"):
        refused(model, cause, call, FRAMES[cause](X), y)
    for call in ("predict", "predict_proba", "explain", "transform", "is_unknown"):
        refused(model, cause, call, FRAMES[cause](X))


@pytest.mark.parametrize("call", ["fit", "partial_fit", "correct", "calibrate"])
def test_bad_rows_and_targets(task, call):
    model, (X, y) = fitted(task), data(task, 5, 1)
    refused(model, "infinity in column 1, row 0", call, X * [1, np.inf, 1, 1], y)
    refused(model, "2D array", call, X[:, 0], y)
    refused(model, "each of 5 rows, got 4", call, X, y[:4])
    refused(model, "each of 5 rows, got 0", call, X, y[:0])
    refused(model, "y is None", call, X, None)
    for gap in (None, np.nan, pd.NA):
        holed = y.astype(object)
        holed[3] = gap
        refused(model, "in row 3", call, X, holed)
    if call != "fit":
        refused(model, "3 features, but Hedgerow.* is expecting 4", call, X[:, :3], y)
        refused(model, r"\b7\b", call, X, np.ones((5, 7), int))


def test_targets_of_the_wrong_kind():
    X, _ = data("classes", 3)
    refused(fitted("classes"), "label 1 is of another kind", "partial_fit", X, [1, 1, 1])
    refused(fitted("classes"), "label 1 is of another kind", "partial_fit", X, ["a"] * 3, [1])
    refused(fitted("classes"), "none of the model's classes", "calibrate", X, ["a"] * 3)
    refused(fitted("classes"), "row 1.*use a regressor", "fit", X, [1, 0.5, 2])
    refused(fitted("classes"), "MultiLabelBinarizer", "fit", X, [["a"], ["a", "b"], []])
    refused(
        fitted("classes"), "2 in row 1.*MultiOutputClassifier", "fit", X, [[0, 1], [2, 0], [0, 0]]
    )
    refused(fitted("tags"), "3 tags for each row", "partial_fit", X, [0, 1, 0])
    refused(fitted("numbers"), "real numbers", "partial_fit", X, ["1", "2", "x"])
    refused(fitted("numbers"), "'x' in row 2", "fit", X, pd.Series([1, 2, "x"]))
    refused(fitted("numbers"), "1e150 in row 1", "fit", X, [1, 1e200, 1])
    refused(fitted("numbers"), "different lengths", "fit", X, [[1], [1, 2], []])


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_bad_weights_and_ids(call):
    model, (X, y) = fitted("classes"), data("classes", 3, 1)
    for cause, options in {
        "-1.0 in row 1": {"sample_weight": [1, -1, 1]},
        "nan in row 2": {"sample_weight": [1, 1, np.nan]},
        r"shape \(3,\), got \(2,\)": {"sample_weight": [1, 1]},
        "sample_weight must be an array of real numbers": {"sample_weight": list("abc")},
        "'a' comes a second time in row 2": {"ids": list("aba")},
        "-1 in row 1": {"ids": [300, -1, 302]},
        "each of 3 rows, got 2": {"ids": [300, 301]},
        "in order": {"ids": {300, 301, 302}},
    }.items():
        refused(model, cause, call, X, y, **options)


def test_bad_calls(task):
    model, (X, y) = fitted(task), data(task, 3, 1)
    refused(model, "zero for every row", "fit", X, y, np.zeros(3))
    refused(model, "id 5 belongs to a stored example", "partial_fit", X, y, ids=[300, 5, 301])
    refused(model, "no stored example has the id 999", "relabel", [0, 1, 999], y)
    refused(model, "each of 2 rows, got 3", "relabel", [0, 1], y)
    refused(model, "in order", "relabel", {0, 1, 2}, y)
    refused(model, "no stored example has the id 'x'", "get_labels", ["x"])
    refused(model, "ids must be", "forget", [0, 1.5])
    refused(model, "ids must be", "forget", np.arange(200) < 3)
    refused(model, "one row, got 3", "decision_path", X)
    refused(model, "tree must be", "decision_path", X[0], 12)
    refused(model, "n must be", "suspects", -1)
    promise = "predict_set" if hasattr(model, "classes_") else "predict_interval"
    for rate in (0, 1, 95, np.nan, "0.9"):
        refused(model, "coverage must be", promise, X, rate)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_estimators", 0), ("n_estimators", 2.0), ("n_views", 0), ("max_rows", 0)],
        *[("drift", "yes"), ("encoder", "auto"), ("n_jobs", 0), ("random_state", -1)],
        *[("vote_lead", 0), ("vote_lead", "fast"), ("class_weight", "even")],
        ("class_weight", {"ash": -1}),
    ],
)
def test_bad_parameters(name, value):
    refused(fitted("classes").set_params(**{name: value}), name, "fit", *data("classes", 5))


def test_a_failed_first_call_leaves_the_model_unfitted(task):
    model, (X, y) = unfitted(task, encoder=TableEncoder(text=["nowhere"])), data(task, 5)
    with pytest.raises(ValueError, match="nowhere"):
        model.partial_fit(X, y)
    assert not [name for name in vars(model) if name.endswith("_") or name[0] == "_"]


def test_a_rebuild_that_fails_keeps_none_of_the_batch(task):
    model = fitted(task).set_params(encoder=TableEncoder(text=["nowhere"]))
    refused(model, "nowhere", "rebuild")
    refused(model, "nowhere", "partial_fit", *data(task, 300, 1))


def test_tags_take_no_class_weight():
    with pytest.raises(ValueError, match="class_weight does not apply"):
        classifier(class_weight="balanced").fit(*data("tags", 5))
