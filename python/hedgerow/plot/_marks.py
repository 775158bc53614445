"""The dots and edges of the pictures that place rows in a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from hedgerow.plot import _style
from hedgerow.plot._models import TreeView

_MOST_NODES = 5_000


def largest_nodes(view: TreeView) -> NDArray[np.intp]:
    """The nodes to draw, by falling size of subtree, so that each one's parent is among them."""
    return np.argsort(-view.sizes, kind="stable")[:_MOST_NODES]


def draw_tree(ax: Axes, view: TreeView, nodes: NDArray[np.intp], places: NDArray[Any]) -> None:
    rank = np.empty(len(view.ids), np.intp)
    rank[nodes] = np.arange(len(nodes))
    edges = np.stack([places[1:], places[rank[view.parent[nodes[1:]]]]], axis=1)
    area = float(np.clip(8000 / len(nodes), 4, 46))
    stroke = 0.25 + area / 70
    lines = LineCollection(list(edges), colors=[_style.ink()], linewidths=stroke, alpha=0.55)
    lines.set(zorder=3, gid="edges")
    ax.add_collection(lines)
    style: dict[str, Any] = {"edgecolors": [_style.ink()], "zorder": 4}
    (x, y), colors = places.T, view.colors(view.labels[nodes])
    ax.scatter(x[1:], y[1:], area, colors[1:], linewidths=area / 50, gid="nodes", **style)
    ax.scatter(x[:1], y[:1], 240, colors[:1], marker="*", linewidths=1, gid="root", **style)


def draw_rows(ax: Axes, places: NDArray[Any], colors: NDArray[Any], is_backdrop: bool) -> None:
    """Rows as dots, with the gray ones beneath. Among many gray ones, the others are larger."""
    (x, y), is_gray = places.T, (colors == _style.ink(0.4)).all(axis=1)
    for group in (is_gray, ~is_gray):
        if count := group.sum():
            area = np.clip(6000 / count, 3, 40 if is_gray.any() and group is not is_gray else 16)
            line = 0.4 if area > 8 and not is_backdrop else 0
            dots = ax.scatter(x[group], y[group], area + 3 * is_backdrop, colors[group], gid="rows")
            dots.set(alpha=0.55 if is_backdrop else 1, edgecolor=_style.paper(), linewidth=line)
            dots.set(zorder=2, rasterized=bool(count > 2000))
