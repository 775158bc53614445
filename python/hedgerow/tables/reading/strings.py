"""A column of strings that is being read, and what holds for its whole table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import show, warn


class CellError(ValueError, TypeError):
    """A cell that cannot be read. scikit-learn expects a TypeError for some."""


class Form(NamedTuple):
    """How a column is written. Each part is empty until some cell has shown it."""

    unit: str = ""  # For dates, "UTC" if times with and without a zone may be mixed.
    mark: str = ""  # the decimal mark
    order: str = ""  # "day-first" or "month-first"
    zone: str = ""
    width: int = 0  # of a list of numbers
    is_boolean: bool = False


@dataclass
class Style:
    """What is known of how a table is written, besides each column's own cells."""

    mark: str = ""  # as the user stated it
    order: str = ""
    common_mark: Callable[[], str] = str  # the one mark that the table's columns show, if any
    doubts_points: bool = False  # whether 1.234 may well be 1234, as in a file with semicolons
    fitted_marks: Collection[str] = ()
    # By column, the mark or order of a file's earlier rows, which later ones must share.
    settled: dict[object, str] = field(default_factory=dict)


class Parsed(NamedTuple):
    """The result of reading each distinct string as one kind of value."""

    values: Array  # NaN or NaT where it could not be read
    form: Form
    misfits: dict[int, str]  # what is wrong with those of this kind that are in another form
    doubt: CellError | None = None  # if some have two readings


class Written:
    """For each row, an index into the distinct ``values``, or -1 for a missing cell."""

    def __init__(self, values: list[str], codes: Array, column: object, style: Style) -> None:
        self.values = values
        self.codes = codes
        self.column = column  # as messages name it
        self.style = style

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def typed(self, are_numbers: bool = False) -> Any:
        """A series, if a file gives the cells a type; or floats, where they need no more care."""

    def locate(self, row: int) -> str:
        return f"{self.column}, row {row}"

    def about(self, code: int, problem: str) -> str:
        """A message about the first cell that holds the value ``code``."""
        text = self.values[code]
        cell = show(text) if text else "the empty cell"
        return f"{self.locate(int(np.argmax(self.codes == code)))}: {cell} {problem}"

    def refuse(self, code: Any, problem: str) -> CellError:
        return CellError(self.about(code, problem))

    def report(self, codes: Iterable[int], problem: str) -> None:
        if found := list(codes):
            self.warn(self.about(found[0], problem), problem, int(self.counts[found].sum()))

    def warn(self, message: str, problem: str, count: int) -> None:
        warn(message + (f" ({count - 1:,} more like it)" if count > 1 else ""))


class FileRows(ABC):
    """Rows of a file, which pass for ``X``. Their cells are cut out a column at a time."""

    names: list[Any] | None
    shape: tuple[int, int]
    style: Style

    @abstractmethod
    def cells(self, position: int) -> Written:
        """A column, in which an empty string is a missing cell."""
