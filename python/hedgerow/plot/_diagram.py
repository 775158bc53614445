"""A boundary tree as cards joined by curves: thumbnails hang down, and text runs across."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from hedgerow._wording import counted
from hedgerow.plot import _cards, _style, _text
from hedgerow.plot._cards import Card
from hedgerow.plot._colors import spelled
from hedgerow.plot._examples import Look
from hedgerow.plot._models import TreeView

_THUMBNAIL_POINTS, _TEXT_POINTS = 39, 168


class _Spacing(NamedTuple):
    lane: float  # in points, like the next three
    gap: float  # between levels
    tail: float  # for the stand-ins after the last level
    least: float  # for a level and its gap
    lanes: int  # on a new figure, like the next
    levels: int


_THUMBNAILS = _Spacing(_THUMBNAIL_POINTS + 6, 50, 42, _THUMBNAIL_POINTS + 38, 22, 8)
_LINES = _Spacing(_cards.TEXT_HEIGHT_POINTS + 6, 34, 58, 130, 20, 6)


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
        self.hangs = look.is_image(look.example(view.ids.item(0), view.rows([0])[0]))
        self._spacing = _THUMBNAILS if self.hangs else _LINES
        lane, gap, tail, least, lanes, levels = self._spacing
        widest: float = _THUMBNAIL_POINTS if self.hangs else _TEXT_POINTS
        lanes, levels = max_nodes or lanes, max_nodes or levels
        if ax is not None:
            across, along = self._turned(*_style.room(ax))
            lanes, levels = max(int(across / lane), 1), max(int((along - tail) / least), 2)
            widest = widest if self.hangs else max((along - tail + gap) / levels - gap, 40)
        # A query takes the first level. Of a path too long to draw, the end says the most.
        lanes, levels = min(lanes, most_lanes or lanes), max(levels - 1, 2) if query else levels
        self._trail = self.path[-levels:]
        priority, distances = self._nearest(query.batch, lanes) if query else (view.sizes, {})
        most = max_nodes or lanes * levels
        self._marks, _ = view.shape.fold(priority, lanes, levels, most, self._trail)

        nodes = [mark.node for mark in self._marks if not mark.hidden]
        ids, labels = view.ids[nodes].tolist(), view.labels[nodes]
        rows, texts = map(look.example, ids, view.rows(nodes)), spelled(view.colors.classes, labels)
        cards = list(map(Card, rows, texts, map(look.name, ids), view.colors(labels)))
        self._cards = dict(zip(nodes, cards, strict=True))
        self._query = query and Card(query.shown, "query", "", _style.ink(0.8), emphasis="strong")
        if query and self._query:
            self._show_path(query, distances)
            cards.append(self._query)
        self._depth, self._key = _cards.prepare(cards, look, _THUMBNAIL_POINTS, widest)
        self._steps = max(mark.level for mark in self._marks if not mark.hidden) + bool(query)
        # Stand-ins after the last level need more room than its captions do.
        self._tail = tail if any(mark.hidden for mark in self._marks) else 4 + 20 * self.hangs
        breadth = (max(mark.lane for mark in self._marks) + 1) * lane
        length = self._steps * (self._depth + gap) + self._depth + self._tail
        self.size = self._turned(breadth, length)

    def _turned(self, a: float, b: float) -> tuple[float, float]:
        """From (x, y) to (across the lanes, along the levels), or back."""
        return (a, b) if self.hangs else (b, a)

    def _nearest(self, batch: Any, lanes: int) -> tuple[Any, dict[int, float]]:
        """Priorities that put first the nearest nodes that the query met, and their distances."""
        sizes, parent = self._view.sizes, self._view.parent
        fits = np.count_nonzero(sizes == 1) <= lanes and self._trail == self.path
        met = np.union1d(self._trail, np.flatnonzero(np.isin(parent, self._trail)))
        priority, distances = sizes / len(sizes) * fits, np.full(len(sizes), np.nan)
        distances[met] = self._view.distances(batch, met)
        for node in self._trail:
            nodes = np.append(np.flatnonzero(parent == node), node)
            priority[nodes[np.argsort(distances[nodes])]] = 1 + 1 / np.arange(1, len(nodes) + 1)
        return priority, dict(zip(met.tolist(), distances[met], strict=True))

    def _show_path(self, query: Query, distances: dict[int, float]) -> None:
        for node, card in self._cards.items():
            card.emphasis = "strong" if node in self._trail else "faint"
            if node in distances:
                card.note = ("" if self.hangs else "at ") + _text.brief(distances[node])
        if query.is_stored:
            card = self._cards[self.path[-1]]
            card.row, card.name, card.note = query.shown, "", "new"

    def draw(self, ax: Axes | None, title: str) -> Axes:
        """Draw the tree, with gaps that stretch or shrink to suit the axes."""
        ax, depth = _style.sheet(ax, (title, self.summary()), self.size), self._depth
        (across, along), (breadth, _) = self._turned(*_style.room(ax)), self._turned(*self.size)
        lane, gap = self._spacing.lane * min(across / breadth, 1.5), self._spacing.gap
        step = min((along - self._tail - depth) / max(self._steps, 1), depth + 1.6 * gap)
        caption = (19 if self._query else 7) * self.hangs

        def put(card: Card, side: float, start: float) -> tuple[float, float]:
            """Draw a card that begins there. Returns where its links begin."""
            _cards.draw(ax, card, *self._turned(side, start + depth / 2), depth)
            return side, start + depth + caption

        ends: list[tuple[float, float]] = []
        for mark in self._marks:
            side, start = (mark.lane + 0.5) * lane, 2 + (mark.level + bool(self._query)) * step
            if mark.hidden:
                source = ends[mark.above]
                start = source[1] + (8 if self.hangs else 14) if side == source[0] else start
                self._link(ax, source, (side, start), False, linestyle=(0, (2, 2)))
                self._stand_in(ax, side, start + 5, f"+{mark.hidden:,}")
                continue
            ends.append(put(self._cards[mark.node], side, start))
            if mark.level:
                self._link(ax, ends[mark.above], (side, start), mark.node in self._trail)
            elif self._query:
                self._link(ax, put(self._query, side, 2), (side, start), True, ls=(0, (0.1, 2)))
        return ax

    def _link(self, ax: Axes, source: Any, end: Any, is_taken: bool, **style: Any) -> None:
        middle = (source[1] + end[1]) / 2
        points = source, (source[0], middle), (end[0], middle), end
        curve = Path([self._turned(*point) for point in points], [Path.MOVETO, *[Path.CURVE4] * 3])
        style |= {"lw": 2, "zorder": 1.5, "gid": "path"} if is_taken else {"lw": 0.9, "zorder": 1}
        style |= {"color": _style.ink(0.8 if is_taken else 0.3), "capstyle": "round"}
        ax.add_patch(PathPatch(curve, fill=False, clip_on=False, **style))

    def _stand_in(self, ax: Axes, across: float, along: float, text: str) -> None:
        style: dict[str, Any] = {
            "size": 7,
            "weight": "normal",
            "ha": "center" if self.hangs else "left",
        }
        style |= {"color": _style.ink(0.7), "gid": "folded"}
        _cards.chip(ax, *self._turned(across, along), text, _style.ink(0.09), **style)

    @property
    def answer(self) -> str:
        card = self._cards[self.path[-1]]
        return card.label or card.name

    def summary(self) -> str:
        """How much of the tree and of the path is drawn, and how to read the cards."""
        text = _text.some_of(len(self._cards), len(self._view.ids), "node", " drawn")
        if skipped := len(self.path) - len(self._trail):
            text += f", without the first {counted(skipped, 'step')}"
        if self._key:
            return f"{text}. Values: {self._key}"
        has_notes = self.hangs and self.path
        return f"{text}. Numbers are distances from the query." if has_notes else text
