"""The state of DifferentiableBoundaryTreeClassifier."""

import math
from typing import Any

import numpy as np


def from_2_to_3(state: dict[str, Any]) -> None:
    """Corrections reached half of the way to the node. Those that are there go on doing so."""
    limit = 0.5 if "corrections" in state else 0.0
    state["reach"] = {"limit": limit, "ratios": np.empty(0), "outcomes": np.empty((0, 2), bool)}
    # The stored examples are all that is left to scale the columns by.
    inputs = state["inputs"]
    rows = inputs.reshape(len(inputs), math.prod(inputs.shape[1:])).astype(float).clip(-1e30, 1e30)
    low, high = (rows.min(axis=0), rows.max(axis=0)) if len(rows) else (rows.sum(axis=0),) * 2
    gain = 1 / np.where(high - low > 1e-30, high - low, 1)
    # Uneven, so that opposite changes in two columns do not cancel.
    gain *= np.random.default_rng(0).uniform(0.75, 1.25, len(gain))
    state["copies"] = {"center": low.astype("f"), "weights": gain.astype("f"), "radius": 1e-4}
    state["encoder"]["name"] = state["encoder"].pop("class")
    state.setdefault("corrections", None)
