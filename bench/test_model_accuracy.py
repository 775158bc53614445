"""The models' test error with defaults and raw columns, beside gradient boosting's."""

import numpy as np
import pytest

from bench import boosting
from bench.datasets import FRAMES, REGRESSIONS, TABLES, WIDE, flipped, load
from bench.models import estimator, fitted
from bench.scores import auc, brier, error, rmse

NAMES = ("hedgerow", *boosting.PEERS.values())


def scores(name, seeds, score):
    """The mean of `score` for us, LightGBM and CatBoost."""
    _, y, X_test, y_test = load(name)
    found = []
    for seed in seeds:
        model = fitted(name, seed)
        peers = [boosting.run(peer, name, seed).answers for peer in boosting.PEERS]
        if name in REGRESSIONS:
            found.append([score(answers, y_test) for answers in (model.predict(X_test), *peers)])
        else:
            assert np.array_equal(model.classes_, np.unique(y))
            everyone = model.predict_proba(X_test), *peers
            found.append([score(proba, model.classes_, y_test) for proba in everyone])
    return np.mean(found, axis=0)


def likeliest_error(proba, classes, truth):
    return error(classes[proba.argmax(axis=1)], truth)


def publish(figures, table, what, rows, decimals, better=np.less):
    """A row for each data set, and one of their means, which is returned."""
    rows = {**rows, "mean": np.mean(list(rows.values()), axis=0)}
    for name, row in rows.items():
        shown = dict(zip(NAMES, np.round(row, decimals), strict=True))
        cells = {who: f"{value:.{decimals}f}" for who, value in shown.items()}
        losses = [(who, what, name) for who in NAMES[1:] if better(shown[who], shown["hedgerow"])]
        figures.publish(table, name, cells, losses)
        if name != "mean":
            figures.add(f"{name}: {what}", row[0], detail=beside_peers(row))
    return rows["mean"]


def beside_peers(row):
    return f"LightGBM {row[1]:.4g}; CatBoost {row[2]:.4g}"


def test_tables(figures, seeds):
    rows = {name: scores(name, seeds, likeliest_error) for name in sorted(TABLES)}
    mean = publish(figures, "tables", "error", rows, 1)
    figures.add("20 tables: mean error, %", mean[0], at_most=12.0, detail=beside_peers(mean))
    figures.add("20 tables: mean error, less CatBoost's", mean[0] - mean[2], at_most=0)


def test_frames(figures, seeds):
    rows = {name: scores(name, seeds, auc) for name in FRAMES}
    mean = publish(figures, "frames", "AUC", rows, 1, np.greater)
    figures.add("6 frames: mean AUC, %", mean[0], at_least=88, detail=beside_peers(mean))


def test_brier_scores(figures, seeds):
    rows = {name: scores(name, seeds, brier) for name in FRAMES}
    publish(figures, "brier", "Brier score", rows, 4)
    count = sum(row[0] <= row[1] for row in rows.values())
    figures.add("6 frames: how many have a Brier score at most LightGBM's", count, at_least=5)


def test_regressions(figures, seeds):
    rows = {name: scores(name, seeds, rmse) for name in REGRESSIONS}
    rows = {name: row / row[1] for name, row in rows.items()}
    mean, worst = publish(figures, "regressions", "RMSE", rows, 2), max(r[0] for r in rows.values())
    title = "7 regressions: RMSE over LightGBM's"
    figures.add(f"{title}, mean", mean[0], at_most=0.93, detail=beside_peers(mean))
    figures.add(f"{title}, worst", worst, at_most=1.08)


def show_error(figures, name, mean, target):
    figures.add(f"{name}: error, %", mean, at_most=target)
    figures.publish("errors", name, {"hedgerow": f"{mean:.2f}"})


@pytest.mark.parametrize(("name", "target"), list(zip(WIDE, (2.0, 11.7, 4.6, 8.3), strict=True)))
def test_wide_rows(figures, seeds, name, target):
    _, _, X_test, y_test = load(name)
    mean = np.mean([error(fitted(name, seed).predict(X_test), y_test) for seed in seeds])
    show_error(figures, name, mean, target)


@pytest.mark.parametrize(("name", "target"), [("letter", 4.5), ("pendigits", 3.0)])
def test_wrong_labels(figures, seeds, name, target):
    X, y, X_test, y_test = load(name)
    models = (estimator(name, seed).fit(X, flipped(y, 0.2, seed)) for seed in seeds)
    mean = np.mean([error(model.predict(X_test), y_test) for model in models])
    show_error(figures, f"{name}, 20% wrong labels", mean, target)
