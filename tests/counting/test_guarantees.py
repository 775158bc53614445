"""Batches and threads change no result, and a call that fails changes nothing."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hedgerow._core import counting as core
from tests.counting.cases import ask, learn, part, remove, rows, snapshot, voting
from tests.forest.child import in_child, needs_caps, spare_memory, use_up_free_blocks
from tests.forest.test_interrupts import interrupted
from tests.reference.counting import Rule

RULES = [Rule(t % 2, 3 + 4 * t, 1 / (1 + t % 3), 1.0 if t else 0.9, 0.3, t) for t in range(13)]


@pytest.fixture(params=[0, 3], ids=["classes", "numbers"])
def outputs(request):
    return request.param


def inexact_rows(count, outputs):
    """Their sums depend on the order in which they are added."""
    points, targets, weights = rows(count, 32, outputs)
    return points, targets * np.float32(0.3) if outputs else targets, weights * np.float32(0.7)


def grown(examples, threads=1, rules=RULES):
    forest = core.Forest(2, *examples, rules, threads, None)
    forest.group_trees(np.arange(len(rules)) % 3, np.zeros(3))
    return forest


@pytest.mark.threads
def test_threads_change_nothing(outputs):
    examples, found = inexact_rows(2000, outputs), []
    for threads in (1, 2, 5):
        forest = grown(part(examples, slice(1000)), threads)
        learn(forest, part(examples, slice(1000, None)), threads)
        forest = remove(forest, np.arange(0, 2000, 9), threads)
        votes = ask(forest, examples[0], voting(outputs, 3), threads)
        found.append((snapshot(forest, outputs), [array.tobytes() for array in votes]))
    assert found[0] == found[1] == found[2]


def test_rows_are_learned_as_if_one_by_one(outputs):
    examples, found = inexact_rows(620, outputs), []
    for size in (1, 19, 600):
        forest = grown(part(examples, slice(20)))
        for begin in range(20, 620, size):
            learn(forest, part(examples, slice(begin, begin + size)), 1)
        found.append(snapshot(forest, outputs))
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("size", [1, 19, 20, 21, 255, 257, 1025])
def test_an_answer_depends_on_no_other_row(outputs, size):
    examples, fields = inexact_rows(1300, outputs), voting(outputs, 3)
    forest, queries = grown(part(examples, slice(200))), examples[0][200:]
    for some, every in zip(
        ask(forest, queries[-size:], fields), ask(forest, queries, fields), strict=True
    ):
        assert_array_equal(some, every[-size:])


def test_a_restored_forest_answers_and_learns_the_same(outputs):
    examples = inexact_rows(400, outputs)
    forest = grown(part(examples, slice(200)))
    learn(forest, part(examples, slice(200, 300)), 1)
    twin = core.Forest.restore(forest.state(), *part(examples[1:], slice(300)), 2)
    assert snapshot(twin, outputs) == snapshot(forest, outputs)
    for each in (forest, twin):
        learn(each, part(examples, slice(300, None)), 1)
    assert snapshot(twin, outputs) == snapshot(forest, outputs)


def test_a_restored_forest_equals_one_with_empty_slots(outputs):
    examples = inexact_rows(400, outputs)
    forest, gone = grown(part(examples, slice(300))), np.arange(0, 300, 3)
    kept = part(examples[1:], np.delete(np.arange(300), gone))
    twin = core.Forest.restore(remove(forest, gone).state(), *kept, 1)
    assert snapshot(twin, outputs) == snapshot(forest, outputs)
    more = part(examples, slice(300, None))
    learn(forest, more, 1, [1, 2, 4]), learn(twin, more, 1, [0, 1, 2])
    assert snapshot(twin, outputs) == snapshot(forest, outputs)


def assert_rolls_back(outputs, fail):
    examples = rows(100_000, 32, outputs)
    forest, twin = (grown(part(examples, slice(150))) for _ in range(2))
    fail(forest, part(examples, slice(150, None)))
    assert snapshot(forest, outputs) == snapshot(twin, outputs)
    for each in (forest, twin):
        learn(each, part(examples, slice(-300, None)), 1)
    assert snapshot(forest, outputs) == snapshot(twin, outputs)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timers")
@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupted_batch_is_rolled_back(outputs, threads):
    def fail(forest, more):
        more = [np.concatenate([column] * 8) for column in more]
        with interrupted(0.03):
            learn(forest, more, threads, np.arange(0, 150, 4))

    assert_rolls_back(outputs, fail)


@needs_caps
@pytest.mark.unsanitized
def test_a_batch_that_runs_out_of_memory_is_rolled_back(outputs):
    def fail(forest, more):
        more = [np.concatenate([column] * 3) for column in more]
        with spare_memory(36 * 2**20, first=use_up_free_blocks), pytest.raises(MemoryError):
            learn(forest, more, 1)

    in_child(lambda: assert_rolls_back(outputs, fail))


@pytest.mark.parametrize(
    ("column", "value"), [(1, -2e9), (1, 2e9), (2, 0), (2, -1), (2, np.nan), (2, np.inf)]
)
def test_a_bad_row_refuses_its_batch(outputs, column, value):
    forest, more = grown(rows(50, 32, outputs)), rows(9, 32, outputs, seed=1)
    before = snapshot(forest, outputs)
    more[column][-1] = value
    with pytest.raises(ValueError, match="out of range"):
        learn(forest, more, 1)
    assert snapshot(forest, outputs) == before


def test_shapes_that_disagree_are_refused(outputs):
    points, targets, weights = examples = rows(50, 32, outputs)
    forest, rule = grown(examples), core.VotingRule(*voting(outputs))
    uneven = core.VotingRule(np.arange(3), np.ones(2), 0, 0)
    for cause, call in [
        ("disagree", lambda: learn(forest, (points[:, :16], targets, weights))),
        ("disagree", lambda: learn(forest, (points, targets[1:], weights))),
        ("disagree", lambda: learn(forest, (points, rows(50, 32, 3 - outputs)[1], weights))),
        ("16, 32, 48 or 64", lambda: grown((points[:, :30], targets, weights))),
        ("rules", lambda: grown(examples, rules=[Rule(view=2)])),
        ("rules", lambda: grown(examples, rules=[Rule(max_children=64)])),
        ("rules", lambda: grown(examples, rules=[Rule(fade=0)])),
        ("rules", lambda: grown(examples, rules=[])),
        ("no such example", lambda: remove(forest, [50], 1)),
        ("misshapen", lambda: forest.means(None, points, 51, rule, 1)),
        ("does not fit", lambda: forest.means(None, points, 50, uneven, 1)),
        ("no examples", lambda: remove(forest, np.arange(50), 1).means(None, points, 50, rule, 1)),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize("name", ["sizes", "parents", "slots", "cells"])
def test_a_changed_structure_is_refused_or_works(outputs, name):
    examples = rows(12, 32, outputs)
    state, refused = grown(examples, rules=RULES[:2]).state(), 0
    for index in range(len(state[name])):
        for value in (0, 1, 11, 12, 2**31, 2**32 - 1):
            changed = {**state, name: state[name].copy()}
            changed[name][index] = value
            try:
                forest = core.Forest.restore(changed, *examples[1:], 1)
            except ValueError:
                refused += 1
                continue
            learn(forest, examples, 1)
            assert np.isfinite(ask(remove(forest, [1], 1), examples[0], voting(outputs))[1]).all()
    assert refused >= 3 * len(state[name])
