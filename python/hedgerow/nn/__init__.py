"""Differentiable boundary trees: learn a space in which a small tree of examples classifies."""

from hedgerow._wording import how_to_install as _how_to_install

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as _error:
    if _error.name != "torch":
        raise
    raise ModuleNotFoundError(
        f"hedgerow.nn needs PyTorch: {_how_to_install('torch')}", name="torch"
    ) from None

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
