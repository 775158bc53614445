"""Accuracy with a few labels on all rows, against tuned peers; `suggest`; and `suspects`."""

from functools import cache

import numpy as np
import pytest

from bench.few_labels_peers import DRAWS, NAMES, all_rows, draw, only, peer_accuracy
from hedgerow import TreeBayesClassifier, TreeNeighborClassifier


@cache
def fitted(name):
    X, y = all_rows(name)
    return TreeBayesClassifier(random_state=0).fit(X, np.full(len(y), -1))


def voting(name):
    """Tree Nearest Neighbor on the same trees, which a fit with the same seed would grow again."""
    model = TreeNeighborClassifier()
    model._answers = fitted(name)._answers
    return model


def accuracy(model, y, rows):
    model.add_labels(np.arange(len(y)), only(y, rows))
    return 100 * np.mean(model.transduction_ == y)


def accuracies(model, name, per_class, draws):
    y = all_rows(name)[1]
    return np.array([accuracy(model, y, draw(y, per_class, seed)) for seed in range(draws)])


@pytest.mark.parametrize(("per_class", "target"), [(1, 92), (5, 96)])
def test_mnist(figures, per_class, target):
    found = accuracies(fitted("mnist"), "mnist", per_class, 20)
    detail = f"20 draws, from {found.min():.1f} to {found.max():.1f}"
    figures.add(f"mnist, {per_class} a class: %", found.mean(), at_least=target, detail=detail)


@pytest.mark.parametrize("per_class", DRAWS)
@pytest.mark.parametrize("name", NAMES)
def test_against_peers(figures, name, per_class):
    ours = accuracies(fitted(name), name, per_class, DRAWS[per_class])
    nearest = accuracies(voting(name), name, per_class, DRAWS[per_class])
    peers = {p: peer_accuracy(p, name, per_class)[0] for p in ("Poisson", "LabelSpreading")}
    leads = ours - max(peers.values(), key=np.mean)
    means = [f"{k} {np.mean(v):.1f}" for k, v in {"TBB": ours, "TNN": nearest, **peers}.items()]
    figures.add(
        f"{name}, {per_class} a class: lead in points",
        leads.mean(),
        at_least=-1,
        detail=f"± {leads.std(ddof=1) / len(leads) ** 0.5:.1f}; {', '.join(means)}",
    )


@pytest.mark.parametrize("batch", [50, 10])
@pytest.mark.parametrize("name", NAMES)
def test_suggest(figures, name, batch):
    model, y = fitted(name), all_rows(name)[1]
    rng = np.random.default_rng(0)
    by_chance = np.mean([accuracy(model, y, rng.choice(len(y), 50, False)) for _ in range(10)])
    chosen = []
    accuracy(model, y, chosen)
    while len(chosen) < 50:
        chosen += model.suggest(batch).tolist()
        reached = accuracy(model, y, chosen)
    figures.add(
        f"{name}, 50 suggested, {batch} at a time: lead in points",
        reached - by_chance,
        at_least=0,
        detail=f"{reached:.1f} against {by_chance:.1f} for random rows",
    )


def test_suspects(figures):
    model, y = fitted("mnist"), all_rows("mnist")[1]
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.choice(len(y), 2000, replace=False)
        labels, flipped = only(y, rows), rows[:100]
        labels[flipped] = (y[flipped] + rng.integers(1, 10, 100)) % 10
        model.add_labels(np.arange(len(y)), labels)
        found.append(np.isin(model.suspects(50), flipped).sum())
    detail = f"10 draws, from {min(found)} to {max(found)}"
    figures.add("flipped labels among the top 50", np.mean(found), at_least=40, detail=detail)
