"""``hedgerow explain``. Its table of cases has a line for the row, and one for each example."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._cases import main_cases, share_of_vote
from hedgerow._wording import counted, figure
from hedgerow.cli._commands.predict import contributions, predictions
from hedgerow.cli._console import BadInput, goes_to_screen, refusing, show
from hedgerow.cli._destination import check_picture, save_picture
from hedgerow.cli._model import Model
from hedgerow.cli._options import NUMBERS, Options
from hedgerow.cli._reasons import show_examples, show_reasons
from hedgerow.cli._tables.reader import Table, open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.cli._tables.writer import Columns, beside, check_output, write


def run(options: Options) -> None:
    check_output(options.output, options.model, options.table)
    check_picture(options.plot, options.model, options.table, options.output)
    model, on_screen = Model(options.model), goes_to_screen(options.output)
    model.need("explain", "explain")
    with open_table(options, model.expected()) as table:
        model.bind(table)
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
        cases = _cases(why := model.estimator.explain(X), options.top, model)
    ids = cases.pop("id")
    labels = ["", *(spell(x) if model.task else "" for x in cases.pop("label"))]
    # By name, in the table's order: each column's place in the model, and its cells.
    examples, order = model.examples(ids), sorted(model.places, key=model.places.__getitem__)
    unstored = set(model.encoder.unused if model.adapter else ())
    order = [j for j in order if j not in unstored]
    places = {model.names[j] if model.names else table.names[model.places[j]]: j for j in order}
    cells = {x: [*row.cells(model.places[j]).values, *examples[j]] for x, j in places.items()}
    parts = {} if model.adapter else {x: contributions(why)[0, j].item() for x, j in places.items()}
    target, shown_ids = model.target.get("name", "label"), model.shown_ids(ids)
    if options.plot:
        _draw(model, typed, dict(zip(ids.tolist(), shown_ids, strict=True)), cells, options.plot)
    if on_screen:
        show(f"Row {options.row:,}: the prediction is {answer}", bold=True)
        weights = ["", *map(share_of_vote, cases["weight"])]
        facts = [("", ["this row", *shown_ids]), (target, labels), ("weight", weights)]
        if model.adapter:
            show("The stored examples that weigh most in it:")
            show_examples([*facts, ("distance", ["", *map(figure, cases["distance"])])], cells)
        else:
            show_reasons(why, facts, cells, parts, lambda value: spell(value, 4))
        return
    own_id = str(options.row) if model.id_place is None else row.cells(model.id_place).values[0]
    columns: Columns = {"role": ["query", *["example"] * len(ids)], "id": [own_id, *shown_ids]}
    columns["prediction"] = [answer] * len(labels)
    for name, own in cases.items():
        columns[name] = np.r_[np.nan, own] if own.dtype.kind == "f" else ["", *map(spell, own)]
    copied = range(len(columns) + 1, len(columns) + 1 + len(cells))
    columns |= beside(columns, [(target, labels), *cells.items()])
    if not model.adapter:  # Only the query fills the last columns.
        last = why.sources.iloc[0].drop("answer").to_dict() | {"base": float(why.base[0])}
        for name in ("vote", "networks"):
            last[name] = "" if pd.isna(last[name]) is True else spell(last[name])
        for name, cell in [*last.items(), *((f"contribution of {x}", parts[x]) for x in parts)]:
            below = [np.nan if isinstance(cell, float) else ""] * len(ids)
            columns |= beside(columns, [(name, pd.Series([cell, *below]).to_numpy())])
    write(options, [columns], copied)


def _find_row(table: Table, number: int, model: Model) -> Rows:
    for rows in table.blocks("Reading"):
        if (count := int(rows.numbers[-1])) >= number:
            with suppress(ValueError):  # The other rows may tell how its dates and numbers read.
                model.typed(rows)
            table.drop_notices_of_cells()
            return rows.take(rows.numbers == number)
    raise BadInput(f"--row is {number:,}, but {table.name} has {counted(count, 'row')}")


def _cases(why: Any, count: int, model: Model) -> Columns:
    """The facts of one row's weightiest examples, by name."""
    cases = main_cases(why, count)
    if model.adapter:
        return cases
    names, last = list(cases), list(cases).index("cases") + 1
    names = ["weight", "distance", *names[2 : last + (1 if names[last] == "mean" else 2)]]
    return {x: cases[x].round(2) if x.startswith("cases") else cases[x] for x in names}


def _draw(model: Model, typed: Any, ids: dict[Any, str], cells: Columns, path: str) -> None:
    from hedgerow import plot

    X, side = model.inputs(typed) if model.adapter else model.frame(typed), math.isqrt(len(cells))
    query, *examples = pd.DataFrame(cells, dtype=object).to_dict("records")
    look: Columns = {"shown_as": query, "examples": dict(zip(ids, examples, strict=True))}
    if model.adapter and getattr(X, "dtype", None) == np.uint8 and side**2 == X.shape[1] >= 64:
        look = {"image_shape": (side, side)}
    save_picture(plot.explanation(model.estimator, X, n=len(ids), id_names=ids, **look), path)
