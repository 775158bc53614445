"""The core's schedule follows the reference."""

import numpy as np
import pytest

from hedgerow._core import stream
from hedgerow.models._rows import RowInfo
from hedgerow.models._schedule import NewValues, Schedule
from tests.reference import schedule as reference


def started(labels):
    schedule, _ = Schedule().after(len(labels), np.array(labels, np.int32))
    return schedule.trained(schedule)


def test_growth_and_new_classes_call_for_rebuilds():
    rng, dues = np.random.default_rng(0), set()
    labels = rng.integers(3, size=300).tolist()
    schedule = started(labels)
    for step in range(150):
        more = rng.integers(3 + step // 40, size=rng.integers(1, 20), dtype=np.int32)
        labels += more.tolist()
        schedule, due = schedule.after(len(more), more)
        assert due == reference.due(labels, schedule.trained_at)
        for is_rounded in (False, True):
            given = labels, schedule.trained_at
            expected = [reference.youth(*given, x, is_rounded) for x in range(max(labels) + 1)]
            assert stream.youth(schedule, is_rounded).tolist() == expected
        dues.add(due)
        schedule = schedule.trained(schedule) if due else schedule
    assert dues == {0, stream.SOON, stream.NOW}


@pytest.mark.parametrize("start", [50, 900])
def test_a_jump_in_the_error_calls_for_a_rebuild(start):
    errors = np.random.default_rng(0).uniform(4, 6, 9000) * np.repeat([1, 4, 1, 1, 1, 5], 1500)
    schedule, changes = started([0] * start), set()
    for error in errors.tolist():
        schedule, due = schedule.after(1, np.zeros(1, np.int32), error, 3000)
        given = schedule.seen, schedule.trained_at, schedule.changed_at
        assert due == reference.due_with_drift(*given, 3000)
        changes.add(schedule.changed_at)
        schedule = schedule.trained(schedule) if due else schedule
    assert changes == {0, reference.last_change(errors[:3000], start), schedule.changed_at}
    assert schedule.changed_at == reference.last_change(errors, start) == start + 7500 - 25


@pytest.mark.parametrize("newest", [False, True])
@pytest.mark.parametrize("size", [0, 12, 100, 400])
def test_the_sample_keeps_corrections_and_rare_classes_first(size, newest):
    rng = np.random.default_rng(size)
    labels, roles = rng.geometric(0.4, 300).astype(np.int32), np.int8(rng.random(300) < 0.03)
    info = RowInfo(labels, None, None, rng.permutation(1000)[:300], roles, None)
    found = np.flatnonzero(stream.choose_sample(info, size, 2**62, newest=newest))
    assert found.tolist() == reference.sample(info, size, 2**62, newest)


@pytest.mark.parametrize("kept", [100, 600, 5000])
def test_a_new_value_matters_once_its_rows_go_wrong(kept):
    rng, seen, found = np.random.default_rng(kept), {}, set()
    values, shifts = NewValues.none(), {"plain": 0, "shifted": 0.8, "wild": 4, None: 0}
    for _ in range(400):
        word, patience = list(shifts)[rng.integers(4)], values.native.patience
        residuals = rng.normal(shifts[word], size=(4, 3))
        values.after([(0, word, np.arange(4))], 99 * residuals, 3.0, kept)  # as if it then failed
        values, matters = values.after([(0, word, np.array([0, 2]))], residuals, 3.0, kept)
        seen[word] = np.vstack([seen.get(word, residuals[:0]), residuals[::2]])
        assert matters == reference.matters(seen[word], 3.0, kept, patience, word is None)
        if matters:
            assert values.native.patience == 1.25 * patience
            seen, found = {}, found | {word}
        elif word == "plain" and rng.random() < 0.2:
            values = NewValues.from_state(values.without([(0, word, None)]).state())
            del seen[word]
    assert "plain" not in found
    assert len(found) > 1
