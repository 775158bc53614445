"""Fitting a Boundary Forest on a cluster: the rows in parts, and each part's trees in ranges.

Trees are independent, so the ranges together are exactly the forest of one process. Each task uses
one thread, and changes none of its arguments, so Dask may run it again.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from distributed import Client
from sklearn.base import clone

from hedgerow._arguments import draw_seed, whole_number
from hedgerow._arrays import as_rows
from hedgerow._core.forest import IdClashError
from hedgerow._ids import id_codes
from hedgerow._types import Array, Ints
from hedgerow.distributed._reading import Chunk, Reader, concatenated, is_frame, read
from hedgerow.distributed._scheduling import cancelling, evenly, grow_in_ranges
from hedgerow.forest._base import BaseForest, new_engine, plain_copy, set_engine, settings_of
from hedgerow.forest._columns import check_targets, column_names, first_rows
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._merge import merge_engines

# Each further part costs accuracy, so beyond a few they are made only to save memory.
_FEW_PARTS = 4
_BYTES_PER_PART = 2**30


def _targets(task: str, y: Any) -> Any:
    return check_targets(task, y, len(np.atleast_1d(y)))


def _completed(forest: BaseForest, chunk: Chunk, start: int) -> Chunk:
    """The chunk with ids, once the core has checked its values."""
    rows = chunk.table
    ids = np.arange(start, start + len(rows)) if chunk.ids is None else chunk.ids
    # With no row to learn, the core needs no classes.
    empty = new_engine(forest, rows, chunk.y).forest
    values = chunk.y.reshape(len(rows), -1) if empty.settings.outputs else None
    empty.learn(rows, values, ids, np.empty(0, np.int64), True, 1, None)
    return chunk._replace(ids=ids)


def fit_forest(
    client: Client, estimator: BaseForest, data: dict[str, Any], n_parts: int | None
) -> BaseForest:
    settings, forest, X = settings_of(estimator), plain_copy(estimator), data["X"]
    parts = whole_number("n_parts", n_parts, 1, settings["trees"], optional=True)
    seed, verbose = draw_seed(estimator.random_state), bool(estimator.verbose)
    targets = partial(_targets, settings["task"])
    reader = Reader(partial(first_rows, forest), targets, partial(_completed, forest))
    names, chunks = column_names(X._meta if is_frame(X) else X), read(client, reader, data)
    usual = max(min(len(chunks.futures), _FEW_PARTS), math.ceil(chunks.nbytes / _BYTES_PER_PART))
    parts = min(parts or usual, settings["trees"], chunks.rows)
    trees, replays = evenly(settings["trees"], parts), evenly(settings.get("replay", 0), parts)
    plans, pieces = [], chunks.futures
    for part, (count, replay) in enumerate(zip(trees, replays, strict=True)):
        if parts > 1:
            deal = partial(_piece, seed=seed, parts=parts, part=part)
            pieces = client.map(deal, chunks.futures, chunks.starts, pure=False)
        plan = partial(_Plan, forest, {"seed": seed, "trees": count, "replay": replay})
        plans.append(client.submit(plan, *pieces, pure=False))
    del chunks, pieces  # A future that we hold keeps its data on a worker.
    with cancelling(client, plans):
        ranges = grow_in_ranges(client, _Plan.grow, [[plan] for plan in plans], trees, verbose)
        built = client.gather(client.map(_Plan.assemble, plans, ranges, pure=False))
    engines, depths = zip(*built, strict=True)
    try:
        engine: ForestEngine = engines[0] if parts == 1 else merge_engines(engines, [0] * parts)
    except IdClashError as error:
        raise _repeated_id(error.args[2]) from None
    engine.warn_about_order(max(depths))
    fitted: BaseForest = clone(estimator)
    set_engine(fitted, engine, names)
    return fitted


def _piece(chunk: Chunk, start: int, seed: int, parts: int, part: int) -> Chunk:
    """The chunk's rows that go to one part."""
    own = np.flatnonzero(parts_of_rows(seed, start, len(chunk.table), parts) == part)
    return Chunk(*(None if values is None else values[own] for values in chunk))


def parts_of_rows(seed: int, start: int, count: int, parts: int) -> Ints:
    """The part that each of these rows goes to, whatever the chunks.

    Each run of ``parts`` rows is dealt round from a random part. So the parts are equally large,
    and input that is sorted gives each an even share of every class.
    """
    rounds, turns = np.divmod(np.arange(start, start + count), parts)
    stream = np.random.PCG64([seed, parts])
    stream.advance(int(rounds[0]))
    draws = stream.random_raw(int(rounds[-1] - rounds[0]) + 1) % np.uint64(parts)
    dealt: Ints = (turns + draws.astype(np.int64)[rounds - rounds[0]]) % parts
    return dealt


class _TreeRange(NamedTuple):
    structure: dict[str, Any]  # without the rows, which the plan has
    taken: Array  # a bit for each row, set if a tree took it
    depth: int


class _Plan:
    """One part's rows, and what all the ranges of its trees need, worked out once."""

    def __init__(self, forest: BaseForest, settings: dict[str, int], *pieces: Chunk) -> None:
        self.forest, self.settings, task = forest, settings, settings_of(forest)["task"]
        tables, labels, names = zip(*pieces, strict=True)
        self.rows, self.ids = as_rows(concatenated(tables)), concatenated(names)
        self.y = None if labels[0] is None else _targets(task, concatenated(labels))
        _, first, counts = np.unique(id_codes(self.ids), return_index=True, return_counts=True)
        if len(first) < len(self.ids):
            raise _repeated_id(self.ids[first[counts > 1][:1]].item())
        empty = new_engine(forest, self.rows, self.y, **settings)
        self.targets, self.classes = empty.first_targets(self.y), empty.forest.classes
        rules = forest.shuffle, getattr(forest, "clean", False)
        self.order, self.suspects = empty.plan(self.rows, self.targets, settings["seed"], *rules, 1)

    def __sizeof__(self) -> int:
        """Dask places, moves and spills results by their size."""
        return int(sizeof(list(vars(self).values())))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The core needs aligned rows, and a network buffer may start at any byte.
        vars(self).update(state, rows=as_rows(state["rows"]))

    def _new_engine(self, **settings: int) -> ForestEngine:
        engine = new_engine(self.forest, self.rows, self.y, **self.settings | settings)
        if self.classes is not None:
            engine.set_classes(self.classes)
        return engine

    def grow(self, begin: int, end: int) -> _TreeRange:
        trees, shuffled = self.settings["trees"], bool(self.forest.shuffle)
        engine = self._new_engine(first_tree=begin, trees=end - begin, all_trees=trees, replay=0)
        engine.warned = {"sorted", "chain"}  # The client gives these.
        taken = engine.learn(self.rows, self.targets, order=self.order, is_shuffled=shuffled)
        return _TreeRange(engine.forest.structure(), np.packbits(taken), engine.forest.depth)

    def assemble(self, ranges: list[_TreeRange]) -> tuple[ForestEngine, int]:
        """The part's forest and its depth, from all its ranges in order."""
        bits = np.bitwise_or.reduce([each.taken for each in ranges])
        built = [each.structure for each in ranges], np.unpackbits(bits, count=len(self.rows))
        engine, examples = self._new_engine(), (self.rows, self.targets, self.ids)
        engine.forest = engine.forest.with_ranges(*examples, self.order, *built)
        engine.suspect_ids = None if self.suspects is None else self.ids[self.suspects]
        return engine, max(each.depth for each in ranges)


def _repeated_id(name: object) -> ValueError:
    return ValueError(f"ids must be distinct on a cluster, and {name!r} names several rows")
