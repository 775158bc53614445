"""How the classifier's time and memory grow with its rows and classes."""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from bench import streams
from bench.figures import cpu_time, duration
from bench.scores import error
from hedgerow import HedgerowClassifier

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


def megabytes(field):
    """Of this process: VmRSS now, or VmHWM at its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def fit_clusters(rows, classes, columns, spread):
    """The seconds of a fit, the peak megabytes that it adds and reaches, and its test error."""
    rng = np.random.default_rng(0)
    y = rng.permutation(rows + 2000) % classes
    X = rng.standard_normal((len(y), columns), np.float32) * spread
    X += rng.standard_normal((classes, columns), np.float32)[y]
    model, before = HedgerowClassifier(random_state=0, n_jobs=1), megabytes("VmRSS")
    with threadpool_limits(1):
        seconds, _ = cpu_time(partial(model.fit, X[:rows], y[:rows]))
    added = megabytes("VmHWM") - before
    wrong = error(model.predict(X[rows:]), y[rows:])
    return seconds, added, megabytes("VmHWM"), wrong


def test_a_million_rows(figures):
    small, large = (in_new_process(fit_clusters, rows, 10, 16, 1.2) for rows in (10**5, 10**6))
    assert large[3] < small[3] + 2
    title = "10⁶ rows over 10⁵"
    detail = f"{duration(large[0])}; {duration(small[0])}"
    figures.show("costs", f"{title}: time of `fit`", large[0] / small[0], at_most=11, detail=detail)
    detail = f"{large[1]:.0f} MB; {small[1]:.0f} MB"
    figures.show("costs", f"{title}: its memory", large[1] / small[1], at_most=10, detail=detail)


def test_many_classes(figures):
    seconds, _, peak, wrong = in_new_process(fit_clusters, 10**5, 20_000, 32, 0.3)
    assert wrong < 10
    title, detail = "20,000 classes, 10⁵ rows: peak MB", f"`fit` {duration(seconds)}"
    figures.show("costs", title, peak, at_most=2000, detail=detail)


def stream_memory(batch=1000):
    """The megabytes of the model and of its process after each batch of a million rows."""
    rng, model = np.random.default_rng(0), HedgerowClassifier(drift=True, random_state=0)
    sizes = []
    for start in range(0, 10**6, batch):
        model.partial_fit(*streams.draw(streams.noisy_clusters, rng, start, batch, 300_000))
        sizes.append([model.nbytes_ / 1e6, megabytes("VmRSS")])
    return np.array(sizes)


def test_memory_on_a_stream(figures):
    # The most in a tenth of the stream, since learning the views again makes a sawtooth.
    first, *_, last = (part.max(axis=0) for part in np.split(in_new_process(stream_memory), 10))
    for record, what, early, late in zip(
        (partial(figures.show, "costs"), figures.add),
        ("model", "process"),
        first,
        last,
        strict=True,
    ):
        title = f"`drift=True`, 10⁶ rows over 10⁵: {what}'s memory"
        record(title, late / early, at_most=1.1, detail=f"{late:.1f} MB; {early:.1f} MB")
