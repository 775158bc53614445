"""An encoder's part in an exported model."""

import unicodedata
from dataclasses import replace
from functools import cache, partial

import numpy as np

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow.tables._derived import DATES
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._schema import DURATION, NUMBER, STRING, TIME, VECTOR
from hedgerow.tables._table import Table
from hedgerow.tables._wide import DenseBlock
from hedgerow.tables.reading.text import plain_letters

# As Column::Kind in cpp/model/exported.hpp. A column of strings that is no category is free text.
_CATEGORY, _TEXT = 1, 5
_KINDS = {NUMBER: 0, TIME: 2, DURATION: 3, VECTOR: 4, STRING: _TEXT}
_LAST_LETTER = 0x2FA1D  # No later character has another case or form.


def for_serving(encoder: Encoder) -> Encoder:
    """A copy with only what its ``inputs`` need."""
    categories = [
        replace(part, names=[], rows=part.rows[:, :0], means=part.means[:0])
        for part in encoder.categories
    ]
    return replace(encoder, categories=categories, components=[])


def inputs_with_unknowns(encoder: Encoder, table: Table) -> Inputs:
    """``encoder.inputs``, with a negative code of its own for each unknown category."""
    inputs = encoder.inputs(table)
    for place, part in enumerate(encoder.categories):
        assert inputs.codes is not None
        rows = np.flatnonzero(inputs.codes[:, place] < 0)
        if len(rows) and not encoder.notes[part.column].startswith("text"):
            cells = table.labels(part.column)[rows]
            inputs.codes[rows, place] = cells.map(core.unknown_code, -1, np.int32)
    return inputs


def as_texts(name: str, texts: list[str]) -> dict[str, Array]:
    """As Archive::texts in cpp/model/archive.hpp reads them."""
    parts = [text.encode(errors="surrogatepass") for text in texts]
    sizes = np.array(list(map(len, parts)), np.int32)
    return {name: np.frombuffer(b"".join(parts), np.uint8), f"{name}.sizes": sizes}


def column_arrays(encoder: Encoder) -> dict[str, Array]:
    """How the C library takes the columns that are in use. See cpp/model/exported.cpp."""
    schema = encoder.schema_
    is_sparse = schema.source == "sparse"
    places = {} if is_sparse else encoder.places()
    dense = [block for block in encoder.blocks if isinstance(block, DenseBlock)]
    wide = {j for x in encoder.blocks for j in ([] if is_sparse else x.columns.tolist())}
    used = {j: place for place, j in enumerate(sorted({*places, *wide}))}
    categories = {part.column: part for part in encoder.categories}
    dates = {j for kind, j in encoder.derived if kind == DATES}
    plans, kinds, zones, names = [], [], [], []
    for j in used:
        column, own = schema.columns[j], places.get(j, [-1, -1, 0, 0])
        is_category = j in categories and j not in wide and own[0] < 0
        kinds.append(_CATEGORY if is_category else _KINDS[TIME if j in dates else column.kind])
        zones.append("" if is_category or column.zone == "UTC" else column.zone)
        if is_category:
            part = categories[j]
            plans.append([core.Kind.STRING, *own, len(part.rows) - 1, len(part.labels)])
            names += part.labels
        else:
            plans.append([core.Kind.TIME if j in dates else core.Kind.NUMBER, *own, 0, 0])
    if _TEXT in kinds:  # The library only names that column.
        plans, names = [[core.Kind.IGNORED, -1, -1, 0, 0, 0, 0]] * len(plans), []
    sources = [
        (used[j], k if schema.columns[j].kind == VECTOR else 0)
        for block in dense
        for k, j in enumerate(block.columns.tolist())
    ]
    letters = _letters_of(names)
    wholes = {
        "columns.plans": plans,
        "columns.kinds": kinds,
        "columns.widths": [(j in wide and schema.columns[j].width) or 1 for j in used],
        "columns.is_sparse": [is_sparse],
        "dense.sources": sources,
        "letters.from": [point for point, _ in letters],
        "letters.to": [point for _, point in letters],
    }
    return {
        **{name: np.array(values, np.int32) for name, values in wholes.items()},
        **as_texts("columns.names", [str(schema.name(j)) for j in used]),
        **as_texts("columns.zones", zones),
        **as_texts("columns.labels", names),
        "dense.fills": np.concatenate([[], *(block.fill for block in dense)]),
        "dense.offsets": np.concatenate([[], *(block.offset for block in dense)]),
    }


def _letters_of(names: list[str]) -> list[tuple[int, int]]:
    """The pairs of `_foldings` that could help to spell one of these categories."""
    if not names:
        return []
    foldings = _foldings()
    alphabet = {x for letter in {*"".join(names)} for x in foldings.get(letter, letter)}
    return [
        (ord(letter), ord(part))
        for letter, parts in foldings.items()
        if all(part.isascii() or part in alphabet for part in parts)
        for part in parts or "\0"
    ]


@cache
def _foldings() -> dict[str, str]:
    """What `plain_letters` makes of each character, taken apart so that neighbors do not matter."""
    letters = (x for x in map(chr, range(128, _LAST_LETTER + 1)))
    apart = partial(unicodedata.normalize, "NFD")
    pairs = ((x, " " if x.isspace() else apart(plain_letters(x))) for x in letters)
    return {letter: parts for letter, parts in pairs if parts != letter}
