"""Input rows, from an array, a tensor or a torch Dataset, read a block at a time."""

import hashlib
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import check_array
from torch.utils.data import DataLoader, Dataset, IterableDataset

from hedgerow._arrays import as_rows, readable, required, to_numpy
from hedgerow._ids import id_codes
from hedgerow._labels import labels_for
from hedgerow._types import Array, Ints

Block = NDArray[Any]
# A block is small enough to stay in the cache, and to let Ctrl-C through, yet fills a GPU.
_BLOCK_ROWS, _BLOCK_VALUES = 512, 1 << 22


class RowSource:
    """The rows of an array, by position, with any labels that came with them."""

    def __init__(self, array: Block, labels: list[Any] | None = None) -> None:
        self._array, self._labels = array, labels
        self.shape: tuple[int, ...] = array.shape[1:]  # of one row

    def __len__(self) -> int:
        return len(self._array)

    def read(self, batches: Sequence[Ints]) -> Iterator[Block]:
        """One block for each array of positions."""
        return (_torch_ready(self._array[batch]) for batch in batches)

    def labels(self) -> list[Any] | None:
        return self._labels

    def split(self, positions: Ints | None = None) -> list[Ints]:
        positions = np.arange(len(self)) if positions is None else positions
        size = max(1, min(_BLOCK_ROWS, _BLOCK_VALUES // math.prod(self.shape)))
        return [positions[start : start + size] for start in range(0, len(positions), size)]

    def blocks(self, positions: Ints | None = None) -> Iterator[Block]:
        """The rows at `positions`, or all, checked for NaN and infinity."""
        batches = self.split(positions)
        for batch, block in zip(batches, self.read(batches), strict=True):
            if block.dtype.kind == "f" and not np.isfinite(block).all():
                row = batch[np.isfinite(block).reshape(len(block), -1).all(axis=1).argmin()]
                raise ValueError(f"X must be finite, got NaN or infinity in row {row}")
            yield block

    def apply(self, function: Callable[[Block], Array], positions: Ints | None = None) -> Array:
        return np.concatenate(list(map(function, self.blocks(positions))))

    def take(self, positions: Ints) -> Block:
        return self.apply(np.asarray, positions)

    def fingerprint(self) -> bytes:
        """A digest of a few rows, to tell copies of the data from shards. Empty if rows vary."""
        some = np.linspace(0, len(self) - 1, 32).astype(np.int64)
        first, again = (self.take(some).tobytes() for _ in range(2))
        return hashlib.sha256(first).digest() if first == again else b""


class DatasetRows(RowSource):
    """A map-style Dataset whose items are rows, or tuples that start with a row and its label."""

    def __init__(self, dataset: Dataset[Any], workers: int = 0) -> None:
        if not isinstance(dataset, Sized) or not len(dataset):
            raise ValueError(f"X must have a length of at least 1, got {dataset!r}")
        self._dataset, self._size, self._workers = dataset, len(dataset), workers
        row, label = _split_item(dataset[0])
        self.shape, self._labeled = row.shape, label is not None

    def __len__(self) -> int:
        return self._size

    def read(self, batches: Sequence[Ints]) -> Iterator[Block]:
        for batch, items in zip(batches, self._items(batches), strict=True):
            for position, (row, _) in zip(batch, items, strict=True):
                _check_shape(row, self.shape, position)
            yield np.stack([row for row, _ in items])

    def labels(self) -> list[Any] | None:
        if not self._labeled:
            return None
        return [label for items in self._items(self.split()) for _, label in items]

    def _items(self, batches: Sequence[Ints]) -> Iterable[list[tuple[Block, Any]]]:
        return DataLoader(
            self._dataset,
            batch_sampler=[batch.tolist() for batch in batches],
            collate_fn=_split_items,
            num_workers=self._workers if len(batches) > 1 else 0,
        )


def _spooled(dataset: IterableDataset[Any]) -> RowSource:
    """A copy in a temporary file, so that the rows can be shuffled."""
    labels, first = [], None
    with tempfile.TemporaryFile() as file:
        for position, (row, label) in enumerate(map(_split_item, dataset)):
            first = row if first is None else first
            _check_shape(row, first.shape, position)
            if row.dtype != first.dtype:
                raise ValueError(
                    f"X must have rows of one dtype, {first.dtype}, got {row.dtype} in row "
                    f"{position}"
                )
            file.write(row.tobytes())
            labels.append(label)
        if first is None:
            raise ValueError(f"X must have at least 1 row, got none from {dataset!r}")
        file.flush()
        array = np.memmap(file, first.dtype, "r", shape=(len(labels), *first.shape))
    return RowSource(array, None if labels[0] is None else labels)


def row_source(X: Any, workers: int = 0) -> RowSource:
    if isinstance(X, DataLoader):
        raise TypeError(
            "X must be an array, a tensor or a Dataset, got a DataLoader: pass .dataset"
        )
    if isinstance(X, IterableDataset):
        return _spooled(X)
    if isinstance(X, Dataset):
        return DatasetRows(X, workers)
    X = check_array(readable(X), allow_nd=True, ensure_all_finite=False, input_name="X")
    if X.dtype.kind == "O":
        X = X.astype(np.float64)
    if X.dtype.kind not in "biuf" or not X.size:
        raise ValueError(f"X must hold real numbers, got {X.dtype} of shape {X.shape}")
    return RowSource(X)


def flattened(rows: Block) -> Array:
    """The rows as a table that the core takes."""
    return as_rows(rows.reshape(len(rows), math.prod(rows.shape[1:])))


def _torch_ready(rows: Block) -> Block:
    """The rows in a dtype that torch has: native byte order, and at most 64 bits."""
    dtype = np.dtype(np.float64) if rows.itemsize > 8 else rows.dtype.newbyteorder("=")
    return np.asarray(rows, dtype=dtype)


def labels_of(rows: RowSource, y: Any) -> Array:
    """`y`, or else the labels that a Dataset yields, checked."""
    hint = "; only a Dataset of (row, label) pairs needs none"
    return labels_for(required(rows.labels() if y is None else y, "classifier", hint), len(rows))


def last_copies(ids: Array, rows: RowSource, take: Callable[[Ints], Block]) -> Ints:
    """For each row, the last one with its id. Refuses one id for rows that `take` finds unlike."""
    _, from_end, group = np.unique(id_codes(ids)[::-1], return_index=True, return_inverse=True)
    last: Ints = len(ids) - 1 - from_end[group[::-1]]
    for repeats in rows.split(np.flatnonzero(last != np.arange(len(ids)))):
        if (differs := take(repeats) != take(last[repeats])).any():
            row = repeats[np.argwhere(differs)[0, 0]]
            raise ValueError(
                f"ids must differ for different rows, got {ids.item(row)!r} for rows {row} and "
                f"{last[row]}"
            )
    return last


def _split_items(items: list[Any]) -> list[tuple[Block, Any]]:
    return [_split_item(item) for item in items]


def _split_item(item: Any) -> tuple[Block, Any]:
    # A list of plain numbers is a row, and not a pair.
    pair = isinstance(item, tuple | list) and len(item) and np.ndim(to_numpy(item[0])) > 0
    x, label, *_ = (*item, None) if pair else (item, None)
    row = np.asarray(to_numpy(x))
    if row.dtype.kind not in "biuf" or not row.ndim or not row.size:
        raise ValueError(
            "X must yield arrays of real numbers, or (array, label) pairs, as a Dataset, "
            f"got {item!r:.80}"
        )
    if isinstance(label, torch.Tensor | np.ndarray):
        label = label.item() if math.prod(label.shape) == 1 else label.tolist()
    return _torch_ready(row), label


def _check_shape(row: Block, shape: tuple[int, ...], position: int) -> None:
    if row.shape != shape:
        raise ValueError(
            f"X must have rows of one shape, {shape}, got {row.shape} in row {position}"
        )
