"""Fast classification by example, with trees."""

import os as _os
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from hedgerow._core import __version__ as __version__

if _TYPE_CHECKING:
    from hedgerow import distributed as distributed
    from hedgerow import nn as nn
    from hedgerow import plot as plot
    from hedgerow import river as river
    from hedgerow._config import show_config as show_config
    from hedgerow.bayes._files import read_tree as read_tree
    from hedgerow.bayes._files import read_trees as read_trees
    from hedgerow.bayes._inference import tree_bayes as tree_bayes
    from hedgerow.bayes._inference import tree_nearest_neighbor as tree_nearest_neighbor
    from hedgerow.bayes._maps import CharacterMaps as CharacterMaps
    from hedgerow.bayes._regression import TreeRegressionResult as TreeRegressionResult
    from hedgerow.bayes._regression import tree_regression as tree_regression
    from hedgerow.bayes._results import TraitResults as TraitResults
    from hedgerow.bayes._results import TreeBayesResult as TreeBayesResult
    from hedgerow.bayes._results import TreeNeighborResult as TreeNeighborResult
    from hedgerow.bayes._tree import RootedTree as RootedTree
    from hedgerow.forest._classifier import BoundaryForestClassifier as BoundaryForestClassifier
    from hedgerow.forest._explanation import Explanation as Explanation
    from hedgerow.forest._merge import merge as merge
    from hedgerow.forest._neighbors import BoundaryForestNeighbors as BoundaryForestNeighbors
    from hedgerow.forest._regressor import BoundaryForestRegressor as BoundaryForestRegressor
    from hedgerow.forest._tree import BoundaryTree as BoundaryTree
    from hedgerow.forest._tree import Paths as Paths
    from hedgerow.models._classifier import HedgerowClassifier as HedgerowClassifier
    from hedgerow.models._explanation import CaseExplanation as CaseExplanation
    from hedgerow.models._regressor import HedgerowRegressor as HedgerowRegressor
    from hedgerow.semi_supervised import TreeBayesClassifier as TreeBayesClassifier
    from hedgerow.semi_supervised import TreeNeighborClassifier as TreeNeighborClassifier
    from hedgerow.storage import load as load
    from hedgerow.tables._transformer import TableEncoder as TableEncoder
else:
    # Names load on first use, so that importing the package costs only NumPy and the extension.
    _HOMES = {
        "show_config": "_config",
        "read_tree": "bayes._files",
        "read_trees": "bayes._files",
        "tree_bayes": "bayes._inference",
        "tree_nearest_neighbor": "bayes._inference",
        "CharacterMaps": "bayes._maps",
        "TreeRegressionResult": "bayes._regression",
        "tree_regression": "bayes._regression",
        "TraitResults": "bayes._results",
        "TreeBayesResult": "bayes._results",
        "TreeNeighborResult": "bayes._results",
        "RootedTree": "bayes._tree",
        "BoundaryForestClassifier": "forest._classifier",
        "Explanation": "forest._explanation",
        "merge": "forest._merge",
        "BoundaryForestNeighbors": "forest._neighbors",
        "BoundaryForestRegressor": "forest._regressor",
        "BoundaryTree": "forest._tree",
        "Paths": "forest._tree",
        "HedgerowClassifier": "models._classifier",
        "CaseExplanation": "models._explanation",
        "HedgerowRegressor": "models._regressor",
        "TreeBayesClassifier": "semi_supervised",
        "TreeNeighborClassifier": "semi_supervised",
        "load": "storage",
        "TableEncoder": "tables._transformer",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in ("distributed", "nn", "plot", "river"):
            return _import_module(f"hedgerow.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"hedgerow.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*_HOMES, *globals()})


# hedgerow.nn compares this to tell a forked child, where it may be imported first.
_PID = _os.getpid()

# A limit that the caller sets before the first estimator is loaded must reach it too.
from hedgerow import _threads  # noqa: E402, F401
