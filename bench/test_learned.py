"""Error and size of learned trees, by default and as published. About 25 minutes of one core."""

import copy

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits, load_iris, load_wine, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import datasets
from bench.learned import PUBLISHED, SoftmaxHead, default_model, each_device, error
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from hedgerow.nn import Perceptron

SEEDS = (0, 1, 2)
# name: (error in percent, nodes)
TARGETS = {
    "mnist": (1.6, 25),
    "fashion_mnist": (10.5, 25),
    "letter": (3.5, 100),
    "clinc150": (5.5, None),
}
each_set = pytest.mark.parametrize("name", TARGETS)
pytestmark = each_device


def default_models(name, device):
    return [default_model(name, device, seed) for seed in SEEDS]


def add_mean(figures, title, values, **target):
    detail = ", ".join(f"{value:.3g}" for value in values)
    figures.add(title, np.mean(values), detail=detail, **target)


def calibration_error(proba, right):
    """Expected calibration error in points, over 15 bins of the top probability."""
    top = proba.max(axis=1)
    gaps = np.bincount(np.minimum(top * 15, 14).astype(int), weights=top - right)
    return 100 * np.abs(gaps).sum() / len(top)


@each_set
def test_one_tree(name, device, figures):
    *_, X, y = datasets.load(name)
    models, (most_error, most_nodes) = default_models(name, device), TARGETS[name]
    add_mean(figures, f"{name}: error, %", [error(m, X, y) for m in models], at_most=most_error)
    add_mean(figures, f"{name}: nodes", [len(m.estimators_[0]) for m in models], at_most=most_nodes)


@each_set
def test_calibration(name, device, figures):
    *_, X, y = datasets.load(name)
    held_out, rest = np.array_split(np.random.default_rng(0).permutation(len(X)), 2)
    before, after = [], []
    for model in map(copy.deepcopy, default_models(name, device)):
        right = model.predict(X[rest]) == y[rest]
        before.append(calibration_error(model.predict_proba(X[rest]), right))
        model.calibrate(X[held_out], y[held_out])
        after.append(calibration_error(model.predict_proba(X[rest]), right))
    add_mean(figures, f"{name}: calibration error as fitted, points", before)
    add_mean(figures, f"{name}: calibration error after calibrate, points", after, at_most=3)


def test_out_of_scope(device, figures):
    data, caught, rejected = datasets.arrays("clinc150"), [], []
    for model in map(copy.deepcopy, default_models("clinc150", device)):
        model.calibrate(data["X_val"], data["y_val"], reject=0.05)
        caught.append(100 * model.is_unknown(data["X_oos_test"]).mean())
        rejected.append(100 * model.is_unknown(data["X_test"]).mean())
    add_mean(figures, "clinc150: out-of-scope rows caught, %", caught, at_least=78)
    add_mean(figures, "clinc150: valid test rows rejected, %", rejected)


def test_new_classes(device, figures):
    X, y, X_test, y_test = datasets.load("clinc150")
    random = np.random.default_rng(0)
    new = random.choice(150, 10, replace=False)
    old, fresh = ~np.isin(y, new), np.isin(y_test, new)
    fitted = Learned(device=device, random_state=0).fit(X[old], y[old])
    before, recall, lost = error(fitted, X_test[~fresh], y_test[~fresh]), [], []
    for _ in range(10):
        rows = np.concatenate([random.choice(np.flatnonzero(y == c), 5, False) for c in new])
        model = copy.deepcopy(fitted).partial_fit(X[rows], y[rows])
        recall.append(100 - error(model, X_test[fresh], y_test[fresh]))
        lost.append(error(model, X_test[~fresh], y_test[~fresh]) - before)
    figures.add("clinc150: recall of 10 new classes, 5 rows each, %", np.mean(recall))
    figures.add("clinc150: points lost by the old classes", np.mean(lost))


@pytest.mark.filterwarnings("ignore:the model has no example left")
def test_corrections(device, figures):
    data, model = datasets.arrays("clinc150"), copy.deepcopy(default_model("clinc150", device, 0))
    right = added = 0
    for row in np.random.default_rng(0).choice(len(data["X_val"]), 300, replace=False):
        x, label = data["X_val"][[row]], data["y_val"][[row]]
        model.partial_fit(x, (label + 1) % 150).partial_fit(x, label)
        right += model.predict(x)[0] == label[0]
        size = len(model.estimators_[0])
        added += len(model.partial_fit(x, label).estimators_[0]) - size
    figures.add("clinc150: corrections that answer at once, of 300", right, at_least=300)
    figures.add("clinc150: nodes added by repeating them", added, at_most=0)


def test_taught_errors(device, figures):
    *_, X, y = datasets.load("clinc150")
    held, lost = [], []
    for model in map(copy.deepcopy, default_models("clinc150", device)):
        before = error(model, X[1::2], y[1::2])
        wrong = 2 * np.flatnonzero(model.predict(X[::2]) != y[::2])
        held.append(100 - error(model.partial_fit(X[wrong], y[wrong]), X[wrong], y[wrong]))
        lost.append(error(model, X[1::2], y[1::2]) - before)
    add_mean(figures, "clinc150: errors on even rows that stay corrected, %", held, at_least=100)
    add_mean(figures, "clinc150: points that the odd rows lose", lost, at_most=0.3)


def shuffled(X, y, most):
    order = np.random.default_rng(0).permutation(len(y))[:most]
    return X[order], y[order]


def test_taught_errors_on_tables(device, figures):
    """Of up to 9,000 rows, a third is fitted, a third gives the errors, and a third judges."""
    held, near, lost = [], [], []
    for name in datasets.TABLES:
        X, y, X_test, y_test = datasets.load(name)
        X, y = shuffled(np.r_[X, X_test], np.r_[y, y_test], 9000)
        model = Learned(device=device, random_state=0).fit(X[::3], y[::3])
        before = error(model, X[2::3], y[2::3])
        wrong = 1 + 3 * np.flatnonzero(model.predict(X[1::3]) != y[1::3])
        held.append(100 - error(model.partial_fit(X[wrong], y[wrong]), X[wrong], y[wrong]))
        noise = 0.01 * X.std(axis=0) * np.random.default_rng(0).normal(size=X[wrong].shape)
        near.append(100 - error(model, X[wrong] + noise, y[wrong]))
        lost.append(error(model, X[2::3], y[2::3]) - before)
    add_mean(figures, "tables: errors that stay corrected, %", held)
    figures.add("tables: most points that the other rows lose", max(lost), at_most=0.7)
    add_mean(figures, "tables: copies with 1% of noise that follow, %", near)


def test_a_stream_through_the_identity(device, figures):
    X, y = shuffled(*load_digits(return_X_y=True), None)
    model = Learned(torch.nn.Identity(), device=device, random_state=0).fit(X[:50], y[:50])
    before = f"{100 - error(model, X[1200:], y[1200:]):.1f} before"
    right = 100 - error(model.partial_fit(X[50:1200], y[50:1200]), X[1200:], y[1200:])
    figures.add("digits: right after a stream, %", right, at_least=91, detail=before)


def test_forest(device, figures):
    X, y, *test = datasets.load("letter")
    model = Learned(n_estimators=10, device=device, random_state=0).fit(X, y)
    figures.add("letter: 10 trees, %", error(model, *test))


@each_set
def test_softmax_head(name, device, figures):
    X, y, *test = datasets.load(name)
    figures.add(f"{name}: softmax head, %", error(SoftmaxHead(X, y, device).fit(), *test))


def add_published(figures, title, runs, most_error, most_nodes):
    """`runs` holds each seed's model, test rows and test labels."""
    add_mean(figures, f"{title}: error, %", [error(*run) for run in runs], at_most=most_error)
    nodes = [len(model.estimators_[0]) for model, *_ in runs]
    add_mean(figures, f"{title}: nodes", nodes, at_most=most_nodes)


def test_published_on_mnist(device, figures):
    X, y, *test = datasets.load("mnist")
    runs = [(Learned(device=device, random_state=s, **PUBLISHED).fit(X, y), *test) for s in SEEDS]
    add_published(figures, "mnist, as published", runs, 1.7, 30)


@pytest.mark.parametrize("objective", ["neighborhood", "path"])
def test_published_on_half_moons(objective, device, figures):
    runs, options = [], {**PUBLISHED, "objective": objective, "device": device}
    for seed in SEEDS:
        X, y = make_moons(6000, noise=0.1, random_state=seed)
        torch.manual_seed(seed)
        model = Learned(Perceptron(2, (100, 100, 30, 2)), random_state=seed, **options)
        runs.append((model.fit(X[:1000], y[:1000]), X[1000:], y[1000:]))
    add_published(figures, f"half moons, inserted, {objective}", runs, 0.5, 7)


def test_logistic_regression(device, figures):
    X, y, *test = datasets.load("clinc150")
    data = datasets.arrays("clinc150")
    fits = [LogisticRegression(C=C, max_iter=300).fit(X, y) for C in (10, 100)]
    best = min(fits, key=lambda fit: error(fit, data["X_val"], data["y_val"]))
    figures.add("clinc150: logistic regression, %", error(best, *test), detail=f"C={best.C}")


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_small_tables(load, device, figures):
    X, y = load(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    ours, knn = (
        100 * (1 - cross_val_score(model, X, y, cv=folds).mean())
        for model in (
            Learned(device=device, random_state=0),
            make_pipeline(StandardScaler(), KNeighborsClassifier()),
        )
    )
    name = load.__name__.removeprefix("load_")
    figures.add(f"{name}: error, %", ours, at_most=knn + 2, detail=f"kNN {knn:.2f}")
