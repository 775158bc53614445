"""A query and some examples, lined up for comparison: as images in a row, or as a table."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from hedgerow._cases import share_of_vote
from hedgerow.plot import _cards, _style, _text
from hedgerow.plot._examples import Look

_IMAGE_POINTS = 62
_CAPTION_POINTS = 62
_ROW_POINTS = 21
_TABLE_POINTS = 900
_BAR_POINTS = 44
_GAP = 12
_LONG_TITLE = 20  # characters


@dataclass
class Entry:
    row: Any
    label: str
    name: str
    color: Any
    distance: float | None = None
    weight: float | None = None


def _box(ax: Axes, x: float, y: float, wide: float, tall: float, color: Any, **style: Any) -> None:
    ax.add_patch(Rectangle((x, y - tall / 2), wide, tall, fc=color, lw=0, clip_on=False, **style))


def _weight_bar(ax: Axes, entry: Entry, x: float, y: float, length: float, full: float) -> None:
    if entry.weight is not None:
        _box(ax, x, y, length * entry.weight / full, 6, entry.color, gid="weight")
        share = share_of_vote(entry.weight)
        _text.write(ax, x + length * entry.weight / full + 4, y, share, color=_style.ink())


class Gallery:
    left_out = ""

    def __init__(self, query: Entry, entries: list[Entry], look: Look) -> None:
        self._query, self.entries, self._look = query, entries, look

    def measure(self, room: _style.Size | None) -> _style.Size:
        """Keep what fits in ``room``, and return its size in points."""
        side: float = _IMAGE_POINTS
        if room is not None:
            self.entries = self.entries[: max(int((room[0] - 2 * _GAP) / 62) - 1, 1)]
            across = (room[0] - 2 * _GAP) / (len(self.entries) + 1) - 5 - _GAP
            side = max(min(across, room[1] - _CAPTION_POINTS, 110), 20)
        self._side = side + 5
        self._cards = [
            _cards.Card(entry.row, entry.label, entry.name, entry.color)
            for entry in (self._query, *self.entries)
        ]
        _cards.prepare(self._cards, self._look, side, self._side)
        return len(self._cards) * (self._side + _GAP) + 2 * _GAP, side + _CAPTION_POINTS

    def draw(self, ax: Axes) -> None:
        side, full = self._side, self.entries[0].weight or 1
        _cards.draw(ax, self._cards[0], 1 + side / 2, 4 + side / 2)
        _box(ax, side + 1.5 * _GAP, 4 + side / 2, 0.8, side, _style.ink(0.2))
        for place, (entry, card) in enumerate(zip(self.entries, self._cards[1:], strict=True), 1):
            left = place * (side + _GAP) + 2 * _GAP
            _cards.draw(ax, card, left + side / 2, 4 + side / 2)
            _weight_bar(ax, entry, left, side + 24, side - 28, full)
            top = side + (16 if entry.weight is None else 38)
            lines = entry.name, f"at {_text.brief(entry.distance)}"
            for line, text in enumerate(lines):
                style = {"size": _text.SMALL, "color": _style.ink(0.6)}
                _text.write(
                    ax, left, top + 11 * line, _text.shorten(text, side, _text.SMALL), **style
                )


@dataclass
class _Column:
    """``cells`` has the query's first. ``alike`` marks those that equal it."""

    title: str
    cells: list[str]
    is_numeric: bool = False
    alike: tuple[bool, ...] = ()
    width: float = 0
    pull: str = ""

    def fit(self, widest: float, bold: bool = False) -> "_Column":
        cells = max(_text.width(cell, bold=bold) for cell in (*self.cells, self.pull))
        title = max(_text.width(line, _text.SMALL) for line in self.title_lines)
        self.width = min(max(cells, title), widest)
        return self

    @property
    def title_lines(self) -> list[str]:
        """A long title is broken near its middle, as long names often differ only at the end."""
        cuts = [gap.end() for gap in re.finditer(r"[ _]", self.title.rstrip(" _"))]
        if len(self.title) <= _LONG_TITLE or not cuts:
            return [self.title]
        cut = min(cuts, key=lambda cut: abs(2 * cut - len(self.title)))
        return [self.title[:cut].rstrip(), self.title[cut:]]


class Table:
    """``pulls`` are the contributions of the columns that come first, for a last line."""

    def __init__(
        self, query: Entry, entries: list[Entry], look: Look, pulls: dict[Any, str]
    ) -> None:
        self._query, self.entries, self._look, self._pulls = query, entries, look, pulls
        self.left_out = ""

    def measure(self, room: _style.Size | None) -> _style.Size:
        """Keep what fits in ``room``, and return its size in points."""
        if room is not None:
            self.entries = self.entries[
                : max(int(room[1] / _ROW_POINTS) - 2 - bool(self._pulls), 1)
            ]
        limit = _TABLE_POINTS if room is None else room[0]
        rows = [self._query, *self.entries]
        self._labels = _Column("", [entry.label for entry in rows]).fit(limit / 7, bold=True)
        self._votes = 0 if self.entries[0].weight is None else _BAR_POINTS + 28 + _GAP
        distances = [_text.brief(entry.distance) for entry in self.entries]
        self._columns = [
            _Column("example", [entry.name for entry in rows]).fit(limit / 7),
            _Column("distance", ["", *distances], is_numeric=True).fit(limit / 7),
        ]
        self._first_own = len(self._columns)
        used = self._labels.width + 2 * _GAP + self._votes
        used += sum(column.width + _GAP for column in self._columns) + _GAP
        fields = [self._look.fields(entry.row) for entry in rows]
        # Sparse rows have only their own columns, and the query's say the most.
        order = fields if hasattr(self._query.row, "indptr") else (fields[1], fields[0])
        names = list(dict.fromkeys(name for each in order for name in each))
        known = {name for each in fields for name in each}
        names = list(dict.fromkeys([*filter(known.__contains__, self._pulls), *names]))
        for shown, name in enumerate(names):
            widest = max((limit - used - _GAP) / min(len(names) - shown, 2), 40)
            column = _compared(name, [each.get(name, "") for each in fields])
            column.pull = self._pulls.get(name, "")
            column.fit(widest if len(names) < 4 else min(widest, 240 if shown < 3 else 110))
            if shown and used + column.width + _GAP > limit:
                which = "main" if self._pulls else "first"
                self.left_out = f"; the {which} {shown:,} of {len(names):,} columns"
                break
            self._columns.append(column)
            used += column.width + _GAP
        self._width = used
        return used, (len(rows) + 1 + bool(self._pulls)) * _ROW_POINTS

    def draw(self, ax: Axes) -> None:
        rows = [self._query, *self.entries]
        heights = [(index + 1.5) * _ROW_POINTS for index in range(len(rows))]
        _box(ax, 0, heights[0], self._width, _ROW_POINTS, _style.ink(0.06))
        x = self._labels.width + 2 * _GAP
        for entry, y in zip(rows, heights, strict=True):
            _box(ax, 0, y + _ROW_POINTS / 2, self._width, 0.6, _style.ink(0.14), snap=False)
            if entry.label:
                label = _text.shorten(entry.label, self._labels.width, bold=True)
                _cards.chip(ax, _GAP * 0.7, y, label, entry.color, ha="left")
            _weight_bar(ax, entry, x, y, _BAR_POINTS, self.entries[0].weight or 1)
        head: dict[str, Any] = {"size": _text.SMALL, "color": _style.ink(0.6)}
        if self._votes:
            _text.write(ax, x, 0.6 * _ROW_POINTS, "vote", **head)
        foot = heights[-1] + _ROW_POINTS
        if self._pulls:
            _text.write(ax, _GAP * 0.7, foot, "contribution to the answer", **head)
        x += self._votes
        for place, column in enumerate(self._columns):
            x += _GAP * (place == self._first_own)
            at, align = (x + column.width, "right") if column.is_numeric else (x, "left")
            for above, line in enumerate(reversed(column.title_lines)):
                title = _text.shorten(line, column.width, _text.SMALL)
                _text.write(ax, at, 0.6 * _ROW_POINTS - 9 * above, title, ha=align, **head)
            if column.pull:
                _text.write(ax, at, foot, column.pull, ha=align, color=_style.ink())
            for index, (cell, y) in enumerate(zip(column.cells, heights, strict=True)):
                if index and column.alike and column.alike[index]:
                    shade = _style.tint(rows[index].color, 0.17)
                    _box(ax, x - 4, y, column.width + 8, _ROW_POINTS - 5, shade, gid="alike")
                color = _style.ink(0.62 if place < self._first_own else 0.9)
                _text.write(ax, at, y, _text.shorten(cell, column.width), ha=align, color=color)
            x += column.width + _GAP


def _compared(name: Any, values: list[Any]) -> _Column:
    title = _text.printable(name) if isinstance(name, str) else f"x{name}"
    values = ["" if pd.isna(value) is True else value for value in values]
    cells = [_text.brief(value) for value in values]
    exact = [repr(float(value)) if isinstance(value, float) else str(value) for value in values]
    exact = [text.removesuffix(".0") for text in exact]  # A Series turns integers into floats.
    if len(set(cells)) == 1 < len(set(exact)):
        cells = exact  # Map coordinates, say, which differ only in their later digits.
    is_numeric = any(isinstance(value, Real) for value in values)
    alike = tuple(bool(cell) and cell == cells[0] for cell in cells)
    return _Column(title, cells, is_numeric, alike)
