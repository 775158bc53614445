"""Answers on the 34 modern tasks, beside CatBoost's on the same frames, and exported files."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pytest
from scipy.stats import gmean

from bench import models, modern
from bench.cache import cached, digest
from bench.figures import duration, race
from hedgerow._core import runtime
from tests.serving.library import Served

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

# CatBoost's time of prediction follows from its 1,000 trees of depth 6, their borders and their
# combinations of categories. On seven tasks, a fit on so many rows took 0.7 to 1.2 times as long to
# predict as one on all rows, and 0.96 in geometric mean. It saves ten minutes of fits.
_PEER_ROWS = 2000
_LONE_ROWS = 200


def strings_of(X):
    return list(X.select_dtypes(exclude=["number", "bool"]))


def without_gaps(X):
    """CatBoost refuses NaN among categories, and we read an empty string as a gap."""
    return X.fillna(dict.fromkeys(strings_of(X), "")).astype(dict.fromkeys(strings_of(X), str))


@cache
def ours(name):
    X, y, _, _ = modern.load(name)
    key, fit = (models.package_digest(), digest(X, y)), partial(modern.estimator(y, 0).fit, X, y)
    return cached("hedgerow", f"serving-{name}", key, fit)


@cache
def catboost(name):
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, y, _, _ = modern.load(name)

    def fit():
        rows = X.sample(min(len(X), _PEER_ROWS), random_state=0)
        model = (CatBoostRegressor if modern.is_regression(y) else CatBoostClassifier)(
            cat_features=strings_of(X), thread_count=1, allow_writing_files=False
        )
        return model.fit(without_gaps(rows), y[X.index.get_indexer(rows.index)], verbose=False)

    return cached("catboost", f"serving-{name}", (_PEER_ROWS, digest(X, y)), fit)


def values_of(model):
    return getattr(model, "predict_proba", model.predict)


def seconds_a_row(name, our_batches, their_batches, rows, rounds):
    def each(call, batches):
        for batch in batches:
            call(batch)

    theirs = partial(values_of(catboost(name)), thread_count=1)
    calls = [
        partial(each, values_of(ours(name)), our_batches),
        partial(each, theirs, their_batches),
    ]
    return [seconds / rows for seconds in race(dict(enumerate(calls)), rounds).values()]


def compare(figures, title, times, target):
    own, theirs = gmean(times)
    figures.speedup("serving", title, own, "CatBoost", theirs, at_least=target)
    ratios = dict(zip(modern.peers().index, np.divide(*np.transpose(times)[::-1]), strict=True))
    worst = min(ratios, key=ratios.get)
    detail = f"{worst}; slower on {sum(ratio < 1 for ratio in ratios.values())} tasks"
    figures.add(f"{title}: times faster, at worst", ratios[worst], detail=detail)


@pytest.mark.parametrize("kind", ["category", "str"])
@pytest.mark.parametrize("size", [100, 20_000])
def test_batches(figures, size, kind):
    times = []
    for name in modern.peers().index:
        X = without_gaps(modern.load(name)[2])
        X = X.astype(dict.fromkeys(strings_of(X), kind))
        rows = np.resize(np.arange(len(X)), max(size, 1000))
        batches = [X.iloc[part] for part in rows.reshape(-1, size)]
        times.append(seconds_a_row(name, batches, batches, len(rows), rounds=2))
    how = "pandas categories" if kind == "category" else "plain strings"
    target = 1.5 if runtime.instruction_set() == "avx2" else 2
    compare(figures, f"34 tasks, frames of {size:,} rows with {how}", times, target)


@pytest.mark.parametrize(("form", "target"), [("dict", 20), ("list", 20), ("frame", 10)])
def test_lone_rows(figures, form, target):
    """CatBoost takes no dict, so it gets a list."""
    times = []
    for name in modern.peers().index:
        X = without_gaps(modern.load(name)[2][:_LONE_ROWS])
        dicts, frames = X.to_dict("records"), [X[i : i + 1] for i in range(len(X))]
        lists = [list(row.values()) for row in dicts]
        given = {"dict": (dicts, lists), "list": ([[row] for row in lists], lists)}
        times.append(seconds_a_row(name, *given.get(form, (frames, frames)), len(X), rounds=3))
    compare(figures, f"34 tasks, a lone row as a {form}", times, target)


def test_exported_files(figures, tmp_path):
    shares, gaps, times = [], [], []
    for name in modern.peers().index:
        model, X = ours(name), modern.load(name)[2]
        model.save(tmp_path / "saved")
        model.export(tmp_path / "served")
        shares.append((tmp_path / "served").stat().st_size / (tmp_path / "saved").stat().st_size)
        if any(note.startswith("text") for note in model.encoder_.columns_.values()):
            continue
        served, expected = Served(tmp_path / "served"), values_of(model)(X).reshape(len(X), -1)
        call = partial(served.answer, served.cells(X), len(X))
        with ThreadPoolExecutor(4) as pool:
            gaps.append(
                max(
                    np.abs(x.result() - expected).max()
                    for x in [pool.submit(call) for _ in range(4)]
                )
            )
        times.append(race({"C": call}, 1)["C"] / len(X))
    title = "34 tasks: an exported file's size over the saved one's, mean"
    figures.show(
        "exported", title, np.mean(shares), at_most=0.5, detail=f"at most {max(shares):.2f}"
    )
    title = (
        f"{len(gaps)} tasks without free text: the C library on four threads, largest difference"
    )
    figures.show(
        "exported", title, max(gaps), at_most=1e-6, detail=f"{duration(gmean(times))} a row on one"
    )
