import numpy as np
import pandas as pd
import pytest

from hedgerow.storage._codec import decode, encode
from tests.reference.projection import project

WORDS = ["card", "lost", "my", "please", "help", "refund", "late", "fee", "new", "blocked", "why"]


@pytest.fixture
def frame():
    """300 rows with a column of each kind."""
    rng, n = np.random.default_rng(0), 300
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, n), "s")
    return pd.DataFrame(
        {
            "order_id": rng.permutation(10**6)[:n],
            "price": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "weight": rng.normal(size=n).astype(np.float32),
            "count": rng.poisson(3, n),
            "paid": rng.random(n) < 0.3,
            "stars": pd.array(rng.choice([1, 2, 3, None], n), "Int64"),
            "color": rng.choice(["red", "green", "blue", None], n).tolist(),
            "size": pd.Categorical(rng.choice(list("SML"), n), list("SML"), ordered=True),
            "when": when,
            "local": when.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "wait": pd.to_timedelta(rng.integers(0, 5000, n), "s"),
            "note": [" ".join(rng.choice(WORDS, 6)) for _ in range(n)],
            "embedding": list(rng.normal(size=(n, 12)).astype(np.float32)),
            "same": 7,
        }
    )


@pytest.fixture(scope="session")
def saved():
    """A function from a state to what a model file gives back."""
    return lambda state: decode({name: x.copy() for name, x in encode(state).items()})


@pytest.fixture(scope="session")
def assert_folds():
    """A function that checks the folded weights against the features, and returns those."""

    def check(encoder, X):
        features = encoder.transform(X)
        assert features.dtype == np.float32
        assert np.isfinite(features).all()
        W = np.random.default_rng(0).normal(size=(features.shape[1], 3))
        inputs, weights = encoder.fitted_.inputs(X), encoder.fitted_.fold(W)
        assert all(part.flags.c_contiguous for part in weights)
        for part, dtypes in zip(inputs, ["f4 f8", "i4", "u1 f4"], strict=False):
            assert part is None or (part.flags.c_contiguous and part.dtype.str[1:] in dtypes)
        assert inputs.sparse is None or (inputs.sparse.format, inputs.sparse.dtype) == ("csr", "f4")
        tolerance = 1e-3 * (1 + np.abs(features).max(axis=1, keepdims=True))
        assert (np.abs(project(inputs, weights) - features @ W) <= tolerance).all()
        return features

    return check
