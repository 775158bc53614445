"""What the networks are asked to learn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import scipy

from hedgerow._types import Array
from hedgerow.tables._inputs import Inputs, Outline, Weights


class Loss(NamedTuple):
    """See cpp/networks/loss.hpp."""

    name: str
    power: float = 0.0

    def of(self, raw: Array, targets: Array) -> Array:
        """The loss of each row, up to a constant."""
        losses: Array
        if self.name == "softmax":
            raw = raw - raw.max(axis=1, keepdims=True)
            own = np.take_along_axis(raw, targets.astype(np.intp), axis=1)
            losses = np.log(np.exp(raw).sum(axis=1, keepdims=True)) - own
        elif self.name == "logistic":
            losses = np.log1p(np.exp(-np.abs(raw))) + np.maximum(raw, 0) - targets * raw
        elif self.name == "tweedie":
            raw, low, high = raw.clip(-25, 25), 1 - self.power, 2 - self.power
            rising = np.expm1(low * raw) / low if low else raw
            losses = np.exp(high * raw) / high - targets * rising
        else:
            losses = np.abs(raw - targets) if self.name == "absolute" else (raw - targets) ** 2 / 2
        total: Array = losses.sum(axis=1)
        return total

    def slopes(self, raw: Array, targets: Array) -> Array:
        """The gradient of `of`."""
        slopes: Array
        if self.name == "softmax":
            slopes = scipy.special.softmax(raw, axis=1) - (targets == np.arange(raw.shape[1]))
        elif self.name == "logistic":
            slopes = scipy.special.expit(raw) - targets
        elif self.name == "tweedie":
            slopes = np.exp((1 - self.power) * raw) * (np.exp(raw) - targets)
        else:
            slopes = np.sign(raw - targets) if self.name == "absolute" else raw - targets
        return slopes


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
        return float(np.average(self.loss.of(raw, self.targets[rows]), weights=self.weights[rows]))

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            inputs=self.inputs.take(rows),
            targets=self.targets[rows],
            weights=self.weights[rows],
            folds=self.folds[rows],
            groups=self.groups[rows],
        )
