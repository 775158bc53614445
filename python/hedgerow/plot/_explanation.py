"""The stored examples behind one answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._cases import main_cases, signed
from hedgerow._wording import counted
from hedgerow.plot import _lineup, _models, _style
from hedgerow.plot._cards import Card
from hedgerow.plot._colors import Colors, spelled
from hedgerow.plot._examples import Look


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
    is shaded. A Hedgerow model shows voters from both sides, and first the columns that
    contributed most. For retrieval, the examples are the nearest neighbors.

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
    row = _models.as_read(model, _models.each_row(batch))[0] if shown_as is None else shown_as
    title, cases, colors, why = _evidence(model, batch, n)
    ids = cases["id"].tolist()
    rows = list(map(look.example, ids, _models.each_row(model.get_examples(ids))))
    are_images = look.is_image(rows[0])
    if ax is not None:
        most = _lineup.most_examples(ax, are_images, has_pulls=why is not None)
        cases = {name: own[:most] for name, own in cases.items()}
    texts, names = spelled(colors.classes, cases["label"]), map(look.name, ids)
    cards = [Card(row, "query", "", _style.ink(0.8))]
    cards += map(Card, rows, texts, names, colors(cases["label"]))
    heading = title, _summary(cases, colors.classes, why)
    if are_images:
        return _lineup.gallery(ax, heading, cards, cases, look)
    pulls = {} if why is None else _pulls(model, why, look.fields(row), feature_names)
    return _lineup.table(ax, heading, cards, cases, look, pulls)


def _evidence(model: Any, batch: Any, n: int) -> tuple[str, dict[str, Any], Colors, Any]:
    """The answer in words, the examples behind it, their colors, and a Hedgerow model's reasons."""
    if not hasattr(model, "predict"):
        distances, ids = model.kneighbors(batch, min(n, len(model.example_ids_)))
        cases = {"id": ids[0], "label": np.full(ids.size, ""), "distance": distances[0]}
        return "Neighbors", cases, Colors([""]), None
    why, classes = model.explain(batch), getattr(model, "classes_", None)
    cases, why = main_cases(why, n), why if _models.has_views(model) else None
    if np.ndim((known := cases["label"])[0]):  # In a frame, several tags or outputs make one cell.
        known = cases["label"] = np.stack(list(known))
    if classes is None:  # The scale spans all targets, so that like ones get like colors.
        known = model.get_labels(model.example_ids_) if why else model.estimators_[0].labels
    title = _models.headline(model, why.answers if why else model.predict(batch), why)
    return title, cases, Colors(classes, known), why


def _pulls(model: Any, why: Any, fields: dict[Any, Any], given: Any) -> dict[Any, str]:
    """The contributions as text, the largest first, under any names that the caller has given."""
    parts, is_share = why.contributions.iloc[0], hasattr(model, "classes_")
    if given is not None:
        parts = parts.rename({f"x{j}": name for j, name in enumerate(given)})
    # Other names go by position, unless one of the model's own stands in another place.
    pairs = zip(fields, parts.index, strict=False)
    if len(fields) == len(parts) and all(new == old or new not in parts for new, old in pairs):
        parts.index = list(fields)
    parts = parts[parts != 0].sort_values(key=abs, ascending=False, kind="stable")
    return {name: signed(part, is_share) for name, part in parts.items()}


def _summary(cases: dict[str, Any], classes: Any, why: Any) -> str:
    count = len(cases["id"])
    if "weight" not in cases:
        return f"The {counted(count, 'nearest example')}"
    if why is None:
        return f"{counted(count, 'example')} with {cases['weight'].sum():.0%} of the vote"
    sources = why.sources.iloc[0]
    if sources["corrected"]:
        return "A correction gave this answer"
    text = f"{count:,} of {counted(len(why.voters(0)), 'voter')}"
    if sources["networks_weight"]:
        vote, networks = spelled(classes, np.array([sources["vote"], sources["networks"]]))
        text += f"; their vote ({sources['vote_weight']:.0%} of the say) gives {vote}"
        text += f", and the networks {networks}"
    return text
