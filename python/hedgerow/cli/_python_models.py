"""How a table is read for a model that was saved from Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._schema.columns import Column, TextColumn, VectorColumn
from hedgerow._schema.measures import DateColumn, DurationColumn, Measure, NumberColumn
from hedgerow._schema.numbers import is_number
from hedgerow._schema.preparation import Preparation

_MEASURES: dict[str, type[Measure]] = {
    "number": NumberColumn,
    "time": DateColumn,
    "duration": DurationColumn,
}


def typed_columns(schema: Any, names: Sequence[str], is_named: bool) -> Preparation:
    """Columns of the kinds that a `TableEncoder` was fitted on, by name or by position."""
    columns: list[Column] = []
    for n, name in enumerate(names):
        own = schema.column(schema.positions[name] if is_named else n)
        kind = None if "bool" in own.dtype else _MEASURES.get(own.kind)
        if own.kind == "vector":
            columns.append(VectorColumn(name, own.width))
        else:
            columns.append(kind(name, flagged=True) if kind else TextColumn(name))
    return Preparation(columns, frame=True)


def stored_dtype(estimator: Any) -> str:
    """The type of the stored rows, which a table's numbers should be rounded to as well."""
    ids = getattr(estimator, "example_ids_", ())
    dtype = np.asarray(estimator.get_examples(ids[:1])).dtype.name if len(ids) else ""
    return dtype if dtype in ("uint8", "int8", "float32") else "float64"


def in_fitted_form(frame: pd.DataFrame, schema: Any) -> Any:
    """Typed columns in the form that a model was given in Python."""
    if schema.source == "text":
        return frame.iloc[:, 0].fillna("").tolist()
    if schema.names is None:
        return frame.to_numpy()
    is_named = all(isinstance(name, str) for name in schema.names)
    columns: dict[Any, Any] = dict(
        (frame if is_named else frame.set_axis(schema.names, axis=1)).items()
    )
    for name, column in zip(schema.names, schema.columns, strict=True):
        if name in columns and column.zone:
            columns[name] = columns[name].dt.tz_localize("UTC")
        elif name in columns and column.dtype.lower() == "float32":
            columns[name] = columns[name].to_numpy(np.float32)
    return pd.DataFrame(columns, copy=False)


def is_numeric_data(cells: list[str]) -> bool:
    """Numbers throughout, other than the 0, 1, 2 that pandas writes for nameless columns."""
    texts = [cell.strip() for cell in cells if cell.strip()]
    counting = len(texts) > 1 and texts == [str(n) for n in range(len(texts))]
    return all(map(is_number, texts)) and not counting
