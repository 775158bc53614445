"""Classifiers for a few labels and many rows."""

from hedgerow.semi_supervised._estimators import TreeBayesClassifier, TreeNeighborClassifier

__all__ = ["TreeBayesClassifier", "TreeNeighborClassifier"]
