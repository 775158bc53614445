"""The models' loss and time on the modern tables, beside CatBoost's, and on few examples."""

from functools import cache, partial

import numpy as np
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from bench import datasets, modern
from bench.figures import best_time, cpu_time, duration
from bench.scores import error
from hedgerow import HedgerowClassifier


@cache
def run(name, seed, *, shuffled=False):
    """Our loss over CatBoost's, and the processor seconds of our fit."""
    X, y, X_test, y_test = modern.load(name)
    if shuffled:
        order = np.random.default_rng(seed).permutation(len(y))
        X, y = X.iloc[order], y[order]
    with threadpool_limits(1):
        seconds, model = cpu_time(partial(modern.estimator(y, seed).fit, X, y))
    return modern.loss(model, X_test, y_test) / modern.peers().catboost[name], seconds


def ratios(names, seeds, **options):
    return np.array([np.mean([run(name, seed, **options)[0] for seed in seeds]) for name in names])


def test_losses(figures, seeds):
    peers = modern.peers()
    ours, theirs = ratios(peers.index, seeds), peers.lightgbm_stopped / peers.catboost
    for name, own, peer in zip(peers.index, ours, theirs, strict=True):
        rivals = [who for who, ratio in (("CatBoost", 1), ("LightGBM", peer)) if ratio < own]
        cells = {"hedgerow": f"{own:.3f}", "LightGBM": f"{peer:.3f}"}
        figures.publish("modern", name, cells, [(who, "loss", name) for who in rivals])
    title = "34 tasks: loss over CatBoost's"
    for name, find, target in (
        (f"{title}, geometric mean", gmean, {"at_most": 0.945}),
        (f"{title}, worst", max, {"at_most": 1.06}),
        ("34 tasks: won against CatBoost", lambda x: (x < 1).sum(), {"at_least": 28}),
    ):
        figures.show(
            "modern_summary", name, find(ours), detail=f"LightGBM {find(theirs):.4g}", **target
        )


def test_the_future(figures, seeds):
    names = [name for name in modern.peers().index if name.endswith("_by_time")]
    for title, options in (("in time order", {}), ("shuffled", {"shuffled": True})):
        name = f"4 tasks on later dates, trained {title}: loss over CatBoost's"
        figures.show("modern_summary", name, gmean(ratios(names, seeds, **options)), at_most=0.97)


def test_the_time_of_fit(figures):
    times = np.array(
        [(run(name, 0)[1], modern.catboost_seconds(name)) for name in modern.peers().index]
    )
    for title, find in (("geometric mean", gmean), ("total", partial(np.sum, axis=0))):
        ours, theirs = find(times)
        name = f"34 tasks: CatBoost's time of `fit` over ours, {title}"
        detail = f"{duration(theirs)}; {duration(ours)}"
        figures.show("modern_summary", name, theirs / ours, at_least=6, detail=detail)


def test_fit_on_two_threads(figures):
    gains = []
    for name in ("adult", "house_16h", "weather_aus", "students_dropout"):
        X, y, _, _ = modern.load(name)
        one, two = (best_time(partial(modern.estimator(y, 0, n).fit, X, y), 2)[0] for n in (1, 2))
        gains.append(one / two)
    figures.show(
        "costs", "4 modern tasks, `fit`: times faster on two threads", gmean(gains), at_least=1.7
    )


def test_few_examples(figures, seeds):
    X, y, X_test, y_test = datasets.load("clinc150")
    for count in (5, 10):
        errors = []
        for seed in seeds:
            order = np.random.default_rng(seed).permutation(len(y))
            rows = np.concatenate([order[y[order] == label][:count] for label in np.unique(y)])
            # The best of C = 1, 10 and 100 on other rows.
            models = HedgerowClassifier(random_state=seed), LogisticRegression(C=100, max_iter=500)
            errors.append([error(x.fit(X[rows], y[rows]).predict(X_test), y_test) for x in models])
        ours, theirs = np.mean(errors, axis=0)
        name = f"clinc150, {count} examples of each intent: error, %"
        detail = f"logistic regression {theirs:.1f}"
        figures.show("modern_summary", name, ours, at_most=round(theirs, 2), detail=detail)
