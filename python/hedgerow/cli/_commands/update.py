"""``hedgerow update``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli import _targets as targets
from hedgerow.cli._console import BadInput, listed, say
from hedgerow.cli._model import STORED_ROW, Model, changing
from hedgerow.cli._options import CLASSES, NUMBERS, Options
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Cells, Rows
from hedgerow.tables.reading.columns import Column
from hedgerow.tables.reading.text import TRUTHS


def run(options: Options) -> None:
    with changing(options) as model:
        model.need("partial_fit", "update")
        estimator, task = model.estimator, model.task
        names = options.target or ([model.target["name"]] if model.target else [])
        if task and not names:
            raise BadInput("the model was saved from Python, so name its target with --target")
        if task != NUMBERS and len(names) > bool(task):
            raise BadInput(f"this model takes {'one' if task else 'no'} --target: {listed(names)}")
        known = set(model.class_names)
        corrections = len(getattr(estimator, "correction_ids_", ()))
        count, loss = _learn_table(model, options, names)
        said = {NUMBERS: f"RMSE was {figure(loss**0.5)}", CLASSES: f"error on them was {loss:.1%}"}
        before = f" Before learning them, its {said[task]}." if task else ""
        say(f"The model learned {counted(count, 'row')}.{before}")
        if (corrected := len(getattr(estimator, "correction_ids_", ())) - corrections) > 0:
            say(f"Corrected the label of {counted(corrected, 'row')}.")
        if new := [x for x in map(str, getattr(estimator, "classes_", ())) if x not in known]:
            say(f"New classes: {listed(new)}")


def _learn_table(model: Model, options: Options, names: Sequence[str]) -> tuple[int, float]:
    """Returns the count of rows, and their mean loss from just before learning."""
    count, loss, rng = 0, 0.0, np.random.default_rng(options.seed) if options.shuffle else None
    with open_table(options, model.expected(*names[:1])) as table:
        places = [table.require(name, "the target; --target names another") for name in names]
        model.bind(table, places)
        first = _first_new_id(model, options.id)
        if model.id and model.id_place is None:
            table.require(model.id, "the model's ids; --id names another")
        group = table.find(model.notes["group"]) if "group" in model.notes else None
        for block in table.blocks("Learning", model.needs([model.id_place, group, *places], 4096)):
            if len(rows := targets.with_target(block, places, model.task)):
                loss += _learn(model, rows, places, _ids(model, rows, first), rng)
                count += len(rows)
            if model.notes:
                model.notes["rows_read"] = first + int(block.numbers[-1])
        if not count:
            raise BadInput(f"{table.name}: column {listed(names)} has no values to learn")
    return count, loss / count


def _first_new_id(model: Model, id_name: str | None) -> int:
    stored = model.estimator.example_ids_
    if model.first_id and id_name and id_name != STORED_ROW:
        raise BadInput("this model was fitted without --id, so it numbers its rows itself")
    if stored.dtype.kind in "iu":
        seen = model.notes.get("rows_read", model.estimator.n_samples_seen_)
        return max(int(seen), int(stored.max(initial=-1)) + 1)
    if model.id_place is None and not model.id:
        raise BadInput("this model's examples have names, so name their column with --id")
    return 0


def _ids(model: Model, rows: Rows, first: int) -> Array:
    ids: Array = rows.numbers - 1 + first
    if model.id_place is None:
        return ids
    cells = rows.cells(model.id_place)
    if model.id or model.estimator.example_ids_.dtype.kind not in "iu":
        return targets.read_ids(cells, unique=False)  # A row may come again, with another label.
    # Rows that were added to the file from `suspects` have no number, and are new.
    is_given = (cells.objects() != "") | (cells.name != STORED_ROW)
    given = rows.take(is_given).cells(cells.column)
    ids[is_given] = _numbers(given, ids.dtype, "ids") - model.first_id
    return ids


def _learn(model: Model, rows: Rows, places: Sequence[int], ids: Array, rng: Any) -> float:
    """Returns the count of wrong answers, or the squared error, from just before learning."""
    estimator, table, correct = model.estimator, model.typed(rows), rows.source.options.correct
    X, y, loss = model.inputs(table), np.zeros(len(rows)), 0.0
    if model.task == CLASSES:
        y = _labels(rows.cells(places[0]), estimator.classes_)
        if (answers := estimator.predict(X)).ndim > 1:
            raise BadInput("update does not work with a model of several tags a row")
        loss = np.sum(answers != y)
    elif model.task == NUMBERS:
        unit, mark = (model.target.get(key, "") for key in ("unit", "mark"))
        form = Column("number", unit=unit, mark=mark)
        y = np.column_stack([targets.read_numbers(rows.cells(n), form)[0] for n in places])
        if (answers := estimator.predict(X)).size != y.size:
            outputs = counted(answers.size // len(y), "output")
            raise BadInput(f"this model has {outputs}: give --target once for each")
        y = y.reshape(answers.shape)
        loss = np.sum((answers - y) ** 2)
    # The published methods take any row as the last word on its equals.
    learn = estimator.correct if correct and not model.adapter else estimator.partial_fit
    extra = {"ids": ids}
    if "group" in model.notes and not correct:
        extra["groups"] = targets.read_groups(rows, model.notes["group"])
    keys = pd.util.hash_pandas_object(pd.DataFrame(X), index=False) if model.adapter else ids
    for part in _turns(keys, rng, apart=not model.adapter):
        given = {name: values[part] for name, values in extra.items()}
        some = table.take(part)  # A model that `fit` made keeps the cells of its examples.
        learn(some if model.notes else model.inputs(some), y[part] if model.task else None, **given)
    return float(loss)


def _turns(keys: Any, rng: np.random.Generator | None, apart: bool) -> list[Array]:
    """The rows in a random order, as tables are often sorted by class, which makes poor trees.

    Rows with equal keys keep their order, so that the last label stays. They may go `apart`.
    """
    order = np.arange(len(keys)) if rng is None else rng.permutation(len(keys))
    turns = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    order = order[np.argsort(turns[order], kind="stable")] if rng or apart else order
    return np.split(order, np.flatnonzero(np.diff(turns[order])) + 1) if apart else [order]


def _labels(cells: Cells, classes: Array) -> Array:
    """The labels, of the type that the model's classes have."""
    dtype = np.array(classes.tolist()).dtype if classes.dtype == object else classes.dtype
    if dtype.kind in "biuf":
        return _numbers(cells, dtype if dtype.kind in "bf" else np.dtype(np.int64), "classes")
    targets.notice_doubtful_labels(cells, map(str, classes))
    return cells.objects()


def _numbers(cells: Cells, dtype: np.dtype[np.generic], what: str) -> Array:
    texts = [TRUTHS.get(text.lower(), text) for text in cells.values]
    values = pd.to_numeric(np.array(texts, object), errors="coerce")
    with np.errstate(invalid="ignore"):
        numbers: Array = values.astype(dtype)
    if (differs := numbers != values).any():
        kind = "true or false" if dtype.kind == "b" else "whole numbers"
        raise cells.refuse(differs.argmax(), f"does not fit this model's {what}, which are {kind}")
    return np.asarray(numbers[cells.codes])
