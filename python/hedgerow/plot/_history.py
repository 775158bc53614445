"""How a learned classifier's training went."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hedgerow._wording import counted
from hedgerow.plot import _models, _style, _text
from hedgerow.plot._colors import class_colors


def history(model: Any, *, keys: Sequence[str] = ("loss", "error"), ax: Axes | None = None) -> Axes:
    """Draw a learned classifier's training, epoch by epoch.

    Parameters
    ----------
    model : DifferentiableBoundaryTreeClassifier
        A fitted model.
    keys : one or two str, default=("loss", "error")
        The entries of ``model.history_`` to draw. A second one gets its own scale, on the right.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the first entry.
    """
    _models.check_fitted(model, "history_", "a learned classifier")
    epochs = model.history_
    if not epochs:
        raise ValueError("the model trained for no epochs, so there is nothing to draw")
    keys = [keys] if isinstance(keys, str) else list(keys)
    if not 1 <= len(keys) <= 2 or not all(key in epochs[-1] for key in keys):
        raise ValueError(f"keys must be one or two of {list(epochs[-1])}, got {keys}")

    last = ", ".join(f"{key} {_text.brief(epochs[-1][key])}" for key in keys)
    heading = "Training", f"After {counted(len(epochs), 'epoch')}: {last}"
    ax = _style.chart(ax, heading, (370, 210))
    _style.name_axes(ax, "epoch")
    for key, color in zip(keys, class_colors(2), strict=False):
        scale = ax if key == keys[0] else ax.twinx()
        scale.spines[:].set_color(_style.ink(0.35))
        scale.spines["top"].set_visible(False)
        _style.soften_ticks(scale)
        values = np.array([epoch.get(key, np.nan) for epoch in epochs], float)
        (line,) = scale.plot(np.arange(1, len(epochs) + 1), values, color=color, linewidth=1.8)
        line.set(marker="o" if len(epochs) <= 40 else "", markersize=3.5, clip_on=False)
        scale.set_ylabel(_text.printable(key), color=color, weight="bold", **_text.LITERAL)
        if isinstance(epochs[-1][key], int):
            line.set_drawstyle("steps-mid")
            scale.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        if not (values < 0).any():
            scale.set_ylim(0, 1.06 * np.nanmax(values[np.isfinite(values)], initial=0) or 1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax
