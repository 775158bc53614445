"""The fitted encoder: from a table to inputs, and from those to features."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
import scipy

from hedgerow._types import Array
from hedgerow.tables._categories import Categories, CategoryIndex
from hedgerow.tables._components import Components
from hedgerow.tables._derived import Dates, Derived, Durations, Gaps
from hedgerow.tables._embedded import Embedded, is_loaded, name_of
from hedgerow.tables._hints import Declared, Hints
from hedgerow.tables._inputs import Feature, Inputs, Outline, Role, Weights
from hedgerow.tables._numbers import Numbers
from hedgerow.tables._report import IS_ID, IS_RUNNING, ColumnReport
from hedgerow.tables._schema import NUMBER, Schema
from hedgerow.tables._state import are_within, checking, is_list_of, require
from hedgerow.tables._table import Table, read_table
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


def parameter_state(declared: Declared, text_model: Any) -> dict[str, Any]:
    return {**declared._asdict(), "text_model": None if text_model is None else name_of(text_model)}


def parameters_from_state(state: dict[str, Any]) -> tuple[Declared, str | None]:
    with checking("the encoder"):
        model = state["text_model"]
        return Declared.from_state(state), None if model is None else name_of(model)


@dataclass(eq=False)
class Encoder:
    """The features come in the order of the fields: numbers, categories, components."""

    schema_: Schema
    plain: list[int]  # The numeric columns that are read into Inputs.numbers.
    derived: list[Derived]
    numbers: Numbers
    categories: list[Categories]
    blocks: list[Block]
    counts: list[int]  # Of each block's components.
    components: list[Components] | None
    notes: dict[int, str]  # What was made of each column.
    usual: list[int]  # The columns that nearly every dict has.
    declared: Declared
    text_model: Any
    repeated_ids_: list[int] = field(default_factory=list)  # Columns that may give the groups.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if is_loaded(self.text_model):
            self.use_text_model(self.text_model)

    def use_text_model(self, model: Any) -> None:
        """If there is a text model, take it from here and not from where it was saved to be."""
        if self.text_model is not None and model is not None:
            self.text_model, name = model, name_of(model)
            for block in self.blocks:
                if isinstance(block, Embedded):
                    block.model, block.loaded = name, model if is_loaded(model) else None

    @cached_property
    def columns_(self) -> ColumnReport:
        return ColumnReport(self.schema_, self.notes)

    @cached_property
    def _hints(self) -> Hints:
        name, declared = self.schema_.name, self.declared.hints()
        unused = [j for j, note in self.notes.items() if note.startswith("left out")]
        ids = [name(j) for j in unused if self.notes[j] in (IS_ID, IS_RUNNING)]
        usual = frozenset(map(name, set(self.usual).difference(unused)))
        return Hints(
            declared.ignored.union(ids), declared.strings, frozenset(map(name, unused)), usual
        )

    def hints(self) -> Hints:
        """What a reader should know of the columns."""
        return self._hints

    @cached_property
    def _facts(self) -> Array:
        return np.array([feature[1:] for feature in self.listed(str)], np.int64).T

    @property
    def feature_columns_(self) -> Array:
        return np.asarray(self._facts[0])

    @property
    def feature_roles_(self) -> Array:
        return np.asarray(self._facts[1])

    @property
    def feature_blocks_(self) -> Array:
        return np.asarray(self._facts[2])

    def category_indexes(self) -> dict[int, CategoryIndex]:
        """By column, the categories that have features."""
        return {x.column: x.index for x in self.categories if "text" not in self.notes[x.column]}

    def has_gaps(self, column: int) -> bool:
        return "missing" in self.notes[column]

    def without_components(self) -> Self:
        """A light copy that gives `inputs`, but cannot give `features` or `fold`."""
        return replace(self, components=None)

    def read(self, X: Any) -> Table:
        schema = self.schema_
        if type(X) is Table and X.schema is schema:
            return X
        table = read_table(X, schema, owner="TableEncoder", hints=self._hints)
        if table.schema is not schema and table.schema.layout != schema.layout:
            return table.within(schema)
        return table

    @cached_property
    def _places(self) -> list[int]:
        return self.schema_.places_of(self.plain)

    @cached_property
    def _firsts(self) -> list[int]:
        """Where the codes start of each part's rows, then of each part's rare labels, and end."""
        sizes = [len(part.rows) for part in self.categories] + [x.rare for x in self.categories]
        return [0, *accumulate(sizes)]

    def inputs(self, X: Any) -> Inputs:
        """The rows in the form that the weights of `fold` apply to."""
        table = self.read(X)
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
                rows = read[0] if len(read) == 1 else scipy.sparse.hstack(read, format="csr")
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
        """For each column of each of the `inputs`, the position of the column that it reads."""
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

    def features(self, X: Any) -> Array:
        table, components, width = self.read(X), self._components(), len(self.feature_roles_)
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

    def fold(self, W: Any) -> Weights:
        """The weights that give ``features(X) @ W`` straight from ``inputs(X)``."""
        components, W = self._components(), np.asarray(W, np.float64)
        if W.ndim != 2 or len(W) != len(self.feature_roles_):
            raise ValueError(f"W must have shape ({len(self.feature_roles_)}, D), got {W.shape}")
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
        features = {
            "schema": self.schema_.without_levels().state(),
            "plain": np.array(self.plain, np.int64),
            "derived": [part.state() for part in self.derived],
            "numbers": self.numbers.state(),
            "categories": [part.state() for part in self.categories],
            "blocks": [block.state() for block in self.blocks],
            "counts": list(self.counts),
            "components": None if components is None else [part.state() for part in components],
        }
        texts = {text: i for i, text in enumerate(dict.fromkeys(self.notes.values()))}
        noted = [(j, texts[text]) for j, text in self.notes.items()]
        return {
            "parameters": parameter_state(self.declared, self.text_model),
            "features": features,
            "usual": sorted(map(self.schema_.positions.__getitem__, self._hints.usual)),
            "notes": list(texts),
            "noted": np.array(noted, np.int32).reshape(-1, 2),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Raises ValueError if the state is unsound."""
        with checking("the encoder"):
            own, texts, noted = state["features"], state["notes"], state["noted"]
            schema, components = Schema.from_state(own["schema"]), own["components"]
            require(is_list_of(texts, str) and noted.dtype == np.int32, "notes")
            require(are_within(noted[:, 0], 0, schema.width), "notes")
            encoder = cls(
                schema,
                own["plain"].tolist(),
                [_DERIVED[part["type"]].from_state(part) for part in own["derived"]],
                Numbers.from_state(own["numbers"]),
                [Categories.from_state(part) for part in own["categories"]],
                [_BLOCKS[part["type"]].from_state(part) for part in own["blocks"]],
                own["counts"],
                None if components is None else list(map(Components.from_state, components)),
                {j: texts[i] for j, i in noted.tolist()},
                state["usual"],
                *parameters_from_state(state["parameters"]),
            )
            encoder._check()
        return encoder

    def _check(self) -> None:
        schema = self.schema_
        require(self.hints().usual <= schema.positions.keys(), "usual columns")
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
