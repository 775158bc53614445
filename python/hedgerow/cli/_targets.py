"""The target column, and the ids."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._console import BadInput, listed, quoted
from hedgerow.cli._options import CLASSES, NUMBERS
from hedgerow.cli._tables.rows import Cells, Rows
from hedgerow.tables.reading.columns import Column, read
from hedgerow.tables.reading.dates import is_duration
from hedgerow.tables.reading.numbers import are_codes, is_number
from hedgerow.tables.reading.text import category_key, is_missing

_CLASS_NAME = re.compile(r"(^|[\W_])(label|class|category|type|code)([\W_]|$)", re.I)
_WHOLE = re.compile(r"[-+]?\d+([.,]00?)?")
_STARTS_AS_NUMBER = re.compile(r"[~≈]? ?[-+]?\d")
_BOUND = re.compile(r"[<>≤≥]=? ?[-+]?[\d.,]+")
_GAPS = ("na", "n/a", "#n/a", "nan", "null", "?", "-")
MOST_CLASSES = 30


def look_like_numbers(cells: Cells) -> Array:
    """For each distinct value, whether it is a number. One such as 4+ is a class."""
    values = pd.to_numeric(np.array(cells.values, object), errors="coerce")
    numeric: Array = np.isfinite(values)
    for code in np.flatnonzero(~numeric).tolist():
        numeric[code] = is_number(text := cells.values[code]) and not text.endswith("+")
    return numeric


def _are_durations(cells: Cells) -> bool:
    if (typed := cells.typed()) is not None and typed.dtype.kind == "m":
        return True
    spans = (is_duration(text) and not is_number(text) for text in cells.values[:99] if text)
    return len(cells.values) > 10 and all(spans)


def read_numbers(cells: Cells, form: Column | None, advice: str = "") -> tuple[Array, Column]:
    """Each row's number, and how they are written. Durations are taken as seconds."""
    try:
        if _are_durations(cells):
            spans = read(cells, "duration", None, exact=True).values
            return spans / np.timedelta64(1, "s"), Column("number", unit="s")
        found = read(cells, "number", form, exact=True)
    except BadInput as error:
        raise BadInput(f"{error}. {advice}".removesuffix(". ")) from None
    return found.values, found.column


def choose_task(cells: Cells) -> tuple[str, str]:
    """The task that a target column suggests, and why."""
    if _are_durations(cells):
        return NUMBERS, "holds durations, which are taken as seconds"
    numeric = look_like_numbers(cells)
    words = [code for code in np.flatnonzero(~numeric) if not is_missing(cells.values[code])]
    distinct, rows = int(numeric.sum()), int(cells.counts[numeric].sum())
    # Many measurements may stand beside a few words that fill most rows, such as <1.0 or ND.
    is_measured = distinct > max(10, 3 * (len(numeric) - distinct))
    has_class = distinct <= 10 and (cells.counts[words] > 1).all() and words  # as "4 or more"
    are_numbers = is_measured or (rows > cells.counts[words].sum() and not has_class)
    if not are_numbers or are_codes(cells):
        return CLASSES, "holds text"
    whole = all(_WHOLE.fullmatch(cells.values[code]) for code in np.flatnonzero(numeric))
    if whole and _CLASS_NAME.search(cells.name):
        return CLASSES, "holds whole numbers and is named like a label"
    if distinct <= max(2, min(MOST_CLASSES, rows / 2) if whole else min(10, rows / 5)):
        return CLASSES, f"holds only {distinct} different numbers"
    return NUMBERS, f"holds {distinct:,} different numbers"


def count_fractions(cells: Cells) -> int:
    """How many of the distinct values are numbers, but not whole ones."""
    return sum(bool(re.search(r"[.,]\d*[1-9]", text)) and is_number(text) for text in cells.values)


def with_target(rows: Rows, places: Iterable[int], task: str | None) -> Rows:
    """The rows that have a target. NA is a class, unless it also marks missing numbers."""
    for place in places:
        cells = rows.cells(place)
        absent = set(filter(is_missing, cells.values)) if task == NUMBERS else rows.source.gaps
        if codes := [code for code, text in enumerate(cells.values) if text in absent]:
            cells.report(codes, "gives no target, so the row was skipped")
            rows = cells.without(absent).rows
    return rows


def _spelling(label: str) -> str:
    key = category_key(label).rstrip(".")
    return re.split("[.,]", key)[0] if _WHOLE.fullmatch(key) else key


def _notice_measurements(cells: Cells) -> None:
    values = cells.values[:999]
    numbers = [n for n, text in enumerate(values) if _STARTS_AS_NUMBER.match(text)]
    uneven = [n for n in numbers if not _WHOLE.fullmatch(values[n])]
    bounds = [n for n, text in enumerate(values) if _BOUND.match(text)]
    if bounds and (len(numbers) > 10 or sum(is_number(values[n]) for n in uneven) > 2):
        cells.report(bounds, "looks like a limit among measurements, but each counts as a class")
    elif len(uneven) > 10 and np.median(cells.counts[uneven]) <= 2 and not are_codes(cells):
        cells.report(uneven, "looks like a measurement, but counts as a class")


def notice_doubtful_labels(cells: Cells, known: Iterable[str] = ()) -> None:
    """Labels stay as typed, but 'Cat' beside 'cat' is more often a slip than a class."""
    known = set(known)
    meant = known | cells.source.gaps
    gaps = (n for n, text in enumerate(cells.values) if text.lower() in _GAPS and text not in meant)
    cells.report(gaps, "counts as a class; empty the cell if the label is unknown")
    if not known:
        _notice_measurements(cells)
    first = {_spelling(label): label for label in sorted(known)}
    for code in np.argsort(-cells.counts, kind="stable"):
        label = cells.values[code]
        other = first.setdefault(_spelling(label), label)
        if label and other != label and label not in known:
            problem = f"differs from {quoted(other)} only in spelling, but counts as another class"
            cells.report([code], problem)


def read_ids(cells: Cells, unique: bool = True) -> Array:
    if "" in cells.values:
        raise cells.refuse(cells.values.index(""), "should hold the row's id")
    if unique and len(cells.values) < len(cells.codes):
        code = int((cells.counts > 1).argmax())
        again = cells.rows.numbers[cells.codes == code][1]
        raise cells.refuse(code, f"is also the id of row {again}; each row needs its own")
    return cells.objects()


def read_groups(rows: Rows, name: str) -> Array:
    """Each row's group, or None for an empty cell."""
    texts = rows.cells(rows.source.require(name, "the model's groups")).objects()
    return np.where(texts == "", np.array(None), texts)


def describe_classes(classes: Collection[object]) -> str:
    return f"{counted(len(classes), 'class', 'classes')} ({listed(classes, 6)})"
