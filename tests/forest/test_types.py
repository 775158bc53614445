"""Rows and labels of every type and layout."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import BoundaryForestNeighbors, BoundaryTree
from tests.forest.cases import DTYPES, METRICS, blobs
from tests.forest.compare import answers, forest, frozen, refused, snapshot


def stored(model):
    return model.get_examples(model.example_ids_)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), dtype=X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "frame": pd.DataFrame,
    "fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1].copy()[::-1],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(X.dtype.newbyteorder(">")),
    "unmasked": np.ma.array,
}


def assert_same_as_the_array(task, X, y, convert):
    model, expected = forest(task), forest(task)
    model.fit(convert(X[:40]), y[:40]).partial_fit(convert(X[40:60]), y[40:60])
    expected.fit(X[:40], y[:40]).partial_fit(X[40:60], y[40:60])
    assert snapshot(model) == snapshot(expected)
    assert frozen(answers(model, convert(X))) == frozen(answers(expected, X))
    tree = BoundaryTree()
    assert_array_equal(tree.insert(convert(X), y), BoundaryTree().insert(X, y))
    assert tree.points.dtype == X.dtype


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dtype):
    assert_same_as_the_array("classification", *blobs(80, 5, dtype), LAYOUTS[layout])


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        lambda X: tuple(map(tuple, X)),
        list,
        lambda X: X.astype(object),
        lambda X: pd.DataFrame(X).convert_dtypes(),
    ],
)
def test_lists_and_objects(task, convert):
    assert_same_as_the_array(task, *blobs(80, 5), convert)


@pytest.mark.unsanitized
def test_torch_tensors(task):
    import torch

    X, y = blobs(80, 5, "float32")
    assert_same_as_the_array(task, X, y, torch.from_numpy)
    assert_same_as_the_array(task, X, y, lambda X: torch.tensor(X, requires_grad=True))
    assert_same_as_the_array(task, X.round(), y, lambda X: torch.tensor(X).bfloat16())
    model = forest(task).fit(X, torch.from_numpy(y), ids=torch.arange(80))
    assert snapshot(model) == snapshot(forest(task).fit(X, y))


def test_a_big_table_is_converted_whole():
    X = np.random.default_rng(0).integers(1000, size=(1100, 1000), dtype=np.int16)
    assert_array_equal(stored(BoundaryForestNeighbors(1, shuffle=False).fit(X)), X)


def test_a_frame_of_mixed_types_with_names(task):
    X, y = blobs(60, 3)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0, "c": X[:, 2].astype(int)})
    for table in (frame, frame[["a", "c"]]):
        model, expected = forest(task).fit(table, y), forest(task).fit(table.to_numpy(float), y)
        assert frozen(answers(model, table)) == frozen(answers(expected, table.to_numpy(float)))
        path = expected.decision_path(table.to_numpy(float)[7])
        assert_array_equal(model.decision_path(table.iloc[7]), path)


@pytest.mark.parametrize(
    ("given", "kept"),
    [(dtype, dtype) for dtype in DTYPES]
    + [("bool", "uint8"), ("longdouble", "float64")]
    + [(dtype, "float32") for dtype in ("float16", "int16", "uint16")]
    + [(dtype, "float64") for dtype in ("int32", "uint32", "int64", "uint64")],
)
def test_rows_keep_the_narrowest_type_that_holds_them(given, kept):
    top = min(np.iinfo(given).max, 2**53) if np.dtype(given).kind in "iu" else 1 / 3
    X = np.array([[0, top], [top, 0]]).astype(given)
    for table in (X, pd.DataFrame(X)):
        rows = stored(BoundaryForestNeighbors(shuffle=False).fit(table))
        assert rows.dtype == kept
        assert_array_equal(rows, X.astype(kept))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_byte_model_answers_any_row_exactly(dtype, metric):
    X, y = blobs(200, 9, dtype)
    narrow, wide = (forest("retrieval", metric=metric).fit(T, y) for T in (X, X.astype(float)))
    queries = X[:30] + np.array([0, 0.3, 300, -300, 1e-9, 0] * 5)[:, None]
    found, expected = narrow.explain(queries), wide.explain(queries)
    assert_array_equal(found.ids, expected.ids)
    assert_allclose(found.distances, expected.distances, rtol=1e-12, atol=1e-15)
    assert stored(narrow).dtype == dtype


@pytest.mark.parametrize(
    ("first", "later", "value", "kept"),
    [
        ("uint8", "float64", 200, "uint8"),
        ("int8", "int64", -7, "int8"),
        ("uint8", "int8", -1, "float32"),
        ("int8", "uint8", 200, "float32"),
        ("uint8", "int16", 256, "float32"),
        ("uint8", "float32", 0.5, "float32"),
        ("int8", "float64", 1.7e9 + 1, "float64"),
        ("float32", "float64", 0.5, "float32"),
        ("float64", "uint8", 255, "float64"),
    ],
)
@pytest.mark.parametrize("metric", METRICS)
def test_a_byte_model_widens_only_if_it_must(metric, first, later, value, kept):
    X, _ = blobs(30, 3, first)
    new = np.array([[1, 2, 3], [value, 0, 1]], dtype=later)
    model = forest("retrieval", metric=metric).partial_fit(X).partial_fit(new)
    assert stored(model).dtype == kept
    assert_array_equal(stored(model), np.concatenate([X, new]))
    assert model.kneighbors(new, 1)[0].tolist() == [[0], [0]]


def test_a_float_model_converts_later_rows(task):
    X, y = blobs(80)
    given, converted = (forest(task).fit(X[:40].astype("f4"), y[:40]) for _ in range(2))
    given.partial_fit(X[40:], y[40:])
    assert snapshot(given) == snapshot(converted.partial_fit(X[40:].astype("f4"), y[40:]))
    assert frozen(answers(given, X)) == frozen(answers(given, X.astype("f4")))


def test_the_model_keeps_no_view_of_the_input(task):
    X, y = blobs(40)
    ids = np.arange(40)
    model = forest(task).partial_fit(X, y, ids=ids)
    before = snapshot(model)
    for array in (X, y, ids, stored(model), model.example_ids_, model.estimators_[0].points):
        array[:] = 0
    assert snapshot(model) == before


LABELS = {
    "text": np.array(["yew", "", "é ñ"]),
    "objects": np.array(["nan", "None", "01"], dtype=object),
    "booleans": np.array([True, False, True]),
    "categories": pd.Series(["low", "high", "mid"], dtype="category"),
    "numbered categories": pd.Categorical([30, 10, 20]),
    "pandas text": pd.Series(["b", "a", "c"], dtype="string"),
    "nullable": pd.Series([2**60 + 1, 2**60, -1], dtype="Int64"),
    "int64": np.array([2**63 - 1, 2**63 - 2, -(2**63)]),
    "uint64": np.array([2**64 - 1, 2**64 - 2, 0], dtype=np.uint64),
    "big": [2**70 + 1, 2**70, -1],
    "straddling": [2**63 + 1, 2**63, -1],
    "whole floats": np.array([3.0, -1.0, 1e15]),
    "dates": np.array(["2031-01-02", "2030-01-01", "2032-03-04"], dtype="datetime64[D]"),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_come_back_as_given(kind):
    y = LABELS[kind]
    expected = y if isinstance(y, list) else y.tolist()
    for dtype in DTYPES:
        for metric in METRICS:
            X = np.eye(3, dtype=dtype)
            whole = forest("classification", metric=metric).fit(X, y)
            pieces = forest("classification", metric=metric)
            for i in range(3):
                pieces.partial_fit(X[i : i + 1], y[i : i + 1])
            for model in (whole, pieces):
                predicted = model.predict(X).tolist()
                assert [(type(a), a) for a in predicted] == [(type(a), a) for a in expected]
                assert model.classes_.tolist() == sorted(set(expected))
                assert model.explain(X).labels[:, 0].tolist() == expected


def test_later_labels_may_be_of_a_wider_type():
    model = forest("classification").fit([[0], [1]], np.array([5, 1], dtype=np.int8))
    model.partial_fit([[2], [3]], np.array([5.0, 1000.0])).partial_fit([[4]], np.uint64([2**63]))
    assert model.predict([[0], [2], [3], [4]]).tolist() == [5, 5, 1000, 2**63]


@pytest.mark.parametrize(
    ("first", "later"), [(["1", "2"], [1]), ([1, 2], ["1"]), (["a", "b"], [b"a"])]
)
def test_text_and_numbers_do_not_mix(first, later):
    model = forest("classification").fit([[0], [1]], first)
    with refused(model, "another kind"):
        model.partial_fit([[2]], later)
    with refused(model, "mixes"):
        model.fit([[0], [1], [2]], first + later)


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_a_regressor_answers_in_the_shape_of_y(shape):
    X, _ = blobs(30)
    y = np.random.default_rng(0).normal(size=(30, *shape))
    model = forest("regression").fit(X, y)
    why = model.explain(X[:4] + 1)
    assert why.labels.shape == (4, 5, *shape)
    assert model.predict(X[:4]).shape == (4, *shape)
    assert_allclose(np.einsum("rt,rt...->r...", why.weights, why.labels), model.predict(X[:4] + 1))


def test_tensors_as_labels_and_ids():
    torch = pytest.importorskip("torch")
    X, y = blobs(40)
    labels = torch.tensor(y, dtype=torch.float32, requires_grad=True)
    model = forest("classification").fit(X, labels, ids=torch.arange(40) + 7)
    expected = forest("classification").fit(X, y.astype("float32"), ids=np.arange(40) + 7)
    assert snapshot(model) == snapshot(expected)
