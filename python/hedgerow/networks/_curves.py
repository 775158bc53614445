"""Curves: where a value's knots lie, and how its rows of the first layer's table are linked."""

from typing import NamedTuple

import numpy as np

from hedgerow._types import Array

_HUGE = 1e300
_WILD = 8.0  # 1,500 spreads out. A stand-in such as 1e30 must not set the scale of the rest.


class Curve(NamedTuple):
    source: int  # among a row's values
    knots: Array
    line: Array  # the standardized value at each knot
    base: int  # the commonest knot or the middle one, which costs nothing to look up
    has_ramps: bool
    is_fine: bool = False
    sign: int = 0
    is_additive: bool = False  # as one with a sign is too: it reaches the outputs only directly


class Values:
    """The distinct values in a sample of one column, with their counts."""

    def __init__(self, sample: Array) -> None:
        present = sample[~np.isnan(sample)].astype(np.float64).clip(-_HUGE, _HUGE)
        self.values, self.counts = np.unique(
            present if len(present) else np.zeros(1), return_counts=True
        )
        self.shares = self.counts / self.counts.sum()

    def __len__(self) -> int:
        return len(self.values)

    def bulk(self) -> float:
        """The range of all but the lowest and the highest twentieth."""
        low, high = self.values[np.searchsorted(np.cumsum(self.shares), [0.05, 0.95])]
        return float(high - low)

    def curve(self, source: int, ramps: int) -> Curve:
        """With up to about so many ramps, and more where the values thin out into a tail."""
        line = self._standardized()
        places = np.arange(len(self))
        if len(self) > ramps + 1:
            # A value that many rows share needs one knot, and leaves the others to the rest.
            masses = np.cumsum(np.minimum(self.shares, 1 / max(ramps, 1)))
            even = np.searchsorted(masses, np.linspace(0, 1, ramps + 1)[1:-1] * masses[-1])
            steps = np.floor(line.clip(-_WILD, _WILD))
            tails = np.flatnonzero(np.diff(steps)) + (steps[1:] > 0)[np.diff(steps) != 0]
            tails = tails[(np.abs(line[tails]) > 1.5) | (ramps < 6)]
            places = np.unique(np.r_[0, even, tails, len(self) - 1])
        shares = self.shares[places]
        base = shares.argmax() if shares.max() > 0.1 else np.abs(line[places]).argmin()
        has_ramps = ramps > 1 and len(places) > 2
        return Curve(source, self._knots(places), line[places], int(base), has_ramps)

    def _knots(self, places: Array) -> Array:
        """A value that only one row has is rounded, so that no copy of a model gives it away."""
        knots = self.values[places]
        if len(knots) < 2:
            return knots
        gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
        steps = 2.0 ** np.floor(np.log2(np.minimum(gaps[:-1], gaps[1:])) - 4).clip(-1000)
        rounded = np.where(self.counts[places] == 1, np.round(knots / steps) * steps, knots)
        return rounded.clip(-_HUGE, _HUGE)

    def _standardized(self) -> Array:
        values, shares = self.values, self.shares
        if len(values) <= 2:
            return 2.0 * np.arange(len(values))
        median, bulk = values[np.searchsorted(np.cumsum(shares), 0.5)], self.bulk()
        spread = shares @ np.abs(values - median)
        spread = min(spread, bulk) if bulk else spread / shares[values != median].sum()
        with np.errstate(over="ignore"):
            bent = np.arcsinh((values - median) / max(spread, 1 / _HUGE)).clip(-_WILD, _WILD)
        deviation = np.sqrt(shares @ (bent - shares @ bent) ** 2)
        # Standardizing a column that is nearly always the same would blow up every small change.
        line: Array = bent / max(deviation, 0.3)
        return line


class Linkage(NamedTuple):
    """See cpp/networks/optimizer.hpp."""

    groups: Array
    parents: Array
    gains: Array
    slopes: Array


def link(curves: list[Curve], marks: list[int], ramp_gain: float) -> Linkage:
    """The rows of the curves, and then of each column of so many marks, after its base."""
    groups, parents, gains, slopes, first = [], [], [], [], 0
    for curve in curves:
        count = len(curve.knots)
        outward = np.sign(np.arange(count) - curve.base)
        above = np.arange(count) - outward
        gain = ramp_gain / np.sqrt(count - 1) if curve.has_ramps else 0.0
        parents += [first + above, [first + curve.base]]
        gains += [gain * outward, [1.0]]
        slopes += [curve.line - curve.line[above], [0.0]]
        groups.append((first + count + 1, first + curve.base, curve.sign or 2 * curve.is_additive))
        first += count + 1
    for count in marks:
        parents.append(np.full(count + 1, first))
        gains.append(np.ones(count + 1))
        slopes.append(np.zeros(count + 1))
        groups.append((first + count + 1, first, 0))
        first += count + 1
    return Linkage(
        np.array(groups, np.int32).reshape(-1, 3),
        np.concatenate([[], *parents]).astype(np.int32),
        np.concatenate([[], *gains]).astype(np.float32),
        np.concatenate([[], *slopes]).astype(np.float32),
    )
