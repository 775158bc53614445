"""forget, relabel and rebuild."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow
from tests.forest.cases import blobs
from tests.forest.compare import answers, assert_sound, forest, refused, snapshot

X, Y = blobs(120)
NAMES = np.array([f"person-{i:03}" for i in range(120)])


def test_forgetting_a_root_an_inner_node_and_everything(task, tmp_path):
    model, path = forest(task, max_children=4).fit(X, Y, ids=NAMES), tmp_path / "model"
    tree, gone = model.estimators_[0], []
    for pick in (lambda: tree.ids[0], lambda: tree.ids[tree.parent.max()]):
        gone.append(pick())
        row = X[gone[-1] == NAMES].tobytes()
        model.save(path)
        assert row in path.read_bytes()
        assert model.forget(gone) == 1
        model.save(path)
        for saved in (path.read_bytes(), pickle.dumps(model)):
            assert row not in saved
            assert gone[-1].encode() not in saved
        assert_sound(model)
        assert not set(gone) & {*model.example_ids_, *model.explain(X).ids.ravel()}
        if task == "retrieval":
            for found in model.kneighbors(X[:5], 120 - len(gone))[1]:
                assert set(found) == set(NAMES) - set(gone)

    assert len(model.example_ids_) == model.forget(NAMES)
    model.rebuild().save(path)
    assert b"person" not in path.read_bytes()
    for empty in (model, hedgerow.load(path)):
        assert len(empty.example_ids_) == len(empty.estimators_[0]) == 0
        with refused(empty, "empty"):
            answers(empty, X)
        empty.partial_fit(X, Y, ids=NAMES)
        assert_sound(empty)
        assert [tree.ids[0] for tree in empty.estimators_] == NAMES[:5].tolist()
        assert len(empty.example_ids_) == 120 or task != "retrieval"


def test_forget_counts_each_stored_example_once(task):
    model = forest(task).fit(X, Y)
    a, b = model.example_ids_[-2:]
    before = snapshot(model)
    assert model.forget([]) == model.forget([1000, "nobody"]) == model.forget(str(a)) == 0
    assert snapshot(model) == before
    assert model.forget([a, a, 1000]) == model.forget({b}) == 1
    assert model.forget(a) == 0
    for bad in ([-1], [0.0], b"\1\2", [True], None):
        with refused(model, "ids must be"):
            model.forget(bad)


def test_forgetting_one_of_identical_rows_leaves_the_others():
    model = forest("retrieval", shuffle=False).fit(np.repeat(X[:10], 3, axis=0))
    model.forget([0, 13, 27, 28])
    distances, ids = model.kneighbors(X[[0, 4, 9]], 2)
    assert ids[:2].tolist() == [[1, 2], [12, 14]]
    assert (ids[2, 0], distances[2, 0]) == (29, 0)
    assert distances[2, 1] > 0


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_relabel_changes_the_answer_in_every_tree(task):
    model = forest(task).fit(X, Y)
    for name in model.example_ids_[::9]:
        assert model.relabel([name], [-5]).predict(X[[name]]) == -5
        sizes = [len(tree) for tree in model.estimators_]
        model.relabel(name, -5)
        assert [len(tree) for tree in model.estimators_] == sizes
    why = model.explain(X)
    assert (why.labels[why.ids == name] == -5).all()
    assert model.n_samples_seen_ == 120
    assert_sound(model)


def test_relabel_takes_one_target_for_all():
    classifier = forest("classification").fit(X, Y.astype(str))
    ids = classifier.example_ids_[:2]
    assert classifier.relabel(ids, "other").predict(X[ids]).tolist() == ["other"] * 2
    regressor = forest("regression", tolerance=0).fit(X, X[:, :2])
    assert regressor.relabel([3, 4], [8, 9]).predict(X[3:5]).tolist() == [[8, 9]] * 2


def test_a_refused_relabel_corrects_none():
    model = forest("classification").fit(X, Y)
    name = model.example_ids_[0]
    with refused(model, "no stored example has the id 1000"):
        model.relabel([name, 1000], [7, 7])
    with refused(model, "1 rows, got 2"):
        model.relabel([name], [7, 8])
    with refused(model, "in order"):
        model.relabel({name}, [7])


def test_rebuild_shuffles_the_stored_examples_and_keeps_their_names(task):
    model = forest(task).partial_fit(X, Y, ids=NAMES)
    model.metadata_["note"] = 1
    before = model.example_ids_.tolist()
    after = model.rebuild().example_ids_.tolist()
    assert set(after) <= set(before)
    assert after != sorted(after)
    assert len(after) == 120 or task != "retrieval"
    assert_array_equal(model.get_examples(after), X[np.searchsorted(NAMES, after)])
    assert (model.n_samples_seen_, model.metadata_) == (120, {"note": 1})
    assert_sound(model)


@pytest.mark.parametrize("stop", [1, 4, 5, 400])
@pytest.mark.parametrize(("dtype", "metric"), [("int8", "manhattan"), ("float32", "cosine")])
def test_saving_loading_and_going_on_equals_never_stopping(task, dtype, metric, stop, tmp_path):
    rows, y = blobs(800, 70, dtype, classes=8)
    rows[500:600] = rows[:100]
    y = np.minimum(y, np.arange(800) // 70 + 3)
    options = {} if task == "retrieval" else {"max_nodes": 150, "replay": 30}
    steady = forest(task, metric=metric, **options).fit(rows[:stop], y[:stop])
    steady.save(tmp_path / "model")
    resumed = hedgerow.load(tmp_path / "model")
    for model in (steady, resumed):
        model.partial_fit(rows[stop:700], y[stop:700])
        model.forget(range(0, 800, 7))
        model.partial_fit(rows[700:] / 2, y[700:])
    assert snapshot(resumed) == snapshot(steady)
    assert snapshot(resumed.rebuild()) == snapshot(steady.rebuild())
