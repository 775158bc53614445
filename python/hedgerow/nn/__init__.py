"""Differentiable boundary trees: learn a space in which a small tree of examples classifies."""

from hedgerow._wording import needing as _needing

with _needing("torch", "hedgerow.nn needs PyTorch", "torch"):
    from hedgerow.nn._classifier import DifferentiableBoundaryTreeClassifier
    from hedgerow.nn._loss import BoundaryTreeLoss, class_log_scores, transition_log_probs
    from hedgerow.nn._perceptron import Perceptron
    from hedgerow.nn._selection import select_tree

__all__ = [
    "BoundaryTreeLoss",
    "DifferentiableBoundaryTreeClassifier",
    "Perceptron",
    "class_log_scores",
    "select_tree",
    "transition_log_probs",
]
