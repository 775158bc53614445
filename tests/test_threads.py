"""How many threads a call uses."""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hedgerow import BoundaryForestClassifier, HedgerowRegressor, _threads, show_config
from hedgerow._core import runtime
from hedgerow._threads import resolve_threads
from tests.forest.child import in_child


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(_threads, "_usable_cores", lambda _: 8)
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


def threads_shown(code):
    free = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env=free)
    return int(output.partition("threads:")[2].split()[0])


@pytest.mark.parametrize("imports", ["threadpoolctl, hedgerow", "hedgerow, threadpoolctl"])
def test_a_limit_holds_for_the_first_use_of_the_package(imports):
    code = f"import {imports}\nwith threadpoolctl.threadpool_limits(1): hedgerow.show_config()"
    assert threads_shown(code) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
def test_a_container_s_quota_limits_the_default(tmp_path):
    (tmp_path / "cpu.max").write_text("250000 100000")
    code = f"""
import builtins, os, hedgerow, joblib
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: set(range(64))
moved = lambda path: {str(tmp_path / "cpu.max")!r} if path == "/sys/fs/cgroup/cpu.max" else path
builtins.open = lambda path, *rest, real=open, **options: real(moved(path), *rest, **options)
os.path.exists = lambda path, real=os.path.exists: real(moved(path))
hedgerow.show_config()
"""
    assert threads_shown(code) == 3


def endless_call(method):
    """A call that spends minutes in parallel loops, because its trees are chains."""
    X = np.random.default_rng(0).random((300_000, 8))
    model = BoundaryForestClassifier(200, max_children=1)
    if method == "fit":
        return partial(model.fit, X[:4000], np.arange(4000) // 2)
    return partial(model.set_params(n_estimators=20).fit(X[:600], np.arange(600) // 2).predict, X)


def threads_at_work(call):
    """The median of five counts of the call's threads, since one may fall between two loops."""
    counts = []

    def count(*_):
        counts.append(len(list(Path("/proc/self/task").iterdir())))
        if len(counts) == 5:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_PROF, 0.1)

    signal.signal(signal.SIGPROF, count)
    signal.setitimer(signal.ITIMER_PROF, 0.15)
    with pytest.raises(KeyboardInterrupt):
        call()
    return np.median(counts)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore:a tree is over")
@pytest.mark.parametrize("method", ["fit", "predict"])
def test_the_limits_decide_how_many_threads_work(method, eight_cores):
    call = endless_call(method)

    def run():
        counts = [threads_at_work(call)]
        os.environ["OMP_NUM_THREADS"] = "3"
        counts.append(threads_at_work(call))
        with threadpool_limits(1, user_api="openmp"):
            return [*counts, threads_at_work(call)]

    assert in_child(run) == [8, 3, 1]  # A child has none of the threads of other tests.


@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore:a tree is over")
def test_other_python_threads_run_during_a_long_call():
    call, interval = endless_call("predict"), sys.getswitchinterval()
    start = time.process_time()

    def interrupt():
        while time.process_time() < start + 0.2:
            time.sleep(0.01)
        _thread.interrupt_main()

    sys.setswitchinterval(1000)  # Now the other thread runs only if the call lets go of the GIL.
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        sys.setswitchinterval(interval)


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


def blas_threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_last_fit_ends():
    with _threads.single_blas:  # This loads all of the libraries.
        pass
    with threadpool_limits(2, "blas"):
        _threads.single_blas.__enter__()
        with _threads.single_blas:
            assert blas_threads() == {1}
        assert blas_threads() == {1}
        _threads.single_blas.__exit__()
        assert blas_threads() == {2}


@pytest.mark.threads
def test_networks_that_train_beside_the_trees_give_the_same_model():
    X = np.random.default_rng(0).normal(size=(600, 4))
    X[:, 0].sort()  # Such a column stands for the time, which brings a forecast.
    models = [HedgerowRegressor(n_jobs=n, random_state=0).fit(X, X[:, 1] ** 2) for n in (1, 2, 5)]
    for model in models[1:]:
        np.testing.assert_array_equal(model.predict(X + 1), models[0].predict(X + 1))
    assert not [x for x in threading.enumerate() if x.name.startswith("hedgerow-fit")]


def test_a_failure_beside_the_networks_stops_them(monkeypatch):
    def endless(*given):
        *_, threads, _ = given
        while threads():
            time.sleep(0.001)

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("hedgerow.networks._training.train", endless)
    monkeypatch.setattr("hedgerow.views._learning.Views.learn", interrupted)
    X = np.random.default_rng(0).normal(size=(200, 4))
    with pytest.raises(KeyboardInterrupt):
        HedgerowRegressor(n_jobs=2).fit(X, X[:, 1])
    assert not [x for x in threading.enumerate() if x.name.startswith("hedgerow-fit")]


def test_a_thread_can_fit_after_the_main_thread_has_ended():
    program = """
import threading, numpy as np, hedgerow, scipy.optimize
model, X = hedgerow.HedgerowRegressor(n_jobs=2), np.arange(400.0).reshape(200, 2) % 17
model.fit(X, X[:, 0])
def fit():
    threading.main_thread().join()
    print(model.fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9)
threading.Thread(target=fit).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"
