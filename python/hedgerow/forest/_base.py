"""What the three forests share: checking what the caller gives, and passing it to the engine."""

from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import draw_seed, flag, whole_number
from hedgerow._arrays import to_numpy
from hedgerow._core import forest as core
from hedgerow._ids import IdsLike, as_ids, id_array
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Metric
from hedgerow.forest._columns import (
    column_names,
    first_rows,
    install,
    later_rows,
    one_row,
    saved_names,
)
from hedgerow.forest._engine import ForestEngine, Voting
from hedgerow.forest._explanation import Explanation
from hedgerow.forest._tree import BoundaryTree, tree_of
from hedgerow.storage._saveable import Saveable, own_class, saved_parameters
from hedgerow.tables.notes import drop_forgotten

AnyForest = TypeVar("AnyForest", bound="BaseForest")


class Targets:
    """All that depends on the kind of ``y``: none here, and classes or numbers in subclasses."""

    task = "retrieval"

    def check(self, y: Any, count: int) -> Any:
        """The caller's targets for this many rows. The other methods take what this returns."""
        return None

    def outputs(self, y: Any) -> int:
        return 0

    def encode(self, engine: ForestEngine, y: Any) -> Array | None:
        """The targets as the core of an empty engine takes them."""
        return None

    def decode(self, engine: ForestEngine, ids: Array, stored: Array, classes: Array) -> Array:
        """The core's targets for these examples, as the caller knows them."""
        return ids

    def learn(self, engine: ForestEngine, rows: Array, y: Any, **options: Any) -> None:
        engine.learn(rows, self.encode(engine, y), **options)

    def state(self, engine: ForestEngine) -> dict[str, Any]:
        """What a model file holds beside the forest."""
        return {}

    def restore(self, engine: ForestEngine, state: dict[str, Any]) -> None:
        if engine.forest.classes is not None:
            raise ValueError("only a classifier has classes")


@dataclass(frozen=True)
class Recipe:
    """An estimator's rules for building trees, checked."""

    name: str
    targets: Targets
    settings: dict[str, Any]
    metric: Metric
    shuffle: bool
    clean: bool = False

    def new_engine(self, rows: Array, y: Any, **more: Any) -> ForestEngine:
        """An empty engine for rows and targets like these, with more of the core's settings."""
        fields = {"task": self.targets.task, "outputs": self.targets.outputs(y), **self.settings}
        engine = ForestEngine(core.Forest(core.Settings(**fields | more), rows, self.metric))
        engine.is_flat = y is None or y.ndim == 1
        return engine


def recipe_of(estimator: "BaseForest") -> Recipe:
    return estimator._recipe()


def engine_of(estimator: "BaseForest") -> ForestEngine:
    try:
        return estimator._engine
    except AttributeError:
        raise NotFittedError(
            f"This {type(estimator).__name__} instance is not fitted yet: call fit or partial_fit"
        ) from None


def set_engine(estimator: "BaseForest", engine: ForestEngine, names: Array | None = None) -> None:
    """Make the estimator a fitted one, with these column names."""
    install(estimator, engine.forest.columns, names, _engine=engine)


class BaseForest(Saveable, BaseEstimator):  # type: ignore[misc]
    """``fit`` builds a new engine and then swaps it in; all other calls go to the one in place."""

    _restored = ("_engine",)
    _targets: ClassVar[Targets] = Targets()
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
    _engine: ForestEngine

    def _settings(self) -> dict[str, Any]:
        """The core's settings that the parameters decide, checked."""
        settings = {"trees": whole_number("n_estimators", self.n_estimators, 1, core.MAX_TREES)}
        for name, least in (("max_children", 1), ("max_nodes", 1), ("replay", 0)):
            if name in self._structural:
                value = getattr(self, name)
                settings[name] = whole_number(
                    name, value, least, core.MAX_NODES, optional=least > 0
                )
        return settings

    def _voting(self) -> Voting:
        """The arguments of the engine's ``vote``, checked."""
        return True, 0, None, self.n_jobs

    def _recipe(self) -> Recipe:
        resolve_threads(self.n_jobs)
        flag("shuffle", self.shuffle)
        self._voting()
        name = type(self).__name__
        return Recipe(name, self._targets, self._settings(), self.metric, bool(self.shuffle))

    def _fit(self, X: ArrayLike, y: Any, ids: IdsLike | None) -> Self:
        rows = first_rows(self, X)
        y = self._targets.check(y, len(rows))
        names = None if ids is None else as_ids(ids, len(rows))
        columns, recipe, seed = column_names(X), self._recipe(), draw_seed(self.random_state)
        engine = recipe.new_engine(rows, y, seed=seed)
        targets = self._targets.encode(engine, y)
        order, suspects = engine.plan(
            rows, targets, seed=seed, shuffle=recipe.shuffle, clean=recipe.clean, n_jobs=self.n_jobs
        )
        if suspects is not None:
            engine.suspect_ids = (
                np.flatnonzero(suspects) if names is None else id_array(names)[suspects]
            )
        options: dict[str, Any] = {"n_jobs": self.n_jobs, "verbose": self.verbose}
        engine.learn(rows, targets, ids=names, order=order, is_shuffled=recipe.shuffle, **options)
        engine.forest.seen = len(rows)
        engine.forest.trim()
        set_engine(self, engine, columns)
        return self

    def _partial_fit(self, X: ArrayLike, y: Any, ids: IdsLike | None, **options: Any) -> Self:
        engine = self.__dict__.get("_engine")
        rows = first_rows(self, X) if engine is None else later_rows(self, X)
        y = self._targets.check(y, len(rows))
        names = None if ids is None else as_ids(ids, len(rows))
        if engine is not None and len(rows) == 1 and names is None and not options:
            with engine.lock.updating:
                check_structure(self, engine)
                engine.learn_one(rows, y)
            return self
        options["n_jobs"], options["verbose"] = self.n_jobs, self.verbose
        if engine is not None:
            with engine.lock.updating:
                check_structure(self, engine)
                self._targets.learn(engine, rows, y, ids=names, **options)
            return self
        columns = column_names(X)
        engine = self._recipe().new_engine(rows, y, seed=draw_seed(self.random_state))
        try:
            self._targets.learn(engine, rows, y, ids=names, **options)
        finally:
            # An interrupted call keeps its prefix, and a refused one nothing.
            if engine.forest.seen and self.__dict__.setdefault("_engine", engine) is engine:
                set_engine(self, engine, columns)
        # Another thread's first call may have come first.
        return self if self._engine is engine else self._partial_fit(X, y, names, **options)

    def rebuild(self) -> Self:
        """Learn the stored examples again, shuffled, with the ``replay`` sample of dropped rows.

        This repairs a forest whose rows came in a bad order, and applies parameters that have
        changed since. Examples that the new trees do not need are dropped. Other threads get
        answers from the old trees meanwhile. If it fails, nothing has changed.
        """
        engine, recipe = engine_of(self), self._recipe()
        with engine.lock.updating:
            engine.rebuild(
                settings=core.Settings(**engine.forest.settings.as_dict() | recipe.settings),
                metric=recipe.metric,
                clean=recipe.clean,
                is_shuffled=recipe.shuffle,
                n_jobs=self.n_jobs,
                verbose=self.verbose,
            )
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
        engine, names = engine_of(self), as_ids(ids)
        with engine.lock.updating:
            count = engine.forget(names, n_jobs=self.n_jobs)
            drop_forgotten(self)
        return count

    @property
    def n_samples_seen_(self) -> int:
        """How many rows the forest has been given, the dropped ones too."""
        engine = engine_of(self)
        with engine.lock.reading:
            return engine.forest.seen

    @property
    def nbytes_(self) -> int:
        """The memory that the examples and the trees take."""
        engine = engine_of(self)
        with engine.lock.reading:
            return engine.forest.memory

    @property
    def example_ids_(self) -> Array:
        """The ids of the stored examples, the ``replay`` sample included, in the order learned."""
        engine = engine_of(self)
        with engine.lock.reading:
            return engine.forest.ids()

    @property
    def estimators_(self) -> list[BoundaryTree]:
        """The trees, read-only."""
        engine = engine_of(self)
        count = engine.forest.settings.trees
        return [tree_of(engine, index) for index in range(count)]

    def get_examples(self, ids: IdsLike) -> Array:
        """The stored rows with these ids.

        Parameters
        ----------
        ids : array-like of int or str, of any shape

        Returns
        -------
        ndarray of the shape of ``ids``, with one more dimension for the columns
        """
        engine = engine_of(self)
        given = np.array(ids, dtype=object) if isinstance(ids, list | tuple) else ids
        shape = given.shape if isinstance(given, np.ndarray) and given.ndim > 1 else (-1,)
        names = as_ids(given.ravel() if isinstance(given, np.ndarray) else given)
        with engine.lock.reading:
            rows = engine.forest.rows(names)
        return rows.reshape(*shape, rows.shape[1])

    def explain(self, X: ArrayLike) -> Explanation:
        """The stored example that each tree answers with, and the weight of its vote.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        engine = engine_of(self)
        ballots, classes = engine.vote(core.Forest.ballots, later_rows(self, X), *self._voting())
        ids, stored, distances, weights = ballots
        return Explanation(
            ids, self._targets.decode(engine, ids, stored, classes), distances, weights
        )

    def decision_path(self, x: ArrayLike, tree: int = 0) -> Array:
        """The ids from one tree's root to the node that is locally closest to one row.

        Parameters
        ----------
        x : array-like of shape (columns,) or (1, columns)
        tree : int, default=0
        """
        engine = engine_of(self)
        rows = one_row(self, x)
        with engine.lock.reading:
            count = engine.forest.settings.trees
            index = whole_number("tree", tree, -count, count - 1) % count
            return engine.forest.path_ids(index, rows)

    def __sklearn_is_fitted__(self) -> bool:
        return "_engine" in self.__dict__

    def _supplied(self) -> dict[str, Any]:
        return {"metric": self._engine.forest.metric}

    def _get_state(self) -> dict[str, Any]:
        return write_state(self)

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        return read_state(cls, state, supplied.get("metric"))


def write_state(estimator: BaseForest) -> dict[str, Any]:
    engine_of(estimator)
    # A fit in another thread replaces the whole dict, so all that this one holds belongs together.
    fitted = vars(estimator)
    engine = fitted["_engine"]
    with engine.lock.reading:
        return {
            "parameters": saved_parameters(estimator),
            "feature_names": fitted.get("feature_names_in_"),
            "forest": engine.state(),
            **estimator._targets.state(engine),
        }


def read_state(cls: type[AnyForest], state: dict[str, Any], metric: Metric | None) -> AnyForest:
    if state["forest"]["settings"]["task"] != cls._targets.task:
        raise ValueError(f"the forest is not one for {cls._targets.task}")
    engine = ForestEngine.from_state(state["forest"], metric)
    cls._targets.restore(engine, state)
    parameters = dict(state["parameters"])
    if parameters["metric"] is None:
        parameters["metric"] = metric
    estimator = cls.__new__(cls)
    own_class(cls).__init__(estimator, **parameters)
    set_engine(estimator, engine, saved_names(state["feature_names"], engine.forest.columns))
    return estimator


_getter = cache(lambda names: attrgetter(*names))


def check_structure(estimator: BaseForest, engine: ForestEngine) -> None:
    """Refuse to go on learning with parameters that the trees were not built by."""
    values = _getter(estimator._structural)(estimator)
    if values == engine.checked_parameters:
        return
    built = engine.forest.settings.as_dict() | {"metric": engine.forest.metric}
    wanted = estimator._settings() | {"metric": estimator.metric}
    if changed := [k.replace("trees", "n_estimators") for k, v in wanted.items() if built[k] != v]:
        raise ValueError(
            f"{' and '.join(changed)} changed after the trees were built: call rebuild() to "
            "apply that to the stored examples, or fit to start afresh"
        )
    engine.checked_parameters = values


def by_distance(weights: object) -> bool:
    if weights not in ("distance", "uniform"):
        raise ValueError(f"weights must be 'distance' or 'uniform', got {weights!r}")
    return weights == "distance"


# A method of the forests that have targets.
def relabel(self: AnyForest, ids: IdsLike, y: ArrayLike) -> AnyForest:
    """Correct the targets of stored examples, in every tree that holds them.

    Each is then learned again, so that the forest gives its row the new answer.

    Parameters
    ----------
    ids : int, str or array-like of them
        All must be stored; see ``example_ids_``.
    y : array-like with one target for each id, or one target for all
    """
    y = to_numpy(y)
    engine, names = engine_of(self), as_ids(ids, is_paired=np.ndim(y) > 0)
    if len(names):
        is_one = np.ndim(y) == 0 or (np.ndim(y) == 1 and engine.forest.settings.outputs > 1)
        given = np.repeat(np.asarray(y)[None], len(names), axis=0) if is_one else y
        targets = self._targets.check(given, len(names))
        options = {"ids": names, "is_new": False, "n_jobs": self.n_jobs, "verbose": self.verbose}
        with engine.lock.updating:
            self._targets.learn(engine, engine.forest.rows(names), targets, **options)
    return self
