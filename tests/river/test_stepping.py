"""The short way for one row does exactly what the general one does."""

import copy

import numpy as np
import pytest

from hedgerow import HedgerowClassifier, HedgerowRegressor
from hedgerow.models._stepping import Stepper
from tests.models.test_concurrency import lines_run

SMALL = {"n_estimators": 4, "n_views": 1, "random_state": 0, "n_jobs": 1}


def stream(count):
    rng = np.random.default_rng(0)
    for step in range(count):
        x = {"a": rng.normal(), "b": str(rng.integers(3))} | ({"c": 1.0} if step > 90 else {})
        yield x, int(x["a"] > 0) + 2 * (step > 60)


def contents(model):
    rows = [x for x, _ in stream(40)]
    answers = getattr(model, "predict_proba", model.predict)(rows).tolist()
    ids = model.example_ids_
    kept = ids.tolist(), model.get_labels(ids).tolist(), model.get_examples(ids).to_json()
    return answers, kept, model.n_samples_seen_


@pytest.mark.parametrize("kind", [HedgerowClassifier, HedgerowRegressor])
@pytest.mark.parametrize("drift", [False, True])
def test_steps_give_the_model_of_the_general_way(kind, drift):
    quick, general = (kind(**SMALL, drift=drift, max_rows=120) for _ in range(2))
    stepper, answers = Stepper(), []
    for step, (x, y) in enumerate(stream(200)):
        if step:
            answers.append(stepper.predict(quick, x))
        if step % 7 == 0:
            x["a"] += 1  # What was asked is no longer what is learned.
        if step == 100:
            quick.rebuild()
        stepper.learn(quick, x, y, 1)
    for step, (x, y) in enumerate(stream(200)):
        if step:
            assert general.predict(x)[0] == answers[step - 1]
        if step % 7 == 0:
            x["a"] += 1
        if step == 100:
            general.rebuild()
        general.partial_fit(x, [y])
    assert contents(quick) == contents(general)


def test_a_list_that_changes_in_place_is_read_again():
    model = HedgerowClassifier(**SMALL).fit([{"v": [i, 0]} for i in range(20)], [0, 1] * 10)
    stepper, row = Stepper(), {"v": [1, 1]}
    stepper.predict(model, row)
    row["v"][0] = 7
    stepper.learn(model, row, 1, 1)
    assert model.get_examples([20])["v"][0].tolist() == [7, 1]


def test_ctrl_c_anywhere_learns_all_of_the_row_or_nothing():
    rows, labels = zip(*stream(20), strict=True)
    start, row = HedgerowClassifier(**SMALL).fit(rows, labels), {"a": 0.5, "b": "7"}

    def learn(stop):
        stepper, model = Stepper(), copy.deepcopy(start)
        lines = lines_run(lambda: stepper.learn(model, row, 0, 1), stop)
        stepper.learn(model, row, 1, 1)
        return lines, contents(model)

    (lines, learned), (_, not_learned) = learn(0), learn(1)
    assert learned != not_learned
    outcomes = map(learn, range(2, len(lines) + 1))
    assert [run[-1] for run, found in outcomes if found not in (learned, not_learned)] == []
