"""A user's program, which scripts/lint checks with strict mypy against the installed package."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import hedgerow

Floats = NDArray[np.float64]


def forests(X: NDArray[np.float32], y: list[str]) -> None:
    model = hedgerow.BoundaryForestClassifier(vote_lead=8).fit(X, y).partial_fit(X, y, ids=range(9))
    assert_type(model, hedgerow.BoundaryForestClassifier)
    assert_type(model.predict(X), NDArray[Any])
    assert_type(model.predict_proba(X), Floats)
    assert_type(model.explain(X).top(3).weights, Floats)
    assert_type(model.forget(["a"]), int)
    assert_type(model.estimators_[0].paths(X), hedgerow.Paths)
    assert_type(hedgerow.BoundaryForestNeighbors().fit(X).kneighbors(X)[0], Floats)
    hedgerow.merge([model, model]).save("model.hedgerow")
    hedgerow.load("model.hedgerow").predict(X)
    hedgerow.BoundaryForestRegressor(n_estimators="many")  # type: ignore[arg-type]


def few_labels(X: Floats, y: NDArray[np.int64]) -> None:
    model = hedgerow.TreeBayesClassifier().fit(X, y)
    assert_type(model.add_labels(model.suggest(2), [0, 1]), hedgerow.TreeBayesClassifier)


def given_tree(path: str) -> None:
    result = hedgerow.tree_bayes(hedgerow.read_tree(path), {"a": "x", "b": "y"})
    assert_type(result.rate, float)
    assert_type(result.proba, Floats)
    hedgerow.show_config()
