"""Ids, the stored examples, and the ways to look at them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import Explanation
from tests.forest.cases import blobs
from tests.forest.compare import forest, refused

X, Y = blobs(90)


def test_default_ids_are_positions_in_all_the_input(task):
    model = forest(task).fit(X[:40], Y[:40]).partial_fit(X[40:41], Y[40:41])
    model.forget([3, 40])
    model.partial_fit(X[41:50], Y[41:50], ids=range(41, 50)).rebuild().partial_fit(X[50:], Y[50:])
    assert model.n_samples_seen_ == 90
    assert model.example_ids_.dtype == np.int64
    assert model.example_ids_.max() > 80
    assert_array_equal(model.get_examples(model.example_ids_), X[model.example_ids_])


@pytest.mark.parametrize(
    "ids",
    [
        [2**63 - 1 - i for i in range(90)],
        np.arange(90, dtype=np.uint8) + 100,
        pd.Index([f"row {i}" for i in range(90)]),
        np.array([f"{i:03}" for i in range(90)]),
        pd.Series(range(90), index=range(89, -1, -1)),
        ["", "\0", "\0\0", "\udcff", "日本", "1", 1, "a" * 5000, *range(100, 182)],
    ],
)
def test_ids_come_back_as_given(task, ids):
    model = forest(task).fit(X, Y, ids=ids)
    row = {name: i for i, name in enumerate(ids if isinstance(ids, list) else ids.tolist())}
    stored = model.example_ids_.tolist()
    assert_array_equal(model.get_examples(stored), X[[row[name] for name in stored]])
    by_position = forest(task).fit(X, Y).explain(X).ids
    assert [
        [row[name] for name in r] for r in model.explain(X).ids.tolist()
    ] == by_position.tolist()
    assert len(stored) == 90 or task != "retrieval"


def test_one_id_for_two_stored_rows_is_refused(task):
    model = forest(task).fit(X[:30], Y[:30])
    name = model.example_ids_[0]
    with refused(model, f"row 1 has the id {name}.*different stored row"):
        model.partial_fit(X[30:32], Y[30:32], ids=[500, name])
    model.forget(name)
    model.partial_fit(X[30:32], [7, 8], ids=[500, name])
    assert_array_equal(model.get_examples([name]), X[[31]])


def test_a_default_id_that_is_taken_says_so(task):
    model = forest(task).fit(X[:2], [0, 1], ids=[1, 2])
    with refused(model, "numbered by position"):
        model.partial_fit(X[2:3], [0])


def test_the_same_row_under_its_id_is_stored_once(task):
    model = forest(task).fit(X, Y)
    for _ in range(2):
        model.partial_fit(X, Y, ids=range(90))
    assert len(set(model.example_ids_)) == len(model.example_ids_)
    assert model.n_samples_seen_ == 270


def test_only_the_examples_that_some_tree_keeps_are_stored(task):
    model = forest(task).fit(X, Y)
    assert set(model.example_ids_) == {name for tree in model.estimators_ for name in tree.ids}
    assert (len(model.example_ids_) < 90) == (task != "retrieval")


def test_dropped_rows_take_no_memory():
    rows = np.random.default_rng(0).random((20_000, 100), dtype=np.float32)
    labels = np.arange(len(rows)) % 2
    rows[:, 0] += 100 * labels
    assert forest("classification").fit(rows, labels).nbytes_ < rows.nbytes / 100


def test_get_examples_keeps_the_shape_of_the_ids():
    model = forest("retrieval").fit(X)
    ids = model.kneighbors(X[:4], 3, return_distance=False)
    for given in (ids, ids.tolist(), ids[0], ids[:0], [], range(3), pd.Series([4, 4])):
        assert_array_equal(model.get_examples(given), X[np.array(given, dtype=int)], strict=True)
    for error in (ValueError, KeyError):
        with refused(model, "no stored example has the id '7'", error):
            model.get_examples([7, "7"])


def test_a_path_leads_from_the_root_to_the_example_that_answers(task):
    model = forest(task, max_children=3).fit(X[:80], Y[:80], ids=[f"r{i}" for i in range(80)])
    for x, answers in zip(X[80:], model.explain(X[80:]).ids, strict=True):
        for number, tree in enumerate(model.estimators_):
            path = model.decision_path(x, tree=number).tolist()
            nodes = [tree.ids.tolist().index(name) for name in path]
            assert tree.parent[nodes].tolist() == [-1, *nodes[:-1]]
            assert path[-1] == answers[number]
    assert_array_equal(model.decision_path(X[:1]), model.decision_path(X[0].tolist(), 0))
    with refused(model, "tree must be .* to 4, got 5"):
        model.decision_path(X[0], tree=5)
    with refused(model, "one row, got 2"):
        model.decision_path(X[:2])


@pytest.mark.parametrize(("ids", "nobody"), [(None, -1), ([f"r{i}" for i in range(90)], None)])
def test_a_tree_that_was_not_consulted(ids, nobody):
    why = forest("classification", 6, vote_lead=1).fit(X, Y, ids=ids).explain(X[:2] + 1)
    assert why.ids[:, 1:].tolist() == [[nobody] * 5] * 2
    assert why.weights.tolist() == [[1, 0, 0, 0, 0, 0]] * 2
    assert why.top(2).ids.tolist() == [[name, nobody] for name in why.ids[:, 0]]


@pytest.mark.parametrize("dtype", [np.int64, object])
def test_top_adds_up_the_trees_that_agree(dtype):
    why = Explanation(
        ids=np.array([[7, 3, 7, 5], [2, 2, 2, 2]], dtype=dtype),
        labels=np.array([list("abac"), list("dddd")]),
        distances=np.array([[3.0, 2, 3, 1], [4, 4, 4, 4]]),
        weights=np.array([[0.2, 0.3, 0.2, 0.3], [0.25] * 4]),
    )
    top, nobody = why.top(5), -1 if dtype is np.int64 else None
    assert top.ids.tolist() == [[7, 5, 3, nobody, nobody], [2, *[nobody] * 4]]
    assert top.labels[0, :3].tolist() == ["a", "c", "b"]
    assert top.distances[0].tolist() == [3, 1, 2, np.inf, np.inf]
    assert_allclose(top.weights, [[0.4, 0.3, 0.3, 0, 0], [1, 0, 0, 0, 0]])
    assert why.top(1).ids.tolist() == [[7], [2]]


def test_the_trees_are_read_only_and_answer_as_in_the_forest(task):
    model = forest(task).fit(X[:60], Y[:60])
    why = model.explain(X)
    for number, tree in enumerate(model.estimators_):
        nodes, distances = tree.query(X)
        assert_array_equal(tree.ids[nodes], why.ids[:, number])
        assert_array_equal(distances, why.distances[:, number])
        assert_array_equal(tree.with_points(2 * tree.points).query(2 * X)[0], nodes)
        with refused(model, "read-only"):
            tree.insert(X, Y)


def test_a_tree_outlives_its_forest_and_says_when_a_rebuild_removed_it():
    model = forest("classification").fit(X, Y)
    first, *_, last = model.estimators_
    model.set_params(n_estimators=2).rebuild()
    with pytest.raises(IndexError):
        last.query(X)
    ids = model.estimators_[0].ids
    del model
    assert_array_equal(first.ids, ids)


def test_verbose_draws_a_bar_on_standard_error(task, capsys):
    forest(task).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    forest(task, verbose=True).fit(X, Y)
    out, err = capsys.readouterr()
    assert (out, "90/90" in err) == ("", True)
