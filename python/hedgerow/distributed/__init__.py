"""Fit models and ask them on a Dask cluster."""

from hedgerow._wording import needing as _needing

with _needing("dask", "hedgerow.distributed needs Dask", "dask", "distributed"):
    from hedgerow.distributed._answers import kneighbors, predict, predict_proba
    from hedgerow.distributed._fit import fit

__all__ = ["fit", "kneighbors", "predict", "predict_proba"]
