"""An estimator together with what the command line knows about its table.

That knowledge lives in ``metadata_["table"]``. A model saved from Python has none, and then takes
the columns that it was fitted on: by name if it knows their names, and otherwise by position.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import hedgerow
from hedgerow._schema import KEY
from hedgerow._schema.measures import NumberColumn
from hedgerow._schema.preparation import VERSION, Preparation, Prepared, saved_table
from hedgerow._schema.rows import Source
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._choices import Roles, Task
from hedgerow.cli._console import BadInput, listed, refusing
from hedgerow.cli._python_models import in_fitted_form, is_numeric_data, stored_dtype, typed_columns
from hedgerow.cli._tables.layout import MOST_COLUMNS, Expected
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
            width = len(model.preparation.names) if model.takes_frames else model.preparation.width
            if width != model.estimator.n_features_in_:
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

    @property
    def takes_frames(self) -> bool:
        """Whether the estimator takes typed columns, and keeps its rows as they came."""
        return hasattr(getattr(self.estimator, "encoder_", None), "columns_")

    def need(self, member: str, purpose: str) -> None:
        if not hasattr(self.estimator, member):
            raise BadInput(f"{purpose} does not work with a {type(self.estimator).__name__}")

    def expected(self, target: str | None = None) -> Expected:
        target = target or (self.notes.target["name"] if self.notes else None)
        if names := self._names():
            return Expected(names, target)
        if self.takes_frames and self.estimator.encoder_.schema_.others:
            is_lone = not target and self.estimator.n_features_in_ == 1
            return Expected([target] if target else [], target, has_one_column=is_lone)
        return Expected([target] if target else [], target, is_numeric_data)

    def _names(self) -> list[str]:
        if self.preparation:
            return self.preparation.names
        names = map(str, getattr(self.estimator, "feature_names_in_", ()))
        notes = self.estimator.encoder_.columns_ if self.takes_frames else {}
        return [name for name in names if notes.get(name) != "left out: ignored"]

    def column_names(self) -> list[str]:
        count = self.estimator.n_features_in_
        return self._names() or [f"column {n + 1}" for n in range(min(count, MOST_COLUMNS))]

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
        preparation = self.preparation or self.as_fitted(names)
        return Binding(preparation, preparation.locate(source), id_place)

    def as_fitted(self, names: Sequence[str]) -> Preparation:
        """How to read these columns for a model that was saved from Python."""
        if not self.takes_frames:
            return Preparation([NumberColumn(name) for name in names], stored_dtype(self.estimator))
        return typed_columns(self.estimator.encoder_.schema_, names, bool(self._names()))

    def rows(self, X: Any) -> Any:
        """`X` in the form that the estimator was fitted on."""
        if self.takes_frames:
            return X if self.preparation else in_fitted_form(X, self.estimator.encoder_.schema_)
        if not hasattr(self.estimator, "feature_names_in_"):
            return X
        return pd.DataFrame(X, columns=self.estimator.feature_names_in_, copy=False)

    def remember(self, prepared: Prepared, ids: Array) -> None:
        """After learning, keep what `explain` could not otherwise show of the stored rows."""
        if self.notes is None or self.takes_frames:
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

    def examples(self, ids: Array, preparation: Preparation) -> pd.DataFrame:
        """Kept rows as a frame of the preparation's columns, whatever form they came in."""
        rows = self.estimator.get_examples(ids)
        if hasattr(rows, "to_pandas"):
            rows = pd.DataFrame(rows.to_dict(as_series=False))
        frame = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        return (
            frame[preparation.names] if self._names() else frame.set_axis(preparation.names, axis=1)
        )

    def originals(self, ids: Array, preparation: Preparation) -> list[dict[str, str]]:
        """Stored examples in the table's own terms."""
        if self.takes_frames:
            frame = self.examples(ids, preparation)
            shown = [map(column.show, frame[column.name]) for column in preparation.columns]
            return [
                dict(zip(preparation.names, row, strict=True)) for row in zip(*shown, strict=True)
            ]
        typed = self.notes.typed if self.notes else {}
        rows = np.asarray(self.estimator.get_examples(ids))
        return [
            preparation.restore(row) | typed.get(str(name), {})
            for name, row in zip(ids.tolist(), rows, strict=True)
        ]

    def shown_target(self, value: Any) -> str:
        if self.task is not Task.REGRESSION:
            return str(value)
        unit = self.notes.target.get("unit", "") if self.notes else ""
        return " ".join(map(NumberColumn("", unit=unit).show, np.ravel(value)))

    def shown_ids(self, ids: Array) -> list[str]:
        """Without an id column, examples go by their row numbers, which count from 1."""
        numbered = self.notes is not None and self.notes.id is None and ids.dtype.kind in "iu"
        return list(map(str, (ids + 1 if numbered else ids).tolist()))
