"""``hedgerow update``."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hedgerow._schema.numbers import read_numbers
from hedgerow._schema.rows import Cells, Rows, Source
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._choices import Input, Roles, Task
from hedgerow.cli._console import BadInput, figure, listed, refusing, say
from hedgerow.cli._destination import check_model_destination, turn_at
from hedgerow.cli._model import Binding, Model
from hedgerow.cli._prepare import target as targets
from hedgerow.cli._tables.layout import Needs
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.streams import reading
from hedgerow.cli._updating import Updater


def run(
    path: str,
    table: Input,
    roles: Roles,
    names: Sequence[str],
    output: str | None,
    seed: int | None,
) -> None:
    """`names` are the target columns. Without a `seed`, the rows are learned in the order given."""
    check_model_destination(output or path, table.path)
    with reading(path):
        Path(path).stat()
    with turn_at(output or path):
        model = Model.load(path)
        _update(model, path, table, roles, names, output or path, seed)


def _update(
    model: Model,
    path: str,
    table: Input,
    roles: Roles,
    names: Sequence[str],
    output: str,
    seed: int | None,
) -> None:
    model.need("partial_fit", "update")
    estimator, task = model.estimator, model.task
    names = names or ([model.notes.target["name"]] if model.notes else [])
    if task is not None and not names:
        raise BadInput(f"{path} was saved from Python, so name its target column with --target")
    if task is not Task.REGRESSION and len(names) > (task is not None):
        raise BadInput(f"this model takes {'one' if task else 'no'} --target, got {listed(names)}")
    known = set(map(str, getattr(estimator, "classes_", ())))
    stored, learned, loss, read = len(estimator.example_ids_), 0, 0.0, 0
    rng = None if seed is None else np.random.default_rng(seed)
    with open_table(table, model.expected(*names[:1])) as opened:
        source = opened.source
        places = [source.require(name, "the target; --target names another") for name in names]
        binding = model.bind(source, roles, places)
        _check_ids(model, binding, source)
        updater = Updater(model, binding.preparation) if model.takes_frames else None
        numeric = binding.preparation.numeric(binding.places) - {binding.id, *places}
        needs = Needs(None, numeric, max(32 * binding.preparation.width, 4096))
        for block in opened.blocks("Learning", needs):
            read += len(block)
            rows = targets.with_target(block, places, task or Task.AUTO)
            if len(rows):
                loss += _learn(model, binding, rows, places, rng, updater)
                learned += len(rows)
        if not learned:
            raise BadInput(f"{source.name}: column {listed(names)} has no values to learn")
    if updater:
        with refusing(source.name):
            updater.finish()
    if model.notes:
        model.notes.rows_read += read
    model.save(output)

    before = {
        Task.CLASSIFICATION: f" Before learning them, its error on them was {loss / learned:.1%}.",
        Task.REGRESSION: f" Before learning them, its RMSE was {figure((loss / learned) ** 0.5)}.",
    }
    say(f"The model learned {counted(learned, 'row')}.{before[task] if task else ''}")
    if updater and updater.corrected:
        say(f"Corrected the label of {counted(updater.corrected, 'row')} that came again.")
    if new := [name for name in map(str, getattr(estimator, "classes_", ())) if name not in known]:
        say(f"New classes: {listed(new)}")
    now = len(estimator.example_ids_)
    say(f"Saved {output}: it stores {counted(now, 'example')} ({now - stored:+,}).")


def _check_ids(model: Model, binding: Binding, source: Source) -> None:
    if model.notes and model.notes.id and binding.id is None:
        source.require(model.notes.id, "the model's ids; --id names another")
    if model.notes and not model.notes.id and binding.id is not None:
        raise BadInput("this model was fitted without --id, so it numbers its rows itself")
    if binding.id is None and model.estimator.example_ids_.dtype.kind not in "iu":
        raise BadInput("this model's examples have names, so name their column with --id")


def _learn(
    model: Model,
    binding: Binding,
    rows: Rows,
    places: Sequence[int],
    rng: np.random.Generator | None,
    updater: Updater | None,
) -> float:
    """Returns the count of wrong answers, or the squared error, from just before learning."""
    estimator = model.estimator
    prepared = binding.preparation.apply(rows, binding.places)
    X, ids, y, loss = model.rows(prepared.X), _ids(model, binding, rows), None, 0.0
    with refusing(rows.source.name):
        if model.task is Task.CLASSIFICATION:
            y = _labels(rows.cells(places[0]), estimator.classes_)
            if (answers := estimator.predict(X)).ndim > 1:
                raise BadInput("update does not work with a model of several tags a row")
            loss = np.sum(answers != y)
        elif model.task is Task.REGRESSION:
            target = model.notes.target if model.notes else {}
            form = target.get("unit", ""), target.get("mark", "")
            y = np.column_stack([read_numbers(rows.cells(place), *form) for place in places])
            answers = estimator.predict(X)
            if answers.size != y.size:
                outputs = counted(answers.size // len(y), "output")
                raise BadInput(f"this model has {outputs}: give --target once for each")
            y = y.reshape(answers.shape)
            loss = np.sum((answers - y) ** 2)
        if updater and y is not None:
            updater.learn(prepared.X, y, ids, rng)
            return float(loss)
        order = slice(None) if rng is None else _shuffled(prepared.X, rng)
        estimator.partial_fit(
            model.rows(prepared.X[order]), None if y is None else y[order], ids=ids[order]
        )
    model.remember(prepared, ids)
    return float(loss)


def _shuffled(X: Array, rng: np.random.Generator) -> Array:
    """A random order, as tables are often sorted by class, which makes poor trees.

    Equal rows keep their order, so that the last label given to a row is the one that stays.
    """
    groups = np.unique(X.view(f"V{X[0].nbytes}").ravel(), return_inverse=True)[1]
    order = np.empty(len(X), np.intp)
    order[np.argsort(rng.permutation(groups), kind="stable")] = np.argsort(groups, kind="stable")
    return order


def _ids(model: Model, binding: Binding, rows: Rows) -> Array:
    if binding.id is None:
        if model.notes:
            return np.asarray(rows.numbers - 1 + model.notes.rows_read)
        return np.asarray(np.arange(len(rows)) + model.estimator.n_samples_seen_)
    cells = rows.cells(binding.id)
    ids = targets.read_ids(cells, unique=False)  # A row may come again, with a corrected label.
    if model.notes is None and model.estimator.example_ids_.dtype.kind in "iu":
        return _converted(cells, np.dtype(np.int64), "ids")
    return ids


def _labels(cells: Cells, classes: Array) -> Array:
    """The labels, of the type that the model's classes have."""
    dtype = np.array(classes.tolist()).dtype if classes.dtype == object else classes.dtype
    if dtype.kind not in "biuf":
        targets.notice_doubtful_labels(cells, map(str, classes))
        return cells.texts()
    return _converted(cells, dtype, "classes")


def _converted(cells: Cells, dtype: np.dtype[np.generic], what: str) -> Array:
    kind = {"b": "true or false", "f": "numbers"}.get(dtype.kind, "whole numbers")
    values: list[object] = []
    for code, text in enumerate(cells.values):
        try:
            if dtype.kind == "b":
                values.append({"true": True, "false": False, "1": True, "0": False}[text.lower()])
            elif dtype.kind == "f":
                values.append(dtype.type(float(text)))
            else:
                values.append(np.int64(int(text.removesuffix(".0"))))
        except (KeyError, ValueError, OverflowError):
            raise cells.refuse(
                code, f"does not fit this model's {what}, which are {kind}"
            ) from None
    return np.asarray(np.array(values)[cells.codes])
