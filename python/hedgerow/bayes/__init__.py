"""Traits on a given tree: Tree-Based Bayes, Tree Nearest Neighbor and Brownian motion."""

from hedgerow.bayes._files import read_tree, read_trees
from hedgerow.bayes._inference import tree_bayes, tree_nearest_neighbor
from hedgerow.bayes._maps import CharacterMaps
from hedgerow.bayes._regression import TreeRegressionResult, tree_regression
from hedgerow.bayes._results import TraitResults, TreeBayesResult, TreeNeighborResult
from hedgerow.bayes._tree import RootedTree

__all__ = [
    "CharacterMaps",
    "RootedTree",
    "TraitResults",
    "TreeBayesResult",
    "TreeNeighborResult",
    "TreeRegressionResult",
    "read_tree",
    "read_trees",
    "tree_bayes",
    "tree_nearest_neighbor",
    "tree_regression",
]
