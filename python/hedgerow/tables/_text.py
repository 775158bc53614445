"""Text as TF-IDF of its words and letters."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import scipy

from hedgerow._core import text as core
from hedgerow._records import require
from hedgerow._types import Array
from hedgerow.tables._schema import STRING, Schema
from hedgerow.tables._table import Table

_MAX_WORDS, _MAX_GRAMS = 16_000, 24_000
MAX_LENGTH = 20_000  # Characters that count in one cell.
_SPARE = 64  # Columns that the words of a mostly unknown text are hashed into.


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:MAX_LENGTH]).casefold()


@dataclass(eq=False)
class Ngrams:
    """Word 1-2-grams and letter 3-5-grams, each half of a unit vector.

    The last ``spare`` columns keep texts of unknown words from all being one point. They are 0
    until half of a text is unknown, and have the length 1 when all of it is.
    """

    column: int
    words: list[str]
    grams: list[str]
    idf: Annotated[Array, "f4 *", "[1, inf)"]
    spare: int
    IS_SPARSE, COMPONENTS = True, 768

    @classmethod
    def fit(cls, column: int, texts: list[str]) -> Self:
        """``texts`` are distinct, so that a repeated message does not bring in all its words."""
        least = 2 if len(texts) >= 100 else 1
        words, grams = core.count_terms(map(normal, texts), least, (_MAX_WORDS, _MAX_GRAMS))
        idf = 1 + np.log((1 + len(texts)) / (1 + np.array([*words.values(), *grams.values()])))
        block = cls(column, list(words), list(grams), idf.astype(np.float32), 0)
        # Where unknown words are the rule, as among names, their directions would be noise.
        shares = [block.native.unknown_share(normal(text)) for text in texts[:500]]
        return replace(block, spare=_SPARE) if words and np.mean(np.sign(shares)) < 0.03 else block

    @cached_property
    def native(self) -> core.Ngrams:
        return core.Ngrams(self.words, self.grams, self.idf, self.spare)

    def unknown_words(self, text: str) -> set[str]:
        """The core's stream step calls it too."""
        return self.native.unknown_words(normal(text))

    def read(self, table: Table) -> Any:
        cells = table.others[self.column]
        is_in_order = np.array_equal(cells.codes, np.arange(len(cells.values)))
        texts = cells.values if is_in_order else [*cells.values, ""]  # The last is for gaps.
        values, columns, ends = self.native.rows(map(normal, texts))
        parts = values, columns, ends.astype(np.int32) if len(values) < 2**31 else ends
        rows = scipy.sparse.csr_array(parts, shape=(len(texts), len(self.idf) + self.spare))
        return rows if is_in_order else rows[cells.codes]

    @property
    def columns(self) -> Array:
        return np.full(len(self.idf) + self.spare, self.column)

    def check_saved(self, schema_: Schema) -> None:
        require(schema_.column(self.column).kind == STRING and self.spare in (0, _SPARE), "text")
        distinct = len(set(self.words)) + len(set(self.grams))
        require(0 < len(self.idf) == len(self.words) + len(self.grams) == distinct, "vocabulary")
