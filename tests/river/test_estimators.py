import pickle
import subprocess
import sys

import numpy as np
import pytest
from river import checks, compose, datasets, dummy, evaluate, metrics, preprocessing, stats

import hedgerow
from hedgerow.river import Classifier, Regressor

SMALL = {"n_estimators": 6, "n_views": 1}


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_rivers_own_checks(kind):
    model = kind(**SMALL)
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_answers_before_any_row():
    model = Classifier()
    model.learn_one({}, "nothing to go by")
    assert (model.predict_one({"a": 1}), model.predict_proba_one({"a": 1})) == (None, {})
    assert Regressor().predict_one({"a": 1}) == 0


def test_it_answers_as_the_model_does():
    ours = Classifier(3, **SMALL)
    model = hedgerow.HedgerowClassifier(**SMALL, drift=True, random_state=3)
    for step, (x, y) in enumerate(datasets.ImageSegments().take(150)):
        row = dict(sorted(x.items()))
        if step:
            assert ours.predict_one(x) == model.predict(row)[0]
            assert [*ours.predict_proba_one(x).values()] == model.predict_proba(row)[0].tolist()
        ours.learn_one(x, y)
        model.partial_fit(row, [y])


@pytest.mark.parametrize("labels", [(False, True), (7, -1), ("no", "yes, indeed")])
def test_labels_keep_their_type(labels):
    model = Classifier(0, **SMALL)
    for step in range(20):
        model.learn_one({"x": step % 2}, labels[step % 2])
    answers = model.predict_one({"x": 0}), model.predict_one({"x": 1})
    assert repr(answers) == repr(labels)
    assert repr(sorted(model.predict_proba_one({"x": 0}))) == repr(sorted(labels))


def test_keys_of_any_kind_come_and_go():
    model, rng = Classifier(0, **SMALL), np.random.default_rng(0)
    for step in range(400):
        y = int(rng.integers(2))
        early = {"old": y + rng.random() / 2, 3: rng.random()}
        model.learn_one(early if step < 30 else {("new", 1): ["off", "on"][y], 3: rng.random()}, y)
    model = pickle.loads(pickle.dumps(model))
    assert [model.predict_one({("new", 1): x, "unseen": 5}) for x in ("off", "on")] == [0, 1]
    assert model.predict_one({}) in (0, 1)
    assert list(model.model.encoder_.columns_) == [3, "old", "('new', 1)"]


def test_a_bad_row_is_refused_and_leaves_no_trace():
    model = Regressor(0, **SMALL)
    with pytest.raises(ValueError, match="NaN"):
        model.learn_one({"a": 1}, float("nan"))
    assert model.predict_one({"a": 1}) == 0
    model.learn_one({"a": 1}, 5)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="column 'a'"):
        model.learn_one({"a": "much", "b": 2}, 6)
    assert pickle.dumps(model) == before


def test_pipelines_and_progressive_validation():
    classifier = preprocessing.StandardScaler() | Classifier(0)
    score = evaluate.progressive_val_score(datasets.Phishing(), classifier, metrics.ROCAUC())
    assert score.get() > 0.9
    regressor = compose.Discard("ordinal_date") | Regressor(0, **SMALL)
    ours, mean = (
        evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE()).get()
        for model in (regressor, dummy.StatisticRegressor(stats.Mean()))
    )
    assert ours < mean / 2


def test_without_river_the_message_says_what_to_install():
    code = "import sys; sys.modules['river'] = None; import hedgerow.river"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[river]"' in done.stderr


@pytest.mark.parametrize("steps", [3, 200])
def test_a_key_in_another_case_or_spacing_is_the_same_key(steps):
    model, rng = Regressor(0, **SMALL), np.random.default_rng(0)
    for a, b in rng.random((steps, 2)).tolist():
        model.learn_one({"wind speed": a, "noise": b}, 10 * a)
    for a in (0.1, 0.9):
        expected = model.predict_one({"wind speed": a, "noise": 0.5})
        assert model.predict_one({"Wind_Speed": a, "noise": 0.5}) == expected
    model.learn_one({"Wind_Speed": 0.5, "NOISE": 0.25}, 5)
    stored = model.model.get_examples([steps])
    assert stored.to_dict("records") == [{"noise": 0.25, "wind speed": 0.5}]
