"""The colors, figures, titles and legends that all the pictures share."""

import colorsys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike, NDArray

from hedgerow.plot import _text

Color = tuple[float, float, float]
Size = tuple[float, float]

TITLE_POINTS = 42
MARGIN_POINTS = 10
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


def paper() -> Color:
    color = mpl.rcParams["axes.facecolor"]
    return to_rgb("white" if color == "none" else color)


def tint(colors: ArrayLike, strength: ArrayLike) -> NDArray[np.float64]:
    """The colors, faded into the background: 1 leaves them as they are."""
    share = np.asarray(strength, float)[..., None]
    mixed = np.asarray(colors) * share + np.asarray(paper()) * (1 - share)
    return np.asarray(mixed.clip(0, 1))


def ink(strength: float = 0.88) -> Color:
    """A gray that suits the current matplotlib style, be it light or dark."""
    red, green, blue = tint(to_rgb(mpl.rcParams["text.color"]), strength).tolist()
    return red, green, blue


def legible_on(color: ArrayLike) -> str:
    return "black" if np.dot(color, (0.299, 0.587, 0.114)) > 0.64 else "white"


def room(ax: Axes) -> Size:
    """The width and height of the axes, in points."""
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes or None, got {type(ax).__name__}")
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def write(
    ax: Axes, x: float, y: float, text: str, points: float | None = None, **style: Any
) -> None:
    """Users' text, no wider than ``points``. In ``style``, ``ink`` is the strength of a gray."""
    gray = ink(style.pop("ink", 0.88))
    style = {"size": _text.SIZE, "va": "center_baseline", "color": gray, **style, **_text.LITERAL}
    if points is not None:
        text = _text.shorten(text, points, style["size"], style.get("weight") == "bold")
    ax.text(x, y, text, **style)


def chart(ax: Axes | None, inches: Size = (7.2, 5.4)) -> Axes:
    """Axes with scales: the given ones, or else new ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        layout = ConstrainedLayoutEngine(h_pad=MARGIN_POINTS / 72, w_pad=MARGIN_POINTS / 72)
        ax = plt.figure(figsize=inches, layout=layout).add_subplot()
    room(ax)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(ink(0.35))
    ax.tick_params(color=ink(0.35), labelcolor=ink(0.65), labelsize=_text.SIZE)
    return ax


def name_axes(ax: Axes, across: object, up: object) -> None:
    style = {"size": _text.SIZE, "color": ink(0.75), **_text.LITERAL}
    ax.set_xlabel(_text.shorten(_text.printable(across), 250), **style)
    ax.set_ylabel(_text.shorten(_text.printable(up), 250), **style)


def sheets(sizes: Sequence[Size], *, across: bool = False, below: float = 0) -> list[Axes]:
    """Axes of exactly these sizes in points, on one new figure, each with room for a title."""
    import matplotlib.pyplot as plt

    extents = np.add(sizes, (2 * MARGIN_POINTS, MARGIN_POINTS + TITLE_POINTS + below))
    along = 0 if across else 1
    whole = extents.max(axis=0)
    whole[along] = extents[:, along].sum()
    figure = plt.figure(figsize=tuple(whole / 72), layout="none")
    corner = np.zeros(2)
    axes = []
    for (wide, tall), extent in zip(sizes, extents, strict=True):
        left, bottom = corner[0] + MARGIN_POINTS, whole[1] - corner[1] - TITLE_POINTS - tall
        axes.append(figure.add_axes(tuple(np.divide((left, bottom, wide, tall), [*whole, *whole]))))
        corner[along] += extent[along]
    return axes


@contextmanager
def sheet(ax: Axes | None, size: Size, title: str, detail: str) -> Iterator[Axes]:
    """Blank axes under a heading, ruled in points from the top left. New ones have this size."""
    if ax is None:
        (ax,) = sheets([widened(size, title, detail)])
    width, height = room(ax)
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    yield ax
    heading(ax, title, detail)


def heading(ax: Axes, title: str, detail: str) -> None:
    points = room(ax)[0]
    style: dict[str, Any] = {"color": ink(), "size": 11, "weight": "bold", **_text.LITERAL}
    ax.set_title(_text.shorten(title, points, 11, True), loc="left", pad=20, **style)
    above = offset_copy(ax.transAxes, ax.figure.figure, y=7, units="points")
    write(ax, 0, 1, detail, points, transform=above, va="baseline", ink=0.6)


def widened(size: Size, title: str, detail: str) -> Size:
    """The size, with room for this heading."""
    heading = max(_text.width(title, 11, True), _text.width(detail)) + 2
    return max(size[0], min(heading, 560)), size[1]


def legend(ax: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """A dot of each color beside its label."""
    if not entries:
        return
    dots = [Line2D([], [], color=color, marker="o", ls="", markersize=6) for color, _ in entries]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    style: dict[str, Any] = {"handletextpad": 0.2, "frameon": False, "fontsize": _text.SIZE}
    # The labels go in afterwards: matplotlib drops those that start with an underscore.
    box = ax.legend(dots, ["-"] * len(entries), **place, **style)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, color=ink(), **_text.LITERAL)
