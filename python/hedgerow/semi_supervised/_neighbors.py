"""The graph that joins each point to its nearest others."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import depth_first_order

from hedgerow._arrays import is_other
from hedgerow._core import cluster
from hedgerow._core import forest as core
from hedgerow._progress import progress
from hedgerow._types import Array, Floats, Ints, Metric

EXACT_ROWS = 20_000
_EXACT_ROWS_FOR_A_FUNCTION = 1_000
_TREES = 4
# Shorter lists give the refinement too few paths to follow.
_SHORTEST_LIST = 10


def ordered_graph(
    order: Ints, distances: Floats, neighbors: Array, threads: int
) -> tuple[Ints, cluster.Graph]:
    """The graph of these lists, renumbered if it is large, and `order` to match.

    The order keeps near points near in memory, which speeds up every pass over a large graph.
    """
    graph = cluster.Graph.from_neighbors(distances, neighbors)
    if len(order) <= EXACT_ROWS:
        return order, graph
    better = graph.local_order(threads)
    neighbors = _inverse(better)[neighbors[better]]
    return order[better], cluster.Graph.from_neighbors(distances[better], neighbors)


def nearest_others(
    points: Array, count: int, metric: Metric, seed: int, threads: int, verbose: bool
) -> tuple[Ints, Floats, Array]:
    """An order for the points, and in that numbering each one's distances and neighbors."""
    n = len(points)
    most_exact = _EXACT_ROWS_FOR_A_FUNCTION if callable(metric) else EXACT_ROWS
    with progress(verbose, "neighbors", n) as report:
        if n <= max(most_exact, count + 1):
            distances, found = core.exact_neighbors(
                points, points, count + 1, metric, threads, report
            )
            others = is_other(found)
            return (
                np.arange(n),
                distances[others].reshape(n, count),
                found[others].reshape(n, count),
            )

        forest = core.Forest(
            core.Settings(task="retrieval", trees=_TREES, seed=seed), points, metric
        )
        shuffle = np.random.default_rng(seed).permutation(n)
        forest.learn(points, None, None, shuffle, True, threads, None)
        order = _depth_first(forest)
        ordered = points[order]
        found = forest.neighbors(ordered, max(count, _SHORTEST_LIST) + 1, threads, report)[1]
        del forest
        found = _inverse(order)[found]
        guess = found[is_other(found)].reshape(n, -1)
        distances, neighbors = cluster.Points(ordered, metric).refine(guess, threads)
        return order, distances[:, :count], neighbors[:, :count]


def _inverse(order: Array) -> Array:
    places = np.empty(len(order), dtype=np.int32)
    places[order] = np.arange(len(order))
    return places


def _depth_first(forest: core.Forest) -> Ints:
    """The rows in the order of the first tree. Those that share a node with another come last."""
    parents, rows = forest.node_parents(0), forest.node_ids(0)
    nodes = len(parents)
    links = csr_matrix((np.ones(nodes - 1), (parents[1:], np.arange(1, nodes))), (nodes, nodes))
    is_left = np.ones(forest.size, dtype=bool)
    is_left[rows] = False
    visited = rows[depth_first_order(links, 0, return_predecessors=False)]
    return np.concatenate([visited, np.flatnonzero(is_left)])
