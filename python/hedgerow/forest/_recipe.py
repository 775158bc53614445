"""An estimator's rules for building trees, checked, apart from the estimator."""

from dataclasses import dataclass
from typing import Any

from hedgerow._arrays import MAX_COLUMNS, required, to_numpy
from hedgerow._core import forest as core
from hedgerow._labels import as_numbers, labels_for
from hedgerow._types import Array, Metric
from hedgerow.forest._engine import ForestEngine


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: dict[str, Any]  # the core's
    metric: Metric
    shuffle: bool
    clean: bool

    def new_engine(self, rows: Array, y: Any, **more: Any) -> ForestEngine:
        """An empty engine for rows and targets like these, with more of the core's settings."""
        outputs = y.size // len(y) if self.settings["task"] == "regression" else 0
        settings = core.Settings(outputs=outputs, **self.settings | more)
        engine = ForestEngine(core.Forest(settings, rows, self.metric))
        engine.is_flat = y is None or y.ndim == 1
        return engine


def check_targets(task: str, y: Any, count: int) -> Any:
    """The caller's targets for this many rows. Retrieval has none."""
    if task == "classification":
        return labels_for(y, count)
    if task != "regression":
        return None
    numbers = as_numbers(to_numpy(required(y, "regressor")), MAX_COLUMNS)
    if (shape := numbers.shape)[0] != count:
        raise ValueError(f"y must have the shape ({count},) or ({count}, outputs), got {shape}")
    return numbers
