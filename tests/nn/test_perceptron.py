"""The default encoder's scaling of its input."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from hedgerow.nn import Perceptron


def test_units_and_offsets_do_not_matter(make, blobs):
    X, y = blobs[0].astype(np.float64), blobs[1]
    moved = X * [1e-9, 1, 1e9, 1, 1, 1] + [0, 1.7e9, 0, 0, 0, 0]
    plain, other = (make(epochs=0).fit(rows, y).transform(rows) for rows in (X, moved))
    np.testing.assert_allclose(plain, other, atol=1e-5)


def test_gradients_reach_the_input(blobs):
    x = torch.tensor(blobs[0][:3], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Perceptron(6, (5, 2)).fit_scale(blobs[0]).double(), x)


def test_one_speck_in_a_constant_column_changes_no_answer():
    X, y = load_digits(return_X_y=True)
    X[0, 0] = 1e-7
    model = Learned(epochs=5, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.99
    np.testing.assert_array_equal(model.predict(X + 1e-4), model.predict(X))


@pytest.mark.parametrize(
    ("constant", "rows", "speck"),
    [(0, [0], 1e-45), (5, [1500], -1e-6), (0, range(0, 1797, 150), 6e-8), (0, range(900), 1e-44)],
)
def test_a_nearly_constant_column_counts_as_constant(constant, rows, speck, make):
    X, y = load_digits(return_X_y=True)
    X[:, 0] = constant
    expected = Perceptron(64).fit_scale(X).gain
    X[rows, 0] += speck
    found = make(Perceptron(64, (4,)), epochs=0).fit(X, y).encoder_.gain.cpu()
    torch.testing.assert_close(found, expected)


def test_a_column_of_rounding_noise_cannot_swamp_the_others(make, blobs):
    X, y = blobs[0].copy(), blobs[1]
    X[:, 5] *= 1e-7
    model = make().fit(X, y)
    assert model.score(X + 1e-4, y) > model.score(X, y) - 0.02 > 0.95
    assert model.novelty(X * 50).min() > model.novelty(X).max()


def test_a_rare_flag_beside_large_amounts_is_kept(blobs):
    X = blobs[0] * 1e6
    X[:, 5] = np.arange(400) == 7
    assert Perceptron(6).fit_scale(X).gain[5] == 6


def test_bounds_follow_the_weights(blobs):
    X, x = blobs[0] * np.float32([1, 1, 1, 1, 1, 1e-7]), torch.ones(1, 6)
    bounded, plain = (Perceptron(6, (3,)).fit_scale(rows) for rows in (X, blobs[0]))
    other = Perceptron(6, (3,))
    for source in (bounded, plain):
        other.load_state_dict(source.state_dict())
        assert torch.equal(other(x), source(x))
        assert torch.equal(pickle.loads(pickle.dumps(source))(x), source(x))
