"""The reasons for one answer, for a person at a terminal."""

import shutil
import textwrap
from typing import Any

import numpy as np

from hedgerow._cases import signed
from hedgerow._wording import counted, figure
from hedgerow.cli._console import show, show_table

# Each column has a title, a cell for the row, and one for each example.
Facts = list[tuple[str, list[str]]]
Cells = dict[str, list[str]]
_MOST_COLUMNS, _MOST_LINES, _BAR, _LONGEST_CELL, _WRAPPED, _PADDING = 8, 40, 12, 120, 24, 3


def show_reasons(why: Any, facts: Facts, cells: Cells, parts: dict[Any, float], spell: Any) -> None:
    """The columns that mattered to the default model, and then its voters."""
    sources, totals = why.sources.iloc[0], why.to_frame(1).iloc[0]
    parts = dict(sorted(parts.items(), key=lambda item: -abs(item[1])))
    text = "This correction gave the answer:"
    if not sources["corrected"]:
        _show_columns(why.base[0], parts, cells, is_share="probability" in sources)
        text = f"{counted(len(why.voters(0)), 'stored row')} voted"
        if "probability" in sources and np.ndim(why.answers[0]) == 0:
            pro = totals["cases_for"] / totals["cases"]
            text += f", with {pro:.0%} of their weight for this answer and {1 - pro:.0%} against"
        if sources["networks_weight"]:
            text += f". Their vote gives {spell(sources['vote'])} and has "
            text += f"{sources['vote_weight']:.0%} of the say. The networks give "
            text += f"{spell(sources['networks'])} and have {sources['networks_weight']:.0%}"
        text += ". The weightiest voters:"
    show(text)
    _show_cases(facts, {name: cells[name] for name in parts})


def _show_columns(base: float, parts: dict[str, float], cells: Cells, is_share: bool) -> None:
    ends = (f"{x:.1%}" if is_share else figure(x) for x in (base, base + sum(parts.values())))
    subject = "Its probability" if is_share else "It"
    show("{} is {} for the usual row, and these columns take it to {}:".format(subject, *ends))
    names = [name for name, part in parts.items() if part][:_MOST_COLUMNS]
    lines = [(name, _cut(cells[name][0]), parts[name]) for name in names]
    if others := [part for name, part in parts.items() if name not in names]:
        lines.append((counted(len(others), "other column"), "", sum(others)))
    step = max(abs(part) for _, _, part in lines) / _BAR or 1
    bars = [(*line, signed(x, is_share), "+-"[x < 0] * round(abs(x) / step)) for *line, x in lines]
    show_table(["column", "this row", "points" if is_share else "adds", ""], bars)


def show_examples(facts: Facts, cells: Cells) -> None:
    """A line for each fact and column, as a published method does not say which ones mattered."""
    header, *lines = ([title, *map(_cut, own)] for title, own in [*facts, *cells.items()])
    show_table(header, lines[: len(facts) - 1 + _MOST_LINES])
    _show_hidden(len(cells) - _MOST_LINES)


def _show_cases(facts: Facts, cells: Cells) -> None:
    """A line for the row and for each example, with the ``facts`` and the ``cells`` that fit."""
    columns, room = list(facts), shutil.get_terminal_size().columns
    room -= sum(max(map(len, [title, *own])) + _PADDING for title, own in facts)
    for name, own in cells.items():
        # A title is broken between its words, and so is a long cell.
        words = textwrap.wrap(name, _BAR, break_long_words=False)
        room -= min(max(map(len, [*words, *own])), _WRAPPED) + _PADDING
        if room < 0 and len(columns) > len(facts):
            break
        columns.append((name, list(map(_cut, own))))
    show_table([title for title, _ in columns], zip(*(own for _, own in columns), strict=True))
    _show_hidden(len(facts) + len(cells) - len(columns))


def _show_hidden(count: int) -> None:
    if count > 0:
        show(f"and {counted(count, 'more column')}; explain -o writes them all")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."
