"""Whether the stated rates hold on the modern tables, and at what price in size and answers."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import hedgerow
from bench import modern
from bench.cache import cached, digest
from bench.datasets import load
from hedgerow._rates import conformal_limit, doubt_limit

_COVERAGE, _LIMITS = 0.9, (0.02, 0.05, 0.1)
# CatBoost takes minutes on each larger table.
_MOST_ROWS_FOR_PEER = 10_000


def _confident(choose, is_wrong):
    """For each limit that the rows allow: the share answered, and the share of those wrong."""
    found = {}
    for limit in _LIMITS:
        try:
            chosen = choose(limit)
        except ValueError:  # Too few rows were held out.
            continue
        found[limit] = chosen.mean(), is_wrong[chosen].sum() / max(chosen.sum(), 1)
    return found


@cache
def ours(name, seed):
    """The share covered, the mean size or width, and `_confident`."""
    X, y, X_test, y_test = modern.load(name)
    model = modern.estimator(y, seed).fit(X, y)
    if modern.is_regression(y):
        low, high = model.predict_interval(X_test, _COVERAGE).T
        return np.mean((low <= y_test) & (y_test <= high)), np.mean(high - low), {}
    sets = model.predict_set(X_test, _COVERAGE)
    covered = (sets & (y_test[:, None] == model.classes_)).any(axis=1).mean()
    is_wrong = model.predict(X_test) != y_test
    return (
        covered,
        sets.sum(axis=1).mean(),
        _confident(lambda x: model.is_confident(X_test, x), is_wrong),
    )


def catboost(name):
    """The same size or width and `_confident`, by split conformal prediction on a fifth."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, y, X_test, y_test = modern.load(name)
    both, cut = modern._for_catboost(pd.concat([X, X_test])), len(y) * 4 // 5

    def answers():
        kind = CatBoostRegressor if modern.is_regression(y) else CatBoostClassifier
        options = {"thread_count": 1, "allow_writing_files": False, "verbose": False}
        model = kind(cat_features=list(both.select_dtypes("category")), **options)
        model.fit(both[:cut], y[:cut])
        return getattr(model, "predict_proba", model.predict)(both[cut:])

    held, test = np.split(
        cached("catboost", f"{name}-conformal", digest(X, y), answers), [len(y) - cut]
    )
    if modern.is_regression(y):
        return 2 * conformal_limit(np.abs(held - y[cut:]), _COVERAGE), {}
    classes = np.unique(y[:cut])
    size = (-test <= conformal_limit(-held[y[cut:, None] == classes], _COVERAGE)).sum(axis=1).mean()
    known = -np.log(held.max(axis=1)), classes[held.argmax(axis=1)] != y[cut:], np.arange(len(held))
    doubts, is_wrong = -np.log(test.max(axis=1)), classes[test.argmax(axis=1)] != y_test
    return size, _confident(lambda limit: doubts <= doubt_limit(*known, limit), is_wrong)


def test_coverage(figures, seeds):
    covered = {}
    for name in modern.peers().index:
        covered[name] = 100 * np.mean([ours(name, seed)[0] for seed in seeds])
        bounds = (
            {"at_least": 85} if name.endswith("_by_time") else {"at_least": 88.5, "at_most": 92.5}
        )
        figures.add(f"{name}: % covered", covered[name], **bounds)
    later = [covered.pop(name) for name in list(covered) if name.endswith("_by_time")]
    shares = np.array(list(covered.values()))
    title = "30 modern tables: those where 90% sets or intervals cover 88.5% to 92.5%"
    detail = f"{shares.min():.1f}% to {shares.max():.1f}% over all"
    figures.show("trust", title, np.sum(np.abs(shares - 90.5) <= 2), at_least=27, detail=detail)
    figures.show("trust", "4 tables in time order: the least % covered", min(later), at_least=85)


def test_error_limits(figures, seeds):
    found = [ours(name, seed)[2] for name in modern.peers().index for seed in seeds]
    is_over = [wrong > limit for own in found for limit, (_, wrong) in own.items()]
    title = "modern tables, `is_confident` at 2%, 5% and 10%: % of cases over the limit"
    figures.show("trust", title, 100 * np.mean(is_over), at_most=12.5, detail=f"of {len(is_over)}")


def test_against_conformal_catboost(figures, seeds):
    names = [x for x in modern.peers().index if len(modern.load(x)[1]) <= _MOST_ROWS_FOR_PEER]
    sizes, answered = [], []
    for name in names:
        (size, confident), own = catboost(name), [ours(name, seed) for seed in seeds]
        sizes.append(np.mean([found[1] for found in own]) / size)
        figures.add(f"{name}: size or width over CatBoost's", sizes[-1])
        for limit, (share, _) in confident.items():
            answered.append([np.mean([found[2].get(limit, [0])[0] for found in own]), share])
    title = f"{len(names)} modern tables of up to 10,000 rows"
    ratio, (share, peer) = np.exp(np.log(sizes).mean()), 100 * np.mean(answered, axis=0)
    figures.show(
        "trust", f"{title}: size or width over split conformal CatBoost's", ratio, at_most=1
    )
    title += ": % of rows that `is_confident` answers"
    figures.show("trust", title, share, at_least=peer, detail=f"CatBoost {peer:.1f}")


@pytest.mark.parametrize("examples", [5])
def test_gibberish(figures, seeds, examples):
    X, y, X_test, y_test = load("banking77")
    found = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = pd.Series(y).groupby(y).sample(examples, random_state=seed).index
        model = hedgerow.HedgerowClassifier(random_state=seed).fit([X[i] for i in rows], y[rows])
        letters = list("abcdefghijklmnopqrstuvwxyz")
        words = ["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(1000)]
        gibberish = [" ".join(rng.choice(words, rng.integers(1, 8))) for _ in range(300)]
        sets = model.predict_set(X_test, _COVERAGE) & (y_test[:, None] == model.classes_)
        rates = model.is_unknown(gibberish), model.is_unknown(X_test), sets.any(axis=1)
        found.append([100 * np.mean(each) for each in rates])
    caught, alarms, covered = np.mean(found, axis=0)
    title = f"banking77, {examples} examples an intent"
    detail = f"{alarms:.1f}% of real messages"
    figures.show("trust", f"{title}: % of gibberish flagged", caught, at_least=95, detail=detail)
    figures.add(f"{title}: % of real messages flagged", alarms, at_most=8)
    figures.add(f"{title}: % covered by 90% sets", covered, at_least=87)
