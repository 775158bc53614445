"""A learned embedding or view, flattened to two dimensions."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE, smacof

from hedgerow._arguments import one_of, whole_number
from hedgerow._wording import counted
from hedgerow.plot import _marks, _models, _style
from hedgerow.plot._colors import Colors, joined_tags
from hedgerow.plot._examples import Look
from hedgerow.plot._models import TreeView

_POINTS = (430, 395)
_MOST_THUMBNAILS = 60
_MOST_CLASSES = 100
_MOST_ROWS = {"classes": 10_000, "pca": 10_000, "tsne": 3_000}


def embedding(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    tree: int = 0,
    view: int = 0,
    projection: Literal["classes", "pca", "tsne"] = "classes",
    image_shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a map of rows in a learned view, or in a learned classifier's space with its tree.

    Parameters
    ----------
    model : fitted HedgerowClassifier, HedgerowRegressor or DifferentiableBoundaryTreeClassifier
    X : rows, as the model takes them
        An even sample of 10,000 is drawn from more, or of 3,000 for t-SNE.
    y : array of shape (rows,), optional
        Their labels. By default, the model's predictions.
    tree, view : int, default=0
        Which of a learned classifier's trees, or of the other models' views.
    projection : {"classes", "pca", "tsne"}, default="classes"
        How an embedding of more than two dimensions is flattened. "classes" is a linear map that
        keeps the predicted classes apart, or "pca" if there are under 3 or over 100 of them.
        t-SNE takes seconds.
    image_shape : tuple of int, optional
        Show the nodes, or some rows, as images of this shape, as in `boundary_tree`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    one_of("projection", projection, list(_MOST_ROWS))
    _models.check_fitted(model, "encoder_", "a learned classifier or a Hedgerow model")
    look, count = Look(model, image_shape), _models.row_count(X)
    sample = np.linspace(0, count - 1, min(count, _MOST_ROWS[projection])).astype(np.intp)
    rows = _models.take_rows(X, sample)
    predicted, classes = model.predict(rows), getattr(model, "classes_", None)
    labels = predicted if y is None else _models.check_labels(model, y, count)[sample]
    points, colors = np.asarray(model.transform(rows), float), Colors(classes, labels)
    groups = np.zeros(len(points)) if classes is None else joined_tags(predicted)
    detail = counted(len(points), "row")
    if _models.has_views(model):
        views = min(model.n_views, model.n_estimators or model.n_views)
        view = whole_number("view", view, 0, views - 1)
        flat, method = _flatten(np.split(points, views, axis=1)[view], groups, projection)
        ax = _style.chart(ax, (f"Learned view {view} of {views}", detail + method), _POINTS)
        _marks.draw_rows(ax, flat, colors(labels), is_backdrop=False)
        places, held = flat[shown := _spread_rows(flat)], labels[shown]
        examples = _models.each_row(_models.take_rows(rows, shown))
    else:
        nodes = _marks.largest_nodes(learned := TreeView(model, tree))
        both, held = np.concatenate([points, learned.tree.points[nodes]]), learned.labels[nodes]
        flat, method = _flatten(both, np.append(groups, held), projection)
        detail += f" and {counted(len(nodes), 'tree node')}{method}"
        ax = _style.chart(ax, ("The learned embedding", detail), _POINTS)
        flat, places = np.split(flat, [len(points)])
        _marks.draw_rows(ax, flat, colors(labels), is_backdrop=True)
        _marks.draw_tree(ax, learned, nodes, places)
        examples, labels = list(learned.rows(nodes[:_MOST_THUMBNAILS])), held
    images = look.thumbnails(examples, 17) if look.is_image(examples[0]) else []
    for image, place, color in zip(images, places, colors(held), strict=False):
        frame = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": color, "lw": 1.4}
        ax.add_artist(AnnotationBbox(image, tuple(place), bboxprops=frame, pad=0.15, zorder=5))
    colors.draw_key(ax, labels)
    ax.set_axis_off()
    return ax


def _spread_rows(flat: NDArray[Any]) -> NDArray[np.intp]:
    """Rows that are far enough apart for their thumbnails not to touch."""
    places, is_free = flat / (np.ptp(flat, axis=0) + 1e-9), np.ones(len(flat), bool)
    chosen: list[np.intp] = []
    while is_free.any() and len(chosen) < _MOST_THUMBNAILS:
        chosen.append(is_free.argmax())
        is_free &= np.abs(places - places[chosen[-1]]).max(axis=1) > 0.11
    return np.array(chosen, np.intp)


def _flatten(
    points: NDArray[Any], groups: NDArray[Any], projection: str
) -> tuple[NDArray[Any], str]:
    """The points in two dimensions, and the end of a sentence that says how they got there."""
    count, width = points.shape
    if width <= 2:
        return np.pad(points, ((0, 0), (0, 2 - width))), ""
    centered = points - points.mean(axis=0)
    if projection == "tsne" and centered.any():
        tsne = TSNE(perplexity=min(30, max((count - 1) / 3, 1)), random_state=0)
        return tsne.fit_transform(points), f", by t-SNE from {width} dimensions"
    present, groups = np.unique(groups, return_inverse=True)
    if projection == "classes" and 3 <= len(present) <= _MOST_CLASSES and centered.any():
        method = f", projected from {width} dimensions to keep the classes apart"
        return _spread_classes(centered, groups), method
    _, spread, directions = np.linalg.svd(centered, full_matrices=False)
    share = (spread[:2] ** 2).sum() / (spread**2).sum() if spread.any() else 1
    method = f"; 2 principal components of {width}, with {share:.0%} of the variance"
    return centered @ directions[:2].T, method


def _spread_classes(centered: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """The linear map that best puts each point where a flat map of the class means has its class.

    Training leaves all the classes about equally far apart, so no two principal components show
    more than a few of them.
    """
    means = np.array([centered[groups == group].mean(axis=0) for group in range(groups.max() + 1)])
    gaps = cdist(means, means)
    places = smacof(gaps / (gaps.max() or 1), n_init=2, eps=1e-6, random_state=0)[0][groups]
    return np.asarray(centered @ np.linalg.lstsq(centered, places - places.mean(axis=0), 1e-6)[0])
