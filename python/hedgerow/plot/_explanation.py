"""The stored examples behind one answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._wording import counted
from hedgerow.plot import _marks, _models, _style, _text
from hedgerow.plot._examples import Look
from hedgerow.plot._lineup import Entry, Gallery, Table


def explanation(
    model: Any,
    x: Any,
    *,
    n: int = 5,
    shown_as: Any = None,
    image_shape: Sequence[int] | None = None,
    feature_names: Sequence[Any] | None = None,
    examples: Any = None,
    id_names: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a row beside the stored examples that weigh most in its answer.

    Images stand side by side. Other rows make a table, in which a value that equals the row's own
    is shaded. For retrieval, the examples are the nearest neighbors.

    Parameters
    ----------
    model : forest or learned classifier
        A fitted model.
    x : array of shape (features,) or (1, features)
        One row, as the model takes it.
    n : int, default=5
        The most examples to draw.
    shown_as : Series, mapping, array or str, optional
        What to show in place of ``x``.
    image_shape, feature_names, examples, id_names, ax
        As in `boundary_tree`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    n = whole_number("n", n, 1)
    _models.check_fitted(model, "explain", "a forest or a learned classifier")
    look, batch = (
        Look(model, image_shape, feature_names, examples, id_names),
        _models.one_row(model, x),
    )
    row = _models.first_row(batch) if shown_as is None else shown_as
    query = Entry(row, "query", "", _style.ink(0.8))
    title, entries = _evidence(model, batch, n, look)
    lineup = (Gallery if look.is_image(entries[0].row) else Table)(query, entries, look)
    size = lineup.measure(None if ax is None else _style.room(ax))

    shown = lineup.entries
    detail = f"The {counted(len(shown), 'nearest example')}"
    if shown[0].weight is not None:
        weight = sum(entry.weight or 0 for entry in shown)
        detail = f"{counted(len(shown), 'example')} with {weight:.0%} of the vote"
    detail += lineup.left_out
    if ax is None:
        (ax,) = _style.sheets([(max(size[0], _style.heading_width(title, detail)), size[1])])
    _style.rule_in_points(ax, _style.room(ax))
    lineup.draw(ax)
    _style.heading(ax, title, detail)
    return ax


def _evidence(model: Any, batch: Any, n: int, look: Look) -> tuple[str, list[Entry]]:
    """The answer in words, and the examples that led to it."""
    weights: Any
    if hasattr(model, "predict"):
        top, answer = model.explain(batch).top(n), model.predict(batch)[0]
        count = max(np.count_nonzero(top.weights[0]), 1)
        ids, distances = top.ids[0, :count], top.distances[0, :count]
        labels, weights = top.labels[0, :count], top.weights[0, :count]
        if hasattr(model, "classes_"):
            spell, colors = _text.printable, _marks.label_colors(model.classes_, labels)
        else:
            scale = _models.target_scale(model.estimators_[0].labels)
            spell, colors = _text.brief, _models.target_colors(labels, scale)
        title, texts = f"Prediction: {spell(answer)}", [spell(label) for label in labels]
    else:
        count = min(n, len(model.example_ids_))
        distances, ids = (part[0] for part in model.kneighbors(batch, count))
        title, texts, weights = "Neighbors", [""] * count, [None] * count
        colors = np.repeat(_style.class_colors(1), count, axis=0)
    rows = map(look.example, ids.tolist(), model.get_examples(ids))
    columns = zip(
        rows, texts, map(look.name, ids.tolist()), colors, distances, weights, strict=True
    )
    return title, [Entry(*fields) for fields in columns]
