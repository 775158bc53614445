import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hedgerow import TableEncoder
from hedgerow.tables._table import read_table


def kinds(table):
    return [column.kind for column in table.schema.columns]


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f4", "f8", "?"])
def test_a_numeric_array_is_not_copied(dtype):
    X = np.ones((3, 2), dtype)
    table = read_table(X)
    assert table.block is X
    assert read_table(X, table.schema).block is X


def test_cells_are_typed():
    row = [1, "a", True, None, dt.date(2020, 1, 2), dt.timedelta(1), [1.0, 2.0], Decimal("1.5")]
    table = read_table([row, [np.nan, None, pd.NA, None, pd.NaT, None, None, None]])
    assert " ".join(kinds(table)) == "number string number empty time duration vector number"
    np.testing.assert_array_equal(table.block, [[1, 1, 1.5], [np.nan] * 3])


def test_other_forms_of_numbers_give_the_same_features():
    torch = pytest.importorskip("torch")
    X = np.random.default_rng(0).normal(size=(40, 3))
    X[::4, 1] = np.nan
    encoder = TableEncoder().fit(X)
    forms = [
        X.tolist(),
        [[None if np.isnan(x) else x for x in row] for row in X],
        X.astype(object),
        X.astype(str),
        X.astype(">f8"),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.ma.masked_array(np.nan_to_num(X), np.isnan(X)),
        pd.DataFrame(X),
        sparse.coo_matrix(X),
        torch.tensor(X, requires_grad=True),
    ]
    for form in forms:
        np.testing.assert_allclose(encoder.transform(form), encoder.transform(X), atol=1e-6)
        np.testing.assert_allclose(
            TableEncoder().fit_transform(form), encoder.transform(X), atol=1e-6
        )


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("count", [1, 3, 30])
def test_other_forms_of_a_frame_give_the_same_features(frame, count):
    pl = pytest.importorskip("polars")
    encoder, rows = TableEncoder().fit(frame), frame[:count]
    drifted = rows.assign(
        count=rows["count"].astype(float),
        stars=rows["stars"].astype(object),
        paid=rows["paid"].astype(str),
        color=rows["color"].astype("category"),
        size=rows["size"].astype(object),
        when=rows["when"].astype(str),
        local=rows["local"].dt.tz_convert("America/Lima").dt.as_unit("ns"),
        wait=rows["wait"].dt.as_unit("ms"),
        embedding=rows["embedding"].map(list),
    )
    forms = [
        rows[rows.columns[::-1]].assign(extra=[{}] * count),
        drifted,
        rows.to_dict("records"),
        rows.to_numpy(),
        pl.from_pandas(rows),
        read_table(rows[rows.columns[::-1]]),
        *([rows.iloc[0], rows.iloc[0].to_dict()] if count == 1 else []),
    ]
    for form in forms:
        np.testing.assert_allclose(
            encoder.transform(form), encoder.transform(frame)[:count], atol=1e-4
        )


def test_polars_and_pandas_fit_alike(frame):
    pl = pytest.importorskip("polars")
    expected = TableEncoder().fit_transform(frame)
    np.testing.assert_allclose(TableEncoder().fit_transform(pl.from_pandas(frame)), expected)


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT])
def test_any_column_may_come_all_missing(frame, count, gap, assert_folds):
    encoder = TableEncoder().fit(frame)
    features = assert_folds(encoder, pd.DataFrame(dict.fromkeys(frame, [gap] * count)))
    np.testing.assert_allclose(features[:1], encoder.transform({}), atol=1e-5)


def test_dict_keys_come_and_go():
    first = read_table({"a": 1, "b": None})
    later = read_table([{"c": "x", "b": 2.5}, {"a": 3}], first.schema)
    assert later.schema.names == ["a", "b", "c"]
    assert kinds(later) == ["number", "number", "string"]
    np.testing.assert_array_equal(later.block, [[np.nan, 2.5], [3, np.nan]])
    assert read_table({"a": 2}, later.schema).schema is later.schema
    assert pickle.loads(pickle.dumps(later.schema)) == later.schema


def test_an_encoder_takes_a_table_whose_schema_has_grown():
    encoder = TableEncoder().fit([{"a": None, "b": b} for b in (1.0, 2.0, 4.0)])
    grown = read_table({"a": 9.0, "b": 2.0, "c": 5.0}, encoder.fitted_.schema_)
    assert encoder.fitted_.inputs(grown).numbers.tolist() == [[2.0]]


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("price", np.inf, "infinity in column 'price', row 2"),
        ("price", "inf", "column 'price', row 2"),
        ("price", 1j, "Complex data not supported, but column 'price'"),
        ("color", {"a": 1}, "column 'color', row 2: cannot read {'a': 1}"),
        ("embedding", [1.0], "column 'embedding', row 2: has 1 numbers"),
        ("embedding", ["a"] * 12, "column 'embedding', row 2: cannot read"),
        ("embedding", [np.inf] * 12, "infinity in column 'embedding', row 2"),
    ],
)
def test_a_bad_cell_is_named(frame, count, column, cell, message):
    schema, rows = read_table(frame).schema, frame[:count].to_dict("records")
    rows[2][column] = cell
    for X in (rows, pd.DataFrame(rows)):
        with pytest.raises(ValueError, match=message):
            read_table(X, schema)


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        ("price", "cheap", "'cheap' is not a number"),
        ("price", dt.date(2020, 1, 1), "'2020-01-01' is not a number"),
        ("when", "soon", "'soon' is not a date"),
        ("local", "soon", "'soon' is not a date"),
        ("wait", "long", "'long' is not a duration"),
        ("embedding", "none yet", "'none yet' is not a list of numbers"),
    ],
)
def test_a_stray_cell_among_many_counts_as_missing(frame, column, cell, problem):
    encoder, rows = TableEncoder().fit(frame), frame[:30].to_dict("records")
    rows[2][column] = None
    expected, message = encoder.transform(rows), f"column '{column}', row 2: {problem}"
    rows[2][column] = cell
    for X in (rows, pd.DataFrame(rows)):
        with pytest.warns(UserWarning, match=f"{message}, and counts as missing"):
            np.testing.assert_allclose(encoder.transform(X), expected, atol=1e-5)
        with pytest.raises(ValueError, match=message):
            encoder.transform(X[:3])


@pytest.mark.parametrize("count", [1, 30])
def test_wrong_columns_are_named(frame, count):
    schema, rows = read_table(frame).schema, frame[:count]
    for X in (rows.drop(columns="price"), read_table(rows.drop(columns="price"))):
        with pytest.raises(ValueError, match=r"missing columns .*: 'price'"):
            read_table(X, schema)
    with pytest.raises(ValueError, match="more than one column named 'price'"):
        read_table(pd.concat([rows, rows["price"]], axis=1), schema)
    with pytest.raises(ValueError, match="'when', row 0: expected a time, got a number"):
        read_table(rows.assign(when=3), schema)
    with pytest.raises(ValueError, match="X has 2 features, but Model is expecting 14"):
        read_table(np.ones((count, 2)), schema, owner="Model")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "0 sample"),
        ({}, "0 feature"),
        (pd.DataFrame({"a": []}), "0 sample"),
        ([1.0, 2.0], "Reshape your data"),
        (None, "Expected 2D array"),
        ("hello", r"pass \['hello'\]"),
        (np.ones((2, 2, 2)), "dim 3"),
        ([[1, 2], [3]], "row 1 of X has 1 cells"),
        ([[1, 2], "ab"], "row 1 of X is 'ab'"),
        ([[1.0, 2.0], [3.0, -np.inf]], "infinity in column 1, row 1"),
        (sparse.csr_array([[0, 0], [0, np.inf]]), "infinity in column 1, row 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
    ],
)
def test_bad_shapes_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        read_table(X)


def test_huge_finite_numbers_are_not_taken_for_infinity():
    assert len(read_table(np.full((2, 2), 3e38, np.float32))) == 2


def test_a_sparse_matrix_is_left_as_it_was():
    X = sparse.csr_matrix(([1.0, 2.0, 3.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert read_table(X).block.toarray().tolist() == [[2, 4]]
    assert X.indices.tolist() == [1, 0, 1]


@pytest.mark.filterwarnings("ignore:column .* counts as missing")
@pytest.mark.parametrize("fitted", [[1.5], np.float32([1.5]), ["1.5"], ["1,5"], ["2%"]], ids=repr)
def test_a_lone_row_is_read_as_in_a_long_frame(fitted):
    like = read_table(pd.DataFrame({"x": np.repeat(fitted, 40)})).schema
    texts = ["", "7", "-7", "-", "007", "0.1", "1.234", "-1.", ".5", "1.2.3", "1e3", "9" * 16, "٣"]
    numbers = [None, np.nan, True, 3, 0.1, -np.inf, 10**400, np.float32(0.1), np.uint8(2)]

    def outcome(X):
        try:
            return repr(float(read_table(X, like).block[0, 0]))
        except ValueError:
            return "refused"

    for cell in [*texts, *numbers, np.timedelta64(1, "s"), pd.NA]:
        assert outcome({"x": cell}) == outcome(pd.DataFrame({"x": [cell] * 9}, dtype=object)), cell
