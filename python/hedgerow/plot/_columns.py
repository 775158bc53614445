"""The columns that a model leans on, and those that made one answer or many."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._cases import signed
from hedgerow._wording import counted
from hedgerow.plot import _models, _style, _text
from hedgerow.plot._examples import Look

_ROW_POINTS, _SWARM_POINTS = 19, 27
_NAME_POINTS, _CELL_POINTS, _BAR_POINTS, _GAP = 240, 200, 300, 10
_MOST_ROWS = 400
_HINTED = 1.05  # Text on a coarse raster may be this much wider than it measures.


def importances(model: Any, *, n: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the ``n`` largest of ``feature_importances_`` as bars.

    Parameters
    ----------
    model : fitted HedgerowClassifier or HedgerowRegressor
    n : int, default=15
    ax : matplotlib.axes.Axes, optional
    """
    n, shares = _checked_count(model, n, ax, 0), model.feature_importances_
    shown, known = np.argsort(-shares, kind="stable")[:n], list(model.encoder_.columns_)
    names = [_text.printable(known[column]) for column in shown]
    labels = [_text.percent(share) if 0 < share < 1 else f"{share:.0%}" for share in shares[shown]]
    detail = "Share of all contributions to answers" if shares.any() else "No column matters"
    if len(shown) < len(shares):
        detail += f"; {len(shown):,} of {counted(len(shares), 'column')}"
    heading = "Importance of the columns", detail
    return _bars(ax, heading, names, [], shares[shown], labels, "importance")


def contributions(model: Any, X: Any, *, n: int = 10, ax: Axes | None = None) -> Axes:
    """Draw one row's contributions as bars, or many rows' as a dot for each row and column.

    Many rows of two classes all show their contributions to the second class. Of several outputs,
    the first is shown.

    Parameters
    ----------
    model : fitted HedgerowClassifier or HedgerowRegressor
    X : one row, or rows, as the model takes them
        Of over 400 rows, it draws 400 that are evenly spaced.
    n : int, default=10
        The most columns to draw.
    ax : matplotlib.axes.Axes, optional
    """
    n = _checked_count(model, n, ax, 1)
    is_messages = isinstance(X, pd.Series) and model.n_features_in_ == 1 < len(X)
    batch = X if is_messages else _models.as_batch(model, X)
    if (count := _models.row_count(batch)) > _MOST_ROWS:
        batch = _models.take_rows(batch, np.linspace(0, count - 1, _MOST_ROWS).astype(np.intp))
    why = model.explain(batch)
    parts = why.contributions[:: len(why.base) // len(why.answers)]
    sizes = parts.abs().mean().to_numpy()
    shown = np.argsort(-sizes, kind="stable")[: min(n, max(np.count_nonzero(sizes), 1))]
    look = Look(model, None)
    rows = [
        (look.fields(row), 0 if hasattr(row, "indptr") else None) for row in _models.each_row(batch)
    ]
    cells = [
        [fields.get(_models.key_of(fields, parts.columns[j]), gap) for fields, gap in rows]
        for j in shown
    ]
    if count == 1:
        return _one_row(model, why, parts.iloc[0], shown, [own[0] for own in cells], ax)
    return _swarms(model, why, parts, shown, cells, count, ax)


def _checked_count(model: Any, n: int, ax: Axes | None, spare: int) -> int:
    """How many columns to draw, with some lines to spare in given axes."""
    n = whole_number("n", n, 1)
    _models.check_fitted(model, "suspects", "a HedgerowClassifier or a HedgerowRegressor")
    return n if ax is None else min(n, max(int(_style.room(ax)[1] / _ROW_POINTS) - spare, 1))


def _one_row(model: Any, why: Any, parts: Any, shown: Any, cells: Any, ax: Axes | None) -> Axes:
    names = [_text.printable(name) for name in parts.index[shown]]
    texts = ["missing" if pd.isna(cell) is True else _text.brief(cell) for cell in cells]
    amounts = parts.to_numpy()[shown]
    if others := len(parts) - len(shown):
        names, texts = [*names, counted(others, "other column")], [*texts, ""]
        amounts = np.append(amounts, parts.sum() - amounts.sum())
    is_share = hasattr(model, "classes_")
    spell = _text.percent if is_share else _text.brief
    title = _models.headline(model, why)
    detail = f"From {spell(why.base[0])} for the usual row to {spell(why.base[0] + parts.sum())}"
    detail += ", in percentage points" * is_share
    if why.sources["corrected"][0]:
        detail = "A correction gave this answer, so no column had a say"
    labels = [signed(amount, is_share) for amount in amounts]
    return _bars(ax, (title, detail), names, texts, amounts, labels, "contribution")


def _bars(
    ax: Axes | None,
    heading: tuple[str, str],
    names: list[str],
    cells: list[str],
    amounts: Any,
    labels: list[str],
    gid: str,
) -> Axes:
    """A line for each column: its name, any cell, and its amount as a labeled bar."""
    left = min(max(map(_text.width, names)), _NAME_POINTS) * _HINTED
    middle = min(max(map(_text.width, cells), default=0), _CELL_POINTS) * _HINTED
    gaps, heights = (2 if cells else 1) * _GAP, (np.arange(len(names)) + 0.5) * _ROW_POINTS
    size = left + middle + gaps + _BAR_POINTS, len(names) * _ROW_POINTS
    with _style.sheet(ax, size, *heading) as ax:
        width = _style.room(ax)[0]
        left, middle = min(left, (0.35 if cells else 0.5) * width), min(middle, 0.3 * width)
        low, high = min(amounts.min(), 0), max(amounts.max(), 0)
        margin = max(map(_text.width, labels)) + 5
        begin = left + middle + gaps + margin * (low < 0)
        scale = max(width - margin - begin, 1) / (high - low or 1)
        zero, colors = begin - low * scale, _style.class_colors(2)[1 * (amounts < 0)]
        ax.barh(heights, amounts * scale, 11, zero, color=colors, gid=gid)
        ax.plot([zero, zero], [0, size[1]], color=_style.ink(0.35), linewidth=0.7)
        for line, (amount, y) in enumerate(zip(amounts, heights, strict=True)):
            _style.write(ax, left, y, names[line], left / _HINTED, ha="right")
            if cells:
                _style.write(ax, left + _GAP, y, cells[line], middle / _HINTED, ink=0.6)
            gap, align = (-4, "right") if amount < 0 else (4, "left")
            _style.write(ax, zero + amount * scale + gap, y, labels[line], ha=align, ink=0.6)
    return ax


def _swarms(
    model: Any, why: Any, parts: Any, shown: Any, cells: Any, count: int, ax: Axes | None
) -> Axes:
    amounts, aim = parts.to_numpy()[:, shown], "the answer"
    if hasattr(model, "classes_"):
        amounts, aim = 100 * amounts, "the probability of each row's answer, in points"
        if why.answers.ndim == 1 and len(model.classes_) == 2:
            amounts *= np.where(why.answers == model.classes_[1], 1, -1)[:, None]
            aim = f"the probability of {_text.shorten(_text.printable(model.classes_[1]), 60)}"
            aim += ", in points"
    ax = _style.chart(ax, (7.2, (len(shown) * _SWARM_POINTS + 100) / 72))
    shades, rng = mpl.colormaps["coolwarm"].with_extremes(bad="0.3"), np.random.default_rng(0)
    for line, (own, values) in enumerate(zip(amounts.T, cells, strict=True)):
        # Dots spread out where they are many.
        crowds, edges = np.histogram(own, 60, (amounts.min(), amounts.max()))
        spread = np.sqrt(crowds / crowds.max())[np.searchsorted(edges[1:-1], own, "right")]
        numbers = pd.Series(values).infer_objects()
        ranks = numbers.rank(method="dense") - 1 if numbers.dtype.kind in "biufmM" else np.nan * own
        heights = line + 0.36 * spread * rng.uniform(-1, 1, len(own))
        colors = shades(np.asarray(ranks) / np.nanmax([*ranks, 1]))
        ax.scatter(own, heights, 9, colors, lw=0, gid="contribution")
    ax.axvline(0, color=_style.ink(0.35), linewidth=0.7, zorder=0)
    names = [_text.shorten(_text.printable(name), _NAME_POINTS) for name in parts.columns[shown]]
    ax.set_yticks(range(len(shown)), names, color=_style.ink(), **_text.LITERAL)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    _style.name_axes(ax, f"Added to {aim}", "")
    key = (1.0, "high value"), (0.0, "low value"), (np.nan, "no number")
    _style.legend(ax, [(shades(rank), text) for rank, text in key])
    detail = f"{len(parts):,} of {count:,} rows" if count > len(parts) else counted(count, "row")
    if len(shown) < parts.shape[1]:
        detail += f"; {len(shown):,} of {counted(parts.shape[1], 'column')}"
    _style.heading(ax, "Contributions", detail)
    return ax
