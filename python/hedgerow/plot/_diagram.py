"""A boundary tree as cards joined by curves: thumbnails hang down, and text runs across."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from hedgerow._wording import counted
from hedgerow.plot import _cards, _style, _text
from hedgerow.plot._cards import Card
from hedgerow.plot._examples import Look
from hedgerow.plot._models import TreeView


class _Spacing(NamedTuple):
    lane: float  # in points, like the next two
    gap: float  # between levels
    tail: float  # for a stand-in after the last level
    least: float  # for a level and its gap
    lanes: int  # on a new figure, like the next
    levels: int


_THUMBNAILS = _Spacing(_cards.THUMBNAIL_POINTS + 11, 50, 18, _cards.THUMBNAIL_POINTS + 43, 22, 8)
_LINES = _Spacing(_cards.TEXT_HEIGHT_POINTS + 6, 34, 54, 130, 20, 6)


class Query(NamedTuple):
    batch: Any
    shown: Any
    is_stored: bool = False  # as the last node of its path


class Diagram:
    """The part of a tree that fits in ``ax``, or on a new figure, and the path of any query."""

    def __init__(
        self,
        view: TreeView,
        look: Look,
        ax: Axes | None,
        query: Query | None = None,
        *,
        max_nodes: int | None = None,
        most_lanes: int | None = None,
    ) -> None:
        self._view, self.path = view, view.path(query.batch) if query else []
        self.hangs = look.is_image(view.examples([0], look)[0])
        self._spacing = _THUMBNAILS if self.hangs else _LINES
        lanes, levels, widest = self._budget(ax, max_nodes)
        lanes = min(lanes, most_lanes or lanes)
        self._first = int(query is not None)  # The query takes the first level.
        levels = max(levels - 1, 2) if query else levels
        # Of a path too long to draw, the end says the most.
        self._trail = self.path[-levels:]
        priority, distances = self._nearest(query.batch, lanes) if query else (view.sizes, {})
        most = max_nodes or lanes * levels
        self._marks, _ = view.shape.fold(priority, lanes, levels, most, self._trail)
        nodes = [mark.node for mark in self._marks if not mark.hidden]
        self._cards = {
            node: Card(row, view.label(node), look.name(view.ids.item(node)), view.colors[node])
            for node, row in zip(nodes, view.examples(nodes, look), strict=True)
        }
        self._query = query and Card(query.shown, "query", "", _style.ink(0.8), emphasis="strong")
        if query:
            self._show_path(query, distances)
        self.size = self._lay_out(look, widest)

    def _budget(self, ax: Axes | None, max_nodes: int | None) -> tuple[int, int, float]:
        """The most lanes and levels, and the widest card."""
        lane, gap, tail, least, lanes, levels = self._spacing
        if ax is None:
            return max_nodes or lanes, max_nodes or levels, _cards.TEXT_WIDTH_POINTS
        across, along = self._turned(*_style.room(ax))
        levels = max(int((along - tail) / least), 2)
        widest = _cards.TEXT_WIDTH_POINTS if self.hangs else max((along - tail) / levels - gap, 40)
        return max(int(across / lane), 1), levels, widest

    def _turned(self, a: float, b: float) -> tuple[float, float]:
        """From (x, y) to (across the lanes, along the levels), or back."""
        return (a, b) if self.hangs else (b, a)

    def _nearest(self, batch: Any, lanes: int) -> tuple[Any, dict[int, float]]:
        """Priorities that put first the nearest nodes that the query met, and their distances."""
        sizes, parent = self._view.sizes, self._view.tree.parent
        fits = np.count_nonzero(sizes == 1) <= lanes and self._trail == self.path
        priority, known = sizes / len(sizes) * fits, dict[int, float]()
        for node in self._trail:
            nodes = np.append(np.flatnonzero(parent == node), node)
            distances = self._view.distances(batch, nodes)
            known.update(zip(nodes.tolist(), distances, strict=True))
            priority[nodes[np.argsort(distances)]] = 1 + 1 / np.arange(1, len(nodes) + 1)
        return priority, known

    def _show_path(self, query: Query, distances: dict[int, float]) -> None:
        for node, card in self._cards.items():
            card.emphasis = "strong" if node in self._trail else "faint"
            if node in distances:
                card.note = ("" if self.hangs else "at ") + _text.brief(distances[node])
        if query.is_stored:
            card = self._cards[self.path[-1]]
            card.row, card.name, card.note = query.shown, "", "new"

    def _lay_out(self, look: Look, widest: float) -> _style.Size:
        """Size the cards, those of a level alike, and return the points that the tree needs."""
        placed = [(m.level + self._first, self._cards[m.node]) for m in self._marks if not m.hidden]
        placed += [(0, self._query)] if self._query else []
        levels, cards = zip(*placed, strict=True)
        self._key = _cards.prepare(cards, look, _cards.THUMBNAIL_POINTS, widest)
        self._depths = np.zeros(max(levels) + 1)
        np.maximum.at(self._depths, list(levels), [card.size[self.hangs] for card in cards])
        for level, card in placed:
            card.size = card.size if card.image else (self._depths[level], card.size[1])
        self._breadth = (max(mark.lane for mark in self._marks) + 1) * self._spacing.lane
        self._caption = (20 if self._query else 9) if self.hangs else 0
        has_tail = any(mark.level + self._first > max(levels) for mark in self._marks)
        self._filled = self._depths.sum() + self._caption + 4 + has_tail * self._spacing.tail
        return self._turned(self._breadth, self._filled + max(levels) * self._spacing.gap)

    def draw(self, ax: Axes) -> None:
        """Draw the tree, with gaps that stretch or shrink to suit the axes."""
        across, along = self._turned(*_style.room(ax))
        gap = min((along - self._filled) / max(len(self._depths) - 1, 1), 1.6 * self._spacing.gap)
        starts = 2 + np.cumsum(self._depths + gap) - self._depths - gap
        stretch = min(across / self._breadth, 1.5)
        margin = (across - stretch * self._breadth) / 2 if self.hangs else 0

        def at(lane: float, level: int, share: float) -> tuple[float, float]:
            """Across and along, that share of the way through a card."""
            side = margin + (lane + 0.5) * self._spacing.lane * stretch
            return side, starts[level + self._first] + share * self._depths[level + self._first]

        families = Counter(mark.above for mark in self._marks[1:])
        for mark in self._marks:
            source = at(self._marks[mark.above].lane, max(mark.level - 1, 0), 1)
            if mark.hidden:
                near = source[0], source[1] + (self._caption + 6 if self.hangs else 12)
                end = near if families[mark.above] == 1 else at(mark.lane, mark.level, 0)
                self._link(ax, source, end, False, linestyle=(0, (2, 2)))
                self._stand_in(ax, *end, f"+{mark.hidden:,}")
                continue
            _cards.draw(ax, self._cards[mark.node], *self._turned(*at(mark.lane, mark.level, 0.5)))
            if mark.level:
                self._link(ax, source, at(mark.lane, mark.level, 0), mark.node in self._trail)
        if self._query:
            lane = self._marks[0].lane
            _cards.draw(ax, self._query, *self._turned(*at(lane, -1, 0.5)))
            self._link(ax, at(lane, -1, 1), at(lane, 0, 0), True, linestyle=(0, (0.1, 2)))

    def _link(self, ax: Axes, source: Any, end: Any, is_taken: bool, **style: Any) -> None:
        start = source[1] + max(self._caption - 2, 0)
        middle = (start + end[1]) / 2
        points = (source[0], start), (source[0], middle), (end[0], middle), end
        curve = Path([self._turned(*point) for point in points], [Path.MOVETO, *[Path.CURVE4] * 3])
        style |= {"lw": 2, "zorder": 1.5, "gid": "path"} if is_taken else {"lw": 0.9, "zorder": 1}
        style |= {"color": _style.ink(0.8 if is_taken else 0.3), "capstyle": "round"}
        ax.add_patch(PathPatch(curve, fill=False, clip_on=False, **style))

    def _stand_in(self, ax: Axes, across: float, along: float, text: str) -> None:
        x, y = self._turned(across, along + (6 if self.hangs else 3))
        style = {"size": 7, "weight": "normal", "ha": "center" if self.hangs else "left"}
        _cards.chip(ax, x, y, text, _style.ink(0.09), color=_style.ink(0.7), gid="folded", **style)

    @property
    def answer(self) -> str:
        card = self._cards[self.path[-1]]
        return card.label or card.name

    def summary(self) -> str:
        """How much of the tree and of the path is drawn, and how to read the cards."""
        total, skipped = len(self._view.tree), len(self.path) - len(self._trail)
        text = counted(total, "node")
        if len(self._cards) < total:
            text = f"{len(self._cards):,} of {text} drawn"
        if skipped:
            text += f", without the first {counted(skipped, 'step')}"
        if self._key:
            return f"{text}. Values: {', '.join(self._key)}"
        has_notes = self.hangs and self.path
        return f"{text}. Numbers are distances from the query." if has_notes else text
