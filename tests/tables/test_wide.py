import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hedgerow import TableEncoder
from hedgerow.tables import _components
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Role
from hedgerow.tables._transformer import as_transformer


def embeddings(count, width, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, 10)) @ rng.normal(size=(10, width))
    return (rows + rng.normal(size=rows.shape)).astype(np.float32)


def is_wide(X):
    return (TableEncoder().fit(X).fitted_.layout.role == Role.COMPONENT).any()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_wide_rows_become_components_and_are_not_copied(dtype, assert_folds):
    X = (embeddings(500, 128) * 8 + 128).clip(0, 255).astype(dtype)
    X[:, :5] = 0
    encoder = TableEncoder().fit(X)
    inputs, variances = encoder.fitted_.inputs(X), assert_folds(encoder, X).var(axis=0)
    assert inputs.dense is X
    assert inputs.numbers is None
    assert variances[:64].sum() == pytest.approx(9, rel=1e-3)
    assert (np.diff(variances) < 1e-5).all()
    assert set(encoder.fitted_.layout.column) == {-1}
    assert repr(encoder.columns_) == "x0 ... x127  one of 128 columns on one scale: 123 components"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("count", "width", "exact"), [(200, 90, 999), (90, 200, 999), (200, 150, 9)]
)
def test_each_solver_finds_the_principal_components(monkeypatch, form, count, width, exact):
    monkeypatch.setattr(_components, "_EXACT", exact)
    X = embeddings(count, width) + 2
    found = _components.fit_components(form(X), 10).features(form(X))
    left, values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    expected = left[:, :10] * values[:10]
    expected *= 3 / np.sqrt(expected.var(axis=0).sum())
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=0.01)


def test_blocks_are_found_beside_other_columns(assert_folds):
    rng = np.random.default_rng(0)
    frame = pd.concat(
        [
            pd.DataFrame({"age": rng.normal(40, 3, 300), "kind": rng.choice(["a", "b"], 300)}),
            pd.DataFrame(embeddings(300, 100)).add_prefix("image_"),
            pd.DataFrame(embeddings(300, 110, 1) / 100).add_prefix("text_"),
        ],
        axis=1,
    )
    frame.iloc[0, 5] = np.nan
    encoder = TableEncoder().fit(frame)
    assert np.bincount(encoder.fitted_.layout.block + 1).tolist() == [8, 100, 110]
    assert_folds(encoder, frame[:20])
    X = np.insert(
        embeddings(300, 100), 50, [rng.random(300) < 0.5, rng.normal(0, 1e4, 300)], axis=1
    )
    encoder = TableEncoder().fit(X)
    assert encoder.fitted_.input_columns().numbers.tolist() == [50, 51]
    assert_folds(encoder, X[:20])


def test_other_wide_tables_keep_their_columns():
    rng = np.random.default_rng(0)
    assert not is_wide(rng.random((300, 300)) < 0.3)
    assert not is_wide(embeddings(300, 200) * np.logspace(-2, 3, 200))
    assert not is_wide(rng.normal(size=(300, 150)))


def test_real_tables_take_their_routes(dataset):
    routes = {"dna": False, "tables/sylva": False, "clinc150": True, "mnist": True}
    assert {name: is_wide(dataset(name)[0][::10]) for name in routes} == routes


@pytest.mark.parametrize("width", [700, 3000])
def test_the_features_of_very_wide_tables_are_bounded(width, assert_folds):
    X = embeddings(60, width) * np.logspace(-3, 3, width)
    encoder = TableEncoder().fit(X)
    features = assert_folds(encoder, X[:3])
    assert features.shape[1] <= 2048
    X[:, :100] = 0  # The smallest columns count too.
    assert np.abs(encoder.transform(X[:3]) - features).max() > 0.01


def test_far_wide_rows_keep_their_digits_and_huge_queries_stay_finite(assert_folds):
    X = embeddings(300, 100).astype(float)
    encoder = TableEncoder().fit(X + 1.7e9)
    expected = TableEncoder().fit_transform(X)[:, :5]
    np.testing.assert_allclose(assert_folds(encoder, X + 1.7e9)[:, :5], expected, atol=1e-3)
    assert_folds(encoder, X[:2] * 1e300)


def test_a_missing_vector_is_the_mean_with_a_mark(assert_folds):
    frame = pd.DataFrame({"v": [*embeddings(90, 8), *[None] * 10]})
    features = assert_folds(TableEncoder().fit(frame), frame)
    np.testing.assert_allclose(features[-1], [1.8] + [0] * 8, atol=1e-5)


def test_a_sparse_matrix_stays_sparse(assert_folds, saved):
    rng = np.random.default_rng(0)
    columns = np.sort(rng.choice(2**30, 300, replace=False))
    small = sparse.random(200, 300, 0.05, "csr", random_state=0)
    X = sparse.csr_array((small.data, columns[small.indices], small.indptr), shape=(200, 2**30))
    encoder = as_transformer(Encoder.from_state(saved(TableEncoder().fit(X).fitted_.state())))
    np.testing.assert_allclose(
        assert_folds(encoder, X), TableEncoder().fit_transform(small), atol=1e-4
    )
    assert encoder.columns_["x0"].startswith("left out")
    assert repr(encoder.columns_).endswith("1,073,741,824 columns in all")
    unseen = sparse.csr_array(([5.0], [0], [0, 1, 1]), shape=(2, 2**30))
    np.testing.assert_array_equal(*encoder.transform(unseen))


def test_the_full_columns_of_a_sparse_matrix_are_numbers(assert_folds):
    income = np.random.default_rng(0).normal(5e4, 1e4, (200, 1))
    X = sparse.hstack([sparse.random(200, 150, 0.05, random_state=0), income]).tocsc()
    encoder = TableEncoder().fit(X)
    assert encoder.columns_["x150"] == "number, with 6 ramps"
    np.testing.assert_allclose(assert_folds(encoder, X), encoder.transform(X.toarray()), atol=1e-5)
