"""One row's calibrated values, from its vote and the networks, the slow and obvious way."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax


def values(mapping, means, raw, distance):
    objective, found, blend = mapping.objective, mapping.map, mapping.blend
    is_classes, is_tags = objective.TASK == 0, objective.TASK == 1
    vote, factors = means, np.exp(mapping.offsets)
    if is_classes:
        found = found.for_classes(objective.numbers)
        vote = softmax(found.biases + found.slopes * np.log1p(means / found.floor))
    elif is_tags:
        odds = (means + 0.002) / (1 - np.minimum(means, 1) + 0.002)
        vote = expit(found.biases + found.slopes * np.log(odds))
    if blend is None:
        return vote * factors / (vote * factors).sum() if is_classes else vote
    a, b = blend.far + (blend.near - blend.far) / (1 + (distance / blend.reach) ** 2)
    link = blend.link
    if is_tags:
        return expit(link.prior + a * (raw - link.prior) + b * (logit(vote) - link.prior))
    if not is_classes:
        own = link.center + link.scale * (np.exp(raw) if link.loss.name == "tweedie" else raw)
        return np.clip(a * own + (1 - a) * vote, *link.bounds)
    moves = np.r_[0, raw - link.prior] if len(link.classes) == 2 else raw - link.prior
    logs = {
        column: share + a * move + b * (np.log(vote[column]) - share)
        for column, share, move in zip(
            objective.columns[link.classes], link.log_shares, moves, strict=True
        )
        if column >= 0
    }
    vote[list(logs)] = vote[list(logs)].sum() * softmax(list(logs.values()))
    return vote * factors / (vote * factors).sum()


def led_by(probabilities, winner):
    """Each class that is ahead of the early vote's winner shares its probability with it."""
    shared = list(probabilities)
    for column in range(len(shared)):
        if column != winner and shared[column] >= shared[winner]:
            total = shared[column] + shared[winner]
            shared[column], shared[winner] = total * (0.5 - 1e-9), total * (0.5 + 1e-9)
    return shared


def tag_line(fractions, truth, weights):
    """The likeliest slope and bias of one tag, under a Gaussian prior around 1 and 0."""
    logs = np.log((fractions + 0.002) / (1 - fractions + 0.002))

    def loss(line):
        logits = line[0] * logs + line[1]
        prior = 2 * (line[0] - 1) ** 2 + line[1] ** 2
        return weights @ (np.logaddexp(0, logits) - truth * logits) + prior

    return minimize(loss, [1, 0], tol=1e-9).x


def voting(mapping):
    """The fields of the rule by which the trees vote."""
    if mapping.objective.TASK != 0:
        return np.zeros(0), np.zeros(0), 0.0, 0.0, False
    found = mapping.map.for_classes(mapping.objective.numbers)
    factors = softmax((found.biases + mapping.offsets) / found.slopes)
    factors /= factors.max()
    return mapping.objective.numbers, factors, found.floor, mapping.lead, mapping.is_automatic
