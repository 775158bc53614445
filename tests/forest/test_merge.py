import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import hedgerow
from hedgerow import BoundaryForestClassifier as Classifier
from hedgerow import BoundaryForestNeighbors as Neighbors
from hedgerow import BoundaryForestRegressor as Regressor
from hedgerow import merge
from tests.forest.compare import answers, assert_sound, frozen, snapshot

KINDS = [Classifier, Regressor, Neighbors]
RNG = np.random.default_rng(0)
X = RNG.integers(0, 100, (600, 3)).astype(np.float64)
X[::7] = X[3]  # Identical rows share a node.
Y = (X[:, 0] // 34).astype(int)
QUERIES = RNG.uniform(0, 100, (40, 3))


def fitted(kind=Classifier, rows=slice(300), trees=3, seed=0, **options):
    return kind(trees, random_state=seed, **options).fit(X[rows], Y[rows], ids=np.arange(600)[rows])


def halves(kind=Classifier, **options):
    return fitted(kind, **options), fitted(kind, slice(300, None), 5, 1, **options)


def assert_takes_turns(merged, models):
    """The merged forest's trees answer as the forests' own do, one from each in turn."""
    turns = sorted((t, k) for k, model in enumerate(models) for t in range(model.n_estimators))
    why, whys = merged.explain(QUERIES), [model.explain(QUERIES) for model in models]
    for number, (tree, (t, k)) in enumerate(zip(merged.estimators_, turns, strict=True)):
        assert_array_equal(tree.parent, models[k].estimators_[t].parent)
        assert_array_equal(tree.ids, models[k].estimators_[t].ids)
        assert_array_equal(tree.points, models[k].estimators_[t].points)
        for field in ("ids", "labels", "distances"):
            assert_array_equal(getattr(why, field)[:, number], getattr(whys[k], field)[:, t])


@pytest.mark.parametrize("kind", KINDS)
@given(
    spans=st.lists(
        st.tuples(st.integers(0, 50), st.integers(1, 40), st.integers(1, 6)), min_size=1, max_size=4
    ),
    limits=st.sampled_from([{}, {"max_nodes": 5}, {"replay": 4}]),
)
def test_any_forests_keep_their_trees_and_go_on(kind, spans, limits):
    options = {"max_children": 3, **({} if kind is Neighbors else limits)}
    models = [
        fitted(kind, slice(start, start + count), trees, seed, **options)
        for seed, (start, count, trees) in enumerate(spans)
    ]
    before = [snapshot(model) for model in models]
    merged = merge(iter(models))
    assert_takes_turns(merged, models)
    assert_sound(merged)

    gone = merged.example_ids_[::2]
    assert merged.forget(gone) == len(gone)
    assert not np.isin(gone, merged.example_ids_).any()
    for i in range(500, 503):
        merged.partial_fit(X[i : i + 1], Y[i : i + 1], ids=[i])
        why = merged.explain(X[i : i + 1])
        if kind is Neighbors:
            assert why.distances.min() == 0
        else:
            assert np.abs(why.labels - Y[i]).max() <= getattr(merged, "tolerance_", 0)
    assert_sound(merged.rebuild())
    assert [snapshot(model) for model in models] == before


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_saved_and_pickled(kind, tmp_path):
    merged = merge(halves(kind))
    merged.save(tmp_path / "model")
    for copy in hedgerow.load(tmp_path / "model"), pickle.loads(pickle.dumps(merged)):
        assert copy.get_params() == merged.get_params()
        assert frozen(answers(copy, QUERIES)) == frozen(answers(merged, QUERIES))


@pytest.mark.parametrize("kind", KINDS)
def test_one_forest_gives_its_copy(kind):
    model = fitted(kind)
    assert snapshot(merge([model])) == snapshot(model)


def test_shared_examples_are_stored_and_counted_once():
    for kind in KINDS:
        a, b = fitted(kind), fitted(kind, seed=1)
        merged = merge([a, b])
        assert sorted(merged.example_ids_) == sorted({*a.example_ids_, *b.example_ids_})
        assert merged.n_samples_seen_ == 300


def test_retrieval_finds_the_rows_of_all():
    merged = merge(halves(Neighbors))
    assert sorted(merged.kneighbors(QUERIES[:1], 600)[1][0]) == list(range(600))


def test_vote_lead_hears_from_every_forest():
    low = Classifier(9, vote_lead=3).fit([[0]], ["low"], ids=["a"])
    high = Classifier(9).fit([[9]], ["high"], ids=[0])
    merged = merge([low, high])
    assert merged.vote_lead == 3
    assert merged.predict([[1], [8]]).tolist() == ["low", "high"]
    assert merged.example_ids_.tolist() == ["a", 0]


def test_the_last_of_many_forests_is_heard_by_default():
    parts = [Classifier(2).fit([[0]], ["low"]) for _ in range(8)]
    merged = merge([*parts, Classifier(2).fit([[9]], ["high"])], renumber=True)
    assert merged.vote_lead is None
    assert merged.predict([[8.9]]) == ["high"]


def test_classes_and_their_counts_are_united():
    a = Classifier(1, class_weight="balanced").partial_fit([[0], [1], [2]], ["oak", "oak", "ash"])
    b = Classifier(1).partial_fit([[3], [4], [5]], ["oak", "hornbeam", "oak"])
    merged = merge([a, b], renumber=True)
    assert merged.classes_.tolist() == ["ash", "hornbeam", "oak"]
    # At 2.5 the trees answer ash and oak from equal distances, and oak has four times the rows.
    assert_allclose(merged.predict_proba([[2.5]]), [[0.8, 0, 0.2]])


def test_the_tolerance_is_that_of_all_the_targets():
    y = np.column_stack([X[:, 0] + np.arange(600), 1e6 - X[:, 1]])
    cuts = [slice(100), slice(100, 250), slice(250, None)]
    merged = merge([Regressor(2).fit(X[cut], y[cut]) for cut in cuts], renumber=True)
    assert merged.tolerance_ == pytest.approx(np.sqrt(y.var(axis=0).sum()) / 4, rel=1e-10)
    assert merged.predict(QUERIES).shape == (40, 2)


def test_every_replay_sample_is_kept():
    a, b = halves(replay=20)
    merged = merge([a, b])
    in_trees = {name for tree in merged.estimators_ for name in tree.ids}
    assert merged.replay == len(set(merged.example_ids_) - in_trees) == 40


def test_young_forests_still_give_each_tree_its_own_root():
    models = [fitted(rows=slice(1, 3), trees=4), fitted(rows=slice(4, 6), trees=4)]
    merged = merge(models).partial_fit(X[8:12], Y[8:12], ids=range(8, 12))
    assert [tree.ids[0] for tree in merged.estimators_][4:] == [8, 9, 10, 11]


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [("u1", "u1", "u1"), ("u1", "i1", "f4"), ("i1", "f4", "f4"), ("f4", "f8", "f8")],
)
def test_rows_take_the_type_that_holds_them_all(first, second, result):
    a = Neighbors(2).fit(np.array([[100], [7]], dtype=first))
    b = Neighbors(2).fit(np.array([[-5 if second != "u1" else 5], [7]], dtype=second), ids=[2, 1])
    rows = merge([a, b]).get_examples([0, 1, 2])
    assert rows.dtype == result
    assert rows.tolist() == [[100], [7], b.get_examples([2])[0].tolist()]


def test_a_rounded_copy_is_the_same_row():
    models = [Neighbors(2).fit(QUERIES.astype(dtype)) for dtype in ("f8", "f4")]
    assert_array_equal(merge(models).get_examples(range(40)), QUERIES)
    with pytest.raises(ValueError, match="different rows"):
        merge([models[0], Neighbors(2).fit(QUERIES + 1e-12)])


def test_colliding_ids_are_refused_or_renumbered():
    models = [Classifier(3, random_state=0).fit(X[cut], Y[cut]) for cut in np.s_[:200, 200:]]
    with pytest.raises(ValueError, match=r"models\[0\] and models\[1\] give the id .*renumber"):
        merge(models)
    merged = merge(models, renumber=True)
    assert_array_equal(merged.get_examples(merged.example_ids_), X[merged.example_ids_])
    assert merged.partial_fit([[500, 0, 0]], [9]).example_ids_[-1] == 600
    with pytest.raises(ValueError, match=r"integer ids, and models\[1\] has strings"):
        merge([models[0], Classifier(1).fit(X[:1], [0], ids=["a"])], renumber=True)
    with pytest.raises(ValueError, match=r"past 2\*\*63"):
        merge([models[0], Classifier(1).fit(X[:1], [0], ids=[2**63 - 1])], renumber=True)


def test_one_example_with_two_labels_is_refused():
    a, b = fitted(), fitted()
    b.relabel(name := int(b.example_ids_[0]), 7)
    with pytest.raises(ValueError, match=f"the id {name} to different targets"):
        merge([a, b])


def test_a_calibration_is_dropped_with_a_warning():
    a, b = halves()
    a.calibrate(X[300:], Y[300:])
    with pytest.warns(UserWarning, match="call calibrate"):
        merged = merge([a, b])
    assert_array_equal(merged.predict_proba(X), merge(halves()).predict_proba(X))
    assert merged.calibrate(X, Y).is_unknown([[1e4, 0, 0]]).all()
    assert a.is_unknown([[1e4, 0, 0]]).all()


def test_names_notes_and_suspects_are_carried_over():
    wrong = Y.copy()
    wrong[[1, 302]] = 2 - 2 * (Y[[1, 302]] > 0)
    frame = pd.DataFrame(X, columns=list("abc"))
    a = Classifier(2, clean=True, random_state=0).fit(X[:300], wrong[:300])
    b = Classifier(2, clean=True, random_state=0).fit(frame[300:], wrong[300:])
    a.metadata_, b.metadata_ = {"by": "a", "list": [1]}, {"by": "b", "day": 3}
    merged = merge([a, b], renumber=True)
    assert merged.feature_names_in_.tolist() == list("abc")
    assert merged.suspect_ids_.tolist() == [*a.suspect_ids_, *b.suspect_ids_ + 300]
    assert {1, 302} <= set(merged.suspect_ids_)
    assert merged.metadata_ == {"by": "a", "list": [1], "day": 3}
    assert merged.metadata_["list"] is not a.metadata_["list"]
    with pytest.raises(ValueError, match=r"column 1 is 'b' in models\[1\], and 'c' in models\[2\]"):
        merge([a, b, Classifier(2).fit(frame[list("acb")], Y)])


def test_a_metric_function_and_a_subclass_are_kept():
    class Mine(Classifier):
        pass

    def largest_gap(a, b):
        return np.abs(a - b).max()

    models = [fitted(Mine, cut, metric=largest_gap) for cut in np.s_[:30, 30:60]]
    merged = merge(models)
    assert type(merged) is Mine
    assert_takes_turns(merged, models)
    assert merged.partial_fit([[0, 0, 0]], [5]).predict([[0, 0, 0]]) == 5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fitted(Regressor), "same task .* 'classification', .* 'regression'"),
        (lambda: fitted(metric="cosine"), "same metric .* 'euclidean', .* 'cosine'"),
        (lambda: fitted(max_children=None), "same max_children .* 50, .* None"),
        (lambda: fitted(max_nodes=9), "same max_nodes .* None, .* 9"),
        (lambda: Classifier(1).fit(X[:, :2], Y), "same number of columns .* 3, .* 2"),
        (lambda: Classifier(1).fit(X[:1], ["a"]), r"models\[1\] .* all text or all numbers"),
        (lambda: fitted(rows=slice(1), trees=9_998), "add up to 10,001"),
    ],
)
def test_forests_that_do_not_fit_are_refused_with_the_reason(make, message):
    with pytest.raises(ValueError, match=message):
        merge([fitted(), make()])


def test_other_refusals():
    regressor, emptied = fitted(Regressor), fitted()
    emptied.forget(range(600))
    for models, error, message in [
        ([regressor, fitted(Regressor, tolerance=1)], ValueError, "same tolerance"),
        ([regressor, Regressor(1).fit(X, X)], ValueError, "same number of outputs"),
        ([fitted(), emptied], ValueError, r"models\[1\] has forgotten all"),
        ([], ValueError, "at least one"),
        ([regressor, Regressor()], NotFittedError, "not fitted"),
        (regressor, TypeError, "a list of forests"),
        ([regressor, "model.hedgerow"], TypeError, r"models\[1\] is a str"),
    ]:
        with pytest.raises(error, match=message):
            merge(models)


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_s_buffers_may_start_at_any_byte(kind):
    """As they do when Dask moves a forest between workers."""
    model, buffers = fitted(kind), []
    packed = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"\0" + bytes(buffer))[1:] for buffer in buffers]
    assert snapshot(pickle.loads(packed, buffers=shifted)) == snapshot(model)
