"""The estimators as their users meet them."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.datasets import load_digits, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import parametrize_with_checks

from hedgerow import TreeBayesClassifier, TreeNeighborClassifier
from tests.semi_supervised.cases import (
    assert_distributions,
    assert_same_model,
    blobs,
    both,
    linkages,
)


@pytest.mark.unsanitized
@parametrize_with_checks(
    [TreeBayesClassifier(4), TreeNeighborClassifier(4), TreeBayesClassifier(linkage="average")],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 marks an unlabeled row"},
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check skips itself without it.
    check(estimator)


@both
def test_digits_from_three_labels_a_class(kind):
    X, truth = load_digits(return_X_y=True)
    y = np.where(np.arange(1500) < 30, truth[:1500], -1)
    model = kind(random_state=0).fit(X[:1500].astype(np.uint8), y)
    assert np.mean(model.transduction_ == truth[:1500]) > 0.9
    peer = LabelSpreading("knn", alpha=0.9, max_iter=100).fit(X[:1500], y)
    assert model.score(X[1500:], truth[1500:]) > peer.score(X[1500:], truth[1500:]) - 0.03
    np.testing.assert_array_equal(model.predict(X[:1500]), model.transduction_)


@both
def test_moons_from_one_label_each(kind):
    X, truth = make_moons(2000, noise=0.05, random_state=0)
    y = np.full(2000, -1)
    y[np.unique(truth, return_index=True)[1]] = [0, 1]
    np.testing.assert_array_equal(kind(4, random_state=0).fit(X, y).transduction_, truth)


@pytest.mark.parametrize("columns", [4, 60])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16, np.float32, np.int64])
def test_metrics_and_types(metric, dtype, columns):
    X, truth, y = blobs(columns=columns, spread=0.5)
    X = (8 * (X + 3)).clip(0, 127).astype(dtype)
    model = TreeBayesClassifier(2, metric=metric, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.transduction_, truth)
    np.testing.assert_array_equal(model.predict(X + 0.25), truth)


@linkages
def test_a_function_as_the_metric(linkage):
    X, truth, y = blobs(60)
    noisy = np.column_stack([X, np.random.default_rng(0).normal(0, 100, 60)])
    model = TreeBayesClassifier(linkage=linkage, metric=lambda a, b: abs(a - b)[:4].max())
    np.testing.assert_array_equal(model.fit(noisy, y).transduction_, truth)
    np.testing.assert_array_equal(model.predict(noisy[:9] + 0.1), truth[:9])


@linkages
def test_cosine_ignores_length_and_takes_zero_rows(linkage):
    X, truth, y = blobs(spread=0.5)
    X *= 10.0 ** np.random.default_rng(0).integers(-20, 20, (150, 1))
    model = TreeBayesClassifier(linkage=linkage, metric="cosine", random_state=0)
    model.fit([*X, [0] * 4, [0] * 4], [*y, 7, -1])
    np.testing.assert_array_equal(model.transduction_, [*truth, 7, 7])
    assert model.predict([[0] * 4]) == [7]


def test_layout_and_later_changes_to_x_do_not_matter():
    X, _, y = blobs()
    queries = X + 0.5
    for linkage in "diffusion", "average":
        model = TreeBayesClassifier(2, linkage=linkage, random_state=0)
        expected = model.fit(X, y).predict_proba(queries)
        for table in X.copy(), np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]:
            model.fit(table, y)
            table[:] = 0
            np.testing.assert_array_equal(model.predict_proba(queries), expected)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["b", None, "a", None], ["a", "b"]),
        (["b", np.nan, "a", -1], ["a", "b"]),
        (["-1", None, "", None], ["", "-1"]),
        (pd.Series(["b", None, "a", None]), ["a", "b"]),
        (pd.Series(["b", None, "a", None], dtype="string"), ["a", "b"]),
        (pd.Series(["b", None, "a", None], dtype="category"), ["a", "b"]),
        (pd.Series([2**60 + 1, None, 3, None], dtype="Int64"), [3, 2**60 + 1]),
        (pd.Series([7, None, 3, None], dtype="category"), [3, 7]),
        (pd.Series([True, None, False, None], dtype="boolean"), [False, True]),
        ([True, None, False, None], [False, True]),
        (np.array([2.0, np.nan, 1.0, -1.0]), [1.0, 2.0]),
        (np.array([5, -1, -2, -1], dtype=np.int8), [-2, 5]),
        (np.ma.masked_equal([5, 9, 4, 9], 9), [4, 5]),
    ],
)
def test_labels_come_back_as_given(y, classes):
    model = TreeBayesClassifier(2, random_state=0).fit([[0], [0.1], [5], [5.1]], y)
    assert repr(model.classes_.tolist()) == repr(classes)
    assert model.transduction_.tolist() == [classes[1], classes[1], classes[0], classes[0]]


def test_a_mark_that_numpy_turned_into_text_warns():
    with pytest.warns(UserWarning, match="'-1', which is taken as a class") as caught:
        TreeBayesClassifier().fit([[0], [1], [2]], np.array(["a", -1, "b"]))
    assert caught[0].filename == __file__


@both
@linkages
def test_add_labels_equals_a_fit_and_keeps_the_trees(kind, linkage):
    X, _, _ = blobs(spread=3)
    model = kind(3, linkage=linkage, random_state=0).fit(X, [None] * 150)
    structure = model._fitted.structure
    model.add_labels([0, 1, 5, 5], ["m", "z", "q", "m"]).add_labels(2, "a")
    model.add_labels(np.arange(150) == 1, [None]).add_labels([7, 8], "long name").add_labels([], [])
    assert model._fitted.structure is structure
    y = [None] * 150
    y[0], y[5], y[2], y[7], y[8] = "m", "m", "a", "long name", "long name"
    assert_same_model(model, kind(3, linkage=linkage, random_state=0).fit(X, y))


@both
def test_with_no_label(kind):
    X, _, y = blobs()
    for model in kind(2).fit(X, np.full(150, -1)), kind(2).fit(X, y).add_labels([0, 1, 2], -1):
        assert model.label_distributions_.shape == (150, 0)
        assert set(model.transduction_) == {-1}
        assert len(model.classes_) == len(model.suspects(5)) == len(model.suggest(0)) == 0
        assert sorted(model.suggest(999)) == list(range(150))
        with pytest.raises(NotFittedError, match="add_labels"):
            model.predict(X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_estimators": 0},
        {"n_estimators": 2.5},
        {"n_neighbors": 0},
        {"n_neighbors": 10**6},
        {"linkage": "ward"},
        {"metric": "hamming"},
        {"rate": 0},
        {"rate": np.nan},
        {"rate": "fast"},
        {"rate": None},
        {"rate": 10**400},
        {"n_jobs": 0},
        {"random_state": "seed"},
    ],
)
def test_a_bad_parameter_is_named(parameters):
    X, _, y = blobs(9)
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must .* got"):
        TreeBayesClassifier(**parameters).fit(X, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit([[0.0], [np.nan]], [0, 1]), "NaN in row 1"),
        (lambda m: m.fit([[0], [1]], [0]), "each of 2 rows, got 1"),
        (lambda m: m.fit([[0], [1], [2]], [-1, 0, 0.5]), "0.5 in row 2"),
        (lambda m: m.fit([[0], [1], [2]], [None, "a", 1]), "mixes text and numbers"),
        (lambda m: m.fit(csr_matrix([[0], [1]]), [0, 1]), "sparse"),
        (lambda m: m.add_labels([150], [0]), "from 0 to 149, got 150"),
        (lambda m: m.add_labels([-1], [0]), "from 0 to 149, got -1"),
        (lambda m: m.add_labels([1.5], [0]), "rows must be positions"),
        (lambda m: m.add_labels([True], [0]), "mask of length 150"),
        (lambda m: m.add_labels([4, 5], [0]), "each of 2 rows, got 1"),
        (lambda m: m.add_labels([4], ["cat"]), "another kind"),
        (lambda m: m.suggest(-1), "n must be"),
        (lambda m: m.suspects(1.5), "n must be"),
        (lambda m: m.predict([[0, 0]]), "2 features.*expecting 4"),
        (lambda m: m.predict([[0, 0, 0, np.inf]]), "infinity in row 0"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    X, _, y = blobs()
    model = TreeBayesClassifier(2).fit(X, y)
    before = dict(vars(model))
    with pytest.raises((ValueError, TypeError), match=message):
        call(model)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_progress_goes_to_standard_error_only_when_asked(capsys):
    X, _, y = blobs()
    TreeBayesClassifier(2).fit(X, y)
    assert capsys.readouterr() == ("", "")
    assert_distributions(TreeBayesClassifier(2, verbose=True).fit(X, y).label_distributions_)
    out, err = capsys.readouterr()
    assert not out
    assert "neighbors: 100%" in err
    assert "trees: 100%" in err


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
@pytest.mark.parametrize("text", ["-1", "nan", ""])
def test_text_that_looks_like_a_mark_gets_a_warning(form, text):
    with pytest.warns(UserWarning, match=f"the text '{text}', which is taken as a class"):
        TreeBayesClassifier(2).fit(np.eye(3), form(["a", text, "b"]))
