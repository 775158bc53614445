"""Forgetting, and drifting streams in fixed memory. Times are processor times on one thread."""

import time

import numpy as np
import psutil
import pytest
from sklearn.neighbors import NearestNeighbors

from bench import streams
from bench.datasets import load
from bench.knn import vote_errors
from hedgerow import BoundaryForestClassifier

BATCH = 2000


def clocked(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def test_forgetting(figures):
    X, y, X_test, y_test = load("mnist")
    errors, shares = [], []
    for seed in range(3):
        model = BoundaryForestClassifier(random_state=seed, n_jobs=1).fit(X, y)
        gone = np.random.default_rng(seed).choice(
            model.example_ids_, len(model.example_ids_) // 10, replace=False
        )
        singly = [clocked(model.forget, name) for name in gone[:100]]
        together = clocked(model.forget, gone[100:])
        fresh = BoundaryForestClassifier(random_state=seed, n_jobs=1)
        refit = clocked(fresh.fit, np.delete(X, gone, axis=0), np.delete(y, gone))
        errors.append([100 - 100 * each.score(X_test, y_test) for each in (model, fresh)])
        shares.append(np.array([np.median(singly), np.mean(singly), together]) / refit)
    (ours, refitted), (median, mean, tenth) = np.mean(errors, axis=0), np.mean(shares, axis=0)
    figures.add(
        "mnist: error after forgetting a tenth, over a fresh fit",
        ours - refitted,
        at_most=0.3,
        detail=f"{ours:.2f} and {refitted:.2f}",
    )
    figures.add(
        "mnist: median time to forget one example, over a refit",
        median,
        at_most=0.01,
        detail=f"mean {mean:.4f}; a tenth in one call {tenth:.2f}; refit {refit:.2f} s",
    )


def window_errors(X, y, queries, truth):
    distances, near = NearestNeighbors(n_neighbors=15, algorithm="brute").fit(X).kneighbors(queries)
    return vote_errors(distances, y[near], truth)


def follow(stream, period, count, checks):
    """Feeds a bounded forest, and tests it, with two windows, on the 500 rows after each check.

    One window has the forest's bytes, and the other as many rows as the forest stores. Returns
    the three errors, and the time a row, the model's bytes and the process's for each batch.
    """
    rng, process = np.random.default_rng(0), psutil.Process()
    model = BoundaryForestClassifier(20, max_nodes=400, random_state=0, n_jobs=1)
    ours, same_bytes, same_rows, costs, recent = [], [], [], [], []
    for start in range(0, count, BATCH):
        X, y = streams.draw(stream, rng, start, BATCH, period)
        seconds = clocked(model.partial_fit, X, y)
        costs.append([seconds / BATCH, model.nbytes_, process.memory_info().rss])
        window = model.nbytes_ // (X[0].nbytes + 4)
        recent = [*recent[-(window // BATCH + 1) :], (X, y)]
        if start + BATCH not in checks:
            continue
        X, y = (np.concatenate(part) for part in zip(*recent, strict=True))
        future = streams.draw(stream, rng, start + BATCH, 500, period)
        ours.append(100 - 100 * model.score(*future))
        for errors, size in ((same_bytes, window), (same_rows, len(model.example_ids_))):
            errors.append(window_errors(X[-size:], y[-size:], *future))
    best = [np.mean(errors, axis=0).min() for errors in (same_bytes, same_rows)]
    return np.mean(ours), *best, np.array(costs)


def test_ten_million_rows(figures):
    count = 10**7
    ours, same_bytes, same_rows, costs = follow(
        streams.marching_clusters, 200_000, count, range(200_000, count + 1, 200_000)
    )
    tenths = np.array([np.median(part, axis=0) for part in np.array_split(costs, 10)])
    units = [
        ("time a row", 1e6, "µs", 1.2),
        ("model", 1e-6, "MB", 1.1),
        ("process", 1e-6, "MB", 1.1),
    ]
    for values, (name, scale, unit, limit) in zip(tenths.T, units, strict=True):
        figures.add(
            f"10⁷ drifting rows: {name}, last million over second",
            values[-1] / values[1],
            at_most=limit,
            detail=" ".join(f"{scale * value:.3g}" for value in values) + f" {unit}",
        )
    figures.add(
        "10⁷ drifting rows: error over the best kNN with the same memory",
        ours - same_bytes,
        at_most=0,
        detail=f"{ours:.1f} and {same_bytes:.1f}; with as many rows {same_rows:.1f}",
    )


@pytest.mark.parametrize("period", [100_000, 3_000_000])
@pytest.mark.parametrize("stream", streams.STREAMS)
def test_kinds_of_drift(figures, stream, period):
    ours, same_bytes, same_rows, _ = follow(stream, period, 100_000, range(52_000, 100_001, 6000))
    figures.add(
        f"{stream.__name__}, period {period:,}: error",
        ours,
        detail=f"kNN with the same memory {same_bytes:.1f}, with as many rows {same_rows:.1f}",
    )
