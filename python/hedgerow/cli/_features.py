"""Hands the columns of a new table to the library, and says what it made of them."""

from collections.abc import Mapping
from typing import Any

import hedgerow
from hedgerow.cli._choices import Features
from hedgerow.cli._console import BadInput, listed, quoted, say
from hedgerow.cli._tables.rows import Rows, Selection

_KINDS = {
    "date": "dates",
    "duration": "durations",
    "text": "text",
    "vector": "lists of numbers",
    "categor": "categories",
    "": "numbers",
}


def features(
    rows: Rows, roles: Features, target: int, text_model: str | None = None
) -> tuple[Selection, Any]:
    """Every named column but the target, the id and those to ignore, and an encoder for them."""
    source = rows.source
    taken = {source.require(name, "named by --ignore") for name in roles.ignore}
    taken |= {target, source.require(roles.id, "named by --id") if roles.id else target}
    forced = {source.require(name, "named by --category") for name in roles.categories} - taken
    texts = {source.require(name, "named by --text") for name in roles.text}
    if clash := texts & (taken | forced):
        raise BadInput(f"--text and another option both name {quoted(source.names[min(clash)])}")
    nameless = source.unnamed - taken - forced - texts
    if filled := [source.names[n] for n in sorted(nameless) if any(rows.cells(n).values)]:
        say(f"Left out, without a name in the header: {listed(filled)}")
    if not (places := [n for n in range(len(source.names)) if n not in taken | nameless]):
        raise BadInput(f"{source.name} has no column to learn from")
    names = [source.names[place] for place in places]
    for name in names:
        source.find(name)  # Refuses a repeated name.
    categories, text = ([source.names[n] for n in sorted(own)] for own in (forced, texts))
    encoder = hedgerow.TableEncoder(categories=categories, text=text, text_model=text_model)
    return Selection(rows, places, names, as_text=texts), encoder


def say_columns(made: Mapping[Any, str], order: list[str]) -> None:
    groups: dict[str, list[str]] = {}
    for name in filter(made.__contains__, order):
        kind = next(title for word, title in _KINDS.items() if word in made[name].partition(",")[0])
        title = f"Columns of {kind}" + ", not scaled" * ("not scaled" in made[name])
        if made[name].startswith("left out: "):
            title = made[name].replace("left out:", "Left out,")
        groups.setdefault(title, []).append(name)
    for title in sorted(groups, key=lambda title: title.startswith("Left")):
        say(f"{title}: {listed(groups[title])}")
