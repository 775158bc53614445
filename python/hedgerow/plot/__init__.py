"""Pictures of what a model has learned. Needs matplotlib.

Each function draws on the axes that it is given, or on a new figure of a fitting size, and returns
the axes.
"""

from hedgerow._wording import needing as _needing

with _needing("plot", "hedgerow.plot needs matplotlib", "matplotlib"):
    from hedgerow.plot._boundary import boundary_tree, decision_path, learning_step
    from hedgerow.plot._columns import contributions, importances
    from hedgerow.plot._embedding import embedding
    from hedgerow.plot._explanation import explanation
    from hedgerow.plot._history import history
    from hedgerow.plot._plane import decision_regions, tree_2d
    from hedgerow.plot._posterior import posterior_tree
    from hedgerow.plot._trust import reliability, risk_coverage

__all__ = [
    "boundary_tree",
    "contributions",
    "decision_path",
    "decision_regions",
    "embedding",
    "explanation",
    "history",
    "importances",
    "learning_step",
    "posterior_tree",
    "reliability",
    "risk_coverage",
    "tree_2d",
]
