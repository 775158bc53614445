"""The stored rows behind answers, and the nearest rows."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.spatial.distance import cdist

from tests.models.cases import classifier, data, fitted, orders, other, regressor, unfitted
from tests.reference import reasons as reference


def changed(task, how):
    X, y = data(task, 400, noise=0.5)
    weights = np.random.default_rng(0).lognormal(size=400) if "weights" in how else np.ones(400)
    model = unfitted(task, drift="drift" in how).fit(X[:300], y[:300], weights[:300])
    if "more" in how:
        model.partial_fit(X[300:], y[300:], sample_weight=weights[300:])
    if "forget" in how:
        model.forget(range(0, 400, 7))
    return model


@pytest.mark.parametrize(
    "how", ["fit", "more", "forget", "weights, more and forget", "drift, more and forget"]
)
def test_the_voters_give_the_vote_again(task, how):
    model, (X, _) = changed(task, how), data(task, 6, 1)
    why = model.explain(X)
    frame, votes = why.to_frame(2), np.einsum("rt,rt...->r...", why.weights, why.votes)
    for row in range(len(X)):
        voters, expected = why.voters(row), reference.voters(model, X[[row]])
        assert list(voters) == ["id", "label", "weight", "distance"]
        assert voters.set_index("id")["weight"].to_dict() == pytest.approx(expected, rel=1e-4)
        assert voters["weight"].sum() == pytest.approx(1)
        assert_frame_equal(voters, voters.sort_values(["weight", "distance"], ascending=[0, 1]))
        labels = np.array(voters["label"].tolist())
        assert_array_equal(labels, model.get_labels(voters["id"]))
        counted = labels == why.answers[row] if task == "classes" else labels
        assert_allclose(voters["weight"] @ counted, votes[row], rtol=1e-3, atol=1e-7)
        points = model.transform(model.get_examples(voters["id"]))
        assert_allclose(voters["distance"], cdist(model.transform(X[[row]]), points)[0])

        is_against = (labels != why.answers[row]).reshape(len(labels), -1).any(axis=1)
        is_against &= task in ("classes", "tags")
        shown = pd.concat([voters[~is_against][:2], voters[is_against][:2]])
        own = frame[frame["row"] == row]
        assert_array_equal(own[["id", "weight", "distance"]], shown[["id", "weight", "distance"]])
        if task == "classes":
            assert_allclose(own["cases_for"] / own["cases"], votes[row])


def test_sure_answers_show_cases_that_agree():
    X, y = data("classes", 3000, noise=0.6)
    model = classifier().fit(X[500:], y[500:])
    frame = model.explain(X[:500][model.predict_proba(X[:500]).max(axis=1) > 0.8]).to_frame()
    assert (frame.groupby("row")["side"].first() == "for").all()
    assert (frame["side"][frame.groupby("row")["weight"].idxmax()] == "for").mean() > 0.8


def test_huge_cells_show_exact_weights_and_list_everyone():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    X[:, 0] += 20 * np.sign(X[:, 0])
    why = classifier().fit(X, X[:, 0] > 0).explain([[21.0, 0.0]])
    voters, frame = why.voters(0).set_index("id"), why.to_frame()
    assert len(voters) > 2000
    assert voters["weight"].sum() == pytest.approx(1)
    assert_array_equal(frame["weight"], voters["weight"][frame["id"]])
    assert_array_equal(frame["weight"], voters["weight"][:3])


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("n", [3, 5])
def test_large_cells_list_the_weightiest_in_any_batch(drift, n):
    X = np.random.default_rng(0).normal(size=(1800, 2))
    y = (X[:, 0] > 0) ^ (np.arange(1800) % 97 == 0)
    model = classifier(drift=drift).fit(X[300:], y[300:])
    model.forget(range(0, 1500, 50))
    why = model.explain(X[:300])
    frame = why.to_frame(n)
    assert why.cases.max() > 128 or drift
    for row in range(0, 300, 20):
        own, voters = frame[frame["row"] == row], why.voters(row)
        best = voters.groupby(voters["label"] == why.answers[row]).head(n)
        assert sorted(own["id"]) == sorted(best["id"])
        alone = model.explain(X[[row]]).to_frame(n)
        assert_array_equal(own[["id", "weight"]], alone[["id", "weight"]])


def test_a_changed_frame_leaves_the_explanation_as_it_was():
    why = fitted("classes").explain(data("classes", 5, 1)[0])
    expected, changed = why.to_frame().copy(), why.to_frame()
    changed.loc[:, ["weight", "id"]] = 0
    assert_frame_equal(why.to_frame(), expected)


def test_the_sources_make_the_answer(task):
    model, (X, _) = fitted(task, 400, 0.5), data(task, 20, 1)
    sources = model.explain(X).sources
    assert_allclose(sources["vote_weight"] + sources["networks_weight"], 1)
    assert sources["networks_weight"].min() > 0
    assert_array_equal(sources["answer"].tolist(), model.predict(X))
    vote, networks = (np.array(sources[name].tolist()) for name in ("vote", "networks"))
    if task == "classes":
        assert_allclose(sources["probability"], model.predict_proba(X).max(axis=1))
        assert (vote == sources["answer"])[sources["vote_probability"] > 0.5].all()
        assert (networks == sources["answer"])[sources["networks_probability"] > 0.5].all()
        assert (sources["vote_probability"] != sources["networks_probability"]).all()
    elif task != "tags":
        blend = (
            vote.T * sources["vote_weight"].array + networks.T * sources["networks_weight"].array
        )
        assert_allclose(blend.T, model.predict(X), rtol=1e-5)


def test_without_networks_the_vote_has_all_the_say():
    sources = fitted("classes", 40).explain(data("classes", 5, 1)[0]).sources
    assert (sources["vote_weight"] == 1).all()
    assert (sources["vote"] == sources["answer"]).all()
    assert sources[["networks", "networks_probability"]].isna().all(axis=None)


def test_the_networks_have_no_say_in_a_class_that_is_new_to_them():
    X = data("classes", 5, 1)[0]
    sources = fitted("classes").partial_fit(X, ["new"] * 5).explain(X[:1]).sources.iloc[0]
    assert sources["answer"] == sources["vote"] == "new" != sources["networks"]
    assert sources["networks_weight"] == sources["networks_probability"] == 0


def test_a_correction_is_the_whole_reason(task):
    model, (X, y) = fitted(task), data(task, 3, 1)
    why = model.correct(X[1:2], other(task, y)[1:2], ids=["fix"]).explain(X)
    assert why.voters(1)[["id", "weight"]].to_numpy().tolist() == [["fix", 1]]
    assert why.to_frame()["row"].is_monotonic_increasing
    assert why.sources["corrected"].tolist() == [False, True, False]
    assert why.sources.loc[1, ["vote_weight", "networks_weight"]].tolist() == [0, 0]
    assert not why.contributions.loc[1].to_numpy().any()
    expected = why.answers[1] if task in ("numbers", "outputs") else 1
    assert_allclose(why.base.reshape(3, -1)[1], expected, rtol=1e-5)


CHANGES = {
    "learn": lambda model, X, y: model.partial_fit(X[:30], y[:30]),
    "learn much": lambda model, X, y: model.partial_fit(X, y),
    "correct": lambda model, X, y: model.correct(X[:9], y[:9]),
    "calibrate": lambda model, X, y: model.calibrate(X, y),
    "rebuild": lambda model, X, y: model.partial_fit(X[:30], y[:30]).rebuild(),
    "refit": lambda model, X, y: model.fit(X, y),
    "weigh": lambda model, X, y: model.set_params(class_weight={"ash": 9}),
    "overwrite X": lambda model, X, y: X.fill(0),
}


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_what_is_read_later_is_of_the_model_that_answered(change, count):
    model, (X, y) = fitted("classes"), data("classes", 300, 1)
    early, late = model.explain(X[:count]), model.explain(X[:count])
    reads = (lambda x: x.to_frame(4), lambda x: x.voters(-1), lambda x: x.contributions)
    expected = [read(early) for read in (*reads, lambda x: x.sources)]
    change(model, X, other("classes", y))
    for found, frame in zip([*(read(late) for read in reads), late.sources], expected, strict=True):
        assert_frame_equal(found, frame)


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("rebuilds", [False, True])
def test_what_is_read_later_leaves_out_forgotten_rows(count, rebuilds):
    model, (X, y) = fitted("orders"), orders(count, 1)
    early, late = model.explain(X), model.explain(X)
    voters, frame = early.voters(0), early.to_frame()
    gone = [*voters["id"][:2], early.background_ids[0]]
    (model.rebuild() if rebuilds else model).forget(gone)
    model.partial_fit(X[:1], y[:1], ids=gone[:1])
    for found, whole in ((late.voters(0), voters), (late.to_frame(), frame)):
        assert_frame_equal(found, whole[~whole["id"].isin(gone)].reset_index(drop=True))
    assert set(late.background_ids) == set(early.background_ids) - set(gone)
    assert_frame_equal(late.contributions, early.contributions)


@pytest.mark.parametrize("count", [1, 100])
def test_what_is_read_later_leaves_out_relabeled_rows(task, count):
    model, (X, _) = fitted(task), data(task, count, 1)
    voters, late = model.explain(X).voters(0), model.explain(X)
    mended = voters["id"][:2].tolist()
    model.relabel(mended, other(task, model.get_labels(mended)))
    assert_frame_equal(late.voters(0), voters[2:].reset_index(drop=True))


def test_a_pickle_holds_its_cases_and_no_other_row():
    model, (X, _), (rows, _) = fitted("orders"), orders(1, 1), orders(200)
    why = model.explain(X)
    held = pickle.dumps(why)
    assert_frame_equal(pickle.loads(held).to_frame(), why.to_frame())
    assert_frame_equal(pickle.loads(held).sources, why.sources)
    assert sum(note.encode() in held for note in rows["note"]) <= 20
    with pytest.raises(ValueError, match="copy of an explanation has no model"):
        pickle.loads(held).voters(0)
    assert_frame_equal(why.contributions, copy.deepcopy(why).contributions)
    assert_frame_equal(copy.copy(why).voters(0), why.voters(0))


def test_a_row_out_of_range_is_refused():
    with pytest.raises(ValueError, match="row must be"):
        fitted("classes").explain(np.zeros((2, 4))).voters(2)


@pytest.mark.parametrize("among", [None, [*range(0, 200, 3), 3, 999]])
@pytest.mark.parametrize("count", [1, 300])
def test_neighbors_are_exact(count, among):
    model, (X, _) = fitted("numbers"), data("numbers", count, 1)
    model.forget([0, 6, 7])
    ids = np.intersect1d(model.example_ids_, model.example_ids_ if among is None else among)
    table = cdist(model.transform(X), model.transform(model.get_examples(ids)))
    distances, found = model.kneighbors(X, 7, among=among)
    assert_array_equal(found, ids[np.argsort(table, kind="stable")[:, :7]])
    assert_allclose(distances, np.sort(table)[:, :7])


def test_neighbors_never_come_from_elsewhere():
    X, y = data("numbers", 30)
    model = regressor().fit(X, y, ids=[f"r{i}" for i in range(30)])
    assert set(model.kneighbors(X, 2, among={"r4", "r9"})[1].ravel()) == {"r4", "r9"}
    for among, count in (([], "0 stored rows"), (["r1", "r1", "gone"], "1 stored row")):
        with pytest.raises(ValueError, match=f"n_neighbors is 2, but among names {count}"):
            model.kneighbors(X, 2, among=among)
    with pytest.raises(ValueError, match="n_neighbors is 31, but the model has 30 stored rows"):
        model.kneighbors(X, 31)
