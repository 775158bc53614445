"""The fitted encoder: from a table to inputs, and from those to features."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import numpy as np
import scipy

from hedgerow._records import UNSAVED, are_within, checking, from_state, require, to_state
from hedgerow._types import Array
from hedgerow.tables._categories import Categories
from hedgerow.tables._components import Components
from hedgerow.tables._derived import DATES, SOURCES, WAVES, Derived
from hedgerow.tables._embedded import Embedded
from hedgerow.tables._hints import Declared, Hints, is_loaded, name_of
from hedgerow.tables._inputs import Feature, Inputs, Outline, Role, Weights
from hedgerow.tables._numbers import Linear, Numbers
from hedgerow.tables._report import IS_ID, IS_RUNNING, ColumnReport
from hedgerow.tables._schema import NUMBER, Schema
from hedgerow.tables._table import Table, read_table
from hedgerow.tables._text import Ngrams
from hedgerow.tables._wide import DenseBlock, SparseBlock, sparse_columns

# Each reads columns as a stretch of the dense or the sparse input, for principal components. Its
# `columns` give the table's column behind each column of that stretch.
Block: TypeAlias = DenseBlock | SparseBlock | Ngrams | Embedded
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_BATCH_CELLS = 2**20


@dataclass(eq=False)
class Encoder:
    """The features come in the order of the fields: numbers, categories, components."""

    schema_: Schema
    declared: Declared
    notes: Annotated[dict[int, str], UNSAVED]  # What was made of each column.
    usual: list[int]  # The columns that nearly every dict has.
    # The columns that may give the groups.
    repeated_ids_: Annotated[list[int], UNSAVED] = field(default_factory=list)
    plain: list[int] = field(default_factory=list)  # The numeric columns in Inputs.numbers.
    derived: list[Derived] = field(default_factory=list)
    numbers: Numbers | Linear = None  # type: ignore[assignment]  # They are fitted last.
    categories: list[Categories] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # Of each block's components.
    components: list[Components] = field(default_factory=list)  # A model drops them.

    def __getstate__(self) -> dict[str, Any]:
        return self.state() | {"text_model": self.declared.text_model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_state(state)))
        self.use_text_model(state["text_model"])

    def use_text_model(self, model: Any) -> None:
        """If there is a text model, take it from here and not from where it was saved to be."""
        if self.declared.text_model is not None and model is not None:
            self.declared, name = self.declared._replace(text_model=model), name_of(model)
            for block in self.blocks:
                if isinstance(block, Embedded):
                    block.model, block.loaded = name, model if is_loaded(model) else None

    @cached_property
    def columns_(self) -> ColumnReport:
        return ColumnReport(self.schema_, self.notes)

    @cached_property
    def unused(self) -> list[int]:
        return [j for j, note in self.notes.items() if note.startswith("left out")]

    @cached_property
    def used(self) -> list[int]:
        """The columns that later rows must have."""
        columns = range(len(self.schema_.columns))
        return [j for j in columns if not self.hints.is_optional(self.schema_, j)]

    @cached_property
    def hints(self) -> Hints:
        """What a reader should know of the columns."""
        name, declared = self.schema_.name, self.declared.hints()
        ids = [name(j) for j in self.unused if self.notes[j] in (IS_ID, IS_RUNNING)]
        unused, usual = (frozenset(map(name, own)) for own in (self.unused, self.usual))
        return Hints(declared.ignored.union(ids), declared.strings, unused, usual - unused)

    @cached_property
    def layout(self) -> Any:
        """Records of each feature's ``column``, ``role`` and ``block``."""
        records = [(name, np.int64) for name in Feature._fields[1:]]
        return np.rec.fromrecords([feature[1:] for feature in self.listed(str)], records)

    @cached_property
    def texts(self) -> list[tuple[Ngrams, int]]:
        """Each block of n-grams, with its first sparse column."""
        blocks = [block for block in self.blocks if isinstance(block, Ngrams)]
        return list(zip(blocks, accumulate([0, *(len(x.columns) for x in blocks)]), strict=False))

    def categorical(self) -> dict[int, Categories]:
        """By column, the categories that have features."""
        return {x.column: x for x in self.categories if "text" not in self.notes[x.column]}

    def without_components(self) -> Self:
        """A light copy that gives `inputs`, but if it has blocks, no `features` or `fold`."""
        return replace(self, components=[])

    def read(self, X: Any, owner: str = "TableEncoder") -> Table:
        schema = self.schema_
        if type(X) is Table and X.schema is schema:
            return X
        table = read_table(X, schema, owner=owner, hints=self.hints)
        if table.schema is not schema and table.schema.layout != schema.layout:
            return table.within(schema)
        return table

    @cached_property
    def _places(self) -> list[int]:
        return self.schema_.places_of(self.plain)

    @cached_property
    def starts(self) -> list[tuple[int, int]]:
        """For each of the categories, the first code of its rows, and that of its rare labels."""
        sizes = [len(part.rows) for part in self.categories] + [x.rare for x in self.categories]
        firsts = [0, *accumulate(sizes)][:-1]
        return list(zip(firsts, firsts[len(self.categories) :], strict=False))

    def read_numbers(self, table: Table) -> Array:
        """The plain columns, and then the derived numbers."""
        places = self._places
        block = table.block if places else np.empty((len(table), 0), np.float32)
        if type(block) is not np.ndarray:
            block = sparse_columns(block, np.array(places)).toarray()
        elif len(places) < block.shape[1]:
            block = block.take(places, axis=1)
        if self.derived:
            block = np.concatenate([block, *(part.read(table) for part in self.derived)], axis=1)
        elif block.dtype not in _FLOATS:
            return np.ascontiguousarray(block, np.float32 if block.itemsize < 4 else np.float64)
        return np.ascontiguousarray(block)

    def inputs(self, X: Any) -> Inputs:
        """The rows in the form that the weights of `fold` apply to."""
        table = self.read(X)
        numbers = self.read_numbers(table) if self.plain or self.derived else None
        codes = dense = rows = None
        read: list[Any]
        if self.categories:
            parts = zip(self.categories, self.starts, strict=True)
            codes = np.array([part.codes(table, *starts) for part, starts in parts], np.int32)
            codes = np.ascontiguousarray(codes.T)
        if self.blocks:
            if read := [block.read(table) for block in self.blocks if not block.IS_SPARSE]:
                dense = read[0] if len(read) == 1 else np.hstack(read)
            if read := [block.read(table) for block in self.blocks if block.IS_SPARSE]:
                rows = read[0] if len(read) == 1 else scipy.sparse.hstack(read, format="csr")
        return tuple.__new__(Inputs, (numbers, codes, dense, rows))  # Twice as quick as Inputs().

    def places(self) -> dict[int, list[int]]:
        """By column: its first place among the numbers, that among the codes, and its `starts`."""
        places = {j: [i, -1, 0, 0] for i, (j, end) in enumerate(self.number_parts()) if not end}
        for place, part in enumerate(self.categories):
            places.setdefault(part.column, [-1])[1:] = place, *self.starts[place]
        return places

    def number_parts(self) -> list[tuple[int, str]]:
        """For each column of Inputs.numbers, the table's column and the end of its name."""
        derived = [(j, end) for kind, j in self.derived for end in ["", *WAVES * (kind == DATES)]]
        return [(j, "") for j in self.plain] + derived

    def dates(self) -> list[int]:
        """Where among those each date's instant is."""
        return [i - 1 for i, (_, end) in enumerate(self.number_parts()) if end == WAVES[0]]

    def input_columns(self) -> Inputs:
        """For each column of each of the `inputs`, the position of the column that it reads."""
        parts = [
            [j for j, _ in self.number_parts()],
            [part.column for part in self.categories],
            [j for block in self.blocks if not block.IS_SPARSE for j in block.columns.tolist()],
            [j for block in self.blocks if block.IS_SPARSE for j in block.columns.tolist()],
        ]
        return Inputs._make(np.array(part, np.int64) if part else None for part in parts)

    def outline(self) -> Outline:
        codes = sum(len(part.labels) + 1 for part in self.categories)
        return Outline(self.numbers.sources.tolist(), self.dates(), codes)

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
            first, last = block.columns[[0, -1]].tolist()
            stem = f"{name(first)}" + f"..{name(last)}" * (first != last)
            j, ranks = first if first == last else -1, range(1, count + 1)
            found += [Feature(f"{stem} component {k}", j, Role.COMPONENT, i) for k in ranks]
        # With one feature that is always 0, a model of constant rows is no special case.
        return found or [Feature("constant", -1, Role.LINEAR)]

    def _projections(self) -> list[tuple[Block, Components]]:
        if self.blocks and not self.components:
            raise ValueError(
                "a model's encoder_ keeps no principal components of text or of wide columns, so "
                "it gives no features: call the model's transform, or fit a TableEncoder"
            )
        return list(zip(self.blocks, self.components, strict=True))

    def features(self, X: Any, dtype: Any = np.float32) -> Array:
        table, projections, width = self.read(X), self._projections(), len(self.layout)
        features, has_numbers = np.zeros((len(table), width), dtype), len(self.numbers.sources)
        # In batches, since the steps between take several times the room of the result.
        step = max(_BATCH_CELLS // width, 256)
        for start in range(0, len(table), step):
            some = table.take(slice(start, start + step)) if len(table) > step else table
            parts = [self.numbers.features(self.read_numbers(some))] if has_numbers else []
            parts += [part.features(some) for part in self.categories]
            parts += [fitted.features(block.read(some)) for block, fitted in projections]
            if sum(part.shape[1] for part in parts):
                with np.errstate(over="ignore"):  # Raw numbers may not fit.
                    np.concatenate(parts, axis=1, out=features[start : start + step])
        return features

    def fold(self, W: Array) -> Weights:
        """The weights that give ``features(X) @ W`` straight from ``inputs(X)``."""
        assert isinstance(self.numbers, Numbers)
        W = np.asarray(W, np.float64)
        sizes = [len(self.numbers.means), *(len(x.names) for x in self.categories), *self.counts]
        shares = iter(np.split(W, np.cumsum(sizes)))
        bias, *of_numbers = self.numbers.fold(next(shares))
        stacks = codes, dense, sparse = [W[:0]], [W[:0]], [W[:0]]
        for part, share in zip(self.categories, shares, strict=False):
            codes.append(part.rows @ share)
            bias -= part.means @ share
        for (block, fitted), share in zip(self._projections(), shares, strict=False):
            (sparse if block.IS_SPARSE else dense).append(fitted.axes @ share.astype(np.float32))
            bias -= fitted.shift @ share
        stacked = (np.vstack(stack, dtype=np.float32) for stack in stacks)
        return Weights._make([bias.astype(np.float32), *of_numbers, *stacked])

    def state(self) -> dict[str, Any]:
        usual = sorted(map(self.schema_.positions.__getitem__, self.hints.usual))
        # Thousands of columns may share a note.
        texts = {text: i for i, text in enumerate(dict.fromkeys(self.notes.values()))}
        noted = np.array([(j, texts[text]) for j, text in self.notes.items()], np.int32)
        own = to_state(replace(self, schema_=self.schema_.without_levels(), usual=usual))
        return own | to_state(_Notes(list(texts), noted.reshape(-1, 2)))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Raises ValueError if the state is unsound."""
        with checking("the encoder"):
            texts, noted = from_state(_Notes, state)
            return from_state(cls, state, notes={j: texts[i] for j, i in noted.tolist()})

    def check_saved(self) -> None:
        schema = self.schema_
        require(max(self.notes, default=0) < schema.width, "notes")
        require(self.hints.usual <= schema.positions.keys(), "usual columns")
        require(self.plain == sorted(set(self.plain)), "columns")
        require(all(schema.column(j).kind == NUMBER for j in self.plain), "columns")
        require(all(schema.column(j).kind in SOURCES[x] for x, j in self.derived), "columns")
        require(schema.source != "sparse" or not self.categories, "columns")
        require(are_within(self.numbers.sources, 0, len(self.number_parts())), "numbers")
        for block, count in zip(self.blocks, self.counts, strict=True):
            require(len(block.columns) and are_within(block.columns, 0, schema.width), "block")
            require(0 < count <= block.COMPONENTS, "count of components")
        shapes = [(len(x.columns), n) for x, n in zip(self.blocks, self.counts, strict=True)]
        require([part.axes.shape for part in self.components] in ([], shapes), "components")


class _Notes(NamedTuple):
    notes: list[str]
    noted: Annotated[Array, "i4 * 2", "[0, inf)"]  # A column, and the place of its note.
