"""Text as TF-IDF of its words and letters, or as the embedding of a pretrained model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from hedgerow._types import Array
from hedgerow._wording import how_to_install, show
from hedgerow.tables._schema import STRING, Schema
from hedgerow.tables._state import require
from hedgerow.tables._table import Table
from hedgerow.tables._wide import Block

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so each of their letters is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"  # \w lacks them.
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]+|[{_MARKS}])+|\S")
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_MAX_WORDS, _MAX_GRAMS = 16_000, 24_000
MAX_LENGTH = 20_000  # Characters that count in one cell.
_BATCH = 500_000  # Characters that are counted at once.


def word_count(text: str) -> float:
    return len(text.split()) + len(_UNSPACED_LETTER.findall(text)) / 2


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:MAX_LENGTH]).casefold()


def _words(text: str) -> list[str]:
    words = _WORD.findall(text)
    return [*words, *map(" ".join, pairwise(words))]


def _grams(chunk: str) -> list[str]:
    chunk = f" {chunk} "
    return [chunk[i : i + n] for n in (3, 4, 5) for i in range(len(chunk) - n + 1)]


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
    """

    column: int
    words: list[str]
    grams: list[str]
    idf: Array

    FIELDS: ClassVar = {"column": int, "words": [str], "grams": [str], "idf": ("f4", "v")}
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
        return cls(column, list(words), list(grams), idf.astype(np.float32))

    @cached_property
    def _indices(self) -> tuple[dict[str, int], dict[str, int]]:
        words = {word: i for i, word in enumerate(self.words)}
        return words, {gram: i for i, gram in enumerate(self.grams, len(words))}

    def read(self, table: Table) -> Any:
        cells = table.others[self.column]
        words, grams = self._indices
        # Lives for one call only, so that a model keeps no trace of what it was asked.
        chunks: dict[str, list[int]] = {}
        batches, lengths = [], []
        terms: list[int] = []
        for text in map(_normal, cells.values):
            start = len(terms)
            terms += [words[word] for word in _words(text) if word in words]
            for chunk in text.split():
                if chunk not in chunks:
                    chunks[chunk] = [grams[gram] for gram in _grams(chunk) if gram in grams]
                terms += chunks[chunk]
            lengths.append(len(terms) - start)
            if len(terms) > _BATCH:
                batches.append(self._weighted(terms, lengths))
                terms, lengths, chunks = [], [], {}
        if not batches and np.array_equal(cells.codes, np.arange(len(lengths))):
            return self._weighted(terms, lengths)
        batches.append(self._weighted(terms, [*lengths, 0]))  # The last row is for gaps.
        return sparse.vstack(batches, format="csr")[cells.codes]

    def _weighted(self, terms: list[int], lengths: list[int]) -> Any:
        count, width = len(lengths), len(self.idf)
        keys = np.repeat(np.arange(count) * width, lengths) + np.array(terms, np.int64)
        keys, counts = np.unique(keys, return_counts=True)
        rows, columns = np.divmod(keys, width)
        values = (1 + np.log(counts)) * self.idf[columns]
        halves = 2 * rows + (columns >= len(self.words))
        values /= np.sqrt(2 * np.bincount(halves, values * values))[halves]
        ends = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
        parts = (values.astype(np.float32), columns.astype(np.int32), ends)
        return sparse.csr_array(parts, shape=(count, width))

    def origins(self) -> Array:
        return np.full(len(self.idf), self.column)

    def check(self, schema: Schema) -> None:
        require(schema.column(self.column).kind == STRING, "text")
        require(0 < len(self.idf) == len(self.words) + len(self.grams), "vocabulary")
        require((self.idf >= 1).all(), "vocabulary")


@lru_cache(2)
def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ImportError(
            f"text_model={show(name)} needs sentence-transformers: {how_to_install('text')}"
        ) from error
    try:
        return SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"text_model={show(name)} could not be loaded: {error}") from error


def _embed(name: str, texts: list[str]) -> Array:
    texts = [text.encode(errors="replace").decode() for text in texts]
    vectors = _load(name).encode(texts, normalize_embeddings=True, show_progress_bar=False)
    return np.asarray(vectors, np.float32)


@dataclass(eq=False)
class Embedded(Block):
    """The unit vectors of a sentence-transformers model, which is loaded when first needed."""

    column: int
    model: str
    fill: Array  # For missing cells.

    FIELDS: ClassVar = {"column": int, "model": str, "fill": ("f4", "w")}

    @classmethod
    def fit(cls, column: int, model: str) -> Self:
        return cls(column, model, _embed(model, [""])[0])

    def read(self, table: Table) -> Array:
        cells = table.others[self.column]
        vectors = _embed(self.model, cells.values) if cells.values else self.fill[None]
        if vectors.shape[1] != len(self.fill) or not np.isfinite(vectors).all():
            raise ValueError(
                f"text_model={show(self.model)} no longer gives {len(self.fill)} finite numbers"
            )
        rows: Array = np.vstack([vectors, self.fill])[cells.codes]
        return rows

    def origins(self) -> Array:
        return np.full(len(self.fill), self.column)

    def check(self, schema: Schema) -> None:
        require(schema.column(self.column).kind == STRING, "text")
        require(len(self.fill) and self.model, "text model")
