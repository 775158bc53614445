"""The categories and words that an encoder knows: which rows use them, and which are new to it."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.tables._categories import Categories, labels
from hedgerow.tables._cells import is_missing
from hedgerow.tables._encoder import TableEncoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._report import ColumnReport
from hedgerow.tables._schema import EMPTY
from hedgerow.tables._table import Table
from hedgerow.tables._text import Ngrams


class Uses(NamedTuple):
    """How many rows have each of the codes, and each of the sparse columns, of `Inputs`."""

    codes: Ints
    terms: Ints

    @classmethod
    def of(cls, encoder: TableEncoder, inputs: Inputs) -> Self:
        codes = np.arange(0) if inputs.codes is None else inputs.codes[inputs.codes >= 0]
        terms = np.arange(0)
        if any(_texts(encoder)):
            terms = np.bincount(inputs.sparse.indices, minlength=inputs.sparse.shape[1])
        return cls(np.bincount(codes, minlength=encoder.outline().codes), terms)


def _texts(encoder: TableEncoder) -> Iterator[tuple[Ngrams, int]]:
    """Each block of n-grams, with its first sparse column."""
    first = 0
    for block in encoder._features.blocks:
        if isinstance(block, Ngrams):
            yield block, first
            first += len(block.idf) + block.spare


def has_vocabulary(encoder: TableEncoder) -> bool:
    return bool(encoder._features.categories) or any(_texts(encoder))


def spare_columns(encoder: TableEncoder) -> Ints:
    """The sparse columns that unknown words are hashed into."""
    parts = [first + len(block.idf) + np.arange(block.spare) for block, first in _texts(encoder)]
    return np.concatenate([np.arange(0), *parts])


def without(encoder: TableEncoder, gone: Uses) -> TableEncoder:
    """A copy without the flagged categories and n-grams. The others keep their codes."""
    features, firsts = encoder._features, encoder._features._firsts
    categories = []
    for i, part in enumerate(features.categories):
        rare = firsts[len(features.categories) + i]
        # The last of a part's rows is for gaps.
        flags = np.r_[
            gone.codes[firsts[i] : firsts[i + 1] - 1], gone.codes[rare : rare + part.rare]
        ]
        categories.append(_without_labels(part, flags) if flags.any() else part)
    blocks = list(features.blocks)
    for block, first in _texts(encoder):
        if (flags := gone.terms[first : first + len(block.idf)]).any():
            words, grams = np.split(flags, [len(block.words)])
            blocks[blocks.index(block)] = replace(
                block, words=_blanked(block.words, words), grams=_blanked(block.grams, grams)
            )
    rest = copy.copy(encoder)
    rest.schema_ = features.schema.without_levels()
    rest.columns_ = ColumnReport(rest.schema_, encoder.columns_.notes)
    rest._features = replace(features, schema=rest.schema_, categories=categories, blocks=blocks)
    return rest


def _blanked(texts: list[str], flags: Array) -> list[str]:
    """They stay distinct, and no cell has a zero byte followed by a space and a number."""
    texts = list(texts)
    for i in np.flatnonzero(flags).tolist():
        texts[i] = f"\0 {i}"
    return texts


def _without_labels(part: Categories, flags: Array) -> Categories:
    kept = _blanked(part.labels, flags)
    marks = {f"={part.labels[i]}": f"=(forgotten {i})" for i in np.flatnonzero(flags).tolist()}
    return replace(part, labels=kept, names=[marks.get(name, name) for name in part.names])


def unknown_values(
    encoder: TableEncoder, table: Table, inputs: Inputs, first_row: Table
) -> Iterator[tuple[int, str | None, Ints]]:
    """What these rows hold that the encoder makes nothing of: a column, a value, and its rows.

    The value is a category or a word. It is None for a column that had no values, or only the one
    that ``first_row`` has.
    """
    for i, part in enumerate(encoder._features.categories):
        if part.names and len(rows := np.flatnonzero(inputs.codes[:, i] < 0)):  # type: ignore[index]
            for value, own in _by_value(table, part.column, rows):
                yield part.column, value, own
    for block, _ in _texts(encoder):
        found: dict[str, list[Ints]] = {}
        for text, own in _by_value(table, block.column, np.arange(len(table))):
            for word in block.unknown_words(text):
                found.setdefault(word, []).append(own)
        yield from ((block.column, word, np.concatenate(found[word])) for word in sorted(found))
    for j in (*idle_columns(encoder), *range(encoder.n_features_in_, table.schema.width)):
        if table.schema.column(j).kind == EMPTY:
            continue
        is_new = ~is_missing(table.cells(j))
        if j < encoder.n_features_in_ and encoder.schema_.column(j).kind != EMPTY:
            is_new &= labels(table, j).objects() != labels(first_row, j).objects()
        if is_new.any():
            yield j, None, np.flatnonzero(is_new)


def idle_columns(encoder: TableEncoder) -> list[int]:
    """Those that were left out for want of variety, which later rows may bring."""
    schema, reasons = encoder.schema_, ("left out: constant", "left out: always missing")
    notes = {} if schema.source == "sparse" else encoder.columns_.notes
    return [j for j, note in notes.items() if note in reasons and not schema.column(j).width]


def _by_value(table: Table, column: int, rows: Ints) -> Iterator[tuple[str, Ints]]:
    cells = labels(table, column)
    rows = rows[cells.codes[rows] >= 0]
    rows = rows[np.argsort(cells.codes[rows], kind="stable")]
    codes, starts = np.unique(cells.codes[rows], return_index=True)
    return zip((cells.values[code] for code in codes), np.split(rows, starts[1:]), strict=False)
