"""Generated rows, and what rounding may do to their distances. NumPy only."""

import numpy as np

from tests.reference.forest import CloseCallError

DTYPES = ["uint8", "int8", "float32", "float64"]
METRICS = ["euclidean", "cosine", "manhattan"]
TASKS = ["classification", "regression", "retrieval"]


def blobs(count, columns=6, dtype="float64", classes=3, seed=0):
    """Overlapping classes near a space of few dimensions, as real wide rows are."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=count)
    hidden = rng.normal(size=(classes, 5))[y] + rng.normal(size=(count, 5))
    X = hidden @ rng.normal(size=(5, columns)) + rng.normal(size=(count, columns))
    if np.dtype(dtype).kind != "f":
        limits = np.iinfo(dtype)
        X = np.clip(np.round(25 * X) + limits.min + 128, limits.min, limits.max)
    return X.astype(dtype), y


def lattice(count, columns, dtype, seed=0):
    """Small whole numbers, whose sums are exact in any type, with ties and repeated rows."""
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(count, columns)) - (np.dtype(dtype).kind != "u")
    X[rng.integers(count, size=count // 8)] = X[rng.integers(count, size=count // 8)]
    X[rng.integers(count, size=2)] = 0
    return X.astype(dtype), rng.integers(3, size=count)


def rounding(dtype, metric, columns):
    """A function from a distance to a bound on its error, or None if the arithmetic is exact.

    Byte distances are whole numbers until one last square root or division, which the reference
    makes in the same way. For floats with machine epsilon e, each difference and square is rounded
    once, and a sum of n terms of one sign n - 1 times in any order, each time by at most e / 2 of
    the value. The float64 reference adds no more than that again: (n + 3) e in all.

    The cosine distance d is half the squared distance between unit vectors. Rounding moves each of
    those by up to e, and so d by 2 e sqrt(2 d). The reference's 1 - a.b / |a||b| cancels, which
    leaves an absolute error of (n + 3) float64 epsilons.
    """
    if np.dtype(dtype).kind != "f":
        return None
    e = float(np.finfo(dtype).eps)
    if metric != "cosine":
        return lambda d: (columns + 3) * e * d
    return lambda d: (columns + 3) * (e * d + 2.0**-52) + 2 * e * np.sqrt(2 * d)


def assert_distances(actual, expected, error):
    expected = np.asarray(expected)
    assert np.shape(actual) == expected.shape
    assert (np.abs(actual - expected) <= (0 if error is None else error(expected))).all()


def decisive(action, count):
    """Calls `action(i)` for each row. Returns the rows with no close call, and their results."""
    results = {}
    for i in range(count):
        try:
            results[i] = action(i)
        except CloseCallError:
            continue
    assert len(results) >= 0.85 * count, "too many close calls for this to be a test"
    return list(results), list(results.values())
