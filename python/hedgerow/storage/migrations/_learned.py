"""The state of DifferentiableBoundaryTreeClassifier."""

from typing import Any

import numpy as np


def from_2_to_3(state: dict[str, Any]) -> None:
    """Corrections reached half of the way to the node. Those that are there go on doing so."""
    state["reach"] = {
        "safe": 0.5 if "corrections" in state else 0.001,
        "earned": 0.0,
        "ratios": np.empty(0),
        "outcomes": np.empty((0, 2), dtype=bool),
    }
