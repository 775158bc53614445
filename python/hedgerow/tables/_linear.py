"""Numbers to features by a shift and a scale, which leave pixels and raw numbers as they are."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from hedgerow._types import Array
from hedgerow.tables._inputs import Role

VALUE, MARK, COSINE, SINE = range(4)


def fits(values: Array, dtype: str) -> bool:
    """Whether an integer type holds all of ``values`` exactly."""
    with np.errstate(invalid="ignore"):
        return bool((values.astype(dtype) == values).all())


@dataclass(eq=False)
class Linear:
    """Each array has an entry for each feature, which is ``fills`` where its source is missing.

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
        values = numbers.take(self.sources, axis=1)
        features: Array = (values - self.centers) / self.scales
        features[:, self.kinds == MARK] = 0
        for kind, wave in (COSINE, np.cos), (SINE, np.sin):
            periods = self.scales[own := self.kinds == kind]
            features[:, own] = wave(np.mod(values[:, own], periods) * (2 * np.pi / periods))
        np.copyto(features, self.fills, where=np.isnan(values))
        return features
