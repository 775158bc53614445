"""How far to trust a model on test rows: its probabilities, and its error as it abstains."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from scipy.stats import binomtest

from hedgerow._arguments import whole_number
from hedgerow._wording import counted, listed, show
from hedgerow.plot import _models, _style, _text
from hedgerow.plot._colors import class_colors, class_indices

_Floats = NDArray[np.float64]
# The error of fewer rows than this share is mostly noise.
_LEAST_ANSWERED = 0.05


def reliability(
    model: Any, X: Any, y: Any, *, label: Any = None, bins: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw how often an answer is right, against the probability that it was given.

    Parameters
    ----------
    model : fitted classifier with ``predict_proba``
    X, y
        Rows that it has not learned, and their labels.
    label : optional
        The class or tag to draw. By default the second of two classes, each row's likeliest of
        more, or all the tags.
    bins : int, default=10
        Of equal width, up to the largest probability.
    ax : matplotlib.axes.Axes, optional
    """
    bins = whole_number("bins", bins, 1, 1000)
    _models.check_fitted(model, "predict_proba", "a classifier")
    stated, happened, subject = _events(model, X, y, label)
    top = stated.max() or 1
    places = np.minimum(stated / top * bins, bins - 1).astype(np.intp)
    places = np.unique(places, return_inverse=True)[1]
    counts = np.bincount(places)
    means, rates = (np.bincount(places, values) / counts for values in (stated, happened))
    tests = map(binomtest, np.bincount(places, happened).astype(int), counts)
    low, high = zip(*(test.proportion_ci(0.9, "wilson") for test in tests), strict=True)

    rows = counted(_models.row_count(X), "row")
    heading = "Reliability", f"{rows}. Larger dots hold more; bars are 90% intervals."
    ax = _style.chart(ax, heading, (260, 330))
    color, end = class_colors(1)[0], min(max(top, rates.max()) * 1.1, 1)
    ax.plot([0, end], [0, end], color=_style.ink(0.35), linewidth=1, linestyle=(0, (4, 3)))
    ax.vlines(means, low, high, color=_style.tint(color, 0.45), linewidth=1.3, gid="intervals")
    ax.plot(means, rates, color=color, linewidth=1.4)
    areas = 14 + 130 * np.sqrt(counts / counts.max())
    style: dict[str, Any] = {"edgecolors": [_style.paper()], "zorder": 3, "clip_on": False}
    ax.scatter(means, rates, areas, [color], gid="bins", **style)
    ax.set(xlim=(0, end), ylim=(0, end))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _style.name_axes(ax, f"probability of {subject}", "how often it was right")
    return ax


def _events(model: Any, X: Any, y: Any, label: Any) -> tuple[_Floats, NDArray[np.bool_], str]:
    """Probabilities, whether each came true, and what they are of."""
    stated, happened, classes = *_outcomes(model, X, y), model.classes_
    has_tags, column = _models.has_tags(model), len(classes) - 1
    if label is None and has_tags:
        return stated.ravel(), happened.ravel(), "a tag"
    if label is None and len(classes) > 2:
        likeliest = np.arange(len(stated)), stated.argmax(axis=1)
        return stated[likeliest], happened[likeliest], "the likeliest class"
    if label is not None and (column := class_indices(classes, [label])[0]) < 0:
        known = listed(map(show, classes))
        raise ValueError(f"label must be one of the classes, {known}, got {show(label)}")
    return stated[:, column], happened[:, column], f"{'tag ' * has_tags}{classes[column]}"


def _outcomes(model: Any, X: Any, y: Any) -> tuple[_Floats, NDArray[np.bool_]]:
    """For each row and each class or tag, its probability and whether it is right."""
    stated, classes = np.asarray(model.predict_proba(X)), model.classes_
    if _models.has_tags(model):
        return stated, _truth(model, y, stated.shape) > 0
    columns = class_indices(classes, _truth(model, y, stated.shape[:1]))
    if columns.max() < 0:
        raise ValueError(f"y has none of the model's classes, {listed(map(show, classes))}")
    return stated, columns[:, None] == np.arange(len(classes))


def _truth(model: Any, y: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    truth = _models.check_labels(model, y, shape[0])
    if truth.size != np.prod(shape):
        raise ValueError(f"y must have the shape {shape}, got {truth.shape}")
    if len(gaps := np.argwhere(pd.isna(truth))):
        raise ValueError(f"y must have no NaN or gap, but has no value in row {gaps[0, 0]}")
    return truth.reshape(shape)


def risk_coverage(
    model: Any, X: Any, y: Any, *, max_error: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the error against the share of rows answered, the surest first.

    Parameters
    ----------
    model : fitted classifier with ``predict_proba``, or HedgerowRegressor
        A regressor is surest where its interval is narrowest.
    X, y
        Rows that it has not learned, and their targets.
    max_error : float, optional
        Mark the rows that ``is_confident`` answers at this limit.
    ax : matplotlib.axes.Axes, optional
    """
    is_numeric = _models.has_views(model) and not hasattr(model, "predict_proba")
    member = "predict_interval" if is_numeric else "predict_proba"
    _models.check_fitted(model, member, "a classifier or a HedgerowRegressor")
    if max_error is not None and not hasattr(model, "is_confident"):
        raise TypeError(f"max_error needs a HedgerowClassifier, got {type(model).__name__}")
    doubts, losses = (_number_losses if is_numeric else _class_losses)(model, X, y)
    # No limit can part rows of equal doubt, so the curve has a point only after each group.
    groups = np.unique(doubts, return_inverse=True)[1]
    counts = np.cumsum(np.bincount(groups))
    errors = (np.cumsum(np.bincount(groups, losses)) / counts) ** (0.5 if is_numeric else 1)
    shares = counts / len(losses)
    shares, errors = shares[shares >= _LEAST_ANSWERED], errors[shares >= _LEAST_ANSWERED]

    overall = f"RMSE {_text.brief(errors[-1])}" if is_numeric else f"{errors[-1]:.1%} wrong"
    detail = f"All {counted(len(losses), 'row')}: {overall}."
    if max_error is not None:
        is_answered = model.is_confident(X, max_error)
        share, error = is_answered.mean(), losses[is_answered].sum() / max(is_answered.sum(), 1)
        detail += f" At a limit of {100 * max_error:g}%: {share:.1%} answered, {error:.1%} wrong."

    ax = _style.chart(ax, ("Error against the share answered", detail), (370, 220))
    color, accent = class_colors(2)
    style: dict[str, Any] = {"color": color, "clip_on": False, "zorder": 3, "markersize": 5}
    ax.plot(shares, errors, "o-", markevery=[-1], linewidth=1.8, gid="errors", **style)
    if max_error is not None:
        ax.plot([0, 1], [max_error] * 2, color=accent, linewidth=1, linestyle=(0, (4, 3)))
        ax.scatter(share, error, 55, [accent], zorder=4, clip_on=False, gid="confident")
    ax.set(xlim=(0, 1), ylim=(0, 1.08 * ax.dataLim.y1 or 0.01))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    if not is_numeric:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    _style.name_axes(ax, "rows answered, the surest first", "RMSE" if is_numeric else "error")
    return ax


def _class_losses(model: Any, X: Any, y: Any) -> tuple[_Floats, _Floats]:
    """Each row's doubt, and 1 if its answer is wrong."""
    answers, (stated, happened) = np.asarray(model.predict(X)), _outcomes(model, X, y)
    if answers.ndim > 1:
        all_right = np.maximum(stated, 1 - stated).prod(axis=1)
        return -all_right, (answers != happened).any(axis=1).astype(float)
    given = np.arange(len(answers)), class_indices(model.classes_, answers)
    return -stated[given], (~happened[given]).astype(float)


def _number_losses(model: Any, X: Any, y: Any) -> tuple[_Floats, _Floats]:
    """Each row's doubt, and its squared error."""
    answers = model.predict(X)
    truth = _truth(model, y, answers.shape).astype(float)
    if not np.isfinite(truth).all():
        raise ValueError("y must have no infinity")
    widths, misses = np.diff(model.predict_interval(X, 0.5)), (answers - truth) ** 2
    return widths.reshape(len(truth), -1)[:, 0], misses.reshape(len(truth), -1).mean(axis=1)
