"""Boundary Forests, and the single tree that they are made of."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from hedgerow._lazy import lazy_names as _lazy_names

if _TYPE_CHECKING:
    from hedgerow.forest._classifier import BoundaryForestClassifier as BoundaryForestClassifier
    from hedgerow.forest._explanation import Explanation as Explanation
    from hedgerow.forest._merge import merge as merge
    from hedgerow.forest._neighbors import BoundaryForestNeighbors as BoundaryForestNeighbors
    from hedgerow.forest._regressor import BoundaryForestRegressor as BoundaryForestRegressor
    from hedgerow.forest._tree import BoundaryTree as BoundaryTree
    from hedgerow.forest._tree import Paths as Paths
else:
    # A BoundaryTree must not cost the import of scikit-learn.
    __getattr__, __dir__, __all__ = _lazy_names(
        globals(),
        {
            "BoundaryForestClassifier": "_classifier",
            "BoundaryForestNeighbors": "_neighbors",
            "BoundaryForestRegressor": "_regressor",
            "BoundaryTree": "_tree",
            "Explanation": "_explanation",
            "Paths": "_tree",
            "merge": "_merge",
        },
    )
