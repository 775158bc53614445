import matplotlib as mpl
import matplotlib.pyplot as plt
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
