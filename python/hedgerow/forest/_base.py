"""How the three forests change: ``fit``, ``partial_fit``, ``rebuild`` and ``forget``."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arguments import draw_seed, flag, whole_number
from hedgerow._core import forest as core
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Ints, Metric
from hedgerow.forest._columns import column_names, first_rows, install
from hedgerow.forest._fitted import FittedForest
from hedgerow.forest._ids import CoreIds, IdsLike, as_ids, id_array
from hedgerow.forest._model import Model, make_settings, settings_fields
from hedgerow.forest._order import is_superseded, shuffled
from hedgerow.forest._teaching import teach

_PARAMETER_OF = {"trees": "n_estimators"}


class BaseForest(FittedForest):
    """A forest that learns. Subclasses say what its targets are.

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
    verbose: bool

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
        flag("shuffle", self.shuffle)

    def _targets(self, y: Any, count: int) -> Any:
        """The caller's targets for this many rows, checked."""
        return None

    def _first_model(self, rows: Array, targets: Any) -> Model:
        return self._new_model(rows)

    def _first_targets(self, model: Model, targets: Any) -> Array | None:
        """What `_targets` gave, as the core of an empty model takes it."""
        return None

    def _absorb(
        self, model: Model, rows: Array, targets: Any, ids: CoreIds | None, *, is_new: bool = True
    ) -> None:
        """Learn rows with what `_targets` gave, in order. The caller holds the model."""
        self._teach(model, rows, targets, ids, is_new=is_new)

    def _suspects(self, forest: core.Forest, rows: Array, targets: Array | None) -> Array | None:
        """A flag for each row that a pass over a whole table should leave out."""
        return None

    # ---- Learning

    _table = first_rows

    def _new_model(self, rows: Array, **fields: Any) -> Model:
        self._check_parameters()
        fields = {**self._structure(), **fields}
        if "seed" not in fields:
            fields["seed"] = draw_seed(self.random_state)
        return Model(core.Forest(make_settings(self._task, **fields), rows, self.metric))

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
        is_shuffled = order is not None and bool(self.shuffle)
        teach(
            model, rows, targets, ids, order, is_new, is_shuffled, self.n_jobs, bool(self.verbose)
        )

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
    ) -> None:
        """The pass of ``fit``."""
        forest = model.forest
        order, suspects = self._plan_table(forest, rows, targets)
        if suspects is not None:
            model.suspect_ids = np.flatnonzero(suspects) if ids is None else id_array(ids)[suspects]
        self._teach(model, rows, targets, ids, order)
        forest.set_history({**forest.history(), "seen": len(rows)})
        forest.trim()

    def _start(self, X: ArrayLike, y: Any, ids: IdsLike | None) -> None:
        """``fit``."""
        rows = self._table(X)
        targets = self._targets(y, len(rows))
        names = None if ids is None else as_ids(ids, len(rows))
        columns = column_names(X)
        model = self._first_model(rows, targets)
        self._teach_table(model, rows, self._first_targets(model, targets), names)
        install(self, rows.shape[1], columns, _model=model)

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
        columns = column_names(X)
        model = self._first_model(rows, targets)
        try:
            self._absorb(model, rows, targets, names, **options)
        finally:
            # An interrupted call keeps its prefix, and a refused one nothing.
            if model.forest.seen and self.__dict__.setdefault("_model", model) is model:
                install(self, rows.shape[1], columns, _model=model)
        if self._model is not model:  # Another thread's first call came first.
            self._go_on(X, y, names, **options)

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
            if (is_stale := is_superseded(rows, targets)).any():
                rows, targets, ids = rows[~is_stale], targets[~is_stale], ids[~is_stale]
            order = shuffled(rows, old.settings.seed + old.seen)
            if (suspects := self._suspects(draft.forest, rows, targets)) is not None:
                order = order[~suspects[order]]
            self._teach(draft, rows, targets, ids, order, is_new=False)
            draft.forest.trim()
            model.forest, model.memo = draft.forest, {}
            if draft.forest.metric != old.metric:
                model.calibration = None  # Its limit on novelty is in the old metric's units.
            if suspects is not None:
                model.suspect_ids = ids[suspects]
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
            if model.suspect_ids is not None:
                gone = set(names)
                is_kept = [name not in gone for name in model.suspect_ids.tolist()]
                model.suspect_ids = model.suspect_ids[np.array(is_kept, dtype=bool)]
        return count
