"""A query and some examples, lined up for comparison: as images in a row, or as a table.

Each keeps the examples that fit in the ``room`` that it is given, and the query's card comes first.
"""

import re
from numbers import Real
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from hedgerow._cases import share_of_vote
from hedgerow.plot import _cards, _style, _text
from hedgerow.plot._cards import Card
from hedgerow.plot._examples import Look

_IMAGE_POINTS = 62
_CAPTION_POINTS = 62
_ROW_POINTS = 21
_TABLE_POINTS = 900
_BAR_POINTS = 44
_GAP = 12
_LONG_TITLE = 20  # characters
_CAPTION: dict[str, Any] = {"size": _text.SMALL, "ink": 0.6}


def _box(ax: Axes, x: float, y: float, wide: float, tall: float, color: Any, **style: Any) -> None:
    ax.add_patch(Rectangle((x, y - tall / 2), wide, tall, fc=color, lw=0, clip_on=False, **style))


def _weight_bar(ax: Axes, card: Card, among: list[Card], x: float, y: float, full: float) -> None:
    """The weightiest card's bar is ``full`` points long."""
    if card.weight is not None:
        length = full * card.weight / (max(other.weight or 0 for other in among) or 1)
        _box(ax, x, y, length, 6, card.color, gid="weight")
        _style.write(ax, x + length + 4, y, share_of_vote(card.weight))


class Gallery:
    left_out = ""

    def __init__(self, cards: list[Card], look: Look, room: _style.Size | None) -> None:
        side: float = _IMAGE_POINTS
        if room is not None:
            cards = cards[: max(int((room[0] - 2 * _GAP) / _IMAGE_POINTS), 2)]
            across = (room[0] - 2 * _GAP) / len(cards) - 5 - _GAP
            side = max(min(across, room[1] - _CAPTION_POINTS, 110), 20)
        self.cards, self._side = cards, side + 5
        _cards.prepare(cards, look, side, self._side)
        self.size = len(cards) * (self._side + _GAP) + 2 * _GAP, side + _CAPTION_POINTS

    def draw(self, ax: Axes) -> None:
        side = self._side
        _cards.draw(ax, self.cards[0], 1 + side / 2, 4 + side / 2)
        _box(ax, side + 1.5 * _GAP, 4 + side / 2, 0.8, side, _style.ink(0.2))
        for place, card in enumerate(self.cards[1:], 1):
            left, top = place * (side + _GAP) + 2 * _GAP, side + (16 if card.weight is None else 38)
            _cards.draw(ax, card, left + side / 2, 4 + side / 2)
            _weight_bar(ax, card, self.cards, left, side + 24, side - 28)
            _style.write(ax, left, top, card.name, side, **_CAPTION)
            _style.write(ax, left, top + 11, f"at {_text.brief(card.distance)}", side, **_CAPTION)


class _Column:
    """``cells`` has the query's first, and ``pull`` goes below them."""

    def __init__(
        self, title: str, cells: list[str], widest: float, align: str = "left", pull: str = ""
    ) -> None:
        self.title, self.cells, self.align, self.pull = [title], cells, align, pull
        # A long title is broken near its middle, as long names often differ only at the end.
        cuts = [gap.end() for gap in re.finditer(r"[ _]", title.rstrip(" _"))]
        if len(title) > _LONG_TITLE and cuts:
            cut = min(cuts, key=lambda cut: abs(2 * cut - len(title)))
            self.title = [title[:cut].rstrip(), title[cut:]]
        head = max(_text.width(line, _text.SMALL) for line in self.title)
        self.width = min(max(head, *map(_text.width, [*cells, pull])), widest)


class Table:
    """``pulls`` are the contributions of the columns that come first, for a last line."""

    def __init__(
        self, cards: list[Card], look: Look, room: _style.Size | None, pulls: dict[Any, str]
    ) -> None:
        if room is not None:
            cards = cards[: max(int(room[1] / _ROW_POINTS) - 1 - bool(pulls), 2)]
        self.cards, self._has_pulls, self.left_out = cards, bool(pulls), ""
        limit = _TABLE_POINTS if room is None else room[0]
        self._labels = min(max(_text.width(card.label, bold=True) for card in cards), limit / 7)
        self._votes = 0 if cards[1].weight is None else _BAR_POINTS + 28 + _GAP
        distances = ["", *(_text.brief(card.distance) for card in cards[1:])]
        self._facts = [
            _Column("example", [card.name for card in cards], limit / 7),
            _Column("distance", distances, limit / 7, "right"),
        ]
        used = self._labels + self._votes + sum(each.width for each in self._facts) + 5 * _GAP
        fields = [look.fields(card.row) for card in cards]
        # Sparse rows have only their own columns, and the query's say the most.
        order = fields if hasattr(cards[0].row, "indptr") else (fields[1], fields[0])
        known = {name for each in fields for name in each}
        first = filter(known.__contains__, pulls)
        names = list(dict.fromkeys([*first, *(name for each in order for name in each)]))
        self._columns: list[_Column] = []
        for shown, name in enumerate(names):
            widest = max((limit - used - _GAP) / min(len(names) - shown, 2), 40)
            widest = widest if len(names) < 4 else min(widest, 240 if shown < 3 else 110)
            values = [each.get(name, "") for each in fields]
            column = _compared(name, values, widest, pulls.get(name, ""))
            if shown and used + column.width + _GAP > limit:
                which = "main" if pulls else "first"
                self.left_out = f"; the {which} {shown:,} of {len(names):,} columns"
                break
            self._columns.append(column)
            used += column.width + _GAP
        self.size = used, (len(cards) + 1 + bool(pulls)) * _ROW_POINTS

    def draw(self, ax: Axes) -> None:
        width, x = self.size[0], self._labels + 2 * _GAP
        _box(ax, 0, _height(0), width, _ROW_POINTS, _style.ink(0.06))
        for row, card in enumerate(self.cards):
            _box(ax, 0, _height(row + 0.5), width, 0.6, _style.ink(0.14), snap=False)
            if card.label:
                label = _text.shorten(card.label, self._labels, bold=True)
                _cards.chip(ax, _GAP * 0.7, _height(row), label, card.color, ha="left")
            _weight_bar(ax, card, self.cards, x, _height(row), _BAR_POINTS)
        if self._votes:
            _style.write(ax, x, _height(-0.9), "vote", **_CAPTION)
        if self._has_pulls:
            foot = _height(len(self.cards))
            _style.write(ax, _GAP * 0.7, foot, "contribution to the answer", **_CAPTION)
        x += self._votes
        for column in self._facts:
            x = _draw_column(ax, column, x, 0.62)
        x += _GAP
        for column in self._columns:
            for row, (cell, card) in enumerate(zip(column.cells, self.cards, strict=True)):
                if row and cell and cell == column.cells[0]:
                    shade = column.width + 8, _ROW_POINTS - 5, _style.tint(card.color, 0.17)
                    _box(ax, x - 4, _height(row), *shade, gid="alike")
            x = _draw_column(ax, column, x, 0.9)


def _height(row: float) -> float:
    return (row + 1.5) * _ROW_POINTS


def _draw_column(ax: Axes, column: _Column, left: float, ink: float) -> float:
    """Returns where the next one begins."""
    width, align = column.width, column.align
    x = left + width if align == "right" else left
    for above, line in enumerate(reversed(column.title)):
        _style.write(ax, x, _height(-0.9) - 9 * above, line, width, ha=align, **_CAPTION)
    if column.pull:
        _style.write(ax, x, _height(len(column.cells)), column.pull, ha=align)
    for row, cell in enumerate(column.cells):
        _style.write(ax, x, _height(row), cell, width, ha=align, ink=ink)
    return left + width + _GAP


def _compared(name: Any, values: list[Any], widest: float, pull: str) -> _Column:
    title = _text.printable(name) if isinstance(name, str) else f"x{name}"
    values = ["" if pd.isna(value) is True else value for value in values]
    cells = [_text.brief(value) for value in values]
    exact = [repr(float(value)) if isinstance(value, float) else str(value) for value in values]
    exact = [text.removesuffix(".0") for text in exact]  # A Series turns integers into floats.
    if len(set(cells)) == 1 < len(set(exact)):
        cells = exact  # Map coordinates, say, which differ only in their later digits.
    is_numeric = any(isinstance(value, Real) for value in values)
    return _Column(title, cells, widest, "right" if is_numeric else "left", pull)
