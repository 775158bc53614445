"""A model file, and where its columns stand in a table.

`fit` leaves notes in ``metadata_["table"]``: the ``target``, the ``id`` column, the count of
``rows_read`` and its ``report``. A model saved from Python has none, and takes the columns that it
was fitted on: by name if it knows their names, and otherwise by position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._choices import Roles, Task
from hedgerow.cli._console import BadInput, listed, quoted, refusing
from hedgerow.cli._tables.layout import BLOCK_BYTES, Expected, Needs
from hedgerow.cli._tables.rows import Rows, Selection, Source
from hedgerow.cli._tables.streams import reading
from hedgerow.storage import load, load_for_answers
from hedgerow.tables.front import Front
from hedgerow.tables.notes import notes_of
from hedgerow.tables.reading.numbers import is_number, write_number

STORED_ROW = "stored row"  # The column of ids that we write for a model that numbers its rows.


@dataclass
class Binding:
    """By the model's column, its place in one table. Those that it does not use may be absent."""

    places: dict[int, int]
    id: int | None


class Model:
    def __init__(self, path: str, *, needs_rows: bool = True) -> None:
        try:
            with reading(path), refusing(path):
                self.estimator = (load if needs_rows else load_for_answers)(path)
                self.front = Front(self.estimator)
        except ImportError as error:
            raise BadInput(f"{path}: {error}") from error
        if needs_rows and type(self.estimator).__name__ == "ExportedModel":
            raise BadInput(
                f"{path} is an exported model, which holds no rows and gives only predictions and "
                "probabilities. Use the model that `fit` wrote"
            )
        self.schema, self.notes = self.front.schema, notes_of(self.estimator) or {}
        self.target: dict[str, str] = self.notes.get("target", {})
        self.id: str | None = self.notes.get("id")
        self.names: list[str] = self.schema.names if self.schema.is_named else []  # type: ignore[assignment]
        self.is_default = self.front.scaler is None
        self.task: Task | None = None  # for retrieval
        if hasattr(self.estimator, "predict"):
            is_classifier = hasattr(self.estimator, "classes_")
            self.task = Task.CLASSIFICATION if is_classifier else Task.REGRESSION

    def need(self, member: str, purpose: str) -> None:
        if not hasattr(self.estimator, member):
            raise BadInput(f"{purpose} does not work with a {type(self.estimator).__name__}")

    def expected(self, target: str | None = None) -> Expected:
        target = target or self.target.get("name")
        if self.names:
            return Expected([self.names[j] for j in self.front.used()], target)
        if self.schema.others:
            is_lone = not target and self.schema.width == 1
            return Expected([target] if target else [], target, has_one_column=is_lone)
        return Expected([target] if target else [], target, _is_numeric_data)

    def bind(self, source: Source, roles: Roles, targets: Sequence[int] = ()) -> Binding:
        if roles.id:
            id_place: int | None = source.require(roles.id, "named by --id")
        else:
            id_place = source.find(self.id or STORED_ROW)
        others = {source.require(name, "named by --ignore") for name in roles.ignore}
        if self.names:
            return Binding(self._locate(source), id_place)
        others |= {*targets, *source.unnamed, *([] if id_place is None else [id_place])}
        places = [place for place in range(len(source.names)) if place not in others]
        if len(places) != self.schema.width:
            raise BadInput(
                f"the model takes {counted(self.schema.width, 'column')} by position, and "
                f"{source.name} has {len(places):,}: {listed(source.names[n] for n in places)}. "
                "--id and --ignore set columns aside"
            )
        return Binding(dict(enumerate(places)), id_place)

    def _locate(self, source: Source) -> dict[int, int]:
        found = {j: source.find(name) for j, name in enumerate(self.names)}
        if absent := [self.names[j] for j in self.front.used() if found[j] is None]:
            more = f", like {listed(absent[1:], 4)}, which it also lacks" if absent[1:] else ""
            source.require(absent[0], f"the model needs it{more}")
        owners: dict[int, int] = {}
        for j, place in found.items():
            if place is not None and owners.setdefault(place, j) != j:
                raise BadInput(
                    f"{source.name} has one column where the model needs two, "
                    f"{quoted(self.names[owners[place]])} and {quoted(self.names[j])}"
                )
        return {j: place for place, j in owners.items()}

    def needs(self, binding: Binding, as_text: Sequence[int | None], row_bytes: int) -> Needs:
        """What each block must hold: the model's columns, and those wanted `as_text`."""
        made, places = list(self.front.columns().values()), binding.places
        numeric = {
            place
            for j, place in places.items()
            if (column := self.schema.column(j)).kind == "number"
            and not (column.unit or column.mark == "," or place in as_text)
        }
        width = self.front.scaler.width if self.front.scaler else 0
        width += sum(column.width or 1 for column in self.schema.columns) or self.schema.width
        return Needs(
            {*places.values(), *(place for place in as_text if place is not None)},
            numeric,
            min(8 * width + row_bytes, BLOCK_BYTES),
            {place for j, place in places.items() if made[j].startswith("text")},
        )

    def read(self, rows: Rows, binding: Binding) -> Any:
        """The rows as the library's typed table."""
        names = [self.names[j] for j in binding.places] if self.names else None
        with refusing(rows.source.name):
            table = self.front.read(Selection(rows, list(binding.places.values()), names))
        if self.front.scaler and not self.notes and np.isnan(table.block).any():
            row, j = np.argwhere(np.isnan(table.block))[0]
            cells = rows.cells(binding.places[j])
            raise cells.refuse(cells.codes[row], "is missing, and this model cannot fill gaps")
        return table

    def shown_target(self, value: Any) -> str:
        if self.task is not Task.REGRESSION:
            return str(value)
        unit = self.target.get("unit", "")
        unit = " " * (unit not in ("", "%")) + unit
        return " ".join(write_number(number) + unit for number in np.ravel(value).tolist())

    @property
    def first_id(self) -> int:
        """Without an id column, `fit` shows its rows by their numbers, which count from 1."""
        return int(bool(self.notes) and not self.id)

    def shown_ids(self, ids: Array) -> list[str]:
        return list(map(str, (ids + self.first_id if ids.dtype.kind in "iu" else ids).tolist()))


def _is_numeric_data(cells: list[str]) -> bool:
    """Numbers throughout, other than the 0, 1, 2 that pandas writes for nameless columns."""
    texts = [cell.strip() for cell in cells if cell.strip()]
    counting = len(texts) > 1 and texts == [str(n) for n in range(len(texts))]
    return all(map(is_number, texts)) and not counting
