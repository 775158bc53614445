"""The stored examples behind one answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._cases import both_sides, signed
from hedgerow._wording import counted
from hedgerow.plot import _models, _style
from hedgerow.plot._cards import Card
from hedgerow.plot._colors import Palette, Scale
from hedgerow.plot._examples import Look
from hedgerow.plot._lineup import Gallery, Table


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
    row = _models.each_row(batch)[0] if shown_as is None else shown_as
    why = model.explain(batch) if _models.has_views(model) else None
    title, evidence = _evidence(model, batch, n, look, why)
    cards = [Card(row, "query", "", _style.ink(0.8)), *evidence]
    room = None if ax is None else _style.room(ax)
    lineup: Gallery | Table
    if look.is_image(evidence[0].row):
        lineup = Gallery(cards, look, room)
    else:
        pulls = {} if why is None else _pulls(model, why, look.fields(row), feature_names)
        lineup = Table(cards, look, room, pulls)

    shown = lineup.cards[1:]
    detail = f"The {counted(len(shown), 'nearest example')}"
    if why is not None:
        detail = _say_of_cases(model, why, len(shown))
    elif shown[0].weight is not None:
        weight = sum(card.weight or 0 for card in shown)
        detail = f"{counted(len(shown), 'example')} with {weight:.0%} of the vote"
    with _style.sheet(ax, lineup.size, title, detail + lineup.left_out) as sheet:
        lineup.draw(sheet)
    return sheet


def _evidence(model: Any, batch: Any, n: int, look: Look, why: Any) -> tuple[str, list[Card]]:
    """The answer in words, and the examples that led to it."""
    weights: Any
    if why is not None:
        cases = both_sides(why.to_frame(n), n)
        ids, distances, weights = (cases[name].to_numpy() for name in ("id", "distance", "weight"))
        title, labels = _models.headline(model, why), np.array(cases["label"].tolist())
        texts, colors = _models.spelled(model, labels), _colors(model, why.answers, labels)
    elif hasattr(model, "predict"):
        top, answers = model.explain(batch).top(n), model.predict(batch)
        count = max(int(np.count_nonzero(top.weights[0])), 1)
        ids, labels, distances, weights = (part[0, :count] for part in vars(top).values())
        title = f"Prediction: {_models.spelled(model, answers)[0]}"
        texts, colors = _models.spelled(model, labels), _colors(model, answers, labels)
    else:
        count = min(n, len(model.example_ids_))
        distances, ids = (part[0] for part in model.kneighbors(batch, count))
        title, texts, weights = "Neighbors", [""] * count, [None] * count
        colors = np.repeat(_style.class_colors(1), count, axis=0)
    rows = map(look.example, ids.tolist(), _models.each_row(model.get_examples(ids)))
    names = map(look.name, ids.tolist())
    return title, list(map(Card, rows, texts, names, colors, distances, weights))


def _colors(model: Any, answers: Any, labels: Any) -> Any:
    if not hasattr(model, "classes_"):
        is_kept = _models.has_views(model)
        known = model.get_labels(model.example_ids_) if is_kept else model.estimators_[0].labels
        return Scale(known)(labels)
    if labels.ndim == 1:
        return Palette(model.classes_)(labels)
    answers, labels = _models.tag_names(answers), _models.tag_names(labels)
    return Palette(list(dict.fromkeys([*answers, *labels])))(labels)


def _pulls(model: Any, why: Any, fields: Mapping[Any, Any], given: Any) -> dict[Any, str]:
    """The contributions as text, the largest first, by the columns' keys among the fields."""
    parts, pulls = why.contributions.iloc[0], {}
    for j in np.argsort(-parts.abs().to_numpy(), kind="stable")[: np.count_nonzero(parts)]:
        key = _models.key_of(fields, parts.index[j])
        if key not in fields and len(fields) == len(parts):  # The caller has named the columns.
            key = list(fields)[j]
        elif key not in fields and given is not None and isinstance(key, int):
            key = given[key]
        pulls[key] = signed(parts.iloc[j], hasattr(model, "classes_"))
    return pulls


def _say_of_cases(model: Any, why: Any, shown: int) -> str:
    sources = why.sources.iloc[0]
    if sources["corrected"]:
        return "A correction gave this answer"
    text = f"{shown:,} of {counted(len(why.voters(0)), 'voter')}"
    if sources["networks_weight"]:
        vote, networks = (
            _models.spelled(model, np.array([sources[x]]))[0] for x in ("vote", "networks")
        )
        text += f"; their vote ({sources['vote_weight']:.0%} of the say) gives {vote}"
        text += f", and the networks {networks}"
    return text
