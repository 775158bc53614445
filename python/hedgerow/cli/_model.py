"""An estimator together with what the command line knows about its table.

That knowledge lives in ``metadata_["table"]``. A model saved from Python has none, and then takes
plain numbers: by name if it knows its columns' names, and otherwise by position.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

import hedgerow
from hedgerow._schema import KEY
from hedgerow._schema.columns import Column, NumberColumn
from hedgerow._schema.numbers import is_number
from hedgerow._schema.preparation import VERSION, Preparation, Prepared, saved_table
from hedgerow._schema.rows import Source
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._choices import Roles, Task
from hedgerow.cli._console import BadInput, listed, refusing
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.streams import reading


@dataclass
class Notes:
    """What `fit` leaves in a model, besides the preparation."""

    target: dict[str, str]  # its name, and for numbers their unit and decimal mark
    id: str | None
    rows_read: int  # the next row's id, where there is no id column
    report: list[list[str]] = field(default_factory=list)
    # By stored id and column, the text that the stored features do not give back.
    typed: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass
class Binding:
    """Where a model's columns stand in one table."""

    preparation: Preparation
    places: list[int]
    id: int | None


@dataclass
class Model:
    estimator: Any
    preparation: Preparation | None = None
    notes: Notes | None = None

    @classmethod
    def load(cls, path: str) -> "Model":
        try:
            with reading(path), refusing():
                model = cls(hedgerow.load(path))
        except ImportError as error:
            raise BadInput(f"{path}: {error}") from error
        try:
            if (saved := saved_table(model.estimator)) is None:
                return model
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None
        del model.estimator.metadata_[KEY]  # Or the estimator would check our rows a second time.
        try:
            model.preparation = Preparation.from_json(saved["preparation"])
            model.notes = Notes(**saved["notes"])
            if model.preparation.width != model.estimator.n_features_in_:
                raise ValueError("it describes another number of features")
            if len(model.preparation.weights) not in (0, len(model.preparation.columns)):
                raise ValueError("it has another number of weights")
        except (LookupError, TypeError, ValueError) as error:
            raise BadInput(f"{path}: metadata_[{KEY!r}] has been altered ({error})") from error
        return model

    def save(self, path: str) -> None:
        if self.preparation and self.notes:
            self._drop_unstored()
            self.estimator.metadata_[KEY] = {
                "hedgerow_table_version": VERSION,
                "preparation": self.preparation.to_json(),
                "notes": asdict(self.notes),
            }
        self.estimator.save(path)

    @property
    def task(self) -> Task | None:
        """None for retrieval."""
        if hasattr(self.estimator, "classes_"):
            return Task.CLASSIFICATION
        return Task.REGRESSION if hasattr(self.estimator, "predict") else None

    def need(self, member: str, purpose: str) -> None:
        if not hasattr(self.estimator, member):
            raise BadInput(f"{purpose} does not work with a {type(self.estimator).__name__}")

    def expected(self, target: str | None = None) -> Expected:
        target = target or (self.notes.target["name"] if self.notes else None)
        if names := self._names():
            return Expected(names, target)
        return Expected([target] if target else [], target, _is_numeric_data)

    def _names(self) -> list[str]:
        if self.preparation:
            return self.preparation.names
        return list(map(str, getattr(self.estimator, "feature_names_in_", ())))

    def bind(self, source: Source, roles: Roles, targets: Sequence[int] = ()) -> Binding:
        id_place = source.require(roles.id, "named by --id") if roles.id else None
        if id_place is None and self.notes and self.notes.id:
            id_place = source.find(self.notes.id)
        others = {source.require(name, "named by --ignore") for name in roles.ignore}
        names = self._names()
        if not names:
            others |= {*targets, *source.unnamed, *([] if id_place is None else [id_place])}
            places = [place for place in range(len(source.names)) if place not in others]
            names = [source.names[place] for place in places]
            if len(names) != self.estimator.n_features_in_:
                raise BadInput(
                    f"the model takes {counted(self.estimator.n_features_in_, 'column')} by "
                    f"position, and {source.name} has {len(names):,}: {listed(names)}. "
                    "--id and --ignore set columns aside"
                )
        columns: list[Column] = [NumberColumn(name) for name in names]
        preparation = self.preparation or Preparation(columns, self._dtype())
        return Binding(preparation, preparation.locate(source), id_place)

    def _dtype(self) -> str:
        """The type of the stored rows, which a table's numbers should be rounded to as well."""
        ids = getattr(self.estimator, "example_ids_", ())
        dtype = np.asarray(self.estimator.get_examples(ids[:1])).dtype.name if len(ids) else ""
        return dtype if dtype in ("uint8", "int8", "float32") else "float64"

    def rows(self, X: Array) -> Any:
        """`X` as the estimator wants it: with column names, if it was fitted with them."""
        if not hasattr(self.estimator, "feature_names_in_"):
            return X
        import pandas as pd

        return pd.DataFrame(X, columns=self.estimator.feature_names_in_, copy=False)

    def remember(self, prepared: Prepared, ids: Array) -> None:
        """After learning, keep what `explain` could not otherwise show of the stored rows."""
        if self.notes is None:
            return
        typed, lost = self.notes.typed, prepared.lost()
        if typed or lost:
            for row, name in enumerate(map(str, ids.tolist())):
                typed.pop(name, None)
                if row in lost:
                    typed[name] = lost[row]
            self._drop_unstored()

    def _drop_unstored(self) -> None:
        if self.notes and self.notes.typed:
            stored = set(map(str, self.estimator.example_ids_.tolist()))
            self.notes.typed = {k: v for k, v in self.notes.typed.items() if k in stored}

    def originals(self, ids: Array, preparation: Preparation) -> list[dict[str, str]]:
        """Stored examples in the table's own terms."""
        typed = self.notes.typed if self.notes else {}
        rows = np.asarray(self.estimator.get_examples(ids))
        return [
            preparation.restore(row) | typed.get(str(name), {})
            for name, row in zip(ids.tolist(), rows, strict=True)
        ]

    def shown_ids(self, ids: Array) -> list[str]:
        """Without an id column, examples go by their row numbers, which count from 1."""
        numbered = self.notes is not None and self.notes.id is None and ids.dtype.kind in "iu"
        return list(map(str, (ids + 1 if numbered else ids).tolist()))


def _is_numeric_data(cells: list[str]) -> bool:
    """Numbers throughout, other than the 0, 1, 2 that pandas writes for nameless columns."""
    texts = [cell.strip() for cell in cells if cell.strip()]
    counting = len(texts) > 1 and texts == [str(n) for n in range(len(texts))]
    return all(map(is_number, texts)) and not counting
