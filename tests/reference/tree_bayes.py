"""Inference on a given tree, the slow and obvious way.

A tree is a list of parents and a list of lengths. `labels` maps nodes to sets of class numbers.
"""

import itertools
import math
from decimal import Decimal, localcontext

import numpy as np
from scipy.linalg import expm


def by_enumeration(parent, lengths, labels, rate, prior):
    """Posteriors and the log-likelihood, from the probability of every assignment of classes."""
    n_classes, prior = len(prior), np.asarray(prior)
    options = [sorted(labels.get(node, range(n_classes))) for node in range(len(parent))]
    states = np.array(list(itertools.product(*options)))
    weight = np.ones(len(states))
    for node, above in enumerate(parent):
        own = states[:, node]
        if above < 0:
            weight *= prior[own]
        else:
            change = -math.expm1(-n_classes * rate * lengths[node])
            weight *= (1 - change) * (own == states[:, above]) + change * prior[own]
    proba = [np.bincount(column, weight, n_classes) for column in states.T]
    return np.array(proba) / weight.sum(), math.log(weight.sum())


def by_pruning(parent, lengths, labels, rate, prior, digits=60):
    """The same, by Felsenstein's recursion toward each node in turn, in Decimals."""
    classes = range(len(prior))
    with localcontext(prec=digits):
        prior = [Decimal(p) for p in prior]
        prior = [p / sum(prior) for p in prior]
        keeps = [(-len(prior) * Decimal(rate) * Decimal(t)).exp() for t in lengths]
        neighbors = _neighbors(parent, keeps)

        def likelihood(node, source):
            values = [Decimal(k in labels.get(node, classes)) for k in classes]
            for other, keep in neighbors[node]:
                if other != source:
                    beyond = likelihood(other, node)
                    mean = sum(p * b for p, b in zip(prior, beyond, strict=True))
                    values = [values[k] * (keep * beyond[k] + (1 - keep) * mean) for k in classes]
            return values

        joint = [
            [p * value for p, value in zip(prior, likelihood(node, None), strict=True)]
            for node in range(len(parent))
        ]
        return [[value / sum(row) for value in row] for row in joint], sum(joint[0]).ln()


def distances(parent, lengths):
    """The length of the path between each two nodes."""
    neighbors = _neighbors(parent, lengths)
    table = np.zeros((len(parent), len(parent)))
    for start in range(len(parent)):
        stack = [(start, None)]
        while stack:
            node, source = stack.pop()
            for other, length in neighbors[node]:
                if other != source:
                    table[start, other] = table[start, node] + length
                    stack.append((other, node))
    return table


def distances_to_classes(parent, lengths, labels, n_classes):
    """For each node, how far the nearest label of each class is."""
    table = distances(parent, lengths)
    nearest = np.full((len(parent), n_classes), np.inf)
    for node, (known,) in labels.items():
        nearest[:, known] = np.minimum(nearest[:, known], table[:, node])
    return nearest


def skeleton(parent, labels):
    marked = np.zeros(len(parent), dtype=bool)
    for node in labels:
        while node >= 0:
            marked[node], node = True, parent[node]
    return marked


def _neighbors(parent, values):
    neighbors = [[] for _ in parent]
    for node, above in enumerate(parent):
        if above >= 0:
            neighbors[node].append((above, values[node]))
            neighbors[above].append((node, values[node]))
    return neighbors


def histories(parent, lengths, labels, rates, prior):
    """Every assignment of classes that the labels allow, and its probability under a matrix."""
    options = [sorted(labels.get(node, range(len(prior)))) for node in range(len(parent))]
    states = np.array(list(itertools.product(*options)))
    weight = np.ones(len(states))
    for node, above in enumerate(parent):
        if above < 0:
            weight *= np.asarray(prior)[states[:, node]]
        else:
            weight *= _exponential(_generator(rates), lengths[node])[
                states[:, above], states[:, node]
            ]
    return states, weight


def expected_changes(parent, lengths, labels, rates, prior):
    """Sums over the histories. One branch's integral is a corner of a larger exponential.

    The diagonal holds the expected time in each class.
    """
    states, weight = histories(parent, lengths, labels, rates, prior)
    states, weight = states[weight > 0], weight[weight > 0]
    size, Q = len(prior), _generator(rates)
    counts = np.zeros((size, size))
    for a, b in itertools.product(range(size), repeat=2):
        block = np.kron(np.eye(2), Q)
        block[a, size + b] = 1 if a == b else Q[a, b]
        for node, above in enumerate(parent):
            if above >= 0:
                both = _exponential(block, lengths[node])
                start, end = states[:, above], states[:, node]
                counts[a, b] += weight @ (both[start, size + end] / both[start, end])
    return counts / weight.sum()


def maps_by_rejection(parent, lengths, labels, rates, prior, count, rng):
    """Simulates histories until `count` fit the labels. Parents must come before their children.

    Each is the nodes' classes, and a matrix with its changes and, on the diagonal, its times.
    """
    Q, kept = _generator(rates), []
    while len(kept) < count:
        states, totals = [], np.zeros(Q.shape)
        for above, left in zip(parent, lengths, strict=True):
            state = _draw(prior, rng) if above < 0 else states[above]
            while above >= 0 and left > 0:
                stay = rng.exponential(-1 / Q[state, state]) if Q[state, state] else math.inf
                totals[state, state] += min(stay, left)
                if (left := left - stay) > 0:
                    state, before = _draw(np.maximum(Q[state], 0), rng), state
                    totals[before, state] += 1
            states.append(state)
        if all(states[node] in allowed for node, allowed in labels.items()):
            kept.append((states, totals))
    return kept


def _draw(weights, rng):
    sums = np.cumsum(weights)
    return int(sums.searchsorted(rng.random() * sums[-1], "right"))


def _generator(rates):
    off = np.asarray(rates) * (1 - np.eye(len(rates)))
    return off - np.diag(off.sum(axis=1))


def _exponential(Q, length):
    """SciPy's, with exact zeros where no path leads."""
    reachable = np.linalg.matrix_power(np.eye(len(Q)) + (Q * length > 0), len(Q)) > 0
    return expm(Q * length) * reachable


def brownian(parent, lengths, values, signal):
    """Means, variances, the REML rate and the ML log-likelihood, from the covariance matrix."""
    table = distances(parent, lengths)
    depth = table[list(parent).index(-1)]
    shared = signal * (depth[:, None] + depth - table) / 2
    for leaf in set(range(len(parent))) - set(parent):
        shared[leaf, leaf] = depth[leaf]
    nodes, y = list(values), np.array(list(values.values()))
    inverse = np.linalg.inv(shared[np.ix_(nodes, nodes)])
    root = inverse.sum(axis=0) @ y / inverse.sum()
    squares, n = (y - root) @ inverse @ (y - root), len(y)
    gain = shared[:, nodes] @ inverse
    variance = shared.diagonal() - (gain * shared[:, nodes]).sum(axis=1)
    variance += (1 - gain.sum(axis=1)) ** 2 / inverse.sum()
    log_likelihood = (np.linalg.slogdet(inverse)[1] - n * np.log(2 * np.pi * squares / n) - n) / 2
    rate = squares / (n - 1)
    return root + gain @ (y - root), rate * variance, rate, log_likelihood
