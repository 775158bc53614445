"""The reading of columns: an encoder's, the kept rows', and that of the command line.

Format 2 read strings in two places. The encoder kept a reader for each column of written numbers
or dates, and the command line kept a description of each column in ``metadata["table"]``. Now the
schema says how each column is written.
"""

from typing import Any

import numpy as np

State = dict[str, Any]
_FIELDS = ("kind", "dtype", "width", "zone", "categorical", "ordered")
_UNWRITTEN = {"written": False, "unit": "", "mark": "", "order": ""}
_READ_AS = {"WrittenNumbers": "number", "Durations": "duration", "Dates": "time"}
_MAX_WIDTH = 2**24


def _columns(schema: State) -> list[State]:
    """Each column of a schema of format 2, with the fields of format 3."""
    if sum(run[0] for run in schema["columns"]) > _MAX_WIDTH:
        raise ValueError("it has too many columns")
    return [
        dict(zip(_FIELDS, fields, strict=True), **_UNWRITTEN, levels=levels)
        for count, *fields, levels in schema["columns"]
        for _ in range(count)
    ]


def model_from_2_to_3(model: State, metadata: State) -> None:
    """For the ``model`` entry of a HedgerowClassifier or HedgerowRegressor."""
    encoder, cells = model["predictor"]["encoder"], model["rows"]["cells"]
    features = encoder["features"]
    read, kept = _columns(features["schema"]), _columns(cells["schema"])
    _type_written_columns(features, model["predictor"]["weights"], read, kept)
    for schema, columns in (features["schema"], read), (cells["schema"], kept):
        schema["columns"] = [[1, *column.values()] for column in columns]
    is_frame = features["schema"]["source"] in ("pandas", "polars")
    encoder["usual"] = list(range(len(read))) if is_frame else []


def _type_written_columns(
    features: State, weights: State, read: list[State], kept: list[State]
) -> None:
    """The kept rows stay strings, which the encoder's schema now reads."""
    derived = features["derived"]
    for part in derived:
        j, form = part["column"], part.pop("format", "")
        if part["type"] in _READ_AS and read[j]["kind"] == "string":
            order = {"%d": "day-first", "%m": "month-first"}.get(form[:2], "")
            mark = "." if part["type"] == "WrittenNumbers" else ""
            unit = "UTC" if part["type"] == "Dates" else ""
            kept[j] |= {"mark": mark, "order": order}
            read[j] = kept[j] | {"kind": _READ_AS[part["type"]], "dtype": "", "unit": unit}
            read[j]["written"] = True
    # Written numbers move from among the derived inputs to their place among the plain ones.
    inputs = [(j, 0) for j in features["plain"].tolist()]
    inputs += [(x["column"], n) for x in derived for n in range(7 if x["type"] == "Dates" else 1)]
    written = [part["column"] for part in derived if part["type"] == "WrittenNumbers"]
    plain = sorted([*features["plain"].tolist(), *written])
    count = len(features["plain"])
    now = [(j, 0) for j in plain] + [key for key in inputs[count:] if key[0] not in written]
    places = {key: place for place, key in enumerate(now)}
    features["plain"] = np.array(plain, np.int64)
    features["derived"] = [part for part in derived if part["type"] != "WrittenNumbers"]
    moved = np.array([places[key] for key in inputs], np.int32)
    for numbers in features["numbers"], weights:
        numbers["sources"] = moved[numbers["sources"]]
