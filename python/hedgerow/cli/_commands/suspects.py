"""``hedgerow suspects``."""

import numpy as np

from hedgerow.cli._choices import Output
from hedgerow.cli._console import BadInput, refusing
from hedgerow.cli._model import Model
from hedgerow.cli._tables.writer import check_output, distinct_names, open_writer


def run(path: str, top: int, output: Output) -> None:
    """The rows have the table's own columns, so that `update` takes them once they are mended."""
    check_output(output, path)
    model = Model.load(path)
    if not model.takes_frames:
        raise BadInput("suspects needs a model that was fitted with --method hedgerow")
    with refusing(path):
        ids = model.estimator.suspects(top)
    preparation = model.preparation or model.as_fitted(model.column_names())
    rows = model.originals(ids, preparation)
    names = [
        (model.notes and model.notes.id) or ("row" if model.notes else "id"),
        model.notes.target["name"] if model.notes else "label",
        *preparation.names,
    ]
    columns = [
        model.shown_ids(ids),
        list(map(model.shown_target, model.estimator.get_labels(ids))),
        *([row[name] for row in rows] for name in preparation.names),
    ]
    names = [*distinct_names(names[1:], names[:1]), *distinct_names([], names[1:])]
    with open_writer(output, names, names[2:]) as write:
        write([np.array(column, dtype=object) for column in columns])
