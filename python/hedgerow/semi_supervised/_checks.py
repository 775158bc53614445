"""Checks for arrays from a file."""

import numpy as np

from hedgerow._types import Array


def checked(name: str, value: object, types: str, *shape: int | None) -> Array:
    """``value``, if it is a finite array of this shape and one of these types, as in "f4 f8"."""
    if (
        not isinstance(value, np.ndarray)
        or value.dtype not in map(np.dtype, types.split())
        or value.ndim != len(shape)
        or any(size not in (None, found) for size, found in zip(shape, value.shape, strict=True))
        or not np.isfinite(value).all()
    ):
        raise ValueError(f"{name} must be a finite array of the type {types} and the shape {shape}")
    # Pickle may hand over an array that is not aligned.
    return np.require(value, requirements=["C", "A"])
