"""The lock that lets threads and forks share a model."""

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
        # One order for all who hold several locks, against deadlock: updates first, then by id.
        self.between_updates, self.updating = runtime.make_lock((0, id(self)))
        self.reading, self.writing = runtime.make_lock((1, id(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelLock, ()
