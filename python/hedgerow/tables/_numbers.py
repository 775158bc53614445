"""Numbers to features: a standardized asinh, ramps between quantiles, and a mark if missing."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Annotated, Any

import numpy as np

from hedgerow._records import require
from hedgerow._types import Array
from hedgerow.tables._inputs import KNOTS, Role

_HUGE = 1e300
_WILD = 8.0  # 1,500 spreads out. A stand-in such as 1e30 must not set the scale of the rest.
_MAX_FEATURES = 2048
_TWO_APART = 2 / np.arcsinh(1)


def enough_rows(count: int) -> int:
    """How many of ``count`` rows a category, or a gap, needs to get a feature."""
    return 1 if count < 10 else min(max(count // 20, 2), 5)


def _squashed(values: Array, centers: Array, spreads: Array) -> Array:
    with np.errstate(over="ignore"):
        t: Array = (values - centers) / spreads
    t[np.isnan(t)] = 0
    np.arcsinh(t.clip(-_HUGE, _HUGE, out=t), out=t)
    return t.astype(np.float32)


@dataclass(eq=False)
class Numbers:
    """The features of all numbers at once: the linear ones, then the ramps, then the marks."""

    sources: Annotated[Array, "i4 p"]
    centers: Annotated[Array, "f8 p"]
    spreads: Annotated[Array, "f8 p", "(0, inf)"]
    scales: Annotated[Array, "f4 p"]  # 0 where only the mark is left.
    edges: Annotated[Array, f"f4 p {KNOTS}"]
    ramps: Annotated[Array, "i4 p", f"[0, {KNOTS})"]  # How many lie between each row of edges.
    marked: Annotated[Array, "b p"]
    means: Annotated[Array, "f4 features"]

    def check_saved(self) -> None:
        _, _, low, high = self._ramps
        require((high > low).all(), "ramps")
        require(len(self.means) == len(self.listed()), "count of features")

    @cached_property
    def _ramps(self) -> tuple[Array, ...]:
        """For each ramp, its number, its place among that number's ramps, and its two edges."""
        owners, steps = np.nonzero(np.arange(KNOTS - 1) < self.ramps[:, None])
        return owners, steps, self.edges[owners, steps], self.edges[owners, steps + 1]

    def listed(self) -> list[tuple[int, Role, str]]:
        """Each feature's source, its role, and the end of its name."""
        sources, (owners, steps, _, _) = self.sources, self._ramps
        ramps = zip(sources[owners].tolist(), steps.tolist(), strict=True)
        return [
            *[(j, Role.LINEAR, "") for j in sources[self.scales != 0].tolist()],
            *[(j, Role.RAMP, f" ramp {step + 1}") for j, step in ramps],
            *[(j, Role.MISSING, " missing") for j in sources[self.marked].tolist()],
        ]

    def features(self, numbers: Array) -> Array:
        values = numbers[:, self.sources]
        t = _squashed(values, self.centers, self.spreads)
        owners, _, low, high = self._ramps
        ramps = t[:, owners]
        ramps -= low
        ramps /= high - low
        linear = self.scales != 0
        marks = np.isnan(values[:, self.marked]) * np.float32(2)
        parts = [t[:, linear] * self.scales[linear], ramps.clip(0, 1, out=ramps), marks]
        features = np.concatenate(parts, axis=1)
        features -= self.means
        return features

    def fold(self, W: Array) -> tuple[Array, ...]:
        """The fields of `Weights`, from ``bias`` to ``missing``."""
        count, linear = len(self.sources), self.scales != 0
        owners, steps, *edges = self._ramps
        of_linear, of_ramps, of_marks = np.split(W, np.cumsum([linear.sum(), len(owners)]))
        low, high = np.array(edges, float)[:, :, None]
        slopes, finished = np.zeros((2, count, KNOTS + 1, W.shape[1]))
        slopes[owners, steps + 1] = of_ramps / (high - low)
        finished[owners, steps + 2] = of_ramps
        intercepts = finished.cumsum(axis=1)
        intercepts[owners, steps + 1] -= low * slopes[owners, steps + 1]
        slopes[linear] += (self.scales[linear, None] * of_linear)[:, None]

        used = np.arange(KNOTS) < (self.ramps + (self.ramps > 0))[:, None]
        knots = np.where(used, self.edges, np.float32(np.inf))
        at_center = intercepts[np.arange(count), (knots <= 0).sum(axis=1)]
        missing = np.zeros((count, W.shape[1]), np.float32)
        missing[self.marked] = 2 * of_marks
        bias = at_center.sum(axis=0) - self.means @ W
        lines = (x.astype(np.float32) for x in (intercepts - at_center[:, None], slopes))
        squashing = (x.copy() for x in (self.sources, self.centers, self.spreads))
        return bias, *squashing, knots, *lines, missing


class Summary:
    """What a sample says of each column of numbers."""

    def __init__(self, sample: Array) -> None:
        self.rows, self._is_single = len(sample), sample.dtype == np.float32
        self.sorted = np.array(sample.T, np.float64, order="C")
        self.sorted.sort(axis=1)
        np.clip(self.sorted, -_HUGE, _HUGE, out=self.sorted)
        self.present = self.rows - np.isnan(self.sorted).sum(axis=1)
        self.low, self.median, self.high = self.quantiles([0, 0.5, 1]).T
        self.range = self.high - self.low
        self.distinct = 1 + (self.sorted[:, 1:] > self.sorted[:, :-1]).sum(axis=1)
        self.whole = ~(self.sorted > np.floor(self.sorted)).any(axis=1)
        deviations = np.fmax(np.abs(self.sorted - self.median[:, None]), 0)
        self.apart = np.count_nonzero(deviations, axis=1)  # Rows that are not at the median.
        self.deviation = deviations.sum(axis=1) / np.maximum(self.present, 1)

    def quantiles(self, shares: Any) -> Array:
        """Values that occur, not averages of them. They are 0 for a column without values."""
        places = np.maximum(self.present - 1, 0)[:, None] * np.asarray(shares) + 1e-9
        found = self.sorted[np.arange(len(places))[:, None], places.astype(np.intp)]
        return np.where(np.isnan(found), 0, found)

    def flat(self, is_single: Array) -> Array:
        """Which columns vary by no more than rounding, or by a trace in a few rows."""
        few = self.apart < enough_rows(self.rows)
        rare = few | (self.apart < 0.01 * self.present)
        lively = self.range[~rare & (self.range > 0)]
        usual = median(lively.tolist() or [1.0])
        trace = 1e-4 * np.where(few, usual, min(usual, 1.0))
        epsilons = np.where(is_single | self._is_single, 2.0**-23, 2.0**-52)
        rounding = 4 * epsilons * np.abs(self.median) + 1 / _HUGE
        slight = (self.range <= rounding) | (rare & (self.range < trace))
        flat: Array = (self.range == 0) | (slight & ~self.whole)
        return flat


def fit_numbers(summary: Summary, varying: Array, marked: Array, has_ramps: bool) -> Numbers:
    """Features for the ``varying`` columns, and marks for the ``marked`` ones."""
    sources = np.flatnonzero(varying | marked)
    centers, present, apart = summary.median, summary.present, summary.apart
    # Standardizing a column that is nearly always the same would blow up every small change.
    is_flag = (summary.distinct <= 2) | (
        apart < np.maximum(0.02 * present, enough_rows(summary.rows))
    )
    bulk = np.diff(summary.quantiles([0.05, 0.95]))[:, 0]
    spreads = np.where(bulk > 0, np.minimum(summary.deviation, bulk), summary.deviation)
    spreads = np.where(is_flag, summary.deviation * (present / np.maximum(apart, 1)), spreads)
    spreads = np.where(varying, np.maximum(spreads, 1 / _HUGE), 1.0)

    bending = varying & ~is_flag & has_ramps
    room = (_MAX_FEATURES - varying.sum() - marked.sum()) // max(bending.sum(), 1)
    most = min(max(int(room), 1), KNOTS - 1)
    edges = _squashed(summary.quantiles(np.linspace(0, 1, most + 1)).T, centers, spreads).T
    # An edge too close to the last would make a ramp too steep for float32.
    is_new = np.ones(edges.shape, bool)
    is_new[:, 1:] = np.diff(edges) > np.maximum(1e-3 * np.abs(edges[:, 1:]), 1e-6)
    counts = is_new.sum(axis=1)
    packed = np.zeros((len(edges), KNOTS), np.float32)
    packed[np.arange(KNOTS) < counts[:, None]] = edges[is_new]
    ramps = np.where(bending & (counts > 2), counts - 1, 0)

    centers, spreads = centers[sources], spreads[sources]
    t = _squashed(summary.sorted[sources].T, centers, spreads).T
    scales = np.where(
        is_flag[sources], _TWO_APART, 1 / np.maximum(t.clip(-_WILD, _WILD).std(axis=1), 1e-6)
    )
    numbers = Numbers(
        sources.astype(np.int32),
        centers,
        spreads,
        (scales * varying[sources]).astype(np.float32),
        packed[sources],
        ramps[sources].astype(np.int32),
        marked[sources],
        np.zeros(0, np.float32),
    )
    owners, _, low, high = numbers._ramps
    means = [
        (t.mean(axis=1) * numbers.scales)[varying[sources]],
        (np.clip(t[owners], low[:, None], high[:, None]).mean(axis=1, dtype=float) - low)
        / (high - low),
        2 - 2 * present[marked] / summary.rows,
    ]
    numbers.means = np.concatenate(means).astype(np.float32)
    return numbers
