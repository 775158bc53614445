"""One row is one vote, a correction is for its row, and what is new counts soon."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hedgerow
from hedgerow.models import _background
from tests.models.cases import (
    answers,
    classifier,
    data,
    fitted,
    messages,
    other,
    snapshot,
    unfitted,
)


@pytest.mark.parametrize("drift", [False, True])
def test_a_wrong_label_costs_what_it_would_in_fit(task, drift):
    (X, y), test = data(task, 1200, noise=0), data(task, 2000, 1, noise=0)
    wrong = np.arange(1000, 1200, 20)
    y[wrong] = (
        np.roll(y[wrong], 1, axis=0) if task in ("numbers", "outputs") else other(task, y[wrong])
    )

    def cost(seed):
        online, whole = (unfitted(task, drift=drift, random_state=seed) for _ in range(2))
        online.fit(X[:1000], y[:1000]).partial_fit(X[1000:], y[1000:])
        return whole.fit(X, y).score(*test) - online.score(*test)

    # Two standard errors of the difference between two scores near 0.97 on 2,000 rows. With drift,
    # which of so few trees are trusted moves one seed's score by as much again.
    assert np.mean([cost(seed) for seed in range(5 if drift else 1)]) < 0.011


def test_a_wrong_label_does_not_capture_a_tree_of_two_nodes():
    X = np.random.default_rng(0).normal(size=(1000, 2)) + np.repeat([[0], [20]], 500, axis=0)
    model = classifier().fit(X, X[:, 0] > 10).partial_fit(X[:3] + 0.01, [True] * 3)
    assert model.score(X[3:], X[3:, 0] > 10) > 0.99


def shops(count, names, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"shop": rng.choice(names, count), "amount": rng.normal(size=count)})
    return X, X["shop"].isin(["b", "new"]).to_numpy()


def test_a_correction_holds_for_its_own_id_and_spares_equal_rows():
    X, y = shops(600, ["a", "b"])
    X = X.assign(amount=X["amount"] > 0, order_id=[f"N{i}" for i in range(600)])
    model = classifier().fit(X[:500], y[:500]).correct(X[500:510], ~y[500:510])
    for each in (model, copy.deepcopy(model).rebuild()):
        assert_array_equal(each.predict(X[500:]), np.r_[~y[500:510], y[510:]])


def test_a_correction_without_its_id_holds_for_any():
    X, y = shops(300, ["a", "b"])
    X["order_id"] = [f"N{i}" for i in range(300)]
    model = classifier(encoder=hedgerow.TableEncoder(ignore="order_id")).fit(X, y)
    model.correct(X[:1].drop(columns="order_id"), ~y[:1])
    assert model.predict(X[:1].assign(order_id="other")) != y[:1]


def test_a_correction_stops_spreading_where_a_later_row_speaks_against_it():
    model, row = fitted("classes"), np.array([[2.0, 2, 0, 0]])
    near = row + 0.01 * np.eye(1, 4)
    assert model.correct(row, ["ash"]).predict(near) == ["ash"]
    model.partial_fit(near, ["yew"], ids=["against"])
    assert model.predict(np.r_[row, near]).tolist() == ["ash", "yew"]
    model.forget("against")
    assert model.predict(near) == ["ash"]


def test_a_correction_of_an_unknown_category_is_not_for_the_other_unknown_ones():
    model = classifier().fit(*shops(300, ["a", "b"]))
    X = pd.DataFrame({"shop": ["kiosk", "stall"], "amount": 0.0})
    before = model.predict(X)
    assert model.correct(X[:1], ~before[:1]).predict(X).tolist() == [not before[0], before[1]]


def test_a_relabeled_row_yields_to_equal_rows_until_they_go():
    X, y = shops(200, ["a", "b"])
    X = X[["shop"]]
    first, *equal = np.flatnonzero(y)
    model = classifier().fit(X, y).relabel([first], [False])
    assert (model.get_labels([first]), model.predict(X.iloc[[first]])) == ([False], [True])
    model.forget(equal)
    assert model.predict(X.iloc[[first]]) == [False]


def test_texts_of_unknown_words_are_apart():
    model = classifier().fit(*messages(200))
    texts = ["purple elephant", "jukebox quiz", "где офис"]
    assert len(np.unique(model.transform(texts), axis=0)) == 3
    model.correct(texts[:1], ["zoo"])
    assert (model.predict(texts) == "zoo").tolist() == [True, False, False]


def in_batches(model, X, y):
    for begin in range(0, len(y), 10):
        model.partial_fit(X[begin : begin + 10], y[begin : begin + 10])
    return model


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("old", [["a", "b"], ["a"]])
def test_a_new_category_counts_after_some_dozens_of_rows(old, drift):
    model = classifier(drift=drift).fit(*shops(1500, old))
    in_batches(model, *shops(80, ["new", "newer"], 1))
    assert model.score(*shops(200, ["new", "newer"], 2)) > 0.95


def test_a_new_key_counts_after_some_dozens_of_rows():
    rng = np.random.default_rng(0)
    rows = [{"old": x, "new": z} for x, z in rng.normal(size=(1500, 2)).tolist()]
    y = np.array([row["new"] > 0 for row in rows])
    model = classifier().fit([{"old": row["old"]} for row in rows[:1200]], y[:1200])
    assert in_batches(model, rows[1200:1300], y[1200:1300]).score(rows[1300:], y[1300:]) > 0.8


def test_a_new_word_counts_after_some_dozens_of_rows():
    texts, topics = messages(1200)
    model = classifier().fit(texts[:1000], topics[:1000])
    new = [f"{text} {'walrus' if i % 2 else 'heron'}" for i, text in enumerate(texts[1000:])]
    y = np.where(np.arange(200) % 2, "card", "login")
    assert in_batches(model, new[:120], y[:120]).score(new[120:], y[120:]) > 0.8


def test_new_categories_that_decide_nothing_cause_no_rebuild():
    X, _ = shops(1400, ["a", "b"])
    X.loc[1200:, "shop"] = np.repeat(["c", "d", "e", "f"], 50)
    y = X["amount"] + np.random.default_rng(1).normal(size=1400) > 0
    model = classifier().fit(X[:1200], y[:1200])
    before = model.transform(X)
    assert_array_equal(in_batches(model, X[1200:], y[1200:]).transform(X), before)


@pytest.mark.threads
@pytest.mark.parametrize("edit", [None, "forget", "relabel"])
def test_a_rebuild_beside_the_stream_gives_one_result(task, edit, monkeypatch, tmp_path):
    monkeypatch.setattr(_background, "FEWEST_ROWS", 100)
    (X, y), found = data(task, 500, 1), []
    for is_saved in (False, True):
        model, views = fitted(task), []
        for begin in range(0, 320, 4):
            model.partial_fit(X[begin : begin + 4], y[begin : begin + 4])
            views.append(model.transform(X[:9]).tobytes())
            if begin == 120 and is_saved:
                model.save(tmp_path / "model")
                model = hedgerow.load(tmp_path / "model")
            if begin == 160 and edit:
                model.forget([3]) if edit == "forget" else model.relabel([3], y[:1])
        # It began at 280 rows, and took over 200 later or at the edit.
        assert views.count(views[0]) == (41 if edit else 69)
        assert len(model.example_ids_) == 520 - (edit == "forget")
        found.append((snapshot(model), answers(model, X).tobytes()))
    assert found[0] == found[1]


def test_many_small_forgets_give_their_memory_back(task):
    model, (X, y) = fitted(task, 1500, 0.4), data(task, 1500, noise=0.4)
    before = model.nbytes_
    for begin in range(0, 1400, 100):
        model.forget(range(begin, begin + 100))
    assert model.nbytes_ < 0.7 * before
    assert_array_equal(model.get_labels(model.example_ids_), y[1400:])
    assert_array_equal(answers(copy.deepcopy(model), X), answers(model, X))


def test_a_few_texts_of_a_new_class_answer_their_paraphrases():
    messages = pd.read_csv(Path(__file__).parents[2] / "examples" / "messages.csv")
    taught = ["I want to apply for a job", "do you have open positions", "where do I send my CV"]
    taught += ["is there a job in your warehouse", "any vacancies for electricians"]
    asked = ["can I apply for a job with you", "do you have any jobs open", "can I send you my CV"]
    asked += ["I would like to apply for a job", "any vacancies for plumbers", "open positions?"]
    model = hedgerow.HedgerowClassifier(random_state=0).fit(
        list(messages["text"]), messages["intent"]
    )
    model.partial_fit(taught, ["jobs"] * 5)
    assert set(model.predict(taught)) == {"jobs"}
    assert np.sum(model.predict(asked) == "jobs") >= 5
    assert np.mean(model.predict(list(messages["text"])) == "jobs") < 0.01


def test_a_mistyped_label_that_is_a_new_class_gets_only_its_own_place():
    X = np.random.default_rng(0).normal(size=(3000, 2)) + np.tile([[0], [20]], (1500, 1))
    y = np.where(X[:, 0] > 10, "high", "low")
    model = classifier().fit(X[:1000], y[:1000]).partial_fit(X[1000:1002], ["Low", "hgih"])
    assert model.score(X[1002:], y[1002:]) > 0.99
