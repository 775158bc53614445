"""The choice of the networks' features, as cpp/networks/design.cpp makes it."""

import math
from collections import namedtuple

import numpy as np

from tests.reference.counting import split_mix
from tests.reference.levels import (
    Estimator,
    Factor,
    find_crosses,
    find_missed,
    is_like_codes,
    levels_of,
    single,
    steps_of,
)

DAY, ADDITIVE = 86400.0, 2
Curve = namedtuple(
    "Curve", "source knots line base has_ramps is_fine sign is_extended", defaults=[False]
)


class Distribution:
    def __init__(self, sample):
        present = sample[~np.isnan(sample)].clip(-1e300, 1e300)
        self.values, self.counts = np.unique(present if len(present) else [0.0], return_counts=True)
        self.shares = self.counts / self.counts.sum()
        self.bulk = self.quantile(0.95) - self.quantile(0.05)

    def quantile(self, level):
        return self.values[np.searchsorted(np.cumsum(self.counts), level * self.counts.sum())]

    def line(self):
        values, shares, median = self.values, self.shares, self.quantile(0.5)
        if len(values) <= 2:
            return 2.0 * np.arange(len(values))
        spread = shares @ np.abs(values - median)
        spread = min(spread, self.bulk) if self.bulk else spread / shares[values != median].sum()
        with np.errstate(over="ignore"):
            bent = np.arcsinh((values - median) / max(spread, 1e-300)).clip(-8, 8)
        return bent / max(np.sqrt(shares @ (bent - shares @ bent) ** 2), 0.3)

    def curve(self, source, ramps, is_fine=False, sign=0):
        line, places = self.line(), np.arange(len(self.values))
        if len(places) > ramps + 1:
            masses = np.cumsum(np.minimum(self.counts * ramps, self.counts.sum()))
            even = np.searchsorted(masses * ramps, np.arange(1, ramps) * masses[-1])
            steps = np.floor(line.clip(-8, 8))
            tails = [i + (steps[i + 1] > 0) for i in np.flatnonzero(np.diff(steps))]
            tails = [i for i in tails if abs(line[i]) > 1.5 or ramps < 6]
            places = np.unique([0, *even, *tails, places[-1]])
        knots, shares = self.values[places], self.shares[places]
        if len(knots) > 1:
            gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
            steps = 2.0 ** np.floor(np.log2(np.minimum(gaps[:-1], gaps[1:])) - 4).clip(-1000)
            rounded = (np.round(knots / steps) * steps).clip(-1e300, 1e300)
            knots = np.where(self.counts[places] == 1, rounded, knots)
        base = shares.argmax() if shares.max() > 0.1 else np.abs(line[places]).argmin()
        has_ramps = ramps > 1 and len(places) > 2
        return Curve(source, knots, line[places], base, has_ramps, is_fine, sign)


def extended(curve):
    """For another year, at half its mean slope."""
    knots, line = curve.knots, curve.line
    rise = 0.5 * np.ptp(line) / np.ptp(knots) * 365 * DAY
    knots, line = np.append(knots, knots[-1] + 365 * DAY), np.append(line, line[-1] + rise)
    return curve._replace(knots=knots, line=line, is_extended=True)


class Design:
    def __init__(self, task, scores, settings, seed):
        bits, rows, outline = split_mix(seed, 2**64 - 1), len(task.folds), task.outline
        self.task, self.settings, self.estimator = task, settings, Estimator(task, next(bits))
        self.numbers, self.codes = (
            np.empty((rows, 0)) if x is None else x for x in task.inputs[:2]
        )
        self.numbers, self.sample = self.numbers.astype(float), []
        for row in range(rows):
            if next(bits) % (rows - row) < 20_000 - len(self.sample):
                self.sample.append(row)
        self.early, self.late, self.phases, self.dates = [], [], [], {}
        self.keyed, self.keys, self.coarse, self.fine, self.scales = [], [], [], [], []
        self.width = 1 + self.estimator.residuals.shape[1]
        self.statistics = np.zeros((outline.codes, self.width))

        waves = {first + k for first in outline.dates for k in range(1, 7)}
        for j in outline.numbers:
            if j in outline.dates and j not in task.signs:
                self.add_date(j)
            elif j not in waves:
                self.add_number(j)
        numbers, self.fine = self.fine, []
        self.marked = [x for x in map(self.add_codes, range(self.codes.shape[1])) if len(x)]
        fine = [factor for factor in numbers if self.add_keys(factor, factor)] + self.fine
        target = self.estimator.residuals[:, 0]
        for pair in find_crosses(task, fine, self.coarse, target, settings.crosses):
            self.add_keys(*pair)
        misses = single(task.misses).ravel()
        for pair in (
            find_missed(task, self.scales, misses, settings.missed_crosses) if len(misses) else ()
        ):
            self.add_missed(*pair, misses)
        if scores is not None and len(scores.bias) <= 8:
            first = self.first_statistic(self.codes.shape[1] + len(self.keys))
            for k in range(len(scores.bias)):
                self.add_estimate(first + k, scores.by_row[:, :, k], False)
        self.curves = self.early + [curve for curve, _ in self.late]

    def sampled(self, j):
        return Distribution(self.numbers[self.sample, j])

    def add_number(self, j):
        task, settings, own = self.task, self.settings, self.sampled(j)
        ramps = min(math.isqrt(len(task.folds)) // 4, 2048 // len(task.outline.numbers))
        ramps = np.clip(ramps, settings.fewest_ramps, settings.most_ramps)
        ramps = len(own.values) if len(own.values) <= settings.few_values else ramps
        self.early.append(own.curve(j, ramps, sign=task.signs.get(j, 0)))
        if j in task.signs:
            return
        is_whole, cells = (own.values % 1 == 0).all(), self.numbers[:, j]
        units = [max(own.bulk / steps, 1.0 if is_whole else 1e-300) for steps in (4, 16, 64, 4096)]
        self.scales.append((len(own.values), [Factor(j, unit, cells) for unit in units]))
        self.coarse.append(Factor(j, units[0], cells))
        if ramps < len(own.values) < len(self.sample) / 4:
            exact = Factor(
                j, 1.0 if is_whole else max(np.diff(own.values).min() / 2, 1e-300), cells
            )
            if is_like_codes(task, exact, self.early[-1].knots, self.estimator.adjusted[:, 0]):
                self.fine.append(exact)

    def add_date(self, j):
        instants, sign = self.sampled(j), ADDITIVE * (len(self.task.prior) <= 8)
        trend = [instants.curve(j, 1), instants.curve(j, self.settings.trend_ramps, sign=sign)]
        if np.ptp(instants.values) >= 365 * DAY:
            if not self.codes.size and len(instants.values) > len(self.sample) / 2:
                trend[0] = trend[0]._replace(sign=sign)
            trend = map(extended, trend)
        self.early += trend
        for sine, (days, steps, ramps) in enumerate(
            [(1, 1440, 48), (7, 7, 7), (365, 366, 12)], j + 1
        ):
            waves = [wave for wave in (sine, sine + 3) if wave in self.task.outline.numbers]
            if waves and np.ptp(instants.values) >= days * DAY:
                turns = np.arctan2(*self.numbers[self.sample][:, [sine, sine + 3]].T) / math.tau
                phases = Distribution(np.floor(turns * steps + 1e-5) % steps)
                self.early.append(phases.curve(self.numbers.shape[1] + len(self.phases), ramps))
                self.phases.append((sine, sine + 3, steps))
                self.early += [self.sampled(wave).curve(wave, 1) for wave in waves]
        cells = self.numbers[:, j]
        self.dates[j] = np.nanmax(cells)
        fine = instants.curve(j, self.settings.most_ramps, is_fine=True)
        self.late.append((fine, np.tile(cells, (self.task.networks, 1))))
        self.fine.append(Factor(j, DAY, cells))
        self.scales.append((len(instants.values), [Factor(j, DAY / x, cells) for x in (1, 4, 8)]))

    def add_codes(self, column):
        """Returns the codes that get marks."""
        cells = np.where(self.codes[:, column] < 0, np.nan, self.codes[:, column])
        seen, levels = levels_of(cells)
        seen, counts = seen.astype(int), np.bincount(levels)[: len(seen)]
        factor = Factor(self.numbers.shape[1] + len(self.phases) + column, 1.0, cells)
        (self.fine if len(seen) > 12 else self.coarse).append(factor)
        self.scales.append((len(seen), [factor]))
        if len(seen) > 12:
            targets = self.estimator.residuals
            self.statistics[seen] = self.add_levels(column, levels, len(seen), targets, False)
        common = np.argsort(-counts, kind="stable")[: self.settings.marks]
        return seen[common[counts[common] >= min(5, len(cells) // 20)]]

    def add_keys(self, first, second):
        keys, levels = levels_of(steps_of(first) * 2**26 + steps_of(second))
        if len(keys) <= 12:
            return False
        before, column = len(self.late), self.codes.shape[1] + len(self.keys)
        targets = self.estimator.adjusted if first is second else self.estimator.residuals
        is_fine = first.source in self.dates or second.source in self.dates
        table = self.add_levels(column, levels, len(keys), targets, is_fine)
        if len(self.late) > before:
            self.keyed.append((first, second))
            self.keys.append(keys)
            self.statistics = np.vstack([self.statistics, table])
        return len(self.late) > before

    def add_missed(self, first, second, misses):
        keys, levels = levels_of(steps_of(first) * 2**26 + steps_of(second))
        if len(keys) > 12 and (means := self.estimator.mean(levels, len(keys), misses, 0)):
            source = self.first_statistic(self.codes.shape[1] + len(self.keys)) + 1
            self.add_estimate(
                source, means[1], bool({first.source, second.source} & set(self.dates)), 1
            )
            self.keyed.append((first, second))
            self.keys.append(keys)
            counts = self.estimator.count(levels, len(keys))[0]
            self.statistics = np.vstack([self.statistics, np.c_[counts, means[0]]])

    def first_statistic(self, column):
        return self.numbers.shape[1] + len(self.phases) + self.codes.shape[1] + column * self.width

    def add_levels(self, column, levels, size, targets, is_fine):
        table, means = (
            np.zeros((size, self.width)),
            [self.estimator.mean(levels, size, y) for y in targets.T],
        )
        for k, found in enumerate([self.estimator.count(levels, size), *means]):
            if found is not None:
                table[:, k] = found[0]
                if k or not is_fine:
                    self.add_estimate(self.first_statistic(column) + k, found[1], is_fine)
        return table

    def add_estimate(self, source, by_row, is_fine, sign=0):
        own = Distribution(single(by_row)[0, self.sample[:: 1 + len(self.sample) // 5000]])
        self.late.append((own.curve(source, self.settings.level_ramps, is_fine, sign), by_row))

    def linkage(self):
        """The groups, and the parent, gain and slope of each row of the table."""
        groups, rows = [], []
        for curve in self.curves:
            first, count = len(rows), len(curve.knots)
            gain = self.settings.ramp_gain / math.sqrt(count - 1) if curve.has_ramps else 0
            for k in range(count):
                side = np.sign(k - curve.base)
                is_past = curve.is_extended and k == count - 1
                rows.append(
                    (
                        first + k - side,
                        gain * side * (not is_past),
                        curve.line[k] - curve.line[k - side],
                    )
                )
            rows.append((first + curve.base, 1, 0))
            groups.append((len(rows), first + curve.base, curve.sign))
        for codes in self.marked:
            groups.append((len(rows) + len(codes) + 1, len(rows), 0))
            rows += [(len(rows), 1, 0)] * (len(codes) + 1)
        return groups, *np.transpose(rows)

    def arrays(self):
        marks = np.full(self.task.outline.codes, -1)
        for group, codes in zip(self.linkage()[0][len(self.curves) :], self.marked, strict=True):
            marks[codes] = group[1] + 1 + np.arange(len(codes))
        ends = np.cumsum([len(keys) for keys in self.keys])
        return {
            "phases": self.phases,
            "dates": list(self.dates),
            "last_dates": list(self.dates.values()),
            "marks": marks,
            "keyed": [(a.source, b.source, n) for (a, b), n in zip(self.keyed, ends, strict=True)],
            "units": [(a.unit, b.unit) for a, b in self.keyed],
            "keys": np.concatenate([[], *self.keys]),
            "statistics": self.statistics,
            "curves": [
                (x.source, len(x.knots), x.base, x.is_fine, x.sign * (x.sign != ADDITIVE))
                for x in self.curves
            ],
            "knots": np.concatenate([curve.knots for curve in self.curves]),
        }

    def late_values(self):
        """By network, row and curve."""
        return np.transpose([values - curve.knots[0] for curve, values in self.late], (1, 2, 0))
