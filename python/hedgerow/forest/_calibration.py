"""From fractions of a vote to probabilities, and from novelty to "none of these"."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from hedgerow._labels import check_classes, numbers_of
from hedgerow._probabilities import ClassMap
from hedgerow._rates import novelty_limit
from hedgerow._records import require
from hedgerow._types import Array, Floats
from hedgerow._wording import warn
from hedgerow.storage.migrations.winner_map import WinnerMap

_CELLS_AT_ONCE = 2**20
# Of each held-out row, the fit keeps this many fractions. The rest are too small to move it.
_MOST_VOTES = 64


@dataclass(frozen=True, eq=False)
class Calibration:
    mapping: ClassMap | WinnerMap
    classes: Array | None  # those that a ClassMap was fitted for
    novelty_limit: float

    @classmethod
    def fit(
        cls,
        fractions_of: Callable[[slice], Floats],
        classes: Array,
        labels: Array,
        novelty: Floats,
        reject: float,
    ) -> Self:
        """``fractions_of`` gives the table of some held-out rows by ``classes``."""
        truth = numbers_of(labels, classes)
        if len(known := np.flatnonzero(truth >= 0)) == 0:
            raise ValueError(f"y has none of the model's classes: it starts with {labels[:3]}")
        if 2 * (stored := np.count_nonzero(novelty == 0)) > len(novelty):
            warn(
                f"{stored:,} of the {len(novelty):,} rows are stored examples. If the model has "
                "learned them, it will now seem surer than it is, and is_unknown will flag too "
                "much: calibrate on held-out rows"
            )
        step = max(_CELLS_AT_ONCE // len(classes), 1)
        blocks = [_largest(fractions_of(slice(at, at + step))) for at in range(0, len(truth), step)]
        mapping = ClassMap.fit_by_class(sparse.vstack(blocks, format="csr")[known], truth[known])
        return cls(mapping, classes, novelty_limit(novelty, reject))

    def apply(self, fractions: Floats, classes: Array) -> Floats:
        """The probabilities of ``classes``, which may overwrite ``fractions``."""
        mapping, known = self.mapping, self.classes
        if isinstance(mapping, ClassMap) and known is not None and len(known) != len(classes):
            mapping = mapping.for_classes(numbers_of(classes, known))
        return mapping.apply(fractions)

    def check_saved(self) -> None:
        if isinstance(self.mapping, ClassMap):
            check_classes(self.classes)
            require(np.asarray(self.classes).shape == self.mapping.slopes.shape, "count of slopes")


def _largest(fractions: Floats) -> sparse.csr_array:
    if np.count_nonzero(fractions) > _MOST_VOTES * len(fractions):
        smallest = np.argpartition(fractions, -_MOST_VOTES, axis=1)[:, :-_MOST_VOTES]
        np.put_along_axis(fractions, smallest, 0, axis=1)
    return sparse.csr_array(fractions)
