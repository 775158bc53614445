"""The default model's reasons for one answer, for a person at a terminal."""

import shutil
import textwrap
from typing import Any

import numpy as np

from hedgerow._cases import signed
from hedgerow._types import Floats
from hedgerow._wording import counted, figure
from hedgerow.cli._screen import show, show_table

_MOST_COLUMNS, _BAR = 8, 12
_LONGEST_CELL, _WRAPPED, _PADDING = 120, 24, 3


def contributions_of(why: Any) -> tuple[Floats, Floats]:
    """The base and the contributions of each row. Of several outputs, the first counts."""
    outputs = len(why.base) // len(why.answers)
    return why.base[::outputs], why.contributions.to_numpy()[::outputs]


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def show_columns(
    base: float, parts: dict[str, float], cells: dict[str, str], is_share: bool
) -> None:
    """``parts`` has the largest first."""
    ends = (f"{x:.1%}" if is_share else figure(x) for x in (base, base + sum(parts.values())))
    subject = "Its probability" if is_share else "It"
    show("{} is {} for the usual row, and these columns take it to {}:".format(subject, *ends))
    show()
    names = [name for name, part in parts.items() if part][:_MOST_COLUMNS]
    lines = [(name, _cut(cells[name]), parts[name]) for name in names]
    if others := [part for name, part in parts.items() if name not in names]:
        lines.append((counted(len(others), "other column"), "", sum(others)))
    step = max(abs(part) for _, _, part in lines) / _BAR or 1
    show_table(
        ["column", "this row", "points" if is_share else "adds", ""],
        [
            [name, cell, signed(part, is_share), "+-"[part < 0] * round(abs(part) / step)]
            for name, cell, part in lines
        ],
    )


def show_voters(
    why: Any, facts: list[list[str]], rows: list[dict[str, str]], names: list[str], spell: Any
) -> None:
    """Each of the ``facts`` is a title and a cell for each of the ``rows``, the asked one first."""
    sources, totals = why.sources.iloc[0], why.to_frame(1).iloc[0]
    if sources["corrected"]:
        show("This correction gave the answer:")
    else:
        text = f"{counted(len(why.voters(0)), 'stored row')} voted"
        if "side" in totals and np.ndim(why.answers[0]) == 0:
            share = totals["cases_for"] / totals["cases"]
            text += (
                f", with {share:.0%} of their weight for this answer and {1 - share:.0%} against"
            )
        if sources["networks_weight"]:
            text += f". Their vote gives {spell(sources['vote'])} and has "
            text += f"{sources['vote_weight']:.0%} of the say. The networks give "
            text += f"{spell(sources['networks'])} and have {sources['networks_weight']:.0%}"
        show(f"{text}. The weightiest voters:")
    show()
    room = shutil.get_terminal_size().columns
    room -= sum(max(map(len, [title, *own])) + _PADDING for title, *own in facts)
    shown: list[str] = []
    for name in names:
        # A title is broken between its words, and so is a long cell.
        words = textwrap.wrap(name, _BAR, break_long_words=False)
        room -= (
            min(max(map(len, [*words, *(row[name] for row in rows)]), default=0), _WRAPPED)
            + _PADDING
        )
        if shown and room < 0:
            break
        shown.append(name)
    lines = zip(
        *(own for _, *own in facts),
        *([_cut(row[name]) for row in rows] for name in shown),
        strict=True,
    )
    show_table([*(own[0] for own in facts), *shown], lines)
    if hidden := len(names) - len(shown):
        show(f"and {counted(hidden, 'more column')}; -o writes them all")
