"""What the pictures need to know about a model, through its public members."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from hedgerow import BoundaryTree, HedgerowClassifier, HedgerowRegressor, _arrays
from hedgerow._arguments import whole_number
from hedgerow._arrays import to_numpy
from hedgerow._core.folding import Hierarchy
from hedgerow._labels import in_order
from hedgerow.plot import _text
from hedgerow.plot._colors import Colors, spelled
from hedgerow.tables.reading.text import name_key


def has_views(model: Any) -> bool:
    """Whether it is one of the models that take tables and text as they come."""
    return isinstance(model, HedgerowClassifier | HedgerowRegressor)


def has_tags(model: Any) -> bool:
    is_classifier = isinstance(model, HedgerowClassifier)
    return is_classifier and model.get_labels(model.example_ids_[:1]).ndim > 1


def check_fitted(model: Any, member: str, kind: str) -> None:
    """Raise unless the model is fitted and has the member, which only that kind of model has."""
    if hasattr(model, "fit"):
        check_is_fitted(model)
    if not hasattr(model, member):
        hint = ": pass its last step, and transformed rows" if hasattr(model, "steps") else ""
        if has_views(model):
            hint = ": for its examples, use plot.explanation or plot.embedding"
        raise TypeError(f"model must be {kind}, got {type(model).__name__}{hint}")


def one_row(model: Any, x: Any) -> Any:
    """A batch that holds the one row ``x``, which may be such a batch already."""
    batch = as_batch(model, x)
    if (count := row_count(batch)) != 1:
        raise ValueError(f"x must be one row, got {count} rows")
    return batch


def as_batch(model: Any, x: Any) -> Any:
    """Rows as the model takes them. One that came alone becomes a batch."""
    if has_views(model):
        return _arrays.as_batch(model, x)
    if hasattr(x, "iloc") and x.ndim == 1:
        x = x.to_frame().T.infer_objects()
    if hasattr(x, "columns") or isinstance(x, dict):
        x = _arrays.prepared(model, x)
    if hasattr(x, "columns"):
        return x if hasattr(model, "feature_names_in_") else np.asarray(x)
    # An encoder takes rows of any shape, so only a stored one tells a row from a batch.
    axes = model.get_examples(model.example_ids_[:1]).ndim if hasattr(model, "encoder_") else 2
    rows = np.atleast_1d(to_numpy(x))
    return with_names(model, rows if rows.ndim >= axes else rows[None])


def with_names(model: Any, rows: NDArray[Any]) -> Any:
    """The rows under the column names that the model was fitted with, if it was."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or rows.shape[1:] != (len(names),):
        return rows
    return pd.DataFrame(rows, columns=names)


def row_count(batch: Any) -> int:
    return int(batch.shape[0]) if hasattr(batch, "shape") else len(batch)


def take_rows(batch: Any, rows: NDArray[np.intp]) -> Any:
    return _safe_indexing(batch.tocsr() if hasattr(batch, "tocsr") else to_numpy(batch), rows)


def check_labels(model: Any, y: Any, rows: int) -> NDArray[Any]:
    y = in_order(y, getattr(model, "target_names_in_", None))
    labels = np.asarray(_arrays.to_dense(y))
    if labels.ndim == 0 or len(labels) != rows:
        raise ValueError(f"y must have one entry for each of the {rows} rows, got {labels.shape}")
    return labels[:, 0] if labels.shape[1:] == (1,) and not has_tags(model) else labels


def each_row(batch: Any) -> list[Any]:
    """The rows of a batch, with the type of each cell kept."""
    if hasattr(batch, "iterrows"):
        return [row for _, row in batch.astype(object).iterrows()]
    if hasattr(batch, "iter_rows"):
        return list(batch.iter_rows(named=True))
    if hasattr(batch, "tocsr"):
        return [batch[[row]] for row in range(batch.shape[0])]
    return list(batch)


def as_read(model: Any, rows: list[Any]) -> list[Any]:
    """The rows with their columns spelled as the model has them, which reads "Age" as "age"."""
    names = set(getattr(model, "feature_names_in_", ()))
    spelling = {name_key(name): name for name in names}

    def own(key: Any, row: Any) -> Any:
        name = key if key in names else spelling.get(name_key(str(key)), key)
        return key if name in row else name

    return [{own(k, x): v for k, v in x.items()} if hasattr(x, "items") else x for x in rows]


def headline(model: Any, answers: Any, why: Any = None) -> str:
    """One row's answer, and for a class the probability that its explanation ``why`` gives."""
    classes = getattr(model, "classes_", None)
    title = f"Prediction: {_text.shorten(spelled(classes, answers)[0], 200, 11, True)}"
    if why is not None and answers.ndim == 1 and classes is not None:
        title += f" ({_text.percent(why.sources['probability'][0])})"
    return title


class TreeView:
    """One boundary tree, alone or of an estimator, with its nodes' labels and colors."""

    def __init__(self, model: Any, index: int) -> None:
        self.model, self.is_alone = model, isinstance(model, BoundaryTree)
        if not self.is_alone:
            check_fitted(model, "estimators_", "a BoundaryTree, a forest or a learned classifier")
        trees = [model] if self.is_alone else model.estimators_
        self.index = whole_number("tree", index, -len(trees), len(trees) - 1) % len(trees)
        self.name = "The tree" if len(trees) == 1 else f"Tree {self.index} of {len(trees)}"
        self.tree: BoundaryTree = trees[self.index]
        if len(self.tree) == 0:
            raise ValueError("the tree is empty, so there is nothing to draw")
        self.ids, self.parent, self.labels = self.tree.ids, self.tree.parent, self.tree.labels
        classes = getattr(model, "classes_", None)
        self.is_retrieval = classes is None and hasattr(model, "kneighbors")
        if self.is_retrieval:
            classes, self.labels = np.array([""]), np.full(len(self.ids), "")
        elif classes is not None:
            self.labels = classes[self.labels]
        elif self.is_alone and self.labels.dtype.kind in "iu":
            classes = np.unique(self.labels)
        self.colors = Colors(classes, self.labels)
        self.shape = Hierarchy(self.parent)
        self.sizes = self.shape.sum_below(np.ones(len(self.ids)))

    def rows(self, nodes: Any) -> NDArray[Any]:
        """The nodes' examples as the model was given them, before any encoder."""
        if self.is_alone:
            return np.asarray(self.tree.points[nodes])
        return np.asarray(self.model.get_examples(self.ids[nodes]))

    def path(self, batch: Any) -> list[int]:
        """The nodes of one row's descent."""
        if self.is_alone:
            return [int(node) for node in self.tree.paths(batch).nodes]
        row, path = batch if hasattr(batch, "columns") else batch[0], [-1]
        for name in self.model.decision_path(row, tree=self.index):
            # An example that was taught twice can have two nodes.
            path.append(int(np.argmax((self.ids == name) & (self.parent == path[-1]))))
        return path[1:]

    def distances(self, batch: Any, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
        """From one row to these nodes, by the tree's own metric and arithmetic."""
        point = self.model.transform(batch) if hasattr(self.model, "encoder_") else batch
        probe = BoundaryTree(metric=self.tree.metric)
        probe.insert(np.asarray(point), [0])
        return probe.query(self.tree.points[nodes])[1]
