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
from hedgerow.plot._colors import class_colors, legend
from hedgerow.plot._examples import Look, is_sparse
from hedgerow.plot._style import Heading

_ROW_POINTS, _SWARM_POINTS, _NAME_POINTS, _WIDTH_POINTS = 19, 27, 240, 480
_MOST_ROWS = 400


def importances(model: Any, *, n: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the ``n`` largest of ``feature_importances_`` as bars.

    Parameters
    ----------
    model : fitted HedgerowClassifier or HedgerowRegressor
    n : int, default=15
    ax : matplotlib.axes.Axes, optional
    """
    n, shares = _checked_count(model, n, ax, 0), model.feature_importances_
    shown, names = np.argsort(-shares, kind="stable")[:n], list(model.encoder_.columns_)
    labels = [_text.percent(share) if 0 < share < 1 else f"{share:.0%}" for share in shares[shown]]
    detail = "Share of all contributions to answers" if shares.any() else "No column matters"
    detail += f"; {_text.some_of(len(shown), len(shares), 'column')}"
    heading = "Importance of the columns", detail
    return _bars(ax, heading, [names[j] for j in shown], shares[shown], labels)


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
    batch = _models.as_batch(model, X)
    if (count := _models.row_count(batch)) > _MOST_ROWS:
        batch = _models.take_rows(batch, np.linspace(0, count - 1, _MOST_ROWS).astype(np.intp))
    why = model.explain(batch)
    parts = why.contributions[:: len(why.base) // len(why.answers)]
    sizes = parts.abs().mean().to_numpy()
    main = parts.iloc[:, np.argsort(-sizes, kind="stable")[: min(n, np.count_nonzero(sizes) or 1)]]
    rows = _models.as_read(model, _models.each_row(batch))
    gap, fields = 0 if is_sparse(rows[0]) else None, list(map(Look(model, None).fields, rows))
    cells = [[row.get(name, gap) for row in fields] for name in main]
    if count == 1:
        return _one_row(model, why, main.iloc[0], parts.iloc[0], [own[0] for own in cells], ax)
    detail = _text.some_of(len(parts), count, "row")
    detail += f"; {_text.some_of(main.shape[1], parts.shape[1], 'column')}"
    classes = getattr(model, "classes_", None)
    return _swarms(ax, ("Contributions", detail), classes, why.answers, main, cells)


def _checked_count(model: Any, n: int, ax: Axes | None, spare: int) -> int:
    """How many columns to draw, with some lines to spare in given axes."""
    n = whole_number("n", n, 1)
    _models.check_fitted(model, "suspects", "a HedgerowClassifier or a HedgerowRegressor")
    return n if ax is None else min(n, max(int(_style.room(ax)[1] / _ROW_POINTS) - spare, 1))


def _one_row(model: Any, why: Any, main: Any, parts: Any, cells: Any, ax: Axes | None) -> Axes:
    texts = ["missing" if pd.isna(cell) is True else _text.brief(cell) for cell in cells]
    pairs, amounts = zip(main.index, texts, strict=True), main.to_numpy()
    names = [f"{_text.shorten(name, 0.6 * _NAME_POINTS)} = {text}" for name, text in pairs]
    if others := len(parts) - len(main):
        names.append(counted(others, "other column"))
        amounts = np.append(amounts, parts.sum() - amounts.sum())
    is_share = hasattr(model, "classes_")
    spell = _text.percent if is_share else _text.brief
    detail = f"From {spell(why.base[0])} for the usual row to {spell(why.base[0] + parts.sum())}"
    detail += ", in percentage points" * is_share
    if why.sources["corrected"][0]:
        detail = "A correction gave this answer, so no column had a say"
    labels = [signed(amount, is_share) for amount in amounts]
    return _bars(ax, (_models.headline(model, why.answers, why), detail), names, amounts, labels)


def _name_lines(ax: Axes, names: list[Any], amounts: Any, margin: float) -> None:
    """Give each name a line, and the amounts the rest of the axes but ``margin`` points a side."""
    wide = _style.room(ax)[0]
    names = [_text.shorten(name, min(_NAME_POINTS, wide / 2)) for name in names]
    low, high = min(amounts.min(), 0), max(amounts.max(), 0) if amounts.any() else 1
    left = 1.05 * max(map(_text.width, names))  # Hinted text is a little wider than it measures.
    begin = left + 10 + margin * (low < 0)
    unit = (high - low) / max(wide - begin - margin, 1)
    ax.set_xlim(low - begin * unit, high + margin * unit)
    ax.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    for line, name in enumerate(names):
        _style.write(ax, low + (left - begin) * unit, line, name, ha="right")
    ax.axvline(0, color=_style.ink(0.35), linewidth=0.7, zorder=0)
    _style.rule_between(ax, low, high)


def _bars(ax: Axes | None, heading: Heading, names: Any, amounts: Any, labels: list[str]) -> Axes:
    ax = _style.sheet(ax, heading, (_WIDTH_POINTS, len(names) * _ROW_POINTS))
    _name_lines(ax, names, amounts, max(map(_text.width, labels)) + 6)
    colors = class_colors(2)[1 * (amounts < 0)]
    bars = ax.barh(range(len(amounts)), amounts, 0.6, color=colors, gid="bar")
    ax.bar_label(bars, labels, padding=4, size=_text.SIZE, color=_style.ink(0.6), **_text.LITERAL)
    return ax


def _swarms(
    ax: Axes | None, heading: Heading, classes: Any, answers: Any, parts: Any, cells: Any
) -> Axes:
    amounts, aim = parts.to_numpy(), "the answer"
    if classes is not None:
        amounts, aim = 100 * amounts, "the probability of each row's answer, in points"
        if answers.ndim == 1 and len(classes) == 2:
            amounts *= np.where(answers == classes[1], 1, -1)[:, None]
            aim = f"the probability of {_text.shorten(classes[1], 60)}, in points"
    ax = _style.chart(ax, heading, (_WIDTH_POINTS, len(cells) * _SWARM_POINTS))
    _name_lines(ax, list(parts), amounts, 4)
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
    _style.name_axes(ax, f"Added to {aim}")
    key = (1.0, "high value"), (0.0, "low value"), (np.nan, "no number")
    legend(ax, [(shades(rank), text) for rank, text in key])
    return ax
