"""Kernel herding, by its definition."""

import numpy as np
from scipy.spatial.distance import cdist


def representatives(points, weights, count):
    """Each choice brings the mean kernel of the chosen rows nearest to that of all, three times."""
    squares = cdist(points, points, "sqeuclidean")
    kernel, chosen = np.exp(-squares / squares.mean()), []
    wanted = np.average(kernel, axis=0, weights=weights)
    for _ in range(3 * count):
        chosen = chosen[1 - count :]
        excess = kernel[chosen].sum(axis=0) - (len(chosen) + 1) * wanted
        chosen.append(min(set(range(len(points))) - set(chosen), key=excess.__getitem__))
    return sorted(chosen)
