"""Which kind of value a column of strings holds, and what becomes of the cells that do not fit."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import compress

import numpy as np

from hedgerow.tables._schema import DURATION, NUMBER, TIME, VECTOR
from hedgerow.tables._schema import Column as Column
from hedgerow.tables.reading.dates import is_date, is_duration, parse_dates, parse_durations
from hedgerow.tables.reading.numbers import are_codes, is_number, parse_numbers
from hedgerow.tables.reading.strings import Parsed, Written
from hedgerow.tables.reading.text import SHEET_ERROR, TRUTHS, is_missing

# Stray cells are few up to this share of the rows, or if they are this few different notes.
_STRAY_SHARE, _STRAY_NOTES = 0.1, 3
_SCALAR = re.compile(r"np\.(?:float|u?int)\d\d?\(|\)")  # as NumPy 2 prints the items of a list
_VECTOR = re.compile(rf"\s*\[((?:[-+\d.eE,\s]|nan|{_SCALAR.pattern})*)\]\s*")
_CODE = re.compile(r"[A-Za-z]{1,4}[-/ ]?\d[\w./-]*")
_LIMIT = re.compile(r"\s*(?:[<>]=?|[≤≥])")
_INFINITY = re.compile(r"\s*[-+]?(inf|infinity|∞)\s*", re.I)


def _parse_vectors(cells: Written, form: Column | None) -> Parsed:
    """Lists such as [0.1, 0.2] or [0.1 0.2]."""
    vectors = {}
    for code, text in enumerate(cells.values):
        if match := _VECTOR.fullmatch(text):
            if "..." in text:
                problem = "is a list of numbers whose middle was cut out when it became text"
                remedy = 'with Dask, under dask.config.set({"dataframe.convert-string": False})'
                raise cells.refuse(code, f"{problem}. Keep the column as lists or arrays; {remedy}")
            with suppress(ValueError), np.errstate(over="ignore"):
                numbers = _SCALAR.sub("", match[1]).replace(",", " ").split()
                vectors[code] = np.array(numbers, np.float32)
    lengths = Counter(filter(None, map(len, vectors.values())))
    width = form.width if form else max(lengths, key=lengths.__getitem__, default=1)
    values, misfits = np.full((len(cells.values), width), np.nan, np.float32), {}
    for code, vector in vectors.items():
        if len(vector) == width:
            values[code] = vector
        elif len(vector):
            misfits[code] = f"is not a list of {width} numbers"
    return Parsed(values, Column(VECTOR, width=width), misfits)


# For each kind: its name in messages, whether a cell looks like one, and how a column is read.
_KINDS: dict[str, tuple[str, Callable[[str], object], Callable[..., Parsed]]] = {
    NUMBER: ("number", lambda x: is_number(x) or x.strip().lower() in TRUTHS, parse_numbers),
    TIME: ("date", is_date, parse_dates),
    DURATION: ("duration", is_duration, parse_durations),
    VECTOR: ("list of numbers", _VECTOR.fullmatch, _parse_vectors),
}


def _unread(cells: Written, parsed: Parsed) -> tuple[list[int], list[int]]:
    """The values that were not read: those that say that they are missing, and the strays."""
    gaps = np.isnan(parsed.values)
    missing: list[int] = []
    strays: list[int] = []
    for code in np.flatnonzero(gaps.all(axis=1) if gaps.ndim > 1 else gaps).tolist():
        text = cells.values[code]
        (missing if is_missing(text) or text == "[]" else strays).append(code)
    return missing, strays


def _are_few(cells: Written, parsed: Parsed, has_notes: bool) -> bool:
    counts, (missing, strays) = cells.counts, _unread(cells, parsed)
    limit = _STRAY_SHARE * (counts.sum() - counts[missing].sum())
    is_noted = (
        has_notes and len(strays) <= _STRAY_NOTES and counts[list(parsed.misfits)].sum() <= limit
    )
    return bool(is_noted or counts[strays].sum() <= limit)


def detect(cells: Written, form: Column | None = None) -> Parsed | None:
    """The reading of the strings as the kind of value that they stand for, if any.

    ``form`` is for cells that have two readings, and nothing else to settle which.
    """
    some = [x for x in cells.values[:: len(cells.values) // 16 + 1] if not is_missing(x)]
    for kind, (_, looks, parse) in _KINDS.items():
        if 2 * sum(map(bool, map(looks, some))) < max(len(some), 1):
            continue
        if kind == NUMBER and are_codes(cells):
            return None
        parsed = parse(cells, None)
        if parsed.doubt and form:
            parsed = parse(cells, parsed.column._replace(mark=form.mark, order=form.order))
        missing, strays = _unread(cells, parsed)
        read = len(cells.values) - len(missing) - len(strays)
        # Among few values, one that repeats is a category, as "many" is beside 1, 2 and 3.
        are_slips = cells.counts[strays].sum() == len(strays) <= _STRAY_SHARE * len(cells.codes)
        # Many strays with digits that repeat are codes, as V57 and E888 are beside 428 and 250.01.
        repeated = [cells.values[code] for code in strays if cells.counts[code] > 1]
        if kind == NUMBER and sum(bool(_CODE.fullmatch(x)) for x in repeated) > _STRAY_NOTES:
            return None
        is_timed = strays and is_duration(f"1 {parsed.column.unit}") and kind == NUMBER
        if is_timed and all(is_duration(cells.values[code]) for code in strays):
            continue  # 1 hr beside 45 min
        # Beside more values, it takes two that are as common as those, such as S and M among sizes.
        common = np.count_nonzero(cells.counts[strays] >= max(np.median(cells.counts) / 2, 3))
        if (
            read
            and (read > (30 if common > 1 else 10) or are_slips)
            and _are_few(cells, parsed, True)
        ):
            return parsed._replace(column=_described(cells, parsed))
    return None


def _described(cells: Written, parsed: Parsed) -> Column:
    """The column, with the dtype that its values are given back in."""
    column, dtype = parsed.column, ""
    if all(x.strip().lower() in TRUTHS or is_missing(x) for x in cells.values):
        dtype = "bool"
    elif column.kind == NUMBER:
        dtype = "int64" if (parsed.values % 1 == 0).all() and not column.mark else "float64"
    return column._replace(dtype=dtype, written=True)


def read(cells: Written, kind: str, form: Column | None, *, exact: bool = False) -> Parsed:
    """Each row's value, in a column of known kind.

    With ``exact``, no stray cell is allowed. Where fit saw only typed cells, a note such as
    "pending" is allowed only among many cells that can be read.
    """
    return finish(cells, _KINDS[kind][2](cells, form), exact, not form or form.written)


def finish(cells: Written, parsed: Parsed, exact: bool = False, has_notes: bool = True) -> Parsed:
    """The reading with a value for each row. A few strays are reported, and more are refused."""
    values, column, _, doubt = parsed
    if doubt:
        raise doubt
    if not np.isfinite(values).all():
        _check_unread(cells, parsed, exact, has_notes)
    if settled := column.mark or column.order:
        cells.style.settled[cells.column] = settled
    gap = np.full((1, *values.shape[1:]), "NaT" if values.dtype.kind in "mM" else np.nan)
    return parsed._replace(values=np.concatenate([values, gap.astype(values.dtype)])[cells.codes])


def _without_limits(cells: Written, parsed: Parsed, strays: list[int]) -> list[int]:
    """Gives <0.5 and >500 their numbers. As gaps, the two ends would look alike, and typical."""
    limits = [code for code in strays if _LIMIT.match(cells.values[code])]
    if limits and parsed.column.kind == NUMBER:
        texts = [_LIMIT.sub("", cells.values[code]) for code in limits]
        own = Written(texts, np.arange(len(texts)), cells.column, cells.style)
        values, _, _, doubt = parse_numbers(own, parsed.column)
        parsed.values[limits] = np.where(np.isinf(values) | bool(doubt), np.nan, values)
        cells.report(compress(limits, ~np.isnan(parsed.values[limits])), "counts as its limit")
    return [code for code in strays if np.isnan(parsed.values[code]).all()]


def _check_unread(cells: Written, parsed: Parsed, exact: bool, has_notes: bool) -> None:
    missing, strays = _unread(cells, parsed)
    infinite = [code for code in strays if _INFINITY.fullmatch(cells.values[code])]
    if infinite := infinite or np.nonzero(np.isinf(parsed.values))[0].tolist():
        raise cells.refuse(infinite[0], "is not a finite number. Empty the cell if it is unknown")
    if strays:
        usual = f"is not a {_KINDS[parsed.column.kind][0]}"
        if parsed.column.kind == NUMBER and is_date(cells.values[strays[0]]):
            usual += ". If fit saw such dates as numbers, format those as dates and fit again"
        if exact or not _are_few(cells, parsed, has_notes):
            first = next(iter(parsed.misfits), strays[0])
            raise cells.refuse(first, parsed.misfits.get(first, usual))
        if strays := _without_limits(cells, parsed, strays):
            problem = parsed.misfits.get(strays[0], usual).partition(". ")[0]
            cells.report(strays, f"{problem}, and counts as missing")
    errors = (code for code in missing if SHEET_ERROR.fullmatch(cells.values[code]))
    cells.report(errors, "is a spreadsheet error, and counts as missing")
