"""All the fitted parts of an encoder: from a table to inputs, and from those to features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
from scipy import sparse

from hedgerow._types import Array
from hedgerow.tables._categories import Categories
from hedgerow.tables._components import Components
from hedgerow.tables._derived import Dates, Derived, Durations, Gaps
from hedgerow.tables._embedded import Embedded
from hedgerow.tables._inputs import Feature, Inputs, Outline, Role, Weights
from hedgerow.tables._numbers import Numbers
from hedgerow.tables._schema import NUMBER, Schema
from hedgerow.tables._state import is_list_of, require
from hedgerow.tables._table import Table
from hedgerow.tables._text import Ngrams
from hedgerow.tables._wide import Block, DenseBlock, SparseBlock, sparse_columns

_DERIVED = {cls.__name__: cls for cls in (Dates, Durations, Gaps)}
_BLOCKS = {cls.__name__: cls for cls in (DenseBlock, Embedded, Ngrams, SparseBlock)}
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_BATCH_CELLS = 2**20


def read_numbers(table: Table, places: list[int], derived: list[Derived]) -> Array:
    """Those places of the table's block, and then the derived numbers."""
    block = table.block if places else np.empty((len(table), 0), np.float32)
    if type(block) is not np.ndarray:
        data, columns, ends = sparse_columns(block, np.array(places))
        block = np.zeros((len(table), len(places)), data.dtype)
        block[np.repeat(np.arange(len(table)), np.diff(ends)), columns] = data
    elif len(places) < block.shape[1]:
        block = block.take(places, axis=1)
    if derived:
        block = np.concatenate([block, *(part.read(table) for part in derived)], axis=1)
    elif block.dtype not in _FLOATS:
        return np.ascontiguousarray(block, np.float32 if block.itemsize < 4 else np.float64)
    return np.ascontiguousarray(block)


@dataclass(eq=False)
class Features:
    """The features come in the order of the fields: numbers, categories, components."""

    schema: Schema
    plain: list[int]  # The numeric columns that are read into Inputs.numbers.
    derived: list[Derived]
    numbers: Numbers
    categories: list[Categories]
    blocks: list[Block]
    counts: list[int]  # Of each block's components.
    components: list[Components] | None

    @cached_property
    def _places(self) -> list[int]:
        return self.schema.places_of(self.plain)

    @cached_property
    def _firsts(self) -> list[int]:
        """Where the codes start of each part's rows, then of each part's rare labels, and end."""
        sizes = [len(part.rows) for part in self.categories] + [x.rare for x in self.categories]
        return [0, *accumulate(sizes)]

    def inputs(self, table: Table) -> Inputs:
        numbers = codes = dense = rows = None
        if self.plain or self.derived:
            numbers = read_numbers(table, self._places, self.derived)
        if self.categories:
            firsts = self._firsts
            parts = zip(self.categories, firsts, firsts[len(self.categories) :], strict=False)
            codes = np.array([part.codes(table, *starts) for part, *starts in parts], np.int32)
            codes = np.ascontiguousarray(codes.T)
        if self.blocks:
            if read := [block.read(table) for block in self.blocks if not block.IS_SPARSE]:
                dense = read[0] if len(read) == 1 else np.hstack(read)
            if read := [block.read(table) for block in self.blocks if block.IS_SPARSE]:
                rows = read[0] if len(read) == 1 else sparse.hstack(read, format="csr")
        return tuple.__new__(Inputs, (numbers, codes, dense, rows))  # Twice as quick as Inputs().

    def places(self) -> dict[int, list[int]]:
        """By column: its first place among the numbers, that among the codes, and its `_firsts`."""
        places: dict[int, list[int]] = {}
        for place, (j, _) in enumerate(self.number_parts()):
            places.setdefault(j, [place, -1, 0, 0])
        for place, part in enumerate(self.categories):
            firsts = self._firsts[place], self._firsts[len(self.categories) + place]
            places.setdefault(part.column, [-1])[1:] = place, *firsts
        return places

    def number_parts(self) -> list[tuple[int, str]]:
        """For each column of Inputs.numbers, the table's column and the end of its name."""
        derived = [(part.column, end) for part in self.derived for end in part.PARTS]
        return [(j, "") for j in self.plain] + derived

    def input_columns(self) -> Inputs:
        parts = [
            [j for j, _ in self.number_parts()],
            [part.column for part in self.categories],
            [j for block in self.blocks if not block.IS_SPARSE for j in block.origins().tolist()],
            [j for block in self.blocks if block.IS_SPARSE for j in block.origins().tolist()],
        ]
        return Inputs._make(np.array(part, np.int64) if part else None for part in parts)

    def outline(self) -> Outline:
        dates, start = [], len(self.plain)
        for part in self.derived:
            dates += [start] * isinstance(part, Dates)
            start += len(part.PARTS)
        return Outline(self.numbers.sources.tolist(), dates, self._firsts[-1])

    def listed(self, name: Any) -> list[Feature]:
        """Every feature, named after what the function ``name`` calls its column."""
        parts, found = self.number_parts(), []
        for source, role, end in self.numbers.listed():
            j, middle = parts[source]
            found.append(Feature(f"{name(j)}{middle}{end}", j, role))
        for part in self.categories:
            j = part.column
            found += [Feature(f"{name(j)}{end}", j, role) for role, end in part.listed()]
        for i, (block, count) in enumerate(zip(self.blocks, self.counts, strict=True)):
            first, last = block.origins()[[0, -1]].tolist()
            stem, j = (
                (name(first), first) if first == last else (f"{name(first)}..{name(last)}", -1)
            )
            found += [
                Feature(f"{stem} component {k + 1}", j, Role.COMPONENT, i) for k in range(count)
            ]
        # With one feature that is always 0, a model of constant rows is no special case.
        return found or [Feature("constant", -1, Role.LINEAR)]

    def _components(self) -> list[Components]:
        if self.components is None:
            raise ValueError(
                "this encoder was made by without_components(), so it gives inputs but no "
                "features; fit it again to use transform or fold"
            )
        return self.components

    def transform(self, table: Table, width: int) -> Array:
        components = self._components()
        features = np.zeros((len(table), width), np.float32)
        # In batches, since the steps between take several times the room of the result.
        step = max(_BATCH_CELLS // width, 256)
        for start in range(0, len(table), step):
            rows, end = slice(start, start + step), 0
            for part in self._each(table.take(rows) if len(table) > step else table, components):
                features[rows, end : end + part.shape[1]] = part
                end += part.shape[1]
        return features

    def _each(self, table: Table, components: list[Components]) -> Iterator[Array]:
        if self.plain or self.derived:
            yield self.numbers.features(read_numbers(table, self._places, self.derived))
        for part in self.categories:
            yield part.features(part.codes(table, 0, len(part.rows)))
        for block, fitted in zip(self.blocks, components, strict=True):
            yield fitted.features(block.read(table))

    def fold(self, W: Array) -> Weights:
        components = self._components()
        sizes = [len(self.numbers.means), *(len(x.names) for x in self.categories), *self.counts]
        shares = iter(np.split(W, np.cumsum(sizes)))
        fields = self.numbers.fold(next(shares))
        bias = fields.pop("bias")
        stacks: dict[str, list[Array]] = {
            "categories": [],
            "dense_weights": [],
            "sparse_weights": [],
        }
        for part, share in zip(self.categories, shares, strict=False):
            stacks["categories"].append(part.rows @ share)
            bias -= part.means @ share
        for block, fitted, share in zip(self.blocks, components, shares, strict=False):
            name = "sparse_weights" if block.IS_SPARSE else "dense_weights"
            stacks[name].append(fitted.axes @ share.astype(np.float32))
            bias -= fitted.shift @ share
        for name, stack in stacks.items():
            fields[name] = np.vstack([W[:0], *stack], dtype=np.float32)
        return Weights(bias=bias.astype(np.float32), **fields)

    def state(self) -> dict[str, Any]:
        components = self.components
        return {
            "schema": self.schema.without_levels().state(),
            "plain": np.array(self.plain, np.int64),
            "derived": [part.state() for part in self.derived],
            "numbers": self.numbers.state(),
            "categories": [part.state() for part in self.categories],
            "blocks": [block.state() for block in self.blocks],
            "counts": list(self.counts),
            "components": None if components is None else [part.state() for part in components],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        components = state["components"]
        features = cls(
            Schema.from_state(state["schema"]),
            state["plain"].tolist(),
            [_DERIVED[part["type"]].from_state(part) for part in state["derived"]],
            Numbers.from_state(state["numbers"]),
            [Categories.from_state(part) for part in state["categories"]],
            [_BLOCKS[part["type"]].from_state(part) for part in state["blocks"]],
            state["counts"],
            None if components is None else [Components.from_state(part) for part in components],
        )
        features._check()
        return features

    def _check(self) -> None:
        schema = self.schema
        require(is_list_of(self.plain, int) and self.plain == sorted(set(self.plain)), "columns")
        kinds: list[tuple[int, Any]] = [(j, (NUMBER,)) for j in self.plain]
        kinds += [(part.column, part.KINDS) for part in self.derived]
        kinds += [(part.column, part.KINDS) for part in self.categories]
        require(all(schema.column(j).kind in kind for j, kind in kinds), "columns")
        require(schema.source != "sparse" or len(kinds) == len(self.plain), "columns")
        self.numbers.check(len(self.number_parts()))
        for part in self.categories:
            part.check()
        require(is_list_of(self.counts, int), "count of components")
        for block, count in zip(self.blocks, self.counts, strict=True):
            block.check(schema)
            require(0 < count <= block.COMPONENTS, "count of components")
        if self.components is not None:
            shapes = [(len(x.origins()), n) for x, n in zip(self.blocks, self.counts, strict=True)]
            require([part.axes.shape for part in self.components] == shapes, "components")
