"""The native predictor gives what its parts do, one row at a time."""

from dataclasses import replace

import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import TableEncoder
from hedgerow._core.counting import VotingRule
from hedgerow.models._trees import plain_rule
from tests.models import cases
from tests.reference import calibration
from tests.serving.cases import fitted, table, values


def assert_as_the_reference(model, X):
    query = model._ask(X)
    predictor, expected = query.now.predictor, {}
    raw = predictor.raw(query.inputs, len(X), 1)
    for decision, rows in query.answers().parts:
        is_early = predictor.networks and predictor.lead
        mapping = replace(decision.mapping, lead=0) if is_early else decision.mapping
        rule = VotingRule(*calibration.voting(mapping))
        for row in np.arange(len(X))[rows]:
            means, _, distances = predictor.forest.means(None, query.points()[row], 1, rule, 1)
            own = predictor.units.restore(means[0]), raw[row], distances[0]
            expected[row] = calibration.values(decision.mapping, *own)
            if is_early:
                winner = list(model.classes_).index(model.predict(X[row : row + 1])[0])
                expected[row] = calibration.led_by(expected[row], winner)
    assert_allclose(values(model, X), [expected[row] for row in range(len(X))], rtol=1e-9)


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("task", cases.TASKS)
def test_it_matches_the_reference(task, count):
    assert_as_the_reference(fitted(task, count), table(task, 60, seed=1)[0])


def test_two_classes_and_those_that_came_or_went():
    X, y = cases.data("classes", 300)
    model = cases.classifier(class_weight={"ash": 3}).fit(X, np.where(y == "ash", y, "elm"))
    assert_as_the_reference(model, X[:30])
    assert_as_the_reference(model.partial_fit(X[:2] + 0.5, ["box", "yew"]), X[:30])
    model.forget(np.flatnonzero(y != "ash"))
    assert_as_the_reference(model, X[:30])


def test_a_loss_with_an_exponential_link():
    X, _ = cases.data("numbers", 300)
    model = cases.regressor(loss="poisson").fit(
        X, np.random.default_rng(0).poisson(np.exp(X[:, 0]))
    )
    assert_as_the_reference(model, X[:30])


@pytest.mark.threads
def test_answers_depend_on_no_batch_form_or_thread():
    X, y = table("classes", 5000)
    X = X[["a", "b", "town", "when"]]
    model = cases.classifier().fit(X[:300], y[:300])
    expected = model.predict_proba(X)
    assert_array_equal(model.set_params(n_jobs=3).predict_proba(X), expected)
    assert_array_equal(model.predict(X), model.classes_[expected.argmax(axis=1)])
    assert_array_equal(model.predict_proba(model._learner.current.read(X, "")), expected)
    for row in (0, 47, 48, 4999):
        assert_array_equal(model.predict_proba(X[row : row + 1])[0], expected[row])
        assert_array_equal(model.predict_proba(X.iloc[row].to_dict())[0], expected[row])


def test_an_early_vote_beside_the_networks_is_never_overturned():
    X, y = cases.data("classes", 3400, noise=1)
    model = cases.classifier(n_estimators=48).fit(X[:400], y[:400])
    every = model.set_params(vote_lead=None).predict_proba(X)
    now = model.set_params(vote_lead="auto")._learner.current
    now.predictor = replace(now.predictor, lead=0.3)
    found, answers = model.predict_proba(X), model.predict(X)
    assert_array_equal(answers, model.classes_[found.argmax(axis=1)])
    is_kept = answers == model.classes_[every.argmax(axis=1)]
    assert 0.8 < is_kept.mean() < 1
    assert_array_equal(found[is_kept], every[is_kept])
    # Elsewhere the winner has drawn level with the class that was ahead, and no further.
    top = np.sort(found[~is_kept])
    assert_allclose(top[:, -1], top[:, -2], rtol=1e-8)
    assert_as_the_reference(model, X[~is_kept][:20])


def test_only_an_early_vote_in_doubt_asks_the_networks():
    X, y = table("classes", 600)
    X["note"] = [f"the {a} one of {b}" for a, b in zip(np.roll(y, 1), X["town"], strict=True)]
    encoder = TableEncoder(categories=["shop"], text=["note"])
    model = cases.classifier(n_estimators=12, encoder=encoder).fit(X[:200], y[:200])
    now = model._learner.current
    predictor = now.predictor = replace(now.predictor, lead=1.0)
    query, sure = model._ask(X), 0
    raw, answers = predictor.raw(query.inputs, len(X), 1), model.predict(X)
    for decision, rows in query.answers().parts:
        labels, factors, floor, lead, _ = calibration.voting(decision.mapping)
        for row in np.arange(len(X))[rows]:
            for trees in (3, 6, 9, 12):
                means, distance = first_trees(predictor.forest, query.points()[row], labels, trees)
                scores = (means + floor) * factors
                winner, margin = scores.argmax(), np.diff(np.sort(scores))[-1]
                if (margin := margin / factors[winner]) >= lead / trees + 0.2:
                    break
            sure += margin >= 0.7
            if margin < 0.7:
                winner = np.argmax(calibration.values(decision.mapping, means, raw[row], distance))
            assert answers[row] == model.classes_[winner]
    assert 0.1 < sure / len(X) < 0.9


def first_trees(forest, point, labels, trees):
    """Their fractions of the vote, and their distance."""
    nodes, distances, weights = forest.ballots(None, point, 1, plain_rule(len(labels)), 1)
    _, sizes, sums = forest.describe(nodes, labels[None].astype(np.int32))
    means = (sums.reshape(-1, len(labels)) / sizes.reshape(-1, 1))[:trees]
    distance = 1 / np.mean((distances[0, :trees] ** 2 + 1) ** -0.5)
    return np.average(means, axis=0, weights=weights[0, :trees]), distance


@pytest.mark.parametrize("form", ["bytes", "floats", "sparse"])
def test_views_that_are_found_only_when_needed_give_the_same_winners(form):
    rng = np.random.default_rng(0)
    y = np.arange(700) % 70
    X = (rng.normal(size=(70, 8))[y] + 0.6 * rng.normal(size=(700, 8))) @ rng.normal(size=(8, 300))
    X = (
        (128 + 8 * X + 3 * rng.normal(size=X.shape))
        .clip(0, 255)
        .astype(np.uint8 if form == "bytes" else np.float32)
    )
    X = scipy.sparse.csr_array(X * (X > 150)) if form == "sparse" else X
    model = cases.classifier(n_estimators=15, n_views=3).fit(X[:350], y[:350])
    now = model._learner.current
    predictor = now.predictor = replace(now.predictor, lead=2.0)
    assert [rule[0] for rule in predictor.forest.rules[:10]] == [0, 0, 0, 1, 1, 1, 2, 2, 2, 0]
    answers = model.predict(X)
    assert_array_equal(answers, model.classes_[model.predict_proba(X).argmax(axis=1)])
    assert_array_equal(answers[-9:], [model.predict(X[[row]])[0] for row in range(691, 700)])


@pytest.mark.parametrize("task", cases.TASKS)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_lone_dict_or_list_gets_its_answer_in_a_batch(task):
    X, y = table(task, 330)
    notes = [f"from {town} to shop {shop}" for town, shop in zip(X["town"], X["shop"], strict=True)]
    X = X[["a", "b", "town"]].assign(note=[None, *notes[1:]][::-1])
    model = cases.unfitted(task, encoder=TableEncoder(text=["note"])).fit(X[:300], y[:300])
    rows = X[300:].to_dict("records")
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict([list(rows[0].values())])
    for has_correction in (False, True):
        if has_correction:
            model.correct(X[300:301], y[5:6])
        for call in (model.predict, getattr(model, "predict_proba", model.predict)):
            expected = call(X[300:])
            assert_array_equal(np.concatenate([call(row) for row in rows]), expected)
            assert_array_equal(np.concatenate([call([list(x.values())]) for x in rows]), expected)
