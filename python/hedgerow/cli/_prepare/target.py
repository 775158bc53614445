"""The target column, and the ids."""

import re
from collections.abc import Iterable

import numpy as np

from hedgerow._schema.numbers import is_missing, is_number, look_like_numbers
from hedgerow._schema.rows import Cells, Rows
from hedgerow._schema.text import folded
from hedgerow._types import Array
from hedgerow.cli._choices import Task
from hedgerow.cli._console import BadInput, listed, quoted
from hedgerow.cli._prepare.survey import BOUND, has_codes, mostly

_CLASS_NAME = re.compile(r"(^|[\W_])(label|class|category|type|code)([\W_]|$)", re.I)
_WHOLE = re.compile(r"[-+]?\d+([.,]00?)?")
_STARTS_AS_NUMBER = re.compile(r"[~≈]? ?[-+]?\d")
_GAPS = ("na", "n/a", "#n/a", "nan", "null", "?", "-")
MOST_NUMBERED_CLASSES = 30


def choose_task(cells: Cells) -> tuple[Task, str]:
    """The task that a target column suggests, and why."""
    if cells.kind == "duration":
        return Task.REGRESSION, "holds durations, which are taken as seconds"
    numeric = look_like_numbers(cells)
    distinct, rows = int(numeric.sum()), int(cells.counts()[numeric].sum())
    # Many measurements may stand beside a few words that fill most rows, such as <1.0 or ND.
    is_measured = distinct > max(10, 3 * (len(numeric) - distinct))
    if not (is_measured or mostly(cells, numeric)) or has_codes(cells):
        return Task.CLASSIFICATION, "holds text"
    whole = all(_WHOLE.fullmatch(cells.values[code]) for code in np.flatnonzero(numeric))
    if whole and _CLASS_NAME.search(cells.name):
        return Task.CLASSIFICATION, "holds whole numbers and is named like a label"
    if distinct <= 2 or (
        distinct <= min(MOST_NUMBERED_CLASSES, rows / 2) if whole else distinct <= min(10, rows / 5)
    ):
        return Task.CLASSIFICATION, f"holds only {distinct} different numbers"
    return Task.REGRESSION, f"holds {distinct:,} different numbers"


def refuse_measurements(cells: Cells) -> None:
    fractions = sum(not _WHOLE.fullmatch(text) and is_number(text) for text in cells.values)
    if fractions > max(MOST_NUMBERED_CLASSES, len(cells.values) / 2):
        raise BadInput(
            f"{cells.source.name}: column {quoted(cells.name)} holds measurements, and label "
            "fills in classes. For numbers, use fit and then predict"
        )


def with_target(rows: Rows, places: Iterable[int], task: Task) -> Rows:
    """The rows that have a target. In a classification, only an empty cell has none."""
    for place in places:
        cells = rows.cells(place)
        absent = [
            code
            for code, text in enumerate(cells.values)
            if (is_missing(text) if task is Task.REGRESSION else not text)
        ]
        if absent:
            cells.notice(absent, "gives no target, so the row was skipped")
            rows = rows.take(~np.isin(cells.codes, absent))
    return rows


def _spelling(label: str) -> str:
    key = folded(label).rstrip(".")
    return re.split("[.,]", key)[0] if _WHOLE.fullmatch(key) else key


def _notice_measurements(cells: Cells) -> None:
    values = cells.values[:999]
    numbers = [n for n, text in enumerate(values) if _STARTS_AS_NUMBER.match(text)]
    uneven = [n for n in numbers if not _WHOLE.fullmatch(values[n])]
    bounds = [n for n, text in enumerate(values) if BOUND.match(text)]
    if bounds and (len(numbers) > 10 or sum(is_number(values[n]) for n in uneven) > 2):
        cells.notice(bounds, "looks like a limit among measurements, but each counts as a class")
    elif len(uneven) > 10 and np.median(cells.counts()[uneven]) <= 2 and not has_codes(cells):
        cells.notice(uneven, "looks like a measurement, but counts as a class")


def notice_doubtful_labels(cells: Cells, known: Iterable[str] = ()) -> None:
    """Labels stay as typed, but 'Cat' beside 'cat' is more often a slip than a class."""
    known = set(known)
    gaps = (n for n, text in enumerate(cells.values) if text.lower() in _GAPS and text not in known)
    cells.notice(gaps, "counts as a class; empty the cell if the label is unknown")
    if not known:
        _notice_measurements(cells)
    first = {_spelling(label): label for label in sorted(known)}
    for code in np.argsort(-cells.counts(), kind="stable"):
        label = cells.values[code]
        other = first.setdefault(_spelling(label), label)
        if label and other != label and label not in known:
            cells.notice(
                [code],
                f"differs from {quoted(other)} only in spelling, but counts as another class",
            )


def read_ids(cells: Cells, unique: bool = True) -> Array:
    if "" in cells.values:
        raise cells.refuse(cells.values.index(""), "should hold the row's id")
    if unique and len(cells.values) < len(cells.codes):
        code = int((cells.counts() > 1).argmax())
        again = cells.rows.numbers[cells.codes == code][1]
        raise cells.refuse(code, f"is also the id of row {again}; each row needs its own")
    return cells.texts()


def describe_classes(classes: Iterable[object]) -> str:
    names = list(map(str, classes))
    return f"{len(names):,} {'class' if len(names) == 1 else 'classes'} ({listed(names, 6)})"
