"""Finding rows that would give each other's targets away: copies, and rows of one entity."""

import numpy as np
import scipy

from hedgerow._types import Array, Ints
from hedgerow.tables._keys import cell_keys
from hedgerow.tables._schema import NUMBER, STRING
from hedgerow.tables._table import Table

DIRECTIONS = 64
_SAMPLE, _MOST_NEIGHBORS, _ROWS_AT_ONCE = 200, 12, 20_000
# A row's copies are nearer to it than the next row is, by a factor that chance seldom gives. That
# is about e to the power of 2.5 over the dimension of the data, but within these limits.
_GAPS = 1.4, 3.0
# The shares of the rows that must have copies: exact ones, ones past the widest gap, and any.
_LEAST_SHARE, _SOME, _MOST = 0.02, 0.15, 0.6
# Larger sets of equal rows are the cells of a table of categories, which new rows share.
_LARGEST_MEAN_SIZE, _FEWEST_SETS = 20, 30
# A column with fewer values, or with one this common, names shops or regions, which the rows to
# come will share.
FEWEST_IDS, LARGEST_ID = 20, 0.1
_MOST_KEY_ROWS, _MOST_KEY_COLUMNS = 20_000, 200


def find_entity(table: Table, targets: Array, rng: np.random.Generator) -> int | None:
    """A column that repeats as a customer's id would, whatever its name.

    Rows that share its value also share those of two other varied columns, and mostly their target.
    """
    schema = table.schema
    if not 2 < len(schema.columns) <= _MOST_KEY_COLUMNS:
        return None
    rows = rng.permutation(len(table))[:_MOST_KEY_ROWS]
    some, columns, keys = table.take(rows), [], []
    for j, column in enumerate(schema.columns):
        if (cells := some.cells(j)) is not None and column.kind in (NUMBER, STRING):
            own = cell_keys(cells)
            sizes = np.unique(own, return_counts=True)[1]
            if len(sizes) >= FEWEST_IDS and sizes.max() <= LARGEST_ID * len(own):
                columns.append((j, len(sizes), column.kind == STRING or "int" in column.dtype))
                keys.append(own)
    found = []
    for (j, distinct, is_name), own in zip(columns, keys, strict=True):
        if distinct > 0.8 * len(rows):
            continue
        order = np.argsort(own, kind="stable")
        pairs = rng.permutation(np.flatnonzero(own[order[1:]] == own[order[:-1]]))[:_SAMPLE]
        a, b = order[pairs], order[pairs + 1]
        shared = sum(np.mean(other[a] == other[b]) > 0.95 for other in keys) - 1
        ours, theirs = targets[rows[a]], targets[rows[b]]
        if shared >= 2 and _difference(ours, theirs) < 0.6 * _difference(ours, theirs[::-1]):
            found.append((distinct, is_name, j))
    return max(found)[2] if found else None


def find_copies(points: Array, targets: Array, rng: np.random.Generator) -> Ints | None:
    """A number for each row that copies share, or None if copies would not flatter a model.

    ``points`` are the rows' features in some random directions, as bytes.
    """
    whole = points.view(f"V{points.shape[1]}").ravel()
    _, first, sets = np.unique(whole, return_index=True, return_inverse=True)
    if len(first) < max(_FEWEST_SETS, len(points) / _LARGEST_MEAN_SIZE):
        return None
    sample, distinct = rng.permutation(len(points))[:_SAMPLE], points[first]
    distances, neighbors = _nearest(points[sample], distinct, min(240, len(first) // 2))
    # Eight times the rows lie within this many times the distance.
    spread = np.median(distances[:, -1] / distances[:, max(distances.shape[1] // 8, 1)])
    gap = float(np.clip(spread ** (2.5 / np.log(8)), *_GAPS))
    counts, each = _count_copies(distances, gap), np.arange(len(sample))
    if np.mean(counts > 0) < _MOST:  # Real tables have tight clusters of their own.
        counts = _count_copies(distances, gap := _GAPS[1])
        counts *= np.mean(counts > 0) >= _SOME

    last = np.empty_like(first)
    last[sets] = np.arange(len(points))
    twins = np.where(first[sets[sample]] == sample, last[sets[sample]], first[sets[sample]])
    twins = np.where(counts > 0, first[neighbors[:, 1]], twins)
    others = first[neighbors[each, counts + 1]]
    own, copies, others = (targets[rows[twins != sample]] for rows in (sample, twins, others))
    # Rows that merely look alike agree no more than their neighbors do.
    is_telling = 2 * _difference(own, copies) < _difference(own, others)
    if len(own) < _LEAST_SHARE * len(sample) or not is_telling:
        return None
    if not counts.any():
        return sets
    linked = _linked(distinct, gap, float(np.quantile(distances[each, counts][counts > 0], 0.95)))
    # Links that chain through much of the table join no copies.
    is_sound = np.bincount(linked).max() <= max(len(first) / 20, _MOST_NEIGHBORS + 1)
    clusters = linked[sets]
    if targets.ndim == 1:
        # Nor are tight classes copies: new rows will be as near, and none could be held out.
        is_whole = np.bincount(clusters)[clusters] >= np.bincount(targets)[targets]
        is_sound &= is_whole.mean() <= 0.5
    if is_sound:
        return clusters
    return sets if len(first) < len(points) else None


def _nearest(queries: Array, points: Array, count: int) -> tuple[Array, Ints]:
    """The distances to each query's nearest points, its own first, and those points."""
    rows, squares, places = queries.astype(np.float32), [], []
    for begin in range(0, len(points), _ROWS_AT_ONCE):
        block = points[begin : begin + _ROWS_AT_ONCE].astype(np.float32)
        found = (block * block).sum(axis=1) - 2 * rows @ block.T  # Exact, as the bytes are small.
        best = np.argpartition(found, min(count, len(block)) - 1)[:, :count]
        squares.append(np.take_along_axis(found, best, 1))
        places.append(begin + best)
    order = np.argsort(np.hstack(squares), kind="stable")[:, :count]
    least, nearest = (np.take_along_axis(np.hstack(x), order, 1) for x in (squares, places))
    return np.sqrt(least + (rows * rows).sum(axis=1, keepdims=True)), nearest


def _count_copies(distances: Array, gap: float) -> Ints:
    """For each row of `_nearest`, how many others come before the widest gap, if that is wide."""
    near = np.maximum(distances[:, 1 : _MOST_NEIGHBORS + 2], 1)
    ratios = near[:, 1:] / near[:, :-1]
    return np.where(ratios.max(axis=1) >= gap, ratios.argmax(axis=1) + 1, 0)


def _linked(points: Array, gap: float, radius: float) -> Ints:
    """A number for each point that it shares with its copies, and with theirs."""
    from hedgerow import BoundaryForestNeighbors

    index = BoundaryForestNeighbors(8, random_state=0, n_jobs=1).fit(points)
    distances, neighbors = index.kneighbors(points, _MOST_NEIGHBORS + 2)
    is_copy = np.arange(_MOST_NEIGHBORS + 2) <= _count_copies(distances, gap)[:, None]
    row, rank = np.nonzero(is_copy & (distances <= 1.5 * radius))
    links = scipy.sparse.coo_array(
        (np.ones(len(row)), (row, neighbors[row, rank])), (len(points),) * 2
    )
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def _difference(a: Array, b: Array) -> float:
    return float(np.sum(a != b) if a.ndim == 1 else np.sum((a.astype(np.float64) - b) ** 2))
