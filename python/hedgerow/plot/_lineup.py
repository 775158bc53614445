"""A query and some examples, lined up for comparison: as images in a row, or as a table.

The query's card comes first, and ``cases`` has the distance and any weight of each of the others.
"""

import re
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from hedgerow._cases import share_of_vote
from hedgerow.plot import _cards, _style, _text
from hedgerow.plot._cards import Card
from hedgerow.plot._examples import Look, is_sparse
from hedgerow.plot._style import Heading

_IMAGE_POINTS, _CAPTION_POINTS = 67, 57
_ROW_POINTS, _TABLE_POINTS, _BAR_POINTS = 21, 900, 44
_GAP = 12
_LONG_TITLE = 20  # characters
_CAPTION: dict[str, Any] = {"size": _text.SMALL, "ink": 0.6}


def most_examples(ax: Axes, are_images: bool, has_pulls: bool) -> int:
    wide, tall = _style.room(ax)
    cards = (wide - 2 * _GAP) / _IMAGE_POINTS if are_images else tall / _ROW_POINTS - 1 - has_pulls
    return max(int(cards) - 1, 1)


def gallery(ax: Axes | None, heading: Heading, cards: list[Card], cases: Any, look: Look) -> Axes:
    size = len(cards) * (_IMAGE_POINTS + _GAP) + 2 * _GAP, _IMAGE_POINTS + _CAPTION_POINTS
    wide, tall = size if ax is None else _style.room(ax)
    side = max(min((wide - 2 * _GAP) / len(cards) - _GAP, tall - _CAPTION_POINTS, 115), 25)
    _cards.prepare(cards, look, side, side)
    ax, top = _style.sheet(ax, heading, size), side + (38 if "weight" in cases else 24)
    lefts = [place * (side + _GAP) + (2 * _GAP if place else 1) for place in range(len(cards))]
    ax.vlines(side + 1.5 * _GAP, 4, 4 + side, [_style.ink(0.2)], linewidth=0.8)
    for card, left in zip(cards, lefts, strict=True):
        _cards.draw(ax, card, left + side / 2, 4 + side / 2, side)
    for card, left, distance in zip(cards[1:], lefts[1:], cases["distance"], strict=True):
        _style.write(ax, left, top, card.name, side, **_CAPTION)
        _style.write(ax, left, top + 11, f"at {_text.brief(distance)}", side, **_CAPTION)
    _draw_weights(ax, cards, cases, lefts[1:], side + 24, side - 28)
    return ax


def _draw_weights(ax: Axes, cards: list[Card], cases: Any, x: Any, y: Any, full: float) -> None:
    """The weightiest example's bar is ``full`` points long."""
    if "weight" in cases:
        lengths = full * cases["weight"] / (cases["weight"].max() or 1)
        bars = ax.barh(y, lengths, 6, x, color=[card.color for card in cards[1:]], gid="weight")
        labels = list(map(share_of_vote, cases["weight"]))
        ax.bar_label(bars, labels, padding=4, size=_text.SIZE, color=_style.ink(), **_text.LITERAL)


class _Column(NamedTuple):
    title: list[str]  # two lines
    cells: list[str]  # from the query's down
    width: float
    align: str


def table(
    ax: Axes | None, heading: Heading, cards: list[Card], cases: Any, look: Look, pulls: Any
) -> Axes:
    """``pulls`` are contributions by column, which put those first and make a last line."""
    limit = _TABLE_POINTS if ax is None else _style.room(ax)[0]
    labels = min(max(_text.width(card.label, bold=True) for card in cards), limit / 7)
    columns = [
        _column("example", [card.name for card in cards], limit / 7),
        _column("distance", ["", *cases["distance"]], limit / 7),
    ]
    x = labels + 2 * _GAP + ("weight" in cases) * (_BAR_POINTS + 28 + _GAP)
    used = x + sum(column.width + _GAP for column in columns)
    fields = [look.fields(card.row) for card in cards]
    # Sparse rows have only their own columns, and the query's say the most.
    order = fields if is_sparse(cards[0].row) else (fields[1], fields[0])
    known = dict.fromkeys(name for each in order for name in each)
    names = list({**{name: None for name in pulls if name in known}, **known})
    widest = max((limit - used) / min(len(names) or 1, 3) - _GAP, 40)
    for shown, name in enumerate(names):
        column = _column(name, [each.get(name) for each in fields], widest, pulls.get(name, ""))
        if shown and used + column.width + _GAP > limit + 0.01:
            which = f"; the {'main' if pulls else 'first'} {shown:,} of {len(names):,} columns"
            heading = heading[0], heading[1] + which
            break
        columns.append(column)
        used += column.width + _GAP

    ax = _style.sheet(ax, heading, (used, (len(cards) + 1 + bool(pulls)) * _ROW_POINTS))
    ys = [(row + 1.5) * _ROW_POINTS for row in range(len(cards) + 1)]
    ax.barh(ys[0], used, _ROW_POINTS, color=_style.ink(0.06))
    ax.hlines([y - _ROW_POINTS / 2 for y in ys[1:]], 0, used, [_style.ink(0.14)], linewidth=0.6)
    for card, y in zip(cards, ys, strict=False):
        _cards.chip(ax, _GAP * 0.7, y, card.label, card.color, points=labels, ha="left")
    _draw_weights(ax, cards, cases, labels + 2 * _GAP, ys[1:-1], _BAR_POINTS)
    _style.write(ax, labels + 2 * _GAP, 13, "vote" * ("weight" in cases), **_CAPTION)
    _style.write(ax, _GAP * 0.7, ys[-1], "contribution to the answer" * bool(pulls), **_CAPTION)
    for place, (title, cells, width, align) in enumerate(columns):
        edge, ink = x + width * (align == "right"), 0.62 if place < 2 else 0.9
        for line, y in zip(title, (4, 13), strict=True):
            _style.write(ax, edge, y, line, width, ha=align, **_CAPTION)
        for cell, y in zip(cells, ys, strict=True):
            _style.write(ax, edge, y, cell, width, ha=align, ink=ink)
        for cell, card, y in zip(cells[1:], cards[1:], ys[1:], strict=False):
            if cell and cell == cells[0]:
                shade = _style.tint(card.color, 0.17)
                ax.barh(y, width + 8, _ROW_POINTS - 5, x - 4, color=shade, gid="alike")
        x += width + _GAP
    return ax


def _column(name: Any, values: list[Any], widest: float, pull: str = "") -> _Column:
    # A long title is broken near its middle, as long names often differ only at the end.
    title = _text.printable(name)
    cuts = [gap.end() for gap in re.finditer(r"[ _](?=[^ _])", title) if len(title) > _LONG_TITLE]
    cut = min(cuts, key=lambda cut: abs(2 * cut - len(title)), default=0)
    lines = [title[:cut].rstrip(), title[cut:]]
    values = ["" if pd.isna(value) is True else value for value in values]
    cells = [_text.brief(value) for value in values]
    exact = [repr(float(value)) if isinstance(value, float) else str(value) for value in values]
    exact = [text.removesuffix(".0") for text in exact]  # A Series turns integers into floats.
    if len(set(cells)) == 1 < len(set(exact)):
        cells = exact  # Map coordinates, say, which differ only in their later digits.
    head = max(_text.width(line, _text.SMALL) for line in lines)
    width = max(head, *map(_text.width, [*cells, pull]))
    align = "right" if any(isinstance(value, Real) for value in values) else "left"
    return _Column(lines, [*cells, pull], min(width, widest), align)
