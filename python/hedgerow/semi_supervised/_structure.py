"""All that ``fit`` builds without looking at a label: points, their graph, and trees over them."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from hedgerow._arguments import one_of
from hedgerow._core import cluster
from hedgerow._core import forest as core
from hedgerow._progress import progress
from hedgerow._records import UNSAVED, require
from hedgerow._types import Array, Floats, Ints, Metric
from hedgerow.semi_supervised._projection import Projection

_METRICS = ("euclidean", "cosine", "manhattan", "precomputed")
_FUNCTION = "a function of two rows"
MAX_ROWS = 200_000_000
MAX_AVERAGE_ROWS = 20_000
# Up to this many rows, neighbors are found by comparing all pairs.
EXACT_ROWS, _EXACT_ROWS_FOR_A_FUNCTION = 20_000, 1_000


class Recipe(NamedTuple):
    """An estimator's parameters, checked."""

    metric: Metric
    n_neighbors: int
    trees: int
    threads: int
    verbose: bool


class Edges(NamedTuple):
    offsets: Annotated[Array, "i8 *"]
    neighbors: Annotated[Array, "i4 *"]
    weights: Annotated[Array, "f4 *"]


@dataclass(eq=False, repr=False)
class Structure:
    """Leaf ``leaf_of_row[i]`` of each tree stands for row i. It never changes.

    Identical rows share a leaf, except in average linkage, which has no graph, and with
    precomputed distances, where the points have no columns. The core checks the graph and trees.
    """

    projection: Projection
    metric: Annotated[Any, UNSAVED]
    n_neighbors: Annotated[int, "[1, inf)"]
    points: Annotated[Array, "u1|i1|f4|f8 * *"]
    leaf_of_row: Annotated[Ints, "i8 *"]
    graph: Edges | None
    children: Annotated[Array, "i4 trees merges 2"]
    heights: Annotated[Floats, "f8 trees merges"]

    def __post_init__(self) -> None:
        require(len(self.heights) <= core.MAX_TREES, "number of trees")
        graph = self.graph and cluster.Graph(*self.graph)
        points = None if self.metric == "precomputed" else self.points
        metric, rows = _after_projection(self.metric), (self.leaf_of_row, self.n_neighbors)
        self.core = cluster.Clustering(self.children, self.heights, graph, points, metric, *rows)

    def check_saved(self) -> None:
        shape = self.heights.shape[1] + 1, self.projection.width
        if self.metric == "precomputed":
            require(len(self.leaf_of_row) == shape[0] == self.projection.columns, "number of rows")
            shape = shape[0], 0
        require(self.points.shape == shape, "shape of points")

    @classmethod
    def by_diffusion(cls, rows: Any, recipe: Recipe, seed: int) -> Self:
        """With ``metric="precomputed"``, the rows are a sparse graph of distances."""
        n, (metric, k, trees, threads, verbose) = rows.shape[0], recipe
        if metric == "precomputed":
            projection, points = Projection(n, False), np.empty((n, 0))
            first = distinct = order = np.arange(n)
            distances, near = cluster.nearest_entries(rows, k, True)
            if n > 1 and (near[:, 0] == order).all():
                raise ValueError(
                    "with metric='precomputed', X must join some rows, but has no edge"
                )
        else:
            projection = Projection.fit(rows, metric, may_reduce=True)
            points = projection(rows)
            # A matrix product need not give identical rows identical results.
            first = core.first_identical(points if projection.axes is None else rows)
            distinct = np.flatnonzero(first == np.arange(n))
            order, distances, near = nearest_others(points[distinct], recipe, seed)
        local, graph = cluster.link(distances, near, len(order) > EXACT_ROWS, threads)
        with progress(verbose, "trees", trees, "trees") as report:
            merges = graph.grow_trees(trees, seed, threads, report)
        leaf, row_of_leaf = np.empty(n, dtype=np.int64), distinct[order[local]]
        leaf[row_of_leaf] = np.arange(len(order))
        edges = Edges(graph.offsets, graph.neighbors, graph.weights)
        return cls(projection, metric, k, points[row_of_leaf], leaf[first], edges, *merges)

    @classmethod
    def by_average(cls, rows: Array, recipe: Recipe) -> Self:
        n, (metric, k, _, threads, verbose) = len(rows), recipe
        projection = Projection.fit(rows, metric, may_reduce=False)
        is_exact = rows.itemsize == 1 and not projection.is_unit
        table = rows.copy() if is_exact else rows.astype(np.float64)
        with progress(verbose, "linkage", 2 * n - 1, "steps") as report:
            merges = cluster.average_linkage(table, metric, threads, report)
        return cls(projection, metric, k, projection(table), np.arange(n), None, *merges)

    def neighbors(self, rows: Any, threads: int) -> tuple[Floats, Array]:
        """The distances to the leaves nearest to new rows, and those leaves."""
        if self.metric != "precomputed":
            core.check_values(rows)
            return self.core.neighbors(self.projection(rows), threads)
        distances, found = cluster.nearest_entries(rows, self.n_neighbors, False)
        if (alone := np.isinf(distances[:, 0])).any():
            raise ValueError(f"each row of X needs a neighbor, but row {alone.argmax()} has none")
        return distances, self.leaf_of_row[found]


def nearest_others(points: Array, recipe: Recipe, seed: int) -> tuple[Ints, Floats, Array]:
    """An order for the points, and in that numbering each one's distances and neighbors."""
    count, metric = min(recipe.n_neighbors, len(points) - 1), _after_projection(recipe.metric)
    most_exact = max(_EXACT_ROWS_FOR_A_FUNCTION if callable(metric) else EXACT_ROWS, count + 1)
    is_exact = len(points) <= most_exact
    shuffle = np.arange(0) if is_exact else np.random.default_rng(seed).permutation(len(points))
    with progress(recipe.verbose, "neighbors", len(points)) as report:
        return cluster.nearest_others(points, count, metric, shuffle, seed, recipe.threads, report)


def check_metric(metric: Any) -> Any:
    return metric if callable(metric) else one_of("metric", metric, _METRICS, _FUNCTION)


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
