"""``hedgerow predict``."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import NotFittedError

from hedgerow._schema.rows import Rows, Source
from hedgerow._types import Array
from hedgerow.cli._choices import Input, Output, Roles, Task
from hedgerow.cli._console import BadInput, refusing
from hedgerow.cli._model import Model
from hedgerow.cli._screen import goes_to_screen
from hedgerow.cli._tables.layout import Needs
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.writer import Write, check_output, distinct_names, open_writer


@dataclass(frozen=True)
class Extras:
    """The columns to write besides the id and the answer."""

    proba: bool
    unknown: bool
    keep: Sequence[str]
    keep_all: bool


def run(path: str, table: Input, roles: Roles, output: Output, extras: Extras) -> None:
    check_output(output, path, table.path)
    model = Model.load(path)
    if extras.proba and model.task is not Task.CLASSIFICATION:
        raise BadInput(f"--proba is for classes, and {path} is a {model.task or 'retrieval'} model")
    if extras.unknown:
        model.need("is_unknown", "--unknown")
    classes = list(map(str, model.estimator.classes_)) if extras.proba else []
    with open_table(table, model.expected()) as opened, ExitStack() as stack:
        source = opened.source
        binding = model.bind(source, roles)
        kept = [] if binding.id is None else [binding.id]
        kept += [source.require(name, "named by --keep") for name in extras.keep]
        kept = list(range(len(source.names)) if extras.keep_all else dict.fromkeys(kept))
        write: Write | None = None
        numeric = binding.preparation.numeric(binding.places).difference(kept)
        cost = _bytes_a_row(model, binding.preparation.width, len(classes))
        for rows in opened.blocks(
            "Predicting", Needs({*binding.places, *kept}, numeric, cost), not goes_to_screen(output)
        ):
            prepared = binding.preparation.apply(rows, binding.places)
            with refusing(source.name):
                proba = (
                    model.estimator.predict_proba(model.rows(prepared.X)) if extras.proba else None
                )
                answers = answer(model, prepared.X, extras.unknown, proba)
            columns = [*answers.values(), *(() if proba is None else proba.T)]
            results = _without_blank_rows(columns, prepared.blank(), rows)
            if write is None:
                ours = [*answers, *distinct_names(list(answers), classes)]
                theirs, copied = _kept_names(model, source, binding.id, kept, ours)
                write = stack.enter_context(open_writer(output, theirs + ours, copied))
            write([*(rows.cells(place).texts() for place in kept), *results])


def _bytes_a_row(model: Model, features: int, numbers: int) -> int:
    """About what one row's features and results take, on their way to text."""
    answers = getattr(model.estimator, "classes_" if model.task else "example_ids_", ())
    return 8 * features + 64 * numbers + 4 * max(map(len, map(str, answers)), default=0)


def _kept_names(
    model: Model, source: Source, id_place: int | None, kept: list[int], ours: list[str]
) -> tuple[list[str], list[str]]:
    """The names of the columns copied from the input, and of those that are not ids or labels."""
    names = dict(enumerate(source.names))
    texts = {id_place}
    if model.notes:
        texts.add(source.find(model.notes.target["name"]))
        if model.notes.id and id_place is not None and id_place == source.find(model.notes.id):
            names[id_place] = model.notes.id
    theirs = distinct_names(ours, [names[place] for place in kept])
    return theirs, [name for name, place in zip(theirs, kept, strict=True) if place not in texts]


def answer(
    model: Model, X: Array, unknown: bool = False, proba: Array | None = None
) -> dict[str, Array]:
    """The columns that answer these rows, by name."""
    rows = model.rows(X)
    if model.task is None:
        distances, ids = model.estimator.kneighbors(rows, 1)
        return {"prediction": ids[:, 0].astype(object), "distance": distances[:, 0]}
    if proba is None or (np.sum(proba == proba.max(axis=1, keepdims=True), axis=1) > 1).any():
        predicted = model.estimator.predict(rows)
    else:  # Without ties, the probabilities spare a second search.
        predicted = model.estimator.classes_[proba.argmax(axis=1)]
    if model.task is Task.CLASSIFICATION:
        columns = {
            "prediction": predicted.astype(str) if predicted.dtype.kind == "f" else predicted
        }
    else:
        outputs = predicted.reshape(len(X), -1).T
        names = distinct_names([], ["prediction"] * len(outputs))
        columns = dict(zip(names, outputs, strict=True))
    if unknown:
        try:
            columns["unknown"] = model.estimator.is_unknown(rows)
        except NotFittedError as error:
            raise BadInput(
                "--unknown needs a model that was calibrated on held-out rows"
            ) from error
    return columns


def _without_blank_rows(columns: list[Array], blank: Array, rows: Rows) -> list[Array]:
    """A row with nothing to go on, such as a note under the table, keeps its place but is empty."""
    if not blank.any():
        return columns
    place = rows.place(int(blank.argmax()))
    message = f"{place}: none of the model's columns has a value, so the prediction is empty"
    rows.source.notice("blank", message, int(blank.sum()))
    return [
        np.where(blank, np.nan, column)
        if column.dtype.kind == "f"
        else np.where(blank, "", column.astype(object))
        for column in columns
    ]
