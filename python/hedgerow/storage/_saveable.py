"""The base class that gives an estimator its ``save``, and lets it be pickled and copied."""

from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np

import hedgerow
from hedgerow._atomic import StrPath, check_path, replacing
from hedgerow.storage import _codec, _container
from hedgerow.storage.migrations import migrate

# All that a file can make `load` import.
HOMES = dict.fromkeys(vars(hedgerow)["__all__"], "hedgerow") | {
    "DifferentiableBoundaryTreeClassifier": "hedgerow.nn",
    "ExportedModel": "hedgerow.models._exported",
}


class Saveable:
    """An estimator that can be written to a model file, together with its ``metadata_``.

    A pickle holds what a file would, beside the parameters and the caller's own attributes.
    """

    # The attributes that `_from_state` restores, of which a fitted estimator has the first.
    _restored: ClassVar[tuple[str, ...]]

    def __sklearn_is_fitted__(self) -> bool:
        return self._restored[0] in self.__dict__

    def _supplied(self) -> dict[str, Any]:
        """The functions and modules that the fitted model needs, and its state lacks."""
        return {}

    def _get_state(self) -> dict[str, Any]:
        """A consistent snapshot, whose arrays later learning does not change."""
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        """The estimator with this state, which may be anything: raise ValueError if it is unsound.

        ``supplied`` holds the functions and modules that the caller gave to `load`.
        """
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        if self._restored[0] not in attributes:
            return attributes
        for name in (*self._restored, "n_features_in_", "feature_names_in_"):
            attributes.pop(name, None)
        saved = {"format": _container.FORMAT_VERSION, "supplied": self._supplied()}
        saved["state"] = state = self._get_state()
        # skops keeps arrays of numbers exactly, but not every label, cell or key. What a file
        # cannot hold stays as it is, for pickle.
        with suppress(ValueError):
            saved["tensors"] = _codec.encode(state)
            del saved["state"]
        return {**attributes, "_saved": saved}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if saved := attributes.get("_saved"):
            # joblib may map the arrays read-only, and a network buffer may start at any byte.
            given = saved.get("tensors", {}).items()
            tensors = {k: np.require(np.asarray(v), None, ("A", "W")) for k, v in given}
            state = _codec.decode(tensors) if tensors else saved["state"]
            name = own_class(type(self)).__name__
            migrate(saved["format"], name, state, attributes.get("metadata_", {}))
            vars(self).update(vars(self._from_state(state, saved["supplied"])))
        vars(self).update({name: value for name, value in attributes.items() if name != "_saved"})

    def __copy__(self) -> Self:
        """Shallow, as for any object: the two share what is fitted."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one file, which `hedgerow.load` reads.

        The write is atomic and durable: after a crash or an error, ``path`` holds the old file or
        the new one, whole. A file that is replaced keeps its permissions, and a symbolic link is
        followed.

        Parameters
        ----------
        path : str or path-like
            Where to write. Any suffix will do. The folder must exist.

        Raises
        ------
        ValueError
            If the model is not fitted, or ``metadata_`` is not JSON data.
        OSError
            If the file cannot be written.
        """
        path = check_path(path)
        fields = {"estimator": (base := own_class(type(self))).__name__}
        if base is not type(self):
            fields["subclass"] = type(self).__name__
        state = self._get_state()
        metadata = getattr(self, "metadata_", {})
        try:
            tensors = encoded(state, metadata)
            with replacing(path) as file:
                _container.write(file, fields, tensors)
        except ValueError as error:
            raise ValueError(f"cannot save {path!r}: {error}") from None


def encoded(state: dict[str, Any], metadata: object) -> _container.Tensors:
    if not isinstance(metadata, dict):
        raise ValueError(f"metadata_ must be a dict, got {metadata!r:.80}")
    _codec.check_json(metadata, "metadata_")
    return _codec.encode({"metadata": metadata, "state": state})


def own_class(cls: type) -> Any:
    """Our estimator, of which this may be the caller's subclass."""
    for base in cls.__mro__:
        home = HOMES.get(base.__name__)
        if home and f"{base.__module__}.".startswith(f"{home}."):
            return base
    raise TypeError(f"only hedgerow's estimators and their subclasses can be saved, got {cls!r}")


def saved_parameters(estimator: Any) -> dict[str, Any]:
    """Our estimator's parameters, with None for a metric function or a generator."""
    names = own_class(type(estimator))().get_params()
    parameters = {name: getattr(estimator, name) for name in names}
    if callable(parameters.get("metric")):
        parameters["metric"] = None
    if isinstance(parameters["random_state"], np.random.Generator):
        parameters["random_state"] = None
    return parameters
