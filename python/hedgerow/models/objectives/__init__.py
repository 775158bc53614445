"""One objective for each kind of target: all that the rest of a model needs to know of it."""

from typing import TypeAlias

from hedgerow.models.objectives._base import Scores
from hedgerow.models.objectives._classes import Classes
from hedgerow.models.objectives._numbers import Numbers
from hedgerow.models.objectives._tags import Tags

__all__ = ["Classes", "Numbers", "Objective", "Scores", "Tags"]

# They have the same methods, which `Targets` and `Classes` describe.
Objective: TypeAlias = Classes | Tags | Numbers
