"""Text as the embedding of a pretrained sentence-transformers model."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from hedgerow._records import UNSAVED, require
from hedgerow._types import Array
from hedgerow._wording import needing, show
from hedgerow.tables._hints import is_loaded, name_of
from hedgerow.tables._schema import STRING, Schema
from hedgerow.tables._table import Table

_PROBE = "On 3 May, the hedge by Zoë's old farm was cut, so why wasn't my £40 refund paid?"
# Between unit vectors. Half precision and other devices stay within it, and other weights do not.
_TOLERANCE = 0.02
# Beside so many texts the probe costs nothing, and finds a model that was changed in place.
_MANY_TEXTS = 64


def _load(name: str) -> Any:
    if name.startswith("<"):
        raise ValueError(
            f"text_model was a loaded {name}, which a file cannot hold: pass it as "
            "hedgerow.load(path, text_model=...)"
        )
    # A folder that is written anew holds another model.
    written = max((file.stat().st_mtime_ns for file in Path(name).glob("*.*")), default=0)
    return _cached(name, written)


@lru_cache(2)
def _cached(name: str, written: int) -> Any:
    purpose = f"text_model={show(name)} needs sentence-transformers"
    with needing("text", purpose, "sentence_transformers"):
        from sentence_transformers import SentenceTransformer
    try:
        return SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"text_model={show(name)} could not be loaded: {error}") from error


def _token_limit(model: Any) -> int:
    """0 for a model that reads text of any length."""
    limit = getattr(model, "max_seq_length", None)
    return limit if isinstance(limit, int) and callable(getattr(model, "tokenizer", None)) else 0


def _pieces(model: Any, text: str, limit: int) -> list[str]:
    """The text in nearly equal parts, cut at spaces, of which the model reads every token."""
    prompt = getattr(model, "prompts", {}).get(getattr(model, "default_prompt_name", None), "")
    # A token has at least a byte, and a model adds only a few of its own.
    if not limit or len(text) < 2 or len((prompt + text).encode()) < limit - 8:
        return [text]
    count = math.ceil(len(model.tokenizer(prompt + text, verbose=False)["input_ids"]) / limit)
    if count == 1:
        return [text]
    even = np.unique(np.linspace(0, len(text), count + 1).astype(int)).tolist()
    cuts = [text.rfind(" ", (a + b) // 2, b) + 1 or b for a, b in pairwise(even[:-1])]
    parts = (text[a:b] for a, b in pairwise([0, *cuts, len(text)]))
    return [piece for part in parts for piece in _pieces(model, part, limit)]


def _embed(model: Any, texts: list[str], limit: int) -> Array:
    """Unit vectors. That of a long text is the mean of its pieces', weighted by their lengths."""
    split = [_pieces(model, text.encode(errors="replace").decode(), limit) for text in texts]
    pieces = [piece for parts in split for piece in parts]
    found = model.encode(pieces, normalize_embeddings=True, show_progress_bar=False)
    vectors, counts = np.asarray(found, np.float32), np.array(list(map(len, split)))
    ends = counts.cumsum()
    rows: Array = vectors[ends - 1]
    for row in np.flatnonzero(counts > 1):
        mean = list(map(len, split[row])) @ vectors[ends[row] - counts[row] : ends[row]]
        rows[row] = mean / (np.linalg.norm(mean) or 1)
    return rows


@dataclass(eq=False, repr=False)
class Embedded:
    """A file holds the model's name, and a probe's embedding to know the model by."""

    column: int
    model: str
    fill: Annotated[Array, "f4 w"]  # For missing cells.
    probe: str
    expected: Annotated[Array, "f4 w"]
    limit: Annotated[int, "[0, inf)"]  # The most tokens in a piece. With 0, each text goes whole.
    loaded: Annotated[Any, UNSAVED] = None  # By name, when first needed, unless it is given.
    _checked: Annotated[Any, UNSAVED] = None
    IS_SPARSE, COMPONENTS = False, 384

    @classmethod
    def fit(cls, column: int, model: Any) -> Self:
        loaded = model if is_loaded(model) else _load(name_of(model))
        (fill,), (expected,) = (_embed(loaded, [text], 0) for text in ("", _PROBE))
        return cls(column, name_of(model), fill, _PROBE, expected, _token_limit(loaded), loaded)

    def read(self, table: Table) -> Array:
        cells, vectors = table.others[self.column], self.fill[None]
        if cells.values:
            vectors = _embed(self._same_model(len(cells.values)), cells.values, self.limit)
        if not np.isfinite(vectors).all():
            raise ValueError(f"text_model={show(self.model)} gives numbers that are not finite")
        rows: Array = np.vstack([vectors, self.fill])[cells.codes]
        return rows

    def _same_model(self, texts: int) -> Any:
        model = _load(self.model) if self.loaded is None else self.loaded
        if model is not self._checked or texts >= _MANY_TEXTS:
            (found,) = _embed(model, [self.probe], 0)
            if not (
                found.shape == self.expected.shape
                and np.linalg.norm(found - self.expected) <= _TOLERANCE
                and _token_limit(model) >= self.limit
            ):
                raise ValueError(
                    f"text_model={show(self.model)} is not the model that was fitted with: it "
                    "embeds a stored sentence differently, or reads fewer tokens. Pass that model "
                    "as hedgerow.load(path, text_model=...), or fit again"
                )
            self.loaded = self._checked = model
        return model

    @property
    def columns(self) -> Array:
        return np.full(len(self.fill), self.column)

    def check_saved(self, schema_: Schema) -> None:
        require(schema_.column(self.column).kind == STRING and self.model, "text model")
