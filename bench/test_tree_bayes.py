"""Labels on a given tree: against castor and CompactTree, and as trees grow.

Each peer is skipped when it is absent. To install them:

    micromamba create -n castor -c conda-forge r-castor    # then set CASTOR_RSCRIPT to its Rscript
    pip install CompactTree                                # needs swig

Everything here runs on one thread, and times are CPU seconds.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.figures import timed
from bench.phylogenies import evolve, evolve_unequally, shaped, yule
from hedgerow import read_tree, tree_bayes, tree_nearest_neighbor

pytestmark = pytest.mark.benchmark(timer=time.process_time)

TIPS = 10**6
SHAPES = ["balanced", "ladder", "star"]
# Expected mutations on a branch of average length.
MUTATIONS = 0.1


def cpu_seconds(function, rounds=3):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


@pytest.fixture(scope="module")
def newick(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "yule.nwk"
    path.write_text(yule(TIPS, np.random.default_rng(0)).to_newick() + "\n")
    return path


@pytest.fixture(scope="module")
def rscript():
    found = os.environ.get("CASTOR_RSCRIPT") or shutil.which("Rscript")
    if (
        not found
        or subprocess.run([found, "-e", "library(castor)"], capture_output=True).returncode
    ):
        pytest.skip("castor is absent: see the top of this file")
    return found


@pytest.fixture
def castor(rscript, tmp_path):
    """Returns castor's seconds, and for each trait its log-likelihood, matrix and posteriors."""

    def castor(task, tree, traits, n_classes, rates):
        by_name = np.argsort([int(name[1:]) for name in tree.names[tree.leaves]])
        np.array(traits, np.int32)[:, by_name].copy().tofile(tmp_path / "labels")
        (tmp_path / "tree").write_text(tree.to_newick() + "\n")
        if not isinstance(rates, str):
            rates = ",".join(map(repr, rates.ravel().tolist()))
        script, out = Path(__file__).with_name("castor.R"), tmp_path / "out"
        arguments = [script, task, tmp_path / "tree", tmp_path / "labels", n_classes, rates, out]
        subprocess.run([rscript, *map(str, arguments)], check=True)
        answer = np.fromfile(out)
        rows, end = answer[1:].reshape(len(traits), -1), 1 + n_classes**2
        proba = rows[:, end:].reshape(len(traits), -1, n_classes) if task == "tips" else None
        matrices = rows[:, 1:end].reshape(-1, n_classes, n_classes)
        return (
            answer[0],
            rows[:, 0],
            matrices,
            proba if proba is None else proba[:, by_name.argsort()],
        )

    return castor


@pytest.mark.parametrize("fit", [False, True], ids=["fixed", "fitted"])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_against_castor(benchmark, figures, castor, newick, n_classes, fit):
    tree = read_tree(newick)
    true_rate = MUTATIONS / n_classes / tree.lengths.mean()
    labels = evolve(tree, n_classes, true_rate, np.random.default_rng(1))
    rate = "auto" if fit else float(true_rate)
    ours, result = timed(benchmark, lambda: tree_bayes(tree, labels, rate), rounds=5)

    rates = "ER" if fit else result.rate_matrix
    theirs, (log_likelihood,), (matrix,), (proba,) = castor(
        "tips", tree, [labels], n_classes, rates
    )
    difference = np.abs(result.proba[tree.leaves] - proba)
    assert result.rate == pytest.approx(matrix[0, 1], rel=1e-2)
    assert result.log_likelihood == pytest.approx(log_likelihood, rel=1e-3)
    assert difference.mean() < 1e-2
    figures.add(
        f"speed over castor, {n_classes} classes, {'fitting the' if fit else 'fixed'} rate",
        theirs / ours,
        at_least=30 if fit else 50,
        detail=f"{ours:.3f} s, {theirs:.1f} s; posteriors differ by up to {difference.max():.2g}",
    )


def unequal_rates(tree, n_classes, rng):
    rates = rng.uniform(0.3, 1.7, (n_classes, n_classes)) * (1 - np.eye(n_classes))
    return rates * MUTATIONS / n_classes / tree.lengths.mean()


@pytest.mark.parametrize("fit", [False, True], ids=["given", "fitted"])
def test_a_matrix_against_castor(benchmark, figures, castor, fit):
    """Every tip has a label. Our fit includes all its starts, and the posteriors."""
    rng = np.random.default_rng(0)
    tree = yule(10**5, rng)
    rates = unequal_rates(tree, 4, rng)
    labels = evolve_unequally(tree, rates, rng)
    call = partial(tree_bayes, tree, labels, "auto" if fit else rates, model="ARD", n_jobs=1)
    ours, result = timed(benchmark, call, rounds=2 if fit else 9)
    task = ("fit", "ARD") if fit else ("ancestors", result.rate_matrix)
    theirs, (log_likelihood,), (matrix,), _ = castor(task[0], tree, [labels], 4, task[1])
    # castor's likelihoods are approximate, so its matrix is judged by the exact one.
    exact = tree_bayes(tree, labels, matrix).log_likelihood
    assert exact == pytest.approx(log_likelihood, rel=1e-3)
    gain = result.log_likelihood - exact
    assert gain > -1e-3
    figures.add(
        f"speed over castor, 10⁵ tips, 4 classes, {'an ARD fit' if fit else 'a given matrix'}",
        theirs / ours,
        at_least=30 if fit else 10,
        detail=f"{ours:.3f} s, {theirs:.2f} s; our log-likelihood is higher by {gain:.2g}",
    )


@pytest.mark.parametrize("known", [0.1, 0.9])
def test_many_traits_against_castor(benchmark, figures, castor, known):
    rng = np.random.default_rng(0)
    tree = yule(10**4, rng)
    traits = [evolve_unequally(tree, unequal_rates(tree, 2, rng), rng, known) for _ in range(50)]
    frame = pd.DataFrame(np.transpose(traits), tree.names[tree.leaves])
    call = partial(tree_bayes, tree, frame, model="ARD", missing=-1, n_jobs=1)
    ours, results = timed(benchmark, call)
    theirs, _, matrices, _ = castor("tips", tree, traits, 2, "ARD")
    exact = [tree_bayes(tree, *pair).log_likelihood for pair in zip(traits, matrices, strict=True)]
    gains = np.subtract([result.log_likelihood for result in results.values()], exact)
    assert gains.min() > -1e-3
    figures.add(
        f"speed over castor, 50 binary ARD traits, 10⁴ tips, {known:.0%} labeled",
        theirs / ours,
        at_least=20,
        detail=f"{ours:.3f} s, {theirs:.1f} s; our log-likelihoods gain up to {gains.max():.2g}",
    )


def test_reading_against_compact_tree(benchmark, figures, newick):
    peer = pytest.importorskip("CompactTree").compact_tree
    ours, tree = timed(benchmark, lambda: read_tree(newick), rounds=5)
    # The last argument tells it the number of nodes beforehand.
    theirs = cpu_seconds(lambda: peer(str(newick), True, True, True, len(tree)), rounds=5)
    assert peer(str(newick)).get_num_nodes() == len(tree)
    detail = f"{ours:.3f} s, {theirs:.3f} s; {newick.stat().st_size / 1e6:.0f} MB"
    figures.add("speed of reading over CompactTree", theirs / ours, at_least=2, detail=detail)


@cache
def problem(shape, tips, n_classes):
    rng = np.random.default_rng(0)
    tree = shaped(shape, tips, rng)
    return tree, evolve(tree, n_classes, MUTATIONS / n_classes, rng)


def batch(function, calls):
    """The CPU seconds of an average call: in all, and outside the kernel."""
    start = time.process_time(), os.times().user
    for _ in range(calls):
        function()
    return np.subtract((time.process_time(), os.times().user), start) / calls


CALLS = {
    "fixed rate": lambda tree, labels: tree_bayes(tree, labels, 0.05),
    "fitting the rate": tree_bayes,
    "nearest neighbor": tree_nearest_neighbor,
}


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("shape", SHAPES)
def test_growth(figures, shape, n_classes):
    """The sizes take turns, so that a change in the machine's speed reaches them all."""
    sizes = {10**5: 30, 10**6: 5, 10**7: 1}  # Tips, and calls in a batch.
    for name, call in CALLS.items():
        rounds = [
            [batch(partial(call, *problem(shape, tips, n_classes)), n) for tips, n in sizes.items()]
            for _ in range(3)
        ]
        total, user = np.min(rounds, axis=0).T
        steps, user_steps = total[1:] / total[:-1], user[1:] / user[:-1]
        figures.add(
            f"time for 10 times the tips, {shape}, {n_classes} classes, {name}",
            steps.max(),
            at_most=13,
            detail=f"{steps.round(1)}, {user_steps.round(1)} in user code; {total.round(3)} s",
        )
    problem.cache_clear()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_time_to_notice_ctrl_c(figures, tmp_path):
    """The longest stretch without a look at signals, in any call on ten million tips."""
    path = tmp_path / "tree.nwk"
    tree = yule(10**7, np.random.default_rng(0))
    labels = evolve(tree, 2, MUTATIONS / 2 / tree.lengths.mean(), np.random.default_rng(1))
    path.write_text(tree.to_newick())
    calls = {name: partial(call, tree, labels) for name, call in CALLS.items()}
    calls |= {"writing": tree.to_newick, "reading": partial(read_tree, path)}
    looks, longest = [], {}
    previous = signal.signal(signal.SIGALRM, lambda *_: looks.append(time.process_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    for name, call in calls.items():
        looks[:] = [time.process_time()]
        call()
        longest[name] = np.diff([*looks, time.process_time()]).max()
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)
    detail = ", ".join(f"{name} {seconds:.2f}" for name, seconds in longest.items())
    figures.add("seconds to notice Ctrl-C", max(longest.values()), at_most=1, detail=detail)


def resident(key):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("shape", SHAPES)
def test_memory(figures, shape, n_classes):
    """The peak counts the tree, the result and all scratch space."""
    tree, labels = problem(shape, 10**7, n_classes)
    problem.cache_clear()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident("VmRSS")
    result = tree_bayes(tree, labels)
    peak = tree.nbytes + resident("VmHWM") - before
    kept = sum(value.nbytes for value in vars(result).values() if isinstance(value, np.ndarray))
    figures.add(
        f"peak memory over twice the tree plus the result, {shape}, {n_classes} classes",
        peak / (2 * tree.nbytes + kept),
        at_most=1,
        detail=f"{peak / 1e6:.0f} MB; tree {tree.nbytes / 1e6:.0f}, result {kept / 1e6:.0f}",
    )
