"""Threads, forks and Ctrl-C."""

import copy
import linecache
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow.models import _fitted
from hedgerow.models._rows import KeptRows
from tests.forest.child import in_child, needs_fork
from tests.forest.test_interrupts import interrupted
from tests.models.cases import answers, classifier, data, fitted, messages, snapshot, unfitted

needs_timers = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no timers here")


@pytest.mark.threads
@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("task", ["classes", "outputs"])
def test_threads_change_nothing(task, drift):
    (X, y), found = data(task, 1500), []
    for n_jobs in (1, 3):
        model = unfitted(task, n_jobs=n_jobs, drift=drift).fit(X[:400], y[:400])
        model.partial_fit(X[400:420], y[400:420]).forget(range(0, 400, 7))
        found.append((snapshot(model), answers(model, X).tobytes()))
    assert found[0] == found[1]


@pytest.mark.threads
def test_readers_beside_a_learner(tmp_path):
    model, (X, y), is_over = fitted("classes"), data("classes", 120, 1), threading.Event()

    def learn(model):
        for i in range(0, 120, 4):
            model.partial_fit(X[i : i + 4], [*y[i : i + 3], f"a{-i}"])
            if i % 24 == 0:
                model.calibrate(X, y).correct(X[i : i + 1], ["fixed"]).forget(i)
        return model

    def ask():
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)
        assert set(model.predict(X)) <= set(model.classes_)
        assert model.predict_set(X, 0.8).any()
        assert len(model.novelty(X)) == 120

    def look():
        assert len(model.explain(X[:2]).to_frame()) >= 2
        assert len(pickle.loads(pickle.dumps(model)).predict(X)) == 120
        model.save(tmp_path / "model")

    def repeat(action):
        while not is_over.wait(0.003):
            action()

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(repeat, action) for action in (ask, look)]
        try:
            learn(model)
        finally:
            is_over.set()
        assert [reader.result() for reader in readers] == [None, None]
    assert snapshot(model) == snapshot(learn(fitted("classes")))


@pytest.mark.threads
@pytest.mark.parametrize("call", ["predict", "predict_proba", "novelty", "explain"])
def test_a_slow_reader_survives_any_updates_meanwhile(monkeypatch, call):
    model, (X, y), read = fitted("classes"), data("classes", 30, 1), _fitted.read_table

    def slowly(*arguments, **options):
        monkeypatch.undo()
        model.calibrate(X, y).partial_fit(X[:1], ["box"]).forget(range(50))
        return read(*arguments, **options)

    monkeypatch.setattr(_fitted, "read_table", slowly)
    found = getattr(model, call)(X)
    assert len(getattr(found, "answers", found)) == 30


@pytest.mark.threads
def test_learners_take_turns_from_the_first_row():
    model, (X, y) = classifier(), data("classes", 40)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: model.partial_fit(X[i : i + 1], y[i : i + 1]), range(40)))
    assert model.example_ids_.tolist() == list(range(40))
    assert sorted(model.get_examples(range(40))[:, 0]) == sorted(X[:, 0])


@needs_fork
def test_a_forked_child_answers_and_learns():
    model, (X, y) = fitted("classes").set_params(n_jobs=2), data("classes", 2000, 1)

    def work():
        return model.predict_proba(X), model.partial_fit(X[:100], y[:100]).predict_proba(X)

    model.predict(X)
    assert_array_equal(in_child(work), work())


@needs_timers
@pytest.mark.parametrize("call", ["fit", "partial_fit", "rebuild", "predict", "calibrate"])
def test_ctrl_c_in_a_long_call_changes_nothing(call):
    model, (X, y) = fitted("classes"), data("classes", 300_000 if call != "rebuild" else 1, 1)
    before = snapshot(model.set_params(n_estimators=5000, n_views=50))
    with interrupted(0.05):
        while call == "predict":
            model.predict(X)
        getattr(model, call)(*(X, y) * (call != "rebuild"))
    assert snapshot(model) == before


def test_an_interrupted_batch_has_learned_its_first_rows(monkeypatch):
    model, (X, y) = fitted("classes", 1500, 0.4), data("classes", 400, 1)
    expected, calls, append = copy.deepcopy(model), [], KeptRows.append

    def append_and_fail(rows, table, facts):
        append(rows, table, facts)
        calls.append(len(table))
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(KeptRows, "append", append_and_fail)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, y)
    done = model.n_samples_seen_ - 1500
    assert done == calls[0]
    for each in (model, expected.partial_fit(X[:done], y[:done])):
        each.partial_fit(X[done:], y[done:], ids=range(5000 + done, 5400))
    assert snapshot(model) == snapshot(expected)


def lines_run(action, stop):
    """The lines of the models' code that the action runs, with a Ctrl-C before number `stop`."""
    lines = []

    def trace(frame, event, _):
        if not frame.f_globals.get("__name__", "").startswith(
            ("hedgerow.models", "hedgerow.tables._store")
        ):
            return None
        source = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
        # Python hears a signal at a call, but not between a block and the release of its lock.
        if event == "line" and "(" in source and not source.startswith("with "):
            lines.append(source)
            if len(lines) == stop:
                raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(KeyboardInterrupt):
            action()
    finally:
        sys.settrace(before)
    return lines


def test_ctrl_c_anywhere_in_learning_a_row_learns_all_of_it_or_nothing():
    X, y = messages(32)
    start = classifier(n_estimators=2, n_views=1).fit([[x[:4]] for x in X], y)

    def learn(stop):
        model = copy.deepcopy(start)
        lines = lines_run(lambda: model.partial_fit([["zebra"]], ["new"]), stop)
        return lines, snapshot(model.partial_fit([["zebra"]], ["card"]))

    (lines, learned), (_, not_learned) = learn(0), learn(1)
    assert learned != not_learned
    outcomes = map(learn, range(2, len(lines) + 1))
    assert [run[-1] for run, found in outcomes if found not in (learned, not_learned)] == []
