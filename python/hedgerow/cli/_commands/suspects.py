"""``hedgerow suspects``."""

import numpy as np

from hedgerow.cli._choices import Output
from hedgerow.cli._console import BadInput, refusing
from hedgerow.cli._model import STORED_ROW, Model
from hedgerow.cli._tables.writer import check_output, distinct_names, open_writer


def run(path: str, top: int, output: Output) -> None:
    """The rows have the table's own columns, so that `update` takes them once they are mended."""
    check_output(output, path)
    model = Model(path)
    if not model.is_default:
        raise BadInput("suspects needs a model that was fitted with --method hedgerow")
    with refusing(path):
        ids = model.estimator.suspects(top)
        cells = model.front.examples(ids)
    labels = list(map(model.shown_target, model.estimator.get_labels(ids)))
    theirs = model.names or [f"column {n + 1}" for n in range(len(cells))]
    id_name = model.id or (STORED_ROW if ids.dtype.kind in "iu" else "id")
    ours = distinct_names(theirs, [id_name, model.target.get("name", "label")])
    with open_writer(output, ours + theirs, theirs) as write:
        write([np.array(own, dtype=object) for own in (model.shown_ids(ids), labels, *cells)])
