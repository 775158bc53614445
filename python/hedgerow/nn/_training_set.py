"""The labeled rows of one fit, as all the ranks see them together."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hedgerow._core import learned
from hedgerow._ids import IdsLike, as_ids
from hedgerow._types import Array, Floats, Ints
from hedgerow.nn._devices import limit_threads_after_fork
from hedgerow.nn._encoding import EncoderRunner, check_embedded
from hedgerow.nn._ranks import Ranks
from hedgerow.nn._rows import Block, flattened, labels_of, last_copies, row_source

# Enough to find a typical row of a rare class.
_LEAST_OF_A_CLASS = 8


class TrainingSet:
    """Rows by global position. Each rank holds them all, or else a shard, in order of rank.

    With several ranks, every method but `own` and `read` must be called by all of them.
    """

    def __init__(self, X: Any, y: Any, ids: IdsLike | None, workers: int, ranks: Ranks) -> None:
        def read() -> tuple[Any, ...]:
            self._rows = rows = row_source(X, workers)
            labels, names = labels_of(rows, y), None if ids is None else as_ids(ids, len(rows))
            return rows.shape, labels, names, rows.fingerprint() if ranks.size > 1 else b""

        limit_threads_after_fork()
        shapes, labels, names, fingerprints = zip(*ranks.gather(read), strict=True)
        if len(set(shapes)) > 1:
            raise ValueError(f"X must have rows of one shape on all ranks, got {shapes}")
        if 0 < (named := sum(part is not None for part in names)) < ranks.size:
            raise ValueError(f"ids must be given on all ranks or none, got them on {named}")
        is_same = all(np.array_equal(part, labels[0]) for part in labels)
        self.shape: tuple[int, ...] = shapes[0]  # of one row
        self.ranks, self.sharded = ranks, len(set(fingerprints)) > 1 or not is_same
        shards = ranks.size if self.sharded else 1
        self._first = sum(map(len, labels[: ranks.rank])) if self.sharded else 0
        self.labels: Array = np.concatenate(labels[:shards])
        self.ids: Array = np.concatenate(names[:shards]) if named else np.arange(len(self.labels))
        if named:
            self.labels = self.labels[last_copies(self.ids, self._rows, self.take)]
        self.classes, self.codes = np.unique(self.labels, return_inverse=True)

    def __len__(self) -> int:
        return len(self.codes)

    def own(self, positions: Ints) -> Ints:
        """Where in `positions` this rank's share lies."""
        if not self.sharded:
            return np.arange(self.ranks.rank, len(positions), self.ranks.size)
        local = positions - self._first
        return np.flatnonzero((local >= 0) & (local < len(self._rows)))

    def read(self, batches: Sequence[Ints]) -> Iterator[Block | None]:
        """The blocks for batches of this rank's own rows, and None for an empty one."""
        blocks = self._rows.read([batch - self._first for batch in batches if len(batch)])
        return (next(blocks) if len(batch) else None for batch in batches)

    def apply(self, function: Callable[[Block], Array], positions: Ints) -> Array:
        """What `function` makes of the blocks of these rows, each on the rank that has it."""
        own = self.own(positions)
        local = positions[own] - self._first
        parts = self.ranks.gather(lambda: len(own) and (own, self._rows.apply(function, local)))
        places, values = zip(*filter(None, parts), strict=True)
        return np.concatenate(values)[np.argsort(np.concatenate(places))]

    def take(self, positions: Ints) -> Block:
        return self.apply(np.asarray, positions)

    def embed(self, runner: EncoderRunner, positions: Ints) -> Array:
        self.ranks.copy_first(runner.encoder.buffers())
        return check_embedded(self.apply(runner.embed, positions), positions)

    def scan(self, measure: bool) -> Floats:
        """Check every row. Returns the columns' statistics: without `measure`, those of no rows."""
        blocks = self._rows.blocks(self.own(np.arange(len(self))) - self._first)
        own = (learned.column_moments(flattened(block)) for block in blocks if measure)
        return learned.pool_moments(self.ranks.gather(lambda: learned.pool_moments(own)))


class Sampler:
    """Draws positions at random, so that every class is among them."""

    def __init__(self, codes: Ints, random: np.random.Generator) -> None:
        self._random, self._total = random, len(codes)
        self._classes = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])

    def draw(self, size: int) -> Ints:
        """About `size` positions, shuffled."""
        parts = []
        for rows in self._classes:
            count = max(_LEAST_OF_A_CLASS, round(len(rows) * size / self._total))
            parts.append(self._random.choice(rows, min(count, len(rows)), replace=False))
        return self._random.permutation(np.concatenate(parts))
