"""Labels on a given tree: Tree-Based Bayes and Tree Nearest Neighbor."""

from hedgerow.bayes._files import read_tree, read_trees
from hedgerow.bayes._inference import tree_bayes, tree_nearest_neighbor
from hedgerow.bayes._results import TreeBayesResult, TreeNeighborResult
from hedgerow.bayes._tree import RootedTree

__all__ = [
    "RootedTree",
    "TreeBayesResult",
    "TreeNeighborResult",
    "read_tree",
    "read_trees",
    "tree_bayes",
    "tree_nearest_neighbor",
]
