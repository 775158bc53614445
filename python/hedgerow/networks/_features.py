"""Choosing the networks' features: curves, marks, and statistics of levels."""

import math

import numpy as np

from hedgerow._types import Array
from hedgerow.networks._crosses import Factor, are_like_codes, find_crosses, keys_of, levels_of
from hedgerow.networks._curves import Curve, Values, link
from hedgerow.networks._levels import Estimator
from hedgerow.networks._scores import Scores
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import Task

MOST_DIRECT = 8  # With more outputs there is no direct path, and so no monotone column.
_SAMPLE = 20_000
_DAY = 86400.0
# The days, steps and ramps of the day, the week and the year.
_CYCLES = ((1, 1440, 48), (7, 7, 7), (365, 366, 12))
_FEWEST_FOR_MARK, _FEWEST_LEVELS = 5, 12
_MOST_SCORE_CURVES, _COARSE_STEPS = 8, 4
_MOST_RAMPS = 2048  # of all numbers together, since each step updates them all


class Features:
    """The arrays of cpp/networks/features.hpp, and what training needs besides."""

    def __init__(
        self, task: Task, scores: Scores | None, settings: Settings, rng: np.random.Generator
    ) -> None:
        inputs, outline = task.inputs, task.outline
        self._task, self._scores, self._settings = task, scores, settings
        self._estimator = Estimator(task, rng)
        self._rows = len(task.folds)
        self._numbers = np.empty((self._rows, 0)) if inputs.numbers is None else inputs.numbers
        self._codes = np.empty((self._rows, 0), int) if inputs.codes is None else inputs.codes
        self._sample = np.sort(rng.permutation(self._rows)[:_SAMPLE])
        self._early: list[Curve] = []
        self._late: list[tuple[Curve, Array]] = []
        self._phases: list[tuple[int, int, int]] = []
        self._dates: dict[int, float] = {}
        self._keyed: list[tuple[Factor, Factor]] = []
        self._keys: list[Array] = []
        self._width: int = 1 + self._estimator.residuals.shape[1]
        self._statistics = [np.zeros((outline.codes, self._width), np.float32)]

        self._coarse: list[Factor] = []
        self._fine: list[Factor] = []

        # The order is that of a row's values, since each curve names its source by its place.
        waves = {first + k for first in outline.dates for k in range(7)}
        for j in outline.numbers:
            if j in outline.dates and j not in task.signs:
                self._add_date(j)
            elif j in outline.dates or j not in waves:
                self._add_number(j)
        numbers = list(self._fine)
        marked = [self._add_codes(column) for column in range(self._codes.shape[1])]
        for factor in numbers:
            if not self._add_keys(factor, factor):
                self._fine.remove(factor)
        for pair in find_crosses(task, self._fine, self._coarse, settings):
            self._add_keys(*pair)
        if scores is not None and len(scores.bias) <= _MOST_SCORE_CURVES:
            first = self._first_statistic(self._codes.shape[1] + len(self._keys))
            for k in range(len(scores.bias)):
                self._add_estimate(first + k, scores.by_row[:, :, k], is_fine=False)
        self._marked = [codes for codes in marked if len(codes)]
        self.curves = self._early + [curve for curve, _ in self._late]
        self.linkage = link(self.curves, list(map(len, self._marked)), settings.ramp_gain)

    def late(self, count: int = 1) -> Array:
        """For the first ``count`` networks. See Rows in cpp/networks/problem.hpp."""
        late = np.empty((count, self._rows, len(self._late)), np.float32)
        for i, (curve, values) in enumerate(self._late):
            late[:, :, i] = np.atleast_2d(values)[:count] - curve.knots[0]
        return late

    def arrays(self) -> dict[str, Array]:
        marks = np.full(len(self._statistics[0]), -1, np.int32)
        bases = self.linkage.groups[len(self.curves) :, 1]
        for base, codes in zip(bases, self._marked, strict=True):
            marks[codes] = base + 1 + np.arange(len(codes))
        ends = np.cumsum([len(keys) for keys in self._keys])
        scores = self._scores or Scores(*np.zeros((4, 0)))
        whole = {
            "counts": [self._numbers.shape[1], self._codes.shape[1], self._width, len(scores.bias)],
            "phases": self._phases,
            "dates": list(self._dates),
            "marks": marks,
            "keyed": [
                (a.source, b.source, end) for (a, b), end in zip(self._keyed, ends, strict=True)
            ],
            "curves": [(x.source, len(x.knots), x.base, x.is_fine, x.sign) for x in self.curves],
        }
        return {
            **{name: np.array(array, np.int32) for name, array in whole.items()},
            "last_dates": np.array(list(self._dates.values()), np.float64),
            "units": np.array([(a.unit, b.unit) for a, b in self._keyed], np.float64),
            "keys": np.concatenate([[], *self._keys]),
            "statistics": np.vstack(self._statistics),
            "knots": np.concatenate([[], *(curve.knots for curve in self.curves)]),
            **scores.arrays(),
        }

    def _add_number(self, j: int) -> None:
        settings, sign = self._settings, self._task.signs.get(j, 0)
        ramps = min(math.isqrt(self._rows) // 4, _MOST_RAMPS // len(self._task.outline.numbers))
        ramps = min(max(ramps, settings.fewest_ramps), settings.most_ramps)
        values = Values(self._numbers[self._sample, j])
        ramps = len(values) if len(values) <= settings.few_values else ramps
        self._early.append(values.curve(j, ramps)._replace(sign=sign))
        if sign:
            return
        is_whole = bool((values.values % 1 == 0).all())
        unit = max(values.bulk() / _COARSE_STEPS, 1.0 if is_whole else 1e-300)
        self._coarse.append(Factor(j, unit, self._numbers[:, j]))
        if ramps < len(values) < len(self._sample) / 4:
            step = 1.0 if is_whole else float(np.diff(values.values).min()) / 2
            factor = Factor(j, max(step, 1e-300), self._numbers[:, j])
            if are_like_codes(
                self._task, factor, self._early[-1].knots, self._estimator.adjusted[:, 0]
            ):
                self._fine.append(factor)

    def _add_date(self, j: int) -> None:
        sample, used = self._numbers[self._sample, j : j + 7], self._task.outline.numbers
        instants = Values(sample[:, 0])
        # The trend's bends are only added: later rows pair it with seasons as no row has yet.
        trend = instants.curve(j, self._settings.trend_ramps)
        self._early.append(instants.curve(j, 1))
        self._early.append(trend._replace(is_additive=len(self._task.prior) <= MOST_DIRECT))
        for k, (days, steps, ramps) in enumerate(_CYCLES, 1):
            waves = [wave for wave in (k, k + 3) if j + wave in used]
            # A cycle that has not come round yet cannot be told from the trend.
            if waves and np.ptp(instants.values) >= days * _DAY:
                turns = np.arctan2(sample[:, k], sample[:, k + 3]) / (2 * np.pi)
                phases = Values(np.floor(turns * steps + 1e-5) % steps)
                self._early.append(phases.curve(self._numbers.shape[1] + len(self._phases), ramps))
                self._phases.append((j + k, j + k + 3, steps))
                self._early += [Values(sample[:, wave]).curve(j + wave, 1) for wave in waves]
        # These recall what happened when, which helps to fill in the past and misleads later.
        self._dates[j] = np.fmax.reduce(self._numbers[:, j], initial=instants.values[-1])
        fine = instants.curve(j, self._settings.most_ramps)
        self._late.append((fine._replace(is_fine=True), self._numbers[:, j]))
        self._fine.append(Factor(j, _DAY, self._numbers[:, j]))

    def _add_codes(self, column: int) -> Array:
        """Returns the codes that get marks."""
        codes, table = self._codes[:, column], self._statistics[0]
        counts = np.bincount(codes + 1, minlength=len(table) + 1)[1:]
        seen = np.flatnonzero(counts)
        source = self._numbers.shape[1] + len(self._phases) + column
        factor = Factor(source, 1.0, np.where(codes < 0, np.nan, codes))
        (self._fine if len(seen) > _FEWEST_LEVELS else self._coarse).append(factor)
        if len(seen) > _FEWEST_LEVELS:
            levels = np.full(len(table) + 1, len(seen))
            levels[seen] = np.arange(len(seen))
            table[seen] = self._add_levels(column, levels[codes], len(seen))
        common = seen[np.argsort(-counts[seen], kind="stable")[: self._settings.marks]]
        marked: Array = common[counts[common] >= min(_FEWEST_FOR_MARK, self._rows // 20)]
        return marked

    def _add_keys(self, first: Factor, second: Factor) -> bool:
        """Returns whether the levels of the pair tell anything."""
        keys, levels = levels_of(keys_of(first, second))
        before, column = len(self._late), self._codes.shape[1] + len(self._keys)
        if len(keys) > _FEWEST_LEVELS:
            is_fine = first.source in self._dates or second.source in self._dates
            table = self._add_levels(
                column, levels, len(keys), is_fine=is_fine, adjusts=first is second
            )
            if len(self._late) > before:
                self._keyed.append((first, second))
                self._keys.append(keys)
                self._statistics.append(table)
        return len(self._late) > before

    def _first_statistic(self, column: int) -> int:
        before: int = self._numbers.shape[1] + len(self._phases) + self._codes.shape[1]
        return before + column * self._width

    def _add_levels(
        self, column: int, levels: Array, size: int, *, is_fine: bool = False, adjusts: bool = False
    ) -> Array:
        """Adds a curve for each useful statistic of a column, and returns them by level."""
        estimator = self._estimator
        targets = estimator.adjusted if adjusts else estimator.residuals
        count, means = estimator.count(levels, size), estimator.means(levels, size, targets)
        table = np.zeros((size, self._width), np.float32)
        table[:, 0] = count.by_level
        for k, statistic in enumerate([None if is_fine else count, *means]):
            if statistic is not None:
                table[:, k] = statistic.by_level
                source = self._first_statistic(column) + k
                self._add_estimate(source, statistic.by_row, is_fine=is_fine)
        return table

    def _add_estimate(self, source: int, by_row: Array, *, is_fine: bool) -> None:
        values = Values(by_row[0, self._sample[:: 1 + len(self._sample) // 5000]])
        curve = values.curve(source, self._settings.level_ramps)
        self._late.append((curve._replace(is_fine=is_fine), by_row.astype(np.float32)))
