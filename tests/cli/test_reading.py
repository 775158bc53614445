"""Tables as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hedgerow.cli._console import BadInput
from hedgerow.cli._tables.text import tidy
from tests.cli.tables import (
    WAYS,
    changed,
    parquet,
    plants,
    read,
    save,
    text,
    with_cell,
    without,
    workbook,
)

NEW = plants(25, seed=1, start=500)


@pytest.fixture(scope="module")
def clean():
    """The clean file's results, each worked out by the first test that needs it."""
    return {}


@pytest.mark.parametrize("way", WAYS)
def test_explain_and_predict_see_the_same_rows(run, forest, clean, way):
    def results(content):
        table = save("table", content)
        # Distances show a misread number that leaves the answer as it was.
        distances = run("explain", forest, table, "--row", 2).column("distance")
        return run("predict", forest, table, "--proba").rows, distances

    expected = clean.get("predict") or clean.setdefault("predict", results(NEW))
    assert len(expected[0]) == 25
    assert results(WAYS[way](NEW)) == expected


@pytest.mark.parametrize("way", sorted(set(WAYS) - {"header case"}))
def test_fit_gives_the_same_model(run, clean, way):
    def results(content):
        run(
            "fit",
            save("table", content),
            "--target",
            "species",
            "--holdout",
            0,
            "--method",
            "forest",
            "-o",
            "model",
        )
        return run("explain", "model", save("new.csv", NEW), "--row", 1).rows

    expected = clean.get("fit") or clean.setdefault("fit", results(plants(40)))
    assert results(WAYS[way](plants(40))) == expected


@pytest.mark.parametrize("way", ["gzip", "utf-16", "xlsx", "parquet"])
def test_any_format_comes_on_standard_input(run, model, way):
    expected = run("predict", model, save("clean.csv", NEW)).rows
    assert run("predict", model, "-", stdin=WAYS[way](NEW)).rows == expected


def other_zip():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("content.xml", "")
    return out.getvalue()


FAULTS = {
    "empty": (b"", "is empty"),
    "header only": (NEW[:1], "no rows"),
    "words": (
        changed(NEW, "width", "w{}".format),
        "row 1 (line 2), column 'width'",
        "not a number",
    ),
    "infinity": (with_cell(NEW, 2, "width", "inf"), "row 2 (line 3), column 'width'", "finite"),
    "overflow": (with_cell(NEW, 2, "width", "1e999"), "row 2", "finite"),
    "unit": (changed(NEW, "width", "{} cm".format), "row 1", "is in 'cm'"),
    "serial dates": (changed(NEW, "sown", lambda _: "45300"), "Format the column as dates"),
    "either date": (with_cell(NEW, 5, "sown", "03/04/2024"), "row 5", "'sown'", "--dates"),
    "missing column": (without(NEW, "soil"), "no column 'soil'"),
    "column twice": ([[*row, row[1]] for row in NEW], "columns 2 and 7", "'width'"),
    "no header": (NEW[1:], "no column 'width'"),
    "long row": (text(NEW[:3]) + "x,1,5,2,clay,2024-01-01,a\n", "row 3 (line 4)", "7 cells"),
    "cut short": (text(NEW[:3]) + "x,1.5,2", "row 3 (line 4)", "3 cells"),
    "open quote": (text(NEW[:3]) + 'x,1,2,clay,2024-01-01,"a\n' + text(NEW[3:]), "line 4", "quote"),
    "line after a break": (
        with_cell(with_cell(NEW, 1, "species", "a\nb"), 2, "width", "inf"),
        "row 2 (line 4)",
    ),
    "sheet row": (workbook(a=[["T"], *with_cell(NEW, 2, "width", "inf")]), "row 2 (sheet row 4)"),
    "cut gzip": (gzip.compress(text(NEW).encode())[:-20], "cut short"),
    "cut utf-16": (text(NEW).encode("utf-16")[:-1], "cut short"),
    "cut xlsx": (workbook(a=NEW)[:-200], "damaged"),
    "cut parquet": (parquet(NEW)[:-50], "damaged"),
    "other zip": (other_zip(), "not an xlsx workbook"),
    "xls": (b"\xd0\xcf\x11\xe0" + bytes(99), "old xls"),
    "binary": (bytes(range(256)) * 9, "not a table"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(run, model, fault):
    content, *parts = FAULTS[fault]
    result = run("predict", model, save("bad", content))
    result.assert_refused("bad", *parts)
    assert result.out == ""


@pytest.mark.parametrize(
    ("name", "cell", "problem"),
    [
        ("width", "wide", "is not a number"),
        ("width", "3 cm", "is in 'cm'"),
        ("width", "0,5", "does not have the decimal point"),
        ("sown", "2024-02-30", "is not a date"),
        ("sown", "45300", "is a number, not a date"),
    ],
)
def test_a_stray_cell_is_named_and_counts_as_missing(run, model, name, cell, problem):
    expected = run("predict", model, save("t", with_cell(NEW, 3, name, "")), "--proba")
    result = run("predict", model, save("t", with_cell(NEW, 3, name, cell)), "--proba")
    assert result.rows == expected.rows
    assert f"t, row 3 (line 4), column '{name}': '{cell}' {problem}" in result.err


def test_a_late_windows_accent_is_read(capsys):
    rows = [["a", "b"], *[["1", "x" * 99]] * 999, ["2", "café"]]
    assert read(text(rows).encode("cp1252")) == rows
    assert "Windows-1252" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf16_may_start_in_any_script(encoding):
    rows = [["名前", "b"], ["北京", "1"], ["жил", "2"]]
    assert read(text(rows).encode(encoding)) == rows


def test_options_overrule_detection():
    rows = [["жил", "щи"], ["яд", "юг"]]
    content = text(rows, delimiter=":").encode("cp1251")
    assert read(content, encoding="cp1251", separator=":") == rows
    for options, cause in [
        ({"encoding": "klingon"}, "--encoding: unknown encoding: klingon"),
        ({"separator": "::"}, "one character"),
        ({"sheet": "x"}, "xlsx"),
    ]:
        with pytest.raises(BadInput, match=cause):
            read("a,b\n1,2\n", **options)


def test_a_choice_between_sheets_is_told(capsys):
    first, second = [["a", "b"], ["1", "2"]], [["a", "b"], ["3", "4"]]
    book = workbook(May=first, June=second)
    assert read(book, "a") == first
    assert "'May' and not 'June'" in capsys.readouterr().err
    assert read(book, "a", sheet="june") == second
    with pytest.raises(BadInput, match="Its sheets are 'May', 'June'"):
        read(book, sheet="July")


def test_workbook_cells_read_as_they_are_shown(capsys):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(list("abcdef"))
    book.active.append([7, 1, 0.125, 1.2345, True, "=1+1"])
    for cell, style in zip(book.active[2], ["000", "0.0", "0%", "0.00"], strict=False):
        cell.number_format = style
    book.save(out)
    assert read(out.getvalue())[1] == ["007", "1.0", "12.5%", "1.2345", "TRUE", "=1+1"]
    assert "F2: the formula has no saved result" in capsys.readouterr().err


def test_parquet_cells_read_as_in_pandas_csv():
    frame = pd.DataFrame(
        {"a": [1.0, np.nan], "b": [True, False], "c": np.float32([0.1, -2]), "d": ["007", None]}
    ).astype({"d": "category"})
    assert read(frame.to_parquet()) == read(frame.to_csv(index=False))


def test_a_formula_gives_its_saved_result():
    out = io.BytesIO()
    book = io.BytesIO(workbook(a=[["a", "b"], ["1", "5"], ["2", "=A3*3"], ["3", "7"]]))
    with zipfile.ZipFile(book) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"<v />", b"<v></v>")
            new.writestr(name, content.replace(b"</f><v></v>", b"</f><v>6</v>"))
    assert [row[1] for row in read(out.getvalue())] == ["b", "5", "6", "7"]


@pytest.mark.parametrize(
    ("content", "names", "expected"),
    [
        ("b\n\na,b,c\n1,2,3\n", ["b"], [["a", "b", "c"], ["1", "2", "3"]]),
        ("Trial\na,b\n1,2\n3,4\n", [], [["a", "b"], ["1", "2"], ["3", "4"]]),
        ("leaf width\n1,5\n2,5\n", ["leaf width"], [["leaf width"], ["1,5"], ["2,5"]]),
        ("a, cm;b\n1,5;2\n", ["b"], [["a, cm", "b"], ["1,5", "2"]]),
        ('a,b\n5" nail, "x,y" \n', [], [["a", "b"], ['5" nail', "x,y"]]),
        (
            "a,b\ntotal,1\nx,2\ntotal,3\n",
            [],
            [["a", "b"], ["total", "1"], ["x", "2"], ["total", "3"]],
        ),
        ("a,b,c\n1,2,3\n\nNote\nMore\n", [], [["a", "b", "c"], ["1", "2", "3"]]),
        ("a,b\n#1,x\0\n", [], [["a", "b"], ["#1", "x"]]),
        ("0,1\n0,1\n", ["1"], [["0", "1"], ["0", "1"]]),
    ],
)
def test_odd_layouts(content, names, expected):
    assert read(content, *names) == expected


CELLS = st.text("ab ,;|\t\"'\n=é7", max_size=6).map(lambda cell: f"x{cell}")


@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=9),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(rows, separator):
    header = ["one", "two", "three"]
    content = text([header, *rows], delimiter=separator)
    # With one pair of quotes around lines that each could be a row, the quotes may be strays.
    for cell in (cell for row in rows for cell in row):
        assume(not ("\n" in cell and separator in cell) or '"' in cell)
    assert read(content, "two") == [header, *([tidy(cell) for cell in row] for row in rows)]
