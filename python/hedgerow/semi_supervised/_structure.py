"""All that ``fit`` builds without looking at a label: points, their graph, and trees over them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hedgerow._arrays import saved_array
from hedgerow._core import cluster
from hedgerow._core import forest as core
from hedgerow._progress import progress
from hedgerow._types import Array, Floats, Ints, Metric
from hedgerow.forest._engine import saved_metric
from hedgerow.semi_supervised import _precomputed
from hedgerow.semi_supervised._projection import Projection

METRICS = ("euclidean", "cosine", "manhattan", "precomputed")
MAX_ROWS = 200_000_000
MAX_AVERAGE_ROWS = 20_000
# Up to this many rows, neighbors are found by comparing all pairs.
EXACT_ROWS, _EXACT_ROWS_FOR_A_FUNCTION = 20_000, 1_000


@dataclass(eq=False, repr=False)
class Structure:
    """Leaf ``leaf_of_row[i]`` of each tree stands for row i. It never changes.

    Identical rows share a leaf, except in average linkage, which has no graph, and with
    precomputed distances, where the points have no columns.
    """

    projection: Projection
    metric: Metric
    n_neighbors: int
    points: Array
    leaf_of_row: Ints
    graph: cluster.Graph | None
    trees: cluster.Trees

    def __post_init__(self) -> None:
        points = None if self.metric == "precomputed" else self.points
        metric, rows = _after_projection(self.metric), (self.leaf_of_row, self.n_neighbors)
        self.core = cluster.Clustering(self.trees, self.graph, points, metric, *rows)

    @classmethod
    def by_diffusion(
        cls,
        rows: Any,
        metric: Metric,
        n_neighbors: int,
        n_trees: int,
        seed: int,
        threads: int,
        verbose: bool,
    ) -> Self:
        """With ``metric="precomputed"``, the rows are a sparse graph of distances."""
        n = rows.shape[0]
        if metric == "precomputed":
            projection, points = Projection(n, False), np.empty((n, 0))
            first = distinct = np.arange(n)
            order, (distances, near) = distinct, _precomputed.nearest_others(rows, n_neighbors)
        else:
            projection = Projection.fit(rows, metric, may_reduce=True)
            points = projection(rows)
            # A matrix product need not give identical rows identical results.
            first = core.first_identical(points if projection.axes is None else rows)
            distinct = np.flatnonzero(first == np.arange(n))
            count, after = min(n_neighbors, len(distinct) - 1), _after_projection(metric)
            order, distances, near = nearest_others(
                points[distinct], count, after, seed, threads, verbose
            )
        local, graph = cluster.link(distances, near, len(order) > EXACT_ROWS, threads)
        with progress(verbose, "trees", n_trees, "trees") as report:
            trees = cluster.Trees(*graph.grow_trees(n_trees, seed, threads, report))
        leaf, row_of_leaf = np.empty(n, dtype=np.int64), distinct[order[local]]
        leaf[row_of_leaf] = np.arange(len(order))
        return cls(projection, metric, n_neighbors, points[row_of_leaf], leaf[first], graph, trees)

    @classmethod
    def by_average(
        cls, rows: Array, metric: Metric, n_neighbors: int, threads: int, verbose: bool
    ) -> Self:
        n = len(rows)
        projection = Projection.fit(rows, metric, may_reduce=False)
        is_exact = rows.itemsize == 1 and not projection.is_unit
        table = rows.copy() if is_exact else rows.astype(np.float64)
        points = projection(table)
        with progress(verbose, "linkage", 2 * n - 1, "steps") as report:
            merges = cluster.average_linkage(table, metric, threads, report)
        return cls(
            projection, metric, n_neighbors, points, np.arange(n), None, cluster.Trees(*merges)
        )

    def neighbors(self, rows: Any, threads: int) -> tuple[Floats, Array]:
        """The distances to the leaves nearest to new rows, and those leaves."""
        if self.metric != "precomputed":
            core.check_values(rows)
            return self.core.neighbors(self.projection(rows), threads)
        distances, found = cluster.nearest_entries(rows, self.n_neighbors, False)
        if (alone := np.isinf(distances[:, 0])).any():
            raise ValueError(f"each row of X needs a neighbor, but row {alone.argmax()} has none")
        return distances, self.leaf_of_row[found]

    def state(self) -> dict[str, Any]:
        graph = self.graph
        return {
            "projection": dict(vars(self.projection)),
            "metric": None if callable(self.metric) else self.metric,
            "n_neighbors": self.n_neighbors,
            "points": self.points,
            "leaf_of_row": self.leaf_of_row,
            "graph": graph
            and {"offsets": graph.offsets, "neighbors": graph.neighbors, "weights": graph.weights},
            "children": self.trees.children,
            "heights": self.trees.heights,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], function: Any) -> Self:
        metric, n_neighbors = saved_metric(state["metric"], function), state["n_neighbors"]
        if not callable(metric) and not (isinstance(metric, str) and metric in METRICS):
            raise ValueError(f"metric must be one of {METRICS}")
        if type(n_neighbors) is not int or n_neighbors < 1:
            raise ValueError("n_neighbors must be a positive integer")
        projection = Projection.from_state(state["projection"])
        rows, width = (
            (projection.columns, 0) if metric == "precomputed" else (None, projection.width)
        )
        points = saved_array("points", state["points"], "u1 i1 f4 f8", rows, width)
        n = len(points)
        leaf_of_row = saved_array("leaf_of_row", state["leaf_of_row"], "i8", rows)
        graph = None
        if (edges := state["graph"]) is not None:
            graph = cluster.Graph(
                saved_array("offsets", edges["offsets"], "i8", n + 1),
                saved_array("neighbors", edges["neighbors"], "i4", None),
                saved_array("weights", edges["weights"], "f4", None),
            )
        heights = saved_array("heights", state["heights"], "f8", None, n - 1)
        children = saved_array("children", state["children"], "i4", len(heights), n - 1, 2)
        if len(heights) > core.MAX_TREES:
            raise ValueError(f"there may be at most {core.MAX_TREES:,} trees")
        trees = cluster.Trees(children, heights)
        return cls(projection, metric, n_neighbors, points, leaf_of_row, graph, trees)


def nearest_others(
    points: Array, count: int, metric: Metric, seed: int, threads: int, verbose: bool
) -> tuple[Ints, Floats, Array]:
    """An order for the points, and in that numbering each one's distances and neighbors."""
    most_exact = max(_EXACT_ROWS_FOR_A_FUNCTION if callable(metric) else EXACT_ROWS, count + 1)
    is_exact = len(points) <= most_exact
    shuffle = np.arange(0) if is_exact else np.random.default_rng(seed).permutation(len(points))
    with progress(verbose, "neighbors", len(points)) as report:
        return cluster.nearest_others(points, count, metric, shuffle, seed, threads, report)


def check_row_count(count: int, linkage: str) -> None:
    if count > MAX_AVERAGE_ROWS and linkage == "average":
        raise ValueError(
            f"linkage='average' takes memory quadratic in the rows, so X may have at most "
            f"{MAX_AVERAGE_ROWS:,} rows, got {count:,}; use linkage='diffusion'"
        )
    if count > MAX_ROWS:
        raise ValueError(f"X may have at most {MAX_ROWS:,} rows, got {count:,}")


def _after_projection(metric: Metric) -> Metric:
    """Unit vectors rank by Euclidean distance as their rows do by cosine."""
    return "euclidean" if metric == "cosine" else metric
