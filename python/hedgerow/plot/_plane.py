"""Pictures of models of two features: a tree among its points, and decision regions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hedgerow._arguments import whole_number
from hedgerow._arrays import adapter_of, to_dense
from hedgerow.plot import _marks, _models, _style, _text
from hedgerow.plot._colors import Colors, first_output
from hedgerow.plot._models import TreeView


def tree_2d(model: Any, *, tree: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a tree over rows of two features, each node at its own coordinates.

    Draw it on the axes of `decision_regions` to see the edges cross the class boundaries. Of a
    tree with more than 5,000 nodes, those that head the largest subtrees are drawn.

    Parameters
    ----------
    model : BoundaryTree, forest or learned classifier
        A model fitted on two features.
    tree : int, default=0
        Which of the model's trees.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    view = TreeView(model, tree)
    _check_two_columns("the model's rows", view.rows([0]).shape[1:])
    nodes = _marks.largest_nodes(view)
    if not isinstance(ax, Axes) or not ax.has_data():
        drawn = _text.some_of(len(nodes), len(view.ids), "node", " drawn")
        ax = _style.chart(ax, (view.name, f"{drawn}. The star is the root."))
        _style.name_axes(ax, *getattr(model, "feature_names_in_", ("", "")))
        if not view.is_retrieval:
            view.colors.draw_key(ax, view.labels)
    _marks.draw_tree(ax, view, nodes, view.rows(nodes).astype(float))
    return ax


def decision_regions(
    model: Any, X: Any = None, y: Any = None, *, resolution: int = 300, ax: Axes | None = None
) -> Axes:
    """Color the plane by what a model of two features predicts, paler where it is less sure.

    Parameters
    ----------
    model : BoundaryTree, classifier or regressor
        A model fitted on two features. A pipeline will do.
    X : array of shape (rows, 2), optional
        Rows to draw on top. The picture covers them, or else the model's stored examples.
    y : array of shape (rows,), optional
        Their labels or targets. A row whose label is none of the model's classes is gray.
    resolution : int, default=300
        The number of predictions along each side.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    resolution = whole_number("resolution", resolution, 2)
    view = TreeView(model, 0) if hasattr(model, "with_points") else None
    if view is None:
        _models.check_fitted(model, "predict", "a BoundaryTree, a classifier or a regressor")
    if X is None and y is not None:
        raise ValueError("y needs X, the rows that it labels")
    if (adapter := adapter_of(model)) and X is not None:
        X = adapter.prepared(X)  # A model from the command line is drawn among its features.
    names = list(getattr(model, "feature_names_in_", getattr(X, "columns", ("", ""))))
    if hasattr(model, "feature_names_in_") and str in map(type, getattr(X, "columns", ())):
        X = _by_name(model, X, names)
    rows = _rows_to_cover(model, X, view)
    low, high = rows.min(axis=0), rows.max(axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 0.5)
    sides = np.linspace(low - margin, high + margin, resolution).T
    grid = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)

    given = None if y is None else _models.check_labels(model, y, len(rows))
    if view:
        classes, answers = view.colors.classes, view.labels[view.tree.query(grid)[0]]
    else:
        dtype = np.promote_types(adapter.dtype, np.float32) if adapter else grid.dtype
        grid = _models.with_names(model, grid.astype(dtype))
        classes, answers = getattr(model, "classes_", None), np.asarray(model.predict(grid))
    known = answers
    if given is not None and classes is None:
        known = np.r_[first_output(answers), first_output(given)]
    colors = Colors(classes, known)
    image, heading = colors(answers), ("Predictions", "")
    if classes is not None:
        lead = np.ones(len(grid))
        if len(classes) > 1 and hasattr(model, "predict_proba"):
            second, first = np.partition(model.predict_proba(grid), -2, axis=1)[:, -2:].T
            lead = first - second
        image = _style.tint(image, 0.08 + 0.26 * lead)
        heading = "Decision regions", "Paler is less sure." if lead.min() < 1 else ""

    ax = _style.chart(ax, heading)
    extent = (sides[0, 0], sides[0, -1], sides[1, 0], sides[1, -1])
    image = image.reshape(resolution, resolution, 3)
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")
    if X is not None:
        dots = np.tile(_style.ink(0.4), (len(rows), 1)) if given is None else colors(given)
        _marks.draw_rows(ax, rows, dots, is_backdrop=False)
    ax.set(xlim=extent[:2], ylim=extent[2:])
    _style.name_axes(ax, *names)
    colors.draw_key(ax, answers)
    return ax


def _by_name(model: Any, X: Any, names: list[Any]) -> Any:
    """The model's columns, in its order."""
    (own,) = _models.as_read(model, [{name: name for name in X.columns}])
    if not own.keys() >= set(names):
        raise ValueError(f"X must have the model's columns, {names}, got {list(X.columns)}")
    return X[[own[name] for name in names]]


def _check_two_columns(what: str, shape: tuple[int, ...]) -> None:
    if shape != (2,):
        raise ValueError(f"{what} must have 2 features, got rows of shape {shape}")


def _rows_to_cover(model: Any, X: Any, view: TreeView | None) -> NDArray[np.float64]:
    if hasattr(model, "n_features_in_"):
        _check_two_columns("the model's rows", (model.n_features_in_,))
    if _models.has_tags(model):
        raise ValueError("decision regions need one class a row, and this model has several tags")
    if X is not None:
        given = X
    elif view:
        given = view.tree.points
    elif hasattr(model, "get_examples"):
        given = model.get_examples(model.example_ids_)
    else:
        raise ValueError(f"X is needed to know what to cover with a {type(model).__name__}")
    try:
        rows = np.asarray(to_dense(given), float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"decision regions need two columns of numbers: {error}") from None
    _check_two_columns("the model's rows" if X is None else "X", rows.shape[1:])
    rows = rows[~np.isnan(rows).any(axis=1)] if X is None else rows
    if len(rows) == 0 or not np.isfinite(rows).all():
        raise ValueError("X must have at least one row, and no NaN or infinity")
    return rows
