"""The core's way with lone rows does exactly what the general one does."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hedgerow import HedgerowClassifier
from hedgerow.models._learner import Learner
from hedgerow.river import Classifier, Regressor
from tests.models.cases import data, messages, orders, other, snapshot, unfitted
from tests.models.test_concurrency import lines_run

SMALL = {"n_estimators": 6, "n_views": 2}


def stream(count):
    """With gaps, a date, a new key, a column that wakes, new categories and new classes."""
    rng = np.random.default_rng(0)
    for step in range(count):
        x = {
            "a": rng.normal(),
            "b": "uvwxyz"[rng.integers(3 + step // 150)],
            "day": date(2024, 1, 1) + timedelta(step // 5),
            "idle": 0 if step < 330 else int(rng.integers(2)),
            "sparse": None if rng.random() < 0.3 else int(rng.integers(9)),
        }
        yield x | ({"z": 1.0 * (step % 3)} if step > 90 else {}), int(x["a"] > 0) + 2 * (step > 260)


@pytest.fixture
def general_rows(monkeypatch):
    """The learners of the rows that took the general way."""
    calls, learn = [], Learner.learn
    monkeypatch.setattr(Learner, "learn", lambda *given: calls.append(given[0]) or learn(*given))
    return calls


@pytest.mark.parametrize("kind", [Classifier, Regressor])
@pytest.mark.parametrize("drift", [False, True])
def test_steps_give_the_model_of_the_general_way(kind, drift, general_rows):
    quick, twin = (kind(0, **SMALL, drift=drift, max_rows=400) for _ in range(2))
    general = twin.model
    for step, (x, y) in enumerate(stream(600)):
        if step:
            assert quick.predict_one(x) == general.predict(x)[0]
        if step % 7 == 0:
            x["a"] += 1  # What was asked is no longer what is learned.
        if step == 200:
            for model in (quick.model, general):
                model.correct(x, [1 - y]).forget(5)
        quick.learn_one(x, y, weight := 1 + step % 5 // 4)
        general.partial_fit(x, (y,), sample_weight=[weight])
        if step == 450:
            quick = pickle.loads(pickle.dumps(quick))
        x.clear()
    assert snapshot(quick.model) == snapshot(general)
    assert len(general_rows) < 600 + 200


@pytest.mark.parametrize("task", ["classes", "numbers"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("names", [None, int, str])
def test_lone_rows_of_an_array_give_the_same_model(task, dtype, names, general_rows):
    X, y = data(task, 400)
    X = (10 * X).astype(dtype)
    quick, general = (unfitted(task).fit(X[:300], y[:300]) for _ in range(2))
    for i in range(300, 400):
        assert_array_equal(quick.predict(X[i : i + 1]), general.predict(X[i : i + 1]))
        more = {
            "sample_weight": [i % 7 / 2] if i % 10 < 1 else None,
            "ids": names and [names(2 * i)],
        }
        quick.partial_fit(X[i : i + 1], y[i : i + 1], classes=y[:9] if i % 2 else None, **more)
        general.partial_fit(X[i : i + 1], (y[i],), **more)  # The core takes no tuple.
    assert snapshot(quick) == snapshot(general)
    assert general_rows.count(quick._learner) < 20


@pytest.mark.parametrize("kind", ["mixed", "float64", "float32", "list"])
def test_lone_rows_of_a_frame_give_the_model_of_the_general_way(kind, general_rows):
    X, y = orders(360)
    X = X.drop(columns=["order_id", "note"])
    if kind.startswith("float"):
        X = pd.DataFrame(data("classes", 360)[0], columns=list("abcd"), dtype=kind)
    quick, general = (unfitted("classes").fit(X[:300], y[:300]) for _ in range(2))
    for i in range(300, 360):
        row = X[i : i + 1].to_dict("records") if kind == "list" else X[i : i + 1]
        quick.partial_fit(row, y[i : i + 1])
        batch = general._batch(general._learner.current, row, y[i : i + 1], None, None)
        general._learner.learn(batch, general._settings())
    assert snapshot(quick) == snapshot(general)
    assert general_rows.count(quick._learner) < 10 or kind == "float32"


@pytest.mark.parametrize("weight", ["balanced", {"ash": 3}])
@pytest.mark.parametrize("first", [40, 300])
def test_class_weights_follow_the_counts_of_a_stretch(weight, first, general_rows):
    X, y = data("classes", first + 60)
    quick, general = (
        unfitted("classes", class_weight=weight).fit(X[:first], y[:first]) for _ in range(2)
    )
    for i in range(first, len(X)):
        quick.partial_fit(X[i : i + 1], y[i : i + 1])
        general.partial_fit(X[i : i + 1], (y[i],))
        assert_array_equal(quick.predict_proba(X[:3]), general.predict_proba(X[:3]))
    assert snapshot(quick) == snapshot(general)
    assert general_rows.count(quick._learner) < 10


@pytest.mark.parametrize("form", [lambda text: [text], lambda text: {"note": text, "a": 1.5}])
def test_lone_texts_give_the_same_model(form, general_rows):
    texts, y = messages(400)
    texts[310::10] = [f"{text} walrus" for text in texts[310::10]]
    texts[315], texts[325], texts[335] = "", "n/a", None
    first = texts[:300] if form("") == [""] else list(map(form, texts[:300]))
    quick, general = (unfitted("classes").fit(first, y[:300]) for _ in range(2))
    for i in range(300, 400):
        quick.partial_fit(form(texts[i]), y[i : i + 1])
        general.partial_fit(form(texts[i]), (y[i],))
    assert snapshot(quick) == snapshot(general)
    assert general_rows.count(quick._learner) < 20


def in_a_stretch():
    X, y = data("classes", 60)
    model = HedgerowClassifier(**SMALL, drift=True, random_state=0).fit(X[:50], y[:50])
    for i in range(50, 55):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    assert model._learner.current.rows.count == 51
    return model, X, y


def test_every_reader_sees_the_rows_of_a_stretch():
    assert in_a_stretch()[0].n_samples_seen_ == 55
    assert in_a_stretch()[0].forget(54) == 1
    assert len(copy.deepcopy(in_a_stretch()[0]).example_ids_) == 55
    model, X, _ = in_a_stretch()
    assert model.kneighbors(X[54:55], 1)[1].tolist() == [[54]]
    model, X, _ = in_a_stretch()
    assert 54 in model.explain(X[54:55]).voters(0)["id"].tolist()


@pytest.mark.parametrize("first", [0, 5])
def test_a_stored_id_relabels_in_a_stretch_too(first):
    X, y = data("classes", 210)
    model = unfitted("classes").fit(X[:200], y[:200])
    for i in range(200, 210):
        model.partial_fit(X[i : i + 1], y[i : i + 1], ids=[i])
    assert model._learner.current.rows.count < 205
    i = 200 + first
    model.partial_fit(X[i : i + 1], other("classes", y[i : i + 1]), ids=[i])
    assert (model.correction_ids_.tolist(), len(model.example_ids_)) == ([i], 210)


def test_a_changed_parameter_counts_at_once():
    model, X, y = in_a_stretch()
    model.max_rows = 30
    assert len(model.partial_fit(X[55:56], y[55:56]).example_ids_) <= 30


def test_an_explanation_stays_that_of_the_model_as_it_was_asked():
    model, X, y = in_a_stretch()
    why, expected = model.explain(X[55:56]), model.explain(X[55:56]).voters(0)
    for _ in range(3):
        model.partial_fit(X[55:56], y[55:56])
    assert why.voters(0).equals(expected)


def test_a_bad_row_in_a_stretch_is_refused_at_once():
    model, X, y = in_a_stretch()
    with pytest.raises(ValueError, match="infinity"):
        model.partial_fit(np.full((1, 4), np.inf), y[:1])
    with pytest.raises(ValueError, match="3 features"):
        model.partial_fit(X[:1, :3], y[:1])
    assert snapshot(model) == snapshot(in_a_stretch()[0])


def test_a_list_that_changes_in_place_is_read_again():
    model, row = Classifier(0, **SMALL), {"v": [1, 1]}
    for i in range(20):
        model.learn_one({"v": [i, 0]}, i % 2)
    model.predict_one(row)
    row["v"][0] = 7
    model.learn_one(row, 1)
    assert model.model.get_examples([20])["v"][0].tolist() == [7, 1]


@pytest.mark.threads
def test_readers_beside_a_stream():
    (X, y), is_over = data("classes", 3000), threading.Event()

    def learn(model):
        for i in range(55, len(X)):
            model.partial_fit(X[i : i + 1], y[i : i + 1])
        return model

    def look():
        while not is_over.wait(0.0005):
            assert len(model.explain(X[:2]).to_frame()) >= 2
            assert len(model.decision_path(X[0]))

    model = in_a_stretch()[0]
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(look) for _ in range(2)]
        try:
            learn(model)
        finally:
            is_over.set()
        assert [reader.result() for reader in readers] == [None, None]
    assert snapshot(model) == snapshot(learn(in_a_stretch()[0]))


def test_ctrl_c_anywhere_loses_no_row_of_a_stretch():
    def learn(stop):
        model, X, y = in_a_stretch()
        lines = lines_run(lambda: model.partial_fit(X[55:56], ["new"]), stop)
        return lines, snapshot(model.partial_fit(X[56:57], y[56:57]))

    (lines, learned), (_, not_learned) = learn(0), learn(1)
    assert learned != not_learned
    outcomes = map(learn, range(2, len(lines) + 1))
    assert [run[-1] for run, found in outcomes if found not in (learned, not_learned)] == []


def test_asking_for_probabilities_does_not_end_a_stretch(general_rows):
    model, (X, y) = Classifier(0, **SMALL), data("classes", 250)
    for cells, label in zip(X.tolist(), y.tolist(), strict=True):
        model.predict_proba_one(x := dict(enumerate(cells)))
        model.learn_one(x, label)
    assert len(general_rows) < 25
