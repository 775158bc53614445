"""The categories and words that an encoder knows: which rows use them, and which are new to it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.tables._cells import is_missing
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import row_keys
from hedgerow.tables._report import ALL_MISSING, CONSTANT
from hedgerow.tables._schema import EMPTY
from hedgerow.tables._table import Table
from hedgerow.tables.reading.strings import Strings


class Uses(NamedTuple):
    """How many rows have each of the codes, and each of the sparse columns, of `Inputs`."""

    codes: Ints
    terms: Ints

    @classmethod
    def of(cls, encoder: Encoder, inputs: Inputs) -> Self:
        codes = np.arange(0) if inputs.codes is None else inputs.codes[inputs.codes >= 0]
        terms = np.arange(0)
        if encoder.texts:
            terms = np.bincount(inputs.sparse.indices, minlength=inputs.sparse.shape[1])
        return cls(np.bincount(codes, minlength=encoder.outline().codes), terms)


def spare_columns(encoder: Encoder) -> Ints:
    """The sparse columns that unknown words are hashed into."""
    parts = [first + len(block.idf) + np.arange(block.spare) for block, first in encoder.texts]
    return np.concatenate([np.arange(0), *parts])


def without(encoder: Encoder, gone: Uses) -> Encoder:
    """A copy without the flagged categories and n-grams. The others keep their codes."""
    categories = []
    for part, (first, rare) in zip(encoder.categories, encoder.starts, strict=True):
        gap = first + len(part.rows) - 1  # The last of a part's rows is for gaps.
        flags = np.r_[gone.codes[first:gap], gone.codes[rare : rare + part.rare]]
        marks = {f"={part.labels[i]}": f"=(forgotten {i})" for i in np.flatnonzero(flags).tolist()}
        if marks:
            names = [marks.get(name, name) for name in part.names]
            part = replace(part, labels=_blanked(part.labels, flags), names=names)
        categories.append(part)
    blocks = list(encoder.blocks)
    for block, first in encoder.texts:
        if (flags := gone.terms[first : first + len(block.idf)]).any():
            words, grams = np.split(flags, [len(block.words)])
            blocks[blocks.index(block)] = replace(
                block, words=_blanked(block.words, words), grams=_blanked(block.grams, grams)
            )
    schema = encoder.schema_.without_levels()
    return replace(encoder, schema_=schema, categories=categories, blocks=blocks)


def _blanked(texts: list[str], flags: Array) -> list[str]:
    """They stay distinct, and no cell has a zero byte followed by a space and a number."""
    texts = list(texts)
    for i in np.flatnonzero(flags).tolist():
        texts[i] = f"\0 {i}"
    return texts


class UnknownValues:
    """Finds what rows hold that an encoder makes nothing of. ``example`` is one of its rows."""

    def __init__(self, encoder: Encoder, example: Table) -> None:
        schema = encoder.schema_
        self._width = schema.width
        self._categories = [(i, x.column) for i, x in enumerate(encoder.categories) if x.names]
        self._texts = [block for block, _ in encoder.texts]
        # The columns that were left out for want of variety, with the one value that each had.
        notes = {} if schema.source == "sparse" else encoder.notes
        self.idle = {
            j: _values(example, j)[0] if schema.column(j).kind != EMPTY else None
            for j, note in notes.items()
            if note in (CONSTANT, ALL_MISSING) and not schema.column(j).width
        }

    def find(self, table: Table, inputs: Inputs) -> Iterator[tuple[int, str | None, Ints]]:
        """A column, a category or word, and its rows. The word is None for a column that wakes."""
        if inputs.codes is not None and np.count_nonzero(is_unknown := inputs.codes < 0):
            for i, j in self._categories:
                for value, rows in _by_value(table, j, np.flatnonzero(is_unknown[:, i])):
                    yield j, value, rows
        for block in self._texts:
            found: dict[str, list[Ints]] = {}
            for text, rows in _by_value(table, block.column, np.arange(len(table))):
                for word in block.unknown_words(text):
                    found.setdefault(word, []).append(rows)
            yield from ((block.column, word, np.concatenate(found[word])) for word in sorted(found))
        for j in (*self.idle, *range(self._width, table.schema.width)):
            if (cells := table.cells(j)) is None:
                continue
            usual = self.idle.get(j)
            is_other = np.ones(len(table), bool) if usual is None else _values(table, j) != usual
            if np.count_nonzero(is_other) and (is_other := is_other & ~is_missing(cells)).any():
                yield j, None, np.flatnonzero(is_other)


def _values(table: Table, column: int) -> Array:
    cells = table.cells(column)
    return cells.objects() if isinstance(cells, Strings) else cells


def _by_value(table: Table, column: int, rows: Ints) -> Iterator[tuple[str, Ints]]:
    if not len(rows):
        return iter(())
    cells = table.labels(column)
    rows = rows[cells.codes[rows] >= 0]
    rows = rows[np.argsort(cells.codes[rows], kind="stable")]
    codes, starts = np.unique(cells.codes[rows], return_index=True)
    return zip((cells.values[code] for code in codes), np.split(rows, starts[1:]), strict=False)


def differing_rows(encoder: Encoder, one: Table, other: Table) -> Array:
    """Which rows differ in a column that is in use, by more than the spelling of a cell."""
    unused, parts = encoder.unused, encoder.categorical()

    def keys(table: Table) -> Array:
        read = encoder.read(table)
        cells = dict(read.others)
        for j in filter(lambda j: isinstance(cells[j], Strings), cells):
            places = [parts[j].vocabulary.place(x) if j in parts else -1 for x in cells[j].values]
            pairs = zip(cells[j].values, places, strict=True)
            spellings = [f"\0{place}" if place >= 0 else x for x, place in pairs]
            cells[j] = Strings(cells[j].codes, spellings)
        later = row_keys(table, range(len(read.schema.columns)))  # keys that came since
        return np.asarray(row_keys(Table(read.schema, read.block, cells), unused) + later)

    differs: Array = row_keys(one, unused) != row_keys(other, unused)
    return differs & (keys(one) != keys(other)) if differs.any() else differs
