"""The order in which a whole table is learned."""

import numpy as np

from hedgerow._core import forest as core
from hedgerow._types import Array, Ints


def shuffled(rows: Array, seed: int) -> Ints:
    """A random order in which identical rows keep theirs, so that the last one's label answers."""
    order = np.random.default_rng(seed).permutation(len(rows))
    first = core.first_identical(rows)
    repeated = np.bincount(first)[first] > 1
    places = np.flatnonzero(repeated[order])
    members = np.flatnonzero(repeated)

    def by_group(positions: Ints, groups: Ints) -> Ints:
        """A stable argsort would do, but takes seconds, in which Ctrl-C is not heard."""
        return np.sort(groups * len(rows) + positions) % len(rows)

    order[by_group(places, first[order[places]])] = by_group(members, first[members])
    return order


def is_superseded(rows: Array, targets: Array) -> Array:
    """Whether the last identical row has another target."""
    first = core.first_identical(rows)
    last = np.zeros(len(rows), dtype=np.int64)
    np.maximum.at(last, first, np.arange(len(rows)))
    differs: Array = targets != targets[last[first]]
    return differs if differs.ndim == 1 else np.asarray(differs.any(axis=1))
