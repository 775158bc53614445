"""The order in which a whole table is learned."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from hedgerow._core import forest as core
from hedgerow._types import Array, Ints


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    try:
        return int(check_random_state(random_state).randint(2**63, dtype=np.int64))
    except ValueError:
        raise ValueError(
            "random_state must be an integer from 0 to 2**32 - 1, a NumPy generator or None, "
            f"got {random_state!r}"
        ) from None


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
