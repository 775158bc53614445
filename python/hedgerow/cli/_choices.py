"""The values that options take. Nothing heavy is imported here, so that help starts quickly."""

from dataclasses import dataclass
from enum import StrEnum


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


class LabelMethod(StrEnum):
    BAYES = "bayes"
    NEAREST = "nearest"


class Task(StrEnum):
    AUTO = "auto"
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Scale(StrEnum):
    AUTO = "auto"
    STANDARD = "standard"
    NONE = "none"

    @property
    def choice(self) -> bool | None:
        return None if self is Scale.AUTO else self is Scale.STANDARD


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"

    @property
    def mark(self) -> str:
        return "." if self is Decimal.POINT else ","


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True)
class Input:
    """A table's path ("-" for standard input), and what the user said about its form."""

    path: str
    separator: str | None = None
    decimal: Decimal | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Output:
    """Where results go: a path, or None for standard output."""

    path: str | None = None
    escape_formulas: bool | None = None


@dataclass(frozen=True)
class Roles:
    """What the user said about a table's columns."""

    target: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    scale: Scale = Scale.AUTO
    text: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """What `fit` was told about the model. None leaves a choice to the library."""

    method: Method
    task: Task
    seed: int
    holdout: float | None
    clean: bool | None
    weigh: bool | None
    trees: int | None
    max_nodes: int | None
    epochs: int | None
    growth: Growth | None
    unreached: Unreached | None
    text_model: str | None
    group: str | None
