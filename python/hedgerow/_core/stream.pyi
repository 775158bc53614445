from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.counting import VotingRule
from hedgerow._core.tables import Reader

class Stepper:
    """Takes dicts, or lists of all the cells. It never waits, and declines all that needs care."""

    def __init__(
        self,
        lock: Any,
        reader: Reader,
        predictor: Any,
        rule: VotingRule | None,
        targets: Any,
        limits: Any,
        /,
    ) -> None:
        """With no rule it declines to answer."""
    def answer(self, row: Any, /) -> Any:
        """A label or a number, or None if it declines."""
    def learn(self, row: Any, y: object, /) -> bool:
        """Whether the forest has learned the row."""
    def close(self) -> tuple[list[list[Any]], NDArray[np.float64]]:
        """The cells and the encoded targets that it has learned. It declines from now on."""
