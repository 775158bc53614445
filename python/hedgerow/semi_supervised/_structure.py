"""All that ``fit`` builds without looking at a label: points, their graph, and trees over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hedgerow._core import cluster
from hedgerow._core import forest as core
from hedgerow._progress import progress
from hedgerow._types import Array, Floats, Ints, Metric
from hedgerow.semi_supervised import _precomputed
from hedgerow.semi_supervised._checks import checked
from hedgerow.semi_supervised._neighbors import nearest_others, ordered_graph
from hedgerow.semi_supervised._projection import Projection

METRICS = ("euclidean", "cosine", "manhattan", "precomputed")
MAX_ROWS = 200_000_000
MAX_AVERAGE_ROWS = 20_000
# With more leaves than this, a new row is compared with a sample, and then follows the graph.
_MOST_SEARCHED = 2_000


@dataclass(eq=False, repr=False)
class Structure:
    """Leaf ``leaf_of_row[i]`` of each tree stands for row i. It never changes.

    Identical rows share a leaf, except in average linkage, which has no graph, and with
    precomputed distances, where the points have no columns and there is no index.
    """

    projection: Projection
    metric: Metric
    n_neighbors: int
    points: Array
    leaf_of_row: Ints
    graph: cluster.Graph | None
    trees: cluster.Trees

    def __post_init__(self) -> None:
        metric, points, graph = self.metric, self.points, self.graph
        self.index = None
        if metric != "precomputed":
            self.index = cluster.Points(points, _after_projection(metric))
        self.n_leaves = len(points)
        self.component = np.zeros(len(points), np.int32) if graph is None else graph.components()
        self.first_of_component = np.unique(self.component, return_index=True)[1]
        self._starts = np.arange(self.n_leaves, dtype=np.int32)
        if graph is not None and self.n_leaves > _MOST_SEARCHED:
            size = min(max(4 * int(self.n_leaves**0.5), 2 * self.n_neighbors), self.n_leaves)
            spread = self._starts[:: self.n_leaves // size]
            self._starts = np.union1d(spread, self.first_of_component).astype(np.int32)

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
            lists = (distinct, *_precomputed.nearest_others(rows, n_neighbors))
        else:
            projection = Projection.fit(rows, metric, may_reduce=True)
            points = projection(rows)
            # A matrix product need not give identical rows identical results.
            first = core.first_identical(points if projection.axes is None else rows)
            distinct = np.flatnonzero(first == np.arange(n))
            count, after = min(n_neighbors, len(distinct) - 1), _after_projection(metric)
            lists = nearest_others(points[distinct], count, after, seed, threads, verbose)
        order, graph = ordered_graph(*lists, threads)
        with progress(verbose, "trees", n_trees, "trees") as report:
            trees = cluster.Trees(*graph.grow_trees(n_trees, seed, threads, report))
        leaf = np.empty(n, dtype=np.int64)
        leaf[distinct[order]] = np.arange(len(order))
        points = points[distinct[order]]
        return cls(projection, metric, n_neighbors, points, leaf[first], graph, trees)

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
            merges = cluster.Points(table, metric).average_linkage(threads, report)
        return cls(
            projection, metric, n_neighbors, points, np.arange(n), None, cluster.Trees(*merges)
        )

    def neighbors(self, rows: Any, threads: int) -> tuple[Floats, Array]:
        """The distances to the leaves nearest to new rows, and those leaves."""
        if self.index is None:
            distances, found = _precomputed.nearest(rows, self.n_neighbors, skip_self=False)
            if (alone := np.isinf(distances[:, 0])).any():
                raise ValueError(
                    f"each row of X needs a neighbor, but row {alone.argmax()} has none"
                )
            return distances, self.leaf_of_row[found]
        core.check_values(rows)
        count = min(self.n_neighbors, self.n_leaves)
        graph = self.graph if len(self._starts) < self.n_leaves else None
        return self.index.search(self.projection(rows), count, self._starts, graph, threads)

    @cached_property
    def typicality(self) -> Floats:
        """The share of leaves that the graph holds no more firmly than each one.

        A walk from an outlier ends all over its group, which puts it at the group's center in a
        tree. Yet its class is the least likely to be the group's.
        """
        if self.graph is None:
            return np.ones(self.n_leaves)
        owners = np.repeat(np.arange(self.n_leaves), np.diff(self.graph.offsets))
        degrees = np.bincount(owners, self.graph.weights, self.n_leaves)
        _, level, counts = np.unique(degrees, return_inverse=True, return_counts=True)
        shares: Floats = np.cumsum(counts)[level] / self.n_leaves
        return shares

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
        metric, n_neighbors = state["metric"], state["n_neighbors"]
        if metric is None:
            if not callable(function):
                raise ValueError(
                    "the model's metric is a function, which a file cannot hold: pass it as "
                    "hedgerow.load(path, metric=...)"
                )
            metric = function
        elif not isinstance(metric, str) or metric not in METRICS:
            raise ValueError(f"metric must be one of {METRICS}")
        if type(n_neighbors) is not int or n_neighbors < 1:
            raise ValueError("n_neighbors must be a positive integer")
        projection = Projection.from_state(state["projection"])
        rows, width = (
            (projection.columns, 0) if metric == "precomputed" else (None, projection.width)
        )
        points = checked("points", state["points"], "u1 i1 f4 f8", rows, width)
        n = len(points)
        leaf_of_row = checked("leaf_of_row", state["leaf_of_row"], "i8", rows)
        if not np.array_equal(np.unique(leaf_of_row), np.arange(n)):
            raise ValueError("each row must have a leaf, and each leaf a row")
        graph = None
        if (edges := state["graph"]) is not None:
            graph = cluster.Graph(
                checked("offsets", edges["offsets"], "i8", n + 1),
                checked("neighbors", edges["neighbors"], "i4", None),
                checked("weights", edges["weights"], "f4", None),
            )
        heights = checked("heights", state["heights"], "f8", None, n - 1)
        children = checked("children", state["children"], "i4", len(heights), n - 1, 2)
        if len(heights) > core.MAX_TREES:
            raise ValueError(f"there may be at most {core.MAX_TREES:,} trees")
        trees = cluster.Trees(children, heights)
        return cls(projection, metric, n_neighbors, points, leaf_of_row, graph, trees)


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
