"""river's one-row interface over the models."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Generic, TypeVar

from river import base

from hedgerow import HedgerowClassifier, HedgerowRegressor, TableEncoder
from hedgerow.models._stepping import stepper_of
from hedgerow.tables.reading.text import respelled

_Model = TypeVar("_Model", HedgerowClassifier, HedgerowRegressor)


@dataclass(eq=False, repr=False)
class _Adapter(Generic[_Model]):
    _kind: ClassVar[Any]

    seed: int | None = None
    _: KW_ONLY
    n_estimators: int | None = None
    n_views: int = 3
    encoder: TableEncoder | None = None
    max_rows: int | None = None
    drift: bool = True

    def __post_init__(self) -> None:
        shared = {x.name: getattr(self, x.name) for x in fields(self) if x.name != "seed"}
        self.model: _Model = self._kind(**shared, random_state=self.seed, n_jobs=1)
        # The keys learned so far, in the order of the model's columns, each with a missing value.
        self._blank: dict[Any, Any] = {}

    @property
    def _raw_memory_usage(self) -> int:
        """river's own count walks Python objects, and would miss the trees."""
        return self.model.nbytes_ if self._blank else 0

    def _respelled(self, x: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """A new key stands for a known one that the row lacks, if only case or spacing differ."""
        if x.keys() <= self._blank.keys():
            return x
        keys, _ = respelled(x, self._blank, self._blank)
        return dict(zip(keys, x.values(), strict=True))

    def _known(self, x: Mapping[Any, Any]) -> dict[Any, Any]:
        """The model reads a row fastest when it has just its columns, in their order."""
        row = {**self._blank, **self._respelled(x)}
        return row if len(row) == len(self._blank) else {key: row[key] for key in self._blank}

    def _answer(self, x: dict[Any, Any]) -> Any:
        if (stepper := stepper_of(self.model)) and (answer := stepper.answer(x)) is not None:
            return answer
        return self.model.predict(self._known(x)).item()

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row, with the weight ``w``.

        A key that it lacks is a missing value, and a new key is a new column.
        """
        blank = self._blank
        if blank and (stepper := stepper_of(self.model)) and stepper.learn_one(x, y, w):
            return
        if not (row := self._respelled(x)).keys() <= blank.keys():
            # Sorted, so that the order of a dict has no effect on the model.
            blank = blank | dict.fromkeys(sorted(row.keys() - blank.keys(), key=str))
        if blank and w != 0:
            self.model.partial_fit({**blank, **row}, [y], sample_weight=None if w == 1 else [w])
            self._blank = blank


class Classifier(_Adapter[HedgerowClassifier], base.Classifier):
    """A `HedgerowClassifier` with ``drift=True`` and one thread, for river.

    Parameters
    ----------
    seed : int, optional
    n_estimators, n_views, encoder, max_rows, drift
        As in `HedgerowClassifier`.

    Attributes
    ----------
    model : HedgerowClassifier
        For ``explain``, ``correct`` and the rest.
    """

    _kind = HedgerowClassifier

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """The likeliest label, or None before any row."""
        return self._answer(x) if self._blank else None

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The probability of each label so far."""
        if not self._blank:
            return {}
        probabilities = self.model.predict_proba(self._known(x))[0]
        return dict(zip(self.model.classes_.tolist(), probabilities.tolist(), strict=True))


class Regressor(_Adapter[HedgerowRegressor], base.Regressor):
    """A `HedgerowRegressor` for river, with the parameters and ``model`` of `Classifier`."""

    _kind = HedgerowRegressor

    def predict_one(self, x: dict[Any, Any]) -> float:
        """The predicted number, or 0 before any row."""
        return float(self._answer(x)) if self._blank else 0.0
