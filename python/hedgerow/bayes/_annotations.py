"""One trait's answers at each node, as the fields that each file format expects."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Fields = Iterator[dict[str, Any]]
# Less probable classes are left out of a node's list.
_LEAST_LISTED = 1e-6


@dataclass
class Classes:
    classes: list[str]
    predicted: NDArray[np.int32]
    proba: _Floats | None = None

    def _rows(self) -> Iterator[tuple[str, dict[str, float]]]:
        """Each node's class, and the probable classes with the likeliest first."""
        for node, best in enumerate(self.predicted.tolist()):
            if self.proba is None:
                yield self.classes[best], {}
                continue
            row = self.proba[node].tolist()
            others = (k for k, value in enumerate(row) if value >= _LEAST_LISTED and k != best)
            order = [best, *sorted(others, key=row.__getitem__, reverse=True)]
            yield self.classes[best], {self.classes[k]: row[k] for k in order}

    def for_tree(self, trait: str) -> _Fields:
        """With BEAST's names."""
        for best, probable in self._rows():
            yield {trait: best} | (
                {
                    f"{trait}.prob": probable[best],
                    f"{trait}.set": list(probable),
                    f"{trait}.set.prob": list(probable.values()),
                }
                if probable
                else {}
            )

    def for_auspice(self, trait: str) -> _Fields:
        """With the names of ``augur traits``."""
        if self.proba is None:
            yield from self.for_tree(trait)
            return
        logs = np.log(self.proba, out=np.zeros_like(self.proba), where=self.proba > 0)
        entropies = np.abs((self.proba * logs).sum(axis=1)).tolist()
        for (best, probable), entropy in zip(self._rows(), entropies, strict=True):
            yield {trait: best, f"{trait}_confidence": probable, f"{trait}_entropy": entropy}


@dataclass
class Measurements:
    mean: _Floats
    variance: _Floats
    lower: _Floats
    upper: _Floats

    def _rows(self) -> list[list[float]]:
        rows: list[list[float]] = np.c_[self.mean, self.variance, self.lower, self.upper].tolist()
        return rows

    def for_tree(self, trait: str) -> _Fields:
        for mean, variance, *interval in self._rows():
            yield {trait: mean, f"{trait}.variance": variance, f"{trait}.interval": interval}

    def for_auspice(self, trait: str) -> _Fields:
        for mean, _, *interval in self._rows():
            yield {trait: mean, f"{trait}_confidence": interval}


Annotation = Classes | Measurements
