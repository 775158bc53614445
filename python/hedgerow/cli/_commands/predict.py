"""``hedgerow predict``."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow.cli._console import goes_to_screen
from hedgerow.cli._model import Model
from hedgerow.cli._options import CLASSES, NUMBERS, Options
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.cli._tables.writer import Columns, beside, check_output, write


def run(options: Options) -> None:
    check_output(options.output, options.model, options.table)
    of_default = "max_error", "coverage", "reasons"
    model = Model(options.model, needs_rows=bool(options.given("unknown", *of_default)))
    if model.task != CLASSES:
        cause = f"is for classes, and {options.model} is a {model.task or 'retrieval'} model"
        options.refuse(cause, "proba", "top", "max_error")
    if model.adapter:
        options.refuse("needs a model that was fitted with --method hedgerow", *of_default)
    if options.unknown:
        model.need("is_unknown", "--unknown")
    with open_table(options, model.expected()) as table:
        model.bind(table)
        places = [model.id_place, *table.named("keep")]
        kept = {n: name for n, name in enumerate(table.names) if options.keep_all}
        kept |= {place: table.names[place] for place in places if place is not None}
        if model.id and model.id_place is not None and model.id_place == table.find(model.id):
            kept[model.id_place] = model.id
        texts = model.id_place, table.find(model.target["name"]) if model.target else None
        needs = model.needs(list(kept), _bytes_a_row(model, options))
        blocks = table.blocks("Predicting", needs, not goes_to_screen(options.output))
        copied = [n for n, place in enumerate(kept) if place not in texts]
        write(options, map(lambda rows: _results(model, rows, kept, options), blocks), copied)  # noqa: C417 (a generator would keep the last block)


def _bytes_a_row(model: Model, options: Options) -> int:
    """About what one row's answers take, on their way to text."""
    answers = getattr(model.estimator, "classes_" if model.task else "example_ids_", ())
    lengths = [len(str(answer)) for answer in answers]
    size = 4 * max(lengths, default=0) * min(1 + (options.top or 0), len(lengths))
    if options.given("proba", "top", "coverage", "max_error"):
        size += 64 * len(lengths) + (4 * sum(lengths) if options.coverage else 0)
    return size + (40 * model.schema.width if options.reasons else 0)


def _results(model: Model, rows: Rows, kept: dict[int, str], options: Options) -> Columns:
    X = model.typed(rows)
    for j, new in model.new_categories(X):
        cells = rows.cells(model.places[j])
        codes = (code for code, text in enumerate(cells.values) if text in new)
        cells.report(codes, "is not among the categories that the model has learned")
    for cells in (rows.cells(model.places[j]) for j in model.emptied(X)):
        cells.warn(f"{cells.locate(0)}: no value in the {len(rows):,} rows from here", "empty", 1)
    ours = beside((), _answers(model, model.inputs(X), options))
    # A row with nothing to go on, such as a note under the table, keeps its place but is empty.
    if (blank := model.blank(X)).any():
        problem = "none of the model's columns has a value, so the prediction is empty"
        rows.source.notice("blank", f"{rows.place(blank.argmax())}: {problem}", int(blank.sum()))
        for name, own in ours.items():
            empty = np.nan if own.dtype.kind == "f" else np.array("", object)
            ours[name] = np.where(blank, empty, own)
    return beside(ours, ((name, rows.cells(n).objects()) for n, name in kept.items())) | ours


def predictions(model: Model, X: Any) -> list[tuple[str, Array]]:
    if model.task is None:
        distances, ids = model.estimator.kneighbors(X, 1)
        return [("prediction", ids[:, 0].astype(object)), ("distance", distances[:, 0])]
    answers = model.estimator.predict(X)  # After calibration, it need not be the likeliest class.
    if model.task == NUMBERS:
        return [("prediction", output) for output in answers.reshape(len(X), -1).T]
    if answers.ndim == 2:
        return [("prediction", _joined(answers.astype(bool), model))]
    return [("prediction", answers.astype(str) if answers.dtype.kind == "f" else answers)]


def _answers(model: Model, X: Any, options: Options) -> Iterator[tuple[str, Array]]:
    estimator, each = model.estimator, np.arange(len(X))
    yield from predictions(model, X)
    if options.given("proba", "top"):
        proba = estimator.predict_proba(X)
    for rank, places in _ranked(proba, options.top) if options.top else ():
        yield f"class {rank}", model.class_names[places]
        yield f"probability {rank}", proba[each, places]
    if options.unknown:
        yield "unknown", estimator.is_unknown(X)
    if options.max_error:
        yield "confident", estimator.is_confident(X, options.max_error)
    if options.coverage and model.task == NUMBERS:
        bounds = estimator.predict_interval(X, options.coverage).reshape(len(X), -1, 2).T
        yield from ((end, own) for n, end in enumerate(("low", "high")) for own in bounds[n])
    elif options.coverage:
        yield "candidates", _joined(estimator.predict_set(X, options.coverage), model)
    if options.reasons:  # Those that spoke most for a class, or moved a number most either way.
        why = estimator.explain(X)
        parts, names = contributions(why), np.array(list(map(str, why.contributions)), object)
        sizes = np.abs(parts) if model.task == NUMBERS else parts
        for rank, places in _ranked(sizes, options.reasons):
            counts = sizes[each, places] > 0
            yield f"reason {rank}", np.where(counts, names[places], "")
            yield f"contribution {rank}", np.where(counts, parts[each, places], np.nan)
    if options.proba:
        yield from zip(model.class_names, proba.T, strict=True)


def _ranked(values: Array, count: int) -> Iterator[tuple[int, Array]]:
    """Each rank from 1, with the column that has it in each row."""
    return enumerate(np.argsort(-values, kind="stable")[:, :count].T, 1)


def contributions(why: Any) -> Any:
    """An array of each row's. Of several outputs, the first counts."""
    return why.contributions.to_numpy()[:: len(why.base) // len(why.answers)]


def _joined(chosen: Array, model: Model) -> Array:
    """Each row's chosen classes in one cell."""
    return np.array([" | ".join(model.class_names[row]) for row in chosen], object)
