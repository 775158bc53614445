"""Limits that keep a stated rate on rows like the held-out ones."""

import math
from typing import Any

import numpy as np
import scipy

from hedgerow._arguments import finite_number
from hedgerow._types import Array, Floats
from hedgerow._wording import counted

# The share of fits in which a limit on the error may fail.
_RISK = 0.1


def too_few(promise: str, needed: int, count: int, of: str = "") -> ValueError:
    return ValueError(
        f"{promise} takes at least {counted(needed, 'held-out row')}{of}, and the model has "
        f"{count:,}: ask for less, fit on more rows (a fifth are held out), or call calibrate "
        "with new ones"
    )


def conformal_limit(scores: Floats, coverage: object, of: str = "", *, tied: Any = None) -> Any:
    """The score that a new row's stays within that often. For a table, one for each column.

    Where most scores repeat others, the least shift in the model takes a whole kind of row past a
    limit at its score. The limit is then at least ``tied``.
    """
    rate = finite_number("coverage", coverage, positive=True, below=1)
    rank = max(1, math.ceil((len(scores) + 1) * rate - 1e-9))
    if rank > len(scores):
        needed = max(1, math.ceil(rate / (1 - rate) - 1e-9))
        raise too_few(f"a coverage of {rate:g}", needed, len(scores), of)
    limit = np.partition(scores, rank - 1, axis=0)[rank - 1]
    return limit if tied is None or 2 * len(np.unique(scores)) > len(scores) else max(limit, tied)


def novelty_limit(novelties: Floats, reject: float) -> float:
    """The novelty that this share of new rows exceeds, or the largest if the rows are too few."""
    if (len(novelties) + 1) * reject < 1 - 1e-9:
        return float(novelties.max(initial=0))
    return float(conformal_limit(novelties, 1 - reject))


def doubt_limit(doubts: Floats, is_wrong: Array, clusters: Array, max_error: object) -> float:
    """The most doubt up to which the error is within the rate, in nine fits of ten.

    A doubt is minus the log of the chance that an answer is right. Limits are tested in a fixed
    order by a binomial bound, as in Learn then Test (Angelopoulos et al., 2021). The first is the
    one that those chances make likeliest to pass, since a few sure rows can prove nothing.
    """
    rate = finite_number("max_error", max_error, positive=True, below=1)
    if len(doubts) < (needed := math.ceil(math.log(_RISK) / math.log1p(-rate))):
        raise too_few(f"an error limit of {rate:g}", needed, len(doubts))
    order = np.argsort(doubts, kind="stable")
    doubts, is_wrong = doubts[order], is_wrong[order]
    ends = np.flatnonzero(np.append(doubts[:-1] < doubts[1:], True))  # Equal doubts stay together.
    effect = _design_effect(is_wrong, clusters[order])

    def chance(errors: Floats) -> Floats:
        """Of so few errors among the rows up to each end, if their rate were at the limit."""
        wrong, rows = errors[ends] / effect, (ends + 1) / effect
        return np.asarray(
            scipy.special.betainc(np.maximum(rows - wrong, 1e-9), wrong + 1, 1 - rate)
        )

    first = int(chance(np.cumsum(-np.expm1(-doubts))).argmin())
    passed = int(np.append(chance(np.cumsum(is_wrong))[first:] > _RISK, True).argmax())
    if first + passed == len(ends):  # The same rows then vouch for any higher limit.
        return max(float(doubts[-1]), -math.log1p(-rate))
    return float(doubts[ends[first + passed - 1]]) if passed else -math.inf


def _design_effect(is_wrong: Array, clusters: Array) -> float:
    """How many rows count as one, because rows of one cluster tend to be wrong together."""
    deviations = is_wrong - is_wrong.mean()
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], deviations)
    return max(float(sums @ sums / max(deviations @ deviations, 1e-9)), 1.0)
