"""Comparing a forest with the plain version, or with another forest."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import BoundaryForestClassifier, BoundaryForestNeighbors, BoundaryForestRegressor
from hedgerow._arguments import draw_seed
from tests.reference import forest as reference

ESTIMATORS = {
    "classification": BoundaryForestClassifier,
    "regression": BoundaryForestRegressor,
    "retrieval": BoundaryForestNeighbors,
}


def forest(task, n_estimators=5, **parameters):
    return ESTIMATORS[task](n_estimators, **{"random_state": 0, **parameters})


def plain_version(model, error=None):
    """An empty plain forest with the model's parameters."""
    return reference.Forest(
        next(task for task, kind in ESTIMATORS.items() if isinstance(model, kind)),
        model.n_estimators,
        draw_seed(model.random_state),
        getattr(model, "tolerance", "auto"),
        max_children=model.max_children,
        metric=model.metric,
        error=error,
    )


def assert_same_trees(model, plain):
    assert model.n_samples_seen_ == plain.seen
    assert model.example_ids_.tolist() == list(plain.stored())
    for tree, expected in zip(model.estimators_, plain.trees, strict=True):
        assert tree.ids.tolist() == expected.ids
        assert tree.parent.tolist() == expected.parent
        if plain.task == "classification":
            assert model.classes_[tree.labels].tolist() == expected.labels
        if plain.task == "regression":
            assert tree.labels.tolist() == expected.labels


def assert_same_answers(model, plain, queries, rtol=1e-12):
    """With exact distances, `rtol` need only cover a few dozen float64 roundings of the votes."""
    if plain.task == "retrieval":
        count = min(3, len(plain.stored()))
        for x, distances, ids in zip(queries, *model.kneighbors(queries, count), strict=True):
            assert len(set(ids)) == count
            met = plain.search(x, count, beam) if (beam := model.beam_width) else plain.compared(x)
            if len(met) >= count:
                assert ids.tolist() == [name for _, name in met[:count]]
                assert_allclose(distances, [d for d, _ in met[:count]], rtol=rtol)
        return
    rule = {"weights": model.weights, "vote_lead": getattr(model, "vote_lead", None)}
    why = model.explain(queries)
    for i, x in enumerate(queries):
        examples, distances, votes = plain.ballots(x, **rule)
        asked, nobody = len(examples), None if why.ids.dtype == object else -1
        names = [example.id for example in examples]
        assert why.ids[i].tolist() == names + [nobody] * (len(plain.trees) - asked)
        assert why.labels[i, :asked].tolist() == [example.target for example in examples]
        assert_allclose(why.distances[i, :asked], distances, rtol=rtol)
        assert_allclose(why.weights[i, :asked], votes, rtol=2 * rtol)
        assert not why.weights[i, asked:].any()
    if plain.task == "regression":
        values = [plain.value(x, **rule) for x in queries]
        assert_allclose(model.predict(queries), values, atol=2 * rtol * np.abs(why.labels).max())
        return
    fractions = model.predict_proba(queries)
    expected = [plain.shares(x, model.classes_, **rule) for x in queries]
    assert_allclose(fractions, expected, rtol=2 * rtol)
    assert_array_equal(model.predict(queries), model.classes_[fractions.argmax(axis=1)])


def frozen(value):
    """Nested state as plain values, which are equal only if every bit is."""
    if isinstance(value, dict):
        return {key: frozen(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [frozen(item) for item in value]
    if isinstance(value, np.ndarray):
        is_number = value.dtype.kind in "biuf"
        return value.dtype.kind, value.shape, value.tobytes() if is_number else value.tolist()
    return value


def snapshot(model):
    """All that a model has learned."""
    state = model._get_state()
    del state["parameters"]
    return frozen(state)


def answers(model, queries):
    """All that a model says about these rows."""
    said = list(vars(model.explain(queries)).values())
    for method in ("predict", "predict_proba"):
        if hasattr(model, method):
            said.append(getattr(model, method)(queries))
    if hasattr(model, "kneighbors"):
        said.extend(model.kneighbors(queries, min(3, len(model.example_ids_))))
    return said


def assert_sound(model):
    """The trees obey their limits, and the state passes all the checks of loading."""
    limit = getattr(model, "max_nodes", None)
    stored = set(model.example_ids_.tolist())
    for tree in model.estimators_:
        parent = tree.parent
        assert (parent < np.arange(len(parent))).all()
        assert np.bincount(parent[1:]).max(initial=0) <= (model.max_children or len(parent))
        assert len(tree) <= (limit or len(tree))
        assert stored.issuperset(tree.ids.tolist())
    copy = type(model)._from_state(model._get_state(), {"metric": model.metric})
    assert snapshot(copy) == snapshot(model)


@contextmanager
def refused(model, match, error=ValueError):
    """The block raises this error, and leaves the model as it was."""
    before, names = snapshot(model), set(vars(model))
    with pytest.raises(error, match=match):
        yield
    assert snapshot(model) == before
    assert set(vars(model)) == names
