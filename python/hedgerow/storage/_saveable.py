"""The base class that gives an estimator its ``save``."""

from typing import Any, Self

import numpy as np

from hedgerow._atomic import StrPath, check_path, replacing
from hedgerow.storage import _codec, _container

# All that a file can make `load` import.
HOMES = {
    "BoundaryForestClassifier": "hedgerow.forest",
    "BoundaryForestNeighbors": "hedgerow.forest",
    "BoundaryForestRegressor": "hedgerow.forest",
    "DifferentiableBoundaryTreeClassifier": "hedgerow.nn",
    "HedgerowClassifier": "hedgerow.models",
    "HedgerowRegressor": "hedgerow.models",
    "TreeBayesClassifier": "hedgerow.semi_supervised",
    "TreeNeighborClassifier": "hedgerow.semi_supervised",
}


class Saveable:
    """An estimator that can be written to a model file, together with its ``metadata_``."""

    def _get_state(self) -> dict[str, Any]:
        """A consistent snapshot, whose arrays later learning does not change."""
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        """The estimator with this state, which may be anything: raise ValueError if it is unsound.

        ``supplied`` holds the functions and modules that the caller gave to `load`.
        """
        raise NotImplementedError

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
        fields = _class_fields(type(self))
        state = self._get_state()
        metadata = getattr(self, "metadata_", {})
        try:
            if not isinstance(metadata, dict):
                raise ValueError(f"metadata_ must be a dict, got {metadata!r:.80}")
            _codec.check_json(metadata, "metadata_")
            tensors = _codec.encode({"metadata": metadata, "state": state})
            with replacing(path) as file:
                _container.write(file, fields, tensors)
        except ValueError as error:
            raise ValueError(f"cannot save {path!r}: {error}") from None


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


def _class_fields(cls: type) -> dict[str, str]:
    """The header fields that name our estimator, and any subclass of it that the caller made."""
    base = own_class(cls)
    return {"estimator": base.__name__, **({} if base is cls else {"subclass": cls.__name__})}
