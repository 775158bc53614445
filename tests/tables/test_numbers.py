"""The core's features of numbers, against their definition."""

from dataclasses import replace

import numpy as np
import pytest

from hedgerow.tables._numbers import Linear, Numbers, enough_rows, summarize
from tests.reference import number_features as reference

DRAWS = {
    "normal": lambda rng, n: rng.normal(5, 2, n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "counts": lambda rng, n: rng.poisson(1.5, n),
    "flag": lambda rng, n: 3 + 4 * (np.arange(n) % 3 == 0),
    "seldom": lambda rng, n: np.where(np.arange(n) % 70 == 1, rng.normal(size=n), 0),
    "stand-in": lambda rng, n: np.where(np.arange(n) % 50 == 1, 1e15, rng.normal(size=n)),
}


def fitted(sample):
    return Numbers(*summarize(sample).fit([True], [True], True, 1))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("count", [7, 300])
@pytest.mark.parametrize("kind", DRAWS)
def test_they_match_the_reference(kind, count, dtype):
    rng = np.random.default_rng(count)
    sample, later = (DRAWS[kind](rng, count).astype(dtype) for _ in range(2))
    sample[4::9] = later[2::5] = np.nan
    own, expected = (
        reference.features(sample.tolist(), x.tolist(), enough_rows(count)) for x in (sample, later)
    )
    found = fitted(sample[:, None]).features(later[:, None])
    np.testing.assert_allclose(found, expected - own.mean(axis=0), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("field", ["sources", "scales", "edges", "ramps", "marked", "means"])
def test_fields_that_disagree_are_refused(field):
    numbers = fitted(cells := np.arange(50.0)[:, None])
    value = getattr(numbers, field)
    for wrong in [value[:0], *[value + 7, value - 7] * (value.dtype.kind == "i")]:
        with pytest.raises(ValueError, match="unsound features of numbers"):
            replace(numbers, **{field: wrong}).features(cells)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_linear_features_match_the_reference(dtype):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((40, 3)) < 0.2, np.nan, rng.normal(0, 9, (40, 3))).astype(dtype)
    sources, fields = rng.integers(0, 3, 8), [np.arange(8) % 4, *rng.uniform(1, 5, (3, 8))]
    expected = [list(map(reference.linear, row, *fields)) for row in cells[:, sources].tolist()]
    np.testing.assert_allclose(Linear(sources, *fields).features(cells), expected, atol=1e-12)
    for wrong in (sources + 3, sources - 3):
        with pytest.raises(ValueError, match="unsound features of numbers"):
            Linear(wrong, *fields).features(cells)
