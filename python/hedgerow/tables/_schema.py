"""The names and types of a table's columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np

from hedgerow._records import from_state, require, to_state
from hedgerow._types import Array
from hedgerow._wording import listed, show

Name: TypeAlias = str | int

NUMBER, STRING, TIME, DURATION, VECTOR = "number", "string", "time", "duration", "vector"
EMPTY = "empty"  # No cell has had a value yet, so any kind may follow.
_KINDS = (NUMBER, STRING, TIME, DURATION, VECTOR, EMPTY)
_MAX_WIDTH, MOST_SPARSE = 2**24, 2**31 - 1


class Column(NamedTuple):
    """How a column's cells are held (kind, width, zone), and how they came or were written."""

    kind: str
    dtype: str = ""
    width: int = 0
    zone: str = ""
    categorical: bool = False
    ordered: bool = False
    written: bool = False  # as strings
    unit: str = ""  # For dates, "UTC" if times with and without a zone may be mixed.
    mark: str = ""  # the decimal mark
    order: str = ""  # "day-first" or "month-first"
    levels: tuple[str, ...] = ()

    def check_saved(self) -> None:
        require(self.kind in _KINDS and self.mark in ("", ".", ","), "kind of column")
        require(0 < self.width <= _MAX_WIDTH if self.kind == VECTOR else not self.width, "width")
        require(time_zone(self.zone) and (self.kind == TIME or not self.zone), "time zone")
        require(len(set(self.levels)) == len(self.levels), "categories")


class _SavedSchema(NamedTuple):
    source: Literal["array", "sparse", "text", "pandas", "polars", "dicts"]
    names: list[Name] | None
    forms: list[Column]  # Many columns share one.
    columns: Annotated[Array, "i4 *", "[0, forms)"]
    width: Annotated[int, f"[1, {MOST_SPARSE}]"]


def time_zone(name: str) -> tzinfo:
    """The zone of a name such as Europe/Paris or UTC+02:00. Raises KeyError or ValueError."""
    if name in ("", "UTC"):
        return UTC
    if re.fullmatch(r"UTC[+-]\d\d:\d\d", name):
        return datetime.strptime(name[3:], "%z").tzinfo or UTC
    try:
        return ZoneInfo(name)
    except OSError as error:
        raise KeyError(name) from error


@dataclass(repr=False)
class Schema:
    """What a table came as (``source``), its columns, and their names if it had any. Immutable.

    A sparse matrix may be 2**31 wide, so it has a ``width`` but lists no ``columns``.
    """

    source: str
    columns: Sequence[Column]
    names: list[Name] | None = None
    width: int = 0

    def __post_init__(self) -> None:
        self.columns = tuple(self.columns)
        self.width = len(self.columns) or self.width
        self.others = [j for j, column in enumerate(self.columns) if column.kind != NUMBER]

    def column(self, position: int) -> Column:
        if not 0 <= position < self.width:
            raise IndexError(f"there is no column {position}")
        return self.columns[position] if self.columns else Column(NUMBER)

    def places_of(self, positions: list[int]) -> list[int]:
        """Where in a table's block these numeric columns lie."""
        return [self.places[j] for j in positions] if self.others else list(positions)

    def extends(self, other: "Schema", *, exactly: bool = False) -> bool:
        """Whether it has the other's columns, and at most new keys or kinds for empty ones.

        Unless ``exactly``, it may also hold as strings what the other reads them as.
        """
        names = self.names and self.names[: other.width]
        if (self.source, names) != (other.source, other.names):
            return False
        return (bool(names) or self.width == other.width) and all(
            old is new
            or old.kind == EMPTY
            or (old.kind, *old[2:4]) == (new.kind, *new[2:4])
            or (new.kind == STRING and not exactly)
            for old, new in zip(other.columns, self.columns, strict=False)
        )

    @cached_property
    def takes_numbers(self) -> bool:
        """Whether bare numbers go straight into the block. Among percentages, 0.5 is ambiguous."""
        return self.source != "sparse" and all(column.unit != "%" for column in self.columns)

    @cached_property
    def is_named(self) -> bool:
        """Whether scikit-learn would give it feature names."""
        return self.names is not None and all(isinstance(name, str) for name in self.names)

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that lie in a table's block, in its order."""
        return [j for j, column in enumerate(self.columns) if column.kind == NUMBER]

    @cached_property
    def places(self) -> dict[int, int]:
        """Where in the block each numeric column lies."""
        return {j: place for place, j in enumerate(self.numeric)}

    @cached_property
    def positions(self) -> dict[Name, int]:
        return {name: j for j, name in enumerate(self.names or ())}

    @cached_property
    def layout(self) -> str:
        """Equal for schemas whose tables can stand in for each other, and quick to compare."""
        others = [(j, c.kind, c.width, c.zone) for j in self.others for c in [self.columns[j]]]
        return repr((self.source == "sparse", self.width, self.names, others))

    def name(self, position: int) -> Name:
        if self.names is not None:
            return self.names[position]
        return "text" if self.source == "text" else f"x{position}"

    def position_of(self, name: object) -> int:
        """The column of this name, or else at this position. Raises KeyError."""
        if isinstance(name, str | int) and name in self.positions:
            return self.positions[name]
        position = -1
        if isinstance(name, int) and not isinstance(name, bool):
            position = name
        elif self.source == "text":
            position = 0 if name == "text" else -1
        elif self.names is None and re.fullmatch(r"x\d{1,9}", str(name)):
            position = int(str(name)[1:])
        if not 0 <= position < self.width:
            raise KeyError(name)
        return position

    def find(self, name: object, argument: str) -> int | None:
        """The column that an argument names. None for a dict's key, which may be yet to come."""
        try:
            return self.position_of(name)
        except KeyError:
            if self.source == "dicts":
                return None
            has = listed(map(show, self.names or range(self.width)))
            raise ValueError(
                f"{argument} names the column {show(name)}, but X has the columns {has}"
            ) from None

    def label(self, position: int) -> str:
        """The column as an error names it."""
        return f"column {position if self.names is None else show(self.names[position])}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self.source, self.columns, self.names, self.width)

    def with_columns(self, columns: Sequence[Column]) -> "Schema":
        """This very schema, if they are its own."""
        return self if tuple(columns) == self.columns else replace(self, columns=columns)

    def without_levels(self) -> "Schema":
        return self.with_columns([x._replace(levels=()) if x.levels else x for x in self.columns])

    def state(self) -> dict[str, Any]:
        forms = {column: place for place, column in enumerate(dict.fromkeys(self.columns))}
        places = np.array([forms[column] for column in self.columns], np.int32)
        return to_state(_SavedSchema(self.source, self.names, list(forms), places, self.width))  # type: ignore[arg-type]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        source, names, forms, places, width = from_state(_SavedSchema, state)
        columns = [forms[place] for place in places.tolist()]
        require(len(columns) == width * (source != "sparse"), "width")
        require((names is None) == (source in ("array", "sparse", "text")), "names")
        require(names is None or len(names) == len(set(names)) == width, "names")
        require(source != "text" or [c.kind for c in columns] == [STRING], "text column")
        return cls(source, columns, names, width)
