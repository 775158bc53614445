import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, make_moons

import hedgerow

mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def iris():
    """(model, X, y), with the model fitted on the even rows."""
    data = load_iris(as_frame=True)
    X, y = data.data, data.target_names[data.target]
    return hedgerow.BoundaryForestClassifier(7, random_state=0).fit(X[::2], y[::2]), X, y


@pytest.fixture(scope="session")
def digits():
    """(model, X, y), with the model fitted on the first 1,500 rows."""
    X, y = load_digits(return_X_y=True)
    return hedgerow.BoundaryForestClassifier(9, random_state=0).fit(X[:1500], y[:1500]), X, y


@pytest.fixture(scope="session")
def moons():
    X, y = make_moons(150, noise=0.2, random_state=0)
    return hedgerow.BoundaryForestClassifier(5, random_state=0).fit(X, y), X, y


@pytest.fixture(scope="session")
def tickets():
    """(model, X, y) of mixed columns and noisy labels, with the model fitted on 400 rows."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "plan": rng.choice(["free", "pro", "$team$"], 900),
            "age": np.where(rng.random(900) < 0.1, np.nan, rng.integers(18, 80, 900)),
            "calls": rng.poisson(3, 900),
            "noise": rng.normal(size=900),
        }
    )
    score = X["calls"] + 2 * (X["plan"] == "free") + rng.normal(size=900)
    y = np.where(score > 4.5, "leaves", "stays")
    return hedgerow.HedgerowClassifier(12, random_state=0).fit(X[:400], y[:400]), X, y
