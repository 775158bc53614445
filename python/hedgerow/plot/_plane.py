"""Pictures of models of two features: a tree among its points, and decision regions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hedgerow._arguments import whole_number
from hedgerow._wording import counted
from hedgerow.plot import _marks, _models, _style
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

    Returns
    -------
    matplotlib.axes.Axes
    """
    view = TreeView(model, tree)
    _check_two_columns("the model's rows", view.rows([0]).shape[1:])
    nodes = _marks.largest_nodes(view)
    places = view.rows(nodes.tolist()).astype(float)
    ax = _style.chart(ax)
    is_blank = not ax.has_data()
    _marks.draw_tree(ax, view, nodes, places)
    if is_blank:
        _name_axes(ax, model)
        total = counted(len(view.tree), "node")
        drawn = total if len(nodes) == len(view.tree) else f"{len(nodes):,} of {total} drawn"
        _style.heading(ax, view.name, f"{drawn}. The star is the root.")
        if view.labels is not None and view.classes is not None:
            _marks.class_legend(ax, view.classes, view.labels)
        elif view.labels is not None:
            _marks.color_bar(ax, _models.target_scale(view.labels))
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

    Returns
    -------
    matplotlib.axes.Axes
    """
    resolution = whole_number("resolution", resolution, 2)
    view = TreeView(model, 0) if hasattr(model, "with_points") else None
    if view is None:
        _models.check_fitted(model, "predict", "a BoundaryTree, a classifier or a regressor")
    if X is None and y is not None:
        raise ValueError("y needs X, the rows that it labels")
    rows = _rows_to_cover(model, X, view)
    low, high = rows.min(axis=0), rows.max(axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 0.5)
    sides = np.linspace(low - margin, high + margin, resolution).T
    grid = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)

    classes = view.classes if view else getattr(model, "classes_", None)
    given = None if y is None else _marks.check_labels(y, len(rows))
    dots = np.tile(_style.ink(0.4), (len(rows), 1))
    if classes is None:
        values = (
            model.labels[model.query(grid)[0]]
            if view
            else np.asarray(model.predict(_models.with_names(model, grid)))
        )
        scale = _models.target_scale(values if given is None else np.concatenate([values, given]))
        image = _models.target_colors(values, scale)
        dots = dots if given is None else _models.target_colors(given, scale)
    else:
        best, certainty = _classify(model, view, grid)
        image = _style.tint(_style.class_colors(len(classes))[best], 0.08 + 0.26 * certainty)
        dots = dots if given is None else _marks.label_colors(classes, given)

    ax = _style.chart(ax)
    extent = (sides[0, 0], sides[0, -1], sides[1, 0], sides[1, -1])
    image = image.reshape(resolution, resolution, 3)
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")
    if X is not None:
        _marks.draw_rows(ax, rows, dots, is_backdrop=False)
    ax.set(xlim=extent[:2], ylim=extent[2:])
    _name_axes(ax, model, getattr(X, "columns", None))
    if classes is None:
        _style.heading(ax, "Predictions", "")
        _marks.color_bar(ax, scale)
    else:
        _style.heading(ax, "Decision regions", "Paler is less sure." if certainty.min() < 1 else "")
        _marks.class_legend(ax, classes, best)
    return ax


def _check_two_columns(what: str, shape: tuple[int, ...]) -> None:
    if shape != (2,):
        raise ValueError(f"{what} must have 2 features, got rows of shape {shape}")


def _rows_to_cover(model: Any, X: Any, view: TreeView | None) -> NDArray[np.float64]:
    if hasattr(model, "n_features_in_"):
        _check_two_columns("the model's rows", (model.n_features_in_,))
    if _models.has_tags(model):
        raise ValueError("decision regions need one class a row, and this model has several tags")
    if X is not None:
        rows = _as_numbers(X)
    elif view:
        rows = view.points.astype(float)
    elif hasattr(model, "get_examples"):
        rows = _as_numbers(model.get_examples(model.example_ids_))
        rows = rows[~np.isnan(rows.reshape(len(rows), -1)).any(axis=1)]
    else:
        raise ValueError(f"X is needed to know what to cover with a {type(model).__name__}")
    _check_two_columns("the model's rows" if X is None else "X", rows.shape[1:])
    if len(rows) == 0 or not np.isfinite(rows).all():
        raise ValueError("X must have at least one row, and no NaN or infinity")
    return rows


def _as_numbers(rows: Any) -> NDArray[np.float64]:
    try:
        return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"decision regions need two columns of numbers: {error}") from None


def _classify(
    model: Any, view: TreeView | None, grid: NDArray[np.float64]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each point's class index, and its lead over the next class, from 0 to 1."""
    if view and view.labels is not None:
        return view.labels[view.tree.query(grid)[0]], np.ones(len(grid))
    rows = _models.with_names(model, grid)
    best = _style.class_indices(model.classes_, model.predict(rows))
    if len(model.classes_) < 2 or not hasattr(model, "predict_proba"):
        return best, np.ones(len(grid))
    second, first = np.partition(model.predict_proba(rows), -2, axis=1)[:, -2:].T
    return best, first - second


def _name_axes(ax: Axes, model: Any, columns: Any = None) -> None:
    names = getattr(model, "feature_names_in_", None) if columns is None else columns
    if names is not None:
        _style.name_axes(ax, *names)
