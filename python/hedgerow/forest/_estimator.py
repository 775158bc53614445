"""The base of the estimators that take rows of numbers: forests, learned trees and few labels."""

from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from hedgerow._ids import IdsLike, as_ids
from hedgerow._types import Array
from hedgerow.forest._columns import later_rows
from hedgerow.storage._saveable import Saveable, own_class, saved_parameters


class Fit(Protocol):
    @property
    def columns(self) -> int: ...

    def state(self) -> dict[str, Any]: ...


AnyFit = TypeVar("AnyFit", bound=Fit)


class RowEstimator(Saveable, BaseEstimator, Generic[AnyFit]):  # type: ignore[misc]
    """All that it has learned is one object, which ``fit`` builds anew and then swaps in."""

    _restored = ("_fitted", "_adapter")
    _adapter: Any = None  # What reads tables for a model from the command line.
    n_features_in_: int
    feature_names_in_: Array
    metadata_: dict[str, Any]

    @cached_property
    def _fitted(self) -> AnyFit:
        """A fit sets it."""
        calls = "fit or partial_fit" if hasattr(self, "partial_fit") else "fit"
        raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet: call {calls}")

    def _install(self, fitted: AnyFit, names: Array | None) -> None:
        """Replace the fit in one step, so that no other thread sees parts of two."""
        kept = {"metadata_": {}, **vars(self), "n_features_in_": fitted.columns, "_fitted": fitted}
        kept = {k: value for k, value in kept.items() if k not in ("feature_names_in_", "_adapter")}
        self.__dict__ = kept if names is None else {**kept, "feature_names_in_": names}

    def _rows(self, fitted: AnyFit, X: Any) -> Array:
        """The rows as this fit takes them, even if another thread has fitted anew since."""
        return later_rows(self, X)

    def _learn_table(
        self: Any, learn: Any, X: Any, y: Any, ids: IdsLike | None, **options: Any
    ) -> bool:
        """If ``X`` has the adapter's columns, ``learn`` its features and keep its cells."""
        if (table := self._adapter.table_of(X)) is None:
            return False
        if ids is None:  # The shell's row numbers also count rows that were never learned.
            stored = self.example_ids_
            last = int(stored.max(initial=-1)) if stored.dtype.kind == "i" else -1
            ids = max(self.n_samples_seen_, last + 1) + np.arange(len(table))
        learn(self._adapter.features(table), y, ids=(names := as_ids(ids, len(table))), **options)
        self._adapter.remember(table, names, self)
        return True

    def _restore(self, state: dict[str, Any], supplied: dict[str, Any]) -> AnyFit:
        """The fit in a saved state, checked. The parameters are already set."""
        raise NotImplementedError

    def _get_state(self) -> dict[str, Any]:
        _ = self._fitted  # It refuses if there is no fit.
        own = vars(self)  # A fit in another thread replaces the whole dict.
        names, parameters = own.get("feature_names_in_"), saved_parameters(self)
        state = {"parameters": parameters, "feature_names": names, **own["_fitted"].state()}
        return state | ({"adapter": own["_adapter"].state(self)} if "_adapter" in own else {})

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        self = cls.__new__(cls)
        own_class(cls).__init__(self, **state["parameters"])
        fitted, names = self._restore(state, supplied), state["feature_names"]
        if names is not None:
            if np.shape(names) != (fitted.columns,) or not all(isinstance(n, str) for n in names):
                raise ValueError("each column needs a name")
            names = np.asarray(names, dtype=object)
        self._install(fitted, names)
        if "adapter" in state:
            from hedgerow.tables.adapter import Adapter  # Only such models need pandas.

            self._adapter = Adapter.from_state(state["adapter"], fitted.columns)
        return self
