"""Pruning the networks' second layers, with a least-squares fit for every unit that is tried."""

import numpy as np

from tests.reference.networks import forward


def second_layers(shape, weights, factors):
    """The units of all the networks side by side, and their weights in the mean."""
    rows, width, _, outputs, direct = shape
    units, lasts = [], []
    for own in weights:
        table, matrix, last = np.split(own, [(rows + 1) * width, -(width + 1) * 16])
        table, matrix = table.reshape(-1, width), matrix.reshape(-1, width)
        first = np.maximum(factors @ table[:-1] + table[-1], 0)[:, : width - direct]
        units.append(np.maximum(first @ matrix[:-1] + matrix[-1], 0))
        lasts.append(last.reshape(-1, 16)[:-1, :outputs] / len(weights))
    return np.hstack(units), np.vstack(lasts)


def pruned(shape, weights, factors, gradients):
    """The units that each kept network has, and the outputs. ``gradients`` takes those."""
    width, count = shape[1], len(weights)
    raw = np.mean([forward(shape, own, factors) for own in weights], axis=0)
    units, old = second_layers(shape, weights, factors)
    judging = np.arange(len(units)) * (1 + 5**0.5) / 2 % 1 < 1 / 3
    units = units - units[~judging].mean(axis=0)
    moments = np.cov(units[~judging].T, bias=True)
    moments += 1e-4 * np.diag(moments).mean() * np.eye(len(moments))

    def changes(chosen):
        new = np.zeros_like(old)
        new[chosen] = np.linalg.solve(moments[np.ix_(chosen, chosen)], moments[chosen] @ old)
        return new - old

    def error(chosen):
        return np.trace((change := changes(chosen)).T @ moments @ change)

    for networks in range(1, count + 1):
        chosen = []
        for size in (16, 32) if networks < count else range(16, width, 16):
            while len(chosen) < networks * min(size, width):
                taken = np.bincount(np.array(chosen, int) // width, minlength=networks)
                free = [j for j in range(networks * width) if taken[j // width] < size]
                chosen.append(min({*free} - {*chosen}, key=lambda j: error([*chosen, j])))
            new = raw + units @ changes(chosen)
            before, after = gradients(raw)[judging], gradients(new)[judging]
            most = 1e-4 if networks < count else 4e-4
            if ((after - before) ** 2).sum() <= most * (before**2).sum():
                return [size] * networks, new
    return [width] * count, raw
