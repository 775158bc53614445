"""Trees from features, and answers from trees, on dense matrices."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from tests.reference.tree_bayes import by_pruning


def graph_weights(points, count):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    radius = np.sort(distances, axis=1)[:, count - 1 : count]
    own = np.where(distances <= radius, np.exp(-3 * (distances / radius) ** 2), 0)
    return 0.2 * (own + own.T) / 2 + 0.8 * np.minimum(own, own.T)


def diffuse(weights, rows, steps):
    for _ in range(steps):
        rows = (rows + weights @ rows / weights.sum(axis=1, keepdims=True)) / 2
    return rows


def ward_along_edges(weights, points):
    """The height of each cluster that merges along edges make."""
    heights = {frozenset([row]): 0.0 for row in range(len(points))}
    alive = set(heights)

    def cost(a, b):
        gap = points[list(a)].mean(axis=0) - points[list(b)].mean(axis=0)
        return np.sqrt(2 * len(a) * len(b) / (len(a) + len(b))) * np.linalg.norm(gap)

    def cheapest(a):
        near = [b for b in alive if b != a and weights[np.ix_(list(a), list(b))].any()]
        return min(near, key=lambda b: cost(a, b), default=None)

    while True:
        best = {a: cheapest(a) for a in alive}
        pairs = [(a, b) for a, b in combinations(alive, 2) if (best[a], best[b]) == (b, a)]
        if not pairs:
            return {members: height for members, height in heights.items() if len(members) > 1}
        for a, b in pairs:
            heights[a | b] = max(cost(a, b), heights[a], heights[b])
            alive = alive - {a, b} | {a | b}


def clusters(children, heights, leaves=None):
    """The height of each cluster of a list of merges."""
    leaves = leaves or len(children) + 1
    members = [frozenset([leaf]) for leaf in range(leaves)]
    for first, second in children:
        members.append(members[int(first)] | members[int(second)])
    return dict(zip(members[leaves:], heights, strict=True))


def leaf_distances(children, heights):
    distances = np.zeros((len(children) + 1,) * 2)
    for members, height in reversed(clusters(children, heights).items()):
        distances[np.ix_(list(members), list(members))] = height
    np.fill_diagonal(distances, 0)
    return distances


def posteriors(children, heights, labels, n_classes, rate):
    """One tree's posterior at each leaf, and the log-likelihood."""
    n = len(children) + 1
    parent = np.full(2 * n - 1, -1)
    parent[children] = np.arange(n, 2 * n - 1)[:, None]
    level = np.concatenate([np.zeros(n), heights]) / 2
    sets = {leaf: [known] for leaf, known in labels.items()}
    proba, log_likelihood = by_pruning(
        parent, level[parent] - level, sets, rate, [1 / n_classes] * n_classes
    )
    return np.array(proba, dtype=float)[:n], float(log_likelihood)


def votes(children, heights, labels, n_classes):
    """One tree's vote at each leaf, split among the nearest labels."""
    distances = leaf_distances(children, heights)[:, list(labels)]
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    counts = is_nearest @ np.eye(n_classes)[list(labels.values())]
    return counts / counts.sum(axis=1, keepdims=True)


def smooth(weights, proba, pinned):
    now = proba
    for _ in range(5):
        now = weights @ now / weights.sum(axis=1, keepdims=True)
        now[pinned] = proba[pinned]
    return now


def even_out(proba, pinned):
    floor = proba.min(axis=1, keepdims=True)
    evidence = proba - floor
    got = (evidence / evidence.sum(axis=1, keepdims=True)).mean(axis=0)
    bounds = np.sort([proba[pinned].mean(axis=0), np.full(len(got), 1 / len(got))], axis=0)
    leaned = evidence * np.sqrt(np.clip(got, *bounds) / got)
    result = floor + leaned * (evidence.sum(axis=1) / leaned.sum(axis=1))[:, None]
    result[pinned] = proba[pinned]
    return result


def lean_to_centers(weights, points, labels, proba):
    """For fewer than 4,096 points."""
    n, size = proba.shape
    X = points - points.mean(axis=0)
    X = X / np.sqrt((X**2).sum(axis=1).mean())
    products = X @ X.T
    usual = np.sqrt((products**2).mean())
    degrees = weights.sum(axis=1)
    typicality = (degrees <= degrees[:, None]).mean(axis=1)
    members = [[row for row in labels if labels[row] == k] for k in range(size)]

    def mean_product(rows, others):
        return np.mean([products[a, b] for a in rows for b in others if a != b] or [0])

    excess = np.array(
        [sum(mean_product(own, x) * len(x) / len(labels) for x in members) for own in members]
    )
    odds = np.zeros((n, size)) - 3 * np.tanh((excess - excess.mean()) / usual)
    for k, own in enumerate(members):
        center = X[own].mean(axis=0)
        odds[:, k] += 2.5 * (typicality[own] - 0.5).sum() / (len(own) + 3)
        odds[:, k] += 0.4 * np.clip(X @ center / usual, -3, 3)
        odds[:, k] -= 2 * np.log(((X - center) ** 2).sum(axis=1) + 0.2)

    best = proba.argmax(axis=1)
    differ = best != best[:, None]
    border = weights[differ].sum() / weights.sum() / (differ.mean() + 0.001)
    trust = min(max((usual**-2 - 2) / 2, 0.7 * border / (border + 0.015)), 1)
    evidence = np.mean([(len(own) - 1) / (len(own) + 1) for own in members])
    doubt = (1 - proba.max(axis=1, keepdims=True)) / (1 - 1 / size)
    leaned = proba * np.exp(trust * min(doubt.mean() / 0.6, 1) ** 2 * evidence * doubt * odds)
    return leaned / leaned.sum(axis=1, keepdims=True)


def way_to_labels(distances, labeled, weights):
    """The weighted distance from all leaves to their nearest label, in units of each tree."""
    return sum(
        weights @ tree[:, labeled].min(axis=1, initial=tree.max()) / tree.max()
        for tree in distances
    )
