"""Categories to features: a mark for each common one, and a short code for each of the rest."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from hedgerow._core import tables as core
from hedgerow._records import require
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.tables._inputs import Role
from hedgerow.tables._numbers import enough_rows
from hedgerow.tables._schema import NUMBER, STRING, TIME, Schema
from hedgerow.tables._table import Table
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import category_key, folded

MARKS = 64
_CODE_WIDTH = 32
_MAX_CODED, _MAX_LABELS = 8192, 32768
_LONGEST_REPEAT = 200


@dataclass(eq=False)
class Categories:
    """Row i of ``rows`` holds the features of ``labels[i]``, and the last those of a gap.

    The labels that are left over are rare. They have no features, only codes for the networks.
    With ``spare`` features, a cell that has no others gets a direction there, drawn from its hash.
    So a new category equals itself and differs from the rest, with no refit.
    """

    column: int
    labels: list[str]
    names: list[str]  # The end of each feature's name.
    rows: Annotated[Array, "f2 * names"]
    means: Annotated[Array, "f4 names"]
    spare: Annotated[int, f"[0, {MARKS}]"] = 0
    KINDS: ClassVar = (STRING, NUMBER, TIME)

    def check_saved(self, schema_: Schema) -> None:
        require(0 <= self.rare <= len(self.labels) == len(set(self.labels)), "categories")
        require(schema_.column(self.column).kind in self.KINDS, "column of categories")

    @property
    def rare(self) -> int:
        return len(self.labels) + 1 - len(self.rows)

    @cached_property
    def vocabulary(self) -> core.Vocabulary:
        """It gives each label's place, in any spelling, or -1. The places skip that of a gap."""
        return core.Vocabulary(self.labels, len(self.rows) - 1, category_key)

    def listed(self) -> list[tuple[Role, str]]:
        ends = self.names + [f" hash {i + 1}" for i in range(self.spare)]
        return [(Role.MISSING if x == " missing" else Role.LINEAR, x) for x in ends]

    def codes(self, table: Table, first: int, first_rare: int) -> Array:
        """Each row's code, or -1 for an unknown category.

        The places in ``rows`` count from ``first``, and the rare labels from ``first_rare``.
        """
        cells = table.labels(self.column)
        return self.vocabulary.codes(cells.values, cells.codes, first, first_rare)

    @cached_property
    def _features(self) -> tuple[Array, Any]:
        """Those of each of the ``rows`` and of an unknown label, and which get a direction."""
        rows = np.pad(self.rows, [(0, 1), (0, self.spare)])
        return rows - np.pad(self.means, (0, self.spare)), ~rows.any(axis=1) & bool(self.spare)

    def features(self, table: Table) -> Array:
        cells, (rows, is_hashed) = table.labels(self.column), self._features
        texts, codes = [*cells.values, ""], [*range(len(cells.values)), -1]  # The last is a gap.
        places = self.vocabulary.codes(cells.values, codes, 0, len(self.rows))
        features: Array = rows[places := np.minimum(places, len(self.rows))]
        for n in is_hashed[places].nonzero()[0]:
            digest = hashlib.shake_128(" ".join(folded(texts[n]).split()).encode(errors="replace"))
            direction = np.frombuffer(digest.digest(self.spare), np.uint8) - 127.5
            features[n, -self.spare :] = direction / np.sqrt(np.sum(direction**2))
        return features.take(cells.codes, axis=0)

    def describe(self) -> str:
        coded = sum(name.startswith(" code") for name in self.names)
        marked = sum(name.startswith("=") for name in self.names)
        text = counted(len(self.labels), "category", "categories")
        text += f", the commonest {marked} with marks and the rest with codes" if coded else ""
        text += ", and a direction for any other" if self.spare else ""
        return text + (", and a mark where missing" if " missing" in self.names else "")


def _rare_labels(values: list[str], counts: list[int], known: list[int]) -> list[str]:
    """The labels that a mean target could tell something of. A name for each row could not."""
    least = 1 if counts.count(1) < 0.25 * sum(counts) else 2
    taken = set(known)
    rare = [i for i, count in enumerate(counts) if count >= least and i not in taken]
    rare.sort(key=lambda i: (-counts[i], values[i]))
    return [values[i] for i in rare[: _MAX_LABELS - len(known)]]


def fit_repeats(column: int, cells: Strings) -> Categories | None:
    """Codes with no features, for a text that many rows share with others, such as a job title."""
    counts = cells.counts
    is_short = np.array([len(text) <= _LONGEST_REPEAT for text in cells.values], bool)
    if counts[is_short & (counts > 1)].sum() < 0.25 * len(cells):
        return None
    rare = _rare_labels(cells.values, counts.tolist(), np.flatnonzero(~is_short).tolist())
    return Categories(column, rare, [], np.zeros((1, 0), np.float16), np.zeros(0, np.float32))


def fit_hashed(column: int, cells: Strings, most: int, mark: int) -> Categories | None:
    """Marks for the commonest, however few rows they have, and spare features for the rest."""
    ranked = sorted(zip((-cells.counts).tolist(), cells.values, strict=True))
    has_gaps, labels = bool((cells.codes < 0).any()), [label for _, label in ranked[:most]]
    if len(ranked) + has_gaps < 2:
        return None
    names = [f"={label}" for label in labels] + [" missing"] * has_gaps
    rows = mark * np.eye(len(labels) + 1, len(names), dtype=np.float16)
    means, spare = np.zeros(len(names), np.float32), 4 if len(ranked) <= most else 16
    return Categories(column, labels, names, rows, means, spare)


def fit_categories(column: int, cells: Strings, most: int = MARKS) -> Categories | None:
    """None if no category is common enough, and rare enough, to tell rows apart."""
    total, values, counts = len(cells), cells.values, cells.counts.tolist()
    gaps, enough = total - sum(counts), enough_rows(total)
    order = [i for i, count in enumerate(counts) if min(enough, 3) <= count < total]
    order.sort(key=lambda i: (-counts[i], values[i].casefold()))
    marked = [i for i in order[:most] if counts[i] >= enough]
    coded = order[len(marked) :][:_MAX_CODED]
    if sum(counts[i] for i in coded) < 0.05 * total:
        coded = []
    width = min(_CODE_WIDTH, (most + 1) // 2)
    if len(coded) <= width:
        marked, coded = marked + coded, []
    known = marked + coded

    names = [f"={values[i]}" for i in marked]
    rows = 2 * np.eye(len(known) + 1, len(marked), dtype=np.float32)
    if len(marked) == 2 == np.count_nonzero(counts):
        names, rows = names[1:], np.array([[-1], [1], [0]])
    elif len(marked) == 1 == np.count_nonzero(counts):
        names, rows = [], rows[:, :0]  # Its mark would say the same as the mark for missing.
    if coded:
        # Random signs lie about as far from each other as marks do.
        signs = np.zeros((len(rows), width))
        signs[len(marked) : -1] = np.random.RandomState(column).choice([-1, 1], (len(coded), width))
        rows = np.hstack([rows, signs * 2 / width**0.5])
        names += [f" code {i + 1}" for i in range(width)]
    if enough <= gaps <= total - enough:
        rows = np.column_stack([rows, [0] * len(known) + [2]])
        names.append(" missing")
    if not names:
        return None
    rows = rows.astype(np.float16)
    means = np.array([*(counts[i] for i in known), gaps]) / total @ rows
    found = [values[i] for i in known] + _rare_labels(values, counts, known)
    return Categories(column, found, names, rows, means.astype(np.float32))
