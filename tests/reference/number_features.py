"""The features of one column of numbers, in float64 and from their definition."""

import math
from itertools import pairwise

import numpy as np


def features(sample, later, enough, ramps=6):
    """Those of ``later``, uncentered: the linear one, the ramps, and the mark for missing."""
    values = sorted(x for x in sample if not math.isnan(x))

    def quantile(share):
        return values[int((len(values) - 1) * share + 1e-9)]

    center = quantile(0.5)
    distances = [abs(x - center) for x in values if x != center]
    is_flag = len(set(values)) <= 2 or len(distances) < max(0.02 * len(values), enough)
    spread = sum(distances) / len(distances if is_flag else values)
    if not is_flag and quantile(0.95) > quantile(0.05):
        spread = min(spread, quantile(0.95) - quantile(0.05))

    def bent(x):
        return 0.0 if math.isnan(x) else math.asinh((x - center) / spread)

    scale = 2 / math.asinh(1) if is_flag else 1 / np.std(np.clip([*map(bent, sample)], -8, 8))
    points = [bent(quantile(k / ramps)) for k in range(ramps + 1)]
    edges = points[:1]
    for last, edge in pairwise(points):
        if edge - last > max(1e-3 * abs(edge), 1e-4):
            edges.append(edge)
    pieces = [] if is_flag or len(edges) < 3 else list(pairwise(edges))
    return np.array(
        [
            [
                bent(x) * scale,
                *(min(max((bent(x) - low) / (high - low), 0), 1) for low, high in pieces),
                2 * math.isnan(x),
            ]
            for x in later
        ]
    )


def linear(value, kind, center, scale, fill):
    """One feature of `Linear`: the value, a mark, a cosine or a sine."""
    if math.isnan(value):
        return fill
    angle = 2 * math.pi * (value % scale) / scale
    return [(value - center) / scale, 0, math.cos(angle), math.sin(angle)][kind]
