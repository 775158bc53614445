"""Training the networks beside the views and trees, so that neither waits on the other's Python."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


class Overlap:
    """Runs pieces of work, in order, beside its caller. Each side lends its threads while idle.

    If not `is_enabled`, or with one thread, a piece runs when its result is first asked for.
    """

    def __init__(self, threads: int, *, is_enabled: bool) -> None:
        self._threads, self._is_waiting, self._is_closed = threads, False, False
        self._pool = ThreadPoolExecutor(1, "hedgerow-fit") if is_enabled and threads > 1 else None
        self._last: Future[Any] | None = None

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """Returns a function that gives the result."""
        if self._pool is None:
            return cache(work)
        try:
            self._last = future = self._pool.submit(work)
        except RuntimeError:  # Pools take no work once the main thread has ended.
            return cache(work)

        def result() -> T:
            self._is_waiting = True
            try:
                return future.result()
            finally:
                self._is_waiting = False

        return result

    def for_caller(self) -> int:
        return self._threads if self._last is None or self._last.done() else self._threads // 2

    def for_work(self) -> int:
        """The work must ask often, since that is also how Ctrl-C stops it."""
        if self._is_closed:
            raise CancelledError
        return self._threads if self._is_waiting or not self._pool else (self._threads + 1) // 2

    def close(self) -> None:
        self._is_closed = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
