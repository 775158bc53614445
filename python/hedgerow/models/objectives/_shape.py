"""What the shape of a numeric target calls for: bounds on wild values, and a loss."""

import numpy as np

from hedgerow._types import Floats

# Each loss as the networks know it, with its power.
LOSSES = {
    "squared_error": ("squared", 0.0),
    "absolute_error": ("absolute", 0.0),
    "poisson": ("tweedie", 1.0),
    "tweedie": ("tweedie", 1.5),
}
_TAIL, _FEWEST_IN_TAIL = 20, 10
# In a tail whose logs fall by steps of s on average, a step of 12 s has a chance of e^-12.
_LEAST_GAP, _UNLIKELY = np.log(10), 12
_VAST_GAP = np.log(1000)  # Past this, values are wild in a small table too, or if they are several.
_FAR = 1e5  # in standard deviations: beyond this, the trees' floats lose the other targets


def bounds_of(values: Floats) -> tuple[float, float]:
    """The range outside which a value is wild. One that is never negative ends at 0.

    A heavy tail thins out by degrees. A typo stands alone, or with a few others, past a wide gap.
    """
    median = float(np.median(values))
    deviations = np.abs(values - median)
    lone = 2 + len(values) // 1000
    several = lone + min(len(values) // 100, 100)  # as a code for unknown, such as 999999, may be
    top = np.sort(deviations[deviations > 0])[::-1][: several + _TAIL + 1]
    reach = _FAR * max(float(values.std()), 1e-15 * abs(median), 1e-150)
    logs = np.log(top)
    for wild in reversed(range(min(several + 1, len(top) - _FEWEST_IN_TAIL))):
        tail = logs[wild : wild + _TAIL + 1]
        gap = max(_LEAST_GAP, _UNLIKELY * float(np.mean(tail[:-1] - tail[-1])))
        if not wild:
            reach = min(reach, top[0] * np.exp(min(gap, 20)))
        elif logs[wild - 1] - logs[wild] > (min if wild <= lone else max)(gap, _VAST_GAP):
            reach = 1.5 * top[wild]
            break
    is_signed = (values[deviations <= reach] < 0).any()
    return median - reach if is_signed else max(median - reach, 0), median + reach


def capped(amounts: Floats, weights: Floats) -> Floats:
    """With the largest few capped, and their excess spread over all, as insurers do.

    One huge claim says little about the rows that are like it, but still counts in the mean.
    """
    places = np.sqrt(np.count_nonzero(amounts, axis=0)).astype(int) // 2
    kept = np.minimum(amounts, np.sort(amounts, axis=0)[-1 - places, np.arange(len(places))])
    return np.asarray(kept * (weights @ amounts) / np.maximum(weights @ kept, 1e-300))


def check_signs(targets: Floats, loss: object) -> None:
    if loss in ("poisson", "tweedie") and len(negative := np.argwhere(targets < 0)):
        value, row = targets[tuple(negative[0])], negative[0, 0]
        raise ValueError(f"loss={loss!r} takes no negative target, got {value:g} in row {row}")


def suited_loss(targets: Floats) -> str:
    """One that estimates the mean. A log link suits targets whose noise grows with it."""
    if targets.min() < 0 or not targets.any(axis=0).all():
        return "squared_error"
    if np.mean(targets == 0) > 0.5 and targets.max() > 1 and (targets % 1).any():
        return "tweedie"
    deviations = targets - targets.mean(axis=0)
    skew = np.mean((deviations / (np.sqrt(np.mean(deviations**2, axis=0)) + 1e-150)) ** 3)
    return "poisson" if skew > 1 else "squared_error"
