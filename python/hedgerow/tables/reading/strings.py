"""Columns of strings, and what holds for the whole table while they are read."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow._wording import show, warn
from hedgerow.tables._schema import Column


class CellError(ValueError, TypeError):
    """A cell that cannot be read. scikit-learn expects a TypeError for some."""


@dataclass(eq=False, repr=False)
class Strings:
    """A column of strings: for each row an index into the distinct ``values``, or -1."""

    codes: Annotated[Array, "i rows", "[-1, values)"]
    values: list[str]

    @classmethod
    def of(cls, cells: Sequence[str | None]) -> "Strings":
        # pandas' own hash table ends a string at its first NUL, and refuses lone surrogates.
        return cls(*core.distinct_strings(cells))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Strings":
        """Those rows, with only the strings that they use."""
        if len(codes := self.codes[rows]) > len(self.values):  # Counting is faster than sorting.
            is_used = np.bincount(codes := codes.astype(np.intp) + 1) > 0
            used, codes = np.flatnonzero(is_used) - 1, (is_used.cumsum() - 1)[codes]
        else:
            used, codes = np.unique(codes, return_inverse=True)
        missing = int(len(used) > 0 and used[0] < 0)
        values = [self.values[code] for code in used[missing:].tolist()]
        return Strings((codes - missing).astype(np.int32), values)

    @cached_property
    def counts(self) -> Array:
        """How many rows have each of the values."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def renamed(self, values: Sequence[str | None]) -> "Strings":
        """The same rows with these in place of their values. They may repeat, or be None."""
        named = Strings.of([*values, None])
        return Strings(named.codes[self.codes], named.values)

    def map(self, function: Callable[[str], Any], missing: Any, dtype: Any) -> Array:
        """The function of each row's string, called once for each distinct one."""
        results: Array = np.array([*map(function, self.values), missing], dtype)[self.codes]
        return results

    def objects(self) -> Array:
        cells: Array = np.array([*self.values, None], object)[self.codes]
        return cells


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
    column: Column  # how they are written
    misfits: dict[int, str]  # what is wrong with those of this kind that are in another form
    doubt: CellError | None = None  # if some have two readings


class Written(Strings):
    """Strings that are being read. Messages name them as ``column``, unless they are quiet."""

    is_quiet = False

    def __init__(self, values: list[str], codes: Array, column: object, style: Style) -> None:
        super().__init__(codes, values)
        self.column, self.style = column, style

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
        if (found := list(codes)) and not self.is_quiet:
            self.warn(self.about(found[0], problem), problem, int(self.counts[found].sum()))

    def warn(self, message: str, problem: str, count: int) -> None:
        warn(message + (f" ({count - 1:,} more like it)" if count > 1 else ""))


@dataclass(eq=False)
class FileRows:
    """Rows of a file, which pass for ``X``. Their cells are cut out a column at a time."""

    names: list[Any] | None
    shape: tuple[int, int]
    style: Style
    cells: Callable[[int], Written]  # A column, in which an empty string is a missing cell.
