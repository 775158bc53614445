"""``hedgerow explain``."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click
import numpy as np
import pandas as pd

from hedgerow._cases import both_sides, share_of_vote, signed
from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli._commands.predict import contributions, predictions
from hedgerow.cli._console import BadInput, goes_to_screen, refusing, show, show_table
from hedgerow.cli._destination import check_picture, save_picture
from hedgerow.cli._model import Model
from hedgerow.cli._options import (
    COUNT,
    MODEL,
    NUMBERS,
    OUTPUT,
    PLOT,
    READING,
    ROLES,
    Options,
    option,
)
from hedgerow.cli._tables.reader import Table, open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.cli._tables.writer import Columns, beside, check_output, write

_ROW = option("--row N", "1 is the first row under the header.", COUNT, required=True)
_TOP = option("--top N", "Examples to show: 5.", click.IntRange(1, 1000), default=5)
OPTIONS = {"Options": [MODEL, _ROW, _TOP, PLOT, *OUTPUT, *ROLES], **READING}
EXAMPLES = ["plants.model new.csv --row 3", "plants.model new.csv --row 3 --plot why.png"]
_MOST_COLUMNS, _BAR, _LONGEST_CELL, _WRAPPED, _PADDING = 8, 12, 120, 24, 3


def run(options: Options) -> None:
    check_output(options.output, options.model, options.table)
    check_picture(options.plot, options.model, options.table, options.output)
    model, on_screen = Model(options.model), goes_to_screen(options.output)
    model.need("explain", "explain")
    with open_table(options, model.expected()) as table:
        model.bind(table, options)
        row = _find_row(table, options.row, model)
        if model.blank(typed := model.typed(row))[0]:
            raise BadInput(f"{row.place(0)}: none of the model's columns has a value")

    def spell(value: Any, digits: int = 7 if on_screen else 15) -> str:
        if model.task == NUMBERS:
            return " ".join(f"{number:.{digits}g}" for number in np.ravel(value))
        return str(value[0] if isinstance(value, list) else value)

    with refusing(row.place(0)):
        X = model.inputs(typed)
        answer = spell([own[0] for name, own in predictions(model, X) if name == "prediction"])
        why = model.estimator.explain(X)
        cases = _cases(why, options.top, model)
    ids, labels = cases.pop("id"), [spell(x) if model.task else "" for x in cases.pop("label")]
    # By name: the column's place in the model, and its cells in the row and in each example.
    examples, order = model.examples(ids), sorted(model.places, key=model.places.__getitem__)
    places = {model.names[j] if model.names else table.names[model.places[j]]: j for j in order}
    cells = {x: [*row.cells(model.places[j]).values, *examples[j]] for x, j in places.items()}
    base, parts = 0.0, {}
    if not model.scaler:
        (base,), (found,) = contributions(why)
        parts = {name: float(found[j]) for name, j in places.items()}
    target, shown_ids = model.target.get("name", "label"), model.shown_ids(ids)
    if options.plot:
        _draw(model, typed, dict(zip(ids.tolist(), shown_ids, strict=True)), cells, options.plot)
    if on_screen:
        show(f"Row {options.row:,}: the prediction is {answer}", bold=True)
        facts = [("", ["this row", *shown_ids]), (target, ["", *labels])]
        facts += [("weight", ["", *map(share_of_vote, cases["weight"])])]
        if model.scaler:
            show("The stored examples that weigh most in it:")
            show_cases([*facts, ("distance", ["", *map(figure, cases["distance"])])], cells)
        else:
            show_reasons(why, facts, cells, parts, lambda value: spell(value, 4))
        return
    own_id = str(options.row) if model.id_place is None else row.cells(model.id_place).values[0]
    columns: Columns = {"role": ["query", *["example"] * len(ids)], "id": [own_id, *shown_ids]}
    columns["prediction"] = [answer] * (len(ids) + 1)
    for name, own in cases.items():
        columns[name] = np.r_[np.nan, own] if own.dtype.kind == "f" else ["", *own]
    copied = range(len(columns) + 1, len(columns) + 1 + len(cells))
    columns |= beside(columns, [(target, ["", *labels]), *cells.items()])
    if not model.scaler:  # Only the query fills the last columns.
        last = why.sources.iloc[0].drop("answer").to_dict()
        last |= {
            x: "" if pd.isna(last[x]) is True else spell(last[x]) for x in ("vote", "networks")
        }
        last |= {"base": base} | {f"contribution of {name}": x for name, x in parts.items()}
        columns |= beside(columns, ((name, _on_top(x, len(ids))) for name, x in last.items()))
    write(options, [columns], copied)


def _on_top(cell: object, count: int) -> Any:
    return np.r_[cell, [np.nan] * count] if isinstance(cell, float) else [cell, *[""] * count]


def _find_row(table: Table, number: int, model: Model) -> Rows:
    for rows in table.blocks("Reading"):
        if (count := int(rows.numbers[-1])) >= number:
            with suppress(BadInput):  # The other rows may tell how its dates and numbers are meant.
                model.typed(rows)
            table.drop_notices_of_cells()
            return rows.take(rows.numbers == number)
    raise BadInput(f"--row is {number:,}, but {table.name} has {counted(count, 'row')}")


def _cases(why: Any, count: int, model: Model) -> dict[str, Array]:
    """The facts of one row's weightiest examples, by name."""
    if model.scaler:
        top = why.top(count)
        used, labels = top.weights[0] > 0, top.ids if top.labels is None else top.labels
        facts = {"id": top.ids, "label": labels, "weight": top.weights, "distance": top.distances}
        return {name: own[0][used] for name, own in facts.items()}
    frame = both_sides(why.to_frame(count), count)
    frame = frame.round(dict.fromkeys(("cases", "cases_for", "cases_against"), 2))
    totals = (
        ["mean"]
        if list(frame)[list(frame).index("cases") + 1] == "mean"
        else ["cases_for", "cases_against"]
    )
    names = [
        "id",
        "label",
        "weight",
        "distance",
        *["side"] * (model.task != NUMBERS),
        "cases",
        *totals,
    ]
    return {name: frame[name].to_numpy() for name in names}


def show_reasons(
    why: Any,
    facts: list[tuple[str, list[str]]],
    cells: dict[str, list[str]],
    parts: dict[str, float],
    spell: Any = str,
) -> None:
    """The columns that mattered to the default model, and then its voters, as in `show_cases`."""
    sources, totals = why.sources.iloc[0], why.to_frame(1).iloc[0]
    parts = dict(sorted(parts.items(), key=lambda item: -abs(item[1])))
    text = "This correction gave the answer:"
    if not sources["corrected"]:
        _show_columns(why.base[0], parts, cells, is_share="probability" in sources)
        text = f"{counted(len(why.voters(0)), 'stored row')} voted"
        if "probability" in sources and np.ndim(why.answers[0]) == 0:
            share = totals["cases_for"] / totals["cases"]
            text += (
                f", with {share:.0%} of their weight for this answer and {1 - share:.0%} against"
            )
        if sources["networks_weight"]:
            text += f". Their vote gives {spell(sources['vote'])} and has "
            text += f"{sources['vote_weight']:.0%} of the say. The networks give "
            text += f"{spell(sources['networks'])} and have {sources['networks_weight']:.0%}"
        text += ". The weightiest voters:"
    show(text)
    show_cases(facts, {name: cells[name] for name in parts})


def _show_columns(
    base: float, parts: dict[str, float], cells: dict[str, list[str]], is_share: bool
) -> None:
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


def show_cases(facts: Sequence[tuple[str, list[str]]], cells: dict[str, list[str]]) -> None:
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
    if hidden := len(facts) + len(cells) - len(columns):
        show(f"and {counted(hidden, 'more column')}; -o writes them all")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def _draw(
    model: Model, typed: Any, ids: dict[Any, str], cells: dict[str, list[str]], path: str
) -> None:
    from hedgerow import plot

    X = model.inputs(typed) if model.scaler else model.frame(typed)
    side = math.isqrt(typed.shape[1])
    look: dict[str, Any] = {"image_shape": (side, side)}
    if not (
        model.scaler
        and getattr(X, "dtype", None) == np.uint8
        and side >= 8
        and side**2 == X.shape[1]
    ):
        query, *examples = pd.DataFrame(cells, dtype=object).to_dict("records")
        look = {"shown_as": query, "examples": dict(zip(ids, examples, strict=True))}
    save_picture(plot.explanation(model.estimator, X, n=len(ids), id_names=ids, **look), path)
