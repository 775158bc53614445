"""Passing rows to the core, with threads, a progress bar and warnings."""

from hedgerow._progress import progress
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Ints
from hedgerow.forest._ids import CoreIds
from hedgerow.forest._model import Model
from hedgerow.forest._warnings import warn_about_stream

# A chain takes quadratic time, so past this depth its warning cannot wait for the end of the call.
_URGENT_DEPTH = 1000


def teach(
    model: Model,
    rows: Array,
    targets: Array | None,
    ids: CoreIds | None,
    order: Ints | None,
    is_new: bool,
    is_shuffled: bool,
    n_jobs: int | None,
    verbose: bool,
) -> None:
    """Learn the rows that ``order`` lists, or all. The caller holds the model for writing."""
    forest = model.forest
    if len(rows) == 1:
        forest.learn(rows, targets, ids, order, is_new, 1, None)
    else:
        with progress(verbose, "learning", len(rows if order is None else order)) as report:

            def watch(done: int) -> None:
                if forest.depth > _URGENT_DEPTH:
                    warn_about_stream(model)
                if report is not None:
                    report(done)

            threads = resolve_threads(n_jobs)
            forest.learn(rows, targets, ids, order, is_new, threads, watch, is_shuffled)
    warn_about_stream(model)
