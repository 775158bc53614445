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
    # A parameter can be out of range in any estimator, and is refused by the call that needs it.
    for use in (ask, look_inside, samples.teach, correct, ask, rebuild, ask):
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
        assert np.allclose(proba.sum(axis=1), 1), proba
    if hasattr(model, "classes_"):
        assert set(answers["predict"].tolist()) <= set(model.classes_.tolist())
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
    assert len(set(ids.tolist())) == len(model.get_examples(ids))
    for tree in model.estimators_[:8]:
        parent = tree.parent
        assert len(parent) == len(tree.points) == len(tree.labels)
        assert (parent < np.arange(len(parent))).all()
        assert set(tree.ids.tolist()) <= set(ids.tolist())
    model.explain(samples.table(model, X)).top(2)
    model.decision_path(samples.table(model, X[:1]))


def correct(model):
    if hasattr(model, "forget"):
        ids = model.example_ids_
        model.forget(ids[::3])
        assert not set(ids[::3].tolist()) & set(model.example_ids_.tolist())
        if hasattr(model, "classes_") and len(model.example_ids_):
            model.relabel(model.example_ids_[:1], model.classes_[-1:])


def rebuild(model):
    # The parameters may rightly ask for a million trees.
    if hasattr(model, "rebuild") and not (
        type(model.n_estimators) is int and model.n_estimators > 99
    ):
        model.rebuild()
