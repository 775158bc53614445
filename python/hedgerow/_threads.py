"""How many threads a call may use."""

import os
import threading
from functools import cache
from numbers import Integral
from typing import Any

import threadpoolctl

from hedgerow import _core


def available_threads() -> int:
    """The cores this process may use, within threadpoolctl's limit or else OMP_NUM_THREADS."""
    cores = _usable_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    return min(cores, _core.thread_limit() or _environment_limit() or cores)


@cache
def _usable_cores(affinity: int) -> int:
    """joblib reads a container's CPU quota from files, so it is asked once for each affinity."""
    import joblib

    return int(joblib.cpu_count())


def _environment_limit() -> int:
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() else 0


def resolve_threads(n_jobs: object, rows: int | None = None) -> int:
    """The thread count that ``n_jobs`` stands for, by scikit-learn's convention."""
    # One row never pays for a thread, so it skips asking the system about cores.
    if n_jobs is None or rows == 1:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a nonzero integer or None, got {n_jobs!r}")
    count = int(n_jobs)
    return min(count, 1024) if count > 0 else max(available_threads() + 1 + count, 1)


class _SingleBlas:
    """Holds BLAS to one thread, since its idle threads spin on the cores that ours need.

    The limit is the process's, so the first to enter sets it and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._limits: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.restore_original_limits()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 - It loads a BLAS of its own.

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


single_blas = _SingleBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_blas.__init__)  # type: ignore[misc]


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    # Callers limit compute threads, as opposed to BLAS, under the name "openmp".
    user_api = "openmp"
    internal_api = "hedgerow"
    filename_prefixes = ("_core",)
    check_symbols = ("hedgerow_thread_limit",)

    def get_num_threads(self) -> int:
        return available_threads()

    def set_num_threads(self, num_threads: int) -> None:
        # Restoring the default must not freeze it: the affinity or the environment may change.
        _core.set_thread_limit(0)
        if num_threads != available_threads():
            _core.set_thread_limit(num_threads)

    def get_version(self) -> Any:
        return _core.__version__


threadpoolctl.register(_Controller)
