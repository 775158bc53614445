"""How unlike the examples a row is: in the views, and in what the views drop."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from hedgerow._records import are_within, require
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._trees import Votes
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._serving import inputs_with_unknowns
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import spare_columns

# More than any distance in the views.
STRANGE = 1e4
# Where new categories are more common than this, one is nothing strange.
_MOST_NEW_CATEGORIES = 0.01
# The length of the hashed part of a text of which three fifths are unknown.
_UNKNOWN_TEXT = 0.2


def distance_novelty(votes: Votes) -> Floats:
    """The distance to the examples that answer, raised where they disagree about the class."""
    if isinstance(votes.means, np.ndarray) or not len(votes.distances):
        return votes.distances
    leading = np.maximum.reduceat(votes.means.data, votes.means.indptr[:-1])
    raised: Floats = votes.distances * (1 + 0.25 * (1 - leading))
    return raised


@dataclass(eq=False)
class Bounds:
    """What the training rows held. A view may give a column no weight, and clips far values."""

    places: Annotated[Array, "i8 n"]  # of numbers in `Inputs`
    lows: Annotated[Array, "f8 n"]
    highs: Annotated[Array, "f8 n"]
    closed: Annotated[Array, "i8 c"]  # the columns of codes in which a new category is rare

    @classmethod
    def fit(cls, encoder: Encoder, inputs: Inputs) -> Self:
        """A number is far out if it lies beyond the training values by their whole range."""
        places = closed = np.arange(0, dtype=np.int64)
        lows = highs = np.zeros(0)
        if inputs.numbers is not None:
            columns, outline = encoder.input_columns().numbers, encoder.outline()
            places = np.array(outline.numbers, np.int64)
            places = places[~np.isin(columns[places], columns[outline.dates])]  # type: ignore[index]
            lows, highs = (np.nan_to_num(end) for end in _ends(inputs.numbers[:, places]))
            spans = np.where(highs > lows, highs - lows, 1e300)
            lows, highs = lows - spans, highs + spans
        if inputs.codes is not None:
            is_once = np.append(np.bincount(inputs.codes[inputs.codes >= 0]) == 1, True)
            closed = np.flatnonzero(is_once[inputs.codes].mean(axis=0) <= _MOST_NEW_CATEGORIES)
        return cls(places, lows, highs, closed.astype(np.int64))

    def check_saved(self, columns: Inputs) -> None:
        for places, inputs in ((self.places, columns.numbers), (self.closed, columns.codes)):
            require(are_within(places, 0, 0 if inputs is None else len(inputs)), "bounds")

    def count_strange(self, encoder: Encoder, inputs: Inputs, rows: int) -> Ints:
        strange = np.zeros(rows, np.int64)
        if inputs.numbers is not None:
            numbers = inputs.numbers[:, self.places]
            strange += ((numbers < self.lows) | (numbers > self.highs)).sum(axis=1)
        if inputs.codes is not None:
            strange += (inputs.codes[:, self.closed] < 0).sum(axis=1)
        if len(spare := spare_columns(encoder)):
            strange += inputs.sparse[:, spare].power(2).sum(axis=1) > _UNKNOWN_TEXT**2
        return strange

    def count_still_strange(self, encoder: Encoder, table: Table, learned: Table) -> Ints:
        """Without the numbers, categories and words that are like those of the ``learned`` rows."""
        (ours, theirs), wide = (inputs_with_unknowns(encoder, x) for x in (table, learned)), self
        if theirs.numbers is not None:
            lows, highs = _ends(theirs.numbers[:, self.places])
            slack = (self.highs - self.lows) / 3  # the range of the training values
            wide = replace(self, lows=np.fmin(self.lows, lows - slack))
            wide.highs = np.fmax(self.highs, highs + slack)
        if ours.codes is not None and theirs.codes is not None:
            for own, known in zip(ours.codes.T, theirs.codes.T, strict=True):
                own[np.isin(own, known)] = 0
        for block, first in encoder.texts:
            words = set().union(*map(block.unknown_words, learned.labels(block.column).values))
            new = table.labels(block.column).map(block.unknown_words, set(), object)
            is_learned = np.array([2 * len(x & words) > len(x) for x in new])
            is_own = np.isin(ours.sparse.indices, first + np.arange(len(block.columns)))
            ours.sparse.data[is_own & np.repeat(is_learned, np.diff(ours.sparse.indptr))] = 0
        return wide.count_strange(encoder, ours, len(table))


def _ends(numbers: Array) -> list[Floats]:
    """The least and the most of each column, which are NaN if it has only gaps."""
    return [
        end.reduce(numbers).astype(np.float64).clip(-1e300, 1e300) for end in (np.fmin, np.fmax)
    ]
