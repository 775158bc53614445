"""``hedgerow predict``."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow.cli._answers import answer, bytes_a_row, check_questions
from hedgerow.cli._choices import Input, Output, Roles
from hedgerow.cli._console import refusing
from hedgerow.cli._model import Binding, Model
from hedgerow.cli._screen import goes_to_screen
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Rows, Source
from hedgerow.cli._tables.writer import Write, check_output, distinct_names, open_writer
from hedgerow.cli._usage.models import Questions


def run(
    path: str,
    table: Input,
    roles: Roles,
    output: Output,
    questions: Questions,
    keep: Sequence[str],
    keep_all: bool,
) -> None:
    check_output(output, path, table.path)
    model = Model(
        path,
        needs_rows=any(
            (questions.unknown, questions.max_error, questions.coverage, questions.reasons)
        ),
    )
    check_questions(model, questions, path)
    with open_table(table, model.expected()) as opened, ExitStack() as stack:
        source = opened.source
        binding = model.bind(source, roles)
        kept = [] if binding.id is None else [binding.id]
        kept += [source.require(name, "named by --keep") for name in keep]
        kept = list(range(len(source.names)) if keep_all else dict.fromkeys(kept))
        needs = model.needs(binding, kept, bytes_a_row(model, questions))
        write: Write | None = None
        for rows in opened.blocks("Predicting", needs, not goes_to_screen(output)):
            X = model.read(rows, binding)
            _notice_new_categories(model, binding, X, rows)
            with refusing(source.name):
                answers = answer(model, X, questions)
            results = _without_blank_rows(list(answers.values()), model.front.blank(X), rows)
            if write is None:
                theirs, copied = _kept_names(model, source, binding.id, kept, list(answers))
                write = stack.enter_context(open_writer(output, [*theirs, *answers], copied))
            write([*(rows.cells(place).texts() for place in kept), *results])
            del rows, X, answers, results  # before the next block is read


def _kept_names(
    model: Model, source: Source, id_place: int | None, kept: list[int], ours: list[str]
) -> tuple[list[str], list[str]]:
    """The names of the columns copied from the input, and of those that are not ids or labels."""
    names = dict(enumerate(source.names))
    texts = {id_place}
    if model.target:
        texts.add(source.find(model.target["name"]))
    if model.id and id_place is not None and id_place == source.find(model.id):
        names[id_place] = model.id
    theirs = distinct_names(ours, [names[place] for place in kept])
    return theirs, [name for name, place in zip(theirs, kept, strict=True) if place not in texts]


def _notice_new_categories(model: Model, binding: Binding, X: Any, rows: Rows) -> None:
    for j, new in model.front.new_categories(X):
        if new:
            cells = rows.cells(binding.places[j])
            codes = (code for code, text in enumerate(cells.values) if text in new)
            cells.report(codes, "is not among the categories that the model has learned")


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
