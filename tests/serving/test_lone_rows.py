"""A lone dict is answered from what the core has kept, which must follow every change."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hedgerow.models._base import BaseHedgerow
from tests.models.cases import classifier, data

X, y = data("classes", 400, noise=0.5)
X = pd.DataFrame(X, columns=list("abcd"))
ROWS = X[:20].to_dict("records")


def step(model):
    for row, label in zip(ROWS[:5], y[20:], strict=False):
        model.partial_fit(row, [label])


CHANGES = {
    "learn": lambda model: model.partial_fit(X[:30], y[:30]),
    "step": step,
    "new class": lambda model: model.partial_fit(X[:2], ["box", "box"]),
    "new key": lambda model: model.partial_fit({**ROWS[0], "e": 1}, ["elm"]),
    "forget": lambda model: model.forget(range(50)),
    "correct": lambda model: model.correct(X[:2], ["yew", "ash"]),
    "calibrate": lambda model: model.calibrate(X[:100], y[:100]),
    "rebuild": lambda model: model.rebuild(),
    "refit": lambda model: model.fit(X[:90], y[:90]),
    "weigh": lambda model: setattr(model, "class_weight", "sqrt"),
    "lead": lambda model: model.set_params(vote_lead=1),
}


def check(model):
    for ask in (model.predict_proba, model.predict):
        lone = [ask(row)[0] for row in ROWS]
        assert_array_equal(lone, ask(ROWS))


@pytest.mark.parametrize("weight", [None, "balanced"])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_lone_row_sees_each_change(change, weight):
    model = classifier(class_weight=weight).fit(X[100:], y[100:])
    model.partial_fit(ROWS[0], y[:1])  # A stretch begins.
    check(model)
    change(model)
    check(model)


def test_a_class_weight_may_change_in_place():
    model = classifier(class_weight={"ash": 1}).fit(X[100:], y[100:])
    check(model)
    model.class_weight["ash"] = 1e30
    assert {model.predict(row)[0] for row in ROWS} == {"ash"}
    model.class_weight["ash"] = -1
    with pytest.raises(ValueError, match="at least 0"):
        model.predict(ROWS[0])


def test_only_a_row_near_a_correction_takes_the_long_way(monkeypatch):
    model = classifier().fit(X[100:], y[100:]).correct(ROWS[3], ["new"])
    asked, ask = [], BaseHedgerow._ask
    monkeypatch.setattr(BaseHedgerow, "_ask", lambda self, X: asked.append(X) or ask(self, X))
    answers = [model.predict(row)[0] for row in ROWS]
    assert [i for i, answer in enumerate(answers) if answer == "new"] == [3]
    assert asked == [ROWS[3]]


def test_a_model_without_examples_says_so():
    model = classifier().fit(X[:50], y[:50])
    check(model)
    model.forget(range(50))
    with pytest.raises(ValueError, match="no examples left"):
        model.predict(ROWS[0])


def test_nothing_keeps_an_old_forest():
    model = classifier().fit(X[100:], y[100:])
    check(model)
    gc.collect()
    forest = weakref.ref(model._learner.current.predictor.forest)
    model.rebuild()
    assert forest() is None


@pytest.mark.threads
def test_lone_rows_beside_updates():
    model, is_over = classifier(class_weight="balanced").fit(X[100:], y[100:]), threading.Event()

    def ask():
        while not is_over.wait(0.0001):
            assert [model.predict_proba(row).sum() for row in ROWS] == pytest.approx([1] * 20)

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(ask) for _ in range(2)]
        try:
            for name in sorted(CHANGES.keys() - {"new key"}):  # Frames would then lack a column.
                CHANGES[name](model)
        finally:
            is_over.set()
        assert [reader.result() for reader in readers] == [None, None]
    check(model)
