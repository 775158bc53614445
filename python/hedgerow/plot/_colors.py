"""A color and a name for each label, and the key that explains them."""

import colorsys
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from hedgerow.plot import _style, _text

_LEGEND_ENTRIES = 16
_BAR_POINTS = 160
# The first few stay apart under the common kinds of color blindness.
_PALETTE = (
    *("#2f74c0", "#ee8a1d", "#1b9e85", "#d1434f", "#8a62c4", "#8c5f3f", "#e678b4", "#9aa520"),
    *("#3ab5dc", "#4d5a70", "#e0bb1c", "#1d6b35", "#93245f", "#8ea6ee", "#f29c85", "#6fc76a"),
)


def class_colors(count: int) -> NDArray[np.float64]:
    """(count, 3) colors. A class keeps its color from picture to picture."""
    more = (
        colorsys.hls_to_rgb(index * 0.618034 % 1, 0.36 + 0.12 * (index % 3), 0.55)
        for index in range(count - len(_PALETTE))
    )
    return np.array([*map(to_rgb, _PALETTE[:count]), *more]).reshape(count, 3)


def class_indices(classes: ArrayLike, labels: ArrayLike) -> NDArray[np.intp]:
    """Each label's place among the classes, or -1."""
    known, given = np.ravel(classes), np.ravel(labels)
    if known.dtype.kind == given.dtype.kind and known.dtype.kind in "mM":
        given = given.astype(known.dtype)
    place = {label: index for index, label in enumerate(known.tolist())}
    return np.fromiter(map(place.get, given.tolist(), repeat(-1)), np.intp, len(given))


def joined_tags(labels: Any) -> Any:
    """A table of 0 and 1 as one label for each row. Other labels stay as they are."""
    if np.ndim(labels) == 1:
        return labels
    names = (", ".join(map(str, np.flatnonzero(row))) for row in labels)
    return np.array([f"tag{'s' * (',' in name)} {name}" if name else "no tags" for name in names])


def spelled(classes: Any, labels: Any) -> list[str]:
    """Labels as text. Without classes, they are measured values."""
    if classes is None:
        return [_text.brief(label) for label in labels]
    return [_text.printable(label) for label in joined_tags(labels)]


class Colors:
    """Colors for classes, or else for the range of ``labels``. Other labels and NaN are gray.

    Each set of tags among ``labels`` counts as a class. Of several outputs, the first counts.
    """

    def __init__(self, classes: Any, labels: Any = ()) -> None:
        has_tags = classes is not None and np.ndim(labels) > 1
        self.classes = np.unique(joined_tags(labels)) if has_tags else classes
        if classes is None:
            low, high = np.nanquantile(first_output(labels), [0, 1])
            margin = 0 if high > low else max(abs(low), 1) / 10
            shades = mpl.colormaps["viridis"].with_extremes(bad=_style.ink(0.4))
            self._scale = ScalarMappable(Normalize(low - margin, high + margin), shades)

    def __call__(self, labels: Any) -> NDArray[np.float64]:
        if self.classes is None:
            return np.asarray(self._scale.to_rgba(first_output(labels)))[:, :3]
        colors = np.vstack([class_colors(len(self.classes)), _style.ink(0.4)])
        return colors[class_indices(self.classes, joined_tags(labels))]

    def draw_key(self, ax: Axes, labels: Any) -> None:
        if self.classes is not None:
            indices = class_indices(self.classes, joined_tags(labels))
            legend(ax, class_entries(self.classes, np.bincount(indices[indices >= 0])))
            return
        width, height = _style.room(ax)
        share = min(_BAR_POINTS / height, 1)
        key = ax.inset_axes((1 + 12 / width, 1 - share, 9 / width, share))
        ax.figure.colorbar(self._scale, cax=key).ax.set_frame_on(False)
        _style.soften_ticks(key)


def first_output(targets: Any) -> NDArray[np.float64]:
    return np.asarray(targets, float).reshape(len(targets), -1)[:, 0]


def class_entries(classes: Any, counts: NDArray[Any]) -> list[tuple[Any, Any]]:
    """Legend entries for the classes that occur, or for the commonest if they are many."""
    present = np.flatnonzero(counts)
    listed = np.sort(present[np.argsort(-counts[present], kind="stable")[:_LEGEND_ENTRIES]])
    entries = list(zip(class_colors(len(classes))[listed], classes[listed], strict=True))
    others = len(present) - len(listed)
    return [*entries, ("none", f"and {others:,} more")] if others else entries


def legend(ax: Axes, entries: Sequence[tuple[Any, Any]]) -> None:
    """A dot of each color beside its label."""
    dots = [Line2D([], [], color=color, marker="o", ls="", markersize=6) for color, _ in entries]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    style: dict[str, Any] = {"handletextpad": 0.2, "frameon": False, "fontsize": _text.SIZE}
    # The labels go in afterwards: matplotlib drops those that start with an underscore.
    box = ax.legend(dots, ["-"] * len(entries), **place, **style)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=_text.shorten(label, 100), color=_style.ink(), **_text.LITERAL)
