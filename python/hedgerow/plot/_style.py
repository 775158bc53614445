"""The grays, figures and headings that all the pictures share."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike, NDArray

from hedgerow.plot import _text

Color = tuple[float, float, float]
Size = tuple[float, float]
Heading = tuple[str, str]  # A title, and a line of detail.

# In points: around any picture, for its heading, and for a chart's key and scales.
_MARGIN, _HEADING, _KEY, _SCALE = 10, 42, 130, 30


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


def panels(
    size: Size, headings: Sequence[Heading], *, across: bool = False, is_chart: bool = False
) -> list[Axes]:
    """Axes of this size in points, one for each heading, on a new figure with room around them."""
    import matplotlib.pyplot as plt

    longest = max(max(_text.width(title, 11, True), _text.width(line)) for title, line in headings)
    size = max(size[0], min(longest + 2, 560)), size[1]
    right, below = _MARGIN + is_chart * _KEY, _MARGIN + is_chart * _SCALE
    rows, columns = (1, len(headings)) if across else (len(headings), 1)
    wide, tall = columns * (_MARGIN + size[0] + right), rows * (_HEADING + size[1] + below)
    figure = plt.figure(figsize=(wide / 72, tall / 72), layout="none")
    figure.subplots_adjust(_MARGIN / wide, below / tall, 1 - right / wide, 1 - _HEADING / tall)
    figure.subplots_adjust(wspace=(_MARGIN + right) / size[0], hspace=(_HEADING + below) / size[1])
    return list(figure.subplots(rows, columns, squeeze=False).flat)


def chart(ax: Axes | None, heading: Heading, size: Size = (370, 305)) -> Axes:
    """Axes with scales, under a heading: the given ones, or else new ones."""
    if ax is None:
        (ax,) = panels(size, [heading], is_chart=True)
        # They grow into whatever room their scales and their key leave.
        ax.figure.figure.set_layout_engine("constrained", h_pad=_MARGIN / 72, w_pad=_MARGIN / 72)
    _add_heading(ax, *heading)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(ink(0.35))
    soften_ticks(ax)
    return ax


def sheet(ax: Axes | None, heading: Heading, size: Size) -> Axes:
    """Blank axes under a heading, ruled in points from the top left."""
    ax = panels(size, [heading])[0] if ax is None else ax
    _add_heading(ax, *heading)
    width, height = room(ax)
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return ax


def _add_heading(ax: Axes, title: str, detail: str) -> None:
    points = room(ax)[0]
    style: dict[str, Any] = {"color": ink(), "size": 11, "weight": "bold", **_text.LITERAL}
    ax.set_title(_text.shorten(title, points, 11, True), loc="left", pad=20, **style)
    above = offset_copy(ax.transAxes, ax.figure.figure, y=7, units="points")
    write(ax, 0, 1, detail, points, transform=above, va="baseline", ink=0.6, gid="detail")


def soften_ticks(ax: Axes) -> None:
    ax.tick_params(color=ink(0.35), labelcolor=ink(0.65), labelsize=_text.SIZE)


def rule_between(ax: Axes, low: float, high: float) -> None:
    """Keep the scale along the bottom to these numbers, as text stands beside them."""
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    inside = [tick for tick in ticks if low <= tick <= high + 1e-9 * (high - low)]
    ax.set_xticks(inside, [f"{tick:g}" for tick in inside])
    ax.spines["bottom"].set_bounds(low, high)
    ax.spines["left"].set_visible(False)


def name_axes(ax: Axes, across: object, up: object = "") -> None:
    style = {"size": _text.SIZE, "color": ink(0.75), **_text.LITERAL}
    ax.set_xlabel(_text.shorten(across, 250), **style)
    ax.set_ylabel(_text.shorten(up, 250), **style)
