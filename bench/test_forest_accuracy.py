"""The forest's error and memory, with its defaults."""

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import hedgerow
from bench.datasets import load

ERRORS = {"mnist": 2.4, "fashion_mnist": 15.0, "letter": 5.1, "pendigits": 2.8, "dna": 15.5}
SEEDS = range(3)


@pytest.mark.parametrize("name", ERRORS)
def test_error(figures, name):
    X, y, X_test, y_test = load(name)
    errors = []
    for seed in SEEDS:
        model = hedgerow.BoundaryForestClassifier(random_state=seed).fit(X, y)
        errors.append(100 * np.mean(model.predict(X_test) != y_test))
    detail = ", ".join(f"{error:.2f}" for error in errors)
    figures.add(f"{name}: test error, %", np.mean(errors), at_most=ERRORS[name], detail=detail)
    figures.add(f"{name}: training error, %", 100 * np.mean(model.predict(X) != y), at_most=1)
    if name in ("mnist", "letter"):
        figures.add(
            f"{name}: memory, times the training array",
            model.nbytes_ / X.nbytes,
            at_most=1.2 if name == "mnist" else None,
            detail=f"{model.nbytes_ / 1e6:.1f} MB, {len(model.example_ids_):,} examples",
        )


def test_regression(figures):
    X, y, X_test, y_test = load("california")
    scaler = StandardScaler().fit(X)
    errors = []
    for seed in SEEDS:
        model = hedgerow.BoundaryForestRegressor(random_state=seed).fit(scaler.transform(X), y)
        errors.append(np.sqrt(np.mean((model.predict(scaler.transform(X_test)) - y_test) ** 2)))
    figures.add("california: test RMSE", np.mean(errors), at_most=0.70)
