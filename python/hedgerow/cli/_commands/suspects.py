"""``hedgerow suspects``. The rows have the table's own columns, so `update` takes them back."""

import numpy as np

from hedgerow.cli._console import refusing
from hedgerow.cli._model import STORED_ROW, Model
from hedgerow.cli._options import CLASSES, Options
from hedgerow.cli._tables.writer import beside, check_output, write
from hedgerow.tables.reading.numbers import write_number


def run(options: Options) -> None:
    check_output(options.output, options.model)
    model = Model(options.model)
    model.need_default("suspects")
    with refusing(options.model):
        ids = model.estimator.suspects(options.top)
        cells = model.examples(ids)
    labels, unit = list(model.estimator.get_labels(ids)), model.target.get("unit", "")
    if model.task != CLASSES:
        labels = [" ".join(write_number(x, unit) for x in np.ravel(y).tolist()) for y in labels]
    names = model.names or [f"column {n + 1}" for n in range(len(cells))]
    id_name = model.id or (STORED_ROW if ids.dtype.kind in "iu" else "id")
    ours = [(id_name, model.shown_ids(ids)), (model.target.get("name", "label"), labels)]
    columns = beside(names, ours) | dict(zip(names, cells, strict=True))
    write(options, [columns], copied=range(2, len(columns)))
