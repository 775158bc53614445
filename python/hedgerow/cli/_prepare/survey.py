"""Decides what each column of a table is, and how to scale it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hedgerow._types import Array
from hedgerow.cli._choices import Roles, Scale
from hedgerow.cli._console import BadInput, listed, quoted
from hedgerow.cli._prepare.columns import (
    CYCLES,
    DAY,
    CategoryColumn,
    Column,
    DateColumn,
    Measure,
    NumberColumn,
    on_circle,
)
from hedgerow.cli._prepare.preparation import Preparation, Prepared, fits
from hedgerow.cli._tables.dates import look_like_dates
from hedgerow.cli._tables.numbers import is_missing, look_like_numbers, units_in
from hedgerow.cli._tables.rows import Cells, Rows, folded, loose

MOST_CATEGORIES = 64
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key)|^(index|row|no\.?|nr\.?|#|unnamed: 0))$|[a-z]I[dD]$")
_CODE = re.compile(r"0\d+")

# Whether some features, given as columns, say something about the target.
Relevance = Callable[[Array], bool]


@dataclass
class Survey:
    preparation: Preparation
    prepared: Prepared
    scaled: bool
    order: list[str]  # the table's columns
    left_out: dict[str, str] = field(default_factory=dict)  # column: reason

    def report(self) -> list[str]:
        found = {column.name: column.kind for column in self.preparation.columns}
        kinds = {"number": "numbers", "date": "dates", "category": "categories"}
        lines = []
        for kind, title in kinds.items():
            if names := [name for name in self.order if found.get(name) == kind]:
                unscaled = ", not scaled" if kind == "number" and not self.scaled else ""
                lines.append(f"Columns of {title}{unscaled}: {listed(names)}")
        for reason in dict.fromkeys(self.left_out.values()):
            names = [name for name, own in self.left_out.items() if own == reason]
            lines.append(f"Left out, {reason}: {listed(names)}")
        return lines


def survey(rows: Rows, roles: Roles, relevant: Relevance | None = None) -> Survey:
    """Look at every column but the target, the id and those to ignore."""
    source = rows.source
    taken = {source.require(name, "named by --ignore") for name in roles.ignore}
    taken |= {
        source.require(name, "named by an option") for name in (roles.target, roles.id) if name
    }
    forced = {source.require(name, "named by --category") for name in roles.categories}
    found: list[tuple[Column, Array]] = []
    left_out = {}
    for place, name in enumerate(source.names):
        if place in taken:
            continue
        source.find(name)  # Refuses a repeated name.
        cells = rows.cells(place)
        result = _categories(cells) if place in forced else _examine(cells)
        if not isinstance(result, str):
            found.append(result)
        elif place not in source.unnamed or any(cells.values):
            left_out[name] = result

    scaled = roles.scale is Scale.STANDARD or (
        roles.scale is Scale.AUTO and not _like_pixels(found)
    )
    if scaled:
        constant = [column.name for column, values in found if _is_constant(column, values)]
        left_out |= dict.fromkeys(constant, "with one value throughout")
        found = [(column, values) for column, values in found if column.name not in left_out]
        # The order of the table's columns must not change the model, not even by rounding.
        found.sort(key=lambda pair: loose(pair[0].name))
    if not found:
        reasons = "; ".join(f"{quoted(name)}, {why}" for name, why in list(left_out.items())[:5])
        raise BadInput(
            f"{source.name} has no column to learn from"
            + (f". Left out: {reasons}" if reasons else "")
        )
    for column, values in found:
        if isinstance(column, Measure):
            _fit_measure(column, values, scaled or isinstance(column, DateColumn))
        if isinstance(column, DateColumn) and relevant:
            column.cycles = _cycles(values, relevant)
    preparation = Preparation([column for column, _ in found], _dtype(found, scaled))
    return Survey(
        preparation, preparation.expand([v for _, v in found]), scaled, source.names, left_out
    )


def mostly(cells: Cells, looks: Array) -> bool:
    """Whether a column is of the kind that `looks` marks, perhaps with some mistyped cells."""
    counts = cells.counts()
    odd = [code for code in np.flatnonzero(~looks) if not is_missing(cells.values[code])]
    if not odd:
        return bool(looks.any())
    if looks.sum() <= 10 and counts[odd].min() > 1:  # such as 1, 2, 3 and "4 or more"
        return False
    return bool(counts[looks].sum() > counts[odd].sum())


def has_codes(cells: Cells) -> bool:
    """Whether the digits are names, such as 007: leading zeros on one width, or on many values."""
    padded = sum(text[:1] == "0" and _CODE.fullmatch(text) is not None for text in cells.values)
    if not padded:
        return False
    return padded > len(cells.values) / 20 or len({len(text) for text in cells.values if text}) == 1


def number_column(cells: Cells, advice: str) -> tuple[NumberColumn, Array]:
    units = units_in(cells)
    column = NumberColumn(cells.name, unit=units.most_common(1)[0][0] if units else "")
    values = column.parse(cells, advice)
    column.mark = cells.source.marks.get(cells.column, "")
    return column, values


def _examine(cells: Cells) -> tuple[Column, Array] | str:
    """A column and its values, or the reason to leave it out."""
    counts = cells.counts()
    present = len(cells.codes) - (counts[cells.values.index("")] if "" in cells.values else 0)
    distinct = len(cells.values) - ("" in cells.values)
    if not present:
        return "empty"
    if cells.column in cells.source.unnamed:
        return "without a name in the header"
    if _ID_NAME.search(cells.name) and distinct == present and present > 1:
        return "as names for the rows (--id uses one)"
    advice = f", or pass --category or --ignore with {quoted(cells.name)}"
    if mostly(cells, look_like_numbers(cells)):
        # Few values with many units are names, such as 1st, 2nd, 3rd or 4A, 4B.
        units = units_in(cells)
        if not has_codes(cells) and (max(units.values()) >= 0.8 * units.total() or distinct > 20):
            column, values = number_column(cells, advice)
            if len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all():
                cells.source.notice(
                    ("counter", cells.column),
                    f"column {quoted(cells.name)} only counts the rows; if that means nothing, "
                    "pass it to --id or --ignore",
                )
            return column, values
    elif mostly(cells, look_like_dates(cells)):
        dates = DateColumn(cells.name)
        values = dates.parse(cells, advice)
        dates.order = str(cells.source.orders.get(cells.column, ""))
        return dates, values
    if present >= 10 and distinct > max(0.5 * present, min(20, present - 1)):
        return "as text that seldom repeats (--category keeps it)"
    return _categories(cells)


def _categories(cells: Cells) -> tuple[Column, Array]:
    totals: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    counts = cells.counts()
    for code in np.argsort(-counts, kind="stable"):
        key = folded(cells.values[code])
        totals[key] += counts[code]
        if spellings.setdefault(key, cells.values[code]) != cells.values[code]:
            cells.notice([code], "counts as the category that differs only in letter case")
    kept = [spellings[key] for key, _ in totals.most_common(MOST_CATEGORIES)]
    complete = len(kept) == len(totals)
    return CategoryColumn(cells.name, kept, 4 if complete else 16, complete), cells.texts()


def _is_constant(column: Column, values: Array) -> bool:
    if isinstance(column, CategoryColumn):
        return len(column.categories) == 1
    return bool((values == values[0]).all())


def _like_pixels(found: list[tuple[Column, Array]]) -> bool:
    """Many columns of bytes on one scale. Scaling each would blow up those that are seldom used."""
    if len(found) < 16 or not all(isinstance(column, NumberColumn) for column, _ in found):
        return False
    if not all(fits(values[~np.isnan(values)], "uint8") for _, values in found):
        return False
    tops = np.array([np.nanmax(values) for _, values in found])
    tops = tops[tops > 0]
    if not len(tops) or tops.max() == 1:
        return True
    # A yes-or-no column beside larger numbers would count for nothing unless scaled.
    has_flags = any(np.nanmax(values) == 1 and np.nanmean(values) > 0.05 for _, values in found)
    return bool(np.mean(2 * tops >= tops.max()) >= 0.75) and not has_flags


def _fit_measure(column: Measure, values: Array, scaled: bool) -> None:
    present = values[~np.isnan(values)]
    column.flagged = len(present) < len(values)
    column.fill = float(np.quantile(present, 0.5, method="lower"))
    if scaled:
        # A value from the column, not its mean, so that subtracting it is exact more often.
        column.center = column.fill
        reach = float(np.abs(present - column.center).max()) or 1.0
        column.scale = reach * float(np.std((present - column.center) / reach)) or reach
    # Much farther out, squared distances would overflow float32.
    column.limit = max(1e15 * column.scale, 1e3 * float(np.abs(present - column.center).max()))


def _cycles(seconds: Array, relevant: Relevance) -> list[str]:
    """The cycles that the target follows. Any other would only add noise to every distance."""
    span = np.nanmax(seconds) - np.nanmin(seconds)
    has_times = np.nanstd(np.mod(seconds, DAY)) > 0
    return [
        name
        for name, period in CYCLES.items()
        if span >= 2 * period
        and (has_times or period > DAY)
        and relevant(np.column_stack(on_circle(seconds, period)))
    ]


def _dtype(found: list[tuple[Column, Array]], scaled: bool) -> str:
    """The narrowest type that keeps the values as they were typed."""
    measures = [(column, v[~np.isnan(v)]) for column, v in found if isinstance(column, Measure)]
    plain = not scaled and all(isinstance(column, NumberColumn) for column, _ in found)
    if plain and all(fits(values, "uint8") for _, values in measures):
        return "uint8"
    # Hundreds of columns are an embedding, where speed counts for more than the eighth digit.
    if scaled and len(measures) > 100:
        return "float32"
    return "float32" if all(_float32_holds(*measure) for measure in measures) else "float64"


def _float32_holds(column: Measure, values: Array) -> bool:
    reach = np.abs(values - column.center).max()
    if isinstance(column, DateColumn):
        step = next((step for step in (DAY, 60, 1) if not np.mod(values, step).any()), 0)
        return bool(reach < step * 2**22)
    decimals = next((n for n in range(8) if (np.round(values, n) == values).all()), None)
    return decimals is not None and bool(reach * 10**decimals < 2**22)
