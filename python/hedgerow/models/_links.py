"""What the networks' raw outputs mean for each kind of target, and how they meet the vote's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from hedgerow._types import Array, Floats
from hedgerow.networks._task import Loss

_TINY = 1e-300


class Terms(NamedTuple):
    """A blend is ``base + a * networks + b * vote``, on a scale where that makes sense."""

    base: Floats
    networks: Floats
    vote: Floats


@dataclass(frozen=True, eq=False)
class Link:
    """Several tags: each output is a logit.

    In all links, ``columns`` has the column of the values for each class number, or -1.
    """

    loss: Loss
    prior: Floats  # the best constant raw outputs

    def state(self) -> dict[str, Array]:
        return {"prior": self.prior}

    def vote_share(self, networks: float, vote: float) -> float:
        return vote / max(networks + vote, 1e-9)

    def shifted(self, networks: float, vote: float, share: float) -> tuple[float, float]:
        """The weights after this share of the vote's has gone to the networks."""
        return networks + share * vote, (1 - share) * vote

    def targets(self, kept: Array) -> Array:
        """As the networks take them."""
        return kept.astype(np.float32)

    def terms(self, values: Floats, raw: Array, columns: Array) -> Terms:
        """``values`` are the vote's, calibrated."""
        logits = scipy.special.logit(values.clip(1e-12, 1 - 1e-12))
        return Terms(self.prior, raw - self.prior, logits - self.prior)

    def problem(self, terms: Terms, truth: Array, columns: Array) -> tuple[Loss, Array, Floats]:
        """How a blend of held-out rows is judged: a loss, its targets, and a factor on each row."""
        return self.loss, truth, np.ones(len(truth))


@dataclass(frozen=True, eq=False)
class ClassLink(Link):
    """Logits of the classes that had rows. Two classes have one logit, that of the second.

    A class that came later keeps the probability that the vote gives it.
    """

    classes: Array  # by number, rising
    log_shares: Floats

    def state(self) -> dict[str, Array]:
        return {"classes": self.classes, "log_shares": self.log_shares}

    def targets(self, kept: Array) -> Array:
        return np.searchsorted(self.classes, kept)[:, None].astype(np.float32)

    def terms(self, values: Floats, raw: Array, columns: Array) -> Terms:
        prior, moves, own = self.log_shares, raw - self.prior, columns[self.classes]
        if len(own) == 2:
            moves = np.hstack([np.zeros_like(moves), moves])
        if not (is_kept := own >= 0).all():
            prior, moves, own = prior[is_kept], moves[:, is_kept], own[is_kept]
        return Terms(prior, moves, np.log(np.maximum(values[:, own], _TINY)) - prior)

    def problem(self, terms: Terms, truth: Array, columns: Array) -> tuple[Loss, Array, Floats]:
        kept = self.classes[columns[self.classes] >= 0]
        is_known = np.isin(truth, kept)
        return (
            Loss("softmax"),
            (np.searchsorted(kept, truth) * is_known)[:, None],
            is_known.astype(np.float64),
        )


@dataclass(frozen=True, eq=False)
class NumberLink(Link):
    """A number is ``center + scale * raw``, or for Tweedie's loss ``scale * exp(raw)``.

    The blend is a weighted mean, and within the ``bounds``.
    """

    center: Floats
    scale: Floats
    bounds: Floats

    def estimates(self, raw: Array) -> Floats:
        """The networks' own answers."""
        own = np.exp(raw.clip(-25, 25), dtype=np.float64) if self.loss.name == "tweedie" else raw
        return np.asarray(self.center + self.scale * own)

    def vote_share(self, networks: float, vote: float) -> float:
        return 1 - networks

    def shifted(self, networks: float, vote: float, share: float) -> tuple[float, float]:
        return networks + share * (1 - networks), vote

    def targets(self, kept: Array) -> Array:
        return np.asarray((kept - self.center) / self.scale, np.float32)

    def terms(self, values: Floats, raw: Array, columns: Array) -> Terms:
        vote = (values - self.center) / self.scale
        return Terms(vote, (self.estimates(raw) - values) / self.scale, np.zeros(1))

    def problem(self, terms: Terms, truth: Array, columns: Array) -> tuple[Loss, Array, Floats]:
        targets, estimates = self.targets(truth.clip(*self.bounds)), terms.base + terms.networks
        errors = targets - estimates
        if self.loss.name == "absolute":
            return self.loss, targets, np.full(len(truth), 1 / (np.abs(errors).mean() + 1e-12))
        factors = np.ones(len(truth))
        if self.loss.name == "tweedie":
            factors /= (estimates.mean(axis=1) + 0.05) ** self.loss.power
        # Scaled as a likelihood would be, however heavy the errors' tails are.
        slopes, bends = (
            factors[:, None] * errors * terms.networks,
            factors[:, None] * terms.networks**2,
        )
        return Loss("squared"), targets, factors * bends.sum() / ((slopes**2).sum() + 1e-30)
