import datetime as dt
import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hedgerow.tables import _store
from hedgerow.tables._restore import to_frame
from hedgerow.tables._store import RowStore
from hedgerow.tables._table import read_table


def keep(X):
    return RowStore.of(read_table(X))


def put(store, begin, X):
    store.put(begin, read_table(X, store.schema))


@pytest.fixture
def back(saved):
    """A function that takes rows through a store, a file and a pickle, in reverse and back."""

    def through(X):
        slots = np.arange(len(read_table(X)))[::-1]
        store = RowStore.from_state(saved(keep(X).state(slots)))
        assert len(to_frame(store.take(slots))) == len(slots)
        assert len(to_frame(store.take([]))) == 0
        return pickle.loads(pickle.dumps(store)).restore(slots)

    return through


def test_a_frame_comes_back_with_its_dtypes(frame, back):
    pd.testing.assert_frame_equal(back(frame), frame)


@pytest.mark.parametrize(
    "series",
    [
        pd.Series([2**62 + 1, 5]),
        pd.Series([2**62 + 1, None], dtype="Int64"),
        pd.Series([2**64 - 1, 5], dtype="uint64"),
        pd.Series([1, 2], dtype="int8"),
        pd.Series([0.5, 2], dtype="float16"),
        pd.Series([0.5, None], dtype="Float32"),
        pd.Series([True, None], dtype="boolean"),
        pd.Series([np.nan, np.nan]),
        pd.Series(["a", None], dtype="string"),
        pd.Series(["a\0b", "a\0c"], dtype=object),
        pd.Series(["\ud800", ""], dtype=object),
        pd.Series([3, 1], dtype="category"),
        pd.Series([0.1, None], dtype="category"),
        pd.Series([True, False], dtype="category"),
        pd.Series(pd.Categorical(["b", None], ["z", "b"])),
        pd.Series([dt.date(2020, 1, 2), dt.date(1, 1, 1)]),
        pd.Series([dt.time(1, 2), dt.time(23, 59)]),
        pd.Series(pd.to_datetime([1, None], unit="ns")),
        pd.Series(pd.to_datetime(["2020-01-01T00:00+05:30", None])),
        pd.Series(pd.period_range("2020-01", periods=2, freq="M")),
    ],
    ids=lambda series: str(series.dtype),
)
def test_a_column_comes_back_as_it_came(series, back):
    frame = pd.DataFrame({"it": series, 7: [0.25, 0.5]})
    pd.testing.assert_frame_equal(back(frame), frame, check_exact=True)


def test_mixed_time_zones_come_back_in_the_first(back):
    moments = [pd.Timestamp(0, tz="Asia/Tokyo"), pd.Timestamp(10**9, tz="UTC")]
    found = back(pd.DataFrame({"when": moments}))["when"]
    assert (found.tolist(), str(found.dt.tz)) == (moments, "Asia/Tokyo")


def test_arrow_columns_come_back(back):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"a": [1, None], "b": [0.5, None], "c": [True, None]})
    frame = frame.assign(d=pd.to_datetime(["2020-01-01", None]))
    frame = frame.convert_dtypes(dtype_backend="pyarrow")
    pd.testing.assert_frame_equal(back(frame), frame)


def test_a_polars_frame_comes_back(back):
    pl = pytest.importorskip("polars")
    moments = pl.Series([dt.datetime(2020, 1, 2, 3), None])
    frame = pl.DataFrame(
        {
            "small": pl.Series([1, None], dtype=pl.Int16),
            "huge": [2**62 + 1, None],
            "float": pl.Series([0.5, None], dtype=pl.Float32),
            "flag": [True, None],
            "word": ["a", None],
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "size": pl.Series(["S", None], dtype=pl.Enum(["S", "M"])),
            "day": [dt.date(2020, 1, 2), None],
            "when": moments,
            "zoned": moments.dt.replace_time_zone("Europe/Paris"),
            "wait": [dt.timedelta(1), None],
            "clock": [dt.time(1, 2), None],
            "list": [[1.0, 2.0], None],
            "array": pl.Series([[1, 2], None], dtype=pl.Array(pl.Float32, 2)),
            "nothing": [None, None],
        }
    )
    found = back(frame)
    assert found.schema == frame.schema
    assert found.equals(frame)


def test_the_other_forms_come_back(back):
    pixels = np.arange(6, dtype=np.uint8).reshape(3, 2)
    np.testing.assert_array_equal(back(pixels), pixels, strict=True)
    assert back(["a", "", None, "a"]) == ["a", "", None, "a"]
    assert back([[1, "a"], [2, "b"]]).tolist() == [[1, "a"], [2, "b"]]
    rows = [{"a": 1, "b": "x"}, {"a": 2, "c": 0.5}]
    pd.testing.assert_frame_equal(back(rows), pd.DataFrame(rows))
    X = sparse.csr_array(([1.5, 2.5], [7, 2**30], [0, 0, 2]), shape=(2, 2**31 - 1))
    found = back(X)
    assert (found.shape, found.indices.tolist(), found.data.tolist()) == (
        X.shape,
        [7, 2**30],
        [1.5, 2.5],
    )
    assert to_frame(keep(X).take([0, 1])).to_dict("list") == {"x7": [0, 1.5], f"x{2**30}": [0, 2.5]}


def test_types_widen():
    store = keep(np.array([[1, 2]], np.uint8))
    put(store, 1, [[-0.1, np.nan]])
    np.testing.assert_array_equal(store.restore([0, 1]), [[1, 2], [-0.1, np.nan]])
    store = keep(sparse.csr_array(np.array([[1, 0]], np.uint8)))
    put(store, 1, [[0, 0.1]])
    assert store.restore([0, 1]).toarray().tolist() == [[1, 0], [0, 0.1]]
    store = keep(pd.DataFrame({"n": [1], "when": pd.to_datetime(["2020-01-01"]).as_unit("ns")}))
    put(store, 1, {"n": 0.5, "when": dt.datetime(9999, 1, 1)})
    assert store.restore([0, 1]).to_dict("list") == {
        "n": [1, 0.5],
        "when": [dt.datetime(2020, 1, 1), dt.datetime(9999, 1, 1)],
    }


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("in_place", [False, True])
def test_rows_that_are_erased_or_left_out_leave_no_trace(dtype, in_place):
    number = 1234.56789
    notes = pd.Series(["secret", "shared", "shared", "hidden"], dtype=dtype)
    store = keep(pd.DataFrame({"note": notes, "x": [number, 1, 2, 3]}))
    if in_place:
        store.erase(np.array([0, 1]), 4), store.erase(np.array([3]), 4)
    else:
        store = store.subset(np.array([2]), 4)
    put(store, 1, {"note": "new", "x": 0})
    data = pickle.dumps(store)
    assert not any(x in data for x in (b"secret", b"hidden", np.float64(number).tobytes()))
    assert store.restore([2 * in_place, 1])["note"].tolist() == ["shared", "new"]


def test_a_subset_keeps_the_categories_that_no_row_had():
    store = keep(pd.DataFrame({"size": pd.Categorical(list("SMM"), list("SML"))}))
    found = store.subset(np.array([1]), 3).restore([0])
    assert found["size"].cat.categories.tolist() == ["M", "L"]


def test_a_refused_put_changes_nothing():
    store = keep({"a": 1.0, "b": "x"})
    before = pickle.dumps(store)
    with pytest.raises(ValueError, match="column 'a'"):
        store.put(1, read_table({"c": 1, "a": "no"}))
    assert pickle.dumps(store) == before


def test_a_failed_put_leaves_a_new_column_free_to_take_any_kind(monkeypatch):
    store = keep({"a": 1.0})
    with monkeypatch.context() as patch:
        patch.setattr(_store, "with_room", Mock(side_effect=MemoryError))
        with pytest.raises(MemoryError):
            put(store, 1, {"a": 2.0, "b": "secret"})
    put(store, 1, {"a": 3.0, "b": dt.datetime(2020, 1, 2)})
    assert store.restore([1]).to_dict("records") == [{"a": 3.0, "b": dt.datetime(2020, 1, 2)}]
    assert b"secret" not in pickle.dumps(store)


def test_repeated_strings_are_held_once():
    assert keep(["x" * 1000 + str(i % 3) for i in range(1000)]).nbytes < 10_000


ROWS = st.fixed_dictionaries(
    {},
    optional={
        "n": st.none() | st.integers(-9, 9) | st.floats(-9, 9),
        "m": st.floats(-9, 9),
        "s": st.none() | st.sampled_from(["", "a", "b", "c"]),
        "t": st.none() | st.datetimes(),
    },
)


@given(st.lists(st.lists(ROWS, min_size=1, max_size=4) | st.integers(0, 6), max_size=8))
def test_a_store_agrees_with_a_list(steps):
    store, rows = keep({"n": None}), [{}]
    for step in steps:
        if isinstance(step, list):
            put(store, len(rows), step)
            rows += step
        else:
            store = store.subset(np.flatnonzero(np.arange(len(rows)) != step), len(rows))
            del rows[step : step + 1]

    def filled(row):
        return {key: cell for key, cell in row.items() if not pd.isna(cell)}

    found = to_frame(store.take(range(len(rows)))).to_dict("records")
    assert list(map(filled, found)) == list(map(filled, rows))
    if "s" in store.schema.names and (pool := store._pools.get(store.schema.positions["s"])):
        assert set(pool.index) == {row.get("s") for row in rows} - {None}
