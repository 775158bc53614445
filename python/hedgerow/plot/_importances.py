"""The columns that a model leans on."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._wording import counted
from hedgerow.plot import _models, _style, _text

_ROW_POINTS = 18
_NAME_POINTS, _BAR_POINTS, _SHARE_POINTS, _GAP = 170, 300, 32, 8


def importances(model: Any, *, n: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the ``n`` largest of ``feature_importances_`` as bars.

    Parameters
    ----------
    model : fitted HedgerowClassifier or HedgerowRegressor
    n : int, default=15
    ax : matplotlib.axes.Axes, optional
    """
    n = whole_number("n", n, 1)
    _models.check_fitted(model, "suspects", "a HedgerowClassifier or a HedgerowRegressor")
    if ax is not None:
        n = min(n, max(int(_style.room(ax)[1] / _ROW_POINTS), 1))
    shares = model.feature_importances_
    columns = np.argsort(-shares, kind="stable")[:n]
    known = list(model.encoder_.columns_)
    names = [_text.printable(known[column]) for column in columns]
    left = min(max(map(_text.width, names)), _NAME_POINTS)
    if ax is None:
        (ax,) = _style.sheets([(left + _BAR_POINTS + _SHARE_POINTS, len(columns) * _ROW_POINTS)])
    size = _style.room(ax)
    _style.rule_in_points(ax, size)

    left = min(left, size[0] / 2)
    heights = (np.arange(len(columns)) + 0.5) * _ROW_POINTS
    lengths = shares[columns] / (shares.max() or 1) * (size[0] - left - _GAP - _SHARE_POINTS)
    ax.barh(heights, lengths, 11, left + _GAP, color=_style.class_colors(1)[0], gid="importance")
    for name, share, length, y in zip(names, shares[columns], lengths, heights, strict=True):
        _text.write(ax, left, y, _text.shorten(name, left), ha="right", color=_style.ink())
        text = _text.percent(share) if 0 < share < 1 else f"{share:.0%}"
        _text.write(ax, left + _GAP + length + 4, y, text, color=_style.ink(0.6))
    detail = "Share of all contributions to answers" if shares.any() else "No column matters"
    if len(columns) < len(shares):
        detail += f"; {len(columns):,} of {counted(len(shares), 'column')}"
    _style.heading(ax, "Importance of the columns", detail)
    return ax
