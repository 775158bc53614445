"""What the classifier and the regressor share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, is_regressor
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import draw_seed, flag, whole_number
from hedgerow._core import counting as core
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats
from hedgerow.forest._ids import IdsLike, as_ids
from hedgerow.forest._rows import to_numpy
from hedgerow.models._asking import Question, as_one_row, read_rows
from hedgerow.models._batch import Batch
from hedgerow.models._calibration import HeldOut
from hedgerow.models._explanation import CaseExplanation
from hedgerow.models._inspection import contradictions, importances
from hedgerow.models._learner import Learner
from hedgerow.models._predictor import Settings
from hedgerow.models._rows import read_ids, read_nested_ids
from hedgerow.models._snapshot import Snapshot
from hedgerow.models._targets import Numbers, Targets, read_weights
from hedgerow.storage._saveable import Saveable, own_class, saved_parameters
from hedgerow.tables import TableEncoder
from hedgerow.tables._state import checking

_CORRECTION_WEIGHT = 0.1


class BaseHedgerow(Saveable, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A thin estimator over a `Learner`."""

    n_estimators: int
    n_views: int
    encoder: TableEncoder | None
    max_rows: int | None
    drift: bool
    random_state: Any
    n_jobs: int | None
    verbose: bool

    metadata_: dict[str, Any]
    _learner: Learner
    _restored = ("_learner",)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        ids: IdsLike | None = None,
    ) -> Self:
        """Start afresh, and learn these rows.

        Parameters
        ----------
        X : frame, array, sparse matrix, or list of strings or dicts
        y : array-like of shape (rows,), or (rows, outputs) for several numbers or 0/1 tags
        sample_weight : array-like of shape (rows,), optional
        ids : array-like of non-negative int or str, optional
            Names for the rows. By default, their positions.
        """
        self._learner = self._start(self._batch(None, X, y, sample_weight, ids))
        self.__dict__.setdefault("metadata_", {})
        return self

    def correct(self, X: Any, y: ArrayLike, *, ids: IdsLike | None = None) -> Self:
        """From now on, give these answers to these rows and their near copies.

        A correction outlasts more learning, `rebuild` and `save`. To undo it, `forget` its id,
        which is in ``correction_ids_``.
        """
        learner = self._fitted()
        # Corrected rows are no fair sample: as full votes, they would sway the rows around them.
        weight = _CORRECTION_WEIGHT * learner.current.predictor.units.weight
        batch = self._batch(learner, X, y, weight, ids)
        learner.learn(batch._replace(is_correction=True), self._settings())
        return self

    def relabel(self, ids: IdsLike, y: ArrayLike) -> Self:
        """`correct` stored examples, with a target for each id or one for all."""
        learner, y = self._fitted(), to_numpy(y)
        given = as_ids(ids)
        names, targets = read_ids(given, len(given)), learner.current.targets
        if np.ndim(y) == 0 or (np.ndim(y) == 1 and getattr(targets, "count", 1) > 1):
            y = np.repeat(np.asarray(y)[None], len(names), axis=0)
        elif isinstance(ids, set | frozenset):
            raise ValueError("ids must be in order, as in a list or an array, got a set")
        if len(names):
            with learner.lock.reading:
                rows = learner.current.rows
                slots = rows.require(names)
                table, facts = rows.store.take(slots), rows.facts.take(slots)
            batch = Batch(table, self._targets(y, len(names)), facts.weights, names, True)
            learner.learn(batch, self._settings())
        return self

    def forget(self, ids: IdsLike) -> int:
        """Remove rows, their text and their counts, and return how many were stored.

        The views, the calibration, and the encoder's categories and vocabulary keep what they
        learned from those rows until `rebuild`.
        """
        return self._fitted().forget(read_ids(ids), resolve_threads(self.n_jobs))

    def rebuild(self) -> Self:
        """Learn the encoder, views and trees again from the kept rows, with today's parameters.

        Other threads get answers meanwhile. If it fails, nothing has changed.
        """
        self._fitted().rebuild(self._settings())
        return self

    def transform(self, X: Any) -> Array:
        """The rows in the learned views, side by side, as float32 from -127 to 127."""
        return self._ask(X).points().astype(np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` gives."""
        predictor = self._fitted().current.predictor
        views = predictor.forest.views
        width = len(predictor.weights.bias) // views
        return np.array([f"view{i}_{j}" for i in range(views) for j in range(width)], object)

    def explain(self, X: Any) -> CaseExplanation:
        """The examples behind each answer. Its ``to_frame`` shows them."""
        question = self._ask(X)
        with question.reading:
            return question.explanation(self._rule(question.now), self._answers(question))

    def decision_path(self, x: Any, tree: int = 0) -> Array:
        """The ids from one tree's root to the example that it answers one row with."""
        question = self._ask(as_one_row(x, self._fitted().current))
        if len(question.table) != 1:
            raise ValueError(f"x must be one row, got {len(question.table)}")
        with question.reading:
            return question.path(tree)

    def get_examples(self, ids: IdsLike) -> Any:
        """The stored rows with these ids, as they came: a frame for a frame, text for text."""
        learner, (names, shape) = self._fitted(), read_nested_ids(ids)
        with learner.lock.reading:
            rows = learner.current.rows
            found = rows.store.restore(rows.require(names))
        return found.reshape(shape + found.shape[1:]) if isinstance(found, np.ndarray) else found

    def get_labels(self, ids: IdsLike) -> Array:
        """The targets of the stored rows with these ids."""
        learner, (names, shape) = self._fitted(), read_nested_ids(ids)
        with learner.lock.reading:
            now = learner.current
            slots = now.rows.require(names).reshape(shape)
            return now.targets.decode(now.rows.facts.targets[slots])

    def suspects(self, n: int = 10) -> Array:
        """The ids of the ``n`` rows whose targets the others contradict most, worst first."""
        n, learner = whole_number("n", n, 0), self._fitted()
        with learner.lock.between_updates:
            now = learner.current
            facts = now.rows.facts
            examples = now.predictor.examples(
                facts, now.targets, learner.seed, resolve_threads(self.n_jobs)
            )
        order = np.argsort(-contradictions(examples, now.predictor.grain), kind="stable")
        ids: Array = facts.ids[order[~facts.is_correction[order]][:n]]
        return ids

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the loss that shuffling adds. Computed when first read."""
        learner = self._fitted()
        with learner.lock.between_updates:
            now = learner.current
            size, found = now.predictor.memo.get("importances", (-1, None))
            if size != now.rows.size:
                examples = now.predictor.examples(
                    now.rows.facts, now.targets, learner.seed, resolve_threads(self.n_jobs)
                )
                found = importances(now.predictor, now.rows, examples)
                now.predictor.memo["importances"] = now.rows.size, found
        return np.array(found)

    @property
    def encoder_(self) -> TableEncoder:
        """The fitted encoder. Its ``columns_`` says what was made of each column."""
        return self._fitted().current.predictor.encoder

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return self.encoder_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they have them."""
        return self.encoder_.feature_names_in_

    @property
    def n_samples_seen_(self) -> int:
        """How many rows the model has been given, kept or not."""
        return self._fitted().current.progress.seen

    @property
    def example_ids_(self) -> Array:
        """The ids of the kept rows, oldest first."""
        with self._fitted().lock.reading:
            return self._learner.current.rows.facts.ids.copy()

    @property
    def correction_ids_(self) -> Array:
        """The ids of the corrections, oldest first."""
        with self._fitted().lock.reading:
            facts = self._learner.current.rows.facts
            return np.array(facts.ids[facts.is_correction])

    @property
    def nbytes_(self) -> int:
        """The memory that the rows, views and trees take."""
        with self._fitted().lock.reading:
            now = self._learner.current
            return now.rows.nbytes + now.predictor.nbytes

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fitted(self) -> Learner:
        try:
            return self._learner
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet: call fit or partial_fit"
            ) from None

    def _encoder(self) -> TableEncoder:
        if self.encoder is None:
            return _DEFAULT_ENCODER
        if not isinstance(self.encoder, TableEncoder):
            raise ValueError(f"encoder must be a TableEncoder or None, got {self.encoder!r:.80}")
        return self.encoder

    def _settings(self) -> Settings:
        flag("drift", self.drift)
        return Settings(
            whole_number("n_estimators", self.n_estimators, 1, core.MAX_TREES),
            whole_number("n_views", self.n_views, 1, 100),
            self._encoder(),
            whole_number("max_rows", self.max_rows, 1, optional=True),
            bool(self.drift),
            resolve_threads(self.n_jobs),
            bool(self.verbose),
        )

    def _partial_fit(
        self, X: Any, y: Any, sample_weight: Any, ids: IdsLike | None, declared: Array | None = None
    ) -> Self:
        learner = self.__dict__.get("_learner")
        if learner is None:
            first = self._start(self._batch(None, X, y, sample_weight, ids), declared)
            self.__dict__.setdefault("metadata_", {})
            # Another thread's first call may have come first.
            if (learner := self.__dict__.setdefault("_learner", first)) is first:
                return self
        batch = self._batch(learner, X, y, sample_weight, ids)
        learner.learn(batch, self._settings(), declared)
        return self

    def _calibrate(
        self, X: Any, y: ArrayLike, measure: Callable[[Question, Array], HeldOut]
    ) -> Self:
        learner = self._fitted()
        with learner.lock.updating:
            question = self._ask(X)
            now = question.now
            truth = now.targets.encode(self._targets(y, len(question.table)))
            held = measure(question, now.predictor.units.targets(truth))
            # In place: a second snapshot on the same trees would miss the classes that they gain.
            now.predictor = now.predictor.calibrated(held, now.targets)
        return self

    def _read_y(self, y: Any) -> Array:
        raise NotImplementedError

    def _first_targets(self, y: Array) -> Targets:
        raise NotImplementedError

    def _rule(self, now: Snapshot) -> core.VotingRule:
        raise NotImplementedError

    def _answers(self, question: Question) -> Array:
        """``predict``, for a caller that holds the lock."""
        raise NotImplementedError

    def _targets(self, y: Any, count: int) -> Array:
        targets = self._read_y(y)
        if len(targets) != count:
            raise ValueError(f"y must have one entry for each of {count} rows, got {len(targets)}")
        return targets

    def _batch(
        self, learner: Learner | None, X: Any, y: Any, sample_weight: Any, ids: IdsLike | None
    ) -> Batch:
        table = read_rows(self, X, learner.current if learner else self._settings().encoder)
        count = len(table)
        names = None if ids is None else read_ids(ids, count)
        return Batch(table, self._targets(y, count), read_weights(sample_weight, count), names)

    def _start(self, batch: Batch, declared: Array | None = None) -> Learner:
        targets = self._first_targets(batch.y)
        if declared is not None:
            targets = targets.extended(declared)
        return Learner.start(batch, targets, self._settings(), draw_seed(self.random_state))

    def _ask(self, X: Any) -> Question:
        return Question(self, self._fitted(), X, self.n_jobs)

    def _get_state(self) -> dict[str, Any]:
        parameters = saved_parameters(self)
        parameters["encoder"] = None if self.encoder is None else self._encoder().parameter_state()
        return {"parameters": parameters, "model": self._fitted().state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        parameters = dict(state["parameters"])
        if parameters["encoder"] is not None:
            parameters["encoder"] = TableEncoder.from_parameter_state(parameters["encoder"])
        estimator = cls.__new__(cls)
        own_class(cls).__init__(estimator, **parameters)
        with checking("the model"):
            estimator._learner = Learner.from_state(state["model"])
        if isinstance(estimator._learner.current.targets, Numbers) != is_regressor(estimator):
            raise ValueError(f"its targets are not those of a {cls.__name__}")
        return estimator


_DEFAULT_ENCODER = TableEncoder()
