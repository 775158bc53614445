"""Loading one file, and using every part of the model that comes out."""

from contextlib import suppress

import numpy as np

import hedgerow
from tests.storage import samples


def attempt(path, name):
    """The message that refuses the file, or None if it loads. Any exception is a finding."""
    try:
        model = hedgerow.load(path, **samples.supplied(name))
    except ValueError as error:
        return str(error)
    if hasattr(model, "encoder_") and model.encoder is not None:
        model.encoder.text_model = None  # A rebuild would fetch the model of any name.
    # A parameter can be out of range in any estimator, and is refused by the call that needs it.
    for use in (ask, look_inside, state_rates, samples.teach, correct, ask, rebuild, ask):
        with suppress(ValueError):
            use(model)
    # Whatever a model has been through, what it saves must load.
    again = path.with_name("again")
    model.save(again)
    hedgerow.load(again, **samples.supplied(name))
    again.unlink()
    return None


def ask(model):
    answers = samples.answers(model)
    if "predict_proba" in answers:
        proba = answers["predict_proba"]
        assert proba.shape[1] == len(model.classes_)
        assert (proba >= 0).all(), proba
        assert samples.has_tags(model) or np.allclose(proba.sum(axis=1), 1), proba
    if hasattr(model, "classes_"):
        allowed = {0, 1} if samples.has_tags(model) else set(model.classes_.tolist())
        assert set(answers["predict"].ravel().tolist()) <= allowed
    if "ids" in answers:
        assert all(len(set(row)) == len(row) for row in answers["ids"].tolist())
        assert set(answers["ids"].ravel().tolist()) <= set(model.example_ids_.tolist())
    for method, values in answers.items():
        assert values.dtype.kind != "f" or not np.isnan(values).any(), method


def look_inside(model):
    if hasattr(model, "add_labels"):
        assert len(model.transduction_) == len(model.label_distributions_)
        model.suggest(3)
        model.suspects(2)
        return
    X = samples.rows(3, 11)[0]
    ids = model.example_ids_
    assert len(set(ids.tolist())) == np.shape(model.get_examples(ids))[0]
    if hasattr(model, "suspects"):
        model.explain(samples.table(model, X)).to_frame()
        assert set(model.suspects(2).tolist()) <= set(ids.tolist())
        assert np.isfinite(model.feature_importances_).all()
    for tree in getattr(model, "estimators_", [])[:8]:
        parent = tree.parent
        assert len(parent) == len(tree.points) == len(tree.labels)
        assert (parent < np.arange(len(parent))).all()
        assert set(tree.ids.tolist()) <= set(ids.tolist())
    model.explain(samples.table(model, X)).top(2)
    model.decision_path(samples.table(model, X[:1]))


def state_rates(model):
    X = samples.table(model, samples.rows(3, 11)[0])
    if hasattr(model, "predict_interval"):
        assert (np.diff(model.predict_interval(X, 0.5)) >= 0).all()
    if hasattr(model, "predict_set"):
        assert model.predict_set(X, 0.5).shape == (3, len(model.classes_))
        model.is_confident(X, 0.5)
        model.is_unknown(X)


def correct(model):
    if hasattr(model, "forget"):
        ids = model.example_ids_
        model.forget(ids[::3])
        assert not set(ids[::3].tolist()) & set(model.example_ids_.tolist())
        if hasattr(model, "get_labels"):
            model.relabel(model.example_ids_[:1], model.get_labels(model.example_ids_[-1:]))
        elif hasattr(model, "classes_") and len(model.example_ids_):
            model.relabel(model.example_ids_[:1], model.classes_[-1:])


def rebuild(model):
    # The parameters may rightly ask for a million trees.
    if hasattr(model, "rebuild") and not (
        type(model.n_estimators) is int and model.n_estimators > 99
    ):
        model.rebuild()
