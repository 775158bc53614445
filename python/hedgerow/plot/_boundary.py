"""A boundary tree with its examples, one query's way through it, and one step of learning."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._wording import counted
from hedgerow.plot import _style
from hedgerow.plot._diagram import Diagram
from hedgerow.plot._examples import Look
from hedgerow.plot._models import TreeView, one_row

_Panel = tuple[Diagram, str]


def boundary_tree(
    model: Any,
    *,
    tree: int = 0,
    max_nodes: int | None = None,
    image_shape: Sequence[int] | None = None,
    feature_names: Sequence[Any] | None = None,
    examples: Any = None,
    id_names: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a boundary tree, with each node as its example.

    The largest subtrees are drawn first, and what does not fit is counted in a ``+n`` mark.

    Parameters
    ----------
    model : BoundaryTree, forest or learned classifier
        A fitted model.
    tree : int, default=0
        Which of the model's trees.
    max_nodes : int, optional
        The most nodes to draw. A new figure grows to hold them. By default, what fits on a screen.
    image_shape : tuple of int, optional
        Show each row as an image of shape (height, width), with channels first or last if there
        are any. Rows that have such a shape already need none.
    feature_names : sequence of shape (features,), optional
        The columns' names, if the model does not know them.
    examples : DataFrame, mapping or array, optional
        What to show for an id in place of the stored row, such as its values before scaling, its
        text or its picture: ``examples.loc[id]`` or ``examples[id]``.
    id_names : mapping, optional
        What to call an example in place of its id.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    if max_nodes is not None:
        max_nodes = whole_number("max_nodes", max_nodes, 1)
    view, look = TreeView(model, tree), Look(model, image_shape, feature_names, examples, id_names)
    diagram = Diagram(view, look, _room(ax), max_nodes=max_nodes)
    return _draw([(diagram, view.name)], None if ax is None else [ax])[0]


def decision_path(
    model: Any,
    x: Any,
    *,
    tree: int = 0,
    shown_as: Any = None,
    image_shape: Sequence[int] | None = None,
    feature_names: Sequence[Any] | None = None,
    examples: Any = None,
    id_names: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's descent through a tree, with the nearest nodes that it passed over.

    Each node that the row was compared with shows its distance.

    Parameters
    ----------
    model : BoundaryTree, forest or learned classifier
        A fitted model.
    x : array of shape (features,) or (1, features)
        One row, as the model takes it.
    tree : int, default=0
        Which of the model's trees.
    shown_as : Series, mapping, array or str, optional
        What to show in place of ``x``.
    image_shape, feature_names, examples, id_names, ax
        As in `boundary_tree`.
    """
    view, look = TreeView(model, tree), Look(model, image_shape, feature_names, examples, id_names)
    diagram = Diagram(view, look, _room(ax), query=one_row(model, x), shown_as=shown_as)
    steps = counted(len(diagram.path) - 1, "step")
    panel = (diagram, f"{view.name} answers {_answer(diagram)}, after {steps}")
    return _draw([panel], None if ax is None else [ax])[0]


def learning_step(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    tree: int = 0,
    shown_as: Any = None,
    image_shape: Sequence[int] | None = None,
    feature_names: Sequence[Any] | None = None,
    examples: Any = None,
    id_names: Mapping[Any, Any] | None = None,
    axes: Sequence[Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Draw a tree before and after it learns one row. A copy learns it, and ``model`` is unchanged.

    Parameters
    ----------
    model : BoundaryTree, forest or learned classifier
        A fitted model.
    x : array of shape (features,) or (1, features)
        One row, as the model takes it.
    y : label or target
        The row's right answer. Retrieval needs none.
    tree, shown_as, image_shape, feature_names, examples, id_names
        As in `decision_path`.
    axes : pair of matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    before, after : matplotlib.axes.Axes
    """
    if axes is not None and np.shape(np.asarray(axes, object)) != (2,):
        raise ValueError(f"axes must be a pair of matplotlib Axes, got {axes!r}")
    view, look = TreeView(model, tree), Look(model, image_shape, feature_names, examples, id_names)
    batch = one_row(model, x)
    learned, new_id = _after_learning(view, batch, y)
    end = learned.path(batch)[-1]
    is_stored = learned.ids[end] == new_id
    # A new sibling gets a lane of its own, so that it pushes no other node out of the picture.
    extra = bool(
        is_stored and np.count_nonzero(learned.tree.parent == learned.tree.parent[end]) > 1
    )
    rooms = (None, None) if axes is None else map(_room, axes)
    before, after = (
        Diagram(each, look, room, query=batch, shown_as=shown_as, most_lanes=lanes)
        for each, room, lanes in zip((view, learned), rooms, (10, 10 + extra), strict=True)
    )
    outcome = "dropped, as the tree was right"
    if is_stored:
        after.show_as_query(end)
        outcome = f"stored, and answers {_answer(after)}" if y is not None else "stored"
    panels = [(before, f"Before: answers {_answer(before)}"), (after, f"After: {outcome}")]
    first, second = _draw(panels, axes)
    return first, second


def _after_learning(view: TreeView, batch: Any, y: Any) -> tuple[TreeView, Any]:
    """The same tree in a copy of the model that has learned the row, and the row's id there."""
    if y is None and view.labels is not None:
        raise ValueError("y must be the row's right answer, got None")
    model = copy.deepcopy(view.model)
    ids = set((view.ids if view.is_alone else model.example_ids_).tolist())
    longest = max(ids, key=lambda name: len(name) if isinstance(name, str) else name)
    new_id = f"{longest} new" if isinstance(longest, str) else longest + 1
    learn = model.insert if view.is_alone else model.partial_fit
    learn(batch, None if y is None else [y], ids=[new_id])
    return TreeView(model, view.index), new_id


def _answer(diagram: Diagram) -> str:
    card = diagram.cards[diagram.path[-1]]
    return card.label or card.name


def _room(ax: Axes | None) -> _style.Size | None:
    return None if ax is None else _style.room(ax)


def _draw(panels: list[_Panel], axes: Sequence[Axes] | None) -> Sequence[Axes]:
    sizes = [_style.widened(each.measure(), title, each.summary()) for each, title in panels]
    if axes is None:
        axes = _style.sheets(sizes, across=panels[0][0].hangs)
    for (diagram, title), ax in zip(panels, axes, strict=True):
        diagram.draw(ax)
        _style.heading(ax, title, diagram.summary())
    return axes
