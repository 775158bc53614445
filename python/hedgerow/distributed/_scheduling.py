"""Sharing out ranges of trees among the threads of a cluster."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from distributed import Client, Future, as_completed

from hedgerow._progress import progress

# Enough to repay a task's pass over the rows. In such pieces, a fast worker can help a slow one.
_TREES_PER_TASK = 50


def evenly(total: int, count: int) -> list[int]:
    return [total // count + (k < total % count) for k in range(count)]


def _ranges(counts: Sequence[int], threads: int) -> Iterator[tuple[int, int, int, int]]:
    """Each task's part, first tree, end and thread. Threads get equal runs of the trees."""
    owners = [part for part, count in enumerate(counts) for _ in range(count)]
    firsts = [0, *itertools.accumulate(counts)]
    keys = [(part, tree * threads // len(owners)) for tree, part in enumerate(owners)]
    for (part, thread), run in itertools.groupby(range(len(keys)), keys.__getitem__):
        trees = [tree - firsts[part] for tree in run]
        sizes = evenly(len(trees), math.ceil(len(trees) / _TREES_PER_TASK))
        for begin, end in itertools.pairwise(itertools.accumulate(sizes, initial=trees[0])):
            yield part, begin, end, thread


def grow_in_ranges(
    client: Client,
    grow: Callable[..., Any],
    jobs: Sequence[Sequence[Any]],
    counts: list[int],
    verbose: bool,
) -> list[list[Future[Any]]]:
    """Each job's finished futures of ``grow(*job, begin, end)``, in order."""
    # A worker's address for each of its threads, with the threads of one worker together.
    threads = sorted(Counter(client.nthreads()).elements())
    ranges: list[list[Future[Any]]] = [[] for _ in jobs]
    sizes = {}
    for part, begin, end, thread in _ranges(counts, max(len(threads), 1)):
        # Left alone, Dask would queue all of a table's trees on the worker that holds it.
        where = {"workers": [threads[thread]], "allow_other_workers": True} if threads else {}
        future = client.submit(grow, *jobs[part], begin, end, pure=False, **where)
        ranges[part].append(future)
        sizes[future] = end - begin
    with progress(verbose, "learning", sum(counts), "trees") as report:
        done = 0
        for future in as_completed(sizes, loop=client.loop):
            if future.status != "finished":
                future.result()  # Raises what went wrong.
            done += sizes[future]
            if report is not None:
                report(done)
    return ranges


@contextmanager
def cancelling(client: Client, futures: list[Future[Any]]) -> Iterator[None]:
    """After an error, whose traceback holds the futures and would keep the cluster at work."""
    try:
        yield
    except BaseException:
        if client.status == "running":
            client.cancel(futures)
        raise
