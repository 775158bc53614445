"""Checks the caller's own distances."""

from typing import Any

import numpy as np
from scipy import sparse


def as_distances(X: Any, columns: int | None = None) -> sparse.csr_array:
    """A checked copy. Without `columns`, it must be square."""
    if not sparse.issparse(X):
        X = _from_dense(X)
    if X.ndim != 2 or X.dtype.kind not in "biuf" or 0 in X.shape:
        raise ValueError(
            f"with metric='precomputed', X must be a table of distances, got the shape {X.shape} "
            f"and the type {X.dtype}"
        )
    if X.shape[1] != (columns or X.shape[0]):
        raise ValueError(
            "with metric='precomputed', X must have a column for each of the "
            f"{columns or X.shape[0]:,} rows given to fit, as from kneighbors_graph, got the shape "
            f"{X.shape}"
        )
    graph = sparse.csr_array(X, dtype=np.float64, copy=True)
    graph.check_format()
    graph.sum_duplicates()
    if not (valid := (graph.data >= 0) & (graph.data < np.inf)).all():
        place = int(valid.argmin())
        raise ValueError(
            f"distances must be finite and at least 0, got {graph.data[place]} in row "
            f"{graph.indptr.searchsorted(place, 'right') - 1}"
        )
    return graph


def _from_dense(X: Any) -> Any:
    """Every entry is a distance, 0 too."""
    table = np.asarray(X)
    if table.ndim != 2 or table.dtype.kind not in "biuf":
        return table
    if table.shape[1] > 10 and 2 * np.count_nonzero(table) < table.size:
        raise ValueError(
            "with metric='precomputed', a 0 in a dense X is a distance, and most of X is 0. "
            "Pass a neighbor graph as a SciPy sparse matrix"
        )
    rows, columns = np.indices(table.shape).reshape(2, -1)
    return sparse.coo_array((table.ravel().astype(np.float64), (rows, columns)), table.shape)
