"""The forest's error and memory, with its defaults."""

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import hedgerow
from bench.datasets import load
from bench.scores import error, rmse

ERRORS = {"mnist": 2.4, "fashion_mnist": 15.0, "letter": 5.1, "pendigits": 2.8, "dna": 15.5}


@pytest.mark.parametrize("name", ERRORS)
def test_error(figures, seeds, name):
    X, y, X_test, y_test = load(name)
    errors = []
    for seed in seeds:
        model = hedgerow.BoundaryForestClassifier(random_state=seed).fit(X, y)
        errors.append(error(model.predict(X_test), y_test))
    detail = ", ".join(f"{each:.2f}" for each in errors)
    figures.add(f"{name}: test error, %", np.mean(errors), at_most=ERRORS[name], detail=detail)
    training_error = error(model.predict(X), y)
    figures.add(f"{name}: training error, %", training_error, at_most=1)
    cells = {
        "test error, %": f"{np.mean(errors):.2f}",
        "training error, %": f"{training_error:.2f}",
        "model, MB": f"{model.nbytes_ / 1e6:.1f}",
        "training array, MB": f"{X.nbytes / 1e6:.1f}",
    }
    figures.publish("forest_error", name, cells)
    if name in ("mnist", "letter"):
        figures.add(
            f"{name}: memory, times the training array",
            model.nbytes_ / X.nbytes,
            at_most=1.2 if name == "mnist" else None,
            detail=f"{model.nbytes_ / 1e6:.1f} MB, {len(model.example_ids_):,} examples",
        )


def test_regression(figures, seeds):
    X, y, X_test, y_test = load("california")
    scaler = StandardScaler().fit(X)
    errors = []
    for seed in seeds:
        model = hedgerow.BoundaryForestRegressor(random_state=seed).fit(scaler.transform(X), y)
        errors.append(rmse(model.predict(scaler.transform(X_test)), y_test))
    figures.add("california: test RMSE", np.mean(errors), at_most=0.70)
    cells = {"test error, %": f"RMSE {np.mean(errors):.3f}"}
    figures.publish("forest_error", "california, standardized", cells)
