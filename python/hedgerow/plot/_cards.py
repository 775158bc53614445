"""An example as a small card: a framed thumbnail, or two lines of text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import FancyBboxPatch

from hedgerow.plot import _style, _text
from hedgerow.plot._examples import Look

THUMBNAIL_POINTS = 34
TEXT_HEIGHT_POINTS = 27
TEXT_WIDTH_POINTS = 168
_PAD = 6


@dataclass
class Card:
    """``size`` is in points, on a sheet that is ruled in points."""

    row: Any
    label: str
    name: str
    color: Any
    distance: float | None = None
    weight: float | None = None
    note: str = ""
    emphasis: Literal["faint", "plain", "strong"] = "plain"
    image: OffsetImage | None = None
    items: list[str] = field(default_factory=list)
    size: _style.Size = (0, 0)

    @property
    def corner_text(self) -> str:
        return "  ".join(filter(None, (self.name, self.note)))


def prepare(cards: Sequence[Card], look: Look, thumbnail: float, widest: float) -> list[str]:
    """Give each card its thumbnail or text, and its size. Returns any names that it left off."""
    pictured = [card for card in cards if look.is_image(card.row)]
    if pictured:
        images = look.thumbnails([card.row for card in pictured], thumbnail - 3)
        for card, image in zip(pictured, images, strict=True):
            card.image, card.size = image, (thumbnail + 5, thumbnail + 5)
    written = [(card, *look.items(card.row)) for card in cards if card.image is None]
    keys = {tuple(names) for _, _, names in written}
    for card, values, names in written:
        card.items = [" ".join(pair) for pair in zip(names, values, strict=False)] or values
    # Names that crowd out the values are given once, above the picture.
    is_crowded = any(_items_width(card) + 2 * _PAD > widest for card, _, _ in written)
    key = list(keys.pop()) if is_crowded and len(keys) == 1 else []
    for card, values, _ in written:
        card.items = values if key else card.items
        top = _text.width(card.label, bold=True) + _text.width(card.corner_text, _text.SMALL)
        card.size = (min(max(top + 9, _items_width(card)) + 2 * _PAD, widest), TEXT_HEIGHT_POINTS)
    return key


def _items_width(card: Card) -> float:
    return _text.width(", ".join(card.items), _text.SMALL)


def draw(ax: Axes, card: Card, x: float, y: float) -> None:
    """Draw the card, centered at (x, y)."""
    wide, tall = card.size
    left, top = x - wide / 2, y - tall / 2
    is_faint = card.emphasis == "faint"
    color = _style.tint(card.color, 0.45 if is_faint else 1)
    fill = "white" if card.image else _style.tint(card.color, 0.05 if is_faint else 0.13)
    line = {"faint": 0.9, "plain": 1.3, "strong": 2.3}[card.emphasis]
    frame = FancyBboxPatch((left, top), wide, tall, "round,pad=0,rounding_size=5", zorder=2)
    frame.set(facecolor=fill, edgecolor=color, linewidth=line, gid=f"card {card.name}")
    ax.add_patch(frame).set_clip_on(False)
    if card.image is None:
        _draw_lines(ax, card, left + _PAD, top)
        return
    card.image.get_children()[0].set_alpha(0.55 if is_faint else 1)
    ax.add_artist(AnnotationBbox(card.image, (x, y), frameon=False, pad=0, annotation_clip=False))
    if card.label:
        chip(ax, x, top + tall + 2, _text.shorten(card.label, wide - 2, 7, True), color, size=7)
    if card.note:
        backing = {"facecolor": _style.paper(), "linewidth": 0, "pad": 0.8}
        style: dict[str, Any] = {"size": 7, "ink": 0.55 if is_faint else 0.9, "bbox": backing}
        _style.write(ax, x, top + tall + 14, card.note, ha="center", **style)


def _draw_lines(ax: Axes, card: Card, left: float, top: float) -> None:
    room = card.size[0] - 2 * _PAD
    dark, light = (0.62, 0.5) if card.emphasis == "faint" else (0.92, 0.68)
    label = _text.shorten(card.label, max(room - 50, 0.55 * room), bold=True)
    if _text.width(card.label, bold=True) + _text.width(card.corner_text, _text.SMALL) + 8 <= room:
        label = card.label
    left_over = room - _text.width(label, bold=True) - 8 - _text.width(card.note, _text.SMALL)
    name = _text.shorten(card.name, left_over - 5 * bool(card.note), _text.SMALL)
    corner = "  ".join(filter(None, (name, card.note)))
    small: dict[str, Any] = {"size": _text.SMALL, "ink": light}
    _style.write(ax, left, top + 8, label, weight="bold", ink=dark)
    _style.write(ax, left + room, top + 8, corner, ha="right", **small)
    _style.write(ax, left, top + 19, _text.listing(card.items, room, _text.SMALL), **small)


def chip(ax: Axes, x: float, y: float, text: str, fill: Any, **style: Any) -> None:
    """A label on a patch of its class's color."""
    patch = {"boxstyle": "round,pad=0.28,rounding_size=0.5", "facecolor": fill, "linewidth": 0}
    style = {"ha": "center", "weight": "bold", "color": _style.legible_on(fill), **style}
    _style.write(ax, x, y, text, bbox=patch, zorder=5, **style)
