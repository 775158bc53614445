"""How the published methods, which trust their distances, get columns on one scale."""

from collections.abc import Callable

import numpy as np

from hedgerow._schema.columns import Column
from hedgerow._schema.measures import CYCLES, DAY, DateColumn, Measure, NumberColumn, on_circle
from hedgerow._schema.preparation import Preparation, fits
from hedgerow._types import Array

# Whether some features, given as columns, say something about the target.
Relevance = Callable[[Array], bool]


def fit_scaling(
    found: list[tuple[Column, Array]], scaled: bool, relevant: Relevance | None
) -> Preparation:
    """The preparation of these columns, given with their values. Dates are always scaled."""
    for column, values in found:
        if isinstance(column, Measure):
            _fit_measure(column, values, scaled or not isinstance(column, NumberColumn))
        if isinstance(column, DateColumn) and relevant:
            column.cycles = _cycles(values, relevant)
    return Preparation([column for column, _ in found], _dtype(found, scaled))


def unscaled(found: list[tuple[Column, Array]]) -> Preparation:
    """The preparation for a model that takes frames. Only the type of wide rows is chosen."""
    columns = [column for column, _ in found]
    for column, values in found:
        if isinstance(column, Measure):
            _fit_measure(column, values, scaled=False)
    return Preparation(columns, "uint8" if like_pixels(found) else "float64", frame=True)


def like_pixels(found: list[tuple[Column, Array]]) -> bool:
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
