"""The classifier beside other threads, and on a Dask cluster."""

import time
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from bench.datasets import load
from bench.figures import best_time
from bench.models import estimator, fitted
from bench.scores import error
from hedgerow.distributed import fit
from tests.distributed.cluster import local_client


@pytest.mark.parametrize("method", ["partial_fit", "rebuild"])
def test_reader_beside_a_writer(figures, method):
    X, y, X_test, _ = load("mnist")
    if method == "rebuild":
        model, arguments = fitted("mnist"), ()
    else:
        model = estimator("mnist", 0, n_jobs=1).fit(X[:1000], y[:1000])
        arguments = X[1000:], y[1000:]

    def request():
        # The pause counts, since waking from it waits for the interpreter's lock.
        time.sleep(0.001)
        model.predict(X_test[:1])

    request()
    waits = []
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(getattr(model, method), *arguments)
        while not writing.done():
            waits.append(1e3 * best_time(request, 1)[0] - 1)
        writing.result()
    title = f"mnist: a reader's longest wait beside `{method}`, ms"
    figures.show("costs", title, max(waits), at_most=25)


@pytest.fixture(scope="module")
def four_workers():
    with local_client() as client:
        client.cluster.scale(4)
        client.wait_for_workers(4)
        yield client


@pytest.mark.parametrize("name", ["letter", "churn"])
@pytest.mark.parametrize("split", ["trees", "rows"])
def test_four_workers(figures, seeds, four_workers, name, split):
    X, y, X_test, y_test = load(name)
    frame, test_frame = (pd.DataFrame(part).rename(columns=str) for part in (X, X_test))
    parts = [dd.from_pandas(each, npartitions=4) for each in (frame, pd.Series(y))]
    errors = []
    for seed in seeds:
        model = fit(estimator(name, seed), *parts, split=split, client=four_workers)
        answers = model.predict(test_frame), fitted(name, seed).predict(X_test)
        errors.append([error(each, y_test) for each in answers])
    spread, alone = np.mean(errors, axis=0)
    title = f'{name}, four workers, `split="{split}"`: error over that of one process'
    figures.add(title, spread - alone, at_most=0.5, detail=f"{spread:.2f}; {alone:.2f}")
