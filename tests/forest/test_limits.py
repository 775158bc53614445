"""The stated limits, and running out of memory."""

import copy

import numpy as np
import pytest

from hedgerow import BoundaryTree
from hedgerow._core.forest import MAX_NODES
from tests.forest.cases import blobs
from tests.forest.child import in_child, needs_caps, spare_memory, use_up_free_blocks
from tests.forest.compare import assert_sound, forest, frozen, snapshot

pytestmark = [pytest.mark.unsanitized, needs_caps]

MB = 2**20
X, Y = blobs(10, 2)


def zeros(*shape):
    """A table that takes no memory."""
    return np.broadcast_to(np.int64(0), shape)


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda: forest("retrieval").fit(zeros(100, 2**24 + 1)), "columns.*16,?777,?216"),
        (lambda: BoundaryTree().insert(zeros(1, 2**31), [0]), "columns.*16,?777,?216"),
        (lambda: forest("retrieval").fit(X).explain(zeros(100, 2**24)), "16777216 features"),
        (lambda: forest("retrieval").fit(np.zeros((1, 2**24 + 1), "u1")), "columns.*16,?777,?216"),
        (lambda: forest("retrieval", 10**9).fit(X), "n_estimators.*10,000"),
        (
            lambda: forest("regression", max_nodes=MAX_NODES + 1).fit(X, Y),
            f"max_nodes.*{MAX_NODES:,}",
        ),
        (lambda: forest("regression").fit(X, zeros(10, 2**24 + 1)), "outputs.*16,?777,?216"),
        (lambda: forest("retrieval").fit(X).kneighbors(X, 2**31 - 1), "n_neighbors.* 10 "),
    ],
)
def test_past_a_limit_the_refusal_is_quick_and_clear(call, match):
    def run():
        with spare_memory(50 * MB), pytest.raises(ValueError, match=match):
            call()

    in_child(run, cpu_seconds=2)


def test_too_many_classes():
    def run():
        model = forest("classification").fit(X, Y)
        before, classes = snapshot(model), np.arange(2**24 + 1, dtype=np.int32)
        with spare_memory(500 * MB), pytest.raises(ValueError, match=r"classes.*16,?777,?216"):
            model.partial_fit(X, Y, classes=classes)
        assert snapshot(model) == before

    in_child(run, cpu_seconds=5)


def test_at_the_limits_a_model_takes_only_what_it_uses():
    def run():
        most, wide = MAX_NODES, np.eye(2, 2**24, dtype=np.uint8)
        with spare_memory(400 * MB):
            model = forest("classification", max_nodes=most, max_children=most, replay=most)
            assert model.fit(X, Y).nbytes_ < MB
            assert forest("classification", 10_000).fit(X, Y).score(X, Y) == 1
            assert forest("classification", 2).fit(wide, [0, 1]).score(wide, [0, 1]) == 1
            model = forest("classification").partial_fit(X, Y, classes=np.arange(10**6))
            assert model.predict(np.tile(X, (100, 1))).shape == (1000,)

    in_child(run, cpu_seconds=10)


ROWS, LABELS = blobs(1500, 500, "uint8", classes=20)
FLOATS = ROWS + 0.5
CALLS = {
    "fit": lambda model: model.fit(FLOATS, LABELS),
    "partial_fit": lambda model: model.partial_fit(FLOATS[500:], LABELS[500:] - 3),
    "forget": lambda model: model.forget(range(0, 500, 3)),
    "rebuild": lambda model: model.rebuild(),
    "explain": lambda model: model.explain(FLOATS),
}


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("task", ["classification", "retrieval"])
def test_running_out_of_memory_leaves_a_consistent_model(task, name, n_jobs):
    start = forest(task, 3, n_jobs=n_jobs).partial_fit(ROWS[:500], LABELS[:500])
    after = copy.deepcopy(start)
    CALLS[name](after)

    def attempt(model, spare):
        try:
            with spare_memory(spare, first=use_up_free_blocks):
                CALLS[name](model)
        except MemoryError:
            return False
        return True

    def run():
        failures = 0
        for spare in (MB // 8 * 3**k // 2**k for k in range(30)):
            model = copy.deepcopy(start)
            if attempt(model, spare):
                break
            failures += 1
            expected, seen = copy.deepcopy(start), model.n_samples_seen_
            if seen > 500:
                expected.partial_fit(FLOATS[500:seen], LABELS[500:seen] - 3)
            assert widened(model) == widened(expected)
            assert_sound(model)
        assert snapshot(model) == snapshot(after)
        return failures

    assert in_child(run) > 0


def widened(model):
    """A call may fail just after widening the stored rows, which changes none of their values."""
    state = model._get_state()
    state["forest"]["rows"] = state["forest"]["rows"].astype(float)
    return frozen(state)
