"""The classifier's methods that read a trained model and leave it as it is."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import validate_data

from hedgerow import BoundaryTree
from hedgerow._arguments import whole_number
from hedgerow._arrays import prepared, to_numpy
from hedgerow._types import Array
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._tree import trees_of
from hedgerow.forest._voting import VotingClassifier
from hedgerow.nn._memory import Memory
from hedgerow.nn._module import TreeModule
from hedgerow.nn._rows import RowSource, labels_of, row_source


class PredictionMixin(TransformerMixin, VotingClassifier[Memory]):  # type: ignore[misc]
    n_jobs = -1
    num_workers: int

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that ``predict`` gets right.

        Parameters
        ----------
        X : array, tensor or Dataset of shape (rows, ...)
        y : array-like of shape (rows,), optional
            By default, the labels that the Dataset yields.
        sample_weight : array-like of shape (rows,), optional
        """
        rows: Any = self._source(self._fitted, X)
        answers, weights = self.predict(rows), to_numpy(sample_weight)
        return float(accuracy_score(labels_of(rows, y), answers, sample_weight=weights))

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The rows' embeddings.

        Returns
        -------
        ndarray of float32, of shape (rows, embedding width)
        """
        memory = self._fitted
        return memory.embed(self._source(memory, X), with_sketches=False)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names for the columns of ``transform``: ``embedding0``, ``embedding1`` and so on."""
        width = self._fitted.forest.columns
        # The mixin's public method is scikit-learn's check of `input_features`.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"embedding{column}" for column in range(width)], dtype=object)

    def as_module(self) -> torch.nn.Module:
        """A copy of the encoder and the trees as one module, for ``torch.export`` and ONNX.

        Returns
        -------
        torch.nn.Module
            Maps a batch of rows to the positions in ``classes_`` of ``predict``'s answers. A row
            whose embedding is not finite gets -1.
        """
        return TreeModule(self._fitted)

    @property
    def encoder_(self) -> torch.nn.Module:
        """The trained copy of the encoder, in evaluation mode."""
        return self._fitted.encoder

    @property
    def estimators_(self) -> list[BoundaryTree]:
        """Read-only copies of the trees over the embeddings, with the corrections as leaves."""
        memory = self._fitted
        with memory.lock.reading:
            return trees_of(ForestEngine(memory.forest.with_leaves()))

    @property
    def history_(self) -> list[dict[str, float]]:
        """For each ``epoch``: the mean ``loss``, the ``error`` on a sample, and the ``nodes``."""
        return self._fitted.history

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _source(self, memory: Memory, X: Any) -> RowSource:
        if isinstance(X, RowSource):
            return X
        X, expected = prepared(self, X), memory.row_shape
        rows = row_source(X, whole_number("num_workers", self.num_workers, 0))
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        if rows.shape != expected:
            raise ValueError(
                f"X has {math.prod(rows.shape)} features, but {type(self).__name__} is expecting "
                f"{math.prod(expected)} features as input: rows must have the shape {expected}, "
                f"got {rows.shape}"
            )
        return rows

    def _rows(self, memory: Memory, X: Any) -> Array:
        has_corrections = memory.read(lambda _: memory.forest.has_corrections)
        return memory.embed(self._source(memory, X), with_sketches=has_corrections)

    def _labeled_rows(self, memory: Memory, X: Any, y: Any) -> tuple[Array, Array]:
        rows = self._source(memory, X)
        return self._rows(memory, rows), labels_of(rows, y)
