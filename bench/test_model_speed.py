"""The classifier's speed with its defaults, against gradient boosting and neighbor indexes."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import hedgerow
from bench import boosting, indexes
from bench.datasets import TABLES, load
from bench.figures import best_time, byte_target, cpu_time, digits, duration, race
from bench.models import estimator, fit_seconds, fitted
from bench.scores import error

# LightGBM names the columns of an array, and then warns that the next array has no names.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def compare(figures, call, times, targets):
    """`times` has a row for each table: ours, and then each peer's. `targets` are by peer."""
    times = np.array(times)
    ours, *theirs = gmean(times)
    cells, losses, brief = {"hedgerow": duration(ours)}, [], []
    for column, (peer, seconds) in enumerate(zip(boosting.PEERS.values(), theirs, strict=True), 1):
        title, detail = f"20 tables, {call}", f"{duration(ours)}; {duration(seconds)}"
        figures.add(
            f"{title}: times faster than {peer}",
            seconds / ours,
            at_least=targets.get(peer),
            detail=detail,
        )
        cells[peer] = f"{duration(seconds)} ({digits(seconds / ours)})"
        brief.append(f"{digits(seconds / ours)} ({detail})")
        wins = np.array(TABLES)[times[:, column] < times[:, 0]]
        places = wins if len(wins) <= 3 else [f"{len(wins)} of 20 tables"]
        losses += [(peer, f"speed of {call}", str(place)) for place in places]
    figures.publish("boosting_speed", call, cells, losses, ", ".join(brief))
    for name, row in zip(TABLES, times, strict=True):
        detail = "{}; LightGBM {}; CatBoost {}".format(*map(duration, row))
        floor = 1 if "LightGBM" in targets else None
        figures.add(
            f"{name}, {call}: times faster than LightGBM",
            row[1] / row[0],
            at_least=floor,
            detail=detail,
        )


def test_fit_on_tables(figures):
    times = [list(map(fit_seconds, TABLES)), *map(boosting.fit_seconds, boosting.PEERS)]
    compare(figures, "`fit`", np.transpose(times), {"CatBoost": 4})


def test_fit_on_two_threads(figures):
    with threadpool_limits(2):
        fits = [partial(estimator(name, 0, n_jobs=2).fit, *load(name)[:2]) for name in TABLES]
        two = gmean([best_time(fit, 1)[0] for fit in fits])
    one = gmean([fit_seconds(name) for name in TABLES])
    title, detail = (
        "20 tables, `fit`: times faster on two threads",
        f"{duration(one)}; {duration(two)}",
    )
    figures.show("costs", title, one / two, at_least=1.7, detail=detail)


def test_fit_on_mnist(figures):
    forest = hedgerow.BoundaryForestClassifier(random_state=0, n_jobs=1)
    plain, _ = cpu_time(partial(forest.fit, *load("mnist")[:2]))
    ours = fit_seconds("mnist")
    title, detail = (
        "mnist, `fit`: times the published forest's",
        f"{duration(ours)}; {duration(plain)}",
    )
    figures.show("costs", title, ours / plain, at_most=12, detail=detail)


def predictors(name):
    return {
        "hedgerow": fitted(name).predict,
        "LightGBM": boosting.run("lightgbm", name).model.predict,
        # `predict` would otherwise use every core.
        "CatBoost": partial(boosting.run("catboost", name).model.predict, thread_count=1),
    }


def one_by_one(predict, rows):
    return [predict(row) for row in rows[:, None]]


@pytest.mark.parametrize("is_alone", [False, True], ids=["batch", "alone"])
def test_predict_on_tables(figures, is_alone):
    times = []
    for name in TABLES:
        rows = load(name)[2][: 60 if is_alone else None]
        calls = {
            who: partial(one_by_one, predict, rows) if is_alone else partial(predict, rows)
            for who, predict in predictors(name).items()
        }
        with threadpool_limits(1):
            times.append([seconds / len(rows) for seconds in race(calls).values()])
    call, target = ("lone-row `predict`", 20) if is_alone else ("`predict`", byte_target(3))
    compare(figures, call, times, {"LightGBM": target})


# With a dot product of bytes in the kernels, and without.
_TARGETS = dict(zip(indexes.DATA_SETS, [(8, 4), (6, 3), (4, 2.5), (5, 4)], strict=True))


@pytest.mark.parametrize("name", indexes.DATA_SETS)
def test_predict_against_indexes(figures, name):
    _, _, X_test, y_test = load(name)
    predict = partial(fitted(name).predict, X_test)
    wrong = error(predict(), y_test)
    seconds, peer, theirs = indexes.race_the_fastest(name, {"ours": predict})
    errors = wrong, peer.error
    ours, target = seconds["ours"], _TARGETS[name][byte_target(1) < 1]
    figures.speedup("index_speed", name, ours, str(peer), theirs, at_least=target, errors=errors)
    figures.add(f"{name}: error, less that peer's", wrong - peer.error, at_most=0)
    figures.publish("model_points", name, {"HedgerowClassifier": [(ours, wrong)]})
