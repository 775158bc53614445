"""Readers beside a writer, and forks."""

import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow
from hedgerow import BoundaryTree
from tests.forest.cases import blobs
from tests.forest.child import in_child, needs_fork
from tests.forest.compare import answers, assert_sound, forest, frozen, snapshot

pytestmark = pytest.mark.threads

X, Y = blobs(3000, 64, "uint8", classes=6)


@pytest.fixture(autouse=True)
def _switch_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@contextmanager
def meanwhile(*actions):
    """Repeats each action in a thread. Yields a function that waits for a new round of all."""
    stop, rounds = threading.Event(), [0] * len(actions)

    def repeat(number):
        try:
            while not stop.is_set():
                actions[number]()
                rounds[number] += 1
        finally:
            stop.set()

    def wait():
        before = list(rounds)
        while not stop.is_set() and any(b < a + 2 for a, b in zip(before, rounds, strict=True)):
            time.sleep(0.0005)

    with ThreadPoolExecutor(len(actions)) as pool:
        running = [pool.submit(repeat, number) for number in range(len(actions))]
        try:
            yield wait
        finally:
            stop.set()
    for future in running:
        future.result()


def said(model):
    return frozen(vars(model.explain(X[-20:])))


def test_readers_see_only_the_states_between_a_writers_calls(task, tmp_path):
    steps = []
    for i in range(1, 6):
        rows = slice(100 * i, 100 * i + 100)
        # New classes that sort first renumber the old ones, and floats widen the store.
        batch = X[rows] + (0.5 if i == 3 else 0), Y[rows] - i
        steps += [("partial_fit", batch), ("forget", (range(i, 600, 11),)), ("rebuild", ())]
    serial, model = (forest(task, n_jobs=n).fit(X[:100], Y[:100]) for n in (1, 2))
    states, sayings = [snapshot(serial)], [said(serial)]
    for name, arguments in steps:
        getattr(serial, name)(*arguments)
        states.append(snapshot(serial))
        sayings.append(said(serial))

    def ask():
        assert said(model) in sayings

    def save():
        model.save(tmp_path / "model")
        assert snapshot(hedgerow.load(tmp_path / "model")) in states

    def copy():
        assert snapshot(pickle.loads(pickle.dumps(model))) in states

    with meanwhile(ask, ask, save, copy) as wait:
        for name, arguments in steps:
            getattr(model, name)(*arguments)
            wait()
    assert snapshot(model) == states[-1]


def gated_metric():
    """A metric that is slow for the threads in a list, from `arrived` until `go` is set."""
    arrived, go, writer = threading.Event(), threading.Event(), []

    def metric(a, b):
        if threading.current_thread() in writer:
            arrived.set()
            go.wait(1e-5)
        return np.abs(a - b).sum()

    return metric, writer, arrived, go


@pytest.mark.parametrize("call", ["partial_fit", "rebuild"])
def test_a_reader_gets_in_beside_a_long_update_and_a_writer_loses_nothing(call):
    metric, writer, arrived, go = gated_metric()
    rows = np.random.default_rng(0).random((2000, 2))
    model, serial = (
        forest("retrieval", 1, metric=metric, max_children=None).fit(rows[:500]) for _ in range(2)
    )
    arguments = [rows[500:]] * (call == "partial_fit")
    writer.append(threading.Thread(target=getattr(model, call), args=arguments))
    other = threading.Thread(target=model.partial_fit, args=[[[2, 2]]], kwargs={"ids": ["late"]})
    writer[0].start()
    arrived.wait()
    other.start()
    try:
        assert model.kneighbors(rows[:1], 1)[1] == [[0]]
        assert model.n_samples_seen_ < 2000
        assert writer[0].is_alive()
    finally:
        go.set()
        writer[0].join()
        other.join()
    getattr(serial, call)(*arguments).partial_fit([[2, 2]], ids=["late"])
    assert snapshot(model) == snapshot(serial)


@pytest.mark.parametrize("options", [{}, {"max_nodes": 300, "replay": 50}])
def test_readers_beside_a_long_partial_fit_see_whole_prefixes(options):
    rng = np.random.default_rng(0)
    rows, y = rng.random((9000, 64), np.float32), rng.integers(6, size=9000)
    model, serial = (
        forest("classification", 4, n_jobs=n, **options).fit(X[:99], Y[:99]) for n in (2, 1)
    )
    seen = {}

    def look():
        copy = pickle.loads(pickle.dumps(model))
        seen[copy.n_samples_seen_] = copy

    with meanwhile(look, lambda: model.predict(rows[:1])) as wait:
        wait()
        model.partial_fit(255 * rows[99:], y[99:])  # The store widens, and gets a screen.
        wait()
    for count in sorted(seen)[1:]:
        some = slice(serial.n_samples_seen_, count)
        assert snapshot(seen[count]) == snapshot(serial.partial_fit(255 * rows[some], y[some]))
    assert serial.n_samples_seen_ == 9000


@pytest.mark.filterwarnings("ignore:a tree is over")
def test_predictions_are_right_while_the_classes_are_renumbered():
    model = forest("classification").fit([[0.0], [1]], [5000, 6000])

    def ask():
        assert model.predict([[0.0], [1]]).tolist() == [5000, 6000]

    with meanwhile(ask, ask) as wait:
        wait()
        for label in range(300, 0, -1):
            model.partial_fit([[100.0 * label]], [label])


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_readers_beside_a_refit_see_the_old_model_or_the_new(task):
    first = X[:20], Y[:20]
    second = X[20:40], np.c_[Y, Y][20:40] if task == "regression" else Y[20:40].astype(str)
    fits = [forest(task).fit(*data) for data in (first, second)]
    predictions = [frozen(fit.predict(X[:3])) for fit in fits]
    states, model = [snapshot(fit) for fit in fits], forest(task).fit(*first)

    def ask():
        assert frozen(model.predict(X[:3])) in predictions

    def save():
        assert snapshot(model) in states

    with meanwhile(ask, save) as wait:
        wait()
        for data in [first, second] * 30:
            model.fit(*data)


def test_a_refit_during_an_answer_does_not_lend_it_a_shape():
    def metric(a, b):
        while refits:
            model.fit(X[:2], refits.pop())
        return 1

    refits = []
    model = forest("regression", 1, metric=metric).fit(X[:1], [[1, 2]])
    refits.append([3, 3])
    assert model.predict(X[1:2]).tolist() == [[1, 2]]
    assert model.predict(X[1:2]).tolist() == [3]


def test_writers_take_turns_from_the_first_call_on():
    model, barrier = forest("retrieval"), threading.Barrier(3)

    def learn(start):
        barrier.wait()
        for rows in np.split(np.arange(start, start + 600), [400, 401, 500]):
            model.partial_fit(X[rows], ids=rows)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(learn, [0, 600, 1200]))
    assert model.n_samples_seen_ == 1800
    assert_array_equal(model.get_examples(range(1800)), X[:1800])
    assert_sound(model)


def test_a_tree_is_read_while_it_grows():
    tree = BoundaryTree(8)
    tree.insert(X[:1], Y[:1])

    def ask():
        nodes, distances = tree.query(X[-9:])
        assert_array_equal(distances, np.linalg.norm(tree.points[nodes] - 1.0 * X[-9:], axis=1))

    with meanwhile(ask, ask) as wait:
        for rows in np.array_split(np.arange(1, 2000), 30):
            tree.insert(X[rows], Y[rows])
            wait()


def test_readers_do_not_wait_for_each_other():
    def metric(a, b):
        if barrier is not None:
            barrier.wait(200)
        return 1

    barrier = None
    model = forest("regression", 1, metric=metric).fit(X[:1], [4])
    barrier = threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(model.predict, [X[1:2]] * 2)) == [4, 4]


@needs_fork
@pytest.mark.unsanitized
def test_a_child_forked_after_threads_answers_and_learns_alike(task):
    model = forest(task, 8, n_jobs=2).fit(X[:1500], Y[:1500])
    expected = frozen(answers(model, X))
    assert in_child(lambda: frozen(answers(model, X))) == expected
    assert in_child(lambda: snapshot(model.partial_fit(X, Y))) == snapshot(model.partial_fit(X, Y))


@needs_fork
@pytest.mark.unsanitized
def test_a_child_forked_beside_a_writer_and_a_reader_has_a_whole_model():
    model = forest("retrieval", 3, n_jobs=2).fit(X[:100])

    def churn():
        model.partial_fit(X[100:400], ids=range(100, 400))
        model.forget(range(100, 400))

    def use():
        assert_sound(model)
        return len(model.partial_fit(X[-1:], ids=["child"]).example_ids_)

    with meanwhile(churn, lambda: model.kneighbors(X[:200])) as wait:
        for _ in range(4):
            wait()
            assert in_child(use) in (101, 401)


@needs_fork
@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_data_loader_worker():
    from torch.utils.data import DataLoader

    model = forest("classification", 8, n_jobs=2).fit(X[:1500], Y[:1500])
    expected = model.predict_proba(X)
    loader = DataLoader(
        [X, X],
        batch_size=None,
        collate_fn=model.predict_proba,
        num_workers=1,
        multiprocessing_context="fork",
        timeout=200,
    )
    assert_array_equal(list(loader), [expected] * 2)
