"""``hedgerow update`` and ``hedgerow forget``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli import _targets as targets
from hedgerow.cli._choices import Input, Roles, Task
from hedgerow.cli._console import BadInput, listed, refusing, say, warn
from hedgerow.cli._destination import check_model_destination, turn_at
from hedgerow.cli._model import STORED_ROW, Binding, Model
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Cells, Rows
from hedgerow.cli._tables.streams import reading
from hedgerow.tables.reading.strings import Form


@contextmanager
def changing(path: str, table: Input, output: str | None) -> Iterator[Model]:
    """The model, which is saved afterwards. Other commands that would change it wait."""
    check_model_destination(output := output or path, table.path)
    with reading(path):
        Path(path).stat()
    with turn_at(output):
        model = Model(path)
        stored = len(getattr(model.estimator, "example_ids_", ()))
        yield model
        model.estimator.save(output)
    now = len(model.estimator.example_ids_)
    say(f"Saved {output}: it stores {counted(now, 'example')} ({now - stored:+,}).")


def forget(model: Model, table: Input, id_name: str | None) -> None:
    model.need("forget", "forget")
    stored = model.estimator.example_ids_
    known = dict(zip(model.shown_ids(stored), stored.tolist(), strict=True))
    name = id_name or model.id or STORED_ROW

    def is_data(cells: list[str]) -> bool:  # A bare list of ids needs no header.
        return len(cells) == 1 and cells[0].strip() in known and cells[0].strip() != name

    with open_table(table, Expected([name], is_data=is_data, has_one_column=True)) as opened:
        is_lone = len(opened.source.names) == 1 and not id_name
        place = 0 if is_lone else opened.source.require(name, "the ids; --id names another")
        given = list(filter(None, opened.whole().cells(place).values))
    if not (ids := [known[name] for name in given if name in known]) and model.is_default:
        raise BadInput(f"the model stores none of the ids {listed(given)}")
    if absent := [name for name in given if name not in known]:
        warn(f"the model does not store {counted(len(absent), 'id')}: {listed(absent)}")
    with refusing():
        model.estimator.forget(ids)
        if model.is_default:  # Its views and networks still bear a trace of the rows.
            model.estimator.rebuild()
    say(f"The model forgot {counted(len(ids), 'row')}.")


def update(
    model: Model, table: Input, roles: Roles, names: Sequence[str], correct: bool, seed: int | None
) -> None:
    """`names` are the target columns. Without a `seed`, the rows are learned in the order given."""
    model.need("partial_fit", "update")
    estimator, task = model.estimator, model.task
    names = names or ([model.target["name"]] if model.target else [])
    if task is not None and not names:
        raise BadInput("the model was saved from Python, so name its target column with --target")
    if task is not Task.REGRESSION and len(names) > (task is not None):
        raise BadInput(f"this model takes {'one' if task else 'no'} --target, got {listed(names)}")
    known = set(map(str, getattr(estimator, "classes_", ())))
    corrections, learned, loss = len(getattr(estimator, "correction_ids_", ())), 0, 0.0
    rng = None if seed is None else np.random.default_rng(seed)
    with open_table(table, model.expected(*names[:1])) as opened:
        source = opened.source
        places = [source.require(name, "the target; --target names another") for name in names]
        binding = model.bind(source, roles, places)
        first = _first_new_id(model, binding, roles)
        if model.id and binding.id is None:
            source.require(model.id, "the model's ids; --id names another")
        group = source.find(model.notes["group"]) if "group" in model.notes else None
        needs = model.needs(binding, [binding.id, group, *places], 4096)
        for block in opened.blocks("Learning", needs):
            if len(rows := targets.with_target(block, places, task or Task.AUTO)):
                ids = _ids(model, binding, rows, first)
                loss += _learn(model, binding, rows, places, ids, correct, rng)
                learned += len(rows)
            if model.notes:
                model.notes["rows_read"] = first + int(block.numbers[-1])
        if not learned:
            raise BadInput(f"{source.name}: column {listed(names)} has no values to learn")
    before = {
        Task.CLASSIFICATION: f" Before learning them, its error on them was {loss / learned:.1%}.",
        Task.REGRESSION: f" Before learning them, its RMSE was {figure((loss / learned) ** 0.5)}.",
    }
    say(f"The model learned {counted(learned, 'row')}.{before[task] if task else ''}")
    if (corrected := len(getattr(estimator, "correction_ids_", ())) - corrections) > 0:
        say(f"Corrected the label of {counted(corrected, 'row')}.")
    if new := [name for name in map(str, getattr(estimator, "classes_", ())) if name not in known]:
        say(f"New classes: {listed(new)}")


def _first_new_id(model: Model, binding: Binding, roles: Roles) -> int:
    stored = model.estimator.example_ids_
    if model.first_id and roles.id and roles.id != STORED_ROW:
        raise BadInput("this model was fitted without --id, so it numbers its rows itself")
    if stored.dtype.kind in "iu":
        seen = model.notes.get("rows_read", model.estimator.n_samples_seen_)
        return max(int(seen), int(stored.max(initial=-1)) + 1)
    if binding.id is None and not model.id:
        raise BadInput("this model's examples have names, so name their column with --id")
    return 0


def _ids(model: Model, binding: Binding, rows: Rows, first: int) -> Array:
    new: Array = rows.numbers - 1 + first
    if binding.id is None:
        return new
    cells = rows.cells(binding.id)
    if model.id or model.estimator.example_ids_.dtype.kind not in "iu":
        return targets.read_ids(cells, unique=False)  # A row may come again, with another label.
    if cells.name != STORED_ROW:
        return _converted(cells, np.dtype(np.int64), "ids") - model.first_id
    # Rows that were added to the file from `suspects` are new.
    is_stored = cells.texts() != ""
    if is_stored.any():
        own = rows.take(is_stored).cells(binding.id)
        new[is_stored] = _converted(own, np.dtype(np.int64), "ids") - model.first_id
    return new


def _learn(
    model: Model,
    binding: Binding,
    rows: Rows,
    places: Sequence[int],
    ids: Array,
    correct: bool,
    rng: np.random.Generator | None,
) -> float:
    """Returns the count of wrong answers, or the squared error, from just before learning."""
    estimator, table = model.estimator, model.read(rows, binding)
    X, y, loss = model.front.inputs(table), np.zeros(len(rows)), 0.0
    with refusing(rows.source.name):
        if model.task is Task.CLASSIFICATION:
            y = _labels(rows.cells(places[0]), estimator.classes_)
            if (answers := estimator.predict(X)).ndim > 1:
                raise BadInput("update does not work with a model of several tags a row")
            loss = np.sum(answers != y)
        elif model.task is Task.REGRESSION:
            form = Form(model.target.get("unit", ""), model.target.get("mark", ""))
            y = np.column_stack([targets.read_numbers(rows.cells(n), form)[0] for n in places])
            if (answers := estimator.predict(X)).size != y.size:
                outputs = counted(answers.size // len(y), "output")
                raise BadInput(f"this model has {outputs}: give --target once for each")
            y = y.reshape(answers.shape)
            loss = np.sum((answers - y) ** 2)
        # The published methods take any row as the last word on its equals.
        learn = estimator.correct if correct and model.is_default else estimator.partial_fit
        extra = {"ids": ids}
        if "group" in model.notes and not correct:
            extra["groups"] = targets.read_groups(rows, model.notes["group"])
        keys = ids if model.is_default else pd.util.hash_pandas_object(pd.DataFrame(X), index=False)
        for part in _turns(np.asarray(keys), rng, model.is_default):
            options = {name: values[part] for name, values in extra.items()}
            learn(model.front.inputs(table.take(part)), y[part] if model.task else None, **options)
    model.front.remember(table, ids)
    return float(loss)


def _turns(keys: Array, rng: np.random.Generator | None, apart: bool) -> list[Array]:
    """The rows in a random order, as tables are often sorted by class, which makes poor trees.

    Rows with equal keys keep their order, so that the last label stays. They may go `apart`.
    """
    order = np.arange(len(keys)) if rng is None else rng.permutation(len(keys))
    if rng is None and not apart:
        return [order]
    turns = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    order = order[np.argsort(turns[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(turns[order])) + 1) if apart else [order]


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
            problem = f"does not fit this model's {what}, which are {kind}"
            raise cells.refuse(code, problem) from None
    return np.asarray(np.array(values)[cells.codes])
