"""The options of ``hedgerow fit``. One that is None leaves the choice to the library."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from hedgerow.cli._choices import Help, Seed, Task, columns, switch

_DEFAULT = "For the default method"
_FOREST, _LEARNED = "For --method forest", "For --method learned, which needs torch"
_DECIDED = "By default the held-out rows decide."


class Method(StrEnum):
    HEDGEROW = "hedgerow"
    FOREST = "forest"
    LEARNED = "learned"


class Growth(StrEnum):
    SELECTED = "selected"
    INSERTED = "inserted"


class Unreached(StrEnum):
    ALL_PATHS = "all-paths"
    FLOOR = "floor"


class Loss(StrEnum):
    AUTO = "auto"
    SQUARED_ERROR = "squared_error"
    ABSOLUTE_ERROR = "absolute_error"
    POISSON = "poisson"
    TWEEDIE = "tweedie"


@dataclass(frozen=True)
class Settings:
    target: Annotated[str, Help("COLUMN", "The column to predict.")]
    method: Annotated[Method, Help(None, "The kind of model.")] = Method.HEDGEROW
    task: Annotated[Task, Help(None, "auto looks at the target's values.")] = Task.AUTO
    trees: Annotated[int | None, Help("N", "How many trees.", least=1)] = None
    seed: Seed = 0
    group: Annotated[str | None, Help("COLUMN", "Hold out its groups whole.", _DEFAULT)] = None
    loss: Annotated[Loss | None, Help(None, "For a target of numbers.", _DEFAULT)] = None
    increasing: Annotated[
        Sequence[str], columns("The answer never falls as it grows.", panel=_DEFAULT)
    ] = ()
    decreasing: Annotated[
        Sequence[str], columns("The answer never rises as it grows.", panel=_DEFAULT)
    ] = ()
    text_model: Annotated[
        str | None, Help("NAME", "A sentence-transformers model, in place of n-grams.", _DEFAULT)
    ] = None
    holdout: Annotated[float | None, Help("SHARE", "To measure on; by default 0.2.", _FOREST)] = (
        None
    )
    clean: Annotated[
        bool | None, switch("clean", f"Drop rows whose label looks wrong. {_DECIDED}", _FOREST)
    ] = None
    weigh: Annotated[
        bool | None, switch("weigh", f"Let telling columns count for more. {_DECIDED}", _FOREST)
    ] = None
    max_nodes: Annotated[int | None, Help("N", "Limit each tree's size.", _FOREST, least=2)] = None
    epochs: Annotated[int | None, Help("N", "Passes over the rows.", _LEARNED, least=1)] = None
    growth: Annotated[Growth | None, Help(None, "inserted is as published.", _LEARNED)] = None
    unreached: Annotated[
        Unreached | None, Help(None, "What the loss does with a row that scores 0.", _LEARNED)
    ] = None
