"""The views' loss, its gradient, and the projection of rows, under every kernel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hedgerow import TableEncoder
from hedgerow._core import views as core
from hedgerow.views._learning import Schedule, Views, on_grid
from tests.reference.projection import project
from tests.reference.view_loss import view_loss


def problem(count, columns, width, outputs):
    rng = np.random.default_rng(count)
    features = rng.normal(size=(count, columns)).astype(np.float32)
    targets = np.digitize(features[:, 0], [-0.5, 0.5]).astype(np.int32)
    if outputs:
        targets = (features[:, :1] + 0.1 * rng.normal(size=(count, outputs))).astype(np.float32)
    view = (rng.normal(size=(columns, width)) / np.sqrt(width)).astype(np.float32)
    return features, targets, rng.uniform(0.2, 3, count).astype(np.float32), view


@pytest.mark.parametrize("outputs", [0, 1, 3])
@pytest.mark.parametrize(
    ("count", "queries", "columns", "width"),
    [(3, 1, 1, 16), (17, 17, 5, 32), (64, 25, 33, 48), (300, 49, 7, 64)],
)
def test_the_loss_and_its_gradient(kernels, count, queries, columns, width, outputs):
    features, targets, weights, view = problem(count + 5, columns, width, outputs)
    rng = np.random.default_rng(0)
    batch = rng.permutation(count + 5)[:count]

    def loss(scales, change):
        points = features[batch] * np.exp(scales) @ (view + change)
        return view_loss(points, targets[batch].astype(float), weights[batch], queries)

    def slope(scales, change, step=1e-5):
        return (
            (loss(step * scales, step * change) - loss(-step * scales, -step * change)) / step / 2
        )

    changes, scalings = rng.normal(size=(4, columns, width)), rng.normal(size=(4, columns))
    expected = [slope(0, change) for change in changes] + [slope(s, 0) for s in scalings]
    value = loss(np.float64(0), np.float64(0))
    for _ in kernels():
        found, by_map, by_scale = core.Problem(features, targets, weights).differentiate(
            view, batch, queries
        )
        assert found == pytest.approx(value, abs=1e-4)
        slopes = [*np.tensordot(changes, by_map), *scalings @ by_scale]
        assert_allclose(slopes, expected, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("outputs", [0, 2])
@pytest.mark.parametrize("scale", [0, 1e-20, 1e4])
def test_equal_and_distant_rows_give_a_finite_gradient(kernels, scale, outputs):
    features, targets, weights, view = problem(20, 4, 16, outputs)
    features[1], targets[0] = features[0], 9
    for _ in kernels():
        found = core.Problem(features * scale, targets, weights).differentiate(view, range(20), 20)
        assert all(np.isfinite(part).all() for part in found)


@pytest.mark.threads
@pytest.mark.parametrize("outputs", [0, 1])
def test_learning_finds_the_column_that_matters_with_any_threads(outputs):
    features, targets, weights, _ = problem(240, 8, 16, outputs)
    schedule = Schedule(40, 100, 0.05, 0.05, 0.01, 0.01, (10, 20, 40))
    starts = [(np.eye(8, 16), np.arange(200), np.arange(200, 240), seed) for seed in range(3)]
    one, two = (
        [
            view
            for view, _ in core.Problem(features, targets, weights).learn(schedule, starts, n, None)
        ]
        for n in (1, 2)
    )
    assert_array_equal(one, two)
    assert not np.array_equal(one[0], one[1])
    for view in one:
        lengths = np.linalg.norm(view, axis=1)
        assert lengths[0] > 2 * lengths[1:].max()


def tables(count=110):
    rng = np.random.default_rng(0)
    numbers = rng.lognormal(size=(count, 17))
    numbers[rng.random(numbers.shape) < 0.1] = np.nan
    words = ["card", "lost", "my", "please", "help", "refund", "late"]
    frame = pd.DataFrame(numbers[:, :3]).assign(
        flag=rng.random(count) < 0.3,
        color=rng.choice(["red", "green", "blue", None], count),
        note=[" ".join(rng.choice(words, 6)) for _ in range(count)],
        vector=list(rng.normal(size=(count, 9))),
    )
    return {
        "float64": numbers + 1.7e9,
        "float32": numbers.astype(np.float32),
        "pixels": rng.integers(0, 256, (count, 5)).repeat(30, axis=1).astype(np.uint8),
        "sparse": sparse.random(count, 300, density=0.05, format="csr", random_state=0),
        "frame": frame,
        "flags": pd.DataFrame(numbers[:, :2]).join(
            pd.DataFrame(rng.random((count, 38)) < 0.2, columns=range(2, 40))
        ),
    }


@pytest.mark.threads
@pytest.mark.parametrize("kind", tables())
@pytest.mark.parametrize("width", [16, 48, 144])
def test_the_projection_is_the_plain_one_rounded(kernels, kind, width):
    X, rng = tables()[kind], np.random.default_rng(0)
    encoder = TableEncoder().fit(X[:90]).fitted_
    views = rng.normal(size=(len(encoder.layout), width))
    weights = encoder.fold(views * 70 / (encoder.features(X) @ views).std())
    inputs, fifth = encoder.inputs(X), encoder.inputs(X[4:5])
    exact = project(inputs, weights)
    assert 0 < np.mean(np.abs(exact) > 127) < 0.5
    many = type(inputs)(*(None if part is None else part[np.arange(1100) % 110] for part in inputs))
    for _ in kernels():
        projection = core.Projection(weights)
        points = projection.apply(inputs, 110, 1)
        assert np.abs(points - exact.clip(-127, 127)).max() < 0.51
        assert_array_equal(projection.apply(fifth, 1, 1), points[4:5])
        assert_array_equal(projection.apply(many, 1100, 3), np.tile(points, (10, 1)))


def test_weights_on_a_grid_take_bytes_and_floats_to_the_same_place(kernels):
    X = tables()["pixels"]
    encoder = TableEncoder().fit(X).fitted_
    weights = encoder.fold(20 * np.random.default_rng(0).normal(size=(len(encoder.layout), 48)))
    weights = weights._replace(dense_weights=on_grid(weights.dense_weights))
    exact = project(encoder.inputs(X), weights).clip(-127, 127)
    assert encoder.inputs(X).dense.dtype == np.uint8
    for _ in kernels():
        for rows in (X, X.astype(np.float32)):
            points = core.Projection(weights).apply(encoder.inputs(rows), len(X), 1)
            assert np.abs(points - exact).max() < 0.51


def test_floats_of_any_size_keep_their_precision_on_a_grid(kernels):
    """Rows along a column of the weights have the largest sums."""
    X = tables()["pixels"].astype(np.float32)
    encoder, rng = TableEncoder().fit(X).fitted_, np.random.default_rng(0)
    weights = encoder.fold(np.zeros((len(encoder.layout), 16)))
    signs = rng.choice([-1, 1], (3001, 16)).astype(np.float32)
    signs[0] = 0
    for size in (1e-12, 1, 1e12):
        own = weights._replace(dense_weights=signs / np.float32(30 * size))
        rows = size * np.vstack([signs.T, rng.normal(size=(5, len(signs)))]).astype(np.float32)
        rows[-1, 0] = 1e9 * size  # It has no weights, so it must not coarsen the others.
        inputs = encoder.inputs(X[: len(rows)])._replace(dense=rows)
        for _ in kernels():
            points = core.Projection(own).apply(inputs, len(rows), 1)
            assert np.abs(points - project(inputs, own)).max() < 0.52


def test_numbers_far_beyond_the_training_rows_stay_on_their_side(kernels):
    encoder = TableEncoder().fit(np.arange(50.0)[:, None] ** 2).fitted_
    weights = encoder.fold(np.full((len(encoder.layout), 16), 20))
    inputs = encoder.inputs([[-1.7e308], [-1e30], [1e30], [1.7e308]])
    for _ in kernels():
        assert core.Projection(weights).apply(inputs, 4, 1)[:, 0].tolist() == [-127, -127, 127, 127]


def test_inputs_and_weights_that_do_not_fit_are_refused():
    X = tables()["frame"]
    encoder = TableEncoder().fit(X).fitted_
    weights, inputs = encoder.fold(np.ones((len(encoder.layout), 16))), encoder.inputs(X)
    for name, part in weights._asdict().items():
        with pytest.raises(ValueError, match="disagree"):
            core.Projection(weights._replace(**{name: part.ravel()[1:]}))
    wider = sparse.hstack([inputs.sparse, inputs.sparse], format="csr")
    for change in [
        {"numbers": inputs.numbers[:, :1]},
        {"numbers": None},
        {"dense": inputs.dense[:, 1:]},
        {"dense": inputs.dense[1:]},
        {"sparse": wider},
        {"sparse": inputs.sparse[1:]},
    ]:
        with pytest.raises(ValueError, match=r"made for|wrong shape"):
            core.Projection(weights).apply(inputs._replace(**change), len(X), 1)
    rare, unknown = (np.full_like(inputs.codes, code) for code in (len(weights.categories), -1))
    points = [
        core.Projection(weights).apply(inputs._replace(codes=codes), len(X), 1)
        for codes in (rare, unknown)
    ]
    np.testing.assert_array_equal(*points)


@pytest.mark.parametrize(("rows", "least", "most"), [(3000, 1, 29), (30_000, 30, 200)])
def test_a_large_table_gets_one_pass_before_it_may_stop(rows, least, most):
    """The first column settles the class, and the held-out rows contradict it."""
    rng = np.random.default_rng(0)
    features, is_plain = rng.normal(size=(rows, 4)).astype(np.float32), np.ones(4, bool)
    labels = (features[:, 0] > 0).astype(np.int32)
    labels[:300] ^= 1
    views = Views(features, is_plain, is_plain, ~is_plain, labels, np.ones(rows), 1, rng)
    views.learn(np.arange(300, rows), np.arange(300), 1, False)
    assert least <= views._best_steps <= most
