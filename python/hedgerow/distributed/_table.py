"""Rows with their targets and names, and the tasks that check, deal and join them on workers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from dask.sizeof import sizeof

from hedgerow._arrays import as_rows, refuse_sparse_or_masked
from hedgerow._ids import as_ids, id_array, id_codes
from hedgerow._types import Array, Ints
from hedgerow.forest._base import Recipe
from hedgerow.forest._columns import first_rows

# A chunk of y or of ids, and the part of it that goes with a chunk of X.
Cuts = Sequence[tuple[Any, int, int]]


class Payload:
    """Arrays that pass between workers."""

    def __sizeof__(self) -> int:
        """Dask places, moves and spills results by their size."""
        return int(sizeof(list(vars(self).values())))


@dataclass(frozen=True)
class Table(Payload):
    rows: Array
    targets: Array | None
    ids: Array

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The core needs aligned rows, and a network buffer may start at any byte.
        vars(self).update(state, rows=as_rows(state["rows"]))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Array) -> Self:
        targets = None if self.targets is None else self.targets[which]
        return type(self)(self.rows[which], targets, self.ids[which])


def in_memory(recipe: Recipe, name: str, data: Any) -> Any:
    """``X`` or ``y``, given as no Dask collection, as one chunk."""
    if name == "y":
        return recipe.targets.check(data, len(np.atleast_1d(data)))
    if hasattr(data, "columns"):
        return data
    refuse_sparse_or_masked(data)
    return first_rows(recipe.name, data)


def check_chunk(recipe: Recipe, start: int, X: Any, y: Cuts | None, ids: Cuts | None) -> Table:
    """The chunk that begins at row ``start``, as ``fit`` would take it."""
    try:
        rows = first_rows(recipe.name, X)
        targets = recipe.targets.check(None if y is None else joined(y), len(rows))
        names = np.arange(start, start + len(rows)) if ids is None else joined(ids)
        table = Table(rows, targets, id_array(as_ids(names, len(rows))))
        # With no row to learn, the core only checks the values, and needs no classes.
        empty = recipe.new_engine(rows, targets).forest
        values = targets.reshape(len(rows), -1) if empty.settings.outputs else None
        empty.learn(rows, values, as_ids(table.ids), np.empty(0, np.int64), True, 1, None)
    except ValueError as error:
        raise in_whole_input(error, start) from None
    return table


def in_whole_input(error: ValueError, start: int) -> ValueError:
    """The error, with its row numbers counted from the start of the input and not of the chunk."""
    numbered = r"\b(in row |(?<=, )row |to rows |(?<=\d) and (?=\d+, which differ))(\d+)"
    return ValueError(re.sub(numbered, lambda m: f"{m[1]}{int(m[2]) + start}", str(error)))


def joined(cuts: Cuts) -> Array:
    return concatenated([np.asarray(chunk)[begin:end] for chunk, begin, end in cuts])


def concatenated(arrays: Sequence[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    # NumPy would make text of numbers, which must stay as they are to be refused.
    is_mixed = len({array.dtype.kind in "SU" for array in arrays}) > 1
    return np.concatenate(arrays, dtype=object if is_mixed else None)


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


def deal(table: Table, seed: int, start: int, parts: int) -> list[Table]:
    dealt = parts_of_rows(seed, start, len(table), parts)
    return [table.take(np.flatnonzero(dealt == part)) for part in range(parts)]


def join(recipe: Recipe, *tables: Table) -> Table:
    rows = as_rows(concatenated([table.rows for table in tables]))
    targets = None
    if given := [table.targets for table in tables if table.targets is not None]:
        targets = recipe.targets.check(concatenated(given), len(rows))
    ids = concatenated([table.ids for table in tables])
    _, first, counts = np.unique(id_codes(ids), return_index=True, return_counts=True)
    if len(first) < len(ids):
        raise repeated_id(ids[first[counts > 1][:1]].item())
    return Table(rows, targets, ids)


def repeated_id(name: object) -> ValueError:
    return ValueError(f"ids must be distinct on a cluster, and {name!r} names several rows")
