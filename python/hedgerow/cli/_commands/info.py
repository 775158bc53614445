"""``hedgerow info``."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from hedgerow.cli._choices import Output
from hedgerow.cli._console import listed
from hedgerow.cli._model import Model
from hedgerow.cli._screen import goes_to_screen, show_table
from hedgerow.cli._tables.writer import check_output, open_writer

MOST_COLUMNS_ON_SCREEN = 30


def run(path: str, output: Output) -> None:
    check_output(output, path)
    model = Model(path)
    facts = [*_facts(model), ("file size", f"{Path(path).stat().st_size:,} bytes")]
    columns = list(_columns(model))
    if goes_to_screen(output):
        if hidden := len(columns[MOST_COLUMNS_ON_SCREEN:]):
            columns[MOST_COLUMNS_ON_SCREEN:] = [("", f"and {hidden:,} more; -o writes them all")]
        show_table(None, facts + columns)
        return
    with open_writer(output, ["property", "value"]) as write:
        write(list(np.array(facts + columns, dtype=object).T))


def _facts(model: Model) -> Iterator[tuple[str, str]]:
    estimator = model.estimator
    yield "model", type(estimator).__name__
    yield "task", model.task or "retrieval"
    if model.notes:
        yield "target", model.target["name"]
        yield "id column", model.id or "none: examples go by their row numbers"
    if hasattr(estimator, "classes_"):
        yield "classes", f"{len(estimator.classes_):,}: {listed(map(str, estimator.classes_), 50)}"
    if hasattr(estimator, "n_samples_seen_"):
        yield "rows seen", str(estimator.n_samples_seen_)
    if hasattr(estimator, "example_ids_"):
        yield "examples stored", str(len(estimator.example_ids_))
    yield "trees", str(estimator.n_estimators or "chosen by the model")
    if sizes := [len(tree) for tree in getattr(estimator, "estimators_", ())]:
        yield "nodes in a tree", f"{np.mean(sizes):.0f}"
    yield "features", str(estimator.n_features_in_)
    for title, text in model.notes.get("report", {}).items():
        yield f"{title}, at fit", text
    defaults = type(estimator)().get_params()
    for name, value in estimator.get_params(deep=False).items():
        if repr(value) != repr(defaults[name]) and not (model.notes and name == "encoder"):
            yield f"parameter {name}", str(value)
    for name, value in getattr(estimator, "metadata_", {}).items():
        if value is not model.notes:
            yield f"note {name}", json.dumps(value, ensure_ascii=False)


def _columns(model: Model) -> Iterator[tuple[str, str]]:
    for j, (name, note) in enumerate(islice(model.front.columns().items(), 1 << 20)):
        unit = model.schema.column(j).unit if note.startswith(("number", "two")) else ""
        yield f"column {name}", note + (f"; in {unit}" if unit else "")
