"""How near the kernels come to the processor's peak, and how the forest grows with its rows."""

import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

import hedgerow
from bench.datasets import load
from bench.figures import timed
from hedgerow._core import runtime

BENCH = Path(__file__).parent


def pairs_a_query(model, queries):
    return model._fitted.forest.pairs_compared(queries, True, 0, None, 1, None) / len(queries)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the peak is measured in x86 assembly")
def test_share_of_peak(benchmark, figures):
    build = BENCH.parent / "build" / "bench" / "cpp"
    subprocess.run(["cmake", "-S", BENCH / "cpp", "-B", build], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count())], check=True)
    output = subprocess.check_output([build / "kernel_peak", "768", "64", "48"], text=True)
    peaks = {}
    for name, kind, rate, peak in map(str.split, output.splitlines()):
        peaks[name, kind] = float(peak)
        if name == "avx512_vnni" and kind != "bytes":
            continue  # The same kernels as avx512.
        detail = (
            f"{float(rate) / 1e9:.0f} of {float(peak) / 1e9:.0f} billion multiply-adds a second"
        )
        figures.add(
            f"{name}, {kind}: kernel, % of peak",
            100 * float(rate) / float(peak),
            at_least=70,
            detail=detail,
        )

    X, y, X_test, _ = load("mnist")
    model = hedgerow.BoundaryForestClassifier(vote_lead=None, random_state=0, n_jobs=1).fit(X, y)
    seconds, _ = timed(benchmark, lambda: model.predict(X_test))
    pairs = pairs_a_query(model, X_test)
    share = pairs * X_test.size / seconds / peaks[runtime.instruction_set(), "bytes"]
    figures.add(
        "mnist: a whole `predict`, % of peak", 100 * share, detail=f"{pairs:,.0f} distances a query"
    )


def test_growth(figures):
    random = np.random.default_rng(0)
    queries = random.random((2000, 16), dtype=np.float32)
    model = hedgerow.BoundaryForestNeighbors(1, random_state=0)
    pairs, memory, seen = [], [], 0
    for size in (10**4, 10**5, 10**6, 10**7):
        model.partial_fit(random.random((size - seen, 16), dtype=np.float32))
        seen = size
        pairs.append(pairs_a_query(model, queries))
        memory.append(model.nbytes_ / size)
    steps = np.diff(pairs)
    figures.add(
        "distances a query: rise from 10⁶ to 10⁷ rows, over the rise from 10⁵ to 10⁶",
        steps[-1] / steps[-2],
        at_most=1.2,
        detail=f"{', '.join(f'{count:.0f}' for count in pairs)} at 10⁴ to 10⁷ rows; log n gives 1",
    )
    figures.add(
        "bytes an example at 10⁷ rows, over those at 10⁴",
        memory[-1] / memory[0],
        at_most=1.2,
        detail=", ".join(f"{size:.0f}" for size in memory),
    )
