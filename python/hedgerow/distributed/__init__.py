"""Fit models and ask them on a Dask cluster."""

from hedgerow._wording import how_to_install as _how_to_install

try:
    import dask.array as _array  # noqa: F401
    import distributed as _distributed  # noqa: F401
except ModuleNotFoundError as _error:
    if (_error.name or "").partition(".")[0] not in ("dask", "distributed"):
        raise
    raise ModuleNotFoundError(
        f"hedgerow.distributed needs Dask: {_how_to_install('dask')}", name=_error.name
    ) from None

from hedgerow.distributed._answers import kneighbors, predict, predict_proba
from hedgerow.distributed._fit import fit

__all__ = ["fit", "kneighbors", "predict", "predict_proba"]
