"""What held-out rows showed: probabilities, stated rates by split conformal prediction, novelty."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse, special

from hedgerow._arguments import finite_number
from hedgerow._probabilities import ProbabilityMap
from hedgerow._types import Array, Floats
from hedgerow._wording import counted
from hedgerow.models._trees import Votes
from hedgerow.tables._state import require

_TAG_FLOOR = 0.002


def _too_few(promise: str, needed: int, count: int) -> ValueError:
    return ValueError(
        f"{promise} takes at least {counted(needed, 'held-out row')}, and the model has {count:,}: "
        "ask for less, fit on more rows (a fifth are held out), or call calibrate with new ones"
    )


def conformal_limit(scores: Floats, coverage: object) -> Any:
    """The score that a new row's stays within that often. For a table, one for each column."""
    rate = finite_number("coverage", coverage, positive=True, below=1)
    rank = max(1, math.ceil((len(scores) + 1) * rate - 1e-9))
    if rank > len(scores):
        raise _too_few(
            f"a coverage of {rate:g}", max(1, math.ceil(rate / (1 - rate) - 1e-9)), len(scores)
        )
    return np.partition(scores, rank - 1, axis=0)[rank - 1]


def doubt_limit(doubts: Floats, is_wrong: Array, max_error: object) -> float:
    """The most doubt at which the rows up to it, and one more wrong one, are within the rate."""
    rate = finite_number("max_error", max_error, positive=True, below=1)
    if (len(doubts) + 1) * rate < 1 - 1e-9:
        raise _too_few(f"an error limit of {rate:g}", math.ceil(1 / rate - 1 - 1e-9), len(doubts))
    order = np.argsort(doubts, kind="stable")
    doubts, errors = doubts[order], np.cumsum(is_wrong[order])
    is_within = errors + 1 <= rate * np.arange(2, len(doubts) + 2) + 1e-9
    is_within[:-1] &= doubts[:-1] < doubts[1:]  # A limit cannot part equal doubts.
    return float(doubts[is_within][-1]) if is_within.any() else -math.inf


def doubt(probabilities: Floats, distances: Floats) -> Floats:
    """Minus the log. Many rows get a unanimous vote, and distance orders those."""
    doubts: Floats = 1e-9 * distances - np.log(np.maximum(probabilities, 1e-300))
    return doubts


def novelty(votes: Votes) -> Floats:
    """The distance to the examples that answer, raised where they disagree about the class."""
    if isinstance(votes.means, np.ndarray):
        return votes.distances
    leading = np.maximum.reduceat(votes.means.data, votes.means.indptr[:-1])
    raised: Floats = votes.distances * (1 + 0.25 * (1 - leading))
    return raised


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The votes on rows that the trees had not learned, and those rows' targets."""

    votes: Votes
    truth: Array
    novelty_limit: float  # infinite if the rows are too few to set it

    @classmethod
    def of(cls, votes: Votes, truth: Array, novelties: Floats, reject: float) -> Self:
        if (len(truth) + 1) * reject < 1 - 1e-9:
            return cls(votes, truth, float(novelties.max()) if reject == 0 else math.inf)
        return cls(votes, truth, float(conformal_limit(novelties, 1 - reject)))

    def checked_novelty_limit(self) -> float:
        if self.novelty_limit == math.inf:
            raise _too_few("a limit on novelty", max(19, len(self.truth) + 1), len(self.truth))
        return self.novelty_limit

    def state(self) -> dict[str, Any]:
        means = self.votes.means
        if not isinstance(means, np.ndarray):
            means = [means.data, means.indices, means.indptr, means.shape[1]]
        return {
            **self.votes._asdict(),
            "means": means,
            "truth": self.truth,
            "limit": self.novelty_limit,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], classes: int, outputs: int) -> Self:
        means, truth = state["means"], state["truth"]
        if classes:
            require(0 < means[3] <= classes and truth.dtype == np.int32, "held-out classes")
            means = sparse.csr_array(tuple(means[:3]), shape=(len(truth), means[3]))
            means.check_format(full_check=True)
            require(
                truth.ndim == 1 and np.all((truth >= -1) & (truth < classes)), "held-out classes"
            )
            require(np.all((means.data > 0) & (means.data < 2)), "held-out votes")
        else:
            require(means.shape == truth.shape == (len(truth), outputs), "held-out votes")
            require(np.isfinite(means).all() and np.isfinite(truth).all(), "held-out votes")
        votes = Votes(means, state["spreads"], state["distances"])
        require(all(x.shape == (len(truth),) and np.isfinite(x).all() for x in votes[1:]), "votes")
        return cls(votes, truth, float(state["limit"]))


@dataclass(frozen=True, eq=False)
class TagMap:
    """For each tag, a line from the log odds of its vote to those of its probability."""

    slopes: Floats
    intercepts: Floats

    @staticmethod
    def _log_odds(fractions: Floats) -> Floats:
        odds: Floats = np.log(
            (fractions + _TAG_FLOOR) / (1 - np.minimum(fractions, 1) + _TAG_FLOOR)
        )
        return odds

    @classmethod
    def fit(cls, fractions: Floats, truth: Array, weights: Array) -> Self:
        """Newton's method for all tags at once, with a prior that leaves the votes as they are."""
        x = np.stack([cls._log_odds(fractions), np.ones_like(fractions)], axis=-1)
        prior, precision = np.array([1.0, 0.0]), np.array([4.0, 2.0])
        lines = np.tile(prior, (truth.shape[1], 1))
        for _ in range(20):
            p = special.expit(np.einsum("rtk,tk->rt", x, lines))
            slope = np.einsum("rt,rtk->tk", weights[:, None] * (p - truth), x)
            bend = np.einsum("rtk,rtl->tkl", (weights[:, None] * p * (1 - p))[..., None] * x, x)
            slope += precision * (lines - prior)
            step = np.linalg.solve(bend + np.diag(precision), slope[..., None])[..., 0]
            lines -= step / np.maximum(1, 2 * np.abs(step).max(axis=1, keepdims=True))
        return cls(lines[:, 0].clip(0.1, 4), lines[:, 1].clip(-10, 10))

    def apply(self, fractions: Floats) -> Floats:
        probabilities: Floats = special.expit(
            self._log_odds(fractions) * self.slopes + self.intercepts
        )
        return probabilities

    def state(self) -> dict[str, Any]:
        return {"slopes": self.slopes, "intercepts": self.intercepts}

    @classmethod
    def from_state(cls, state: dict[str, Any], tags: int) -> Self:
        lines = np.array([state["slopes"], state["intercepts"]], np.float64)
        require(lines.shape == (2, tags) and np.all(np.abs(lines) <= 10), "map of tags")
        return cls(*lines)


Map: TypeAlias = ProbabilityMap | TagMap | None


def fit_map(held: HeldOut, weights: Array, *, are_tags: bool) -> Map:
    if are_tags:
        return TagMap.fit(held.votes.means, held.truth, weights)
    if held.truth.ndim > 1:
        return None
    is_known = np.flatnonzero(held.truth >= 0)
    return ProbabilityMap.fit(held.votes.means[is_known], held.truth[is_known], weights[is_known])


def half_widths(held: HeldOut, spreads: Floats, coverage: object) -> Floats:
    """For each row and output: in proportion to how far its examples disagree, and never 0."""
    least = 0.5 * held.votes.spreads.mean() + 1e-9 if len(held.truth) else 1.0
    scores = np.abs(held.votes.means - held.truth) / (held.votes.spreads + least)[:, None]
    widths: Floats = (spreads + least)[:, None] * conformal_limit(scores, coverage)
    return widths
