import pickle
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks

from hedgerow import TableEncoder
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Role
from hedgerow.tables._transformer import as_transformer
from tests.reference.projection import project

N = 400
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=N)


def made_of(cells, name="it", **options):
    frame = pd.DataFrame({name: cells, "other": NOISE[: len(cells)]})
    return TableEncoder(**options).fit(frame).columns_[name]


@estimator_checks.parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check skips itself without it.
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_of_names_and_output(check):
    getattr(estimator_checks, check)("TableEncoder", TableEncoder())


def test_it_says_what_it_made_of_each_column(frame):
    encoder = TableEncoder().fit(frame)
    notes = dict(encoder.columns_)
    assert notes.pop("note").startswith("text, as ")
    assert notes == {
        "order_id": "left out: an id",
        "price": "number, with 6 ramps, and a mark where missing",
        "weight": "number, with 6 ramps",
        "count": "number, with 5 ramps",
        "paid": "two values",
        "stars": "number, with 2 ramps, and a mark where missing",
        "color": "3 categories, and a mark where missing",
        "size": "3 categories",
        "when": "date: a trend, and its place in the day, week, year",
        "local": "date: a trend, and its place in the day, week, year",
        "wait": "duration, with 6 ramps",
        "embedding": "vector of 12 numbers: 12 components",
        "same": "left out: constant",
    }
    assert repr(encoder.columns_).splitlines()[0] == "order_id   left out: an id"
    names = encoder.get_feature_names_out()
    for name, j, role, block in zip(
        names,
        encoder.fitted_.layout.column,
        encoder.fitted_.layout.role,
        encoder.fitted_.layout.block,
        strict=True,
    ):
        assert name.startswith(frame.columns[j])
        assert role == next((r for r in Role if r.name.lower() in name), Role.LINEAR)
        assert (block >= 0) == (role == Role.COMPONENT)


def test_features_follow_the_recipe():
    x = RNG.lognormal(size=601)
    t = np.arcsinh((x - np.median(x)) / np.abs(x - np.median(x)).mean())
    edges = np.sort(t)[::100]
    ramps = np.clip((t[:, None] - edges[:-1]) / np.diff(edges), 0, 1)
    expected = np.column_stack([t / t.std(), 2.0 * (x > 2), ramps])
    found = TableEncoder().fit_transform(np.column_stack([x, 5 + 3 * (x > 2)]))
    np.testing.assert_allclose(found, expected - expected.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3, 11, 300])
def test_any_number_of_rows_fit_and_fold(frame, count, assert_folds):
    encoder = TableEncoder().fit(frame[:count])
    assert_folds(encoder, frame[-30:])
    np.testing.assert_allclose(encoder.transform(frame[:count]).mean(axis=0), 0, atol=1e-4)


CELLS = st.floats(allow_infinity=False) | st.sampled_from([0.0, 1.0, 1.7e9, 1.7e9 + 1, np.nan])


@given(arrays(float, st.tuples(st.integers(1, 30), st.just(3)), elements=CELLS), st.data())
def test_any_numbers_fold(assert_folds, saved, X, data):
    encoder = as_transformer(Encoder.from_state(saved(TableEncoder().fit(X).fitted_.state())))
    assert_folds(encoder, np.vstack([X, data.draw(arrays(float, (2, 3), elements=CELLS))]))


def test_no_ramp_is_as_narrow_as_the_error_of_the_asinh(assert_folds):
    X = np.array([[0], [0], [2e8], [2.7e14], [2.7e14]])
    assert_folds(TableEncoder().fit(X), X)


def test_the_median_contributes_exactly_nothing():
    X = np.column_stack([RNG.normal(size=101), RNG.poisson(0.5, 101), RNG.random(101) < 0.3])
    encoder = TableEncoder().fit(X)
    weights = encoder.fitted_.fold(RNG.normal(size=(len(encoder.fitted_.layout), 4)))
    np.testing.assert_array_equal(weights.centers, np.median(X, axis=0))
    np.testing.assert_array_equal(
        project(encoder.fitted_.inputs([weights.centers]), weights)[0], weights.bias
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_numbers_are_the_array_itself(dtype):
    X = np.column_stack([NOISE, np.ones(N)]).astype(dtype)
    assert TableEncoder().fit(X).fitted_.inputs(X).numbers is X


def test_input_columns_say_what_each_input_reads(frame):
    encoder = TableEncoder().fit(frame)
    inputs, origins = encoder.fitted_.inputs(frame), encoder.fitted_.input_columns()
    for j, name in enumerate(frame):
        changed = encoder.fitted_.inputs(frame.assign(**{name: frame[name].array[::-1]}))
        for old, new, origin in zip(inputs, changed, origins, strict=True):
            old, new = (
                x.toarray() if hasattr(x, "toarray") else np.nan_to_num(x) for x in (old, new)
            )
            is_used = old.any(axis=0)  # The columns for unknown words are empty here.
            differs = (old != new).any(axis=0)
            np.testing.assert_array_equal(differs, (origin == j) & (name != "same") & is_used)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("it", np.arange(N)),
        ("it", RNG.permutation(2 * N)[:N] + 1000),
        ("it", [str(uuid.UUID(int=i * 7919**9)) for i in range(N)]),
        ("it", [f"Order {i}" for i in range(N)]),
        ("it", [f"{i:06}" for i in range(N)]),
        ("userId", RNG.permutation(10**6)[:N]),
        ("tweet_id", 2**62 + np.arange(N)),
        ("it", np.where(np.arange(N) % 2, 0.3, 0.1 + 0.2)),
        ("it", ["a"] * N),
        ("it", [None] * N),
    ],
)
def test_ids_and_constants_are_left_out(name, cells):
    assert made_of(cells, name).startswith("left out")


@pytest.mark.parametrize(
    ("name", "cells", "made"),
    [
        ("income", RNG.permutation(10**6)[:N], "number"),
        ("paid", RNG.permutation(10**6)[:N], "number"),
        ("year", np.arange(1900, 2000), "number"),
        ("nO", np.arange(N) % 9, "number"),
        ("it", np.arange(8), "number"),
        ("it", NOISE * 1e-12, "number"),
        ("it", np.arange(N) == 3, "two values"),
        ("it", [*map(str, NOISE[1:]), "?"], "number"),
        ("store_id", np.arange(N) % 9, "9 categories"),
        ("zip", [f"0{i % 9}" for i in range(N)], "9 categories"),
        ("it", pd.Categorical(np.arange(N) % 9), "9 categories"),
        ("it", [f"{i % 24}:{i % 60:02}" for i in range(N)], "duration"),
        (
            "it",
            pd.date_range("2020", periods=N).strftime("%d/%m/%Y"),
            "date: a trend, and its place in the week, year",
        ),
    ],
)
def test_real_columns_are_kept(name, cells, made):
    assert made_of(cells, name).startswith(made)


def test_a_lone_running_number_is_the_data_and_keeps_its_digits():
    X = np.arange(100.0)[:, None]
    features = TableEncoder().fit_transform(X)
    assert len(np.unique(features[:, 0])) == 100
    np.testing.assert_array_equal(TableEncoder().fit_transform(X + 1.7e9), features)


@pytest.mark.parametrize(("size", "rows"), [(1e-7, 1), (1e-7, 3), (1.0, 1), (1.0, 6)])
def test_a_nearly_constant_column_does_not_amplify_noise(size, rows):
    X = np.column_stack([NOISE, np.zeros(N)])
    X[:rows, 1] = size * (1 + np.arange(rows))
    encoder = TableEncoder().fit(X)
    assert np.abs(encoder.transform(X + 1e-4) - encoder.transform(X)).max() < 1e-3


def test_one_wild_value_does_not_flatten_the_rest():
    assert TableEncoder().fit_transform(np.append(NOISE, 1e30)[:, None])[:-1, 0].std() > 0.5


def test_dates_repeat_in_local_time():
    hours = pd.date_range("2021", "2023", freq="7h", tz="Europe/Paris")
    encoder = TableEncoder().fit(pd.DataFrame({"t": hours})).set_output(transform="pandas")
    mondays = pd.DatetimeIndex(["2021-01-04 09:00", "2021-07-05 09:00"], tz="Europe/Paris")
    change = encoder.transform(pd.DataFrame({"t": mondays})).diff().iloc[1].abs()
    assert change.filter(regex="day|week").max() < 1e-6
    assert change["t"] > 0.3
    assert change["t year cos"] > 2


def test_rare_categories_still_carry_signal(assert_folds):
    cities = RNG.integers(0, 500, 5000)
    frame, y = pd.DataFrame({"city": [f"c{i}" for i in cities]}), RNG.integers(0, 2, 500)[cities]
    encoder = TableEncoder().fit(frame[:4000])
    features = assert_folds(encoder, frame)
    assert features.shape[1] == 64 + 32
    model = KNeighborsClassifier(1).fit(features[:4000], y[:4000])
    assert model.score(features[4000:], y[4000:]) > 0.97
    assert encoder.fitted_.inputs({"city": "new"}).codes.tolist() == [[-1]]


def test_two_categories_lie_two_apart_and_a_new_one_between():
    encoder = TableEncoder().fit(pd.DataFrame({"a": ["no", "no", "yes"] * 9}))
    no, yes, new = encoder.transform(pd.DataFrame({"a": ["no", "yes", "new"]}))
    np.testing.assert_allclose([yes - no, new - no], [[2], [1]], rtol=1e-6)


def test_roles_can_be_given(frame):
    frame["extra"] = [{"a": 1}] * len(frame)
    encoder = TableEncoder(categories="count", text=[6], ignore=["price", "extra"]).fit(frame)
    assert "categories" in encoder.columns_["count"]
    assert encoder.columns_["color"].startswith("text")
    assert encoder.columns_["price"] == encoder.columns_["extra"] == "left out: ignored"
    for rows in (frame, frame[:1]):
        later = rows.drop(columns="price").astype({"count": float})
        np.testing.assert_array_equal(encoder.transform(later), encoder.transform(rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["prise"]}, "ignore names the column 'prise', but X has"),
        ({"ignore": [1.5]}, "ignore must be column names or positions"),
        ({"text": ["price"]}, "text names column 'price', which holds numbers"),
        ({"text": ["color"], "ignore": ["color"]}, "'color' is named in both text and ignore"),
        ({"text_model": 3}, "text_model must be"),
    ],
)
def test_a_refused_fit_changes_nothing(frame, options, message):
    encoder = TableEncoder().fit(frame[:20])
    before = encoder.transform(frame)
    with pytest.raises(ValueError, match=message):
        encoder.set_params(**options).fit(frame)
    np.testing.assert_array_equal(encoder.transform(frame), before)


def test_a_string_that_is_no_date_counts_as_missing():
    encoder = TableEncoder().fit(pd.DataFrame({"day": ["2020-01-01", "2020-03-01", "2021-01-09"]}))
    with pytest.warns(UserWarning, match="'day', row 0: 'soon' is not a date, and counts as"):
        features = encoder.transform({"day": "soon"})
    np.testing.assert_array_equal(features, encoder.transform({"day": None}))


def test_a_large_table_is_fitted_on_the_same_sample_each_time():
    X = RNG.normal(size=(60_000, 2))
    first, second = (TableEncoder().fit(X) for _ in range(2))
    assert pickle.dumps(first) == pickle.dumps(second)
    features = first.transform(X)
    assert 0 < np.abs(features.mean(axis=0)).max() < 0.02
