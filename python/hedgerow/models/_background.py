"""A rebuild that runs beside a stream of small updates, so that none of them stalls."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Annotated, Any

from hedgerow.models._predictor import Predictor
from hedgerow.models._schedule import Schedule
from hedgerow.tables._vocabulary import Uses

# A smaller model rebuilds in a moment.
FEWEST_ROWS = 2000
_DELAY, _LEAST_DELAY, _MOST_DELAY = 0.04, 200, 2000
# Each update waits for this many times its share of the time so far. With more than 1, the rebuild
# ends before the rows do, however long it takes.
_PACE = 2.0


def delay(rows: int) -> int:
    """How many more rows come before a model of so many is swapped in."""
    return min(max(int(_DELAY * rows), _LEAST_DELAY), _MOST_DELAY)


@dataclass(eq=False)
class Rebuild:
    """Of the first ``count`` kept rows, begun at ``began``. It takes over at a count of rows that
    is fixed beforehand, so the result does not depend on how fast it ran.
    """

    count: Annotated[int, "(0, 4e18)"]
    began: Schedule

    def __post_init__(self) -> None:
        self.ends_at = self.began.seen + delay(self.count)
        self._future: Future[tuple[Predictor, Uses]] | None = None
        self._process, self._started = 0, 0.0

    @property
    def is_started(self) -> bool:
        """Not after loading, or in a forked child."""
        return self._process == os.getpid()

    def start(self, train: Callable[[Any], tuple[Predictor, Uses]], task: object) -> None:
        pool = ThreadPoolExecutor(1, "hedgerow-rebuild")
        self._future, self._started = pool.submit(train, task), time.monotonic()
        self._process = os.getpid()
        pool.shutdown(wait=False)

    def pace(self, seen: int, more: int) -> None:
        """Give it time before ``more`` rows are learned."""
        assert self._future is not None
        if not self._future.done():
            share = more / (self.ends_at - seen)
            wait([self._future], _PACE * share * (time.monotonic() - self._started))

    def result(self) -> tuple[Predictor, Uses]:
        """Waits for it. The caller goes on to change the forest, so it is given out only once."""
        assert self._future is not None
        wait([self._future])
        future, self._future, self._process = self._future, None, 0
        return future.result()
