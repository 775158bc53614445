"""Trees equal the plain version's, node for node, under every kernel that this CPU runs.

Shapes, nodes and ids are compared exactly. Rows for which rounding could decide a step are left
out beforehand, by the bounds in `cases.rounding`, which also limit the error of each distance.
This file runs under emulation too, so it imports nothing big.
"""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hedgerow import BoundaryTree
from hedgerow._core import forest as core
from hedgerow._core import runtime
from tests.forest.cases import DTYPES, METRICS, assert_distances, blobs, decisive, lattice, rounding
from tests.reference import forest as reference

# A vector holds from 2 to 64 elements, and the cosine of floats adds a column.
WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129]


@pytest.fixture(autouse=True, params=runtime.instruction_sets())
def _kernel(request):
    before = runtime.instruction_set()
    runtime.use_instruction_set(request.param)
    assert runtime.instruction_set() == request.param
    yield
    runtime.use_instruction_set(before)


class Case:
    """A stream and some queries, with the plain tree's results. Every kernel shares it."""

    def __init__(self, X, y, metric, max_children, error, queries=23, task="classification"):
        self.metric, self.max_children, self.error = metric, max_children, error
        self.forest = reference.Forest(
            task, 1, 0, max_children=max_children, metric=metric, error=error
        )
        self.tree = self.forest.trees[0]
        rows, _ = decisive(lambda i: self.forest.learn(X[i], y[i]), len(X) - queries)
        self.X, self.y = X[rows], y[rows]
        asked = np.concatenate([X[-queries:], self.X[:3]])
        rows, answers = decisive(lambda i: self.tree.query(asked[i].astype(float)), len(asked))
        self.queries, numbers = asked[rows], self.tree.numbers()
        self.nodes = [numbers[node] for node, _ in answers]
        self.distances = [distance for _, distance in answers]
        self.parent = self.tree.parent

    def check(self):
        tree = BoundaryTree(self.max_children, self.metric)
        half = len(self.X) // 2
        tree.insert(self.X[:half], self.y[:half])
        tree.insert(self.X[half:], self.y[half:])
        assert tree.parent.tolist() == self.parent
        assert tree.ids.tolist() == self.tree.ids
        assert tree.labels.tolist() == self.tree.labels
        assert tree.points.dtype == self.X.dtype
        assert_array_equal(tree.points, self.X[self.tree.ids])
        nodes, distances = tree.query(self.queries)
        assert nodes.tolist() == self.nodes
        assert_distances(distances, self.distances, self.error)
        # Each number of queries has a tile shape of its own, and all must sum in one order.
        for count in (1, 2, 3, 5, 18):
            few = tree.query(self.queries[:count])
            assert few[0].tolist() == self.nodes[:count]
            assert few[1].tolist() == distances[:count].tolist()
        return tree


@cache
def generated(dtype, metric, columns):
    X, y = blobs(90, columns, dtype, seed=columns)
    return Case(X, y, metric, [None, 3, 9][columns % 3], rounding(dtype, metric, columns))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_widths_either_side_of_every_vector(dtype, metric):
    # Floats in one column have two directions, so there all cosines are close calls.
    for columns in WIDTHS[metric == "cosine" and dtype.startswith("float") :]:
        generated(dtype, metric, columns).check()


@cache
def tied(dtype, metric, columns):
    X, y = lattice(420 if columns >= 64 else 150, columns, dtype)
    y = np.arange(len(X)) % 11 if columns >= 64 else y  # enough nodes for the screen
    return Case(X, y, metric, 6, None)


@pytest.mark.parametrize("columns", [3, 17, 70])
@pytest.mark.parametrize(
    ("dtype", "metric"),
    [(d, m) for d in DTYPES for m in METRICS if m != "cosine" or not d.startswith("float")],
)
def test_ties_go_to_the_node_and_then_to_the_older_child(dtype, metric, columns):
    tied(dtype, metric, columns).check()


@cache
def wide(dtype, metric, kind):
    columns = 40 if kind == "narrow" else 97
    X, _ = blobs(640, columns, dtype)
    if kind == "coarse":  # One column's range leaves the others a single step of the grid.
        X[:, 0] = 2000 * (np.arange(len(X)) % 2)
    if kind == "pixels":  # Bytes hold these exactly, so the screen needs no wider codes.
        X = np.round(X * (400 / np.ptp(X))).clip(-100, 155) / 4
    if kind == "drifting":  # Later rows lie outside the grid.
        X[500:] *= 3
    if kind == "crowded":  # Later rows come in groups that the grid cannot tell apart.
        X[400:] = X[np.arange(240) % 12] + X[400:] / 100
    y = np.arange(len(X)) % 11
    return Case(X, y, metric, 20, rounding(dtype, metric, columns), queries=60)


@pytest.mark.parametrize("kind", ["plain", "pixels", "drifting", "crowded", "coarse", "narrow"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_screen_changes_no_answer(dtype, metric, kind):
    tree = wide(dtype, metric, kind).check()
    if kind in ("plain", "narrow"):
        assert tree._engine.forest.is_screened == (kind == "plain")


@cache
def retrieval(dtype, metric, columns):
    X, y = blobs(330 if columns >= 64 else 120, columns, dtype, seed=1)
    X[5:60:5] = X[4]
    case = Case(X, y, metric, 7, rounding(dtype, metric, columns), task="retrieval")
    return case, [case.forest.compared(x)[:4] for x in case.queries]


@pytest.mark.parametrize("columns", [11, 80])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_retrieval_gives_the_nearest_of_the_rows_compared(dtype, metric, columns):
    case, expected = retrieval(dtype, metric, columns)
    forest = core.Forest(core.Settings(task="retrieval", trees=1, max_children=7), case.X, metric)
    forest.learn(case.X, None, None, None, True, 1, None)
    assert forest.node_parents(0).tolist() == case.parent
    assert forest.node_ids(0).tolist() == case.tree.ids
    distances, ids = forest.neighbors(case.queries, 4, 1, None)
    assert ids.tolist() == [[name for _, name in row] for row in expected]
    assert_distances(distances, [[d for d, _ in row] for row in expected], case.error)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_neighbors_equal_sorting_all_distances(dtype, metric):
    for count, columns in ((53, 9), (300, 66)):
        X, _ = blobs(count + 7, columns, dtype)
        table, queries, error = X[:count], X[count - 3 :], rounding(dtype, metric, columns)
        distances, found = core.exact_neighbors(table, queries, 6, metric)
        measure = reference.distance_function(metric)
        every = np.array([measure(table.astype(float), x) for x in queries.astype(float)])
        assert_distances(distances, np.sort(every)[:, :6], error)
        assert_distances(distances, np.take_along_axis(every, found, axis=1), error)


@pytest.fixture(scope="module")
def real(dataset):
    @cache
    def first_rows(name):
        X, y, _, _ = dataset(name)
        return X[:500].copy(), y[:500].astype(np.int64)

    @cache
    def case(name, dtype, metric):
        X, y = first_rows(name)
        X = X.astype(dtype)
        if X.dtype.kind == "f":
            X /= 255
        return Case(X, y, metric, 12, rounding(dtype, metric, X.shape[1]))

    return case


@pytest.mark.parametrize(
    ("name", "dtype", "metric"),
    [
        ("mnist", "uint8", "euclidean"),
        ("mnist", "uint8", "cosine"),
        ("mnist", "float32", "euclidean"),
        ("letter", "uint8", "euclidean"),
        ("letter", "int8", "manhattan"),
        ("dna", "uint8", "manhattan"),
        ("pendigits", "float32", "cosine"),
        ("pendigits", "float64", "euclidean"),
        ("clinc150", "float32", "cosine"),
    ],
)
def test_real_rows(real, name, dtype, metric):
    real(name, dtype, metric).check()


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_extreme_bytes_in_70000_columns_are_exact(dtype):
    limits = np.iinfo(dtype)
    X = np.repeat(np.array([[limits.min], [limits.max]], dtype=dtype), 70_000, axis=1)
    expected = {"euclidean": np.sqrt(255.0**2 * 70_000), "manhattan": 255 * 70_000}
    expected["cosine"] = 1 if dtype == "uint8" else 2
    for metric, distance in expected.items():
        for stored in (0, 1):
            tree = BoundaryTree(metric=metric)
            tree.insert(X[[stored]], [0])
            assert tree.query(X[[stored, 1 - stored] * 3])[1].tolist() == [0, distance] * 3
