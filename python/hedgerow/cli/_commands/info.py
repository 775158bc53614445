"""``hedgerow info``."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from hedgerow.cli._console import goes_to_screen, listed, show_table
from hedgerow.cli._model import Model
from hedgerow.cli._options import Options
from hedgerow.cli._tables.writer import check_output, write

MOST_COLUMNS_ON_SCREEN = 30


def run(options: Options) -> None:
    check_output(options.output, options.model)
    model = Model(options.model)
    lines = [*_facts(model), ("file size", f"{Path(options.model).stat().st_size:,} bytes")]
    room = len(lines) + MOST_COLUMNS_ON_SCREEN
    for j, (name, note) in enumerate(islice(model.columns().items(), 1 << 20)):
        unit = model.schema.column(j).unit if note.startswith(("number", "two")) else ""
        lines.append((f"column {name}", note + (f"; in {unit}" if unit else "")))
    if not goes_to_screen(options.output):
        write(options, [dict(zip(("property", "value"), zip(*lines, strict=True), strict=True))])
        return
    if hidden := len(lines[room:]):
        lines[room:] = [("", f"and {hidden:,} more; -o writes them all")]
    show_table(None, lines)


def _facts(model: Model) -> Iterator[tuple[str, str]]:
    estimator = model.estimator
    yield "model", type(estimator).__name__
    yield "task", model.task or "retrieval"
    if model.notes:
        yield "target", model.target["name"]
        yield "id column", model.id or "none: examples go by their row numbers"
    if hasattr(estimator, "classes_"):
        yield "classes", f"{len(estimator.classes_):,}: {listed(estimator.classes_, 50)}"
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
