"""A saved or copied model answers, and goes on learning, as the first one does."""

import copy
import pickle

import joblib
import numpy as np
import pytest

import hedgerow
from tests.models.cases import answers, classifier, data, fitted, orders, other, snapshot, unfitted


def copies(model, folder):
    model.save(folder / "model")
    joblib.dump(model, folder / "dump")
    return [
        hedgerow.load(folder / "model"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        joblib.load(folder / "dump", mmap_mode="r"),
    ]


def all_answers(model, X):
    promise = getattr(model, "predict_set", None) or model.predict_interval
    found = [answers(model, X), promise(X, 0.8), model.explain(X).weights, model.suspects(5)]
    return [array.tolist() for array in found]


@pytest.mark.parametrize(
    ("task", "drift"), [("classes", True), ("tags", False), ("outputs", False), ("orders", False)]
)
def test_copies_are_equal_and_separate(task, drift, tmp_path):
    X, y = orders(140) if task == "orders" else data(task, 140)
    model = unfitted("classes" if task == "orders" else task, drift=drift, max_rows=100)
    model.fit(X[:60], y[:60]).partial_fit(X[60:64], y[60:64], ids=list("abcd"))
    model.correct(X[64:66], ["box", "fir"] if task == "orders" else other(task, y[64:66]))
    model.calibrate(X[100:], y[100:]).forget([0, "b"])
    model.partial_fit(X[66:68], y[66:68]).metadata_["source"] = "survey"

    def go_on(model):
        early = snapshot(model.partial_fit(X[68:70], y[68:70]))
        return early, snapshot(model.partial_fit(X[70:], y[70:]))

    before, expected, later = snapshot(model), all_answers(model, X), []
    for twin in copies(model, tmp_path):
        assert (twin.metadata_, twin.get_params()) == (model.metadata_, model.get_params())
        assert snapshot(twin) == before
        assert all_answers(twin, X) == expected
        later.append(go_on(twin))
    assert snapshot(model) == before
    assert later == [go_on(model)] * 4


def test_parameters_of_every_kind_are_saved(tmp_path):
    encoder = hedgerow.TableEncoder(ignore="note", categories=np.array(["paid"]))
    options = {"class_weight": {"card": 2}, "random_state": np.random.default_rng(0)}
    model = classifier(encoder=encoder, n_estimators=np.int64(4), **options).fit(*orders(30))
    loaded = copies(model, tmp_path)[0]
    assert loaded.class_weight == {"card": 2}
    assert snapshot(loaded.rebuild()) == snapshot(model.rebuild())


def test_a_state_whose_classes_had_no_rows_is_refused():
    state = fitted("classes")._get_state()
    state["model"]["schedule"]["trained_counts"] = np.zeros(3, np.int64)
    with pytest.raises(ValueError, match="unsound counts"):
        hedgerow.HedgerowClassifier._from_state(state, {})


@pytest.mark.parametrize("task", ["classes", "numbers"])
def test_a_state_of_the_other_estimator_is_refused(task):
    wrong, right = fitted("numbers" if task == "classes" else "classes"), fitted(task)
    with pytest.raises(ValueError, match="targets are not those"):
        type(right)._from_state({**right._get_state(), "model": wrong._get_state()["model"]}, {})
