"""Reliability, error against the share answered, importances, and maps of the views."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.calibration import calibration_curve

import hedgerow
from hedgerow import plot
from tests.plot.looking import assert_legible, rendered, tagged, texts, thumbnails, title


class Echo(BaseEstimator):
    """Its rows are their own probabilities."""

    def fit(self, classes):
        self.classes_ = np.array(classes)
        return self

    def predict_proba(self, X):
        return np.array(X)

    def predict(self, X):
        return self.classes_[np.argmax(X, axis=1)]


THREE = [[0.9, 0.1, 0], [0.9, 0, 0.1], [0.2, 0.8, 0], [0.3, 0.3, 0.4]]


def dots(ax, gid):
    return np.vstack([each.get_offsets() for each in tagged(ax, gid)])


@pytest.fixture(scope="module")
def numbers():
    X = np.random.default_rng(0).uniform(size=(300, 2))
    y = X[:, 0] + (X[:, 0] > 0.5) * np.random.default_rng(1).normal(size=300)
    return hedgerow.HedgerowRegressor(9, random_state=0).fit(X[:200], y[:200]), X[200:], y[200:]


@pytest.fixture(scope="module")
def tags():
    X = np.random.default_rng(0).normal(size=(160, 2))
    y = (X > 0).astype(int)
    return hedgerow.HedgerowClassifier(9, random_state=0).fit(X[:60], y[:60]), X[60:], y[60:]


def test_reliability_agrees_with_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    p = np.append(rng.random(499), 1)
    y = rng.random(500) < p**2
    ax = plot.reliability(Echo().fit([False, True]), np.c_[1 - p, p], y, bins=5)
    rates, means = calibration_curve(y, p, n_bins=5)
    np.testing.assert_allclose(dots(ax, "bins"), np.c_[means, rates])
    first = binomtest(y[p < 0.2].sum(), (p < 0.2).sum()).proportion_ci(0.9, "wilson")
    np.testing.assert_allclose(tagged(ax, "intervals")[0].get_segments()[0][:, 1], first, atol=1e-4)
    assert ax.get_xlabel() == "probability of True"
    assert_legible(ax)


def test_reliability_of_the_answer_or_of_one_class():
    model, y = Echo().fit(["a", "$b$", "c"]), ["a", "new", "$b$", "a"]
    expected = [[0.4, 0], [0.8, 1], [0.9, 0.5]]
    np.testing.assert_allclose(dots(plot.reliability(model, THREE, y), "bins"), expected)
    ax = plot.reliability(model, THREE, y, label="$b$", bins=2)
    np.testing.assert_allclose(dots(ax, "bins"), [[0.4 / 3, 0], [0.8, 1]])
    assert "probability of $b$" in rendered(ax)


def test_the_error_curve_keeps_equal_doubts_together():
    ax = plot.risk_coverage(Echo().fit([*"abc"]), THREE, ["a", "new", "b", "a"])
    expected = [[0.5, 0.5], [0.75, 1 / 3], [1, 0.5]]
    np.testing.assert_allclose(tagged(ax, "errors")[0].get_xydata(), expected)


def test_the_mark_is_what_is_confident_answers(tickets):
    model, X, y = tickets
    ax = plot.risk_coverage(model, X[400:], y[400:], max_error=0.1)
    is_sure, is_wrong = model.is_confident(X[400:], 0.1), model.predict(X[400:]) != y[400:]
    np.testing.assert_allclose(dots(ax, "confident"), [[is_sure.mean(), is_wrong[is_sure].mean()]])
    assert tagged(ax, "errors")[0].get_ydata()[-1] == pytest.approx(is_wrong.mean())
    assert_legible(ax)


def test_a_regressor_answers_its_quiet_rows_first(numbers):
    model, X, y = numbers
    errors = tagged(plot.risk_coverage(model, X, y), "errors")[0].get_ydata()
    assert errors[-1] == pytest.approx(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
    assert errors[len(errors) // 5] < errors[-1] / 2


def test_tags(tags):
    model, X, y = tags
    p = model.predict_proba(X)
    for label, stated, true in ((None, p, y), (1, p[:, 1], y[:, 1])):
        ax = plot.reliability(model, X, y, label=label, bins=1)
        np.testing.assert_allclose(dots(ax, "bins"), [[stated.mean(), true.mean()]])
    errors = tagged(plot.risk_coverage(model, X, y), "errors")[0].get_ydata()
    assert errors[-1] == pytest.approx(1 - model.score(X, y))
    legend = plot.embedding(model, X, y).get_legend().get_texts()
    assert [text.get_text() for text in legend] == ["no tags", "tag 0", "tag 1", "tags 0, 1"]


def test_importances_are_drawn_largest_first(tickets):
    model = tickets[0]
    ax = plot.importances(model, n=3)
    bars = np.array([bar.get_width() for bar in tagged(ax, "bar")])
    largest = np.sort(model.feature_importances_)[:0:-1]
    np.testing.assert_allclose(bars / bars[0], largest / largest[0])
    assert texts(ax)[:2] == ["calls", "plan"]
    assert texts(ax)[-1].endswith("3 of 4 columns")
    assert_legible(ax)
    small = plt.figure(figsize=(4, 1.2)).add_axes((0.03, 0.03, 0.94, 0.5))
    assert len(tagged(plot.importances(model, ax=small), "bar")) == 2


def test_the_map_is_of_the_chosen_view(tickets):
    model, X, y = tickets
    ax = plot.embedding(model, X, y, view=2)
    view = np.split(model.transform(X).astype(float), 3, axis=1)[2]
    left, spread, _ = np.linalg.svd(view - view.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(np.abs(dots(ax, "rows")), np.abs(left * spread)[:, :2], atol=1e-6)
    assert title(ax) == "Learned view 2 of 3"


def test_maps_of_numbers_text_and_images(numbers, digits):
    assert len(dots(plot.embedding(*numbers), "rows")) == 100
    messages = ["where is my parcel", "my parcel is late", "reset my password", "lost password"]
    model = hedgerow.HedgerowClassifier(3).fit(messages, [*"ddaa"])
    assert len(dots(plot.embedding(model, messages), "rows")) == 4
    _, X, y = digits
    model = hedgerow.HedgerowClassifier(1).fit(X[:20], y[:20])
    images = thumbnails(plot.embedding(model, X[:200], image_shape=(8, 8)))
    np.testing.assert_array_equal(images[0], X[0].reshape(8, 8) / 16)


def test_decision_regions_cover_the_complete_rows():
    X = np.array([[0, 0], [1, np.nan], [10, 10], [9, 9]])
    ax = plot.decision_regions(hedgerow.HedgerowClassifier(3).fit(X, [*"aabb"]), resolution=5)
    assert ax.get_ylim() == pytest.approx((-0.6, 10.6))


def test_refusals_name_the_cause_and_leave_no_figure(tickets, numbers, tags, iris):
    model, X, y = tickets
    words = hedgerow.HedgerowClassifier(1).fit(X[["plan", "age"]][:9], y[:9])
    for draw, message in [
        (lambda: plot.reliability(model, X, y[1:]), "each of the 900 rows"),
        (lambda: plot.reliability(model, X, y == "stays"), "none of the model's classes"),
        (lambda: plot.reliability(model, X, y, label="goes"), "'leaves', 'stays', got 'goes'"),
        (lambda: plot.reliability(*numbers), "must be a classifier"),
        (lambda: plot.reliability(*tags[:2], tags[2][:, 0]), r"shape \(100, 2\)"),
        (lambda: plot.risk_coverage(model, X, y, max_error=1e-4), "held-out rows"),
        (lambda: plot.risk_coverage(*iris, max_error=0.1), "needs a HedgerowClassifier"),
        (lambda: plot.risk_coverage(*numbers[:2], numbers[2] * np.nan), "no NaN"),
        (lambda: plot.importances(iris[0]), "got BoundaryForestClassifier"),
        (lambda: plot.embedding(model, X, view=3), "from 0 to 2"),
        (lambda: plot.decision_regions(words), "two columns of numbers"),
        (lambda: plot.decision_regions(tags[0]), "several tags"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            draw()
    assert plt.get_fignums() == []


def test_a_frame_of_targets_goes_by_the_names_of_its_columns(tags):
    X, y = tags[1], pd.DataFrame(tags[2], columns=["a", "b"])
    model = hedgerow.HedgerowClassifier(9, random_state=0).fit(X, y)
    assert model.target_names_in_ == ["a", "b"]
    assert_array_equal(*(texts(plot.risk_coverage(model, X, x)) for x in (y, y[["b", "a"]])))
    assert_array_equal(*(dots(plot.reliability(model, X, x), "bins") for x in (y, y[["b", "a"]])))


@pytest.mark.parametrize("draw", [plot.reliability, plot.risk_coverage])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_row_without_a_label_does_not_count_as_an_error(draw, gap):
    with pytest.raises(ValueError, match="no value in row 2"):
        draw(Echo().fit([0, 1, 2]), THREE, [0, 0, gap, 2])
