"""Finding rows that would give each other's targets away: copies, and rows of one entity."""

import numpy as np
import scipy

from hedgerow._core.forest import exact_neighbors
from hedgerow._types import Array, Ints
from hedgerow.tables._keys import cell_keys
from hedgerow.tables._schema import NUMBER, STRING
from hedgerow.tables._table import Table

DIRECTIONS = 64
_SAMPLE, _MOST_NEIGHBORS, _ROWS_AT_ONCE = 200, 12, 20_000
_FEW_ROWS, _SAMPLE_OF_FEW = 5000, 500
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


def find_jittered(numbers: Array, targets: Array, rng: np.random.Generator) -> Ints | None:
    """As `find_copies`, for a table that was enlarged by noise in proportion to each deviation.

    In a column that was mostly constant, the encoder's robust scale would be that of the noise.
    """
    sample = np.nan_to_num(numbers[:: 1 + len(numbers) // 2000].clip(-1e100, 1e100, dtype=float))
    distinct = (np.diff(np.sort(sample, axis=0), axis=0) > 0).mean(axis=0)
    if len(distinct) < 3 or np.median(distinct) < 0.5:
        return None
    center, width = sample.mean(axis=0), numbers.shape[1]
    directions = rng.normal(0, 32 / np.sqrt(width), (width, DIRECTIONS))
    directions /= np.maximum(sample.std(axis=0), 1e-100)[:, None]
    blocks = (
        np.nan_to_num(block.clip(-1e100, 1e100, dtype=float) - center) @ directions
        for block in np.array_split(numbers, 1 + len(numbers) // _ROWS_AT_ONCE)
    )
    points = np.vstack([np.rint(block.clip(-127, 127)).astype(np.int8) for block in blocks])
    found = find_copies(points, targets, rng)
    return found if found is not None and found.max() < (1 - _SOME) * len(found) else None


def find_copies(points: Array, targets: Array, rng: np.random.Generator) -> Ints | None:
    """A number for each row that copies share, or None if copies would not flatter a model.

    ``points`` are the rows' features in some random directions, as bytes.
    """
    whole = points.view(f"V{points.shape[1]}").ravel()
    _, first, sets = np.unique(whole, return_index=True, return_inverse=True)
    if len(first) < max(_FEWEST_SETS, len(points) / _LARGEST_MEAN_SIZE):
        return None
    size = _SAMPLE if len(points) > _FEW_ROWS else _SAMPLE_OF_FEW
    sample, distinct = rng.permutation(len(points))[:size], points[first]
    table, queries = (x.view(np.uint8) ^ 128 for x in (distinct, points[sample]))
    distances, neighbors = exact_neighbors(table, queries, min(240, len(first) // 2))
    # Eight times the rows lie within this many times the distance.
    spread = np.median(distances[:, -1] / distances[:, max(distances.shape[1] // 8, 1)])
    gap = float(np.clip(spread ** (2.5 / np.log(8)), *_GAPS))
    counts, each = _count_copies(distances, gap), np.arange(len(sample))
    if np.mean(counts > 0) < _MOST:  # Real tables have tight clusters of their own.
        noisy = _noisy_copies(distinct, targets[first], neighbors[:, : _MOST_NEIGHBORS + 2])
        if noisy is not None and _are_sound(noisy, sets, targets):
            return noisy[sets]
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
    if counts.any():
        radius = 1.5 * np.quantile(distances[each, counts][counts > 0], 0.95)
        distances, neighbors = _neighbors(distinct, _MOST_NEIGHBORS + 2)
        is_copy = np.arange(_MOST_NEIGHBORS + 2) <= _count_copies(distances, gap)[:, None]
        linked = _linked(neighbors, is_copy & (distances <= radius))
        if _are_sound(linked, sets, targets):
            return linked[sets]
    return sets if len(first) < len(points) else None


def _noisy_copies(points: Array, targets: Array, sampled: Ints) -> Ints | None:
    """Copies whose noise hides the gap after them, given the neighbors of some points.

    The first few neighbors share a row's very target, and the next one suddenly does not.
    """
    near = targets[sampled].reshape(*sampled.shape, -1)
    misses = (near[:, 1:] != near[:, :1]).any(axis=2).sum(axis=0)
    rises = np.diff(misses) / np.sqrt(misses[1:] + misses[:-1] + 1)  # in standard errors
    count = int(rises.argmax()) + 1
    # In clean data the misses rise too, but evenly.
    is_even = 2.2 * (misses[count] - misses[count - 1]) < misses[: count + 3].max() - misses[0]
    if rises.max() < 3 or 3 * misses[0] > misses[count] or is_even:
        return None
    targets = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    neighbors = _neighbors(points, count + 1)[1]
    is_mutual = (neighbors[neighbors] == np.arange(len(points))[:, None, None]).any(axis=2)
    return _linked(neighbors, is_mutual & (targets[neighbors] == targets[:, None]))


def _are_sound(linked: Ints, sets: Ints, targets: Array) -> bool:
    # Links that chain through much of the table join no copies.
    if np.bincount(linked).max() > max(len(linked) / 20, _MOST_NEIGHBORS + 1):
        return False
    # Nor are tight classes copies: new rows will be as near, and none could be held out.
    sizes = np.bincount(linked[sets])[linked[sets]]
    return targets.ndim > 1 or bool(np.mean(sizes >= np.bincount(targets)[targets]) <= 0.5)


def _count_copies(distances: Array, gap: float) -> Ints:
    """For each point, how many of its neighbors come before the widest gap, if that is wide."""
    near = np.maximum(distances[:, 1 : _MOST_NEIGHBORS + 2], 1)
    ratios = near[:, 1:] / near[:, :-1]
    return np.where(ratios.max(axis=1) >= gap, ratios.argmax(axis=1) + 1, 0)


def _neighbors(points: Array, count: int) -> tuple[Array, Ints]:
    """The distances to about each point's nearest ones, its own first, and those points."""
    from hedgerow import BoundaryForestNeighbors

    index = BoundaryForestNeighbors(8, random_state=0, n_jobs=1).fit(points)
    return index.kneighbors(points, count)


def _linked(neighbors: Ints, is_copy: Array) -> Ints:
    """A number for each point that it shares with its copies, and with theirs."""
    row, rank = np.nonzero(is_copy)
    links = scipy.sparse.coo_array(
        (np.ones(len(row)), (row, neighbors[row, rank])), (len(neighbors),) * 2
    )
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def _difference(a: Array, b: Array) -> float:
    return float(np.sum(a != b) if a.ndim == 1 else np.sum((a.astype(np.float64) - b) ** 2))
