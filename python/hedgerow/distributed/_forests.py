"""Fitting a Boundary Forest on a cluster: the rows in parts, and each part's trees in ranges.

Trees are independent, so the ranges together are exactly the forest of one process. Each task uses
one thread, and changes none of its arguments, so Dask may run it again.
"""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import math
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from distributed import Client, Future

from hedgerow._arrays import as_rows
from hedgerow._core.forest import IdClashError
from hedgerow._ids import as_ids, id_codes
from hedgerow._types import Array, Ints
from hedgerow.distributed._reading import Chunk, Chunks, Payload, concatenated, read
from hedgerow.distributed._scheduling import cancelling, evenly, grow_in_ranges
from hedgerow.forest._columns import first_rows
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._merge import merge_engines
from hedgerow.forest._recipe import Recipe, check_targets

# Each further part costs accuracy, so beyond a few they are made only to save memory.
_FEW_PARTS = 4
_BYTES_PER_PART = 2**30


@dataclass(frozen=True)
class Reader:
    """Checks a chunk as ``fit`` would."""

    recipe: Recipe

    def table(self, X: Any) -> Array:
        return first_rows(self.recipe.name, X)

    def targets(self, y: Any) -> Any:
        return check_targets(self.recipe.settings["task"], y, len(np.atleast_1d(y)))

    def completed(self, chunk: Chunk, start: int) -> Chunk:
        """The chunk with ids, once the core has checked its values."""
        rows = chunk.table
        ids = np.arange(start, start + len(rows)) if chunk.ids is None else chunk.ids
        # With no row to learn, the core needs no classes.
        empty = self.recipe.new_engine(rows, chunk.y).forest
        values = chunk.y.reshape(len(rows), -1) if empty.settings.outputs else None
        empty.learn(rows, values, as_ids(ids), np.empty(0, np.int64), True, 1, None)
        return replace(chunk, ids=ids)


def fit_forest(
    client: Client, reader: Reader, data: dict[str, Any], parts: int, *, verbose: bool
) -> ForestEngine:
    """With 0 ``parts``, as many as the size of the data asks for."""
    chunks, settings = read(client, reader, data, reader.completed), reader.recipe.settings
    usual = max(min(len(chunks.futures), _FEW_PARTS), math.ceil(chunks.nbytes / _BYTES_PER_PART))
    parts = min(parts or usual, settings["trees"], chunks.count)
    trees, replays = evenly(settings["trees"], parts), evenly(settings.get("replay", 0), parts)
    dealt = _deal(client, chunks, settings["seed"], parts)
    plans = [
        client.submit(_plan, reader, {"trees": count, "replay": replay}, *pieces, pure=False)
        for count, replay, pieces in zip(trees, replays, dealt, strict=True)
    ]
    del chunks, dealt  # A future that we hold keeps its data on a worker.
    with cancelling(client, plans):
        ranges = grow_in_ranges(client, _Plan.grow, [[plan] for plan in plans], trees, verbose)
        built = client.gather(client.map(_Plan.assemble, plans, ranges, pure=False))
    engines, depths = zip(*built, strict=True)
    try:
        engine: ForestEngine = engines[0] if parts == 1 else merge_engines(engines, [0] * parts)
    except IdClashError as error:
        raise _repeated_id(error.args[2]) from None
    engine.warn_about_order(max(depths))
    return engine


def _deal(client: Client, chunks: Chunks, seed: int, parts: int) -> list[list[Future[Chunk]]]:
    """For each part, its piece of each chunk."""
    if parts == 1:
        return [chunks.futures]
    dealt = client.map(_pieces, chunks.futures, chunks.starts, seed=seed, parts=parts, pure=False)
    return [client.map(operator.getitem, dealt, [part] * len(dealt)) for part in range(parts)]


def _pieces(chunk: Chunk, start: int, seed: int, parts: int) -> list[Chunk]:
    dealt = parts_of_rows(seed, start, len(chunk.table), parts)
    return [
        Chunk(chunk.table[own], None if chunk.y is None else chunk.y[own], chunk.ids[own])
        for own in (np.flatnonzero(dealt == part) for part in range(parts))
    ]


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


@dataclass(frozen=True)
class _TreeRange(Payload):
    structure: dict[str, Any]  # without the rows, which the plan has
    taken: Array  # a bit for each row, set if a tree took it
    depth: int


@dataclass(frozen=True)
class _Plan(Payload):
    """One part's rows, and what all the ranges of its trees need, worked out once."""

    recipe: Recipe
    rows: Array
    ids: Array
    y: Array | None  # as the caller gave them
    targets: Array | None  # as the core takes them
    classes: Array | None
    order: Ints
    suspects: Ints | None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The core needs aligned rows, and a network buffer may start at any byte.
        vars(self).update(state, rows=as_rows(state["rows"]))

    def _new_engine(self, **settings: int) -> ForestEngine:
        engine = self.recipe.new_engine(self.rows, self.y, **settings)
        if self.classes is not None:
            engine.set_classes(self.classes)
        return engine

    def grow(self, begin: int, end: int) -> _TreeRange:
        trees, shuffled = self.recipe.settings["trees"], self.recipe.shuffle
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


def _plan(reader: Reader, sizes: dict[str, int], *pieces: Chunk) -> _Plan:
    recipe = replace(reader.recipe, settings=reader.recipe.settings | sizes)
    rows = as_rows(concatenated([piece.table for piece in pieces]))
    y = None if pieces[0].y is None else reader.targets(concatenated([each.y for each in pieces]))
    ids = concatenated([piece.ids for piece in pieces])
    _, first, counts = np.unique(id_codes(ids), return_index=True, return_counts=True)
    if len(first) < len(ids):
        raise _repeated_id(ids[first[counts > 1][:1]].item())
    empty, seed = recipe.new_engine(rows, y), recipe.settings["seed"]
    targets = empty.first_targets(y)
    rules = {"shuffle": recipe.shuffle, "clean": recipe.clean}
    order, suspects = empty.plan(rows, targets, seed=seed, n_jobs=1, **rules)
    return _Plan(recipe, rows, ids, y, targets, empty.forest.classes, order, suspects)


def _repeated_id(name: object) -> ValueError:
    return ValueError(f"ids must be distinct on a cluster, and {name!r} names several rows")
