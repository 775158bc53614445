"""Bad files and bad calls get an error that names the cause."""

import ctypes

import numpy as np
import pytest

import hedgerow
from fuzz.exported_file import Fuzzer
from hedgerow._core import model as core
from tests.serving.cases import fitted, table
from tests.serving.library import INVALID, Served, library


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[: len(x) // 2], "damaged"),
        (lambda x: x[:18], "damaged"),
        (lambda x: x + b"\n", "damaged"),
        (lambda x: x[:999] + bytes([x[999] ^ 1]) + x[1000:], "checksum"),
        (lambda x: core.MAGIC + b"\2" + x[len(core.MAGIC) + 1 :], "format 2.*upgrade"),
        (lambda x: x.replace(b"\n", b"\r\n"), "not a"),
        (lambda _: b"", "not a"),
    ],
)
def test_a_changed_file_is_refused(export, change, message):
    path = export(fitted("classes", 40))
    path.write_bytes(change(path.read_bytes()))
    for reader in (hedgerow.load, Served):
        with pytest.raises(ValueError, match=message):
            reader(path)


def test_a_count_that_no_array_backs_cannot_claim_gigabytes(export):
    path = export(fitted("classes"))
    arrays = core.unpack(path.read_bytes())
    for name in ("marks", "keyed", "units", "keys", "statistics"):
        arrays[f"networks.{name}"] = arrays[f"networks.{name}"][:0]
    arrays["networks.counts"][2] = 2_000_000
    path.write_bytes(core.pack(arrays))
    for reader in (hedgerow.load, Served):
        with pytest.raises(ValueError, match="unsound counts"):
            reader(path)


def test_the_library_names_a_wrong_path_or_a_saved_model(tmp_path):
    fitted("classes", 40).save(tmp_path / "saved")
    with pytest.raises(ValueError, match="export it first"):
        Served(tmp_path / "saved")
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(OSError, match=path.name):
            Served(path)


def test_the_library_names_a_wrong_column(export):
    served, (X, _) = Served(export(fitted("classes"))), table("classes", 3)
    cells = served.cells(X)
    for j, own, message in (
        (0, (np.array([0, np.inf, 0]), None, None), "column 'a' has infinity in row 1"),
        (1, (None, None, None), "column 'b' needs numbers"),
        (3, cells[0], "column 'town' needs texts"),
        (6, (cells[6][0], None, None), "column 'local' needs utc_offsets.*America/New_York"),
    ):
        with pytest.raises(ValueError, match=message):
            served.answer([*cells[:j], own, *cells[j + 1 :]], 3)
    with pytest.raises(ValueError, match="takes 9 columns, got 8"):
        served.answer(cells[1:], 3)
    assert served.answer(cells, 0).shape == (0, 3)


def test_the_library_takes_null_anywhere(export):
    served, handle = Served(export(fitted("classes", 40))), ctypes.c_void_p(1)
    assert library.hedgerow_open(None, ctypes.byref(handle)) == INVALID
    assert handle.value is None
    assert library.hedgerow_open_bytes(b"", 0, None) == INVALID
    assert library.hedgerow_predict(None, None, 0, 0, None) == INVALID
    assert library.hedgerow_predict(served.handle, None, 9, 1, None) == INVALID
    assert library.hedgerow_last_error() == b"columns is NULL"
    assert library.hedgerow_column_count(None) == library.hedgerow_answer_count(None) == 0
    assert not library.hedgerow_column_at(served.handle, 99)
    assert library.hedgerow_answer_name(served.handle, 3) is None


def test_changed_arrays_are_refused_or_make_a_working_model(tmp_path):
    fuzzer = Fuzzer(tmp_path, seed=0)
    assert 0 < sum(fuzzer.step() for _ in range(300)) < 300
