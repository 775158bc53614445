"""Fast classification by example, with trees."""

import sys as _sys
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from hedgerow._core import __version__

# Names load on first use, so that importing the package costs only NumPy and the extension.
_HOMES = {
    "BoundaryForestClassifier": "forest",
    "BoundaryForestNeighbors": "forest",
    "BoundaryForestRegressor": "forest",
    "BoundaryTree": "forest",
    "Explanation": "forest",
    "Paths": "forest",
    "merge": "forest",
    "RootedTree": "bayes",
    "TreeBayesResult": "bayes",
    "TreeNeighborResult": "bayes",
    "read_tree": "bayes",
    "read_trees": "bayes",
    "tree_bayes": "bayes",
    "tree_nearest_neighbor": "bayes",
    "TreeBayesClassifier": "semi_supervised",
    "TreeNeighborClassifier": "semi_supervised",
    "load": "storage",
    "show_config": "_config",
}
_SUBMODULES = ("distributed", "nn", "plot")

__all__ = ["__version__"]

if _TYPE_CHECKING:
    from hedgerow.bayes import RootedTree as RootedTree
    from hedgerow.bayes import TreeBayesResult as TreeBayesResult
    from hedgerow.bayes import TreeNeighborResult as TreeNeighborResult
    from hedgerow.bayes import read_tree as read_tree
    from hedgerow.bayes import read_trees as read_trees
    from hedgerow.bayes import tree_bayes as tree_bayes
    from hedgerow.bayes import tree_nearest_neighbor as tree_nearest_neighbor

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _import_module(f"hedgerow.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"hedgerow.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted([*_HOMES, "__version__"])


# A limit that the caller sets before the first estimator is loaded must reach it too.
if "threadpoolctl" in _sys.modules:
    _import_module("hedgerow._threads")
