"""The classifier's methods that read a trained model and leave it as it is."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import validate_data

from hedgerow import BoundaryTree, Explanation
from hedgerow._arguments import whole_number
from hedgerow._arrays import prepared, to_numpy
from hedgerow._ids import IdsLike, shaped_ids
from hedgerow._types import Array, Floats
from hedgerow.forest._estimator import RowEstimator
from hedgerow.forest._tree import trees_of
from hedgerow.nn._copies import SKETCH_WIDTH, Sketcher
from hedgerow.nn._encoding import EncoderRunner, check_embedded
from hedgerow.nn._fitting import Fitted
from hedgerow.nn._module import TreeModule
from hedgerow.nn._querying import Queries
from hedgerow.nn._rows import RowSource, as_rows, labels_of


class PredictionMixin(ClassifierMixin, TransformerMixin, RowEstimator[Fitted]):  # type: ignore[misc]
    num_workers: int

    def predict(self, X: Any) -> Array:
        """The class of the node that the greedy descent reaches; with several trees, their vote.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._ask(self._require_fit(), X).predict()

    def predict_proba(self, X: Any) -> Floats:
        """Class scores that sum to 1, and are largest for the class of ``predict``.

        With one tree they are a softmax over each class's nearest node, and with several the
        fractions of the vote. ``calibrate`` makes them probabilities.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        fitted = self._require_fit()
        return fitted.memory.engine.calibrated(*self._ask(fitted, X).fractions())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that ``predict`` gets right.

        Parameters
        ----------
        X : array, tensor or Dataset of shape (rows, ...)
        y : array-like of shape (rows,), optional
            By default, the labels that the Dataset yields.
        sample_weight : array-like of shape (rows,), optional
        """
        fitted = self._require_fit()
        rows = self._rows(fitted, X)
        answers = self._ask(fitted, rows).predict()
        return float(accuracy_score(labels_of(rows, y), answers, sample_weight=sample_weight))

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The rows' embeddings.

        Returns
        -------
        ndarray of float32, of shape (rows, embedding width)
        """
        return self._embed(self._require_fit(), X, None)[0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names for the columns of ``transform``: ``embedding0``, ``embedding1`` and so on."""
        width = self._require_fit().memory.engine.columns
        # The mixin's public method is scikit-learn's check of `input_features`.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"embedding{column}" for column in range(width)], dtype=object)

    def explain(self, X: Any) -> Explanation:
        """The training row that each tree answers with, and its distance in the embedding."""
        return self._ask(self._require_fit(), X).explain()

    def decision_path(self, x: Any, tree: int = 0) -> Array:
        """The ids from one tree's root to the node that one row reaches.

        Parameters
        ----------
        x : array or tensor
            One row, or a batch of one.
        tree : int, default=0
        """
        fitted, x = self._require_fit(), to_numpy(x)
        if hasattr(x, "to_frame") and hasattr(self, "feature_names_in_"):
            x = x.to_frame().T.infer_objects()
        batch = np.asarray(x)[None] if np.ndim(x) == len(fitted.memory.row_shape) else x
        return self._ask(fitted, batch).decision_path(tree)

    def novelty(self, X: Any) -> Floats:
        """How far each row is from the examples that answer it, in the embedding.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._ask(self._require_fit(), X).novelty()

    def is_unknown(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row's ``novelty`` is beyond the limit that ``calibrate`` set."""
        fitted = self._require_fit()
        return fitted.memory.engine.novelty_limit() < self._ask(fitted, X).novelty()

    def get_examples(self, ids: IdsLike) -> Array:
        """The stored rows with these ids, as they were given to ``fit``, and not embedded.

        Parameters
        ----------
        ids : array-like of int or str, of any shape

        Returns
        -------
        ndarray of the shape of ``ids``, followed by that of a row
        """
        memory, (names, shape) = self._require_fit().memory, shaped_ids(ids)
        return memory.inputs(names).reshape(*shape, *memory.row_shape)

    def as_module(self) -> torch.nn.Module:
        """A copy of the encoder and the trees as one module, for ``torch.export`` and ONNX.

        Returns
        -------
        torch.nn.Module
            Maps a batch of rows to the positions in ``classes_`` of ``predict``'s answers. A row
            whose embedding is not finite gets -1.
        """
        fitted = self._require_fit()
        memory = fitted.memory
        with memory.engine.lock.between_updates:
            if not memory.engine.forest.size:
                raise ValueError("the model has no examples: teach it some with partial_fit")
            trees, classes = trees_of(memory.engine), memory.engine.forest.classes
            return TreeModule(fitted.encoder, trees, memory.corrections, classes)

    @property
    def encoder_(self) -> torch.nn.Module:
        """The trained copy of the encoder, in evaluation mode."""
        return self._require_fit().encoder

    @property
    def estimators_(self) -> list[BoundaryTree]:
        """The trees, read-only. Their points are embeddings, and corrections are leaves."""
        return self._require_fit().memory.trees()

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted."""
        return self._require_fit().memory.engine.forest.classes

    @property
    def example_ids_(self) -> Array:
        """The ids of the stored examples."""
        return self._require_fit().memory.ids()

    @property
    def n_samples_seen_(self) -> int:
        """How many rows ``fit`` and ``partial_fit`` have been given."""
        return self._require_fit().memory.engine.read(lambda forest: forest.seen)

    @property
    def history_(self) -> list[dict[str, float]]:
        """For each ``epoch``: the mean ``loss``, the ``error`` on a sample, and the ``nodes``."""
        return self._require_fit().history

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _rows(self, fitted: Fitted, X: Any) -> RowSource:
        X = prepared(self, X)
        rows = as_rows(X, whole_number("num_workers", self.num_workers, 0))
        expected = fitted.memory.row_shape
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        if rows.shape != expected:
            raise ValueError(
                f"X has {math.prod(rows.shape)} features, but {type(self).__name__} is expecting "
                f"{math.prod(expected)} features as input: rows must have the shape {expected}, "
                f"got {rows.shape}"
            )
        return rows

    def _embed(self, fitted: Fitted, X: Any, sketcher: Sketcher | None) -> tuple[Array, Array]:
        """The rows' embeddings and, if asked for, their sketches, from one reading of them."""
        rows = X if isinstance(X, RowSource) else self._rows(fitted, X)
        sketches = [np.empty((0, SKETCH_WIDTH), np.float32)]

        def sketched(block: Array) -> Array:
            sketches.extend([sketcher(block)] if sketcher else [])
            return block

        points = EncoderRunner(fitted.encoder).embed(map(sketched, rows.blocks()))
        return check_embedded(points), np.concatenate(sketches)

    def _ask(self, fitted: Fitted, X: Any) -> Queries:
        memory, corrections = fitted.memory, fitted.memory.corrections
        points, sketches = self._embed(fitted, X, corrections.sketcher if corrections else None)
        found = np.full(len(points), -1)
        if corrections:
            match = corrections.match(points, sketches, memory.engine.explain(points))
            found[match.answers] = match.found[match.answers]
        return Queries(memory, corrections, points, found)
