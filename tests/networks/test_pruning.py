"""The final networks keep only as many second-layer units as their answers need."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from hedgerow.networks._networks import Networks
from hedgerow.networks._task import Loss
from hedgerow.networks._training import Training
from tests.networks.test_networks import QUICK, ROUNDING, frame, kernels, one_thread, task_of
from tests.reference import networks as twin
from tests.reference import pruning

__all__ = ["kernels"]


def trained(task, steps=100, **changes):
    task = replace(task, folds=np.full(len(task.folds), -1))
    settings = replace(QUICK, **changes)
    training = Training(task, None, settings, 0, one_thread, settings.count)
    training.advance(steps)
    return training


def sizes_of(networks):
    width, weights = networks.arrays["shape"][1], networks.arrays["weights"]
    last = weights[:, -(width + 1) * 16 : -16].reshape(len(weights), width, 16)
    return last[:, :, : networks.outputs].any(axis=2).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("name", "outputs", "noise", "kept"),
    [("squared", 1, 10, 1), ("squared", 2, 0.5, 2), ("logistic", 1, 1, 2)],
)
def test_pruning_matches_the_twin(name, outputs, noise, kept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    signal = X[:, 0] * X[:, 1] + X[:, 2] + noise * rng.normal(size=600)
    _, task = task_of(X, signal, Loss(name), outputs)
    training = trained(task, 40, count=2, width=48, blanking=0.0)
    arrays = training.networks().arrays
    factors = np.array([twin.factors_of(arrays, task.inputs, i) for i in range(600)])

    def gradients(raw):
        return (expit(raw) if name == "logistic" else raw) - task.targets

    shape = arrays["shape"]
    sizes, wanted = pruning.pruned(shape, arrays["weights"].astype(float), factors, gradients)
    networks = training.networks(is_final=True)
    assert sizes_of(networks) == sizes != [48, 48]
    assert len(sizes) == kept
    found = [twin.forward(shape, own, factors) for own in networks.arrays["weights"]]
    assert_allclose(np.mean(found, axis=0), wanted, atol=1e-3)


def test_pruned_networks_answer_new_rows_nearly_as_the_whole_ones(kernels):
    """Many of those rows are past the last date, so they lack the fine curves."""
    X, signal = frame(3000)
    encoder, task = task_of(X, signal + np.random.default_rng(1).normal(size=3000))
    training = trained(task)
    whole, pruned = training.networks(), training.networks(is_final=True)
    assert sum(sizes_of(pruned)) <= sum(sizes_of(whole)) / 2
    inputs = encoder.inputs(frame(200, 1, days=800)[0])
    raw = pruned.apply(inputs, 200, 1)
    assert (
        np.mean((raw - whole.apply(inputs, 200, 1)) ** 2) < 1e-3
    )  # The noise has a variance of 1.
    assert_allclose(raw[:30], twin.apply(pruned.arrays, inputs, 30), atol=ROUNDING)
    assert_array_equal(pruned.apply(inputs.take([7]), 1, 1)[0], raw[7])


def test_a_network_with_no_unit_left_keeps_its_direct_path(kernels):
    _, task = task_of(*frame(100))
    arrays = trained(task, 20).networks().arrays
    weights = arrays["weights"].copy()
    weights[:2, -65 * 16 : -16] = 0
    networks = Networks(arrays | {"weights": weights})
    wanted = twin.apply(networks.arrays, task.inputs, 30)
    assert_allclose(networks.apply(task.inputs, 100, 1)[:30], wanted, atol=ROUNDING)


@pytest.mark.parametrize(("rows", "outputs", "depth"), [(299, 1, 2), (400, 5, 2), (400, 1, 3)])
def test_other_networks_stay_whole(rows, outputs, depth):
    training = trained(task_of(*frame(rows), outputs=outputs)[1], 10, depth=depth)
    assert_array_equal(training.trainer.pruned(0.4), training.trainer.weights())
