"""The four plain inputs in which all features are linear, and the weights that project them."""

from enum import IntEnum
from typing import Any, NamedTuple

from hedgerow._types import Array

KNOTS = 7


class Role(IntEnum):
    """What a feature is."""

    LINEAR = 0  # A standardized number, a two-valued column, or a category's mark or code.
    RAMP = 1
    MISSING = 2
    COMPONENT = 3  # A principal component. Those of one block come in order of variance.


class Feature(NamedTuple):
    name: str
    column: int
    role: int
    block: int = -1


class Inputs(NamedTuple):
    """Rows as the core reads them. A part that the encoder does not use is None."""

    numbers: Array | None  # (n, m) float32 or float64, C-ordered, NaN where missing
    codes: Array | None  # (n, c) int32: a row of Weights.categories, past them if rare, or -1
    dense: Array | None  # (n, w) uint8 or float32, C-ordered, finite
    sparse: Any  # (n, v) CSR float32, finite

    def take(self, rows: Array | slice) -> "Inputs":
        if isinstance(rows, slice) and rows == slice(None):
            return self
        return Inputs._make(None if part is None else part[rows] for part in self)


class Outline(NamedTuple):
    """What the inputs mean, as far as the networks need to know."""

    numbers: list[int]  # The columns of Inputs.numbers that tell rows apart.
    # Each date's instant among them. The sines of its place in the day, the week and the year
    # follow it, and then the cosines.
    dates: list[int]
    codes: int  # How many there are, over all columns.


class Weights(NamedTuple):
    """A linear map of the features to D outputs, as a function of `Inputs`. It is the sum of:

    - ``bias``;
    - for each j, with x = numbers[:, sources[j]]: ``missing[j]`` if x is NaN, and otherwise
      ``intercepts[j, s] + t * slopes[j, s]``, where t = asinh((x - centers[j]) / spreads[j]), with
      the quotient held within +-1e18, and s counts the ``knots[j]`` that are at most t. That is
      exactly 0 where x is the center;
    - ``categories[code]`` for each code that has a row there;
    - ``dense @ dense_weights`` and ``sparse @ sparse_weights``.

    An unused part has no rows. All are C-ordered, and float32 unless noted.
    """

    bias: Array  # (D,)
    sources: Array  # (p,) int32
    centers: Array  # (p,) float64
    spreads: Array  # (p,) float64
    knots: Array  # (p, 7), ascending, padded with +inf
    intercepts: Array  # (p, 8, D)
    slopes: Array  # (p, 8, D)
    missing: Array  # (p, D)
    categories: Array  # (total, D)
    dense_weights: Array  # (w, D)
    sparse_weights: Array  # (v, D)
