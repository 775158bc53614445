"""What the pictures need to know about a model, through its public members."""

import re
from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

import hedgerow
from hedgerow._core.folding import Hierarchy
from hedgerow.plot import _style, _text
from hedgerow.plot._colors import Palette, Scale, coloring
from hedgerow.plot._examples import Look
from hedgerow.tables.notes import prepared


def has_views(model: Any) -> bool:
    """Whether it is one of the models that take tables and text as they come."""
    return isinstance(model, hedgerow.HedgerowClassifier | hedgerow.HedgerowRegressor)


def has_tags(model: Any) -> bool:
    if not isinstance(model, hedgerow.HedgerowClassifier):
        return False
    return model.get_labels(model.example_ids_[:1]).ndim > 1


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
    if hasattr(x, "to_frame"):
        x = x.to_frame().T.infer_objects() if hasattr(x, "iloc") else x.to_list()
    if hasattr(x, "columns"):
        x = prepared(model, x)
    if has_views(model):
        return _raw_batch(model, x)
    if hasattr(x, "columns") and hasattr(model, "feature_names_in_"):
        return x
    row = np.asarray(x)
    is_batch = row.ndim > 1 and (not hasattr(model, "encoder_") or _is_batch(model, row))
    return with_names(model, row if is_batch else np.atleast_1d(row)[None])


def _raw_batch(model: Any, x: Any) -> Any:
    if hasattr(x, "tocsr"):
        return x.reshape(-1, x.shape[-1]).tocsr()
    if isinstance(x, str | Mapping):
        return [x]
    if hasattr(x, "columns"):
        return x
    x = x if isinstance(x, list | tuple) else np.atleast_1d(x)
    if len(x) and isinstance(x[0], str):
        return x if model.n_features_in_ == 1 else [x]
    return x if not len(x) or hasattr(x[0], "__len__") else [x]


def _is_batch(model: Any, array: NDArray[Any]) -> bool:
    """An encoder takes rows of any shape, so only a stored one tells a row from a batch."""
    return bool(array.ndim == model.get_examples(model.example_ids_[:1]).ndim)


def with_names(model: Any, rows: NDArray[Any]) -> Any:
    """The rows under the column names that the model was fitted with, if it was."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or rows.shape[1:] != (len(names),):
        return rows
    return pd.DataFrame(rows, columns=names)


def row_count(batch: Any) -> int:
    return int(batch.shape[0]) if hasattr(batch, "shape") else len(batch)


def take_rows(batch: Any, rows: NDArray[np.intp]) -> Any:
    return _safe_indexing(batch.tocsr() if hasattr(batch, "tocsr") else batch, rows)


def check_labels(y: Any, rows: int) -> NDArray[Any]:
    labels = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if labels.ndim == 0 or len(labels) != rows:
        raise ValueError(f"y must have one entry for each of the {rows} rows, got {labels.shape}")
    return labels


def each_row(batch: Any) -> list[Any]:
    """The rows of a batch, with the type of each cell kept."""
    if hasattr(batch, "iterrows"):
        return [row for _, row in batch.astype(object).iterrows()]
    if hasattr(batch, "iter_rows"):
        return list(batch.iter_rows(named=True))
    if hasattr(batch, "tocsr"):
        return [batch[[row]] for row in range(batch.shape[0])]
    return list(batch)


def tag_names(tags: NDArray[Any]) -> NDArray[np.str_]:
    """For each row of a table of 0 and 1, its tags as one label."""
    names = (", ".join(map(str, np.flatnonzero(row))) for row in tags)
    return np.array([f"tag{'s' * (',' in name)} {name}" if name else "no tags" for name in names])


def key_of(fields: Mapping[Any, Any], name: Any) -> Any:
    """A column's key among a row's fields, where one with no name goes by its position."""
    is_numbered = name not in fields and re.fullmatch(r"x\d+", str(name))
    return int(name[1:]) if is_numbered else name


def spelled(model: Any, labels: NDArray[Any]) -> list[str]:
    if not hasattr(model, "classes_"):
        return [_text.brief(label) for label in labels]
    return [_text.printable(label) for label in (tag_names(labels) if labels.ndim > 1 else labels)]


def headline(model: Any, why: Any) -> str:
    """The answer of an explanation of one row, with its probability if it is a class."""
    title = f"Prediction: {spelled(model, why.answers)[0]}"
    if why.answers.ndim == 1 and hasattr(model, "classes_"):
        title += f" ({_text.percent(why.sources['probability'][0])})"
    return title


class TreeView:
    """One boundary tree, alone or of an estimator, with its nodes' labels and colors."""

    def __init__(self, model: Any, index: int) -> None:
        self.model = model
        self.is_alone = isinstance(model, hedgerow.BoundaryTree)
        if not self.is_alone:
            check_fitted(model, "estimators_", "a BoundaryTree, a forest or a learned classifier")
        trees = [model] if self.is_alone else model.estimators_
        self.count = len(trees)
        if not isinstance(index, Integral) or not -self.count <= index < self.count:
            raise ValueError(f"tree must be an index below {self.count}, got {index!r}")
        self.index: int = int(index) % self.count
        self.tree: hedgerow.BoundaryTree = trees[self.index]
        if len(self.tree) == 0:
            raise ValueError("the tree is empty, so there is nothing to draw")
        self.ids: NDArray[Any] = self.tree.ids
        labels = self.tree.labels
        self.classes: NDArray[Any] | None = getattr(model, "classes_", None)
        if self.classes is not None:
            labels = self.classes[labels]
        elif self.is_alone and labels.dtype.kind in "iu":
            self.classes = np.unique(labels)
        is_retrieval = hasattr(model, "kneighbors") and self.classes is None
        self.labels: NDArray[Any] | None = None if is_retrieval else labels
        self.coloring: Palette | Scale = coloring(self.classes, labels)
        self.shape: Hierarchy = Hierarchy(self.tree.parent)
        self.sizes: NDArray[np.float64] = self.shape.sum_below(np.ones(len(self.ids)))

    @property
    def name(self) -> str:
        return "The tree" if self.count == 1 else f"Tree {self.index} of {self.count}"

    @cached_property
    def colors(self) -> NDArray[np.float64]:
        """(nodes, 3)."""
        if self.labels is None:
            return np.repeat(_style.class_colors(1), len(self.tree), axis=0)
        return self.coloring(self.labels)

    @cached_property
    def points(self) -> NDArray[Any]:
        return np.asarray(self.tree.points)

    def label(self, node: int) -> str:
        spell = _text.brief if self.classes is None else _text.printable
        return "" if self.labels is None else spell(self.labels[node])

    def rows(self, nodes: list[int]) -> NDArray[Any]:
        """The nodes' examples as the model was given them, before any encoder."""
        if self.is_alone:
            return self.points[nodes]
        return np.asarray(self.model.get_examples(self.ids[nodes]))

    def examples(self, nodes: list[int], look: Look) -> list[Any]:
        return list(map(look.example, self.ids[nodes].tolist(), self.rows(nodes)))

    def path(self, batch: Any) -> list[int]:
        """The nodes of one row's descent."""
        if self.is_alone:
            return [int(node) for node in self.tree.paths(batch).nodes]
        row = batch if hasattr(batch, "columns") else batch[0]
        path, parent = [-1], self.tree.parent
        for name in self.model.decision_path(row, tree=self.index):
            # An example that was taught twice can have two nodes.
            path.append(int(np.argmax((self.ids == name) & (parent == path[-1]))))
        return path[1:]

    def distances(self, batch: Any, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
        """From one row to these nodes, by the tree's own metric and arithmetic."""
        point = self.model.transform(batch) if hasattr(self.model, "encoder_") else batch
        probe = hedgerow.BoundaryTree(metric=self.tree.metric)
        probe.insert(np.asarray(point), [0])
        return np.asarray(probe.query(self.points[nodes])[1], float)
