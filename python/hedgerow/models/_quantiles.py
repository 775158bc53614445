"""Quantiles of a number: its answer, plus the held-out errors scaled to the row."""

import numpy as np

from hedgerow._rates import conformal_limit
from hedgerow._types import Floats
from hedgerow.models._decisions import Decision
from hedgerow.models._query import Answers
from hedgerow.models._trees import Units

# With fewer held-out rows, the two tails share what they show.
_FEWEST_FOR_TAILS = 200
_PERIODS, _BEYOND = 3, 10
# The pull is toward powers with a sum of 1, so a few rows cannot move them far.
_PULL, _MOST_POWER = 1.0, 3.0
_OUTER = 0.9  # From this level outward, a quantile for later dates is a cautious bound.


def quantiles_of(found: Answers, levels: Floats, units: Units, *, is_symmetric: bool) -> Floats:
    """Of shape (rows, outputs, levels). Each errs away from the median, and none cross."""
    quantiles = np.empty((*found.values.shape, len(levels)))
    for decision, rows in found.parts:
        held, errors = decision.calibrator.held, decision.scores.of_truth
        scores = errors / _widths(decision, held.truth - errors, held.votes.spreads, units)
        has_tails = not is_symmetric and len(scores) >= _FEWEST_FOR_TAILS
        periods = [scores]
        if decision.calibrator.is_forward:
            # The time to come may be like the worst of that which was held out, and err either way.
            has_tails, periods = False, _periods(scores, levels)
        each = [[_limit(x, level, has_tails=has_tails) for level in levels] for x in periods]
        limits = np.where(levels[:, None] < 0.5, np.min(each, axis=0), np.max(each, axis=0)).T
        if decision.calibrator.is_forward and not is_symmetric:
            # Inner levels follow the skew of the errors, or the median would be the mean.
            for j in np.flatnonzero(np.abs(levels - 0.5) < _OUTER - 0.5 - 1e-9):
                bound = _limit(scores, _OUTER, has_tails=False)
                limits[:, j] = np.clip(_limit(scores, levels[j], has_tails=True), -bound, bound)
        widths = _widths(decision, found.values[rows], found.spreads[rows], units)
        quantiles[rows] = found.values[rows, :, None] + widths[:, :, None] * limits
    assert units.bounds is not None
    floors = np.where(units.bounds[0] >= 0, 0, -np.inf)[:, None]
    quantiles[np.abs(quantiles) <= 1e-12 * np.abs(found.values[:, :, None])] = 0
    quantiles = np.maximum(quantiles, floors)
    quantiles[found.corrected] = found.values[found.corrected, :, None]
    return quantiles


def _periods(scores: Floats, levels: Floats) -> list[Floats]:
    """As many as leave each some rows beyond the outermost level."""
    beyond = len(scores) * 2 * np.minimum(levels, 1 - levels).min()
    return np.array_split(scores, int(np.clip(beyond // _BEYOND, 1, _PERIODS)))


def _widths(decision: Decision, values: Floats, spreads: Floats, units: Units) -> Floats:
    """How far each row's examples disagree, but never 0."""
    if units.loss == "tweedie":
        # In proportion to the mean, so that all the zeros have one score.
        return np.asarray(np.maximum(values, 1e-9 * np.asarray(units.scale)))
    held, errors = decision.calibrator.held, decision.scores.of_truth
    floor = 0.5 * (held.votes.spreads.mean() if len(errors) else 1.0) + 1e-9
    if not decision.calibrator.blends or not len(errors):
        return np.asarray(spreads + floor)[:, None]

    def logs_of(values: Floats, spreads: Floats) -> Floats:
        """A count's error also grows with its mean, which a trend may take past all examples."""
        means = np.abs(values / np.asarray(units.scale)).mean(axis=1) + 0.05
        return np.log([spreads + floor, means][: 1 + (units.loss == "poisson")]).T

    # Beside networks, the errors may grow faster or slower than the vote's spread does.
    logs, own = logs_of(held.truth - errors, held.votes.spreads), logs_of(values, spreads)
    sizes, pull = np.abs(errors).mean(axis=1), _PULL * np.eye(logs.shape[1])
    x, y = logs - logs.mean(axis=0), np.log(sizes + 0.05 * sizes.mean() + 1e-300)
    powers = np.linalg.solve(x.T @ x + pull, x.T @ y + _PULL / len(pull)).clip(0, _MOST_POWER)
    within = own.clip(logs.min(axis=0), logs.max(axis=0)) - logs.mean(axis=0)
    return np.asarray(np.exp(own.mean(axis=1) + within @ (powers - 1 / len(pull))))[:, None]


def _limit(scores: Floats, level: float, *, has_tails: bool) -> Floats:
    side, coverage = np.sign(level - 0.5), abs(2 * level - 1)
    limit: Floats
    if has_tails and coverage < 1 - 2 / (len(scores) + 1):
        limit = (
            side * conformal_limit(side * scores, (1 + coverage) / 2)
            if side
            else np.median(scores, axis=0)
        )
    elif has_tails:
        conformal_limit(scores, coverage)  # Refuses a rate that so few rows cannot show.
        limit = side * np.abs(scores).max(axis=0)
    else:
        limit = (
            side * conformal_limit(np.abs(scores), coverage) if side else np.zeros(scores.shape[1])
        )
    return limit
