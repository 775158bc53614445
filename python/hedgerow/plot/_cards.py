"""An example as a small card: a framed thumbnail, or two lines of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import FancyBboxPatch

from hedgerow.plot import _style, _text
from hedgerow.plot._examples import Look
from hedgerow.plot._text import SMALL

TEXT_HEIGHT_POINTS = 27
_PAD = 6
_MOST_VALUES = 24


@dataclass
class Card:
    row: Any
    label: str
    name: str
    color: Any
    note: str = ""
    emphasis: Literal["faint", "plain", "strong"] = "plain"
    content: OffsetImage | str = ""


def prepare(cards: Sequence[Card], look: Look, side: float, widest: float) -> tuple[float, str]:
    """Give each card its thumbnail or text. Returns their width, and any names left off them."""
    if pictured := [card for card in cards if look.is_image(card.row)]:
        images = look.thumbnails([card.row for card in pictured], side - 8)
        for card, image in zip(pictured, images, strict=True):
            card.content = image
    written = [card for card in cards if isinstance(card.content, str)]
    rows = [dict(islice(look.fields(card.row).items(), _MOST_VALUES)) for card in written]
    lines, keys = [_line(row, True) for row in rows], {_key(row) for row in rows}
    # Names that crowd out the values are given once, above the picture.
    is_crowded = len(keys) == 1 and max(map(_text.width, lines)) > widest
    needed = [side]
    for card, row, line in zip(written, rows, lines, strict=True):
        card.content = _line(row, False) if is_crowded else line
        top = _text.width(card.label, bold=True) + _text.width(f"{card.name}  {card.note}", SMALL)
        needed.append(max(top + 9, _text.width(card.content, SMALL)) + 2 * _PAD)
    return min(max(needed), widest), keys.pop() if is_crowded else ""


def _key(row: dict[Any, Any]) -> str:
    """The names of the columns, unless they are only stand-ins for names."""
    names = [name for name in row if isinstance(name, str)]
    made_up = ["text"], [f"x{j}" for j in range(len(row))]
    return ", ".join(names) if len(names) == len(row) and names not in made_up else ""


def _line(row: dict[Any, Any], with_names: bool) -> str:
    form = "{0} {1}" if with_names and _key(row) else "{1}"
    return _text.printable(", ".join(form.format(name, _text.brief(row[name])) for name in row))


def draw(ax: Axes, card: Card, x: float, y: float, wide: float) -> None:
    """Draw the card, centered at (x, y), on a sheet that is ruled in points."""
    is_text, is_faint = isinstance(card.content, str), card.emphasis == "faint"
    tall, color = TEXT_HEIGHT_POINTS if is_text else wide, _style.tint(card.color, 0.45**is_faint)
    fill = _style.tint(card.color, 0.05 if is_faint else 0.13) if is_text else "white"
    line = {"faint": 0.9, "plain": 1.3, "strong": 2.3}[card.emphasis]
    frame = FancyBboxPatch((x - wide / 2, y - tall / 2), wide, tall, "round,pad=0,rounding_size=5")
    frame.set(fc=fill, ec=color, lw=line, zorder=2, clip_on=False, gid=f"card {card.name}")
    ax.add_patch(frame)
    dark, light = (0.62, 0.5) if is_faint else (0.92, 0.68)
    if isinstance(card.content, str):
        room, small = wide - 2 * _PAD, dict[str, Any](size=SMALL, ink=light)
        spare = room - _text.width(card.label, bold=True) - _text.width(f"  {card.note}", SMALL) - 8
        corner = f"{_text.shorten(card.name, max(spare, room / 4), SMALL)}  {card.note}".strip()
        spare = room - _text.width(corner, SMALL) - 8
        _style.write(ax, x - room / 2, y - 5.5, card.label, spare, weight="bold", ink=dark)
        _style.write(ax, x + room / 2, y - 5.5, corner, ha="right", **small)
        _style.write(ax, x - room / 2, y + 5.5, card.content, room, **small)
        return
    card.content.get_children()[0].set_alpha(0.55 if is_faint else 1)
    ax.add_artist(AnnotationBbox(card.content, (x, y), frameon=False, annotation_clip=False))
    chip(ax, x, y + tall / 2 + 2, card.label, color, points=wide - 2, size=7)
    if card.note:
        _style.write(ax, x, y + tall / 2 + 14, card.note, ha="center", size=7, ink=dark)


def chip(ax: Axes, x: float, y: float, text: str, fill: Any, **style: Any) -> None:
    """A label on a patch of its class's color."""
    patch = {"boxstyle": "round,pad=0.28,rounding_size=0.5", "facecolor": fill, "linewidth": 0}
    legible = "black" if np.dot(fill, (0.299, 0.587, 0.114)) > 0.64 else "white"
    style = {"ha": "center", "weight": "bold", "color": legible, **style}
    if text:
        _style.write(ax, x, y, text, bbox=patch, zorder=5, **style)
