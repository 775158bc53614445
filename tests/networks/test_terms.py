"""Values find their places among knots that floats can or cannot tell apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow.networks._networks import Networks
from tests.networks.test_networks import kernels, task_of
from tests.networks.test_pruning import trained
from tests.reference import networks as twin

__all__ = ["kernels"]


@pytest.mark.parametrize(
    ("scale", "offset", "jump"), [(1, 0, 0), (1, 1e12, 0), (1, 0, 1e9), (1e-50, 0, 0), (1e50, 0, 0)]
)
def test_knots_of_any_size_are_told_apart(kernels, scale, offset, jump):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    _, task = task_of(X, np.sin(3 * X[:, 0]) * X[:, 1])
    arrays = trained(task, 30).networks().arrays

    def moved(x):
        return offset + scale * x + jump * (x > 0.5)

    networks = Networks(arrays | {"knots": moved(arrays["knots"])})
    inputs = task.inputs._replace(numbers=np.r_[moved(X[:40]), [[1e300, -1e300], [np.nan, 0]]])
    raw = networks.apply(inputs, 42, 1)
    assert raw.std() > 0.05
    assert_allclose(raw, twin.apply(networks.arrays, inputs, 42), atol=5e-4)
    for row in range(42):
        assert_array_equal(networks.apply(inputs.take([row]), 1, 1)[0], raw[row])
