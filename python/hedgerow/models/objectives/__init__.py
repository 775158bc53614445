"""One objective for each kind of target: all that the rest of a model needs to know of it."""

from typing import Any

from hedgerow.models.objectives._base import Map, Objective, Scores
from hedgerow.models.objectives._classes import Classes
from hedgerow.models.objectives._numbers import Numbers
from hedgerow.models.objectives._tags import Tags

__all__ = ["KINDS", "Classes", "Map", "Numbers", "Objective", "Scores", "Tags"]

KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Classes, Tags, Numbers)}
