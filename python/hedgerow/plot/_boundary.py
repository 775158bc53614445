"""A boundary tree with its examples, one query's way through it, and one step of learning."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hedgerow._arguments import whole_number
from hedgerow._wording import counted
from hedgerow.plot import _style
from hedgerow.plot._colors import Colors, class_indices
from hedgerow.plot._diagram import Diagram, Query
from hedgerow.plot._examples import Look
from hedgerow.plot._models import TreeView, each_row, one_row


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
        max_nodes = min(whole_number("max_nodes", max_nodes, 1), 2**31)
    view, look = TreeView(model, tree), Look(model, image_shape, feature_names, examples, id_names)
    return Diagram(view, look, ax, max_nodes=max_nodes).draw(ax, view.name)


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
    diagram = Diagram(view, look, ax, _query(model, x, shown_as))
    steps = counted(len(diagram.path) - 1, "step")
    return diagram.draw(ax, f"{view.name} answers {diagram.answer}, after {steps}")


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
    query, (left, right) = _query(model, x, shown_as), (None, None) if axes is None else axes
    learned, new_id = _after_learning(view, query.batch, y)
    end = learned.path(query.batch)[-1]
    is_stored = bool(learned.ids[end] == new_id)
    before = Diagram(view, look, left, query, most_lanes=10)
    # A new sibling gets a lane of its own, so that it pushes no other node out of the picture.
    lanes = 11 if is_stored and np.count_nonzero(learned.parent == learned.parent[end]) > 1 else 10
    after = Diagram(learned, look, right, query._replace(is_stored=is_stored), most_lanes=lanes)
    outcome = "dropped, as the tree was right"
    if is_stored:
        outcome = f"stored, and answers {after.answer}" if y is not None else "stored"
    first, second = f"Before: answers {before.answer}", f"After: {outcome}"
    if axes is None:
        size = max(before.size[0], after.size[0]), max(before.size[1], after.size[1])
        headings = [(first, before.summary()), (second, after.summary())]
        left, right = _style.panels(size, headings, across=before.hangs)
    return before.draw(left, first), after.draw(right, second)


def _after_learning(view: TreeView, batch: Any, y: Any) -> tuple[TreeView, Any]:
    """The same tree in a copy of the model that has learned the row, and the row's id there."""
    if y is None and not view.is_retrieval:
        raise ValueError("y must be the row's right answer, got None")
    model = copy.deepcopy(view.model)
    ids = set((view.ids if view.is_alone else model.example_ids_).tolist())
    longest = max(ids, key=lambda name: len(name) if isinstance(name, str) else name)
    new_id = f"{longest} new" if isinstance(longest, str) else longest + 1
    learn = model.insert if view.is_alone else model.partial_fit
    learn(batch, None if y is None else [y], ids=[new_id])
    learned = TreeView(model, view.index)
    # A label has one color in both pictures, even if the row brings a new class or a wider range.
    old, new = view.colors.classes, learned.colors.classes
    if old is not None:
        learned.colors = Colors(np.append(old, new[class_indices(old, new) < 0]))
    view.colors = learned.colors
    return learned, new_id


def _query(model: Any, x: Any, shown_as: Any) -> Query:
    batch = one_row(model, x)
    return Query(batch, each_row(batch)[0] if shown_as is None else shown_as)
