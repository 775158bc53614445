"""A model for serving: it answers as the fitted one does, and holds no stored row."""

import io
from typing import Any, NamedTuple, Self

import numpy as np

import hedgerow
from hedgerow._core import model as core
from hedgerow._records import checking, from_state, require, to_state
from hedgerow._threads import resolve_threads
from hedgerow._types import Array
from hedgerow.models._corrections import final_keys
from hedgerow.models._decisions import Decide
from hedgerow.models._fitted import Fitted
from hedgerow.models._query import NO_INPUTS
from hedgerow.models.objectives import Classes, Numbers, Objective
from hedgerow.storage import _container
from hedgerow.storage._load import load_exported
from hedgerow.storage._saveable import encoded
from hedgerow.tables._direct import DirectReader
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._keys import row_keys
from hedgerow.tables._serving import as_texts, column_arrays, for_serving, inputs_with_unknowns
from hedgerow.tables._table import read_table

_NAME = "ExportedModel"
_NONE = np.zeros(0, np.uint64)


class _Served(NamedTuple):
    """What Python needs besides the core's arrays."""

    encoder: Encoder
    objective: Objective


def exported(now: Fitted, decide: Decide, metadata: Any) -> bytes:
    """The contents of an exported file. Hold the reading lock."""
    predictor, objective = now.predictor, now.objective
    encoder, networks = predictor.encoder, predictor.networks
    state = to_state(_Served(for_serving(encoder), objective))
    python = io.BytesIO()
    _container.write(python, {"estimator": _NAME}, encoded(state, metadata))
    arrays = {
        **decide(now).arrays(),
        **_forest_arrays(now),
        **column_arrays(encoder),
        **as_texts("names", _names(objective)),
        **{f"views.{name}": part for name, part in predictor.weights._asdict().items()},
        **{
            f"networks.{name}": part for name, part in (networks.arrays if networks else {}).items()
        },
        "python": np.frombuffer(python.getvalue(), np.uint8),
    }
    return core.pack(arrays)


def _names(objective: Objective) -> list[str]:
    if isinstance(objective, Classes):
        return list(map(str, objective.classes.tolist()))
    return objective.names or list(map(str, range(objective.count)))


def _forest_arrays(now: Fitted) -> dict[str, Array]:
    slots, inputs, keys, final = np.flatnonzero(now.rows.info.roles), NO_INPUTS, _NONE, _NONE
    if len(slots):
        inputs = inputs_with_unknowns(now.predictor.encoder, table := now.rows.store.take(slots))
        keys, final = final_keys(now, table)
    targets = now.objective.for_core(now.rows.info.targets[slots])
    return core.freeze(now.predictor.forest, inputs, len(slots)) | {
        "corrections.targets": targets.astype(np.float64),
        "corrections.row_keys": keys.view(np.uint8),
        "corrections.are_final": final.astype(np.uint8),
    }


class ExportedModel:
    """What `hedgerow.load` makes of an exported file. It takes rows as the fitted model did.

    It has no stored or held-out rows, so it cannot learn, show cases or state rates. Any number of
    threads may use it at once.

    Attributes
    ----------
    n_jobs : int or None
        As in `HedgerowClassifier`. It starts as -1.
    """

    n_jobs: int | None = -1
    metadata_: dict[str, Any]

    def __init__(
        self, contents: bytes, native: core.Exported, encoder: Encoder, objective: Objective
    ) -> None:
        self.encoder = encoder
        self._contents, self._native, self._objective = contents, native, objective
        self._direct = None if native.has_corrections else DirectReader(encoder, _NAME)

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row, a table of 0 and 1 for tags, or numbers."""
        if isinstance(self._objective, Classes):
            labels: Array = self._objective.classes[self._answer(X, core.WINNERS)]
            return labels
        return self._objective.answers(self._answer(X, core.VALUES))

    def transform(self, X: Any) -> Array:
        """The rows in the learned views, side by side, as float32 from -127 to 127."""
        return self._answer(X, core.POINTS).astype(np.float32)

    @property
    def encoder_(self) -> Any:
        """A `TableEncoder`, whose ``columns_`` says what was made of each column."""
        from hedgerow.tables._transformer import as_transformer

        return as_transformer(self.encoder)

    def __getattr__(self, name: str) -> Any:
        """A classifier's ``predict_proba`` and ``classes_``, and the reason for what it lacks."""
        if name.startswith("_"):
            raise AttributeError(name)
        is_numeric = isinstance(self._objective, Numbers)
        if name == "predict_proba" and not is_numeric:
            return self._predict_proba
        if name == "classes_" and not is_numeric:
            return self._objective.classes.copy()  # type: ignore[union-attr]
        if name in ("n_features_in_", "feature_names_in_"):
            return getattr(self.encoder_, name)
        whole = hedgerow.HedgerowRegressor if is_numeric else hedgerow.HedgerowClassifier
        if hasattr(whole, name):
            raise AttributeError(
                f"an exported model only answers, and holds no rows, so it has no {name}: "
                "use the model that `save` wrote"
            )
        raise AttributeError(f"{_NAME!r} object has no attribute {name!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        settings = {"n_jobs": self.n_jobs, "metadata_": self.metadata_}
        supplied = {"text_model": self.encoder.declared.text_model}
        return load_exported, (self._contents, supplied), settings

    def _predict_proba(self, X: Any) -> Array:
        """The calibrated probability of each class or tag, in the order of ``classes_``."""
        return self._answer(X, core.VALUES)

    def _answer(self, X: Any, wanted: int) -> Array:
        encoder, keys = self.encoder, _NONE
        if not (found := self._direct and self._direct.read(X)):
            table = read_table(X, encoder.schema_, owner=_NAME, hints=encoder.hints)
            read = inputs_with_unknowns if self._direct is None else Encoder.inputs
            found = read(encoder, table) if len(table) else NO_INPUTS, len(table)
            keys = row_keys(table) if self._direct is None else keys
        threads = resolve_threads(self.n_jobs, found[1])
        return self._native.answer(*found, wanted, threads, keys)[0]

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        native = supplied["native"]
        with checking("the model"):
            encoder, objective = from_state(_Served, state)
            count = len(_names(objective))
            require((objective.TASK, count) == (native.task, native.columns), "targets")
        encoder.use_text_model(supplied.get("text_model"))
        return cls(supplied["contents"], native, encoder, objective)
