"""Fitting on a cluster: the client's side."""

from typing import Any, Literal, TypeVar, cast

from distributed import Client, get_client

from hedgerow._arguments import one_of, whole_number
from hedgerow.distributed._forests import fit_forest
from hedgerow.distributed._models import fit_model
from hedgerow.forest._base import BaseForest
from hedgerow.models._base import BaseHedgerow

_AnyModel = TypeVar("_AnyModel", bound=BaseForest | BaseHedgerow)


def fit(
    estimator: _AnyModel,
    X: Any,
    y: Any = None,
    split: Literal["trees", "rows"] = "trees",
    *,
    ids: Any = None,
    n_parts: int | None = None,
    client: Client | None = None,
) -> _AnyModel:
    """Fit a copy of an estimator on a Dask cluster.

    Only the rows that the model keeps come back. It does not depend on how many workers there
    are, nor on whether one is lost on the way.

    Parameters
    ----------
    estimator : HedgerowClassifier, HedgerowRegressor or a Boundary Forest
        It is left as it is. Each task uses one thread, whatever its ``n_jobs``.
    X : Dask array or data frame of shape (rows, columns), or a series of text
    y : Dask array, series or data frame of shape (rows,) or (rows, outputs)
        Paired with ``X`` by position; its chunks may differ. Retrieval ignores it.
    split : {"trees", "rows"}, default="trees"
        With "trees", each worker builds some trees from all the rows, and a Boundary Forest is
        that of ``estimator.fit``, bit for bit. With "rows", no worker needs all the rows: a
        Boundary Forest's trees are shared out among random parts of them, and the other models'
        trees grow on the client.
    ids : Dask array or series of shape (rows,), optional
        Distinct names for the rows. By default, their positions.
    n_parts : int, optional
        For a Boundary Forest with ``split="rows"``, at most ``n_estimators``. By default, one for
        each chunk of ``X`` up to four, and more if that keeps a part under 1 GiB.
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    estimator
        An ordinary fitted model, with ``n_estimators`` trees.

    Notes
    -----
    ``X``, ``y`` and ``ids`` may also be in memory. Each is then one chunk.
    """
    check_kind("estimator", estimator)
    one_of("split", split, ("trees", "rows"))
    if split == "trees" and n_parts is not None:
        raise ValueError(f"n_parts is for split='rows', got {n_parts!r} with split='trees'")
    data = {"X": X, "y": y if hasattr(estimator, "predict") else None, "ids": ids}
    try:
        client = client or get_client()
    except ValueError:
        raise ValueError(
            "hedgerow.distributed.fit needs a Dask client: create a dask.distributed.Client "
            "first, or pass one as client="
        ) from None
    if isinstance(estimator, BaseForest):
        parts = n_parts if split == "rows" else 1
        return cast("_AnyModel", fit_forest(client, estimator, data, parts))
    whole_number("n_parts", n_parts, 1, optional=True)
    return cast("_AnyModel", fit_model(client, estimator, data, split))


def check_kind(name: str, value: object) -> None:
    if not isinstance(value, BaseForest | BaseHedgerow):
        raise TypeError(
            f"{name} must be a BoundaryForestClassifier, BoundaryForestRegressor, "
            "BoundaryForestNeighbors, HedgerowClassifier or HedgerowRegressor, "
            f"got a {type(value).__name__}"
        )
