"""What the networks are asked to learn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from hedgerow._core import networks as core
from hedgerow._types import Array
from hedgerow.tables._inputs import Inputs, Outline, Weights

MOST_DIRECT = 8  # With more outputs there is no direct path, and so no monotone column.


class Loss(NamedTuple):
    """See cpp/networks/loss.hpp."""

    name: str
    power: float = 0.0


@dataclass(frozen=True)
class Task:
    inputs: Inputs
    outline: Outline
    targets: Array  # (rows, outputs), or for softmax a column of class numbers
    weights: Array
    # For each row, the network that holds it out, from 0 up, or -1. The rows of fold 0 choose no
    # setting, so that they can vouch for the stated rates.
    folds: Array
    loss: Loss
    prior: Array  # the best constant raw outputs
    groups: Array  # a number for each row, the same for rows that must not predict each other
    # 1 or -1 for each column of the numbers in which the outputs must be monotone.
    signs: Mapping[int, int] = field(default_factory=dict)
    axes: Weights | None = None  # from the dense and sparse inputs to their principal components
    misses: Array | tuple[()] = ()  # See cpp/networks/task.hpp.

    @property
    def networks(self) -> int:
        return max(int(self.folds.max()) + 1, 1)

    def numeric_targets(self, most: int | None = None) -> Array:
        """A column for each output, or for so many. The commonest classes come first then."""
        if self.loss.name != "softmax":
            return self.targets[:, :most]
        order = np.argsort(-self.prior, kind="stable")[:most] if most else range(len(self.prior))
        return np.asarray(self.targets == np.array(order))

    def error(self, raw: Array, rows: Array) -> float:
        """The mean loss of these rows' raw outputs."""
        losses = core.losses(self.loss, raw, self.targets[rows])
        return float(np.average(losses, weights=self.weights[rows]))

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            inputs=self.inputs.take(rows),
            targets=self.targets[rows],
            weights=self.weights[rows],
            folds=self.folds[rows],
            groups=self.groups[rows],
        )
