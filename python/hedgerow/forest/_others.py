"""Neighbors of a table's own rows."""

import numpy as np

from hedgerow._types import Array


def is_other(found: Array) -> Array:
    """A mask without each row itself, or, where ties or chance kept that out, without its last."""
    mask: Array = found != np.arange(len(found))[:, None]
    mask[mask.all(axis=1), -1] = False
    return mask
