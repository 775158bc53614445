"""The rows that voted, and Shapley values, by their definitions."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pandas as pd


def voters(model, x):
    """The weight of each id in the vote on one row."""
    now = model._learner.current
    forest, info = now.predictor.forest, now.rows.info.take(now.rows.slots())
    state, why, weights = forest.state(), model.explain(x), defaultdict(float)
    for tree, cells in enumerate(state["cells"].reshape(len(forest.rules), -1)):
        if share := why.weights[0, tree]:
            members = np.flatnonzero(cells == cells[info.ids == why.ids[0, tree]])
            own = info.weights[members] * forest.rules[tree][3] ** np.arange(len(members))[::-1]
            for name, weight in zip(info.ids[members].tolist(), own / own.sum(), strict=True):
                weights[name] += share * weight
    return dict(weights)


def shapley(function, row, background):
    """For a function of frames, and a frame of one row."""
    count = row.shape[1]
    subsets = list(itertools.product([False, True], repeat=count))
    both = pd.concat([row, background], ignore_index=True)
    is_own = np.repeat(subsets, len(background), axis=0)
    places = np.where(is_own, 0, np.tile(np.arange(1, len(both)), len(subsets))[:, None])
    mixed = {name: both[name].array.take(own) for name, own in zip(both, places.T, strict=True)}
    means = function(pd.DataFrame(mixed)).reshape(len(subsets), -1).mean(axis=1)
    worth, values = dict(zip(subsets, means, strict=True)), np.zeros(count)
    for subset, j in itertools.product(subsets, range(count)):
        if not subset[j]:
            gain = worth[(*subset[:j], True, *subset[j + 1 :])] - worth[subset]
            values[j] += gain / (count * math.comb(count - 1, sum(subset)))
    return values
