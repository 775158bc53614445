"""Costs grow only as the job does, and files that would run on for ever are refused."""

import errno
import gzip
import io
import lzma
import shutil
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hedgerow
from hedgerow.cli._console import BadInput
from hedgerow.cli._options import Options
from hedgerow.cli._tables import layout, reader, streams
from hedgerow.cli._tables import workbook as sheets
from hedgerow.cli._tables.writer import write
from tests.cli.tables import parquet, plants, read, save, text, workbook

ROWS = [["a", "b"], ["1", "mark"]]
LONG = b"x" * (18 << 20)


def altered(book, old, new):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as given, zipfile.ZipFile(out, "w", 8) as made:
        for name in given.namelist():
            made.writestr(name, given.read(name).replace(old, new))
    return out.getvalue()


@pytest.mark.parametrize("form", ["csv", "parquet", "repeated parquet"])
def test_blocks_are_counted_in_bytes(monkeypatch, form):
    monkeypatch.setattr(layout, "BLOCK_BYTES", 1 << 20)
    cells = [("" if "repeated" in form else str(n)) + "x" * 60_000 for n in range(60)]
    frame = pd.DataFrame({"a": 1, "note": cells})
    save("t", frame.to_parquet() if "parquet" in form else frame.to_csv(index=False))
    with reader.open_table(Options(table="t"), layout.Expected(["a"])) as table:
        sizes = [len(rows) for rows in table.blocks("")]
    assert sum(sizes) == 60
    assert max(sizes) * 60_000 < 1.1 * layout.BLOCK_BYTES


def test_wide_results_make_short_blocks(run, monkeypatch):
    X = np.arange(600.0)[:, None]
    hedgerow.BoundaryForestClassifier(1).fit(X, [f"c{n}" for n in range(600)]).save("m")
    monkeypatch.setattr(layout, "BLOCK_BYTES", 1 << 19)
    sizes, predict = [], hedgerow.BoundaryForestClassifier.predict_proba

    def watched(self, X):
        sizes.append(len(X))
        return predict(self, X)

    monkeypatch.setattr(hedgerow.BoundaryForestClassifier, "predict_proba", watched)
    run("predict", "m", save("t", [["x"], *X[:99].tolist()]), "--proba")
    assert sum(sizes) == 99
    assert max(sizes) * 600 * 32 < layout.BLOCK_BYTES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: gzip.compress(b"," * (1 << 25), 1), "a line of over"),
        (lambda: gzip.compress(b"a,b\n" + (b"," * (1 << 21) + b"\n") * 9, 1), "columns"),
        (lambda: gzip.compress(b"a,b\n" + (b"," * 999 + b"\n") * 9000), "empty rows"),
        (lambda: gzip.compress(b"a,b\n" + (b"1," + b"x" * 9999 + b"\n") * 2000), "unpacks to"),
        (lambda: altered(workbook(a=ROWS), b"mark", b"x" * (1 << 25)), "unpacks to"),
        (lambda: altered(workbook(a=ROWS), b"</row>", b"<c/>" * 99_999 + b"</row>"), "unpacks to"),
        (lambda: altered(workbook(a=ROWS), b"mark", LONG), "a cell of over"),
        (lambda: gzip.compress(b"a,b\n" + (b"1,2" + b"\n" * 9999) * 99), "empty rows"),
        (lambda: b"a,b\n1,2\n" + (b'"' + b"x" * 99_999 + b'\n",') * 200 + b"\n", "limit of a row"),
        (lambda: pd.DataFrame({"a": [LONG.decode(), *"xyz"]}).to_parquet(), "a row of over"),
        (
            lambda: pd.DataFrame({"a": pd.Categorical(["x" * 99_999] * 9999)}).to_parquet(
                compression="zstd"
            ),
            "unpacks to",
        ),
        (lambda: altered(workbook(a=ROWS), b'<row r="2"', b'<row r="2000000000"'), "may span"),
        (lambda: altered(workbook(a=ROWS * 9), b'r="B', b'r="XFD'), "may span"),
    ],
)
def test_a_file_past_the_limits_is_refused(monkeypatch, content, cause):
    small = 1 << 24 if cause == "unpacks to" else 1 << 30
    monkeypatch.setattr(streams, "SMALL_BYTES", small)
    monkeypatch.setattr(reader, "MOST_EMPTY_ROWS", 1 << 16)
    monkeypatch.setattr(sheets, "SHEET_ROWS", 1 << 10)
    monkeypatch.setattr(sheets, "MOST_GAPS", 1 << 16)
    with pytest.raises(BadInput, match=cause):
        read(content(), "a")


def test_a_sheet_of_padding_is_within_the_limits():
    assert read(gzip.compress((text(ROWS) + ",\n" * 100_000).encode())) == ROWS


def test_long_repeated_texts_count_for_less_than_many_cells(monkeypatch):
    monkeypatch.setattr(streams, "SMALL_BYTES", 1 << 22)
    assert len(read(lzma.compress(b"a,b\n" + (b"1," + b"x" * 9999 + b"\n") * 200))) == 201
    with pytest.raises(BadInput, match="unpacks to"):
        read(lzma.compress(b"a,b\n" + b"1,2\n" * 500_000))


def test_an_unused_column_of_parquet_is_never_unpacked(run, model):
    frame = pd.read_csv(save("t", plants(4)), dtype=str).assign(note=[LONG.decode(), *"xyz"])
    assert (
        run("predict", model, save("u", frame.to_parquet())).rows == run("predict", model, "t").rows
    )


def test_merged_areas_reach_no_further_than_the_table():
    areas = b'</sheetData><mergeCells><mergeCell ref="B2:XFD99999"/></mergeCells>'
    rows = [["a", "b", "c"], *[["1", "mark"]] * 9999]
    assert read(altered(workbook(a=rows), b"</sheetData>", areas))[-1] == ["1", "mark", "mark"]


def test_free_text_makes_short_blocks(monkeypatch):
    monkeypatch.setattr(layout, "BLOCK_BYTES", 1 << 20)
    save("t", [["a", "text"], *([n, "word " * (1 if n < 500 else 999)] for n in range(560))])
    with reader.open_table(Options(table="t"), layout.Expected(["a"])) as table:
        blocks = [rows.cells(1).objects() for rows in table.blocks("", layout.Needs(prose=[1]))]
    assert sum(map(len, blocks)) == 560
    assert max(len("".join(texts)) for texts in blocks) < 40_000


def test_short_blocks_share_the_row_groups_of_parquet():
    write(Options(output="out.parquet"), ({"a": np.arange(10.0) + 10 * n} for n in range(500)))
    assert pq.ParquetFile("out.parquet").num_row_groups == 3
    assert pd.read_parquet("out.parquet")["a"].tolist() == list(range(5000))


def test_too_little_memory_is_not_a_damaged_file(run, model, monkeypatch):
    def fail(*_, **__):
        raise pa.ArrowMemoryError

    table = save("t", parquet(plants(3)))
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", fail)
    assert run("predict", model, table).status == 1


def test_a_full_disk_under_a_piped_workbook_is_not_bad_input(run, model, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    content = gzip.compress(workbook(a=plants(3)))
    monkeypatch.setattr(shutil, "copyfileobj", fail)
    result = run("predict", model, stdin=content)
    assert result.status == 1
    assert "cannot write a copy of standard input: No space left" in result.err
