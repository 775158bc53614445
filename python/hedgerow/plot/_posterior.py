"""A given tree, colored by the classes inferred on it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.path import Path

from hedgerow._arguments import whole_number
from hedgerow.plot import _style, _text
from hedgerow.plot._clades import Clades
from hedgerow.plot._colors import Colors, class_colors, class_entries, legend

if TYPE_CHECKING:
    from hedgerow import TraitResults, TreeBayesResult, TreeNeighborResult, TreeRegressionResult

_ROW_POINTS = 11.5
_BAR_POINTS = 64
_NAME_POINTS = 170
_GAP_POINTS = 8
_WIDTH_POINTS = 600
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
    headings = [clades.heading(trait) for clades, trait in zip(panels, traits, strict=True)]
    # A short tree must leave room for its key.
    keys = [5 if each.classes is None else min(len(each.classes) + 2, 18) for each in panels]
    height = max(*(len(each.rows) * _ROW_POINTS for each in panels), 17 * max(keys), 90)
    axes = _style.panels((_WIDTH_POINTS, height), headings, is_chart=True) if ax is None else [ax]
    for own, clades, heading in zip(axes, panels, headings, strict=True):
        _draw(_style.chart(own, heading), clades)
    return axes[0]


def _draw(ax: Axes, clades: Clades) -> None:
    points = _style.room(ax)[0]
    room = min(_NAME_POINTS, 0.3 * points)
    names = [_text.shorten(name, room, _text.SMALL) for name in clades.names]
    bar = min(_BAR_POINTS, 0.15 * points)
    beside = max(_text.width(name, _text.SMALL) for name in names) + bar + 3 * _GAP_POINTS
    deepest = clades.end.max() or 1.0
    unit = deepest / max(points - beside, 0.3 * points)  # Of branch length, for each point.
    start, lanes = deepest + _GAP_POINTS * unit, clades.start[clades.rows, 1]
    ax.hlines(lanes, clades.end[clades.rows], start, [_style.ink(0.1)], linewidths=0.6, zorder=1)
    if clades.classes is None:
        _draw_values(ax, clades, start, bar * unit)
    else:
        _draw_classes(ax, clades, start, bar * unit)
    for (x, lane), fork, share in zip(clades.start, clades.fork, clades.support, strict=True):
        # A clade's support goes above its branch, where that is long enough.
        if share < _SURE and x - fork[0] > (_text.width(text := f"{share:.0%}", 6) + 7) * unit:
            _style.write(
                ax, x - 5 * unit, lane - 0.08, text, size=6, ha="right", va="bottom", ink=0.6
            )
    for lane, name, is_wedge in zip(lanes, names, clades.is_wedge[clades.rows], strict=True):
        style: dict[str, Any] = {"style": "italic", "ink": 0.6} if is_wedge else {}
        _style.write(ax, start + (bar + _GAP_POINTS) * unit, lane, name, size=_text.SMALL, **style)
    _style.rule_between(ax, 0, deepest)
    ax.set(xlim=(-4 * unit, (points - 4) * unit), ylim=(len(names) - 0.2, -0.7), yticks=[])
    ax.set_xlabel("distance from the root", loc="left", size=_text.SIZE, color=_style.ink(0.65))


def _draw_values(ax: Axes, clades: Clades, start: float, length: float) -> None:
    """Branches in the colors of their estimates, and an interval beside each row."""
    scale, values = Colors(None, clades.shares), clades.shares[clades.rows]
    _draw_branches(ax, clades, scale(clades.shares), scale(clades.shares))
    places = start + length * (values - values.min()) / (np.ptp(values) or 1)
    lanes, colors = clades.start[clades.rows, 1], list(scale(values))
    ax.hlines(lanes, start, start + length, colors=[_style.ink(0.1)], linewidths=0.6)
    ax.hlines(lanes, places[:, 1], places[:, 2], colors=colors, linewidths=2, gid="bars")
    ax.scatter(places[:, 0], lanes, 14, colors, linewidths=0, zorder=3)
    scale.draw_key(ax, values)


def _draw_classes(ax: Axes, clades: Clades, start: float, length: float) -> None:
    """Branches that are grayer where their class is less certain, and a bar beside each row."""
    colors, shares = class_colors(len(clades.classes)), clades.shares
    chance, pure = 1 / shares.shape[1], colors[clades.best]
    gray = np.array(_style.ink(0.24))
    lead = shares[np.arange(len(shares)), clades.best, None] - chance
    certainty = np.clip(lead / (1 - chance), 0, 1) if chance < 1 else 1
    _draw_branches(ax, clades, pure, gray + (0.15 + 0.85 * certainty) * (pure - gray))
    for own, lane in zip(shares[clades.rows], clades.start[clades.rows, 1], strict=True):
        # A few classes compare best in a fixed order, and many with the likeliest first.
        order = np.arange(len(own)) if len(own) <= 3 else np.argsort(-own)
        order = order[own[order] > 1e-3]
        spans = np.c_[start + length * (own[order].cumsum() - own[order]), length * own[order]]
        ax.broken_barh(spans.tolist(), (lane - 0.36, 0.72), fc=colors[order], lw=0, gid="bars")
    if clades.has_posteriors:
        _draw_pies(ax, clades, colors)
    known = [(_style.ink(), "known label")] if clades.is_labeled.any() else []
    legend(ax, class_entries(clades.classes, shares.sum(axis=0)) + known)


def _draw_branches(ax: Axes, clades: Clades, pure: Any, shades: Any) -> None:
    """``pure`` colors are for the dots of known labels."""
    fork, start, is_wedge = clades.fork, clades.start, clades.is_wedge
    # Branches that share a fork overlap along it: the shortest go on top.
    rise = np.abs(fork - start)[:, 1]
    drawn = [k for k in np.argsort(-rise, kind="stable") if rise[k] or not is_wedge[k]]
    lines = LineCollection([[fork[k], (fork[k, 0], start[k, 1]), start[k]] for k in drawn])
    lines.set(color=shades[drawn], lw=1.5, capstyle="round", joinstyle="round", gid="branches")
    ax.add_collection(lines)
    tips = zip(start[is_wedge], clades.end[is_wedge], strict=True)
    wedges = PolyCollection([[(x, y), (end, y - 0.38), (end, y + 0.38)] for (x, y), end in tips])
    wedges.set(fc=_style.tint(shades[is_wedge], 0.55), ec=shades[is_wedge], lw=0.8, zorder=2)
    ax.add_collection(wedges).set_gid("wedges")
    if clades.is_labeled.any():
        (x, y), fill = start[clades.is_labeled].T, pure[clades.is_labeled]
        ax.scatter(x, y, 24, fill, edgecolors=[_style.ink()], linewidths=0.9, zorder=4, gid="known")


def _draw_pies(ax: Axes, clades: Clades, colors: Any) -> None:
    is_drawn = ~clades.is_labeled & (clades.shares.max(axis=1) < _SURE)
    is_drawn[clades.rows] = False
    shares = clades.shares[is_drawn]
    ends, slices = 90 + 360 * shares.cumsum(axis=1), np.nonzero(shares > 5e-3)
    if len(shares):
        (x, y), fills = clades.start[is_drawn][slices[0]].T, colors[slices[1]]
        pies = ax.scatter(x, y, (_PIE_POINTS / 2) ** 2, fills, linewidths=0, zorder=3, gid="pies")
        pies.set_paths(list(map(Path.wedge, (ends - 360 * shares)[slices], ends[slices])))
        pies.set_clip_on(False)
