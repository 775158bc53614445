"""What the classifier and the regressor share."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, is_regressor
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import draw_seed, flag, whole_number
from hedgerow._arrays import as_batch, for_each_row, to_numpy
from hedgerow._atomic import StrPath, check_path, replacing
from hedgerow._core import counting as core
from hedgerow._core.model import lone_rows
from hedgerow._ids import IdsLike, as_ids, shaped_ids
from hedgerow._labels import column_names, in_order
from hedgerow._records import checking, from_state
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats
from hedgerow.models._batch import Batch, read_groups
from hedgerow.models._calibration import Holdout
from hedgerow.models._contributions import Explainer
from hedgerow.models._decisions import Decisions, decisions_of
from hedgerow.models._explanation import (
    CaseExplanation,
    decision_path,
    explain,
    neighbors,
)
from hedgerow.models._fitted import Fitted
from hedgerow.models._inspection import suspects
from hedgerow.models._learner import Learner, Trainer, train_here
from hedgerow.models._networks import Monotonic, read_constraints
from hedgerow.models._predictor import Settings
from hedgerow.models._query import Query
from hedgerow.models._rows import CORRECTED, ORDINARY, RELABELED, read_ids
from hedgerow.models._stepping import as_step
from hedgerow.models._targets import read_weights
from hedgerow.models.objectives import Numbers, Objective
from hedgerow.storage._saveable import Saveable, own_class, saved_parameters
from hedgerow.tables._hints import Declared
from hedgerow.tables._table import read_table
from hedgerow.tables._transformer import TableEncoder, as_transformer, declared, with_parameters

# Corrected rows are no fair sample: as full votes, they would sway the rows around them.
_CORRECTION_WEIGHT = 0.125


@dataclass(eq=False, repr=False)
class BaseHedgerow(Saveable, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A thin estimator over a `Learner`."""

    n_estimators: int | None = None
    _: KW_ONLY
    n_views: int = 3
    encoder: TableEncoder | None = None
    monotonic_cst: Monotonic = None
    max_rows: int | None = None
    drift: bool = False
    random_state: Any = None
    n_jobs: int | None = -1
    verbose: bool = False

    _restored = ("_learner",)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        ids: IdsLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Start afresh, and learn these rows.

        Parameters
        ----------
        X : frame, array, sparse matrix, or list of strings or dicts
        y : array-like of shape (rows,), or (rows, outputs) for several numbers or 0/1 tags
        sample_weight : array-like of shape (rows,), optional
        ids : array-like of non-negative int or str, optional
            Names for the rows. By default, their positions.
        groups : array-like of shape (rows,), or a column's name, optional
            Rows of one group, such as one customer's, are held out together, so that the stated
            rates hold for new groups. By default, an id column whose values repeat gives them.
        """
        batch = self._batch(None, X, y, sample_weight, ids, groups)
        self._learner = self._start(batch, y)
        self.metadata_: dict[str, Any] = vars(self).get("metadata_", {})
        return self

    def correct(self, X: Any, y: ArrayLike, *, ids: IdsLike | None = None) -> Self:
        """From now on, give these answers to rows that equal these in every cell.

        A correction also answers near copies, as far as no stored row speaks against it. It
        outlasts more learning, `rebuild` and `save`. To undo it, `forget` its id, which is in
        ``correction_ids_``.
        """
        now = self._learner.current
        batch = self._batch(now, X, y, _CORRECTION_WEIGHT * now.predictor.units.weight, ids)
        self._learner.learn(batch._replace(role=CORRECTED), self._settings())
        return self

    def relabel(self, ids: IdsLike, y: ArrayLike) -> Self:
        """Mend the targets of stored examples, with one for each id or one for all.

        Each becomes a correction, except that it yields to other stored rows that equal it.
        """
        learner, given = self._learner, as_ids(ids)
        names, objective = read_ids(given, len(given)), learner.current.objective
        y = to_numpy(in_order(y, objective.names))
        if np.ndim(y) == 0 or (np.ndim(y) == 1 and getattr(objective, "count", 1) > 1):
            y = np.repeat(np.asarray(y)[None], len(names), axis=0)
        elif isinstance(ids, set | frozenset):
            raise ValueError("ids must be in order, as in a list or an array, got a set")
        if len(names):
            table, info = learner.read(lambda now: now.rows.take(now.rows.require(names)))
            y = for_each_row("y", self._read_y(y), len(names))
            learner.learn(Batch(table, y, info.weights, names, role=RELABELED), self._settings())
        return self

    def forget(self, ids: IdsLike) -> int:
        """Remove rows, also those given to ``calibrate``, and return how many were stored.

        Their cells, ids and targets go at once, and so do the words, categories and classes that
        only they had. Fitted weights keep a trace of them until `rebuild`.
        """
        return self._learner.forget(read_ids(ids), self._settings())

    def rebuild(self) -> Self:
        """Learn the encoder, views and trees again from the kept rows, with today's parameters.

        Other threads get answers meanwhile. If it fails, nothing has changed.
        """
        self._learner.rebuild(self._settings())
        return self

    def export(self, path: StrPath) -> None:
        """Write a file for serving, which `hedgerow.load` and the C library open.

        It answers as this model does, and holds no stored row, id or held-out target, so it cannot
        learn, show cases or state rates. It still holds what was derived from the rows: the trees'
        nodes, fitted weights and statistics, the names of categories, and the vocabulary. The write
        is atomic, as that of `save` is.
        """
        from hedgerow.models._exported import exported

        learner, path = self._learner, check_path(path)
        contents = learner.read(lambda now: exported(now, self._decide, self.metadata_))
        with replacing(path) as file:
            file.write(contents)

    def transform(self, X: Any) -> Array:
        """The rows in the learned views, side by side, as float32 from -127 to 127."""
        return self._ask(X).points().astype(np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` gives."""
        predictor = self._learner.current.predictor
        views = predictor.forest.views
        width = len(predictor.weights.bias) // views
        return np.array([f"view{i}_{j}" for i in range(views) for j in range(width)], object)

    def explain(self, X: Any) -> CaseExplanation:
        """The reasons for each answer: its ``to_frame``, ``contributions`` and ``sources``."""
        query = self._ask(X)
        return self._learner.read(lambda _: explain(query, self._learner))

    def kneighbors(
        self, X: Any, n_neighbors: int = 5, *, among: IdsLike | None = None
    ) -> tuple[Floats, Array]:
        """The distances and ids of the stored rows nearest to each row, as `transform` places them.

        The search is exact. ``among`` limits it to these ids, of which any not stored are skipped.
        """
        query = self._ask(X)
        return self._learner.read(lambda _: neighbors(query, n_neighbors, among))

    def decision_path(self, x: Any, tree: int = 0) -> Array:
        """The ids from one tree's root to the example that it answers one row with."""
        query = self._ask(as_batch(self, x))
        if query.count != 1:
            raise ValueError(f"x must be one row, got {query.count}")
        return self._learner.read(lambda _: decision_path(query, tree))

    def get_examples(self, ids: IdsLike) -> Any:
        """The stored rows with these ids, as they came: a frame for a frame, text for text."""
        names, shape = shaped_ids(ids)
        found = self._learner.read(lambda now: now.rows.store.restore(now.rows.require(names)))
        return found.reshape(shape + found.shape[1:]) if isinstance(found, np.ndarray) else found

    def get_labels(self, ids: IdsLike) -> Array:
        """The targets of the stored rows with these ids."""
        names, shape = shaped_ids(ids)

        def labels(now: Fitted) -> Array:
            return now.objective.decode(
                now.rows.info.targets[now.rows.require(names).reshape(shape)]
            )

        return self._learner.read(labels)

    def suspects(self, n: int = 10) -> Array:
        """The ids of the ``n`` rows whose targets the others contradict most, worst first."""
        n, threads = whole_number("n", n, 0), resolve_threads(self.n_jobs)
        with self._learner.at_rest() as now:
            return suspects(now, threads)[:n]

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the absolute contributions. Computed when first read."""
        with self._learner.at_rest() as now:
            if not now.rows.count:
                return np.zeros(self.n_features_in_)
            decisions, memo = self._decide(now), now.predictor.memo
            last, found = memo.get("importances", (None, None))
            if last != (version := (decisions, now.rows.size, now.rows.count)):
                found = Explainer(now, decisions, resolve_threads(self.n_jobs)).importances()
                memo["importances"] = version, found
        return np.array(found)

    @property
    def holdout_(self) -> Holdout:
        """What the stated rates rest on: how rows were held out, how many, and the scores there."""
        with self._learner.at_rest() as now:
            calibration, name = now.predictor.calibration, now.predictor.encoder.schema_.name
            own = calibration.later or calibration.usual
            mapping = self._decide(now).each[own].mapping if now.rows.count else None
            return calibration.holdout(mapping or own.mapping(now.objective), name)

    @property
    def encoder_(self) -> TableEncoder:
        """The fitted encoder. Its ``columns_`` says what was made of each column."""
        return as_transformer(self._learner.current.predictor.encoder)

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return self.encoder_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they have them."""
        return self.encoder_.feature_names_in_

    @property
    def target_names_in_(self) -> list[str] | None:
        """The names of the targets, if ``y`` was a frame of several."""
        names = self._learner.current.objective.names
        return None if names is None else list(names)

    @property
    def n_samples_seen_(self) -> int:
        """How many rows the model has been given, kept or not."""
        return self._learner.read(lambda now: now.schedule.seen)

    @property
    def example_ids_(self) -> Array:
        """The ids of the kept rows, oldest first."""
        return self._learner.read(lambda now: now.rows.info.ids[now.rows.slots()])

    @property
    def correction_ids_(self) -> Array:
        """The ids of the corrections, oldest first."""
        return self._learner.read(lambda now: now.rows.info.ids[now.rows.info.roles.nonzero()[0]])

    @property
    def calibration_ids_(self) -> Array:
        """The ids of the rows that were given to ``calibrate``."""
        rows = self._learner.current.calibration_rows
        return np.zeros(0, object) if rows is None else rows.info.ids.copy()

    @property
    def nbytes_(self) -> int:
        """The memory that the rows, views and trees take."""
        return self._learner.read(lambda now: now.nbytes)

    def __dir__(self) -> list[str]:
        # A notebook shows a model by reading every attribute that is listed.
        return [x for x in object.__dir__(self) if x not in _COSTLY and hasattr(self, x)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __setattr__(self, name: str, value: object) -> None:
        if (learner := self.__dict__.get("_learner")) is not None:
            learner.catch_up()  # Its stretch follows the parameters as they were.
        super().__setattr__(name, value)

    @cached_property
    def _learner(self) -> Learner:
        """A fit sets it."""
        raise NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet: call fit or partial_fit"
        )

    def _declared(self) -> Declared:
        if self.encoder is None:
            return _NOTHING_DECLARED
        if not isinstance(self.encoder, TableEncoder):
            raise ValueError(f"encoder must be a TableEncoder or None, got {self.encoder!r:.80}")
        return declared(self.encoder)

    def _settings(self) -> Settings:
        return Settings(
            whole_number("n_estimators", self.n_estimators, 1, core.MAX_TREES, optional=True),
            whole_number("n_views", self.n_views, 1, 100),
            self._declared(),
            whole_number("max_rows", self.max_rows, 1, optional=True),
            flag("drift", self.drift),
            resolve_threads(self.n_jobs),
            bool(self.verbose),
            constraints=read_constraints(self.monotonic_cst),
        )

    def _partial_fit(
        self, X: Any, y: Any, weights: Any, ids: Any, groups: Any, classes: Array | None = None
    ) -> Self:
        learner = self.__dict__.get("_learner")
        if learner is None:
            batch = self._batch(None, X, y, weights, ids, groups)
            first = self._start(batch._replace(classes=classes), y)
            self.__dict__.setdefault("metadata_", {})
            # Another thread's first call may have come first.
            if (learner := self.__dict__.setdefault("_learner", first)) is first:
                return self
        objective, stretch = learner.current.objective, learner.current.stretch
        if classes is not None and objective.extended(classes) is objective:
            classes = None  # Programs often announce the same ones at every call.
        if is_step := groups is classes is None:
            X = as_step(X, learner.current.rows.store.schema)
        if is_step and stretch and stretch.partial_fit(X, y, weights, ids):
            return self
        batch = self._batch(learner.current, X, y, weights, ids, groups)
        learner.learn(batch._replace(classes=classes), settings := self._settings())
        if is_step and len(batch.y) == 1:
            # The core's own answers would miss a change of the class weights.
            decide = self._decide if getattr(self, "class_weight", None) is None else None
            learner.begin_stretch(decide, settings, X, ids is not None)
        return self

    def _calibrate(self, X: Any, y: ArrayLike, ids: IdsLike | None, reject: float) -> Self:
        learner = self._learner
        batch = self._batch(learner.current, X, y, None, ids)
        if ids is None:
            names = [f"calibration {row}" for row in range(len(batch.y))]
            batch = batch._replace(ids=np.array(names, object))
        learner.calibrate(batch, reject, resolve_threads(self.n_jobs))
        return self

    def _read_y(self, y: Any) -> Array:
        raise NotImplementedError

    def _objective(self, y: Array, names: list[str] | None) -> Objective:
        """For the first targets."""
        raise NotImplementedError

    def _decide(self, now: Fitted) -> Decisions:
        return decisions_of(now)

    def _batch(
        self, now: Fitted | None, X: Any, y: Any, weights: Any, ids: Any, groups: Any = None
    ) -> Batch:
        """Rows for a fitted model, or else the first rows."""
        owner = type(self).__name__
        if now is not None:
            table, y = now.read(X, owner), in_order(y, now.objective.names)
        elif not len(table := read_table(X, owner=owner, hints=self._settings().declared.hints())):
            raise ValueError("X has no rows")
        count = len(table)
        names = None if ids is None else read_ids(ids, count)
        targets, weights = for_each_row("y", self._read_y(y), count), read_weights(weights, count)
        keys, column = read_groups(groups, table)
        return Batch(table, targets, weights, names, keys, ORDINARY, column)

    def _start(self, batch: Batch, y: Any, trainer: Trainer = train_here) -> Learner:
        objective = self._objective(batch.y, column_names(y))
        if batch.classes is not None:
            objective = objective.extended(batch.classes)
        seed = draw_seed(self.random_state)
        return Learner.start(batch, objective, self._settings(), seed, trainer)

    def _ask(self, X: Any) -> Query:
        learner, owner = self._learner, type(self).__name__
        return Query(learner.lock, learner.current, self._decide, X, owner, self.n_jobs)

    def _predict(self, X: Any, *, as_values: bool = False) -> Array:
        """A lone dict or list takes one call of the core, which spares half the time."""
        learner = self._learner
        predictor = (now := learner.current).predictor
        if (answer := predictor.memo.get("lone rows")) is None:
            answer = predictor.memo["lone rows"] = lone_rows(learner.lock.reading)
        found: Array | None = answer(self, now, predictor, X, as_values)
        if found is not None:
            return found
        return self._ask(X).values() if as_values else self._ask(X).predictions()

    def _supplied(self) -> dict[str, Any]:
        return {"text_model": self.encoder_.text_model}

    def _get_state(self) -> dict[str, Any]:
        parameters = saved_parameters(self)
        if self.encoder is not None:
            parameters["encoder"] = self._declared().state()
        if self.monotonic_cst is not None:
            pairs = read_constraints(self.monotonic_cst)
            parameters["monotonic_cst"] = [list(pair) for pair in pairs]
        return {"parameters": parameters, "model": self._learner.state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        parameters, text_model = dict(state["parameters"]), supplied.get("text_model")
        if parameters["encoder"] is not None:
            named = Declared.from_state(parameters["encoder"])
            if named.text_model and text_model is not None:
                named = named._replace(text_model=text_model)
            parameters["encoder"] = with_parameters(named)
        if (pairs := parameters.get("monotonic_cst")) is not None:
            parameters["monotonic_cst"] = dict(pairs)
        estimator = cls.__new__(cls)
        own_class(cls).__init__(estimator, **parameters)
        with checking("the model"):
            estimator._learner = Learner(from_state(Fitted, state["model"]))
        if isinstance(estimator._learner.current.objective, Numbers) != is_regressor(estimator):
            raise ValueError(f"its targets are not those of a {cls.__name__}")
        estimator._learner.current.predictor.encoder.use_text_model(text_model)
        return estimator


_NOTHING_DECLARED = declared(TableEncoder())
_COSTLY = ("feature_importances_", "holdout_")
