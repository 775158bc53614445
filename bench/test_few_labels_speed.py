"""Time against graphlearning, which uses one thread, and growth with the number of rows."""

import subprocess
import sys

import graphlearning
import numpy as np
from threadpoolctl import threadpool_limits

from bench.few_labels_peers import all_rows, draw, only, reduce
from bench.figures import best_time, timed
from hedgerow import TreeBayesClassifier

_SCALE = """
import re, sys, time
from sklearn.datasets import make_blobs
from hedgerow import TreeBayesClassifier
X, truth = make_blobs(int(sys.argv[1]), 16, centers=10, cluster_std=4, random_state=0)
X, y = X.astype("float32"), truth.copy()
y[100:] = -1
start = time.perf_counter()
model = TreeBayesClassifier(random_state=0, n_jobs=2).fit(X, y)
seconds = time.perf_counter() - start
peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(seconds, peak, (model.transduction_ == truth).mean())
"""


@threadpool_limits.wrap(1)
def test_mnist(benchmark, figures):
    X, y = all_rows("mnist")
    rows = draw(y, 5, 0)
    model = TreeBayesClassifier(random_state=0, n_jobs=1)
    fit, _ = timed(benchmark, lambda: model.fit(X, only(y, rows[1:])), rounds=1)
    update, _ = best_time(lambda: model.add_labels(rows[:1], y[rows[:1]]), rounds=5)
    assert np.mean(model.transduction_ == y) > 0.9

    # The peer's principal components are not counted, and ours are.
    points = reduce(X)
    build, graph = best_time(lambda: graphlearning.weightmatrix.knn(points, 10), rounds=1)
    poisson = graphlearning.ssl.poisson(graph)
    solve, predicted = best_time(lambda: poisson.fit_predict(rows, y[rows]), rounds=2)
    assert np.mean(predicted == y) > 0.8

    detail = f"{fit:.1f} s against {build:.1f} + {solve:.1f} s"
    figures.add("fit / (graph + solve)", fit / (build + solve), at_most=1, detail=detail)
    figures.add("solve / add_labels", solve / update, at_least=30, detail=f"{update * 1e3:.0f} ms")
    figures.add("suggest(50), ms", 1e3 * best_time(lambda: model.suggest(50))[0])
    figures.add("suspects(50), ms", 1e3 * best_time(lambda: model.suspects(50))[0])
    figures.add("predict, µs a row", 1e6 * best_time(lambda: model.predict(X[:5000]))[0] / 5000)


def test_a_million_rows(figures):
    def run(rows):
        output = subprocess.check_output([sys.executable, "-c", _SCALE, str(rows)])
        seconds, peak, accuracy = map(float, output.split())
        assert accuracy > 0.9
        return seconds, peak

    (small, _), (large, peak) = run(10**5), run(10**6)
    detail = f"{large:.1f} s against {small:.1f} s, two threads"
    figures.add("time of 10⁶ rows / 10⁵ rows", large / small, at_most=15, detail=detail)
    figures.add("peak memory for 10⁶ × 16, GB", peak / 1e9, at_most=4)
