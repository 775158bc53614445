"""``hedgerow explain``."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._cases import both_sides, share_of_vote
from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli._answers import answer
from hedgerow.cli._choices import Input, Output, Roles, Task
from hedgerow.cli._console import BadInput, refusing
from hedgerow.cli._model import Binding, Model
from hedgerow.cli._pictures import check_picture, save_picture
from hedgerow.cli._reasons import contributions_of, show_columns, show_voters
from hedgerow.cli._screen import goes_to_screen, show, show_table
from hedgerow.cli._tables.reader import Table, open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.cli._tables.writer import check_output, distinct_names, open_writer
from hedgerow.cli._usage.models import Questions

MOST_COLUMNS_ON_SCREEN = 40


@dataclass
class Reasons:
    """An answer, and the stored examples that weigh most in it."""

    row: str
    values: dict[str, str]
    prediction: str
    ids: list[str]
    labels: list[str]
    weights: Array
    distances: Array
    examples: list[dict[str, str]]
    cases: dict[str, Array]  # the sides, and the totals of the vote, for the default method


def run(
    path: str, table: Input, roles: Roles, output: Output, row: int, top: int, plot: str | None
) -> None:
    if row < 1:
        raise BadInput(f"--row counts from 1, the first row under the header; got {row}")
    check_output(output, path, table.path)
    check_picture(plot, path, table.path, output.path)
    model = Model(path)
    model.need("explain", "explain")
    with open_table(table, model.expected()) as opened:
        binding = model.bind(opened.source, roles)
        rows, X = _find_row(opened, row, binding, model)
        if model.front.blank(X)[0]:
            raise BadInput(f"{rows.place(0)}: none of the model's columns has a value")
    digits = 7 if goes_to_screen(output) else 15
    with refusing(rows.place(0)):
        answers = answer(model, X, Questions())
        why = model.estimator.explain(model.front.inputs(X))
        best = _best(why, top)
    ids, labels = best.pop("id"), best.pop("label")
    columns = sorted((place, j) for j, place in binding.places.items())
    names = {j: model.names[j] if model.names else rows.source.names[place] for place, j in columns}
    reasons = Reasons(
        row=str(row) if binding.id is None else rows.cells(binding.id).values[0],
        values={names[j]: rows.cells(place).values[0] for place, j in columns},
        prediction=_label([v[0] for k, v in answers.items() if k != "distance"], model, digits),
        ids=model.shown_ids(ids),
        labels=[_label(v, model, digits) for v in labels] if model.task else [""] * len(ids),
        weights=best.pop("weight"),
        distances=best.pop("distance"),
        examples=_examples(model, ids, names),
        cases=best,
    )
    target = model.target.get("name", "label")
    if plot:
        _draw(model, X, names, reasons, ids, plot)
    if not goes_to_screen(output):
        _write(reasons, output, target, _sources(why, model, names) if model.is_default else [])
        return
    show(f"Row {row:,}: the prediction is {reasons.prediction}", "bold")
    if model.is_default:
        _show_default(reasons, why, model, names, target)
    else:
        _show(reasons, target)


def _best(explanation: Any, count: int) -> dict[str, Array]:
    """The facts of one row's weightiest examples, by name."""
    if not hasattr(explanation, "cases"):
        top = explanation.top(count)
        facts = {
            "id": top.ids,
            "label": top.labels,
            "weight": top.weights,
            "distance": top.distances,
        }
        used = top.weights[0] > 0
        return {name: used if own is None else own[0][used] for name, own in facts.items()}
    frame = both_sides(explanation.to_frame(count), count)
    last = list(frame).index("cases") + 1
    names = list(frame.columns[2 : last + (1 if frame.columns[last] == "mean" else 2)])
    frame = frame.round({name: 2 for name in names if name.startswith("cases")})
    return {name: frame[name].to_numpy() for name in names}


def _examples(model: Model, ids: Array, names: dict[int, str]) -> list[dict[str, str]]:
    cells = model.front.examples(ids)
    return [{name: cells[j][n] for j, name in names.items()} for n in range(len(ids))]


def _find_row(table: Table, number: int, binding: Binding, model: Model) -> tuple[Rows, Any]:
    count = 0
    for rows in table.blocks("Reading"):
        count += len(rows)
        if count >= number:
            with suppress(BadInput):  # The other rows may tell how its dates and numbers are meant.
                model.read(rows, binding)
            table.source.drop_notices_of_cells()
            rows = rows.take(rows.numbers == number)
            return rows, model.read(rows, binding)
    raise BadInput(f"--row is {number:,}, but {table.source.name} has {counted(count, 'row')}")


def _label(value: object, model: Model, digits: int = 15) -> str:
    if model.task is Task.REGRESSION:
        return " ".join(f"{number:.{digits}g}" for number in np.ravel(np.asarray(value)))
    return str(value[0] if isinstance(value, list) else value)


def _sources(why: Any, model: Model, names: dict[int, str]) -> list[tuple[str, Any]]:
    """What made the answer, as named cells."""
    (base,), (parts,) = contributions_of(why)
    sources = why.sources.iloc[0].drop("answer").to_dict()
    for name in ("vote", "networks"):
        sources[name] = "" if pd.isna(sources[name]) is True else _label(sources[name], model)
    contributions = [(f"contribution of {name}", parts[j]) for j, name in names.items()]
    return [*sources.items(), ("base", base), *contributions]


def _write(reasons: Reasons, output: Output, target: str, more: list[tuple[str, Any]]) -> None:
    """``more`` are last columns, which only the query fills."""

    def texts(*cells: str) -> Array:
        return np.array(cells, dtype=object)

    count = len(reasons.ids)
    ours = ["role", "id", "prediction", "weight", "distance", *reasons.cases]
    theirs = distinct_names(ours, [target, *reasons.values])
    last = distinct_names(ours + theirs, [name for name, _ in more])
    with open_writer(output, ours + theirs + last, theirs[1:]) as write:
        write(
            [
                texts("query", *["example"] * count),
                texts(reasons.row, *reasons.ids),
                texts(*[reasons.prediction] * (count + 1)),
                np.r_[np.nan, reasons.weights],
                np.r_[np.nan, reasons.distances],
                *(
                    np.r_[np.nan, own] if own.dtype.kind == "f" else texts("", *map(str, own))
                    for own in reasons.cases.values()
                ),
                texts("", *reasons.labels),
                *(
                    texts(value, *(example[name] for example in reasons.examples))
                    for name, value in reasons.values.items()
                ),
                *(
                    np.r_[cell, [np.nan] * count]
                    if isinstance(cell, float)
                    else texts(str(cell), *[""] * count)
                    for _, cell in more
                ),
            ]
        )


def _show_default(
    reasons: Reasons, why: Any, model: Model, names: dict[int, str], target: str
) -> None:
    (base,), (parts,) = contributions_of(why)
    ranked = {names[j]: float(parts[j]) for j in sorted(names, key=lambda j: -abs(parts[j]))}
    if not why.sources["corrected"][0]:
        show_columns(base, ranked, reasons.values, model.task is Task.CLASSIFICATION)
        show()
    facts = [
        ["", "this row", *reasons.ids],
        [target, "", *reasons.labels],
        ["weight", "", *map(share_of_vote, reasons.weights)],
    ]
    rows = [reasons.values, *reasons.examples]
    show_voters(why, facts, rows, list(ranked), lambda value: _label(value, model, 4))


def _show(reasons: Reasons, target: str) -> None:
    show("The stored examples that weigh most in it:")
    show()
    columns = list(reasons.values.items())
    show_table(
        ["", "this row", *reasons.ids],
        [
            [target, "", *reasons.labels],
            ["weight", "", *(f"{weight:.0%}" for weight in reasons.weights)],
            ["distance", "", *map(figure, reasons.distances)],
            *(
                [name, value, *(example[name] for example in reasons.examples)]
                for name, value in columns[:MOST_COLUMNS_ON_SCREEN]
            ),
        ],
    )
    if hidden := columns[MOST_COLUMNS_ON_SCREEN:]:
        show(f"and {counted(len(hidden), 'more column')}; -o writes them all")


def _draw(
    model: Model, table: Any, names: dict[int, str], reasons: Reasons, ids: Array, path: str
) -> None:
    from hedgerow import plot

    X = model.front.inputs(table)
    shown = dict(zip(ids.tolist(), reasons.ids, strict=True))
    side = math.isqrt(X.shape[1])
    look: dict[str, Any] = {"image_shape": (side, side)}
    if not (getattr(X, "dtype", None) == np.uint8 and side >= 8 and side**2 == X.shape[1]):
        examples = dict(zip(shown, reasons.examples, strict=True))
        look = {"shown_as": reasons.values, "examples": examples}
    X = model.front.frame(table) if model.is_default else X
    save_picture(plot.explanation(model.estimator, X, n=len(ids), id_names=shown, **look), path)
