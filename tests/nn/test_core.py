"""The core's part of a learned tree, against the plain versions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from torch import nn

from hedgerow._core import learned
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from tests.reference import learned as plain

seeds = st.integers(0, 2**32)


@settings(max_examples=30)
@given(seed=seeds, blocks=st.integers(1, 4))
def test_scaling_equals_the_plain_version(seed, blocks):
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 8)) * 10.0 ** random.integers(-7, 3, size=8)
    X = X * (random.random((300, 8)) < random.choice([0, 0.007, 0.1, 1], size=8)) + 3
    moments = learned.pool_moments(map(learned.column_moments, np.array_split(X, blocks)))
    (center, gain, bounds), (mean, expected, clamped) = (
        learned.input_scaling(moments),
        plain.input_scaling(X),
    )
    np.testing.assert_allclose(center.sum(axis=0, dtype=float), mean, rtol=1e-13)
    np.testing.assert_allclose(gain, expected, rtol=1e-5)
    assert (bounds is not None) == clamped.any()
    if clamped.any():
        seen = (np.stack([X.min(axis=0), X.max(axis=0)]) - mean) * expected
        np.testing.assert_allclose(bounds[:, clamped], seen[:, clamped], rtol=1e-4, atol=1e-5)


@settings(max_examples=20)
@given(seed=seeds, width=st.sampled_from([1, 32, 75]), dtype=st.sampled_from("Bbfd"))
def test_sketches_equal_the_plain_version(seed, width, dtype):
    X = np.random.default_rng(seed).uniform(0, 100, size=(50, width)).astype(dtype)
    center, weights = learned.sketch_scaling(X)
    factors = np.abs(weights) * X.std(axis=0)
    assert factors.min() > 0.5
    assert factors.max() < 1.26
    sketches = learned.sketch(X, center, weights)
    np.testing.assert_allclose(sketches, plain.sketch(X, center, weights), atol=1e-5)
    assert learned.copy_radius(sketches) == pytest.approx(plain.copy_radius(sketches), rel=1e-5)


@settings(max_examples=10)
@given(seed=seeds, noise=st.sampled_from([0.05, 0.5, 2]))
def test_the_temperature_equals_the_plain_version(seed, noise):
    random = np.random.default_rng(seed)
    y, nodes, labels = random.integers(3, size=200), random.normal(size=(6, 4)), np.arange(6) % 3
    X = nodes[y] + noise * random.normal(size=(200, 4))
    found = learned.fit_temperature(X, y, nodes, labels)
    assert found == pytest.approx(plain.temperature(X, y, nodes, labels), rel=0.006)


@pytest.mark.parametrize("has_reach", [True, False])
def test_a_stream_equals_the_plain_version(has_reach):
    (X, y), first = load_digits(return_X_y=True), 20
    if not has_reach:  # Wrong labels earn none.
        y = np.where(np.arange(len(y)) % 3 == 2, np.random.default_rng(0).permutation(y), y)
    X = (X + np.random.default_rng(0).normal(size=X.shape)).astype(np.float32)
    model = Learned(nn.Identity(), random_state=0).fit(X[:first], y[:first])
    (tree,), sketcher = model.estimators_, model._fitted.sketcher
    twin = plain.Corrected(tree.points.tolist(), tree.labels, tree.parent, sketcher.radius)
    stream = np.arange(first, 400)
    for row in stream:
        twin.learn(row, X[row].tolist(), sketcher.sketch(X[[row]])[0].tolist(), y[row])
    state = model.partial_fit(X[stream], y[stream])._get_state()
    assert state["corrections"]["ids"].tolist() == [each["id"] for each in twin.corrections]
    assert state["reach"]["limit"] == pytest.approx(twin.reach)
    assert (twin.reach > 0) == has_reach
    rows = X[300:500]
    expected = [twin.scores(x, sketcher.sketch(x[None])[0], state["temperature"]) for x in rows]
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-5)
