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
from bench.streams import orbiting_clusters
from hedgerow import HedgerowClassifier
from hedgerow.distributed import fit
from tests.distributed.cluster import local_client

SPLITS = ("trees", "rows")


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


def test_four_workers(figures, seeds, four_workers):
    """A table within the sample of 100,000 rows would give exactly the model of one process."""
    rng, size = np.random.default_rng(0), 250_000
    X, y = orbiting_clusters(rng, np.zeros(size + 20_000), spread=0.8)
    frame = pd.DataFrame(X).rename(columns=str)
    frame["hint"] = np.array(list("abc"))[(y + rng.integers(2, size=len(y))) % 3]
    parts = [dd.from_pandas(each[:size], npartitions=4) for each in (frame, pd.Series(y))]
    errors = []
    for seed in seeds:
        alone = HedgerowClassifier(random_state=seed)
        models = [fit(alone, *parts, split=split, client=four_workers) for split in SPLITS]
        models.append(alone.fit(frame[:size], y[:size]))
        errors.append([error(model.predict(frame[size:]), y[size:]) for model in models])
    *spread, whole = np.mean(errors, axis=0)
    for split, wrong in zip(SPLITS, spread, strict=True):
        title = f'250,000 rows, four workers, `split="{split}"`: error over that of one process'
        figures.add(title, wrong - whole, at_most=0.5, detail=f"{wrong:.2f}; {whole:.2f}")
