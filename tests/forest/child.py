"""Running part of a test in a forked child, which may hang, crash or cap its memory."""

import ctypes
import multiprocessing
import os
import sys
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")


def in_child(function, cpu_seconds=20):
    """The function's result. The child is killed if it computes for longer, or hangs."""
    import resource

    def run():
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        try:
            sending.send((function(), None))
        except BaseException:
            sending.send((None, traceback.format_exc()))

    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)
    child = context.Process(target=run)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking beside threads
        child.start()
    sending.close()
    try:
        assert receiving.poll(200), "the child hangs"
        result, failure = receiving.recv()
    except EOFError:
        child.join()
        failure = f"the child died with the exit code {child.exitcode}"
    finally:
        child.kill()
        child.join()
        receiving.close()
    assert failure is None, failure
    return result


@contextmanager
def spare_memory(size, first=lambda: None):
    """The process may map only this many more bytes, and make only this many more writable.

    `first` runs before that, with none to spare.
    """
    import resource

    # The allocator reserves room for each thread's arena, and grows into it without mapping more.
    limits = {"VmSize": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    before = {limit: resource.getrlimit(limit) for limit in limits.values()}
    caps = {limit: int(status[name].split()[0]) * 1024 for name, limit in limits.items()}

    def allow(more):
        for limit, cap in caps.items():
            resource.setrlimit(limit, (cap + more, before[limit][1]))

    try:
        allow(0)
        first()
        allow(size)
        yield
    finally:
        for limit, old in before.items():
            resource.setrlimit(limit, old)


def use_up_free_blocks():
    """The allocator holds on to what earlier tests freed, which would otherwise serve the call."""
    malloc = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("malloc", ctypes.pythonapi))
    # A refusal speaks for only two of its arenas, and each earlier thread may have left one.
    for size in [2**20] * 100 + [2**15] * 100 + [2**10] * 100:
        while malloc(size):
            pass
