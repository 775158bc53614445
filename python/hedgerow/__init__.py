"""Fast classification by example, with trees."""

import os as _os
from typing import TYPE_CHECKING as _TYPE_CHECKING

from hedgerow._core import __version__ as __version__
from hedgerow._lazy import lazy_names as _lazy_names

if _TYPE_CHECKING:
    from hedgerow import distributed as distributed
    from hedgerow import nn as nn
    from hedgerow import plot as plot
    from hedgerow import river as river
    from hedgerow._config import show_config as show_config
    from hedgerow.bayes import CharacterMaps as CharacterMaps
    from hedgerow.bayes import RootedTree as RootedTree
    from hedgerow.bayes import TraitResults as TraitResults
    from hedgerow.bayes import TreeBayesResult as TreeBayesResult
    from hedgerow.bayes import TreeNeighborResult as TreeNeighborResult
    from hedgerow.bayes import TreeRegressionResult as TreeRegressionResult
    from hedgerow.bayes import read_tree as read_tree
    from hedgerow.bayes import read_trees as read_trees
    from hedgerow.bayes import tree_bayes as tree_bayes
    from hedgerow.bayes import tree_nearest_neighbor as tree_nearest_neighbor
    from hedgerow.bayes import tree_regression as tree_regression
    from hedgerow.forest import BoundaryForestClassifier as BoundaryForestClassifier
    from hedgerow.forest import BoundaryForestNeighbors as BoundaryForestNeighbors
    from hedgerow.forest import BoundaryForestRegressor as BoundaryForestRegressor
    from hedgerow.forest import BoundaryTree as BoundaryTree
    from hedgerow.forest import Explanation as Explanation
    from hedgerow.forest import Paths as Paths
    from hedgerow.forest import merge as merge
    from hedgerow.models import CaseExplanation as CaseExplanation
    from hedgerow.models import HedgerowClassifier as HedgerowClassifier
    from hedgerow.models import HedgerowRegressor as HedgerowRegressor
    from hedgerow.semi_supervised import TreeBayesClassifier as TreeBayesClassifier
    from hedgerow.semi_supervised import TreeNeighborClassifier as TreeNeighborClassifier
    from hedgerow.storage import load as load
    from hedgerow.tables import TableEncoder as TableEncoder
else:
    # Names load on first use, so that importing the package costs only NumPy and the extension.
    __getattr__, __dir__, __all__ = _lazy_names(
        globals(),
        {
            "HedgerowClassifier": "models",
            "HedgerowRegressor": "models",
            "CaseExplanation": "models",
            "TableEncoder": "tables",
            "BoundaryForestClassifier": "forest",
            "BoundaryForestNeighbors": "forest",
            "BoundaryForestRegressor": "forest",
            "BoundaryTree": "forest",
            "Explanation": "forest",
            "Paths": "forest",
            "merge": "forest",
            "CharacterMaps": "bayes",
            "RootedTree": "bayes",
            "TraitResults": "bayes",
            "TreeBayesResult": "bayes",
            "TreeNeighborResult": "bayes",
            "TreeRegressionResult": "bayes",
            "read_tree": "bayes",
            "read_trees": "bayes",
            "tree_bayes": "bayes",
            "tree_nearest_neighbor": "bayes",
            "tree_regression": "bayes",
            "TreeBayesClassifier": "semi_supervised",
            "TreeNeighborClassifier": "semi_supervised",
            "load": "storage",
            "show_config": "_config",
        },
        submodules=("distributed", "nn", "plot", "river"),
    )

# hedgerow.nn compares this to tell a forked child, where it may be imported first.
_PID = _os.getpid()

# A limit that the caller sets before the first estimator is loaded must reach it too.
from hedgerow import _threads  # noqa: E402, F401
