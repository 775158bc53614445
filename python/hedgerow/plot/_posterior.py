"""A given tree, colored by the classes inferred on it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from hedgerow._arguments import whole_number
from hedgerow.plot import _style, _text
from hedgerow.plot._clades import Clades, Row

if TYPE_CHECKING:
    from hedgerow import TreeBayesResult, TreeNeighborResult

_ROW_POINTS = 11.5
_BAR_POINTS = 64
_NAME_POINTS = 170
_GAP_POINTS = 8
_WIDTH_POINTS = 600
_LEGEND_POINTS = 130


def posterior_tree(
    result: "TreeBayesResult | TreeNeighborResult",
    *,
    max_leaves: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a given tree, each branch in the color of its most likely class.

    A grayer branch is less certain, a dot marks a known label, and the bar beside a leaf is its
    whole posterior. Clades that do not fit become wedges, those of one class first; a wedge's bar
    is the mean over its leaves.

    Parameters
    ----------
    result : TreeBayesResult or TreeNeighborResult
        What `tree_bayes` or `tree_nearest_neighbor` returned.
    max_leaves : int, optional
        The most rows, leaves and wedges together. By default 60, or as many as fit in ``ax``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if max_leaves is None:
        max_leaves = 60 if ax is None else max(int(_style.room(ax)[1] / _ROW_POINTS), 1)
    clades = Clades(result, whole_number("max_leaves", max_leaves, 1))
    colors = _style.class_colors(len(clades.classes))
    if ax is None:
        height = max(len(clades.rows) * _ROW_POINTS, 17 * min(len(colors) + 2, 18), 90)
        (ax,) = _style.sheets([(_WIDTH_POINTS + _LEGEND_POINTS, height)], below=30)
        box = ax.get_position()
        share = _WIDTH_POINTS / (_WIDTH_POINTS + _LEGEND_POINTS)
        ax.set_position((box.x0, box.y0, box.width * share, box.height))

    points = _style.room(ax)[0]
    room = min(_NAME_POINTS, 0.3 * points)
    names = [_text.shorten(row.name, room, _text.SMALL) for row in clades.rows]
    bar = min(_BAR_POINTS, 0.15 * points)
    beside = max(_text.width(name, _text.SMALL) for name in names) + bar + 3 * _GAP_POINTS
    deepest = max(row.end for row in clades.rows) or 1.0
    unit = deepest / max(points - beside, 0.3 * points)  # Of branch length, for each point.
    start = deepest + _GAP_POINTS * unit

    _draw_branches(ax, clades, colors, start)
    _draw_bars(ax, clades.rows, colors, start, bar * unit)
    for row, name in zip(clades.rows, names, strict=True):
        style = {"style": "italic", "color": _style.ink(0.6)} if row.is_wedge else {}
        x = start + (bar + _GAP_POINTS) * unit
        _text.write(ax, x, row.lane, name, size=_text.SMALL, **{"color": _style.ink(), **style})
    _draw_scale(ax, deepest, unit, points, len(clades.rows))

    totals = np.sum([row.shares for row in clades.rows], axis=0)
    entries = _style.class_entries(clades.classes, colors, totals)
    if any(branch.is_labeled for branch in clades.branches):
        entries.append((_style.dot(_style.ink()), "known label"))
    _style.legend(ax, entries)
    _style.heading(ax, *clades.heading())
    return ax


def _shade(shares: NDArray[np.float64], best: int, colors: NDArray[np.float64]) -> Any:
    chance = 1 / len(shares)
    certainty = 1.0 if chance == 1 else np.clip((shares[best] - chance) / (1 - chance), 0, 1)
    gray = np.array(_style.ink(0.24))
    return gray + (0.15 + 0.85 * certainty) * (colors[best] - gray)


def _draw_branches(ax: Axes, clades: Clades, colors: NDArray[np.float64], bars: float) -> None:
    guides = [[(row.end, row.lane), (bars, row.lane)] for row in clades.rows]
    ax.add_collection(LineCollection(guides, colors=[_style.ink(0.1)], linewidths=0.6, zorder=1))
    lines = [[b.fork, (b.fork[0], b.end[1]), b.end] for b in clades.branches]
    shades = [_shade(b.shares, b.best, colors) for b in clades.branches]
    # Branches that share a fork overlap along it: the shortest go on top.
    order = np.argsort([-abs(b.fork[1] - b.end[1]) for b in clades.branches], kind="stable")
    ax.add_collection(
        LineCollection(
            [lines[index] for index in order],
            colors=[shades[index] for index in order],
            linewidths=1.5,
            capstyle="round",
            joinstyle="round",
            gid="branches",
        )
    )
    wedges = [row for row in clades.rows if row.is_wedge]
    edges = [_shade(row.shares, int(row.shares.argmax()), colors) for row in wedges]
    ax.add_collection(
        PolyCollection(
            [[(r.start, r.lane), (r.end, r.lane - 0.38), (r.end, r.lane + 0.38)] for r in wedges],
            facecolors=[_style.tint(edge, 0.55) for edge in edges],
            edgecolors=edges,
            linewidths=0.8,
            zorder=2,
            gid="wedges",
        )
    )
    if known := [branch for branch in clades.branches if branch.is_labeled]:
        x, y = np.transpose([branch.end for branch in known])
        fill = [colors[branch.best] for branch in known]
        ax.scatter(x, y, 24, fill, edgecolors=[_style.ink()], linewidths=0.9, zorder=4, gid="known")


def _draw_bars(
    ax: Axes, rows: list[Row], colors: NDArray[np.float64], start: float, length: float
) -> None:
    boxes, fills = [], []
    for row in rows:
        # A few classes compare best in a fixed order, and many with the likeliest first.
        order = np.arange(len(colors)) if len(colors) <= 3 else np.argsort(-row.shares)
        order = order[row.shares[order] > 1e-3]
        ends = start + length * np.concatenate([[0], np.cumsum(row.shares[order])])
        top, bottom = row.lane - 0.36, row.lane + 0.36
        for index, left, right in zip(order, ends, ends[1:], strict=False):
            boxes.append([(left, top), (right, top), (right, bottom), (left, bottom)])
            fills.append(colors[index])
    ax.add_collection(PolyCollection(boxes, facecolors=fills, linewidths=0, gid="bars"))


def _draw_scale(ax: Axes, deepest: float, unit: float, points: float, rows: int) -> None:
    _style.chart(ax)
    ticks = np.asarray(MaxNLocator(5).tick_values(0, deepest))
    ticks = ticks[ticks <= deepest * (1 + 1e-9)]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set(xlim=(-4 * unit, (points - 4) * unit), ylim=(rows - 0.2, -0.7), yticks=[])
    ax.spines["left"].set_visible(False)
    ax.spines["bottom"].set_bounds(0, deepest)
    ax.set_xlabel("distance from the root", loc="left", size=_text.SIZE, color=_style.ink(0.65))
