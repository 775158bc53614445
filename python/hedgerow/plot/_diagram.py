"""A boundary tree as cards joined by curves: thumbnails hang down, and text runs across."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from hedgerow._wording import counted
from hedgerow.plot import _cards, _style, _text
from hedgerow.plot._cards import Card
from hedgerow.plot._examples import Look
from hedgerow.plot._hierarchy import Hierarchy, arrange, unfold
from hedgerow.plot._models import TreeView, each_row

# In points: a lane, the gap between levels, and the room for a stand-in after the last level.
# Then the most lanes and levels on a new figure.
_THUMBNAILS = {
    "lane": _cards.THUMBNAIL_POINTS + 11,
    "gap": 50,
    "tail": 18,
    "lanes": 22,
    "levels": 8,
}
_LINES = {"lane": _cards.TEXT_HEIGHT_POINTS + 6, "gap": 34, "tail": 54, "lanes": 20, "levels": 6}
_NARROWEST_CARD = 96


class Diagram:
    """The part of a tree that fits in ``room``, or on a new figure, and the path of any query."""

    def __init__(
        self,
        view: TreeView,
        look: Look,
        room: _style.Size | None,
        *,
        max_nodes: int | None = None,
        query: Any = None,
        shown_as: Any = None,
        most_lanes: int | None = None,
    ) -> None:
        self.view, self._look = view, look
        self._shape = Hierarchy(view.tree.parent)
        self.path = [] if query is None else view.path(query)
        self.hangs = look.is_image(self._rows([self._shape.root])[0])
        self._spacing = _THUMBNAILS if self.hangs else _LINES
        lanes, levels, widest = self._budget(room, max_nodes)
        lanes = min(lanes, most_lanes or lanes)
        if query is not None:
            levels = max(levels - 1, 2)  # The query takes the first.
        # Of a path too long to draw, the end says the most.
        self._trail = self.path[-levels:]
        priority, distances = self._priority(query, lanes)
        most = max_nodes or lanes * levels
        self._parts = unfold(
            self._shape, priority, lanes=lanes, levels=levels, nodes=most, path=self._trail
        )
        nodes = [part.node for part in self._parts]
        self.cards = {
            node: Card(row, view.label(node), look.name(view.ids.item(node)), view.colors[node])
            for node, row in zip(nodes, self._rows(nodes), strict=True)
        }
        self._query = None
        if query is not None:
            row = each_row(query)[0] if shown_as is None else shown_as
            self._query = Card(row, "query", "", _style.ink(0.8), emphasis="strong")
            for node, card in self.cards.items():
                card.emphasis = "strong" if node in self._trail else "faint"
                card.note = _text.brief(distances[node]) if node in distances else ""
                if card.note and not self.hangs:
                    card.note = f"at {card.note}"
        self._widest = widest

    def show_as_query(self, node: int) -> None:
        """Mark the node as the one that the query has become."""
        if self._query:
            card = self.cards[node]
            card.row, card.name, card.note = self._query.row, "", "new"

    def _rows(self, nodes: list[int]) -> list[Any]:
        pairs = zip(self.view.ids[nodes].tolist(), self.view.rows(nodes), strict=True)
        return [self._look.example(*pair) for pair in pairs]

    def _budget(self, room: _style.Size | None, max_nodes: int | None) -> tuple[int, int, float]:
        """The most lanes and levels, and the widest card."""
        spacing = self._spacing
        if room is None:
            lanes, levels = max_nodes or spacing["lanes"], max_nodes or spacing["levels"]
            return lanes, levels, _cards.TEXT_WIDTH_POINTS
        across, along = room if self.hangs else room[::-1]
        lanes = max(int(across / spacing["lane"]), 1)
        along -= spacing["tail"]
        if self.hangs:
            return lanes, max(int(along / (spacing["lane"] + 32)), 2), _cards.TEXT_WIDTH_POINTS
        levels = max(int(along / (_NARROWEST_CARD + spacing["gap"])), 2)
        return lanes, levels, max(along / levels - spacing["gap"], 40)

    def _priority(self, query: Any, lanes: int) -> tuple[Any, dict[int, float]]:
        """Large subtrees come first, or with a query, the nearest of those that it passed over."""
        shape = self._shape
        if query is None:
            return shape.size, {}
        fits = shape.is_leaf.sum() <= lanes and len(self._trail) == len(self.path)
        priority = shape.size / len(shape.size) * fits
        known: dict[int, float] = {}
        for node in self._trail:
            nodes = np.append(shape.children(node), node)
            distances = self.view.distances(query, nodes)
            known.update(zip(nodes.tolist(), distances, strict=True))
            priority[nodes[np.argsort(distances)]] = 1 + 1 / np.arange(1, len(nodes) + 1)
        return priority, known

    def measure(self) -> _style.Size:
        """Lay the cards out, and return the size that they need, in points."""
        cards = [*self.cards.values(), *filter(None, [self._query])]
        self._key = _cards.prepare(cards, self._look, _cards.THUMBNAIL_POINTS, self._widest)
        self._lanes, self._stand_ins, lanes = arrange(self._parts)
        self._first = int(self._query is not None)
        deepest = max(part.level for part in self._parts)
        last = deepest + self._first
        self._depths = np.zeros(last + 1)
        placed = [(part.level + self._first, self.cards[part.node]) for part in self._parts]
        placed += [(0, self._query)] if self._query else []
        for level, card in placed:
            self._depths[level] = max(self._depths[level], card.size[self.hangs])
        for level, card in placed:
            card.size = card.size if card.image else (self._depths[level], card.size[1])
        self._breadth = lanes * self._spacing["lane"]
        self._below = (20 if self._query else 9) if self.hangs else 0
        has_tail = any(part.folded for part in self._parts if part.level == deepest)
        self._ends = self._below + 4 + has_tail * self._spacing["tail"]
        length = self._depths.sum() + last * self._spacing["gap"] + self._ends
        return (self._breadth, length) if self.hangs else (length, self._breadth)

    def draw(self, ax: Axes) -> None:
        """Draw what `measure` laid out, with gaps that stretch or shrink to suit the axes."""
        room = _style.room(ax)
        _style.rule_in_points(ax, room)
        across, along = room if self.hangs else room[::-1]
        gaps = max(len(self._depths) - 1, 1)
        gap = min((along - self._depths.sum() - self._ends) / gaps, 1.6 * self._spacing["gap"])
        starts = 2 + np.cumsum(self._depths + gap) - self._depths - gap
        stretch = min(across / self._breadth, 1.5)
        margin = (across - stretch * self._breadth) / 2 if self.hangs else 0

        def at(lane: float, level: int, share: float) -> tuple[float, float]:
            breadth = margin + (lane + 0.5) * self._spacing["lane"] * stretch
            depth = starts[level] + share * self._depths[level]
            return (breadth, depth) if self.hangs else (depth, breadth)

        for part in self._parts:
            lane, level = self._lanes[part.node], part.level + self._first
            _cards.draw(ax, self.cards[part.node], *at(lane, level, 0.5))
            source = at(lane, level, 1)
            for child in part.children:
                end = at(self._lanes[child.node], level + 1, 0)
                self._link(ax, source, end, is_taken=child.node in self._trail)
            if part.folded:
                end = (
                    (source[0], source[1] + self._below + 6)
                    if self.hangs
                    else (source[0] + 12, source[1])
                )
                if part.children:
                    end = at(self._stand_ins[part.node], level + 1, 0)
                self._link(ax, source, end, linestyle=(0, (2, 2)))
                hidden = self._shape.size[part.folded_children(self._shape)].sum()
                self._stand_in(ax, end, f"+{hidden:,}")
        if self._query:
            lane = self._lanes[self._parts[0].node]
            _cards.draw(ax, self._query, *at(lane, 0, 0.5))
            self._link(ax, at(lane, 0, 1), at(lane, 1, 0), True, linestyle=(0, (0.1, 2)))

    def _link(self, ax: Axes, source: Any, end: Any, is_taken: bool = False, **style: Any) -> None:
        (x0, y0), (x1, y1) = source, end
        if self.hangs:
            y0 += self._below - 2
            bends = [(x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2)]
        else:
            bends = [((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1)]
        curve = Path([(x0, y0), *bends, end], [Path.MOVETO, *[Path.CURVE4] * 3])
        style |= {"lw": 2, "zorder": 1.5, "gid": "path"} if is_taken else {"lw": 0.9, "zorder": 1}
        color = _style.ink(0.8 if is_taken else 0.3)
        ax.add_patch(
            PathPatch(curve, fill=False, color=color, capstyle="round", clip_on=False, **style)
        )

    def _stand_in(self, ax: Axes, at: tuple[float, float], text: str) -> None:
        x, y = (at[0], at[1] + 6) if self.hangs else (at[0] + 3, at[1])
        style = {"size": 7, "weight": "normal", "ha": "center" if self.hangs else "left"}
        _cards.chip(ax, x, y, text, _style.ink(0.09), color=_style.ink(0.7), gid="folded", **style)

    def summary(self) -> str:
        """How much of the tree and of the path is drawn, and how to read the cards."""
        total, skipped = len(self._shape.size), len(self.path) - len(self._trail)
        text = counted(total, "node")
        if len(self.cards) < total:
            text = f"{len(self.cards):,} of {text} drawn"
        if skipped:
            text += f", without the first {counted(skipped, 'step')}"
        if self._key:
            return f"{text}. Values: {', '.join(self._key)}"
        has_notes = self.hangs and any(card.note for card in self.cards.values())
        return f"{text}. Numbers are distances from the query." if has_notes else text
