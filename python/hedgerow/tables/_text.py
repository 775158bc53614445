"""Text as TF-IDF of its words and letters."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from hedgerow._types import Array
from hedgerow.tables._schema import STRING, Schema
from hedgerow.tables._state import require
from hedgerow.tables._table import Table
from hedgerow.tables._wide import Block

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so each of their letters is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"  # \w lacks them.
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]+|[{_MARKS}])+|\S")
_MAX_WORDS, _MAX_GRAMS = 16_000, 24_000
MAX_LENGTH = 20_000  # Characters that count in one cell.
_SPARE = 64  # Columns that the words of a mostly unknown text are hashed into.
_BATCH = 500_000  # Characters that are counted at once.


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:MAX_LENGTH]).casefold()


def _words(text: str) -> list[str]:
    words = _WORD.findall(text)
    return [*words, *map(" ".join, pairwise(words))]


def _grams(chunk: str) -> list[str]:
    chunk = f" {chunk} "
    return [chunk[i : i + n] for n in (3, 4, 5) for i in range(len(chunk) - n + 1)]


def _all_grams(text: str) -> list[str]:
    return [gram for chunk in text.split() for gram in _grams(chunk)]


def _commonest(rows: Iterable[Iterable[str]], least: int, most: int) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for row in rows:
        counts.update(set(row))
    ranked = sorted((-count, term) for term, count in counts.items() if count >= least)
    return {term: -count for count, term in ranked[:most]}


@dataclass(eq=False)
class Ngrams(Block):
    """Word 1-2-grams and letter 3-5-grams, each half of a unit vector.

    TfidfVectorizer would cut every occurrence of a word into letters anew, and spends longer on
    checking a lone row than this does on reading it.

    The last ``spare`` columns keep texts of unknown words from all being one point. They are 0
    until half of a text is unknown, and have the length 1 when all of it is.
    """

    column: int
    words: list[str]
    grams: list[str]
    idf: Array
    spare: int

    FIELDS: ClassVar = {
        "column": int,
        "words": [str],
        "grams": [str],
        "idf": ("f4", "v"),
        "spare": int,
    }
    IS_SPARSE = True
    COMPONENTS = 768

    @classmethod
    def fit(cls, column: int, texts: list[str]) -> Self:
        """``texts`` are distinct, so that a repeated message does not bring in all its words."""
        texts = list(map(_normal, texts))
        least = 2 if len(texts) >= 100 else 1
        cut = lru_cache(2**16)(_grams)
        words = _commonest(map(_words, texts), least, _MAX_WORDS)
        letters = (chain.from_iterable(map(cut, text.split())) for text in texts)
        grams = _commonest(letters, least, _MAX_GRAMS)
        idf = 1 + np.log((1 + len(texts)) / (1 + np.array([*words.values(), *grams.values()])))
        block = cls(column, list(words), list(grams), idf.astype(np.float32), 0)
        # Where unknown words are the rule, as among names, their directions would be noise.
        if words and np.mean([block._unknown(text) > 0 for text in texts[:500]]) < 0.03:
            block.spare = _SPARE
        return block

    @cached_property
    def _indices(self) -> tuple[dict[str, int], dict[str, int]]:
        words = {word: i for i, word in enumerate(self.words)}
        return words, {gram: i for i, gram in enumerate(self.grams, len(words))}

    def unknown_words(self, text: str) -> set[str]:
        return set(_WORD.findall(_normal(text))).difference(self._indices[0])

    def _unknown(self, text: str) -> float:
        """From 0, while half of a text's words or of its letter n-grams are known, to 1."""
        known = []
        for index, are_words in zip(self._indices, (True, False), strict=True):
            found = _WORD.findall(text) if are_words else _all_grams(text)
            known.append(sum(term in index for term in found) / len(found) if found else 1)
            if known[-1] >= 0.5:
                return 0.0
        return 1 - 2 * max(known)

    def _hashed(self, text: str) -> list[tuple[int, float]]:
        """The spare columns of a text, with their values."""
        if not self.spare or not (length := self._unknown(text)):
            return []
        sums = np.zeros(self.spare)
        for word in self.unknown_words(text):
            bits = zlib.crc32(word.encode(errors="surrogatepass"))
            for part in (bits & 1023, bits >> 10 & 1023, bits >> 20):
                sums[(part >> 1) % self.spare] += 1 if part & 1 else -1
        sums *= length / max(float(np.linalg.norm(sums)), 1)
        return [(len(self.idf) + j, sums[j]) for j in np.flatnonzero(sums).tolist()]

    def read(self, table: Table) -> Any:
        cells = table.others[self.column]
        words, grams = self._indices
        # Lives for one call only, so that a model keeps no trace of what it was asked.
        chunks: dict[str, list[int]] = {}
        batches = []
        lengths: list[int] = []
        terms: list[int] = []
        hashed: list[tuple[int, int, float]] = []
        for text in map(_normal, cells.values):
            start, found = len(terms), _words(text)
            terms += [words[word] for word in found if word in words]
            # A pair is known only if its words are, so this spares most texts a closer look.
            if 2 * (len(terms) - start) < len(found):
                hashed += [(len(lengths), *entry) for entry in self._hashed(text)]
            for chunk in text.split():
                if chunk not in chunks:
                    chunks[chunk] = [grams[gram] for gram in _grams(chunk) if gram in grams]
                terms += chunks[chunk]
            lengths.append(len(terms) - start)
            if len(terms) > _BATCH:
                batches.append(self._weighted(terms, lengths, hashed))
                terms, lengths, hashed, chunks = [], [], [], {}
        if not batches and np.array_equal(cells.codes, np.arange(len(lengths))):
            return self._weighted(terms, lengths, hashed)
        batches.append(self._weighted(terms, [*lengths, 0], hashed))  # The last row is for gaps.
        return scipy.sparse.vstack(batches, format="csr")[cells.codes]

    def _weighted(
        self, terms: list[int], lengths: list[int], hashed: list[tuple[int, int, float]]
    ) -> Any:
        count, width = len(lengths), len(self.idf)
        keys = np.repeat(np.arange(count, dtype=np.int64) * width, lengths) + np.array(
            terms, np.int64
        )
        keys, counts = np.unique(keys, return_counts=True)
        rows, columns = np.divmod(keys, width)
        values = (1 + np.log(counts)) * self.idf[columns]
        halves = 2 * rows + (columns >= len(self.words))
        values /= np.sqrt(2 * np.bincount(halves, values * values))[halves]
        if hashed:
            more = zip((rows, columns, values), zip(*hashed, strict=True), strict=True)
            rows, columns, values = (np.append(*pair) for pair in more)
            order = np.argsort(rows, kind="stable")
            rows, columns, values = rows[order], columns[order], values[order]
        ends = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
        parts = (values.astype(np.float32), columns.astype(np.int32), ends)
        return scipy.sparse.csr_array(parts, shape=(count, width + self.spare))

    def origins(self) -> Array:
        return np.full(len(self.idf) + self.spare, self.column)

    def check(self, schema: Schema) -> None:
        require(schema.column(self.column).kind == STRING, "text")
        require(0 < len(self.idf) == len(self.words) + len(self.grams), "vocabulary")
        require((self.idf >= 1).all() and self.spare in (0, _SPARE), "vocabulary")
