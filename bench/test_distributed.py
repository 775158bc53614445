"""Forests on a Dask cluster of two one-thread worker processes."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from sklearn.base import clone

from bench.datasets import load
from bench.figures import best_time, timed
from hedgerow import BoundaryForestClassifier, BoundaryForestNeighbors, merge
from hedgerow.distributed import fit, predict
from tests.distributed.cluster import local_client
from tests.forest.compare import snapshot


@pytest.fixture(scope="module")
def _running():
    with local_client() as client:
        yield client


@pytest.fixture
def client(_running):
    _running.cluster.scale(2)
    _running.wait_for_workers(2)
    _running.run(exec, "import hedgerow.distributed")
    return _running


def in_chunks(client, *arrays):
    """Four chunks of each, already on the workers, as the output of a pipeline would be."""
    with pytest.warns(UserWarning, match="large graph"):
        lazy = [da.from_array(a, chunks=(len(a) // 4, *a.shape[1:])).persist() for a in arrays]
    for array in lazy:
        array.sum().compute()
    return lazy


def cpu_time(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def workers_time(client):
    return sum(client.run(time.process_time).values())


def test_split_trees_is_exact(client, figures):
    X, y, *_ = load("mnist")
    forest = BoundaryForestClassifier(shuffle=False, random_state=0)
    same = snapshot(fit(forest, *in_chunks(client, X, y))) == snapshot(forest.fit(X, y))
    figures.add("split=trees, mnist: equal to one process, bit for bit", same, at_least=1)
    assert same


def test_two_workers_against_one(benchmark, client, figures):
    X, y, X_test, _ = load("mnist")
    # n_jobs asks for the second core, which a worker with one thread must leave alone.
    forest = BoundaryForestClassifier(40, shuffle=False, random_state=0, n_jobs=2)
    sample, _ = best_time(lambda: clone(forest).set_params(n_jobs=1).fit(X, y), rounds=2)
    forest.set_params(n_estimators=2 * round(20 * 55 / sample))
    data = in_chunks(client, X, y)
    before = workers_time(client)
    two, expected = timed(benchmark, lambda: fit(forest, *data), rounds=1)
    busy = workers_time(client) - before

    client.cluster.scale(1)
    while len(client.nthreads()) > 1:
        time.sleep(0.1)
    before = workers_time(client)
    one, model = best_time(lambda: fit(forest, *data), rounds=1)
    fitting = (workers_time(client) - before) / one
    assert snapshot(model) == snapshot(expected)
    detail = f"{forest.n_estimators} trees: {one:.1f} s and {two:.1f} s ({busy:.1f} s of CPU)"
    figures.add(
        "split=trees, mnist: two workers against one", one / two, at_least=1.5, detail=detail
    )

    answers = predict(model, da.from_array(X_test[:4000], chunks=(1000, -1)))
    before = workers_time(client)
    wall, _ = best_time(answers.compute, rounds=1)
    asking = (workers_time(client) - before) / wall
    figures.add("cores that a one-thread worker uses to fit", fitting, at_most=1.1)
    figures.add("cores that a one-thread worker uses to predict", asking, at_most=1.1)


def test_split_rows_against_one_forest(client, figures):
    X, y, X_test, y_test = load("mnist")
    forests = [BoundaryForestClassifier(random_state=seed) for seed in range(3)]

    def error(model):
        assert len(set(model.example_ids_)) == len(model.example_ids_)
        return 100 * (1 - model.score(X_test, y_test))

    whole = np.mean([error(clone(forest).fit(X, y)) for forest in forests])
    for name, order in ("as given", slice(None)), ("sorted", np.argsort(y, kind="stable")):
        data = in_chunks(client, X[order], y[order])
        errors = [error(fit(forest, *data, split="rows")) for forest in forests]
        figures.add(
            f"split=rows, mnist {name}, four parts: points of error over one forest",
            np.mean(errors) - whole,
            at_most=0.7,
            detail=f"{', '.join(f'{e:.2f}' for e in errors)}% against a mean of {whole:.2f}%",
        )


def test_the_price_of_parts(client, figures):
    X, y, X_test, y_test = load("mnist")
    data = in_chunks(client, X, y)
    for trees, parts in (50, 2), (50, 16), (200, 4):
        model = fit(BoundaryForestClassifier(trees, random_state=0), *data, "rows", n_parts=parts)
        error = 100 * (1 - model.score(X_test, y_test))
        figures.add(f"split=rows, mnist, {parts} parts, {trees} trees: error, %", error)


def test_retrieval_in_parts(client, figures):
    X, _, X_test, _ = load("mnist")
    X, queries = X[:20_000], X_test[:500]
    wide, asked = X.astype(np.float64), queries.astype(np.float64)
    nearest = ((wide**2).sum(axis=1) - 2 * asked @ wide.T).argmin(axis=1)
    data = in_chunks(client, X)
    for split in "trees", "rows":
        model = fit(BoundaryForestNeighbors(random_state=0), *data, split=split)
        recall = np.mean(model.kneighbors(queries, 1)[1][:, 0] == nearest)
        figures.add(f"split={split}, 20,000 rows of mnist: recall at 1", recall)


@pytest.mark.parametrize("split", ["trees", "rows"])
def test_losing_a_worker(split, client, figures):
    X, y, *_ = load("mnist")
    X, y = da.from_array(X, chunks=(15_000, -1)), da.from_array(y, chunks=15_000)
    forest = BoundaryForestClassifier(random_state=0)
    expected = fit(forest, X, y, split)
    with ThreadPoolExecutor(1) as pool:
        disturbed = pool.submit(fit, forest, X, y, split, client=client)
        busy = []
        while not busy:
            assert not disturbed.done()
            time.sleep(0.01)
            busy = [w for w, keys in client.processing().items() if "grow" in str(keys)]
        [nanny] = [n for n in client.cluster.workers.values() if n.worker_address == busy[0]]
        os.kill(nanny.pid, 9)
        same = snapshot(disturbed.result()) == snapshot(expected)
    figures.add(f"split={split}, mnist: the same forest after losing a worker", same, at_least=1)
    assert same


def blobs(count, seed):
    """Ten Gaussian classes in 16 float32 columns, which overlap a little."""
    centers = np.random.default_rng(0).normal(size=(10, 16)).astype(np.float32)
    rng = np.random.default_rng([1, seed])
    y = rng.integers(0, 10, count)
    return centers[y] + rng.standard_normal((count, 16), dtype=np.float32) * np.float32(0.8), y


def test_merge(figures):
    parts = [BoundaryForestClassifier(1, random_state=0).fit(*blobs(500_000, k)) for k in range(4)]
    spent, model = cpu_time(lambda: merge(parts, renumber=True))
    count = len(model.example_ids_)
    figures.add("merge: µs of CPU a stored example", 1e6 * spent / count, detail=f"{count:,}")
