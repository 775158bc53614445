"""Decides what each column of a table is."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import hedgerow
from hedgerow._schema.columns import CategoryColumn, Column, TextColumn, VectorColumn
from hedgerow._schema.dates import look_like_dates, look_like_durations
from hedgerow._schema.measures import DateColumn, DurationColumn, NumberColumn
from hedgerow._schema.numbers import is_missing, is_number, look_like_numbers, units_in, usual_unit
from hedgerow._schema.preparation import Preparation, Prepared
from hedgerow._schema.rows import Cells, Rows, Source
from hedgerow._schema.scaling import Relevance, fit_scaling, like_pixels, unscaled
from hedgerow._schema.text import as_text, folded, loose
from hedgerow._types import Array
from hedgerow.cli._choices import Roles, Scale
from hedgerow.cli._console import BadInput, listed, quoted

MOST_CATEGORIES = 64
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key)|^(index|row|no\.?|nr\.?|#|unnamed: 0))$|[a-z]I[dD]$")
_PADDED = re.compile(r"0\d+(?: [A-Z]|[A-Za-z]*\d*)")
# Digits that no float holds, or letters right after digits that are no usual unit.
_UNIT = r"[KMGT]?[BVW]|[KMGLCFN]|[KM][GM]|[CDM]L|CM|LB|OZ|FT|IN|HP|HZ|CC|MS"
_CODE = re.compile(rf"\d{{17,}}|\d+-[A-Za-z]+|\d+(?!(?:{_UNIT})\Z)[A-Z]{{1,2}}")
_VECTOR = re.compile(r"\[[-+\d.eE,\s]+\]")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\d]{2}\S*")  # Some scripts have no spaces.
BOUND = re.compile(r"[<>≤≥]=? ?[-+]?[\d.,]+")


@dataclass
class Survey:
    preparation: Preparation
    prepared: Prepared
    scaled: bool
    order: list[str]  # the table's columns
    left_out: dict[str, str] = field(default_factory=dict)  # column: reason

    def report(self, encoded: Mapping[str, str] | None = None) -> list[str]:
        """`encoded` is what the model's own encoder made of each column."""
        found = {column.name: column.kind for column in self.preparation.columns}
        left_out = dict(self.left_out)
        for name, note in (encoded or {}).items():
            if note.startswith("left out: "):
                left_out[name] = f"for now ({note.removeprefix('left out: ')})"
                del found[name]
            elif found[name] in ("text", "category") and not note.startswith(("date", "duration")):
                found[name] = "text" if note.startswith("text") else "category"
        kinds = {
            "number": "numbers",
            "date": "dates",
            "duration": "durations",
            "category": "categories",
            "text": "text",
            "vector": "lists of numbers",
        }
        lines = []
        for kind, title in kinds.items():
            if names := [name for name in self.order if found.get(name) == kind]:
                unscaled = ", not scaled" if kind == "number" and not self.scaled else ""
                lines.append(f"Columns of {title}{unscaled}: {listed(names)}")
        for reason in dict.fromkeys(left_out.values()):
            names = [name for name, own in left_out.items() if own == reason]
            lines.append(f"Left out, {reason}: {listed(names)}")
        return lines


def survey(
    rows: Rows, roles: Roles, relevant: Relevance | None = None, frame: bool = False
) -> Survey:
    """Look at every column but the target, the id and those to ignore.

    With `frame`, the columns are for a model that takes typed frames, and so free text too.
    """
    source = rows.source
    taken = {source.require(name, "named by --ignore") for name in roles.ignore}
    taken |= {
        source.require(name, "named by an option") for name in (roles.target, roles.id) if name
    }
    forced = {source.require(name, "named by --category") for name in roles.categories}
    texts = {source.require(name, "named by --text") for name in roles.text}
    if clash := texts & (taken | forced):
        raise BadInput(f"--text and another option both name {quoted(source.names[min(clash)])}")
    found: list[tuple[Column, Array]] = []
    left_out = {}
    for place, name in enumerate(source.names):
        if place in taken:
            continue
        source.find(name)  # Refuses a repeated name.
        cells = rows.cells(place)
        result: tuple[Column, Array] | str
        if place in texts:
            result = TextColumn(name), cells.texts()
        else:
            result = _categories(cells) if place in forced else _examine(cells, frame)
        if not isinstance(result, str):
            found.append(result)
        elif place not in source.unnamed or any(cells.values):
            left_out[name] = result

    scaled = roles.scale is Scale.STANDARD or (roles.scale is Scale.AUTO and not like_pixels(found))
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
    preparation = unscaled(found) if frame else fit_scaling(found, scaled, relevant)
    return Survey(
        preparation,
        preparation.expand([v for _, v in found]),
        scaled or frame,
        source.names,
        left_out,
    )


def table_encoder(found: Survey, roles: Roles, source: Source, text_model: str | None) -> Any:
    """An encoder that knows what the user said, and that codes such as 007 are no numbers."""

    def own(names: tuple[str, ...]) -> list[str]:
        return [source.names[source.require(name, "named by an option")] for name in names]

    categories = [
        column.name
        for column in found.preparation.columns
        if isinstance(column, CategoryColumn)
        and (column.name in own(roles.categories) or any(map(is_number, column.categories)))
    ]
    return hedgerow.TableEncoder(categories=categories, text=own(roles.text), text_model=text_model)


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
    """Whether the digits are names, such as 007 or 170D, in many values or in all of one width."""
    if cells.kind == "number" and (
        cells.data.dtype.kind == "f" or cells.data.dropna().max() < 1e16
    ):
        return False
    values = cells.values
    padded = sum(text[:1] == "0" and _PADDED.fullmatch(text) is not None for text in values)
    if padded and (padded > len(values) / 20 or len({len(text) for text in values if text}) == 1):
        return True
    if 5 * sum(_CODE.fullmatch(text) is not None for text in values[:99]) <= len(values[:99]):
        return False
    # As names, values that seldom repeat would be left out. With one unit, they may be measures.
    return len(values) <= max(21, len(cells.codes) / 2) or len(units_in(cells)) > 1


def number_column(cells: Cells, advice: str) -> tuple[NumberColumn, Array]:
    column = NumberColumn(cells.name, unit=usual_unit(cells), may_be_ticks=False)
    values = column.parse(cells, advice)
    column.mark = cells.source.marks.get(cells.column, "")
    return column, values


def _examine(cells: Cells, frame: bool) -> tuple[Column, Array] | str:
    """A column and its values, or the reason to leave it out."""
    if frame and cells.column not in cells.source.unnamed and _has_vectors(cells):
        return (vectors := VectorColumn(cells.name)), vectors.read(cells)
    is_typed = cells.kind in ("number", "date", "duration")
    if is_typed:
        present, distinct = cells.data.count(), cells.data.nunique()
    else:
        gaps = cells.counts()[cells.values.index("")] if "" in cells.values else 0
        present, distinct = len(cells.codes) - gaps, len(cells.values) - bool(gaps)
    if not present:
        return "empty"
    if cells.column in cells.source.unnamed:
        return "without a name in the header"
    if _ID_NAME.search(cells.name) and distinct == present and present > 1:
        return "as names for the rows (--id uses one)"
    advice = f", or pass --category or --ignore with {quoted(cells.name)}"
    kind = cells.kind if is_typed else _spelled_kind(cells)
    if kind == "number" and not (is_typed and has_codes(cells)):
        column, values = number_column(cells, advice)
        if len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all():
            cells.source.notice(
                ("counter", cells.column),
                f"column {quoted(cells.name)} only counts the rows; if that means nothing, "
                "pass it to --id or --ignore",
            )
        return column, values
    if kind == "date":
        dates = DateColumn(cells.name)
        values = dates.parse(cells, advice)
        dates.order = cells.source.orders.get(cells.column, "")
        return dates, values
    if kind == "duration":
        return (spans := DurationColumn(cells.name)), spans.parse(cells, advice)
    bounds = [code for code, text in enumerate(cells.values[:99]) if BOUND.fullmatch(text)]
    if bounds and look_like_numbers(cells).sum() > 10:
        cells.notice(bounds, "is not a number, so the column's numbers were taken as text")
    some = cells.values[:: len(cells.values) // 200 + 1]
    words = np.mean([len(_WORD.findall(text)) for text in some])
    is_varied = present >= 10 and distinct > max(0.5 * present, min(20, present - 1))
    if frame and (words >= 1.5 if is_varied else words >= 3):
        return TextColumn(cells.name), cells.texts()
    if is_varied:
        return "as text that seldom repeats (--category keeps it)"
    return _categories(cells)


def _has_vectors(cells: Cells) -> bool:
    """Whether the first cells are lists of numbers, all of one length."""
    first = [text for text in map(as_text, cells.data.iloc[:20]) if text]
    lengths = {len(text.replace(",", " ").strip("[] ").split()) for text in first}
    return len(lengths) == 1 and all(map(_VECTOR.fullmatch, first))


def _spelled_kind(cells: Cells) -> str:
    if mostly(cells, look_like_numbers(cells)):
        # Few values with many units are names, such as 1st, 2nd, 3rd or 4A, 4B.
        units = units_in(cells)
        has_one_unit = max(units.values()) >= 0.8 * units.total() or len(cells.values) > 21
        return "number" if has_one_unit and not has_codes(cells) else "text"
    dates, durations = look_like_dates(cells), look_like_durations(cells)
    if durations.sum() > dates.sum() and mostly(cells, durations):
        return "duration"
    return "date" if mostly(cells, dates) else "text"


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
    return not isinstance(column, TextColumn) and bool((values == values[0]).all())
