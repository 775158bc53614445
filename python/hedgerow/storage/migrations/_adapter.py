"""The command line's scaling for a forest or a learned tree, as an encoder in front of it.

Format 2 kept no cells. It worked an example's values back from its features, and noted the rest.
"""

from typing import Any

import numpy as np

from hedgerow._types import Array, State
from hedgerow.storage.migrations._tables import NAN_TO_PANDAS, column_of

_VALUE, _MARK, _COSINE, _SINE = range(4)
_DAY = 86_400.0
_PERIODS = {"time of day": _DAY, "day of the week": 7 * _DAY, "time of year": 365.2425 * _DAY}
_DERIVED = {"time": ("Dates", 7), "duration": ("Durations", 1)}  # with their counts of numbers


def from_2_to_3(state: State, preparation: State, noted: State) -> None:
    """Add the ``adapter``, unless the estimator was since fitted on other columns."""
    described, dtype = preparation["columns"], preparation["dtype"]
    columns = list(map(column_of, described))
    encoder, owners = _encoder(described, columns)
    ids, rows = _examples(state)
    if state["feature_names"] is not None or rows.shape[1] != len(owners):
        return
    order = np.argsort(owners, kind="stable")  # Each column's features lay side by side.
    owners = owners[order]
    weights = np.array(preparation["weights"] or [1] * len(columns), np.float32)[owners]
    are_cells = dtype == "uint8" and len(owners) == len(encoder["plain"]) and weights.min() == 1
    if are_cells:
        rows, ids = rows[[str(x) in noted for x in ids]], [x for x in ids if str(x) in noted]
    rows = rows.astype("f8" if dtype == "float64" else "f4") / weights
    numbers: list[Array] = []
    others: list[Any] = []
    for j, (own, column) in enumerate(zip(described, columns, strict=True)):
        texts = [noted.get(str(name), {}).get(own["name"]) for name in ids]
        cells = _cells(own, column, rows[:, owners == j], texts)
        (numbers if column["kind"] == "number" else others).append(cells)
    block = np.array(numbers).reshape(len(numbers), len(ids)).T
    state["adapter"] = {"encoder": encoder, "order": order, "weights": weights, "dtype": dtype}
    state["adapter"] |= {"are_cells": bool(are_cells), "ids": ids}
    state["adapter"]["cells"] = {"schema": encoder["schema_"], "block": block, "others": others}


def _examples(state: State) -> tuple[list[Any], Array]:
    """The ids and the features of the stored examples."""
    if "inputs" not in state:
        return state["forest"]["ids"].tolist(), state["forest"]["rows"]
    parts = [(state["forest"]["forest"]["ids"], state["inputs"])]
    parts += [(own["ids"], own["inputs"]) for own in [state.get("corrections")] if own]
    return [x for ids, _ in parts for x in ids.tolist()], np.vstack([rows for _, rows in parts])


def _encoder(described: list[State], columns: list[State]) -> tuple[State, Array]:
    """Its state, and the column of each of its features."""
    kinds = [column["kind"] for column in columns]
    plain = [j for j, kind in enumerate(kinds) if kind == "number"]
    derived = [j for j, kind in enumerate(kinds) if kind in _DERIVED]
    source, features, owners = 0, [], []
    for j in plain + derived:
        features += (own := [(source, *rest) for rest in _features(described[j])])
        owners += [j] * len(own)
        source += _DERIVED.get(kinds[j], ("", 1))[1]
    sources, forms, centers, scales, fills = np.array(features, float).reshape(-1, 5).T
    numbers = {"type": "Linear", "sources": sources.astype("i4"), "kinds": forms.astype("i1")}
    numbers |= {"centers": centers, "scales": scales, "fills": fills}
    categories = [
        _categories(j, described[j], columns[j]) for j, x in enumerate(kinds) if x == "string"
    ]
    owners += [x["column"] for x in categories for _ in range(len(x["names"]) + x["spare"])]
    names, places = [own["name"] for own in described], np.arange(len(columns), dtype=np.int32)
    schema = {"source": "pandas", "names": names, "forms": columns, "columns": places}
    return {
        "schema_": schema | {"width": len(names)},
        "declared": {"categories": [], "text": [], "ignore": [], "text_model": None},
        "notes": list(map(_note, described)),
        "noted": places.repeat(2).reshape(-1, 2),
        "plain": plain,
        "derived": [{"type": _DERIVED[kinds[j]][0], "column": j} for j in derived],
        "numbers": numbers,
        "categories": categories,
        **{name: [] for name in ("usual", "blocks", "counts", "components")},
    }, np.array(owners)


def _features(own: State) -> list[tuple[int, float, float, float]]:
    """The kind, center, scale and fill of each of a number's features."""
    center, scale = own["center"], own["scale"]
    found = [(_VALUE, center, scale, ((own["fill"] or 0.0) - center) / scale)]
    found += [(_MARK, 0, 1, 1)] * own["flagged"]
    periods = [_PERIODS[cycle] for cycle in own.get("cycles", ())]
    return found + [(wave, 0, period, 0) for period in periods for wave in (_COSINE, _SINE)]


def _categories(j: int, own: State, column: State) -> State:
    """A gap was the label "". Without that, a frame's NaN was a label such as None, if any."""
    labels = own["categories"]
    marks = np.eye(len(labels) + 1, len(labels), dtype=np.float16)
    words = [n for n, label in enumerate(labels) if label in NAN_TO_PANDAS]
    gap = labels.index("") if "" in labels else [*words, len(labels)][0]
    column["written"] = bool(words) and "" not in labels
    # The other words for no value were categories like any new one.
    others = sorted({word.lower() for word in ("", *NAN_TO_PANDAS)} - set(map(str.lower, labels)))
    return {
        "column": j,
        "labels": [*filter(None, labels), *others],
        "names": [f"={x}" if x else " missing" for x in labels],
        "rows": marks[[*(n for n, x in enumerate(labels) if x), gap]],
        "means": np.zeros(len(labels), np.float32),
        "spare": int(np.clip(own["spare"], -1, 65)),  # Loading refuses either end.
    }


def _note(own: State) -> str:
    if own["kind"] == "category":
        labels = own["categories"]
        note, has_gaps = f"{sum(map(bool, labels))} categories", "" in labels
    else:
        note, has_gaps = ", ".join([own["kind"], *own.get("cycles", ())]), own["flagged"]
        note += ", not scaled" * ((own["center"], own["scale"]) == (0, 1))
    return note + ", and a mark where missing" * has_gaps


def _cells(own: State, column: State, features: Array, noted: list[str | None]) -> Any:
    """One column of the store."""
    if column["kind"] == "string":
        labels = [*own["categories"], "?"]
        places = np.c_[features[:, : len(labels) - 1], np.full(len(noted), 0.5)].argmax(axis=1)
        texts = [labels[n] if x is None else x for n, x in zip(places, noted, strict=True)]
        codes = np.where([bool(x) or column["written"] for x in texts], np.arange(len(texts)), -1)
        return {"codes": codes, "values": texts}
    scaled, center, scale = features[:, 0], own["center"], own["scale"]
    values, left = scaled.astype(float) * scale + center, np.arange(len(scaled))
    steps = [(_DAY, 0), (60, 0)] * (own["kind"] == "date") + [(1, n) for n in range(17)]
    for step, digits in steps:  # The roundest value that gives the feature.
        short = np.round(values[left] / step, digits) * step
        fits = ((short - center) / scale).astype(scaled.dtype) == scaled[left]
        values[left[fits]], left = short[fits], left[~fits]
    values[features[:, 1] > 0 if own["flagged"] else np.array(noted, object) == ""] = np.nan
    ticks = {"time": "M8[us]", "duration": "m8[us]"}.get(column["kind"])
    return np.round(values * 1e6).astype(ticks) if ticks else values
