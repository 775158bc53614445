"""Running part of a test in a forked child, which may hang, crash or cap its memory."""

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
def spare_memory(size):
    """The process may map only this many more bytes."""
    import resource

    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped + size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
