"""Numbers to features: a standardized asinh, ramps between quantiles, and a mark if missing."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow.tables._inputs import KNOTS


def enough_rows(count: int) -> int:
    """How many of ``count`` rows a category, or a gap, needs to get a feature."""
    return 1 if count < 10 else min(max(count // 20, 2), 5)


def summarize(sample: Array) -> core.Summary:
    columns = np.array(sample.T, np.float64, order="C")
    columns.sort(axis=1)
    return core.Summary(columns.clip(-1e300, 1e300, out=columns), enough_rows(len(sample)))


@dataclass(eq=False)
class Numbers:
    """The features of all numbers at once: the linear ones, then the ramps, then the marks."""

    sources: Annotated[Array, "i4 p"]
    centers: Annotated[Array, "f8 p"]
    spreads: Annotated[Array, "f8 p", "(0, inf)"]
    scales: Annotated[Array, "f4 p"]  # 0 where only the mark is left.
    edges: Annotated[Array, f"f4 p {KNOTS}"]
    ramps: Annotated[Array, "i4 p"]  # How many lie between each row of edges.
    marked: Annotated[Array, "b p"]
    means: Annotated[Array, "f4 features"]

    def check_saved(self) -> None:
        core.number_terms(self)  # It checks the ramps, and the count of features.

    def listed(self) -> list[tuple[int, int, str]]:
        """Each feature's source, its role, and the end of its name."""
        terms = core.number_terms(self)
        return [(j, role, ("", f" ramp {step + 1}", " missing")[role]) for j, role, step in terms]

    def features(self, numbers: Array) -> Array:
        return core.number_features(self, numbers)

    def fold(self, W: Array) -> tuple[Array, ...]:
        """The fields of `Weights`, from ``bias`` to ``missing``."""
        bias, *lines = core.fold_numbers(self, W)
        return bias, self.sources.copy(), self.centers.copy(), self.spreads.copy(), *lines
