"""Numbers to features: a standardized asinh with ramps, or a shift and a scale."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow.tables._inputs import KNOTS, Role

VALUE, MARK, COSINE, SINE = range(4)


def enough_rows(count: int) -> int:
    """How many of ``count`` rows a category, or a gap, needs to get a feature."""
    return 1 if count < 10 else min(max(count // 20, 2), 5)


def summarize(sample: Array) -> core.Summary:
    columns = np.array(sample.T, np.float64, order="C")
    columns.sort(axis=1)
    return core.Summary(columns.clip(-1e300, 1e300, out=columns), enough_rows(len(sample)))


@dataclass(eq=False)
class Numbers:
    """The features of all numbers at once: each asinh, then the ramps, then the gaps' marks."""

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


def fits(values: Array, dtype: str) -> bool:
    """Whether an integer type holds all of ``values`` exactly."""
    with np.errstate(invalid="ignore"):
        return bool((values.astype(dtype) == values).all())


@dataclass(eq=False)
class Linear:
    """Features by a shift and a scale, which leave pixels and raw numbers as they are.

    Each array has an entry for each feature, which is ``fills`` where its source is missing.
    Elsewhere a VALUE is (x - center) / scale, a MARK is 0, and a wave has the scale as its period.
    """

    sources: Annotated[Array, "i4 p"]
    kinds: Annotated[Array, "i1 p", f"[0, {SINE}]"]
    centers: Annotated[Array, "f8 p"]
    scales: Annotated[Array, "f8 p", "(0, inf)"]
    fills: Annotated[Array, "f8 p"]

    @classmethod
    def of(cls, sources: Array, centers: Array, scales: Array, fills: Array, marked: Array) -> Self:
        """Values of the ``sources``, and marks of the ``marked``. The rest go by source."""
        both = np.r_[sources, marked].astype(np.int32)
        kinds = np.repeat(np.array([VALUE, MARK], np.int8), [len(sources), len(marked)])
        fills = np.where(kinds == MARK, 1, ((fills - centers) / scales)[both])
        return cls(both, kinds, centers[both], scales[both], fills)

    @property
    def is_raw(self) -> bool:
        return bool(((self.kinds == VALUE) & (self.centers == 0) & (self.scales == 1)).any())

    def listed(self) -> list[tuple[int, int, str]]:
        """Each feature's source, its role, and the end of its name."""
        ends = np.array(["", " missing", " cos", " sin"])[self.kinds].tolist()
        roles = np.where(self.kinds == MARK, Role.MISSING, Role.LINEAR).tolist()
        return list(zip(self.sources.tolist(), roles, ends, strict=True))

    def features(self, numbers: Array) -> Array:
        return core.linear_features(self, numbers)
