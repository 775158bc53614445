"""calibrate, novelty and is_unknown."""

import copy
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import hedgerow
from hedgerow import BoundaryForestClassifier
from hedgerow.forest._calibration import Calibration
from tests.forest.cases import blobs

X, Y = blobs(5000, classes=4)
TRAIN, HELD, TEST = slice(1000), slice(1000, 3000), slice(3000, None)


def fitted(trees=10, **options):
    return BoundaryForestClassifier(trees, random_state=0, **options).fit(X[TRAIN], Y[TRAIN])


def calibration_error(proba, y):
    confidence, is_right = proba.max(axis=1), proba.argmax(axis=1) == y
    return np.abs(np.bincount((9.99 * confidence).astype(int), confidence - is_right)).sum() / len(
        y
    )


@pytest.mark.parametrize("options", [{"trees": 1}, {}, {"vote_lead": 2, "weights": "uniform"}])
def test_calibrated_confidence_is_the_chance_of_being_right(options):
    model = fitted(**options)
    fractions, answers = model.predict_proba(X[TEST]), model.predict(X[TEST])
    proba = model.calibrate(X[HELD], Y[HELD]).predict_proba(X[TEST])
    assert calibration_error(proba, Y[TEST]) < 0.04 < calibration_error(fractions, Y[TEST])
    assert_array_equal(model.predict(X[TEST]), answers)
    assert np.mean(proba.argmax(axis=1) == Y[TEST]) > np.mean(answers == Y[TEST]) - 0.01


@settings(deadline=None, max_examples=30)
@given(st.integers(0, 1000), st.integers(1, 90), st.integers(1, 30), st.sampled_from([1, 6, 999]))
def test_any_calibration_gives_probabilities_above_0(seed, classes, rows, trees):
    rng = np.random.default_rng(seed)
    votes = rng.multinomial(trees, np.ones(classes) / classes, size=rows + 20) / trees
    labels, known = np.r_[0, rng.integers(-1, classes, size=rows - 1)], np.arange(classes)
    fit = Calibration.fit(
        lambda some: votes[:rows][some].copy(), known, labels, np.ones(rows), 0.05
    )
    proba = fit.apply(votes, known)
    assert (proba > 0).all()
    assert_allclose(proba.sum(axis=1), 1)


@pytest.mark.parametrize("trees", [1, 20])
def test_a_rare_class_gets_its_own_probability(trees):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(14_000, 4))
    y = rng.random(14_000) < 0.15 / (1 + np.exp(2 - 2 * rows[:, 0]))
    model = BoundaryForestClassifier(trees, random_state=0).fit(rows[:3000], y[:3000])
    model.calibrate(rows[3000:6000], y[3000:6000])
    proba = model.predict_proba(rows[6000:])[:, 1]
    likeliest = np.argsort(-proba)[:300]
    assert proba[likeliest].mean() == pytest.approx(y[6000:][likeliest].mean(), abs=0.05)
    assert proba.mean() == pytest.approx(y.mean(), abs=0.01)


def test_calibrating_takes_no_table_of_rows_by_classes():
    model = fitted(2).partial_fit(X[:1], Y[:1], classes=np.arange(4000))
    tracemalloc.start()
    try:
        model.calibrate(X[HELD], Y[HELD])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 4000 * 8 / 4  # a quarter of that table
    assert calibration_error(model.predict_proba(X[-500:]), Y[-500:]) < 0.08


def test_a_new_class_leaves_the_old_ones_their_calibration():
    model = fitted().calibrate(X[HELD], Y[HELD])
    before = model.predict_proba(X[TEST])
    after = model.partial_fit(X[:1] + 1000, [-1]).predict_proba(X[TEST])[:, 1:]
    assert_allclose(after / after.sum(axis=1, keepdims=True), before)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("trees", [1, 2, 10])
def test_novelty_equals_its_definition(trees, metric):
    model = fitted(trees, metric=metric)
    why, expected = model.explain(X[-50:]), []
    for ids, distances, fractions in zip(
        why.ids, why.distances, model.predict_proba(X[-50:]), strict=True
    ):
        nearest = np.sort(list(dict(zip(ids, distances, strict=True)).values()))[:3]
        expected.append(len(nearest) / (1 / nearest).sum() / fractions.max() ** 0.25)
    assert_allclose(model.novelty(X[-50:]), expected, rtol=1e-12)


def test_novelty_ignores_the_voting_rule():
    model = fitted()
    before = model.novelty(X[TEST])
    model.set_params(vote_lead=1, weights="uniform", class_weight={0: 9})
    assert_array_equal(model.novelty(X[TEST]), before)


def test_novelty_of_a_forest_with_one_example():
    model = BoundaryForestClassifier().fit([[0.0, 0.0]], ["a"])
    assert model.novelty([[0, 0], [3, 4]]).tolist() == [0, 5]


@pytest.mark.parametrize("reject", [0, 0.05, 0.3])
def test_is_unknown_flags_the_share_asked_for_and_far_rows(reject):
    model = fitted().calibrate(X[HELD], Y[HELD], reject=reject)
    assert model.is_unknown(X[HELD]).mean() == pytest.approx(reject, abs=1e-3)
    assert model.is_unknown(X[TEST]).mean() == pytest.approx(reject, abs=0.04)
    assert model.is_unknown(X[:50] + 100).all()


def test_a_new_class_becomes_known_and_has_a_probability():
    model, far = fitted().calibrate(X[HELD], Y[HELD]), X[:1] + 100
    model.partial_fit(far, [-1])
    assert not model.is_unknown(far + 0.1)[0]
    assert model.predict_proba(far).argmax() == 0
    assert model.predict_proba(far).shape == (1, 5)


def test_calibration_is_saved_outlasts_rebuild_and_ends_with_fit(tmp_path):
    model = fitted().calibrate(X[HELD], Y[HELD])
    model.save(tmp_path / "m")
    for other in (hedgerow.load(tmp_path / "m"), copy.deepcopy(model)):
        assert_array_equal(other.predict_proba(X[TEST]), model.predict_proba(X[TEST]))
        assert_array_equal(other.is_unknown(X[TEST]), model.is_unknown(X[TEST]))
    assert model.rebuild().is_unknown(X[TEST]).mean() < 0.15
    with pytest.raises(NotFittedError, match="call calibrate"):
        model.fit(X[TRAIN], Y[TRAIN]).is_unknown(X[TEST])


def test_a_limit_in_one_metric_does_not_outlast_a_change_to_another():
    model = fitted().calibrate(X[HELD], Y[HELD]).set_params(metric="cosine").rebuild()
    with pytest.raises(NotFittedError, match="call calibrate"):
        model.is_unknown(X[TEST])


def test_calibrating_on_learned_rows_warns():
    with pytest.warns(UserWarning, match="of the 1,000 rows are stored examples") as caught:
        fitted().calibrate(X[TRAIN], Y[TRAIN])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("y", "reject", "message"),
    [
        *[(Y[HELD], bad, "reject must be .* below 1") for bad in (1, -0.1, np.nan, "5%", None)],
        (Y[HELD] + 10, 0.05, "none of the model's classes"),
        (Y[:5], 0.05, "one entry for each of 2000 rows"),
    ],
)
def test_a_refused_calibration_changes_nothing(y, reject, message):
    model = fitted().calibrate(X[HELD], Y[HELD])
    before = model.predict_proba(X[-20:])
    with pytest.raises(ValueError, match=message):
        model.calibrate(X[HELD], y, reject=reject)
    assert_array_equal(model.predict_proba(X[-20:]), before)
