"""How many threads a call uses."""

import os
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hedgerow import BoundaryForestClassifier, show_config
from hedgerow._core import runtime
from hedgerow._threads import resolve_threads
from tests.forest.child import in_child, needs_fork


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return monkeypatch


def test_n_jobs_follows_scikit_learn(eight_cores):
    counts = [resolve_threads(n) for n in (None, 1, 3, np.int8(20), -1, -2, -100)]
    assert counts == [1, 1, 3, 20, 8, 7, 1]


@pytest.mark.parametrize(
    ("value", "count"), [("3", 3), (" 2,4", 2), ("99", 8), ("", 8), ("0", 8), ("-1", 8), ("x", 8)]
)
def test_omp_num_threads_limits_only_the_default(eight_cores, value, count):
    eight_cores.setenv("OMP_NUM_THREADS", value)
    assert (resolve_threads(-1), resolve_threads(5)) == (count, 5)


def test_threadpoolctl_sets_and_restores_the_limit(eight_cores):
    with threadpool_limits(4):
        with threadpool_limits(2, user_api="openmp"):
            assert resolve_threads(-1) == 2
        ours = [pool for pool in threadpool_info() if pool["internal_api"] == "hedgerow"]
        assert [pool["num_threads"] for pool in ours] == [4]
    with threadpool_limits(1, user_api="blas"):
        assert resolve_threads(-1) == 8
    eight_cores.setenv("OMP_NUM_THREADS", "3")
    assert resolve_threads(-1) == 3


def test_a_limit_holds_for_the_first_use_of_the_package():
    code = (
        "import threadpoolctl as t, hedgerow\nwith t.threadpool_limits(1): hedgerow.show_config()"
    )
    free = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env=free)
    assert ["threads:", "1"] in [line.split() for line in output.splitlines()]


def share_of_other_threads(call):
    """Of the processor time of some calls, which are long enough together for a coarse clock."""
    own, everyone = time.thread_time(), time.process_time()
    while time.process_time() - everyone < 0.2:
        call()
    return 1 - (time.thread_time() - own) / (time.process_time() - everyone)


@needs_fork
@pytest.mark.unsanitized
@pytest.mark.parametrize("method", ["fit", "score"])
def test_the_limits_decide_which_threads_work(method, eight_cores):
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 40)), rng.integers(5, size=4000)
    call = partial(getattr(BoundaryForestClassifier(16).fit(X, y), method), X, y)

    def run():
        # On a busy machine, a call can end before its other threads have had a turn.
        assert any(share_of_other_threads(call) > 0.2 for _ in range(50))
        os.environ["OMP_NUM_THREADS"] = "1"
        assert share_of_other_threads(call) < 0.1
        del os.environ["OMP_NUM_THREADS"]
        # Setting or restoring a limit on BLAS starts its idle threads again, and they spin a while.
        with threadpool_limits(1, user_api="openmp"):
            assert share_of_other_threads(call) < 0.1

    in_child(run)  # A child has none of the threads that other tests leave behind.


@pytest.mark.threads
def test_other_python_threads_run_during_a_long_call():
    rng = np.random.default_rng(0)
    X, y = rng.random((6000, 40)), rng.integers(5, size=6000)
    model = BoundaryForestClassifier(8, n_jobs=1).fit(X[:2000], y[:2000])

    def ticks_during_a_call():
        arguments, ticks = (X, True, 0, None, 1, None), 0
        worker = threading.Thread(target=model._model.forest.winners, args=arguments)
        worker.start()
        while worker.is_alive():
            time.sleep(0.0002)
            ticks += 1
        return ticks

    assert any(ticks_during_a_call() > 5 for _ in range(200))


def test_show_config_names_the_kernel_and_the_threads(eight_cores, capsys):
    show_config()
    facts = dict(line.split(":", 1) for line in capsys.readouterr().out.splitlines())
    assert facts["instruction set"].strip() == runtime.instruction_set()
    assert (int(facts["threads"]), facts["numpy"].strip()) == (8, np.__version__)


def test_the_environment_forces_a_kernel():
    code = "from hedgerow._core import runtime; print(runtime.instruction_set())"

    def run(name):
        env = {**os.environ, "HEDGEROW_ISA": name}
        return subprocess.run([sys.executable, "-c", code], text=True, env=env, capture_output=True)

    assert run("baseline").stdout.strip() == "baseline"
    assert "HEDGEROW_ISA" in run("avx1024").stderr
