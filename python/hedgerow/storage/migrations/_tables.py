"""The reading of columns: an encoder's, the kept rows', and that of the command line.

Format 2 read strings in two places. The encoder kept a reader for each column of written numbers
or dates, and the command line kept a description of each column in ``metadata["table"]``. Now the
schema says how each column is written.
"""

import re
from typing import Any

import numpy as np

State = dict[str, Any]
_FIELDS = ("kind", "dtype", "width", "zone", "categorical", "ordered")
_UNWRITTEN = {"written": False, "unit": "", "mark": "", "order": ""}
_READ_AS = {"WrittenNumbers": "number", "Durations": "duration", "Dates": "time"}
_KINDS = {"number": "number", "date": "time", "duration": "duration", "category": "string"}
NAN_TO_PANDAS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "None")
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
    names = features["schema"]["names"] or []
    for described in _described(metadata, names):
        j = names.index(described["name"])
        if described["kind"] == "category":
            _let_gaps_stand_for_words(j, features["categories"], model["predictor"]["weights"])
        elif (form := _form(described)) and kept[j]["kind"] in ("number", "time", "duration"):
            if kept[j]["kind"] == "time" and form["kind"] == "duration":
                place = sum(column["kind"] not in ("number", "empty") for column in kept[:j])
                cells["others"][place] = cells["others"][place] - np.datetime64(0, "s")
                form["dtype"] = ""
            read[j], kept[j] = read[j] | form, kept[j] | form
    for schema, columns in (features["schema"], read), (cells["schema"], kept):
        schema |= {"forms": columns, "columns": np.arange(len(columns), dtype=np.int32)}
    is_frame = features["schema"]["source"] in ("pandas", "polars")
    encoder["usual"] = list(range(len(read))) if is_frame else []
    for block in features["blocks"]:
        if block["type"] == "Ngrams":
            block["spare"] = 0
        if block["type"] == "Embedded":  # The stored points are of texts that were cut short.
            block |= {"probe": "", "expected": block["fill"].copy(), "limit": 0}
    features["numbers"]["type"] = "Numbers"
    features["categories"] = [part | {"spare": 0} for part in features["categories"]]
    encoder |= features | {"schema_": features["schema"], "declared": encoder["parameters"]}
    encoder |= {"plain": features["plain"].tolist(), "components": []}


def _saved_table(metadata: State) -> State | None:
    saved = metadata.get("table")
    return saved if isinstance(saved, dict) and saved.get("hedgerow_table_version") == 1 else None


def _described(metadata: State, names: list[Any]) -> list[State]:
    """The command line's columns, unless the model was since fitted on another frame."""
    saved = _saved_table(metadata)
    columns: list[State] = saved["preparation"]["columns"] if saved else []
    if not all(column["name"] in names for column in columns):
        del metadata["table"]
        return []
    return columns


def _form(described: State) -> State:
    """The fields of a schema's column, for a number, date or duration of the command line."""
    kind = _KINDS.get(described["kind"], "string")
    if kind == "string":
        return {}
    if kind == "time" and 0 <= (described.get("fill") or 0) < 86_400:
        kind = "duration"  # A time of day was a date on 1970-01-01.
    unit = "UTC" if kind == "time" else described.get("unit", "")
    mark, order = described.get("mark", ""), described.get("order", "")
    return {"kind": kind, "written": True, "unit": unit, "mark": mark, "order": order}


def _let_gaps_stand_for_words(j: int, categories: list[State], weights: State) -> None:
    """A frame's NaN was taken for the category, such as None, that pandas had read as one."""
    first = 0
    for part in categories:
        gap = len(part["labels"])
        words = [n for n, label in enumerate(part["labels"]) if label in NAN_TO_PANDAS]
        if part["column"] == j and words and " missing" not in part["names"]:
            part["rows"][gap] = part["rows"][words[0]]
            weights["categories"][first + gap] = weights["categories"][first + words[0]]
        first += gap + 1


def notes_from_2_to_3(metadata: State) -> tuple[State, State] | None:
    """For any estimator. Gives the preparation and the noted cells, if it took only numbers."""
    if (saved := _saved_table(metadata)) is None:
        return None
    preparation, notes = saved["preparation"], saved["notes"]
    metadata["table"] = new = {"hedgerow_table_version": 2, **notes}
    # A forgotten class must not stay in the report.
    report = {
        title: re.sub("'.*' gives", "the commonest class gives", x) for title, x in notes["report"]
    }
    new["report"], cells = report, new.pop("typed", {})
    return None if preparation.get("frame") else (preparation, cells)


def column_of(described: State) -> State:
    """A column of the command line as one of a schema."""
    plain = dict(zip(_FIELDS, ["string", "", 0, "", False, False], strict=True))
    return plain | _UNWRITTEN | _form(described) | {"levels": []}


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
