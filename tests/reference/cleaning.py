"""The rule of clean=True for classes of like sizes, by comparing all pairs."""

from collections import Counter
from statistics import median

import numpy as np


def suspects(X, y):
    """The numbers of the rows to leave out."""
    count = int(min(max(median(y.count(label) for label in y) // 2, 3), 15))
    voters = [Counter() for _ in y]
    for i, x in enumerate(X):
        nearest = np.argsort(((X - x) ** 2).sum(axis=1))[1 : count + 1]
        for rank, j in enumerate(nearest):
            voters[i][j] += 1 / (rank + 3)
            voters[j][i] += 1 / (rank + 3)

    def support(i, silenced):
        votes = Counter()
        for j, weight in voters[i].items():
            votes[y[j]] += weight * (j not in silenced)
        own = votes.pop(y[i], 0) + 0.2
        rival = max(votes.values(), default=0)
        return own / rival if rival else np.inf

    rows, found = range(len(y)), []
    bar = np.clip(0.15 + 2.5 * np.mean([support(i, []) < 0.4 for i in rows]), 0.3, 0.65)
    for _ in range(3):
        found = [i for i in rows if support(i, found) < bar]
    return found
