"""Whether the models' probabilities, stated rates, corrections and suspects can be acted on."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest

from bench import boosting
from bench.datasets import FRAMES, REGRESSIONS, TABLES, arrays, flipped, load, take
from bench.models import estimator, fitted
from bench.scores import error


def with_enough_test_rows(names):
    return [name for name in names if len(load(name)[3]) >= 1000]


def test_likeliest_strokes(figures, seeds):
    _, _, X_test, y_test = load("stroke")
    found = []
    for seed in seeds:
        proba = fitted("stroke", seed).predict_proba(X_test)[:, 1]
        top = np.argsort(-proba, kind="stable")[:100]
        found.append([proba[top].mean(), y_test[top].mean()])
    stated, real = np.mean(found, axis=0)
    title = "stroke's 100 likeliest rows: mean probability"
    figures.show("trust", title, stated, detail=f"real rate {real:.2f}")
    figures.add(f"{title}, off the real rate by", abs(stated - real), at_most=0.07)


def show_coverage(figures, what, asked, covered):
    for name, share in covered.items():
        figures.add(f"{name}: {what}, % covered", share, at_least=asked - 2, at_most=asked + 2)
    low, high = min(covered, key=covered.get), max(covered, key=covered.get)
    figures.show(
        "trust",
        f"{asked}% {what} on {len(covered)} tables: % covered",
        np.mean(list(covered.values())),
        detail=f"{low} {covered[low]:.1f} to {high} {covered[high]:.1f}",
    )


def test_sets(figures, seeds):
    covered = {}
    for name in with_enough_test_rows((*TABLES, *FRAMES)):
        _, y, X_test, y_test = load(name)
        is_true = y_test[:, None] == np.unique(y)
        sets = [fitted(name, seed).predict_set(X_test, coverage=0.95) for seed in seeds]
        covered[name] = 100 * np.mean([(each & is_true).any(axis=1) for each in sets])
    show_coverage(figures, "sets", 95, covered)


def conformal_lightgbm_width(name, seed, coverage):
    """Of intervals around a model of four fifths of the rows, from its errors on the others."""
    X, y, _, _ = load(name)
    held, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
    run = boosting.run_on("lightgbm", name, (take(X, rest), y[rest], take(X, held)), 0)
    rank = int(np.ceil((len(held) + 1) * coverage))
    return 2 * np.sort(np.abs(run.answers - y[held]))[rank - 1]


def test_intervals(figures, seeds):
    covered, widths = {}, {}
    for name in REGRESSIONS:
        _, _, X_test, y_test = load(name)
        bounds = [fitted(name, seed).predict_interval(X_test, coverage=0.9) for seed in seeds]
        low, high = np.moveaxis(bounds, -1, 0)
        covered[name] = 100 * np.mean((low <= y_test) & (y_test <= high))
        peer = np.mean([conformal_lightgbm_width(name, seed, 0.9) for seed in seeds])
        widths[name] = np.mean(high - low) / peer
        figures.add(f"{name}: width of intervals over LightGBM's", widths[name])
    show_coverage(figures, "intervals", 90, {n: covered[n] for n in with_enough_test_rows(covered)})
    title = "7 regressions: their width over split conformal LightGBM's"
    figures.show("trust", title, np.mean(list(widths.values())), at_most=1)


@pytest.mark.parametrize("is_calibrated", [False, True], ids=["after_fit", "calibrated"])
def test_abstention(figures, seeds, is_calibrated):
    """clinc150's test messages are harder than its training ones, and like its validation ones."""
    data, found = arrays("clinc150"), []
    X, y, strange = data["X_test"], data["y_test"], data["X_oos_test"]
    for seed in seeds:
        model = fitted("clinc150", seed)
        if is_calibrated:
            model.calibrate(data["X_val"], data["y_val"])
        answered = model.is_confident(X, max_error=0.02)
        wrong = (model.predict(X) != y)[answered]
        at_five = model.novelty(strange) > np.quantile(model.novelty(X), 0.95)
        rates = answered, wrong, model.is_unknown(strange), model.is_unknown(X), at_five
        found.append([100 * np.mean(each) for each in rates])
    answered, wrong, caught, flagged, at_five = np.mean(found, axis=0)
    title = "clinc150" + ", after `calibrate`" * is_calibrated
    record = figures.add if is_calibrated else partial(figures.show, "trust")
    name = f"{title}: % answered at a 2% error limit"
    record(name, answered, at_least=90, detail=f"{wrong:.1f}% wrong")
    figures.add(f"{title}: % wrong of those", wrong, at_most=2)
    name = f"{title}: % of out-of-scope messages flagged"
    record(name, caught, at_least=86, detail=f"{flagged:.1f}% of the rest")
    figures.add(f"{name}, at exactly 5% of the rest", at_five, at_least=86)


def test_corrections(figures, seeds):
    """Every error on a random half of the test rows is corrected."""
    held, costs = [], {}
    for name in ("clinc150", "banking77", "letter", "credit"):
        _, _, X, y = load(name)
        changes = []
        for seed in seeds:
            model = fitted(name, seed)
            half, other = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
            before = model.predict(X)
            wrong = half[before[half] != y[half]]
            model.correct(take(X, wrong), y[wrong])
            after = model.predict(X)
            held.extend(after[wrong] == y[wrong])
            changes.append(error(after[other], y[other]) - error(before[other], y[other]))
        costs[name] = np.mean(changes)
        figures.add(f"{name}: error that corrections add elsewhere", costs[name], at_most=0.2)
    detail = f"error on other rows moves {min(costs.values()):+.2f} to {max(costs.values()):+.2f}"
    title = "4 data sets: % of corrections that hold"
    figures.show("trust", title, 100 * np.mean(held), at_least=100, detail=detail)


def test_new_intents(figures, seeds):
    """Ten intents are left out, and each is taught alone to a copy of the model."""
    X, y, X_test, y_test = load("clinc150")
    found = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        new = rng.choice(np.unique(y), 10, replace=False)
        is_known, is_old = ~np.isin(y, new), ~np.isin(y_test, new)
        base = estimator("clinc150", seed).fit(X[is_known], y[is_known])
        before = error(base.predict(X_test[is_old]), y_test[is_old])
        for intent in new:
            taught = rng.choice(np.flatnonzero(y == intent), 5, replace=False)
            answers = deepcopy(base).partial_fit(X[taught], y[taught]).predict(X_test)
            recall = 100 - error(answers[y_test == intent], intent)
            found.append([recall, error(answers[is_old], y_test[is_old]) - before])
    recall, cost = np.mean(found, axis=0)
    title = "clinc150: % recall of a new intent from five examples"
    figures.show("trust", title, recall, at_least=85, detail=f"old ones' error {cost:+.2f}")
    figures.add("clinc150: error that a new intent adds to the old ones", cost, at_most=0.5)


def test_suspects(figures, seeds):
    X, y, _, _ = load("letter")
    shares = []
    for seed in seeds:
        labels = flipped(y, 0.1, seed)
        is_planted = labels != y
        suspects = estimator("letter", seed).fit(X, labels).suspects(int(is_planted.sum()))
        shares.append(100 * is_planted[suspects].sum() / is_planted.sum())
    title = "letter, 10% wrong labels: % of them among as many `suspects`"
    figures.show("trust", title, np.mean(shares), at_least=90)
