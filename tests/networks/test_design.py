"""The choice of features, the first parameters and the blend's weights, against their twins."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow._core import networks as core
from hedgerow.networks._scores import fit_scores
from hedgerow.networks._task import Loss
from hedgerow.networks._training import Training, problem_of
from tests.networks.test_networks import LOSSES, QUICK, frame, one_thread, task_of
from tests.reference import networks as twin
from tests.reference.design import Design


def crossed(rows, shops=300):
    """Pairs of levels that matter, and numbers that are skewed, wild, tied or like codes."""
    rng = np.random.default_rng(0)
    shop, good, kind, batch = rng.integers([shops, 500, 4, 200], size=(rows, 4)).T
    good = np.where(rng.random(rows) < 0.7, shop * 7 % 500, good)
    X = pd.DataFrame(
        {
            "shop": [f"s{i}" if i else None for i in shop],
            "good": [f"g{i}" for i in good],
            "kind": kind,
            "batch": np.where(batch, batch / 8 - 9, np.nan),
            "wild": np.where(rng.random(rows) < 0.01, -1e30, rng.standard_cauchy(rows)),
            "rare": (rng.random(rows) < 0.03) * rng.lognormal(size=rows),
        }
    )
    signal = rng.normal(size=(shops, 4))[shop, kind] + np.sin(batch**2) + (good == shop * 7 % 500)
    return X, signal


def assert_matches_the_twin(task, scores=None):
    problem = problem_of(task, scores, QUICK, 3, one_thread, task.networks)
    design, arrays = Design(task, scores, QUICK, 3), problem.arrays()
    for name, wanted in design.arrays().items():
        rounding = 1e-6 * (name in ("knots", "statistics"))
        assert_allclose(arrays[name].ravel(), np.ravel(wanted), rounding, rounding, err_msg=name)
    late, bases = design.late_values(), [base for _, base, _ in design.linkage()[0]]
    for k, row in np.random.default_rng(0).integers(late.shape[:2], size=(40, 2)):
        wanted = twin.factors_of(arrays, task.inputs, row, late[k, row])
        wanted[bases] = 0  # They hold zeros, so they are never listed.
        assert_allclose(problem.factors(k, row), wanted, atol=1e-4)
    for found, wanted in zip(problem.linkage(), design.linkage(), strict=True):
        assert_allclose(found, wanted, atol=1e-5)
    return arrays


@pytest.mark.parametrize(("loss", "outputs"), LOSSES)
def test_columns_of_every_kind_match_the_twin(loss, outputs):
    rng = np.random.default_rng(0)
    weights, prior = rng.uniform(0.5, 2, 1500), rng.normal(size=outputs)
    _, task = task_of(*frame(1500), loss, outputs, weights=weights, prior=prior)
    arrays = assert_matches_the_twin(task)
    assert len(arrays["phases"]) == 3
    assert arrays["statistics"][:, 1:].any()


@pytest.mark.parametrize(("rows", "shops"), [(6000, 300), (21_000, 900)])
def test_crosses_match_the_twin(rows, shops):
    keyed = assert_matches_the_twin(task_of(*crossed(rows, shops))[1])["keyed"]
    assert (keyed[:, 0] == keyed[:, 1]).sum() == 1
    assert (keyed[:, 0] != keyed[:, 1]).sum() >= 2


@pytest.mark.parametrize("folds", [[-1], [0, 1, 2, 3, 4], [0, 1, -1]])
def test_groups_folds_and_signs_match_the_twin(folds):
    groups = np.random.default_rng(1).integers(4000, size=5000)
    own = np.array(folds)[groups % len(folds)]
    assert_matches_the_twin(task_of(*crossed(5000), groups=groups, folds=own, signs={0: -1})[1])


def test_crosses_of_misses_match_the_twin():
    X, signal = frame(4000)
    day = (X["when"] - X["when"].min()).dt.days.to_numpy()
    misses = np.sin(X["zip"] * X["shop"].str[1:].astype(int)) + np.cos(day**2 * (1 + X["flag"]))
    misses = misses.to_numpy() + np.random.default_rng(0).normal(size=4000)
    _, task = task_of(X, signal, folds=np.full(4000, -1), misses=misses)
    curves = assert_matches_the_twin(task)["curves"]
    assert set(curves[curves[:, 4] == 1, 3]) == {0, 1}  # One has a date, and so is fine.


@pytest.mark.parametrize("days", [300, 800])
def test_one_series_matches_the_twin(days):
    X, signal = frame(1000, days=days)
    assert_matches_the_twin(task_of(X.drop(columns="shop"), signal)[1])


def test_scores_match_the_twin():
    _, task = task_of(*frame(600, text=True), outputs=2)
    arrays = assert_matches_the_twin(task, fit_scores(task, task.axes, for_networks=True))
    assert arrays["counts"][3] == 2


def test_choosing_features_can_be_stopped():
    _, task = task_of(*crossed(3000))
    task, calls = task.take(np.arange(3000).repeat(300)), iter([1])

    def threads():
        return next(calls, None) or 1 // 0

    with pytest.raises(ZeroDivisionError):
        problem_of(task, None, QUICK, 0, threads)


def test_unsound_rows_are_refused():
    _, task = task_of(*frame(200))
    for change in [
        {"groups": task.groups[1:]},
        {"weights": task.weights[1:]},
        {"misses": task.weights[1:]},
        {"folds": np.arange(200) % 50},
        {"outline": task.outline._replace(codes=3)},
        {"outline": task.outline._replace(numbers=[99])},
        {"outline": task.outline._replace(dates=[task.inputs.numbers.shape[1] - 6])},
    ]:
        with pytest.raises(ValueError, match="unsound"):
            problem_of(replace(task, **change), None, QUICK, 0, one_thread)


def test_the_networks_start_at_the_prior_with_random_lines_and_marks():
    _, task = task_of(*frame(1000), outputs=2, prior=np.array([3.0, -1.0]))
    training = Training(task, None, QUICK, 0, one_thread, 2)
    raw = training.trainer.held_out(np.flatnonzero(task.folds < 2), 1)
    assert_array_equal(raw, np.tile(task.prior, (400, 1)))
    groups, (first, second) = training.problem.linkage()[0], training.trainer.parameters()
    rows, width = training.arrays["shape"][:2]
    table, marks = first[: rows * width].reshape(rows, width), training.arrays["marks"]
    drawn = [base for _, base, sign in groups if not sign] + sorted(marks[marks >= 0])
    assert_array_equal(np.flatnonzero(table.any(axis=1)), drawn)
    assert_allclose(table[drawn, :-2].std(), 0.5 / np.sqrt(len(groups)), rtol=0.05)
    hidden = slice((rows + 1) * width, (rows + width - 1) * width)
    assert_allclose(first[hidden].std(), 0.6 / np.sqrt(width - 2), rtol=0.05)
    assert abs(np.corrcoef(first[hidden], second[hidden])[0, 1]) < 0.1
    assert (first[-len(groups) :] == 1).all()


@pytest.mark.parametrize(("loss", "outputs"), LOSSES[:5])
@pytest.mark.parametrize(("low", "high"), [(0, 2), (0.6, 0.8), (0, 0.1), (1, 1)])
@pytest.mark.parametrize("worth", [1, -1])
def test_the_blend_is_as_good_as_scipys(loss, outputs, low, high, worth):
    rng, usual = np.random.default_rng(0), np.array([0.7, 0.3])
    terms, closeness, factors = rng.normal(size=(3, 800, outputs)), *rng.random((2, 800))
    truth = terms[0] + 1.2 * terms[1] + worth * closeness[:, None] * terms[2]
    truth += rng.gumbel(size=truth.shape)
    targets = {"softmax": truth.argmax(axis=1)[:, None], "logistic": truth > 0}.get(
        loss.name, truth
    )
    given = loss, terms, closeness, factors, targets.astype(np.float32), usual
    found = core.fit_blend(*given, [low] * 4, [high] * 4)
    assert low <= min(found) <= max(found) <= high
    best = scipy.optimize.minimize(twin.blend_objective, [low] * 4, given, bounds=[(low, high)] * 4)
    assert twin.blend_objective(found, *given) < best.fun + 0.02


def test_a_blend_of_unlike_parts_is_refused():
    given = np.ones((3, 5, 2)), np.ones(5), np.ones(5), np.ones((5, 1)), [1, 0], [0] * 4, [1] * 4
    with pytest.raises(ValueError, match="unsound"):
        core.fit_blend(Loss("squared"), *given)
