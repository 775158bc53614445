from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def id_array(ids: Iterable[Any], /) -> NDArray[Any]:
    """The ids, checked, as an array of their own: of int64, or of objects if any is text."""

def factorize(values: NDArray[Any], /) -> tuple[NDArray[np.int64], NDArray[Any]]: ...
def is_missing(value: object, /) -> bool: ...
def fit_class_map(
    votes: Any, truth: NDArray[Any], weights: NDArray[Any], order: NDArray[np.int64] | None, /
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]: ...
def fit_tag_map(
    fractions: NDArray[Any], truth: NDArray[Any], weights: NDArray[Any], /
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]: ...
