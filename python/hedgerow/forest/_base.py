"""What the three forests share: checking what the caller gives, and passing it to the engine."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from hedgerow._arguments import draw_seed, flag, one_of, whole_number
from hedgerow._class_weight import warn_about_keys
from hedgerow._core.forest import MAX_NODES, MAX_TREES, Forest, Settings
from hedgerow._ids import IdsLike, as_ids
from hedgerow._labels import as_labels
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Metric
from hedgerow.forest._columns import check_targets, column_names, first_rows
from hedgerow.forest._engine import ForestEngine, Voting
from hedgerow.forest._examples import LabeledExamples, StoredExamples
from hedgerow.storage._saveable import own_class


@dataclass(eq=False, repr=False)
class BaseForest(StoredExamples[ForestEngine]):
    # The parameters that the trees are built by.
    _structural: ClassVar[tuple[str, ...]] = ("n_estimators", "max_children", "metric")

    n_estimators: int = 50
    _: KW_ONLY
    max_children: int | None = 50
    metric: Metric = "euclidean"
    shuffle: bool = True
    random_state: Any = None
    n_jobs: int | None = -1
    verbose: bool = False

    def _settings(self) -> dict[str, Any]:
        """Checks all the parameters, and gives the core's settings that they decide."""
        resolve_threads(self.n_jobs)
        self._voting()
        for name in ("shuffle", "clean"):
            flag(name, getattr(self, name, False))
        trees = whole_number("n_estimators", self.n_estimators, 1, MAX_TREES)
        settings = {"task": self._task, "trees": trees}
        for name, least in (("max_children", 1), ("max_nodes", 1), ("replay", 0)):
            if name in self._structural:
                value = getattr(self, name)
                settings[name] = whole_number(name, value, least, MAX_NODES, optional=least > 0)
        return settings

    def _check_structure(self, engine: ForestEngine) -> None:
        """Refuse to go on learning with parameters that the trees were not built by."""
        if engine.single.may_learn(self.__dict__):
            return
        values = {name: getattr(self, name) for name in self._structural}
        built = engine.forest.settings.as_dict() | {"metric": engine.forest.metric}
        wanted = self._settings() | {"metric": self.metric}
        if changed := [k.replace("trees", "n_estimators") for k in wanted if built[k] != wanted[k]]:
            raise ValueError(
                f"{' and '.join(changed)} changed after the trees were built: call rebuild() to "
                "apply that to the stored examples, or fit to start afresh"
            )
        engine.single.allow_learning(values)

    def fit(self, X: ArrayLike, y: Any = None, *, ids: IdsLike | None = None) -> Self:
        """Start afresh, and learn these rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,)
            A classifier needs whole numbers, booleans or text. A regressor needs numbers, and also
            takes the shape (rows, outputs). `BoundaryForestNeighbors` ignores it.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions.
        """
        rows = first_rows(self, X)
        y = check_targets(self._task, y, len(rows))
        names = None if ids is None else as_ids(ids, len(rows))
        columns, seed = column_names(X), draw_seed(self.random_state)
        engine = new_engine(self, rows, y, seed=seed)
        self._learn_all(engine, (rows, engine.first_targets(y), names), seed, is_new=True)
        engine.forest.seen = len(rows)
        self._install(engine, columns)
        warn_about_keys(self._voting()[2], engine.forest.classes, engine.unknown_keys)
        return self

    def _learn_all(self, engine: ForestEngine, examples: Any, seed: int, is_new: bool) -> None:
        """Teach an empty engine some rows, targets and ids. Stored ones are always shuffled."""
        rows, targets, ids = examples
        rules = self.shuffle or not is_new, getattr(self, "clean", False)
        order, suspects = engine.plan(rows, targets, seed, *rules, self.n_jobs)
        engine.suspect_ids = suspects if ids is None or suspects is None else ids[suspects]
        options = {"is_shuffled": self.shuffle, "n_jobs": self.n_jobs, "verbose": self.verbose}
        engine.learn(rows, targets, ids=ids, order=order, is_new=is_new, **options)
        engine.forest.trim()

    def partial_fit(
        self, X: ArrayLike, y: Any = None, classes: Any = None, *, ids: IdsLike | None = None
    ) -> Self:
        """Go on learning, in the order given. A classifier may meet new classes at any time.

        Parameters
        ----------
        X, y
            As in ``fit``.
        classes : array-like, optional
            Classes to add to a classifier's ``classes_``, even if ``y`` lacks them. The other
            forests ignore it.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions in all the input so far. A stored
            example's id, with the same row, corrects its target; without targets, it is skipped.
        """
        own = self.__dict__
        engine: Any = own.get("_fitted")
        is_plain = engine is not None and ids is None and classes is None
        is_named = "feature_names_in_" in own or "_adapter" in own
        if is_plain and not is_named and engine.teach_one(own, X, y):
            return self
        # A subclass's method has had its turn.
        again = partial(BaseForest.partial_fit, self, classes=classes)
        if self._adapter and self._learn_table(again, X, y, ids):
            return self
        rows = first_rows(self, X) if engine is None else self._rows(engine, X)
        y = check_targets(self._task, y, len(rows))
        if is_plain and engine.teach_one(own, rows, y):
            return self
        names = None if ids is None else as_ids(ids, len(rows))
        options: dict[str, Any] = {"ids": names, "n_jobs": self.n_jobs, "verbose": self.verbose}
        if classes is not None and self._task == "classification":
            options["declared"] = as_labels(classes, "classes")
        if engine is None:
            is_first = self._start_stream(rows, y, column_names(X), options)
            return self if is_first else again(X, y, ids=names)
        with engine.lock.updating:
            self._check_structure(engine)
            engine.teach(rows, y, **options)
        return self

    def _start_stream(self, rows: Array, y: Any, columns: Array | None, options: Any) -> bool:
        """Returns False if another thread's first call came first."""
        engine = new_engine(self, rows, y, seed=draw_seed(self.random_state))
        try:
            engine.teach(rows, y, **options)
        finally:
            # An interrupted call keeps its prefix, and a refused one nothing.
            if engine.forest.seen and self.__dict__.setdefault("_fitted", engine) is engine:
                self._install(engine, columns)
        return self._fitted is engine

    def rebuild(self) -> Self:
        """Learn the stored examples again, shuffled, with the ``replay`` sample of dropped rows.

        This repairs a forest whose rows came in a bad order, and applies parameters that have
        changed since. Examples that the new trees do not need are dropped. Other threads get
        answers from the old trees meanwhile. If it fails, nothing has changed.
        """
        engine, wanted = self._fitted, self._settings()
        with engine.lock.updating:
            old = engine.forest
            settings = Settings(**old.settings.as_dict() | wanted)
            empty, *examples = old.draft(settings, self.metric)
            draft = ForestEngine(empty)
            draft.warned = {"sorted", *engine.warned}
            self._learn_all(draft, examples, old.settings.seed + old.seen, is_new=False)
            engine.adopt(draft)
        return self

    @property
    def nbytes_(self) -> int:
        """The memory that the examples and the trees take."""
        return self._fitted.read(lambda forest: forest.memory)

    def _supplied(self) -> dict[str, Any]:
        return {"metric": self._fitted.forest.metric}

    def _restore(self, state: dict[str, Any], supplied: dict[str, Any]) -> ForestEngine:
        if self.metric is None:
            self.metric = supplied.get("metric")
        return ForestEngine.from_state(state, supplied.get("metric"), self._task)


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedForest(BaseForest, LabeledExamples[ForestEngine]):
    """A forest whose examples have targets, and vote."""

    _structural: ClassVar[tuple[str, ...]] = (*BaseForest._structural, "max_nodes", "replay")
    weights: str = "distance"
    max_nodes: int | None = None
    replay: int = 0

    def _voting(self) -> Voting:
        one_of("weights", self.weights, ("distance", "uniform"))
        return self.weights == "distance", 0, None, self.n_jobs


def new_engine(estimator: BaseForest, rows: Array, y: Any, **more: Any) -> ForestEngine:
    """An empty engine for rows and targets like these, with more of the core's settings."""
    outputs = y.size // len(y) if estimator._task == "regression" else 0
    settings = Settings(outputs=outputs, **estimator._settings() | more)
    engine = ForestEngine(Forest(settings, rows, estimator.metric))
    engine.is_flat = y is None or y.ndim == 1
    return engine


def plain_copy(estimator: BaseForest) -> BaseForest:
    """Unfitted, and of our own class, since another machine may not have the caller's subclass."""
    plain: BaseForest = own_class(type(estimator))()
    plain.set_params(**{name: getattr(estimator, name) for name in plain.get_params()})
    return plain


def settings_of(estimator: BaseForest) -> dict[str, Any]:
    return estimator._settings()


def set_engine(estimator: BaseForest, engine: ForestEngine, names: Array | None = None) -> None:
    """Make the estimator a fitted one, with these column names."""
    estimator._install(engine, names)
