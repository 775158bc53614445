"""What the three forests share: learning, their stored examples, and saving."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from hedgerow._core import forest as core
from hedgerow._progress import Report, progress
from hedgerow._threads import resolve_threads
from hedgerow.forest._explanation import Explanation
from hedgerow.forest._inputs import (
    Array,
    CoreIds,
    Floats,
    IdsLike,
    Ints,
    Metric,
    as_ids,
    as_rows,
    id_array,
    refuse_sparse_or_masked,
    whole_number,
)
from hedgerow.forest._model import Model, make_settings, settings_fields, threads_for
from hedgerow.forest._order import draw_seed, is_superseded, shuffled
from hedgerow.forest._tree import BoundaryTree
from hedgerow.forest._warnings import warn_about_stream
from hedgerow.storage._saveable import Saveable

_PARAMETER_OF = {"trees": "n_estimators"}


class BaseForest(Saveable, BaseEstimator):  # type: ignore[misc]
    """A forest's life. Subclasses say what targets are, and how the trees' answers are combined.

    ``fit`` builds a whole new `Model` and then swaps it in; everything else works in place, under
    the model's lock.
    """

    _task: ClassVar[str]
    # The parameters that the trees are built by.
    _structural: ClassVar[tuple[str, ...]] = ("n_estimators", "max_children", "metric")

    n_estimators: int
    max_children: int | None
    metric: Metric
    shuffle: bool
    random_state: Any
    n_jobs: int | None
    verbose: bool

    n_features_in_: int
    feature_names_in_: Array
    metadata_: dict[str, Any]
    _model: Model

    # ---- What subclasses provide

    def _structure(self) -> dict[str, Any]:
        """The core's settings that the parameters decide, checked."""
        return {
            "trees": whole_number("n_estimators", self.n_estimators, 1, core.MAX_TREES),
            "max_children": whole_number(
                "max_children", self.max_children, 1, core.MAX_NODES, optional=True
            ),
        }

    def _check_parameters(self) -> None:
        resolve_threads(self.n_jobs)
        if not isinstance(self.shuffle, bool | np.bool_):
            raise ValueError(f"shuffle must be True or False, got {self.shuffle!r}")

    def _targets(self, y: Any, count: int) -> Any:
        """The caller's targets for this many rows, checked."""
        return None

    def _first_model(self, rows: Array, targets: Any) -> Model:
        return self._new_model(rows)

    def _absorb(
        self, model: Model, rows: Array, targets: Any, ids: CoreIds | None, *, is_new: bool = True
    ) -> None:
        """Learn rows with what `_targets` gave, in order. The caller holds the model."""
        self._teach(model, rows, targets, ids, is_new=is_new)

    def _fresh_attributes(self, targets: Any) -> dict[str, Any]:
        return {}

    def _rule(self, forest: core.Forest) -> tuple[bool, int, Floats | None]:
        """Whether to weigh by distance, the vote lead, and the class weights."""
        return True, 0, None

    def _explained_labels(self, forest: core.Forest, ids: Array, targets: Array) -> Array:
        return ids

    def _suspects(self, forest: core.Forest, rows: Array, targets: Array | None) -> Array | None:
        """A flag for each row that a pass over a whole table should leave out."""
        return None

    # ---- Input

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _fitted(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet: call fit or partial_fit"
            ) from None

    def _table(self, X: ArrayLike) -> Array:
        refuse_sparse_or_masked(X)
        # The core checks the values, and names the row.
        return as_rows(check_array(X, ensure_all_finite=False, estimator=self, input_name="X"))

    def _rows(self, X: ArrayLike) -> Array:
        """Rows for a fitted model. Plain ones skip scikit-learn's checks, which are slow."""
        if type(X) in (np.ndarray, list) and "feature_names_in_" not in self.__dict__:
            rows = np.asarray(X)
            if rows.shape[1:] == (self.n_features_in_,) and rows.dtype.kind in "fuib" and len(rows):
                return as_rows(rows)
        rows = self._table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _question(
        self, forest: core.Forest, rows: Array
    ) -> tuple[Array, bool, int, Floats | None, int, None]:
        return rows, *self._rule(forest), threads_for(rows, self.n_jobs), None

    # ---- Learning

    def _new_model(self, rows: Array, **fields: Any) -> Model:
        self._check_parameters()
        fields = {**self._structure(), **fields}
        if "seed" not in fields:
            fields["seed"] = draw_seed(self.random_state)
        return Model(core.Forest(make_settings(self._task, **fields), rows, self.metric))

    def _install(self, model: Model, X: ArrayLike, rows: Array, **attributes: Any) -> None:
        """Replace all that was fitted, in one step."""
        probe = BaseEstimator()
        validate_data(probe, X, skip_check_array=True)
        fitted = {**vars(probe), "n_features_in_": rows.shape[1], "_model": model, **attributes}
        fitted["metadata_"] = getattr(self, "metadata_", {})
        self.__dict__.update(fitted)
        for name in {"feature_names_in_", "suspect_ids_"} - set(fitted):
            self.__dict__.pop(name, None)

    def _teach(
        self,
        model: Model,
        rows: Array,
        targets: Array | None,
        ids: CoreIds | None,
        order: Ints | None = None,
        *,
        is_new: bool = True,
    ) -> None:
        """The caller holds the model for writing, or is the only one who has it."""
        forest, threads = model.forest, threads_for(rows, self.n_jobs)
        if len(rows) == 1:
            forest.learn(rows, targets, ids, order, is_new, threads, None)
        else:
            total = len(rows if order is None else order)
            with progress(bool(self.verbose), "learning", total) as report:
                forest.learn(rows, targets, ids, order, is_new, threads, _watcher(model, report))
        warn_about_stream(model, stacklevel=5)

    def _plan_table(
        self, forest: core.Forest, rows: Array, targets: Array | None
    ) -> tuple[Ints | None, Array | None]:
        """The rows that ``fit`` learns, in order (None for all, as given), and its suspects."""
        order = shuffled(rows, forest.settings.seed) if self.shuffle else None
        suspects = self._suspects(forest, rows, targets)
        if suspects is not None:
            order = np.flatnonzero(~suspects) if order is None else order[~suspects[order]]
        return order, suspects

    def _teach_table(
        self, model: Model, rows: Array, targets: Array | None, ids: CoreIds | None
    ) -> dict[str, Any]:
        """The pass of ``fit``. Returns the attributes that it found."""
        forest = model.forest
        order, suspects = self._plan_table(forest, rows, targets)
        self._teach(model, rows, targets, ids, order)
        forest.set_history({**forest.history(), "seen": len(rows)})
        forest.trim()
        if suspects is None:
            return {}
        names = np.arange(len(rows)) if ids is None else id_array(ids)
        return {"suspect_ids_": names[suspects]}

    def _go_on(self, X: ArrayLike, y: Any, ids: IdsLike | None, **options: Any) -> None:
        """``partial_fit``."""
        model = self.__dict__.get("_model")
        rows = self._table(X) if model is None else self._rows(X)
        targets = self._targets(y, len(rows))
        names = None if ids is None else as_ids(ids, len(rows))
        if model is not None:
            with model.writing:
                self._check_structure(model)
                self._absorb(model, rows, targets, names, **options)
            return
        model = self._first_model(rows, targets)
        try:
            self._absorb(model, rows, targets, names, **options)
        finally:
            if (
                model.forest.seen
            ):  # An interrupted call keeps its prefix, and a refused one nothing.
                self._install(model, X, rows, **self._fresh_attributes(targets))

    def _check_structure(self, model: Model) -> None:
        """Refuse to go on learning with parameters that the trees were not built by."""
        values = [getattr(self, name) for name in self._structural]
        if values == model.memo.get("structure"):
            return
        built = settings_fields(model.forest.settings)
        built["trees"] = built["all_trees"] or built["trees"]
        changed = [_PARAMETER_OF.get(k, k) for k, v in self._structure().items() if built[k] != v]
        if self.metric != model.forest.metric:
            changed.append("metric")
        if changed:
            raise ValueError(
                f"{' and '.join(changed)} changed after the trees were built: call rebuild() to "
                "apply that to the stored examples, or fit to start afresh"
            )
        model.memo["structure"] = values

    def rebuild(self) -> Self:
        """Learn the stored examples again, shuffled, with the ``replay`` sample of dropped rows.

        This repairs a forest whose rows came in a bad order, and applies parameters that have
        changed since. Examples that the new trees do not need are dropped. Other threads wait
        until it is done. If it fails, nothing has changed.
        """
        model = self._fitted()
        with model.writing:
            old = model.forest
            rows, targets, ids, history = old.rows(), old.targets(), old.ids(), old.history()
            kept = {"outputs": old.settings.outputs, "wide_root": old.settings.wide_root}
            draft = self._new_model(rows, seed=old.settings.seed, **kept)
            if old.classes is not None:
                draft.forest.set_classes(old.classes, np.empty(0, dtype=np.int64))
            draft.forest.set_history(history)
            draft.warned = {"sorted", *model.warned}
            left_out = is_superseded(rows, targets)
            suspects = self._suspects(draft.forest, rows, targets)
            if suspects is not None:
                left_out |= suspects
            order = shuffled(rows, old.settings.seed + old.seen)
            self._teach(draft, rows, targets, ids, order[~left_out[order]], is_new=False)
            draft.forest.trim()
            model.forest, model.memo = draft.forest, {}
            if suspects is not None:
                self.suspect_ids_ = ids[suspects]
        return self

    def forget(self, ids: IdsLike) -> int:
        """Remove stored examples from the answers, from memory and from files saved later.

        The nodes that hung below them are learned again: a classifier or regressor may then drop
        some of those, and retrieval drops none. Ids that are not stored are ignored.

        Parameters
        ----------
        ids : int, str or array-like of them

        Returns
        -------
        int
            How many of the examples were stored.
        """
        model, names = self._fitted(), as_ids(ids)
        with model.writing:
            count = model.forest.forget(names, resolve_threads(self.n_jobs))
            if "suspect_ids_" in self.__dict__:
                gone = set(names)
                is_kept = [name not in gone for name in self.suspect_ids_.tolist()]
                self.suspect_ids_ = self.suspect_ids_[np.array(is_kept, dtype=bool)]
        return count

    # ---- Looking inside

    @property
    def n_samples_seen_(self) -> int:
        """How many rows the forest has been given, the dropped ones too."""
        model = self._fitted()
        with model.reading:
            return model.forest.seen

    @property
    def nbytes_(self) -> int:
        """The memory that the examples and the trees take."""
        model = self._fitted()
        with model.reading:
            return model.forest.memory

    @property
    def example_ids_(self) -> Array:
        """The ids of the stored examples, the ``replay`` sample included, in the order learned."""
        model = self._fitted()
        with model.reading:
            return model.forest.ids()

    @property
    def estimators_(self) -> list[BoundaryTree]:
        """The trees, read-only."""
        model = self._fitted()
        count = model.forest.settings.trees
        return [BoundaryTree._of(model, index, is_view=True) for index in range(count)]

    def get_examples(self, ids: IdsLike) -> Array:
        """The stored rows with these ids.

        Parameters
        ----------
        ids : array-like of int or str, of any shape

        Returns
        -------
        ndarray of the shape of ``ids``, with one more dimension for the columns
        """
        model = self._fitted()
        shape = ids.shape if isinstance(ids, np.ndarray) and ids.ndim > 1 else (-1,)
        names = as_ids(ids.ravel() if isinstance(ids, np.ndarray) else ids)
        with model.reading:
            rows = model.forest.rows(names)
        return rows if shape == (-1,) else rows.reshape(*shape, rows.shape[1])

    def explain(self, X: ArrayLike) -> Explanation:
        """The stored example that each tree answers with, and the weight of its vote.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        model = self._fitted()
        rows = self._rows(X)
        with model.reading:
            forest = model.forest
            ids, targets, distances, weights = forest.ballots(*self._question(forest, rows))
            return Explanation(
                ids, self._explained_labels(forest, ids, targets), distances, weights
            )

    def decision_path(self, x: ArrayLike, tree: int = 0) -> Array:
        """The ids from one tree's root to the node that is locally closest to one row.

        Parameters
        ----------
        x : array-like of shape (columns,) or (1, columns)
        tree : int, default=0
        """
        model = self._fitted()
        if hasattr(x, "to_frame") and "feature_names_in_" in self.__dict__:
            x = x.to_frame().T.infer_objects()
        rows = self._rows(np.asarray(x)[None] if np.ndim(x) == 1 else x)
        if len(rows) != 1:
            raise ValueError(f"x must be one row, got {len(rows)}")
        with model.reading:
            forest = model.forest
            count = forest.settings.trees
            index = whole_number("tree", tree, -count, count - 1) % count
            return forest.node_ids(index)[forest.paths(index, rows, 1)[0]]

    # ---- Saving

    @classmethod
    def _own_class(cls) -> Any:
        """Our estimator, of which this may be the caller's subclass."""
        return next(base for base in cls.__mro__ if "_task" in vars(base))

    def _extra_state(self) -> dict[str, Any]:
        return {}

    def _restore_extra(self, state: dict[str, Any]) -> None:
        pass

    def _get_state(self) -> dict[str, Any]:
        model = self._fitted()
        parameters = {name: getattr(self, name) for name in self._own_class()().get_params()}
        if callable(self.metric):
            parameters["metric"] = None
        if isinstance(self.random_state, np.random.Generator):
            parameters["random_state"] = None
        with model.reading:
            return {
                "parameters": parameters,
                "feature_names": getattr(self, "feature_names_in_", None),
                "forest": model.state(),
                **self._extra_state(),
            }

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        parameters = dict(state["parameters"])
        if parameters["metric"] is None:
            parameters["metric"] = supplied.get("metric")
        self = cls.__new__(cls)
        cls._own_class().__init__(self, **parameters)
        if state["forest"]["settings"]["task"] != cls._task:
            raise ValueError(f"the forest is not one for {cls._task}")
        self._model = Model.from_state(state["forest"], supplied.get("metric"))
        self.n_features_in_ = state["forest"]["rows"].shape[1]
        self.metadata_ = {}
        if (names := state["feature_names"]) is not None:
            if names.shape != (self.n_features_in_,) or not all(isinstance(n, str) for n in names):
                raise ValueError("each column needs a name")
            self.feature_names_in_ = names
        self._restore_extra(state)
        return self


def _watcher(model: Model, report: Report | None) -> Report:
    """A chain takes quadratic time, so its warning cannot wait for the end of the call."""

    def watch(done: int) -> None:
        if model.forest.depth > 1000:
            warn_about_stream(model, stacklevel=5)
        if report is not None:
            report(done)

    return watch
