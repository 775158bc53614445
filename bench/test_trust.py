"""Wrong labels, sorted streams, calibration, "none of these", new classes and corrections.

Errors are in percent of the test rows, and are means over three seeds, with default settings.
"""

import copy
import time
import warnings
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from bench.datasets import arrays, flipped, load
from bench.knn import vote_errors
from hedgerow import BoundaryForestClassifier
from hedgerow._core.forest import exact_neighbors

SEEDS = range(3)
each_set = pytest.mark.parametrize("name", ["letter", "pendigits", "mnist", "clinc150"])


def forest(seed, **options):
    return BoundaryForestClassifier(random_state=seed, n_jobs=1, **options)


def error(model, X, y):
    return 100 * np.mean(model.predict(X) != y)


def fit_and_score(name, seed, share=0, **options):
    """The test error, and the processor time of the fit."""
    X, y, X_test, y_test = load(name)
    labels, start = flipped(y, share, seed), time.process_time()
    model = forest(seed, **options).fit(X, labels)
    seconds = time.process_time() - start
    return error(model, X_test, y_test), seconds


@cache
def plain(name):
    return np.array([fit_and_score(name, seed) for seed in SEEDS])


@cache
def true_neighbors(name):
    X, _, X_test, _ = load(name)
    return exact_neighbors(X, X_test, 15)


def best_knn_error(name, share):
    (distances, near), (_, y, _, y_test) = true_neighbors(name), load(name)
    errors = [vote_errors(distances, flipped(y, share, seed)[near], y_test) for seed in SEEDS]
    return np.mean(errors, axis=0).min()


@each_set
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_wrong_labels(figures, name, share):
    ours = np.mean([fit_and_score(name, seed, share, clean=True)[0] for seed in SEEDS])
    peer = best_knn_error(name, share)
    figures.add(
        f"{name}, {share:.0%} wrong: error of clean=True over the best kNN",
        ours - peer,
        at_most=0.5,
        detail=f"{ours:.2f} and {peer:.2f}; plain {fit_and_score(name, 0, share)[0]:.1f}, one seed",
    )


@each_set
def test_cleaning_clean_labels(figures, name):
    before = plain(name)
    after = np.array([fit_and_score(name, seed, clean=True) for seed in SEEDS])
    errors = after[:, 0].mean(), before[:, 0].mean()
    seconds = after[:, 1].min(), before[:, 1].min()
    figures.add(
        f"{name}: error that clean=True adds",
        errors[0] - errors[1],
        at_most=1,
        detail=f"{errors[0]:.2f} and {errors[1]:.2f}; best kNN {best_knn_error(name, 0):.2f}",
    )
    figures.add(
        f"{name}: time of clean=True over a plain fit",
        seconds[0] / seconds[1],
        at_most=5,
        detail=f"{seconds[0]:.2f} s and {seconds[1]:.2f} s",
    )


@each_set
def test_rare_class(figures, name):
    X, y, X_test, y_test = load(name)
    recalls = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        rare = rng.integers(y.max() + 1)
        members = rng.permutation(np.flatnonzero(y == rare))
        rows = np.setdiff1d(np.arange(len(y)), members[max(1, round(len(members) / 100)) :])
        models = [forest(seed, clean=clean).fit(X[rows], y[rows]) for clean in (False, True)]
        recalls.append([100 - error(model, X_test[y_test == rare], rare) for model in models])
    before, after = np.mean(recalls, axis=0)
    figures.add(
        f"{name}: recall that clean=True costs a class 100 times rarer",
        before - after,
        at_most=5,
        detail=f"{before:.1f} to {after:.1f}",
    )


@each_set
def test_class_by_class(figures, name):
    X, y, X_test, y_test = load(name)
    errors = []
    for seed in SEEDS:
        model = forest(seed, replay=int(0.3 * len(y)))
        with warnings.catch_warnings(action="ignore"):
            for label in np.unique(y):
                model.partial_fit(X[y == label], y[y == label])
        errors.append([error(model, X_test, y_test), error(model.rebuild(), X_test, y_test)])
    (before, after), shuffled = np.mean(errors, axis=0), plain(name)[:, 0].mean()
    figures.add(
        f"{name}: error after a sorted stream and rebuild, over a shuffled fit",
        after - shuffled,
        at_most=2,
        detail=f"{after:.2f} and {shuffled:.2f}; {before:.1f} before rebuild",
    )


def calibration_error(proba, y):
    """The expected calibration error of the likeliest class, in 15 equal bins."""
    confidence, is_right = proba.max(axis=1), proba.argmax(axis=1) == y
    bins = np.minimum((15 * confidence).astype(int), 14)
    return 100 * np.abs(np.bincount(bins, confidence - is_right)).sum() / len(y)


@each_set
def test_calibration(figures, name):
    X, y, X_test, y_test = load(name)
    errors = []
    for seed in SEEDS:
        held, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 10])
        model = forest(seed).fit(X[rest], y[rest])
        before = model.predict_proba(X_test)
        after = model.calibrate(X[held], y[held]).predict_proba(X_test)
        assert np.array_equal(model.classes_[before.argmax(axis=1)], model.predict(X_test))
        errors.append([calibration_error(proba, y_test) for proba in (before, after)])
    before, after = np.mean(errors, axis=0)
    figures.add(f"{name}: calibration error", after, at_most=3, detail=f"{before:.1f} before")


@cache
def router(seed):
    X, y, _, _ = load("clinc150")
    return forest(seed).fit(X, y)


def test_none_of_these(figures):
    data = arrays("clinc150")
    rates = []
    for seed in SEEDS:
        model = copy.deepcopy(router(seed)).calibrate(data["X_val"], data["y_val"], reject=0.05)
        strange, valid = model.novelty(data["X_oos_test"]), model.novelty(data["X_test"])
        flagged = [model.is_unknown(data[key]).mean() for key in ("X_oos_test", "X_test")]
        rates.append([*flagged, np.mean(strange > np.quantile(valid, 0.95))])
    caught, rejected, at_exactly_five = 100 * np.mean(rates, axis=0)
    figures.add(
        "clinc150: out-of-scope messages caught, %",
        caught,
        at_least=78,
        detail=f"{rejected:.1f}% of valid ones rejected; {at_exactly_five:.1f} at exactly 5%",
    )


def test_logistic_regression(figures):
    """The method to prefer where the classes are fixed and the rows are good embeddings."""
    data = arrays("clinc150")
    peer = LogisticRegression(C=10, max_iter=200).fit(data["X_train"], data["y_train"])
    strange, valid = (peer.predict_proba(data[k]).max(axis=1) for k in ("X_oos_test", "X_val"))
    figures.add(
        "clinc150: error of logistic regression",
        error(peer, data["X_test"], data["y_test"]),
        detail=f"catches {np.mean(strange < np.quantile(valid, 0.05)):.1%} of out-of-scope",
    )


def test_new_classes(figures):
    X, y, X_test, y_test = load("clinc150")
    results = {setting: [] for setting in (None, "sqrt", "balanced")}
    for draw in range(10):
        rng = np.random.default_rng(draw)
        new = rng.choice(150, 10, replace=False)
        taught = np.concatenate([rng.choice(np.flatnonzero(y == c), 5, False) for c in new])
        is_old, is_new = ~np.isin(y, new), np.isin(y_test, new)
        model = forest(draw).fit(X[is_old], y[is_old])
        before = error(model, X_test[~is_new], y_test[~is_new])
        model.partial_fit(X[taught], y[taught])
        for setting, found in results.items():
            is_right = model.set_params(class_weight=setting).predict(X_test) == y_test
            found.append(
                [100 * is_right[is_new].mean(), 100 * np.mean(~is_right[~is_new]) - before]
            )
    for setting, found in results.items():
        (recall, loss), is_advised = np.mean(found, axis=0), setting == "sqrt"
        title = f"clinc150, ten new classes, class_weight={setting!r}"
        figures.add(f"{title}: their recall", recall, at_least=85 if is_advised else None)
        figures.add(f"{title}: the old classes' loss", loss, at_most=1 if is_advised else None)


def correct(model, method, X, y, ids):
    """Returns how many rows then get their label, and how many nodes were added."""
    before = sum(map(len, model.estimators_))
    model.relabel(ids, y) if method == "relabel" else model.partial_fit(X, y)
    return np.sum(model.predict(X) == y), sum(map(len, model.estimators_)) - before


@pytest.mark.parametrize("method", ["partial_fit", "relabel"])
def test_corrections(figures, method):
    """All 300 are taught wrongly, and then corrected twice: one at a time, or in one call."""
    data = arrays("clinc150")
    singly, together = [], []
    for seed in SEEDS:
        rows = np.random.default_rng(seed).choice(len(data["y_val"]), 300, replace=False)
        X, y, ids = data["X_val"][rows], data["y_val"][rows], rows + 10**6
        model = copy.deepcopy(router(seed)).partial_fit(X, flipped(y, 1, seed), ids=ids)
        other = copy.deepcopy(model)
        together.append([correct(other, method, X, y, ids) for _ in range(2)])
        each = [
            [correct(model, method, X[[i]], y[[i]], ids[[i]]) for _ in range(2)] for i in range(300)
        ]
        singly.append(np.sum(each, axis=0))
    for how, found, limit in (("singly", singly, 0), ("in one call", together, None)):
        title, (first, repeat) = f"clinc150, {method} {how}", np.swapaxes(found, 0, 1)
        figures.add(f"{title}: corrections that hold, of 300", first[:, 0].min(), at_least=300)
        figures.add(f"{title}: nodes that a repeat adds", repeat[:, 1].max(), at_most=limit)
