"""Rows in any of the forms that people have them in, as one typed table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from hedgerow._arrays import to_numpy
from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow._wording import show, warn
from hedgerow.tables._cells import Typed, blank, is_missing, labels_of, plain, read_cells
from hedgerow.tables._columns import SURE_ROWS, ColumnReader, convert, match_keys, match_names
from hedgerow.tables._hints import Hints
from hedgerow.tables._schema import EMPTY, MOST_SPARSE, NUMBER, STRING, Column, Name, Schema
from hedgerow.tables.reading.strings import FileRows, Strings

_FEW_ROWS = 4  # Up to here, a frame is read faster by rows than by columns.
_NO_HINTS = Hints()
_PLAIN = {np.dtype(code) for code in "?bBhHiIlLqQefd"}
_PLAIN_CELLS = frozenset[type]({float, int, bool, *(dtype.type for dtype in _PLAIN)})
_RESHAPE = (
    "Reshape your data either using array.reshape(-1, 1) if your data has a single feature or "
    "array.reshape(1, -1) if it contains a single sample."
)


@dataclass(eq=False, repr=False, slots=True)
class Table:
    """Typed cells, which may share memory with what they were read from.

    ``block`` holds the numeric columns side by side, as a 2-D array or a CSR array, and ``others``
    the rest by position.
    """

    schema: Schema
    block: Any
    others: dict[int, Any]

    def __len__(self) -> int:
        return int(self.block.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.schema.width

    def cells(self, position: int) -> Any:
        """One column of a dense table: an array, Strings, or None if it never had a value."""
        place = self.schema.places.get(position)
        return self.others.get(position) if place is None else self.block[:, place]

    def labels(self, position: int) -> Strings:
        return labels_of(self.cells(position), self.schema.columns[position])

    def take(self, indices: Any) -> "Table":
        """The rows at these indices, of this mask, or in this slice."""
        if not isinstance(indices, slice):
            indices = np.asarray(indices, None if len(indices) else np.intp)
        others = {j: cells[indices] for j, cells in self.others.items()}
        return Table(self.schema, self.block[indices], others)

    def sample(self, most: int) -> "Table":
        return self if len(self) <= most else self.take(sample_rows(len(self), most))

    def blank_rows(self, columns: Iterable[int]) -> Array:
        """Which rows have no value in any of these columns."""
        are_blank = np.ones(len(self), bool)
        for j in columns:
            if not (are_blank := are_blank & is_missing(self.cells(j))).any():
                break
        return are_blank

    def emptied(self, columns: set[int]) -> "Table":
        """A dense table with no value in these columns."""
        block, schema = self.block, self.schema
        if places := [schema.places[j] for j in columns & schema.places.keys()]:
            block = block.astype(np.result_type(block, np.float32))
            block[:, places] = np.nan
        gone = {j: blank(schema.columns[j], len(self)) for j in columns & self.others.keys()}
        return Table(schema, block, self.others | gone)

    def within(self, schema: Schema) -> "Table":
        """Only the columns of a schema that this table's schema extends."""
        block = self.block.take(self.schema.places_of(schema.numeric), axis=1)
        others = {j: self.others[j] for j in schema.others if schema.columns[j].kind != EMPTY}
        return Table(schema, block, others)


def sample_rows(count: int, most: int) -> Array:
    """The same ones each time, in order."""
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def read_table(
    X: Any, like: Schema | None = None, *, owner: str = "the model", hints: Hints = _NO_HINTS
) -> Table:
    """``X`` as a Table, with the columns of ``like`` if that is given.

    The table's schema is ``like`` itself, unless there are new dict keys, which follow its columns,
    or values in a column that had none. ``owner`` is named in errors.
    """
    if type(X) is np.ndarray:
        if like is not None and X.ndim == 2 and X.dtype in _PLAIN:
            count, width = X.shape
            if width == like.width and count and not like.others and like.takes_numbers:
                warn_if_named(like, owner)
                return _checked(like, X, {})
    elif type(X) is Table:
        if like is None or X.schema is like or X.schema.layout == like.layout:
            return X
        if X.schema.extends(like, exactly=True):
            return X
    elif type(X) is dict and like is not None:
        are_lists = X and all(map(pd.api.types.is_list_like, X.values()))
        if are_lists and not any(x.width or x.kind == EMPTY for x in like.columns):
            raise ValueError("X is a dict of columns; pass pandas.DataFrame(X), or [X] for one row")
        if list(X) == like.names:
            return read_lists([list(X.values())], like, hints)
    return _Reader(like, owner, hints).read(X)


def read_lists(rows: list[list[Any]], like: Schema, hints: Hints) -> Table:
    """Rows that have all their cells, in the order of ``like``."""
    return _Reader(like, "the model", hints).rows(rows)


def warn_if_named(like: Schema | None, owner: str) -> None:
    if like is not None and like.is_named:
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")


def _plain_rows(rows: list[list[Any]], like: Schema) -> Table | None:
    """The table of these rows, or None if a cell needs more care or an error of its own."""
    try:
        if not (found := core.plain_cells(rows, like, _PLAIN_CELLS, Strings)):
            return None
        block, others, left = found
        for j in left:
            column, typed = like.columns[j], read_cells([row[j] for row in rows], "")
            if typed.column.kind == STRING != column.kind:
                return None
            if column.kind != EMPTY:
                others[j] = convert(typed, column, len(rows), "")
            elif typed.cells is not None and not is_missing(typed.cells).all():
                return None
        return _checked(like, block, others)
    except (OverflowError, ValueError):
        return None


def _checked(schema: Schema, block: Array, others: dict[int, Any]) -> Table:
    """The table of these cells, unless one is infinite."""
    if found := _infinite(block):
        raise _infinity(schema.label(schema.numeric[found[1]]), found[0])
    for j in others:
        if schema.columns[j].width and (found := _infinite(others[j])):
            raise _infinity(schema.label(j), found[0])
    return Table(schema, block, others)


def _infinite(array: Array) -> tuple[Any, ...] | None:
    """Where the first infinite cell is. One dot product is the quickest way to rule that out."""
    is_quick = array.size < 4096 or (array.flags.c_contiguous and array.itemsize > 2)
    if array.dtype.kind != "f" or (is_quick and math.isfinite(np.vdot(array, array))):
        return None
    infinite = np.isinf(array)
    return np.unravel_index(infinite.argmax(), array.shape) if infinite.any() else None


def _infinity(where: str, row: object) -> ValueError:
    return ValueError(f"X contains infinity in {where}, row {row}; use NaN for a missing value")


class _Reader(NamedTuple):
    like: Schema | None
    owner: str
    hints: Hints

    def read(self, X: Any) -> Table:
        library = type(X).__module__.partition(".")[0]
        if isinstance(X, pd.DataFrame):
            return self._frame(X)
        if isinstance(X, Table):
            return self._table(X)
        if isinstance(X, FileRows):
            self._check_shape(X.shape, by_position=X.names is None)
            return self._columns("pandas" if X.names else "array", X.names, X.shape, X, 1)
        if getattr(getattr(X, "dtype", None), "kind", "") == "c":
            raise ValueError("Complex data not supported")
        if hasattr(type(X), "tocsr"):  # Before mappings, since the DOK format is one.
            return self._sparse(X)
        if isinstance(X, Mapping):
            return self._dicts([X])
        if isinstance(X, list | tuple):
            return self._list(X)
        if isinstance(X, pd.Series):
            names = self.like and self.like.names
            if names and set(names) <= set(X.index) and isinstance(names[0], str):
                return self._dicts([{name: X[name] for name in names}])
            return self._list(X.tolist())
        if library == "polars":
            if hasattr(X, "collect"):
                raise ValueError("X is a lazy frame; pass X.collect()")
            return self._frame(X) if hasattr(X, "get_columns") else self._list(X.to_list())
        if library == "pyarrow":
            return self.read(X.to_pandas())
        if isinstance(X, str):
            raise ValueError(f"X must hold rows, but is one string; pass [{show(X)}]")
        if isinstance(X, np.ma.MaskedArray):
            gap = np.array(np.nan if X.dtype.kind in "biuf" else None)
            X = np.where(np.ma.getmaskarray(X), gap, X.data)
        table = self._array(X := np.asarray(to_numpy(X)))
        if X.ndim == 2:
            warn_if_named(self.like, self.owner)
        return table

    def _check_shape(self, shape: tuple[int, ...], by_position: bool = True) -> None:
        if len(shape) < 2:
            found = "1D" if shape else "scalar"
            raise ValueError(f"Expected 2D array, got {found} array instead. {_RESHAPE}")
        if len(shape) > 2 or 0 in shape:  # scikit-learn refuses it in its own words.
            import_module("sklearn.utils").check_array(np.broadcast_to(0, shape))
        if by_position and self.like is not None and shape[1] != self.like.width:
            raise ValueError(
                f"X has {shape[1]} features, but {self.owner} is expecting {self.like.width} "
                "features as input."
            )

    def _array(self, X: Array) -> Table:
        if X.dtype.names:
            return self._frame(pd.DataFrame(X))
        if X.ndim == 1 and X.dtype.kind in "OUST":
            return self._list(X.tolist())
        self._check_shape(X.shape)
        like = self.like
        needs_care = like and like.columns and (like.others or not like.takes_numbers)
        if needs_care or X.dtype.kind not in "biuf":
            return self._columns("array", None, X.shape, X.T)
        X = plain(X)
        if like is not None and like.source == "sparse":
            return self._sparse(X.astype(np.float32) if X.dtype == "f2" else X)
        return _checked(like or Schema("array", [Column(NUMBER)] * X.shape[1]), X, {})

    def _sparse(self, X: Any) -> Table:
        self._check_shape(X.shape)
        if self.like is not None and self.like.source != "sparse":
            return self._array(X.toarray())  # Rows of this width are already held dense.
        if X.shape[1] > MOST_SPARSE:
            raise ValueError(f"X has {X.shape[1]:,} columns, but the most is {MOST_SPARSE:,}")
        X = scipy.sparse.csr_array(X, dtype=plain(np.empty(0, X.dtype)).dtype)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        if infinite := _infinite(X.data):
            row = np.searchsorted(X.indptr, infinite[0], "right") - 1
            raise _infinity(f"column {X.indices[infinite[0]]}", row)
        return Table(self.like or Schema("sparse", (), None, X.shape[1]), X, {})

    def _list(self, X: Sequence[Any]) -> Table:
        if not X:
            self._check_shape((0, 0))
        if all(isinstance(row, Mapping) for row in X):
            return self._dicts(X)
        is_row = [hasattr(row, "__len__") and not isinstance(row, str | bytes) for row in X]
        if not any(is_row):
            return self._text(X)
        for i, row in enumerate(X):
            if not is_row[i] or isinstance(row, Mapping | set):
                raise ValueError(f"row {i} of X is {show(row)}, but other rows are lists of cells")
            if len(row) != len(X[0]):
                raise ValueError(f"row {i} of X has {len(row)} cells, but row 0 has {len(X[0])}")
        self._check_shape(shape := (len(X), len(X[0])))
        warn_if_named(self.like, self.owner)
        if not (self.like and self.like.others) and not any(isinstance(x, str) for x in X[0]):
            array = np.empty(0, object)
            with suppress(ValueError):  # Some cells are lists.
                array = np.array(X)
            if array.dtype.kind in "biuf":
                return self._array(array)
        return self._columns("array", None, shape, list(zip(*X, strict=True)))

    def _text(self, X: Sequence[Any]) -> Table:
        like, typed = self.like, read_cells(X, "the text")
        is_text = like is not None and like.source == "text"
        if typed.column != Column(STRING) and not (is_text and typed.column.kind == EMPTY):
            self._check_shape((len(X),))
        if like is not None and like.width > 1:
            raise ValueError(
                f"X is a list of strings, but {self.owner} is expecting rows of {like.width} "
                f"features. {_RESHAPE}"
            )
        reader = _Reader(like or Schema("text", [Column(STRING)]), self.owner, _NO_HINTS)
        return reader._columns("text", None, (len(X), 1), [typed])

    def _dicts(self, rows: Sequence[Mapping[Any, Any]]) -> Table:
        like = self.like
        if like is not None and like.names is None:
            raise ValueError(f"X has named cells, but {self.owner} learned columns without names")
        keys = dict.fromkeys(key for row in rows for key in row)
        if like is not None and like.names and keys.keys() <= like.positions.keys():
            return self.rows([list(map(row.get, like.names)) for row in rows])
        self._check_shape((len(rows), len(keys)), by_position=False)
        if like is not None and self.hints.usual:
            match = cache(lambda own: match_keys(like, _names(own), self.hints, self.owner))
            rows = [dict(zip(match(tuple(row)), row.values(), strict=True)) for row in rows]
            keys = dict.fromkeys(key for row in rows for key in row)
        columns = [[row.get(key) for row in rows] for key in keys]
        return self._columns("dicts", _names(keys), (len(rows), len(keys)), columns)

    def rows(self, rows: list[list[Any]]) -> Table:
        """Rows whose cells are in the order of ``like``. Plain cells take a short way."""
        assert self.like is not None
        table = _plain_rows(rows, self.like) if self.like.takes_numbers else None
        shape = len(rows), self.like.width
        return table or self._columns("dicts", None, shape, [*zip(*rows, strict=True)])

    def _frame(self, X: Any) -> Table:
        """Of pandas or polars. Its columns go by position if the fitted ones had no names."""
        like, is_pandas = self.like, isinstance(X, pd.DataFrame)
        labels, names = np.asarray(X.columns).tolist() if is_pandas else X.columns, None
        self._check_shape(X.shape, by_position=bool(like and not like.names))
        if not like or like.names:
            names = like.names if like and labels == like.names else _names(labels)
        elif like.source != "text" and isinstance(labels[0], str):
            warn(f"X has feature names, but {self.owner} was fitted without feature names")
        is_numeric = is_pandas and like and not like.others and like.names == names
        if is_numeric and (len(X) <= _FEW_ROWS or set(X.dtypes) <= _PLAIN):
            array = X.to_numpy()
            if array.dtype in _PLAIN and not (self.hints.ignored and np.isinf(array).any()):
                return self._array(array)
        if not like or len(X) > _FEW_ROWS:
            columns = [own for _, own in X.items()] if is_pandas else X.get_columns()
            return self._columns("pandas" if is_pandas else "polars", names, X.shape, columns)
        rows = X.to_numpy(object).tolist() if is_pandas else X.rows()
        if names is not like.names:
            origins = match_names(like, names, self.hints, self.owner)
            rows = [[None if j < 0 else row[j] for j in origins] for row in rows]
        return self.rows(rows)

    def _table(self, X: Table) -> Table:
        schema = X.schema
        if schema.source == "sparse":
            return self._sparse(X.block)
        names = schema.names if self.like and self.like.names is not None else None
        if names is None:
            self._check_shape(X.shape)
        # Rows that were read before the schema grew lack its new keys, as a dict would.
        source = "dicts" if self.like and self.like.extends(schema) else schema.source
        typed = [Typed(column, X.cells(j)) for j, column in enumerate(schema.columns)]
        return self._columns(source, names, X.shape, typed, math.inf)

    def _columns(
        self, source: str, names: Any, shape: Any, given: Any, sure_rows: float = SURE_ROWS
    ) -> Table:
        """The general way, by a `ColumnReader`."""
        like, (count, width) = self.like, shape
        if like is not None and like.source == "sparse":
            numbers = _Reader(Schema("array", [Column(NUMBER)] * like.width), self.owner, _NO_HINTS)
            return self._array(numbers._columns(source, None, shape, given, sure_rows).block)
        if like is None:
            like = Schema(source, [Column(EMPTY)] * width, names)
        elif source == "dicts" and (new := [x for x in names or () if x not in like.positions]):
            columns = [*like.columns, *[Column(EMPTY)] * len(new)]
            like = Schema(like.source, columns, [*(like.names or ()), *new])
        origins = match_names(like, names, self.hints, self.owner if source != "dicts" else "")
        reader = ColumnReader(like, self.hints, given, count, self.like is None, sure_rows)
        return _checked(*reader.read(origins))


def _names(labels: Iterable[Any]) -> list[Name]:
    """Names as a file can hold them."""
    return [int(x) if isinstance(x, int | np.integer) else str(x) for x in labels]
