"""Names for the types that every area passes around."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
State: TypeAlias = dict[str, Any]
Metric: TypeAlias = str | Callable[[Floats, Floats], float]
Frame: TypeAlias = "pandas.DataFrame"  # Naming it does not load pandas.
