"""Accuracy with a few labels on all rows, against tuned peers; `suggest`; and `suspects`."""

from functools import cache

import numpy as np
import pytest
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

from bench.datasets import TABLES, load
from bench.few_labels_peers import DRAWS, NAMES, all_rows, draw, only, peer_accuracy
from hedgerow import TreeBayesClassifier, TreeNeighborClassifier


@cache
def fitted(name):
    X, y = all_rows(name)
    return TreeBayesClassifier(random_state=0).fit(X, np.full(len(y), -1))


def voting(name):
    """Tree Nearest Neighbor on the same trees, which a fit with the same seed would grow again."""
    model = TreeNeighborClassifier()
    model._fitted = fitted(name)._fitted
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


def small_table(name, lopsided, rng):
    """Up to 2,000 rows. If `lopsided`, one class has 90% of them, beside up to three others."""
    X, y = load(name)[:2]
    y, rows = np.unique(y, return_inverse=True)[1], rng.permutation(len(y))
    if lopsided:
        first, *others = np.argsort(-np.bincount(y))[:4]
        most = rows[y[rows] == first][:1800]
        each = max(len(most) // 9 // len(others), 7)
        rows = np.concatenate([most, *(rows[y[rows] == other][:each] for other in others)])
    rows = rows[:2000]
    rows = rows[np.bincount(y[rows])[y[rows]] >= 7]
    return scale(np.asarray(X[rows], float)), np.unique(y[rows], return_inverse=True)[1]


def small_table_scores(name, lopsided):
    """Percent right and mean recall, by the kind of draw and the method."""
    rng, found = np.random.default_rng(0), {}
    X, y = small_table(name, lopsided, rng)
    model = TreeBayesClassifier(random_state=0).fit(X, np.full(len(y), -1))
    graph = kneighbors_graph(X, 10, include_self=True)  # What kernel="knn" builds in every fit.
    peer = LabelSpreading(kernel=lambda *_: graph, alpha=0.9, max_iter=60)
    for seed in range(40):
        at_random = np.r_[draw(y, 1, seed), rng.choice(len(y), 4 * (y.max() + 1), replace=False)]
        for labels, rows in (("five a class", draw(y, 5, seed)), ("at random", at_random)):
            for method, predicted in {
                "TBB": model.add_labels(np.arange(len(y)), only(y, rows)).transduction_,
                "LabelSpreading": peer.fit(X, only(y, rows)).transduction_,
            }.items():
                recall = np.mean(np.bincount(y, predicted == y) / np.bincount(y))
                found.setdefault((labels, method), []).append((np.mean(predicted == y), recall))
    return {key: 100 * np.mean(scores, axis=0) for key, scores in found.items()}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lopsided", [False, True], ids=["as they are", "90% one class"])
def test_unequal_classes(figures, lopsided):
    """Five labels a class, or as many in all, of which all but one a class are drawn at random."""
    tables = [small_table_scores(name, lopsided) for name in TABLES]
    for labels in ("five a class", "at random"):
        ours, peer = (np.array([x[labels, m] for x in tables]) for m in ("TBB", "LabelSpreading"))
        leads, is_even = (ours - peer)[:, 0], labels == "five a class"
        title = f"20 tables{', 90% one class' if lopsided else ''}, {labels}"
        detail = "{:.1f} (mean recall {:.1f}) against {:.1f} ({:.1f})"
        figures.add(
            f"{title}: lead in points",
            leads.mean(),
            at_least=2 if is_even and not lopsided else 0,
            detail=detail.format(*ours.mean(axis=0), *peer.mean(axis=0)),
        )
        if is_even:
            worst = ", ".join(f"{TABLES[i]} {leads[i]:+.1f}" for i in leads.argsort()[:3])
            least = None if lopsided else -2
            figures.add(f"{title}: least lead", leads.min(), at_least=least, detail=worst)
