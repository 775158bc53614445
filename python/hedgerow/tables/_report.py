"""The record of what each column became."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from hedgerow.tables._schema import Name, Schema

IS_ID, IS_RUNNING = "left out: an id", "left out: a running number"
CONSTANT, ALL_MISSING = "left out: constant", "left out: always missing"
_MAX_LINES, _MAX_COLUMNS = 100, 50_000
_UNUSED = "left out: always 0, or among the rarest columns"


class ColumnReport(Mapping[Name, str]):
    """From each column's name to what was made of it. Only sparse columns may lack a note."""

    def __init__(self, schema: Schema, notes: dict[int, str]) -> None:
        self.schema = schema
        self.notes = notes

    def __getitem__(self, name: Name) -> str:
        return self.notes.get(self.schema.position_of(name), _UNUSED)

    def __iter__(self) -> Iterator[Name]:
        return map(self.schema.name, range(self.schema.width))

    def __len__(self) -> int:
        return self.schema.width

    def __repr__(self) -> str:
        lines, columns = [], range(min(len(self), _MAX_COLUMNS))
        for note, run in groupby(columns, lambda j: self.notes.get(j, _UNUSED)):
            names = [str(self.schema.name(j)) for j in run]
            names = [f"{names[0]} ... {names[-1]}"] if len(names) > 16 else names
            lines += [(name if name.isprintable() else repr(name), note) for name in names]
        if len(lines) > _MAX_LINES or len(self) > _MAX_COLUMNS:
            lines[_MAX_LINES:] = [("...", f"{len(self):,} columns in all")]
        width = min(max(len(name) for name, _ in lines), 40)
        return "\n".join(f"{name:{width}}  {note}" for name, note in lines)
