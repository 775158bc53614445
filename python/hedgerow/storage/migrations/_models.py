"""The states of HedgerowClassifier and HedgerowRegressor."""

from typing import Any


def from_2_to_3(state: dict[str, Any]) -> None:
    """Change ``parameters`` and ``model``, whose encoder and kept cells are in format 3 already."""
