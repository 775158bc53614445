import os
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

import hedgerow
from hedgerow import BoundaryForestClassifier as Classifier
from hedgerow import BoundaryForestNeighbors as Neighbors
from hedgerow import BoundaryForestRegressor as Regressor
from hedgerow._arguments import draw_seed
from hedgerow.distributed import _forests, _scheduling, fit
from hedgerow.distributed._forests import parts_of_rows
from tests.distributed.cases import NAMES, Fatal, Witness, X, Y, lazy
from tests.forest.compare import assert_sound, snapshot

pytestmark = [pytest.mark.usefixtures("client"), pytest.mark.unsanitized]

CASES = {
    "in order": (Classifier(7, shuffle=False), X, Y, None),
    "shuffled bytes": (Classifier(7, max_children=3), X.astype(np.uint8), NAMES[Y], None),
    "replay": (Classifier(7, replay=50, class_weight="sqrt", vote_lead=2), X, Y, NAMES),
    "max_nodes": (Classifier(7, max_nodes=20, replay=50, metric="cosine"), X, Y, None),
    "clean": (Classifier(7, clean=True, replay=50), X, Y, np.arange(900)[::-1] * 3),
    "many trees": (Classifier(130), X[:300], Y[:300], None),
    "one tree": (Classifier(1), X, Y > 0, None),
    "fewer rows than trees": (Classifier(20, replay=5), X[:9], Y[:9], None),
    "regression": (Regressor(7, replay=50, weights="uniform"), X / 7, X[:, 1], None),
    "outputs": (Regressor(7, tolerance=9, metric="manhattan"), X, X[:, :2], NAMES),
    "retrieval": (Neighbors(7), X.astype(np.int64), None, NAMES),
}


def on_cluster(estimator, X, y, ids=None, **options):
    y, ids = (None if v is None else lazy(v, rows) for v, rows in [(y, 330), (ids, 70)])
    return fit(estimator, lazy(X), y, ids=ids, **options)


@pytest.mark.parametrize("case", CASES)
def test_split_trees_gives_the_forest_of_one_process(case, tmp_path):
    estimator, X, y, ids = CASES[case]
    model = on_cluster(estimator.set_params(random_state=3), X, y, ids)
    assert not hasattr(estimator, "n_features_in_")
    expected = clone(estimator).fit(X, y, ids=ids)
    assert snapshot(model) == snapshot(expected)
    model.save(tmp_path / "cluster")
    expected.save(tmp_path / "local")
    assert (tmp_path / "cluster").read_bytes() == (tmp_path / "local").read_bytes()


def test_a_subclass_stays_on_the_client():
    class Local(Classifier):
        def __reduce_ex__(self, protocol):
            raise AssertionError("the workers may not have this class")

    model = on_cluster(Local(3, random_state=3), X, Y)
    assert type(model) is Local
    assert_array_equal(model.predict(X), Classifier(3, random_state=3).fit(X, Y).predict(X))


@pytest.mark.parametrize("case", [case for case in CASES if case != "one tree"])
def test_split_rows_is_a_merge_of_forests_on_the_dealt_rows(case):
    estimator, X, y, ids = CASES[case]
    estimator.set_params(random_state=3)
    model = on_cluster(estimator, X, y, ids, split="rows", n_parts=3)
    dealt, names = (
        parts_of_rows(draw_seed(3), 0, len(X), 3),
        np.arange(len(X)) if ids is None else ids,
    )
    parts = []
    for part in range(3):
        sizes = {k: v for k, v in estimator.get_params().items() if k in ("n_estimators", "replay")}
        forest = clone(estimator).set_params(**{k: (v + 2 - part) // 3 for k, v in sizes.items()})
        mine = dealt == part
        parts.append(forest.fit(X[mine], None if y is None else y[mine], ids=names[mine]))
    assert snapshot(model) == snapshot(hedgerow.merge(parts))
    assert model.get_params() == estimator.get_params()
    assert model.n_samples_seen_ == len(X)
    assert_sound(model.partial_fit(X[:2] + 1, None if y is None else y[:2], ids=["a", "b"]))


@given(st.integers(0, 2**63 - 1), st.integers(1, 9), st.integers(1, 199))
def test_dealing_is_even_and_does_not_depend_on_the_chunks(seed, parts, cut):
    whole = parts_of_rows(seed, 0, 200, parts)
    assert_array_equal(
        whole,
        [*parts_of_rows(seed, 0, cut, parts), *parts_of_rows(seed, cut, 200 - cut, parts)],
        strict=True,
    )
    assert np.ptp(np.bincount(whole[:cut], minlength=parts)) <= 1
    assert parts == 1 or (whole != parts_of_rows(seed + 1, 0, 200, parts)).any()


@given(st.lists(st.integers(1, 200), min_size=1, max_size=5), st.integers(1, 60))
def test_every_thread_gets_an_equal_share_of_the_trees(sizes, threads):
    tasks = list(_scheduling._ranges(sizes, threads))
    built = [(part, tree) for part, begin, end, _ in tasks for tree in range(begin, end)]
    assert built == [(part, tree) for part, size in enumerate(sizes) for tree in range(size)]
    loads = np.bincount([t[3] for t in tasks], [t[2] - t[1] for t in tasks], minlength=threads)
    assert np.ptp(loads) <= 1


def test_sorted_input_gives_every_part_every_class():
    order = np.argsort(Y, kind="stable")
    model = on_cluster(Classifier(8, random_state=0), X[order], Y[order], split="rows")
    assert all(set(tree.labels) == {0, 1, 2} for tree in model.estimators_)
    assert_array_equal(model.get_examples(model.example_ids_), X[order][model.example_ids_])


@pytest.mark.parametrize(
    ("rows", "most_bytes", "parts"), [(450, 2**30, 2), (90, 2**30, 4), (450, 2500, 6), (450, 1, 8)]
)
def test_the_default_number_of_parts(rows, most_bytes, parts, monkeypatch):
    monkeypatch.setattr(_forests, "_BYTES_PER_PART", most_bytes)
    distinct = X + np.arange(900, dtype=np.float32)[:, None] / 1000
    model = fit(Neighbors(8), lazy(distinct, rows), split="rows")
    assert len({frozenset(tree.ids) for tree in model.estimators_}) == parts


def test_frames_with_unknown_and_empty_partitions():
    frame = pd.DataFrame(X, columns=list("abcd")).astype({"b": "int64", "c": "Float64"})
    frame = frame.assign(kind=pd.Categorical(NAMES[Y]), name=NAMES)
    whole = dd.from_pandas(frame, npartitions=6)
    some, kept = (f[(f.name < "row 3") | (f.name > "row 5")] for f in (whole, frame))
    estimator, columns = Classifier(4, random_state=0), list("abcd")
    model = fit(estimator, some[columns], some.kind, ids=some.name)
    assert snapshot(model) == snapshot(estimator.fit(kept[columns], kept.kind, ids=kept.name))
    assert model.feature_names_in_.tolist() == columns


def test_rows_keep_their_labels_through_a_shuffle():
    frame = dd.from_pandas(pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y}), npartitions=4)
    mixed = frame.assign(name=frame.index).shuffle("b", ignore_index=True)
    model = fit(Classifier(2), mixed[["a", "b"]], mixed.y, ids=mixed.name)
    for tree in model.estimators_:
        assert_array_equal(tree.labels, Y[tree.ids])
        assert_array_equal(tree.points, X[tree.ids, :2])


def test_other_layouts_of_the_input():
    estimator = Classifier(4, random_state=0)
    expected = snapshot(clone(estimator).fit(X, Y))
    assert snapshot(fit(estimator, da.from_array(X, chunks=(400, 3)), Y.tolist())) == expected
    assert snapshot(fit(estimator, X, Y, ids=range(900))) == expected
    assert snapshot(fit(estimator, lazy(X)[lazy(Y) >= 0], lazy(Y).persist())) == expected


@pytest.mark.parametrize("split", ["trees", "rows"])
def test_each_chunk_is_read_once_and_dropped_rows_stay_on_the_workers(split, tmp_path, client):
    def load(k):
        with (tmp_path / "readers").open("a") as file:
            print(os.getpid(), file=file)
        return np.full((100_000, 3), k % 2, dtype=np.float32)

    def sent_to_clients(dask_worker):
        return sum(log["total"] for log in dask_worker.transfer_outgoing_log if not log["who"])

    table = da.concatenate(
        [da.from_delayed(dask.delayed(load)(k), (100_000, 3), np.float32) for k in range(4)]
    )
    before = sum(client.run(sent_to_clients).values())
    model = fit(Classifier(4), table, table[:, 0], split)
    assert 0 < sum(client.run(sent_to_clients).values()) - before < table.nbytes / 100
    assert model.predict([[0, 0, 0], [1, 1, 1]]).tolist() == [0, 1]
    readers = (tmp_path / "readers").read_text().split()
    assert len(readers) == 4
    assert str(os.getpid()) not in readers


@pytest.mark.parametrize("split", ["trees", "rows"])
def test_both_workers_build_and_each_with_its_one_thread(split, tmp_path, client):
    witness = Witness(tmp_path)
    model = on_cluster(Classifier(8, metric=witness, n_jobs=4), X[:400], Y[:400], split=split)
    callers = sorted(caller.partition("/")[0] for caller in set(witness.read("callers")))
    assert callers == sorted(map(str, client.run(os.getpid).values()))
    assert model.n_jobs == 4


@pytest.mark.parametrize("split", ["trees", "rows"])
def test_losing_a_worker_changes_nothing(split, tmp_path):
    estimator = Classifier(4, metric=Fatal(tmp_path / "ended"), replay=9, random_state=0)
    disturbed = on_cluster(estimator, X[:400], Y[:400], split=split)
    assert (tmp_path / "ended").exists()
    assert snapshot(disturbed) == snapshot(on_cluster(estimator, X[:400], Y[:400], split=split))


def test_warnings_and_progress_reach_the_client(capsys):
    with pytest.warns(UserWarning, match="class by class") as caught:
        on_cluster(Classifier(4, shuffle=False, verbose=True), X, np.sort(Y))
    assert caught[0].filename == __file__
    assert "4/4" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="chain"):
        on_cluster(Neighbors(2, shuffle=False), np.arange(900.0)[:, None], None)


def changed(array, row, value):
    array = array.astype(np.result_type(array, np.float32))
    array[row] = value
    return array


@pytest.mark.parametrize("split", ["trees", "rows"])
@pytest.mark.parametrize(
    ("estimator", "X", "y", "ids", "message"),
    [
        (Classifier(4), changed(X, 777, np.nan), Y, None, "X contains NaN in row 777,"),
        (Classifier(4), X, changed(Y, 555, 0.5), None, "y contains 0.5 in row 555,"),
        (Regressor(4), X, changed(Y, 555, np.inf), None, "y contains infinity in row 555"),
        (Classifier(4), X, Y[:-1], None, "y must have one entry for each of 900 rows, got 899"),
        (Neighbors(4), X, None, changed(NAMES, 801, "row 1"), "distinct .* 'row 1'"),
        (Neighbors(4), X, None, changed(NAMES, 802, "row 801"), "to rows 801 and 802"),
        (Neighbors(4), X, None, 450 - np.arange(900), r"ids must be .* got -\d+ in row"),
        (Neighbors(4), X, None, changed(np.arange(900).astype(object), 555, 1.5), "1.5 in row 555"),
        (
            Neighbors(4),
            X,
            None,
            np.arange(900) + 1.5,
            "ids must be strings or non-negative integers",
        ),
        (Neighbors(4, metric="hamming"), X, None, None, "metric must be"),
        (Neighbors(4), X[:0], None, None, "at least one row"),
    ],
)
def test_bad_data_is_named_by_its_row_in_the_whole_input(estimator, X, y, ids, message, split):
    with pytest.raises(ValueError, match=message):
        on_cluster(estimator, X, y, ids, split=split)


def test_bad_arguments_are_refused_before_any_work():
    unreadable = da.from_delayed(dask.delayed(divmod)(1, 0), (9, 2), float)
    for estimator, rows, options, error, message in [
        (Neighbors(), unreadable, {"split": "columns"}, ValueError, "split must be .* 'columns'"),
        (Neighbors(), unreadable, {"n_parts": 2}, ValueError, "n_parts is for split='rows'"),
        (Neighbors(3), unreadable, {"split": "rows", "n_parts": 4}, ValueError, "1 to 3"),
        (Neighbors(0), unreadable, {}, ValueError, "n_estimators must be"),
        (Classifier(), unreadable, {}, ValueError, "requires y"),
        (Neighbors(), unreadable[0], {}, ValueError, r"X must have the shape \(rows, columns\)"),
        (hedgerow.BoundaryTree(), unreadable, {}, TypeError, "got a BoundaryTree"),
    ]:
        with pytest.raises(error, match=message):
            fit(estimator, rows, **options)


def test_nothing_is_left_on_the_cluster(client):
    def keys():
        return {key for keys in client.has_what().values() for key in keys}

    before = keys()  # Tracebacks, and the scheduler's log of messages, hold earlier futures.
    on_cluster(Classifier(4), X, Y, split="rows")
    with pytest.raises(ZeroDivisionError) as kept_traceback:
        on_cluster(Classifier(4, metric=lambda a, b: 1 // 0), X, Y)
    for _ in range(300):
        if not (held := keys() - before):
            break
        time.sleep(0.02)
    assert not held, kept_traceback
