"""Endless labeled streams whose rule drifts, and the sliding-window kNN that they are tried on.

A stream is a function of a random generator and the rows' times, measured in periods of the drift.
"""

import numpy as np


def _centers(count, columns, seed):
    return np.random.default_rng(seed).normal(size=(count, columns))


def orbiting_clusters(rng, time, columns=16, spread=0.6):
    """Forty overlapping clusters of ten classes, each on its own orbit."""
    cluster = rng.integers(40, size=len(time))
    angle = 2 * np.pi * time[:, None]
    X = np.cos(angle) * _centers(40, columns, 1)[cluster]
    X += np.sin(angle) * _centers(40, columns, 2)[cluster]
    return X + spread * np.sqrt(columns / 8) * rng.normal(size=X.shape), cluster % 10


def marching_clusters(rng, time):
    """Ten clusters that move in a line, and never come back."""
    y = rng.integers(10, size=len(time))
    X = _centers(10, 8, 1)[y] + 0.6 * rng.normal(size=(len(time), 8))
    return X + 5 * time[:, None], y


def turning_plane(rng, time):
    """Two classes, either side of a plane that turns in eight dimensions."""
    X = rng.uniform(-1, 1, size=(len(time), 8))
    angle = 2 * np.pi * time
    side = np.cos(angle) * X[:, :4].sum(axis=1) + np.sin(angle) * X[:, 4:].sum(axis=1)
    return X, (side > 0).astype(np.int64)


def turning_checkers(rng, time):
    """A checkerboard of four squares a side that makes a quarter turn in each period."""
    X = rng.uniform(-2, 2, size=(len(time), 2))
    turned = (X[:, 0] + 1j * X[:, 1]) * np.exp(0.5j * np.pi * time)
    return X, (np.floor(turned.real) + np.floor(turned.imag)).astype(np.int64) % 2


def swapping_labels(rng, time):
    """Clusters that stand still, and trade labels ten times in each period."""
    X, y = orbiting_clusters(rng, np.zeros_like(time))
    return X, (y + (10 * time).astype(np.int64)) % 10


def noisy_clusters(rng, time):
    """The orbiting clusters, with a random label on one row in ten."""
    X, y = orbiting_clusters(rng, time)
    return X, np.where(rng.random(len(y)) < 0.1, rng.integers(10, size=len(y)), y)


STREAMS = [
    orbiting_clusters,
    marching_clusters,
    turning_plane,
    turning_checkers,
    swapping_labels,
    noisy_clusters,
]


def draw(stream, rng, first, count, period):
    """Rows number `first` onward, as float32."""
    X, y = stream(rng, (first + np.arange(count)) / period)
    return X.astype(np.float32), y
