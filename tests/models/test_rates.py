"""Probabilities, and the rates that sets, limits and intervals state."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.models.cases import NAMES, classifier, data, fitted, orders, regressor, slack, unfitted


def noisy(task):
    """A model with 300 held-out rows, and new rows like them."""
    return fitted(task, 1500, 0.4), *data(task, 3000, 1, 0.4)


def truth_table(task, y):
    return y[:, None] == NAMES if task == "classes" else y > 0


@pytest.mark.parametrize("task", ["classes", "tags"])
def test_probabilities_are_right_for_each_class(task):
    model, X, y = noisy(task)
    probabilities, truth = model.predict_proba(X), truth_table(task, y)
    assert 0 < probabilities.min() < probabilities.max() <= 1
    # The map was fitted on 525 rows. Only what it cannot foresee of their labels is noise.
    noise = np.sqrt(np.mean((probabilities - truth) ** 2) / 0.25)
    assert_allclose(
        probabilities.mean(axis=0), truth.mean(axis=0), atol=noise * slack(0.5, 525, 3000)
    )
    for low in (0, 0.25, 0.5, 0.75):
        chosen = (low < probabilities) & (probabilities <= low + 0.25)
        stated, count = probabilities[chosen].mean(), chosen.sum()
        assert truth[chosen].mean() == pytest.approx(
            stated, abs=slack(stated, count * 525 / 3000, count)
        )
    if task == "tags":
        assert_array_equal(model.predict(X), probabilities > 0.5)
    else:
        assert_allclose(probabilities.sum(axis=1), 1)


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=12),
    more=st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 4)), max_size=3),
    class_weight=st.sampled_from([None, "balanced", "sqrt"]),
    vote_lead=st.sampled_from(["auto", None, 1]),
)
def test_predict_is_the_likeliest_class_even_in_ties(rows, more, class_weight, vote_lead):
    model = classifier(class_weight=class_weight, vote_lead=vote_lead)
    for table in filter(len, map(np.array, [rows, more])):
        model.partial_fit(table[:, :1], table[:, 1])
    X = np.arange(-1, 4.5, 0.25)[:, None]
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


def test_vote_lead_spares_trees_and_few_answers():
    model, X, _ = noisy("classes")
    every = model.set_params(vote_lead=None).explain(X[:300])
    early = model.set_params(vote_lead=3).explain(X[:300])
    assert (every.weights > 0).all()
    assert np.mean(early.weights > 0) < 0.8
    assert np.mean(early.answers == every.answers) > 0.97


@pytest.mark.parametrize("coverage", [0.6, 0.9])
def test_sets_and_intervals_cover_as_often_as_asked(task, coverage):
    model, X, y = noisy(task)
    for held_out in (300, 1500):
        if task in ("classes", "tags"):
            covered = model.predict_set(X[:1500], coverage)[truth_table(task, y[:1500])]
        else:
            bounds = model.predict_interval(X[:1500], coverage)
            assert bounds.shape == (*y[:1500].shape, 2)
            levels, answers = 0.5 + coverage * np.array([-0.5, 0.5]), model.predict(X[:1500])
            assert_allclose(bounds, model.predict_quantiles(X[:1500], levels))
            assert np.all((bounds[..., 0] < answers) & (answers < bounds[..., 1]))
            covered = (bounds[..., 0] <= y[:1500]) & (y[:1500] <= bounds[..., 1])
        assert_allclose(covered.mean(axis=0), coverage, atol=slack(coverage, held_out, 1500))
        model.calibrate(X[1500:], y[1500:])


def test_an_interval_is_wide_where_the_cases_disagree():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (500, 1))
    model = regressor().fit(X, rng.normal(size=500) * np.where(X[:, 0] > 0, 10, 1))
    widths = np.diff(model.predict_interval(X))[:, 0]
    assert widths[X[:, 0] > 0.1].mean() > 3 * widths[X[:, 0] < -0.1].mean()


@pytest.mark.parametrize("task", ["classes", "tags"])
def test_confident_answers_keep_to_the_error_limit(task):
    model, X, y = noisy(task)
    model.calibrate(X[1500:], y[1500:])
    is_wrong = (model.predict(X[:1500]) != y[:1500]).reshape(1500, -1).any(axis=1)
    strict, loose = (model.is_confident(X[:1500], limit) for limit in (0.05, 0.12))
    assert is_wrong[strict].mean() < 0.05 + slack(0.05, strict.sum())
    assert is_wrong[loose].mean() == pytest.approx(0.11, abs=slack(0.12, *[loose.sum()] * 2))
    assert (strict <= loose).all()
    assert model.is_confident(X, 0.9).mean() > 0.99


def test_nothing_is_confident_if_the_labels_are_random():
    X, y = data("classes", 300)
    assert not classifier().fit(X, y[::-1]).is_confident(X, 0.05).any()


@pytest.mark.parametrize("task", ["classes", "tags"])
def test_rows_unlike_the_examples_are_unknown(task):
    model, X, y = noisy(task)
    # The draw of a few coarse trees moves one fit's rate more than its held-out rows do.
    fits = (classifier(random_state=n).fit(*data(task, 1500, 2 * n, 0.4)) for n in range(8))
    rate = np.mean([own.is_unknown(X).mean() for own in fits])
    assert rate == pytest.approx(0.05, abs=slack(0.05, 300, 3000) / 2)
    assert model.is_unknown(X[:50] + np.array([30, -30, 30, 30])).all()
    model.calibrate(X[1500:], y[1500:], reject=0.3)
    assert model.is_unknown(X[:1500]).mean() == pytest.approx(0.3, abs=slack(0.3, 1500, 1500))
    assert not model.calibrate(X, y, reject=0).is_unknown(X).any()


def test_calibrate_follows_new_rates_until_a_new_fit():
    model, (X, y) = fitted("classes"), data("classes", 600, 1, noise=2)
    before = model.predict_proba(X).max(axis=1).mean()
    model.calibrate(X, y).partial_fit(X[:2], y[:2]).forget(0)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(
        model.score(X, y), abs=slack(0.5, 600)
    )
    assert model.n_samples_seen_ == 202
    model.rebuild()
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(
        model.score(X, y), abs=slack(0.5, 600)
    )
    assert (model.holdout_.method, model.holdout_.rows) == ("calibrate", 600)
    assert model.fit(*data("classes", 200)).predict_proba(X).max(axis=1).mean() == before
    assert (model.holdout_.method, len(model.calibration_ids_)) == ("random", 0)


def test_rows_of_an_unknown_class_count_as_errors_in_calibration():
    model, (X, y) = fitted("classes"), data("classes", 300, 1)
    y[::3] = "box"
    assert not model.calibrate(X, y).is_confident(X, 0.1).mean() > 0.1
    assert model.predict_set(X, 0.9).all()
    assert model.classes_.tolist() == NAMES.tolist()


def test_too_few_rows_make_no_promise(task):
    X, y = data(task, 60)
    model = unfitted(task).fit(X[:10], y[:10])
    promise = getattr(model, "predict_set", None) or model.predict_interval
    with pytest.raises(ValueError, match=r"coverage of 0\.9 takes at least 9 .* has 0.*calibrate"):
        promise(X, 0.9)
    if hasattr(model, "classes_"):
        with pytest.raises(ValueError, match=r"error limit of 0\.02 takes at least 114"):
            model.is_confident(X)
        with pytest.raises(ValueError, match="novelty takes at least 19"):
            model.is_unknown(X)
    model.calibrate(X[10:], y[10:])
    assert len(promise(X, 0.9)) == 60
    with pytest.raises(ValueError, match="at least 999 "):
        promise(X, 0.999)


def test_a_tiny_share_to_reject_makes_no_promise():
    X, y = data("classes", 60)
    model = unfitted("classes").fit(X[:10], y[:10]).calibrate(X[10:], y[10:], reject=5e-324)
    with pytest.raises(ValueError, match="novelty takes at least"):
        model.is_unknown(X)


@pytest.mark.parametrize("dtype", [object, complex])
def test_saved_votes_must_be_floats(dtype):
    model = unfitted("classes").fit(*data("classes", 200))
    state = model._get_state()
    held = state["model"]["predictor"]["calibration"]["usual"]["held"]
    held["distances"] = held["distances"].astype(dtype)
    with pytest.raises(ValueError, match="unsound held-out votes"):
        type(model)._from_state(state, {})


def test_a_tiny_coverage_gives_the_smallest_sets():
    model, X, _ = noisy("classes")
    assert (model.predict_set(X, 1e-15) <= model.predict_set(X, 0.1)).all()


def test_calibration_rows_of_a_class_that_comes_later_count_for_it():
    (X, y), (new, truth) = data("classes", 600), data("classes", 400, 1)
    model = classifier().fit(X[y != "elm"], y[y != "elm"]).calibrate(new, truth)
    model.partial_fit(X[y == "elm"], y[y == "elm"]).rebuild()
    for own in (model, pickle.loads(pickle.dumps(model))):
        assert own.holdout_.scores["error"] == pytest.approx(1 - own.score(new, truth), abs=0.01)
        assert own.predict_set(new, 0.9).sum(axis=1).mean() < 1.1


@pytest.mark.parametrize(
    ("column", "taught", "untaught"),
    [
        ("color", "mauve", "ochre"),
        ("price", 5000.0, 50_000.0),
        ("note", "vacancy hiring salary", "zork quux blorp"),
    ],
)
def test_what_has_been_taught_is_no_longer_unknown(column, taught, untaught):
    model, (X, y) = fitted("orders", 600), orders(40, 1)
    rows = X.assign(**{column: taught})
    assert model.is_unknown(rows).all()
    trained_at = model._learner.current.schedule.trained_at
    model.partial_fit(rows[:4], y[:4], ids=list("abcd"))
    assert model._learner.current.schedule.trained_at == trained_at
    assert not model.is_unknown(rows[:4]).any()
    assert model.novelty(rows).max() < 1000
    assert model.is_unknown(X.assign(**{column: untaught})).all()
    model.forget(list("abcd"))
    assert model.is_unknown(rows).all()


def test_limits_follow_the_rate_and_the_model():
    model, X, y = noisy("classes")
    calls = [lambda own, x: own.predict_set(X, 1 - x), lambda own, x: own.is_confident(X, x)]
    for change in (lambda: None, lambda: model.forget(range(700)), lambda: model.calibrate(X, y)):
        change()
        for call, rate in product(calls, (0.1, 0.2, 0.1)):
            assert_array_equal(call(model, rate), call(pickle.loads(pickle.dumps(model)), rate))
