"""From each format of model file to the next. No other code knows of an old format.

A step changes the decoded state and metadata in place. They may be anything, since nothing has
checked them yet: `load` reports a step's errors as an invalid file.
"""

from hedgerow._types import State
from hedgerow.storage.migrations import _adapter, _learned, _models, _tables

_MODELS = ("HedgerowClassifier", "HedgerowRegressor")


def _from_2_to_3(estimator: str, state: State, metadata: State) -> None:
    if estimator in _MODELS:
        _tables.model_from_2_to_3(state["model"], metadata)
        _models.from_2_to_3(state)
    if (prepared := _tables.notes_from_2_to_3(metadata)) and "forest" in state:
        _adapter.from_2_to_3(state, *prepared)
    for engine in state, state.get("forest", {}):  # A learned classifier's lies one deeper.
        if old := engine.get("calibration"):
            mapping = old | {"type": "WinnerMap" if "shares" in old else "ClassMap"}
            engine["calibration"] = {"mapping": mapping, "classes": None, **old}
    if estimator == "DifferentiableBoundaryTreeClassifier":
        _learned.from_2_to_3(state)
    if estimator == "BoundaryForestNeighbors":
        state["parameters"]["beam_width"] = None  # Every tree was descended.


def migrate(version: int, estimator: str, state: State, metadata: State) -> None:
    """Bring what a file of this version holds for the named estimator up to today's format."""
    if version <= 2:  # Format 2 only added entries to format 1.
        _from_2_to_3(estimator, state, metadata)
