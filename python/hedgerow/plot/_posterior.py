"""A given tree, colored by the classes inferred on it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from hedgerow._arguments import whole_number
from hedgerow.plot import _style, _text
from hedgerow.plot._clades import Clades, Row
from hedgerow.plot._colors import Palette, Scale

if TYPE_CHECKING:
    from hedgerow import TraitResults, TreeBayesResult, TreeNeighborResult, TreeRegressionResult

_ROW_POINTS = 11.5
_BAR_POINTS = 64
_NAME_POINTS = 170
_GAP_POINTS = 8
_WIDTH_POINTS = 600
_LEGEND_POINTS = 130
_PIE_POINTS = 8.5
# Ancestors and clades below this probability are marked as uncertain.
_SURE = 0.95
_MOST_TRAITS = 12


def posterior_tree(
    result: "TreeBayesResult | TreeNeighborResult | TreeRegressionResult | TraitResults[Any]",
    *,
    max_leaves: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a given tree, each branch in the color of its most likely class, or of its estimate.

    A grayer branch is less certain, a dot marks a known label, and the bar beside a leaf is its
    whole posterior, or its 95% interval. An ancestor under 95% gets a pie, and a clade that under
    95% of the trees have gets that share. Clades that do not fit become wedges, those of one class
    first; a wedge's bar is the mean over its leaves.

    Parameters
    ----------
    result : TreeBayesResult, TreeNeighborResult, TreeRegressionResult or TraitResults
        Up to 12 traits go one below another on a new figure, and the first one's axes are returned.
    max_leaves : int, optional
        The most rows, leaves and wedges together. By default 60, or as many as fit in ``ax``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    if max_leaves is None:
        max_leaves = 60 if ax is None else max(int(_style.room(ax)[1] / _ROW_POINTS), 1)
    traits = dict(result) if isinstance(result, Mapping) else {None: result}
    if not 1 <= len(traits) <= (_MOST_TRAITS if ax is None else 1):
        raise ValueError(
            f"a picture holds 1 to {_MOST_TRAITS} traits, or with ax just one, got {len(traits)}"
        )
    rows = whole_number("max_leaves", max_leaves, 1)
    panels = [Clades(each, rows) for each in traits.values()]
    axes = _new_axes(panels) if ax is None else [ax]
    for own, clades, trait in zip(axes, panels, traits, strict=True):
        _draw(own, clades)
        _style.heading(own, *clades.heading(trait))
    return axes[0]


def _new_axes(panels: list[Clades]) -> list[Axes]:
    width = _WIDTH_POINTS + _LEGEND_POINTS
    entries = [5 if each.classes is None else min(len(each.classes) + 2, 18) for each in panels]
    heights = np.maximum(
        [len(each.rows) * _ROW_POINTS for each in panels], np.multiply(entries, 17)
    )
    axes = _style.sheets([(width, max(height, 90)) for height in heights], below=30)
    for ax in axes:
        box = ax.get_position()
        ax.set_position((box.x0, box.y0, box.width * _WIDTH_POINTS / width, box.height))
    return axes


def _draw(ax: Axes, clades: Clades) -> None:
    points = _style.room(ax)[0]
    room = min(_NAME_POINTS, 0.3 * points)
    names = [_text.shorten(row.name, room, _text.SMALL) for row in clades.rows]
    bar = min(_BAR_POINTS, 0.15 * points)
    beside = max(_text.width(name, _text.SMALL) for name in names) + bar + 3 * _GAP_POINTS
    deepest = max(row.end for row in clades.rows) or 1.0
    unit = deepest / max(points - beside, 0.3 * points)  # Of branch length, for each point.
    start = deepest + _GAP_POINTS * unit

    shares = clades.all_shares()
    colors = Scale(shares) if clades.classes is None else Palette(clades.classes)
    _draw_branches(ax, clades, colors, start)
    if isinstance(colors, Scale):
        _draw_intervals(ax, clades.rows, colors, start, bar * unit)
        colors.draw_key(ax)
    else:
        _draw_bars(ax, clades.rows, colors.colors, start, bar * unit)
        if clades.has_posteriors:
            _draw_pies(ax, clades, colors.colors)
        entries = colors.entries(shares.sum(axis=0))
        if any(branch.is_labeled for branch in clades.branches):
            entries.append((_style.dot(_style.ink()), "known label"))
        _style.legend(ax, entries)
    _draw_support(ax, clades, unit)
    for row, name in zip(clades.rows, names, strict=True):
        style = {"style": "italic", "color": _style.ink(0.6)} if row.is_wedge else {}
        x = start + (bar + _GAP_POINTS) * unit
        _text.write(ax, x, row.lane, name, size=_text.SMALL, **{"color": _style.ink(), **style})
    _draw_scale(ax, deepest, unit, points, len(clades.rows))


def _shade(colors: Palette | Scale, shares: NDArray[np.float64], best: int) -> Any:
    """A value's color, or a class's, which is grayer where it is less certain."""
    if isinstance(colors, Scale):
        return colors(shares[:1])[0]
    chance = 1 / len(shares)
    certainty = 1.0 if chance == 1 else np.clip((shares[best] - chance) / (1 - chance), 0, 1)
    gray = np.array(_style.ink(0.24))
    return gray + (0.15 + 0.85 * certainty) * (colors.colors[best] - gray)


def _draw_intervals(ax: Axes, rows: list[Row], scale: Scale, start: float, length: float) -> None:
    values = np.array([row.shares for row in rows])
    places = start + length * (values - values.min()) / (np.ptp(values) or 1)
    lanes, colors = [row.lane for row in rows], list(scale(values))
    ax.hlines(lanes, start, start + length, colors=[_style.ink(0.1)], linewidths=0.6)
    ax.hlines(lanes, places[:, 1], places[:, 2], colors=colors, linewidths=2, gid="bars")
    ax.scatter(places[:, 0], lanes, 14, colors, linewidths=0, zorder=3)


def _draw_pies(ax: Axes, clades: Clades, colors: NDArray[np.float64]) -> None:
    paths, places, fills = [], [], []
    for branch in clades.branches:
        if branch.is_ancestor and not branch.is_labeled and branch.shares.max() < _SURE:
            ends = 90 + 360 * np.concatenate([[0], np.cumsum(branch.shares)])
            for index in np.flatnonzero(branch.shares > 5e-3):
                paths.append(Path.wedge(ends[index], ends[index + 1]))
                places.append(branch.end)
                fills.append(colors[index])
    if paths:
        x, y = np.transpose(places)
        pies = ax.scatter(x, y, (_PIE_POINTS / 2) ** 2, fills, linewidths=0, zorder=3, gid="pies")
        pies.set_paths(paths)
        pies.set_clip_on(False)


def _draw_support(ax: Axes, clades: Clades, unit: float) -> None:
    """Above the branch, where that is long enough."""
    for branch in clades.branches:
        (x, lane), text = branch.end, f"{branch.support:.0%}"
        if branch.support < _SURE and x - branch.fork[0] > (_text.width(text, 6) + 7) * unit:
            style = {"size": 6, "ha": "right", "va": "bottom", "color": _style.ink(0.6)}
            _text.write(ax, x - 5 * unit, lane - 0.08, text, **style)


def _draw_branches(ax: Axes, clades: Clades, colors: Palette | Scale, bars: float) -> None:
    guides = [[(row.end, row.lane), (bars, row.lane)] for row in clades.rows]
    ax.add_collection(LineCollection(guides, colors=[_style.ink(0.1)], linewidths=0.6, zorder=1))
    # Branches that share a fork overlap along it: the shortest go on top.
    branches = sorted(clades.branches, key=lambda b: -abs(b.fork[1] - b.end[1]))
    lines = LineCollection([[b.fork, (b.fork[0], b.end[1]), b.end] for b in branches])
    shades = [_shade(colors, b.shares, b.best) for b in branches]
    lines.set(color=shades, linewidth=1.5, capstyle="round", joinstyle="round", gid="branches")
    ax.add_collection(lines)
    wedges = [row for row in clades.rows if row.is_wedge]
    edges = [_shade(colors, row.shares, int(row.shares.argmax())) for row in wedges]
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
        fill = [
            colors(b.shares[:1])[0] if isinstance(colors, Scale) else colors.colors[b.best]
            for b in known
        ]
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
