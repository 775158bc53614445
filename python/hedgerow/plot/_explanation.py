"""The stored examples behind one answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._wording import counted
from hedgerow.plot import _models, _style, _text
from hedgerow.plot._colors import Palette, Scale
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
    model : fitted model with ``explain``
    x : array, Series, mapping, str, or a batch of one row
        One row, as the model takes it.
    n : int, default=5
        The most examples to draw.
    shown_as : Series, mapping, array or str, optional
        What to show in place of ``x``.
    image_shape, feature_names, examples, id_names, ax
        As in `boundary_tree`.
    """
    n = whole_number("n", n, 1)
    _models.check_fitted(model, "explain", "a Hedgerow model, a forest or a learned classifier")
    look = Look(model, image_shape, feature_names, examples, id_names)
    batch = _models.one_row(model, x)
    row = _models.each_row(batch)[0] if shown_as is None else shown_as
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
        (ax,) = _style.sheets([_style.widened(size, title, detail)])
    _style.rule_in_points(ax, _style.room(ax))
    lineup.draw(ax)
    _style.heading(ax, title, detail)
    return ax


def _evidence(model: Any, batch: Any, n: int, look: Look) -> tuple[str, list[Entry]]:
    """The answer in words, and the examples that led to it."""
    weights: Any
    if hasattr(model, "predict"):
        top = model.explain(batch).top(n)
        count = max(int(np.count_nonzero(top.weights[0])), 1)
        ids, distances = top.ids[0, :count], top.distances[0, :count]
        weights, cases = top.weights[0, :count], [""] * count
        answer, texts, colors = _spelled(model, model.predict(batch), top.labels[0, :count])
        title = f"Prediction: {answer}"
        if _models.has_views(model):
            cases = _cases(model, top, answer)[:count]
            if top.labels.ndim == 2 and hasattr(model, "classes_"):
                title += f" ({_text.percent(model.predict_proba(batch).max())})"
    else:
        count = min(n, len(model.example_ids_))
        distances, ids = (part[0] for part in model.kneighbors(batch, count))
        title, texts, weights, cases = "Neighbors", [""] * count, [None] * count, [""] * count
        colors = np.repeat(_style.class_colors(1), count, axis=0)
    rows = map(look.example, ids.tolist(), _models.each_row(model.get_examples(ids)))
    names = map(look.name, ids.tolist())
    columns = zip(rows, texts, names, colors, distances, weights, cases, strict=True)
    return title, [Entry(*fields) for fields in columns]


def _spelled(model: Any, answers: Any, labels: Any) -> tuple[str, list[str], Any]:
    """The one answer and the examples' labels as text, and the labels' colors."""
    if not hasattr(model, "classes_"):
        is_kept = _models.has_views(model)
        known = model.get_labels(model.example_ids_) if is_kept else model.estimators_[0].labels
        colors = Scale(known)(labels)
        return _text.brief(answers[0]), [_text.brief(label) for label in labels], colors
    classes = model.classes_
    if labels.ndim > 1:
        answers, labels = _models.tag_names(answers), _models.tag_names(labels)
        classes = list(dict.fromkeys([*answers, *labels]))
    texts = [_text.printable(label) for label in labels]
    return _text.printable(answers[0]), texts, Palette(classes)(labels)


def _cases(model: Any, top: Any, answer: str) -> list[str]:
    """What each example stands for. It votes as its cases do, which may be against its label."""
    if top.weights[0, 0] == 1 and top.ids[0, 0] in model.correction_ids_.tolist():
        return ["a correction"]
    texts = []
    for cases, votes in zip(top.cases[0], top.votes[0], strict=True):
        count = f"{cases:,.0f}" if cases >= 1 else f"{cases:.2g}"
        text = f"{count} case{'s' * (count != '1')}"
        if np.ndim(votes) == 0:
            is_share = hasattr(model, "classes_")
            text += f", {votes:.0%} for {answer}" if is_share else f", mean {_text.brief(votes)}"
        texts.append(text)
    return texts
