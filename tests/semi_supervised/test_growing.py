"""From points to trees: neighbors, the graph, diffusion and agglomeration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform
from sklearn.neighbors import NearestNeighbors

from hedgerow import TreeBayesClassifier
from hedgerow._core import cluster, runtime
from hedgerow.semi_supervised import _structure
from tests.reference import few_labels as reference
from tests.semi_supervised.cases import blobs, graph_of, weights_of

seeds = st.integers(0, 2**32 - 1)


def neighbor_graph(points, count):
    recipe = _structure.Recipe("euclidean", count, 1, 1, False)
    order, *lists = _structure.nearest_others(points, recipe, 0)
    local, graph = cluster.link(*lists, len(points) > _structure.EXACT_ROWS, 1)
    return order[local], graph


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def graph_for(points, count):
    return neighbor_graph(points, count)[1]


@given(seeds, st.integers(12, 60), st.integers(1, 11))
def test_graph_matches_reference(seed, rows, count):
    points = normal(seed, rows, 3)
    graph = graph_for(points, count)
    expected = reference.graph_weights(points, count)
    np.testing.assert_allclose(weights_of(graph), expected, rtol=1e-5)
    np.testing.assert_array_equal(graph.components(), connected_components(expected)[1])


def test_a_row_near_to_all_others_has_a_bounded_degree():
    points = np.vstack([np.zeros(300), np.eye(300)])
    weights = weights_of(graph_for(points, 2))
    assert (weights > 0).sum(axis=1).max() <= 2 + 32 * 2
    np.testing.assert_array_equal(weights, weights.T)


@pytest.mark.parametrize("steps", [0, 1, 2, 7, 40, 400])
def test_diffusion_matches_the_walk(steps):
    weights = reference.graph_weights(normal(0, 200, 2), 6)
    start = normal(1, 200, 32)
    # The terms that the expansion drops sum to under 1e-3 of the start.
    np.testing.assert_allclose(
        graph_of(weights).diffuse(start, steps), reference.diffuse(weights, start, steps), atol=1e-3
    )


@given(seeds, st.integers(2, 120))
def test_ward_on_a_complete_graph_is_scipys(seed, rows):
    points = normal(seed, rows, 32).astype(np.float32)
    (children,), (heights,) = graph_of(1 - np.eye(rows)).agglomerate(points)
    expected = linkage(points, "ward")
    # Centers and costs are in single precision.
    assert reference.clusters(children, heights) == pytest.approx(
        reference.clusters(expected[:, :2], expected[:, 2]), rel=1e-5
    )


@pytest.mark.parametrize(("seed", "count"), [(0, 1), (1, 1), (2, 2), (3, 3), (4, 5), (5, 8)])
def test_ward_along_edges_matches_reference(seed, count):
    weights = reference.graph_weights(normal(seed, 40, 2), count)
    points = normal(seed + 100, 40, 32).astype(np.float32)
    (children,), (heights,) = graph_of(weights).agglomerate(points)
    expected = reference.ward_along_edges(weights, points.astype(float))
    inside = len(expected)
    assert inside == 40 - connected_components(weights)[0]
    found = reference.clusters(children[:inside], heights[:inside], leaves=40)
    assert found == pytest.approx(expected, rel=1e-5)
    assert np.all(heights[inside:] == heights.max())


def test_ward_keeps_ties_balanced():
    path = np.eye(512, k=1) + np.eye(512, k=-1)
    (children,), (heights,) = graph_of(path).agglomerate(np.ones((512, 32)))
    assert {len(c) for c in reference.clusters(children, heights)} == {2**k for k in range(1, 10)}


@pytest.mark.parametrize(
    ("metric", "scipys"),
    [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_average_linkage_is_scipys(metric, scipys, dtype):
    X = np.random.default_rng(0).uniform(0, 255, (150, 50)).astype(dtype)
    model = TreeBayesClassifier(linkage="average", metric=metric).fit(X, np.full(150, -1))
    trees = model._fitted.structure
    np.testing.assert_allclose(
        reference.leaf_distances(trees.children[0], trees.heights[0]),
        squareform(cophenet(linkage(X, "average", scipys))),
        rtol=1e-9,
    )


def test_trees_differ_and_depend_only_on_the_seed_and_their_index():
    graph = graph_for(normal(0, 200, 2), 10)
    few, many = graph.grow_trees(3, 7, 1, None), graph.grow_trees(20, 7, 1, None)
    np.testing.assert_array_equal(few[0], many[0][:3])
    assert len({tree.tobytes() for tree in many[0]}) == 20
    assert np.all(many[1][:, -1] == 2)
    assert not np.array_equal(graph.grow_trees(3, 8, 1, None)[0], few[0])


@pytest.mark.parametrize(
    ("metric", "dtype", "count"),
    [("euclidean", np.float32, 10), ("euclidean", np.float64, 3), ("manhattan", np.uint8, 25)],
)
def test_the_forest_finds_nearly_all_neighbors(monkeypatch, metric, dtype, count):
    monkeypatch.setattr(_structure, "EXACT_ROWS", 100)
    points = np.random.default_rng(0).uniform(0, 255, (3000, 8)).astype(dtype)
    recipe = _structure.Recipe(metric, count, 1, 1, False)
    order, distances, found = _structure.nearest_others(points, recipe, 0)
    np.testing.assert_array_equal(np.sort(order), np.arange(3000))
    ordered = points[order].astype(float)
    exact = NearestNeighbors(n_neighbors=count, metric=metric).fit(ordered).kneighbors()[0]
    assert np.mean(distances <= exact[:, -1:] * (1 + 1e-6)) > 0.98
    power = 1 if metric == "manhattan" else 2
    gaps = np.linalg.norm(ordered[found] - ordered[:, None], power, axis=2)
    np.testing.assert_allclose(distances, gaps, rtol=1e-5)
    assert all(len({row, *others}) == count + 1 for row, others in enumerate(found.tolist()))


def test_renumbering_keeps_the_graph_and_brings_neighbors_together(monkeypatch):
    monkeypatch.setattr(_structure, "EXACT_ROWS", 100)
    points = normal(0, 1000, 2)
    order, graph = neighbor_graph(points, 10)
    weights = weights_of(graph)
    expected = reference.graph_weights(points[order], 10)
    assert np.mean(np.isclose(weights, expected)[expected > 0]) > 0.98
    assert np.median(np.abs(np.subtract(*weights.nonzero()))) < 15


def test_new_rows_find_their_neighbors_along_the_graph():
    X, _, y = blobs(6000, columns=6)
    structure = TreeBayesClassifier(1, random_state=0).fit(X, y)._fitted.structure
    queries = blobs(300, columns=6, seed=1)[0]
    exact = np.sort(cdist(queries, structure.points), axis=1)[:, :10]
    assert np.mean(np.isclose(structure.neighbors(queries, 1)[0], exact)) > 0.97


def test_every_vector_width_gives_the_same_bits():
    graph = graph_for(normal(0, 300, 2), 5)

    def results(name):
        runtime.use_instruction_set(name)
        tables = [np.random.default_rng(0).dirichlet(np.ones(k), 300) for k in (3, 10, 40)]
        for table in tables:
            graph.smooth(table, [0], 1)
        return [array.tobytes() for array in (*graph.grow_trees(2, 0, 1, None), *tables)]

    active = runtime.instruction_set()
    try:
        baseline, *others = map(results, runtime.instruction_sets())
    finally:
        runtime.use_instruction_set(active)
    assert all(other == baseline for other in others)
