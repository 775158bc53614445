"""The C library through ctypes. The extension has its functions too."""

import ctypes as c
import os

import numpy as np
import pandas as pd

from hedgerow import _core

NUMBER, CATEGORY, DATE, DURATION, VECTOR = range(5)
OK, INVALID, UNREADABLE = range(3)


class Column(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("kind", c.c_int),
        ("width", c.c_size_t),
        ("zone", c.c_char_p),
    )


class Cells(c.Structure):
    _fields_ = (("numbers", c.c_void_p), ("texts", c.c_void_p), ("utc_offsets", c.c_void_p))


library = c.CDLL(os.environ.get("HEDGEROW_C_LIBRARY", _core.__file__))
for name, (result, *arguments) in {
    "last_error": [c.c_char_p],
    "open": [c.c_int, c.c_char_p, c.c_void_p],
    "open_bytes": [c.c_int, c.c_char_p, c.c_size_t, c.c_void_p],
    "close": [None, c.c_void_p],
    "column_count": [c.c_size_t, c.c_void_p],
    "column_at": [c.POINTER(Column), c.c_void_p, c.c_size_t],
    "task_of": [c.c_int, c.c_void_p],
    "answer_count": [c.c_size_t, c.c_void_p],
    "answer_name": [c.c_char_p, c.c_void_p, c.c_size_t],
    "predict": [c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p],
}.items():
    function = getattr(library, f"hedgerow_{name}")
    function.restype, function.argtypes = result, arguments


def check(status):
    if status != OK:
        kind = {INVALID: ValueError, UNREADABLE: OSError}.get(status, RuntimeError)
        raise kind(library.hedgerow_last_error().decode(errors="replace"))


class Served:
    """Opens a path, or bytes."""

    def __init__(self, source):
        self.handle = c.c_void_p()
        if isinstance(source, bytes):
            check(library.hedgerow_open_bytes(source, len(source), c.byref(self.handle)))
        else:
            check(library.hedgerow_open(os.fsencode(source), c.byref(self.handle)))
        count = library.hedgerow_column_count(self.handle)
        self.columns = [library.hedgerow_column_at(self.handle, j)[0] for j in range(count)]
        count = library.hedgerow_answer_count(self.handle)
        self.names = [library.hedgerow_answer_name(self.handle, k) for k in range(count)]

    def __del__(self):
        library.hedgerow_close(self.handle)

    def cells(self, X):
        """For each column, its numbers, texts and offsets."""
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(X).add_prefix("x")
        return [_cells(column, X[column.name.decode()]) for column in self.columns]

    def predict(self, X):
        return self.answer(self.cells(X), len(X))

    def answer(self, cells, rows):
        given = (Cells * len(cells))(*(tuple(map(_address, own)) for own in cells))
        answers = np.full((rows, len(self.names)), np.nan)
        check(library.hedgerow_predict(self.handle, given, len(cells), rows, answers.ctypes.data))
        return answers


def _address(cells):
    if isinstance(cells, np.ndarray):
        return cells.ctypes.data
    return None if cells is None else c.addressof(cells)


def _cells(column, series):
    offsets = None
    if column.kind == CATEGORY:
        texts = [None if pd.isna(cell) else str(cell).encode() for cell in series]
        return None, (c.c_char_p * len(texts))(*texts), None
    if column.kind == DATE:
        series, epoch = pd.to_datetime(series), pd.Timestamp(0)
        local = series.dt.tz_localize(None)
        instants = series.dt.tz_convert(None) if series.dt.tz else local
        series, offsets = instants - epoch, (local - instants).dt.total_seconds().to_numpy()
    if column.kind in (DATE, DURATION):
        series = series.dt.total_seconds()
    if column.kind == VECTOR:
        series = [np.full(column.width, np.nan) if cell is None else cell for cell in series]
    return np.array(series, np.float64), None, offsets
