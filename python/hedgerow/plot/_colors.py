"""A color for each class or each number, and the key that explains them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from hedgerow.plot import _style, _text

_LEGEND_ENTRIES = 16
_BAR_POINTS = 160


class Palette:
    """Colors for labels. One that is none of the classes is gray."""

    def __init__(self, classes: Any) -> None:
        self.classes, self.colors = classes, _style.class_colors(len(classes))

    def __call__(self, labels: Any) -> NDArray[np.float64]:
        colors = np.vstack([self.colors, _style.ink(0.4)])
        return colors[_style.class_indices(self.classes, labels)]

    def draw_key(self, ax: Axes, labels: Any) -> None:
        indices = _style.class_indices(self.classes, labels)
        _style.legend(ax, self.entries(np.bincount(indices[indices >= 0])))

    def entries(self, counts: NDArray[Any]) -> list[tuple[Any, str]]:
        """Legend entries for the classes that occur, or for the commonest if they are many."""
        present = np.flatnonzero(counts)
        listed = np.sort(present[np.argsort(-counts[present], kind="stable")[:_LEGEND_ENTRIES]])
        entries = [
            (self.colors[k], _text.shorten(_text.printable(self.classes[k]), 100)) for k in listed
        ]
        if len(present) > len(listed):
            entries.append(("none", f"and {len(present) - len(listed):,} more"))
        return entries


class Scale:
    """Colors for numbers, over the range of these. Of several outputs, the first counts."""

    def __init__(self, targets: NDArray[Any]) -> None:
        first = _first_output(targets)
        margin = 0 if np.ptp(first) else max(abs(first[0]), 1) / 10
        self._map = ScalarMappable(Normalize(first.min() - margin, first.max() + margin), "viridis")

    def __call__(self, targets: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(self._map.to_rgba(_first_output(targets)))[:, :3]

    def draw_key(self, ax: Axes, _: Any = None) -> None:
        width, height = _style.room(ax)
        share = min(_BAR_POINTS / height, 1)
        key = ax.inset_axes((1 + 12 / width, 1 - share, 9 / width, share))
        ax.figure.colorbar(self._map, cax=key).ax.set_frame_on(False)
        key.tick_params(color=_style.ink(0.35), labelcolor=_style.ink(0.65), labelsize=_text.SIZE)


def coloring(classes: Any, targets: NDArray[Any]) -> Palette | Scale:
    return Scale(targets) if classes is None else Palette(classes)


def _first_output(targets: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(targets, float).reshape(len(targets), -1)[:, 0]
