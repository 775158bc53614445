"""A model file, and where its columns stand in a table.

`fit` leaves notes in ``metadata_["table"]``: the ``target``, the ``id`` column, the count of
``rows_read`` and its ``report``. A model saved from Python has none, and takes the columns that it
was fitted on: by name if it knows their names, and otherwise by position.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._console import BadInput, listed, refusing, refusing_on, say
from hedgerow.cli._destination import check_model_destination
from hedgerow.cli._options import CLASSES, NUMBERS, Options
from hedgerow.cli._tables.layout import BLOCK_BYTES, Expected, Needs
from hedgerow.cli._tables.rows import Rows, Source
from hedgerow.cli._tables.streams import reading
from hedgerow.storage import load, load_for_answers
from hedgerow.tables.front import Front
from hedgerow.tables.reading.numbers import is_number

STORED_ROW = "stored row"  # The column of ids that we write for a model that numbers its rows.


class Model(Front):
    places: dict[int, int]  # After `bind`, each column's place in the table, unless it is absent.
    id_place: int | None

    def __init__(self, path: str, *, needs_rows: bool = True) -> None:
        with refusing_on(ImportError, f"{path}: "), reading(path), refusing(path):
            super().__init__((load if needs_rows else load_for_answers)(path))
        if needs_rows and type(self.estimator).__name__ == "ExportedModel":
            raise BadInput(
                f"{path} is an exported model, which holds no rows and gives only predictions and "
                "probabilities. Use the model that `fit` wrote"
            )
        self.target: dict[str, str] = self.notes.get("target", {})
        self.id: str | None = self.notes.get("id")
        # Without an id column, `fit` shows its rows by their numbers, which count from 1.
        self.first_id = int(bool(self.notes) and not self.id)
        self.names: list[Any] = list(self.schema.positions) if self.schema.is_named else []
        self.class_names = np.array([*map(str, getattr(self.estimator, "classes_", ()))], object)
        self.task: str | None = None  # for retrieval
        if hasattr(self.estimator, "predict"):
            self.task = CLASSES if hasattr(self.estimator, "classes_") else NUMBERS

    def need(self, member: str, purpose: str) -> None:
        if not hasattr(self.estimator, member):
            raise BadInput(f"{purpose} does not work with a {type(self.estimator).__name__}")

    def need_default(self, purpose: str) -> None:
        if self.adapter:
            raise BadInput(f"{purpose} needs a model that was fitted with --method hedgerow")

    def expected(self, target: str | None = None) -> Expected:
        target = target or self.target.get("name")
        if self.names:
            return Expected([self.names[j] for j in self.used], target)
        if self.schema.others:
            is_lone = not target and self.schema.width == 1
            return Expected([target] if target else [], target, has_one_column=is_lone)
        return Expected([target] if target else [], target, _is_numeric_data)

    def bind(self, table: Source, targets: Sequence[int] = ()) -> None:
        given, others = table.named("id"), table.named("ignore")
        self.id_place = given[0] if given else table.find(self.id or STORED_ROW)
        if self.names:
            self.places = self._by_name(table)
            return
        taken = {*others, *targets, *table.unnamed, self.id_place}
        places = [place for place in range(len(table.names)) if place not in taken]
        if len(places) != self.schema.width:
            raise BadInput(
                f"the model takes {counted(self.schema.width, 'column')} by position, and "
                f"{table.name} has {len(places):,}: {listed(table.names[n] for n in places)}. "
                "--id and --ignore set columns aside"
            )
        self.places = dict(enumerate(places))

    def _by_name(self, table: Source) -> dict[int, int]:
        found = list(map(table.find, self.names))
        if absent := [self.names[j] for j in self.used if found[j] is None]:
            more = f", like {listed(absent[1:], 4)}, which it also lacks" if absent[1:] else ""
            table.require(absent[0], f"the model needs it{more}")
        owners: dict[int, int] = {}
        for j, place in enumerate(found):
            if place is not None and owners.setdefault(place, j) != j:
                both = listed([self.names[owners[place]], self.names[j]])
                raise BadInput(f"{table.name} has one column where the model needs two: {both}")
        return {j: place for place, j in owners.items()}

    def needs(self, as_text: Sequence[int | None], row_bytes: int) -> Needs:
        """What each block must hold: the model's columns, and those wanted `as_text`."""
        made, places = list(self.columns().values()), self.places
        width = len(self.adapter.order) if self.adapter else 0
        width += sum(column.width or 1 for column in self.schema.columns) or self.schema.width
        return Needs(
            {*places.values(), *(place for place in as_text if place is not None)},
            min(8 * width + row_bytes, BLOCK_BYTES),
            {place for j, place in places.items() if made[j].startswith("text")},
        )

    def typed(self, rows: Rows) -> Any:
        """The rows as the library's table."""
        names = [self.names[j] for j in self.places] if self.names else None
        table = self.read(rows.select(list(self.places.values()), names))
        if self.adapter and not self.notes and np.isnan(table.block).any():
            row, j = np.argwhere(np.isnan(table.block))[0]
            cells = rows.cells(self.places[j])
            raise cells.refuse(cells.codes[row], "is missing, and this model cannot fill gaps")
        return table

    def shown_ids(self, ids: Array) -> list[str]:
        return list(map(str, (ids + self.first_id if ids.dtype.kind in "iu" else ids).tolist()))


def _is_numeric_data(cells: list[str]) -> bool:
    """Numbers throughout, other than the 0, 1, 2 that pandas writes for nameless columns."""
    texts = [cell.strip() for cell in cells if cell.strip()]
    counting = len(texts) > 1 and texts == [str(n) for n in range(len(texts))]
    return all(map(is_number, texts)) and not counting


@contextmanager
def changing(options: Options) -> Iterator[Model]:
    """The model, which is saved afterwards. Other commands that would change it wait."""
    check_model_destination(output := options.output or options.model, options.table)
    with reading(options.model):
        Path(options.model).stat()
    with turn_at(output):
        model = Model(options.model)
        stored = len(getattr(model.estimator, "example_ids_", ()))
        with refusing():
            yield model
        model.estimator.save(output)
    now = len(model.estimator.example_ids_)
    say(f"Saved {output}: it stores {counted(now, 'example')} ({now - stored:+,}).")


@contextmanager
def turn_at(path: str, if_shared: bool = False) -> Iterator[None]:
    """Wait until no other command is changing this model, and keep the others waiting.

    The system releases the lock when its process ends, however that happens. The empty lock file
    stays, as deleting it would let two commands in. With `if_shared`, none is made.
    """
    from filelock import FileLock, Timeout

    model = Path(os.path.realpath(path))
    beside = model.with_name(f".{model.name[:60]}.lock")
    if (model.exists() and not model.is_file()) or (if_shared and not beside.exists()):
        yield
        return
    # Whoever may change the model must be able to lock it.
    lock = FileLock(beside, mode=model.stat().st_mode & 0o666 if model.exists() else 0o644)
    try:
        turn = lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another command to finish with {path}.")
        turn = lock.acquire()
    with turn:
        yield
