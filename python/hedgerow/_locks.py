"""The lock that lets threads and forks share a model."""

import os
import threading
import weakref
from contextlib import ExitStack
from typing import Any

from hedgerow._core import runtime


class ModelLock:
    """Many readers or one writer, in order of arrival. Ctrl-C ends a wait.

    Hold ``reading`` to look at the model, and ``writing`` to alter it. A long update holds
    ``updating`` throughout, which keeps out only other updates, and takes ``writing`` for each
    step. ``between_updates`` is for a reader that must not see such a step. A fork waits for
    updates and writers to finish. A copy is a new, free lock.
    """

    def __init__(self) -> None:
        self.between_updates, self.updating = runtime.make_lock()
        self.reading, self.writing = runtime.make_lock()
        _locks.add(weakref.ref(self, _locks.discard))

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelLock, ()


_locks: set[weakref.ref[ModelLock]] = set()
_forking = threading.local()


def _live_locks() -> list[ModelLock]:
    return [lock for reference in _locks.copy() if (lock := reference()) is not None]


def _before_fork() -> None:
    _forking.held = ExitStack()
    locks = _live_locks()
    for lock in locks:
        _forking.held.enter_context(lock.between_updates)
    for lock in sorted(locks, key=id):  # One order for all who hold several, against deadlock.
        _forking.held.enter_context(lock.reading)


def _in_child() -> None:
    for lock in _live_locks():
        lock.updating.reset()
        lock.writing.reset()
    _forking.held.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=lambda: _forking.held.close(), after_in_child=_in_child
    )
