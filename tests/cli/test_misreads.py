"""Files that are easily read wrongly without a word."""

import datetime as dt
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.cli._console import BadInput
from hedgerow.cli._tables import reader
from tests.cli.tables import WAYS, plants, read, save, text

SECONDS = np.random.default_rng(0).integers(10, 200_000, 60)
WAITS = pd.DataFrame(
    {"wait": pd.to_timedelta(SECONDS, "s"), "y": np.where(SECONDS > 90_000, "long", "short")}
)


def as_workbook(rows, *merged):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("method", ["hedgerow", "forest"])
def test_a_duration_means_the_same_in_any_unit_and_format(run, method):
    table = save("t", WAITS.astype({"wait": "timedelta64[ns]"}).to_parquet())
    assert "durations" in run("fit", table, "--target", "y", "--method", method, "-o", "m").err
    expected = run("predict", "m", table, "--proba").rows
    assert np.mean([row["prediction"] for row in expected] == WAITS["y"]) > 0.95
    for content in [
        *(WAITS.astype({"wait": f"timedelta64[{unit}]"}).to_parquet() for unit in ("us", "s")),
        WAITS.to_csv(index=False),
        as_workbook([["wait"], *([dt.timedelta(seconds=int(n))] for n in SECONDS)]),
    ]:
        assert run("predict", "m", save("t", content), "--proba").rows == expected
    run("predict", "m", stdin=b"wait\n3600\n").assert_refused("'3600' is not a duration")


def test_a_duration_is_not_read_as_a_number(run):
    run("fit", save("t", WAITS.assign(wait=SECONDS).to_csv()), "--target", "y", "-o", "m")
    run("predict", "m", save("t", WAITS.to_parquet())).assert_refused("'wait'", "is a duration")


def test_typed_cells_are_copied_as_pandas_writes_them():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "range": pd.IntervalIndex.from_breaks([0, 1, 2]),
            "count": pd.array([2**60 + 1, None], "Int64"),
            "moment": pd.to_datetime(["2024-01-31 10:00", None], utc=True),
            "day": [dt.date(2024, 1, 31), None],
            "wait": WAITS["wait"][:2],
        }
    )
    assert read(frame.to_parquet()) == read(frame.to_csv(index=False))


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 125, 2), [f"n{n}" for n in range(60)]])
def test_an_index_may_be_the_id(run, monkeypatch, index):
    monkeypatch.setattr(reader, "BLOCK_ROWS", 7)
    table = save("t", WAITS.set_axis(pd.Index(index, name="key")).to_parquet())
    assert run("fit", table, "--target", "y", "--id", "key", "-o", "m").status == 0
    assert run("predict", "m", table).column("key") == list(map(str, index))


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("closing", [["c", '12"', "z"], ['c"', "12", "z"]])
def test_stray_quotes_join_no_rows(capsys, separator, closing):
    rows = [["id", "size", "y"], ["a", '"big', "x"], ["b", "small", "y"], closing, ["d", "9", "x"]]
    assert read("".join(separator.join(row) + "\n" for row in rows), "y") == rows
    assert "line 2: a quote" in capsys.readouterr().err


@pytest.mark.parametrize("cell", ["Hello, Ann\nthanks", "one\ntwo", "a\n\nb, c"])
def test_a_cell_may_still_hold_several_lines(capsys, cell):
    rows = [["text", "y"], [cell, "x"], ["other", "z"]]
    assert read(text(rows), "y") == rows
    assert capsys.readouterr().err == ""


def test_a_merged_cell_gives_its_value_to_its_whole_area(run):
    rows = [["Trees"], ["size", "kind", "a", "b"], [1, "oak", 5], [2, None, 6, 7], [9, None, 8, 9]]
    rows += [[10, "elm", 1, 2], [], ["A note"]]
    book = as_workbook(rows, "A1:D1", "B3:B5", "C3:D3", "A8:D8")
    assert read(book, "kind")[1:] == [
        ["1", "oak", "5", "5"],
        ["2", "oak", "6", "7"],
        ["9", "oak", "8", "9"],
        ["10", "elm", "1", "2"],
    ]
    assert set(run("label", save("t", book), "--target", "kind").column("source")) == {"given"}


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("a fish sea\nb fish sea\nc seed land\n", "fish"),
        ("5.1,3.5,iris\n4.9,3,iris\n7,3.2,rose\n", "iris"),
        ("5.1,3.5,0.25\n4.9,3,0.5\n7,3.2,0.75\n", "0.25"),
    ],
)
def test_a_first_row_of_data_is_not_a_header(run, content, target):
    run("fit", save("t", content), "--target", target, "-o", "m").assert_refused("Add a header")


@pytest.mark.parametrize(
    ("content", "target", "warns"),
    [
        ("size,spam\n1,spam\n2,ham\n", "spam", False),
        ("town,2019,2020\na,1.5,2.5\nb,2.5,3.5\n", "2020", False),
        ("0,1,2\n0.5,1.5,2\n1.5,2.5,1\n", "2", False),
        ("word,spam\nwin,spam\nhi,ham\n", "spam", True),
    ],
)
def test_a_header_may_resemble_data(run, content, target, warns):
    result = run("fit", save("t", content), "--target", target, "-o", "m")
    assert result.status == 0, result.err
    assert ("no header" in result.err) == warns


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("names", [["1", "2", "3"], ["Fiat 128", "Valiant", "Volvo"]])
@pytest.mark.parametrize("expected", [["y"], []])
def test_a_table_from_r_has_row_names(separator, names, expected):
    rows = [['"x"', '"z"', '"y"'], *([f'"{n}"', "1.5", "2", '"a"'] for n in names)]
    found = read("".join(separator.join(row) + "\n" for row in rows), *expected)
    assert found == [["column 1", "x", "z", "y"], *([n, "1.5", "2", "a"] for n in names)]


def test_a_workbooks_text_may_have_thousands_points(run):
    run("fit", save("t", "x,y\n1,a\n2000,b\n"), "--target", "y", "-o", "m")
    table = save("t", as_workbook([["x"], ["1.297"], [5]]))
    run("predict", "m", table).assert_refused("1.297 or 1297")
    assert run("predict", "m", table, "--decimal", "comma").column() == ["b", "a"]


def test_unquoted_decimal_commas_are_not_row_names():
    with pytest.raises(BadInput, match="needs quotes"):
        read("x,y\n3,5,a\n7,25,b\n", "y")


@pytest.mark.parametrize("form", ["0{}0D", "{}70D", "0{}0d", "0{}E2", "{}2345678901234567890"])
def test_codes_are_not_numbers_with_a_unit(run, form):
    rows = [["code", "y"], *([form.format(n % 3 + 1), "abc"[n % 3]] for n in range(30))]
    assert "categories: 'code'" in run("fit", save("t", rows), "--target", "y", "-o", "m").err
    assert run("predict", "m", stdin=f"code\n0170E\n{rows[2][0]}\n".encode()).column()[1] == "b"


@pytest.mark.parametrize("form", ["{}V", "{} A", "{}kg", "{}GB"])
def test_units_are_not_codes(run, form):
    rows = [["x", "y"], *([form.format(n * 7), "ab"[n > 15]] for n in range(30))]
    assert "numbers: 'x'" in run("fit", save("t", rows), "--target", "y", "-o", "m").err


@pytest.mark.parametrize("word", ["<1.0", "ND", "> 500"])
@pytest.mark.parametrize("every", [2, 5])
def test_measurements_with_a_limit_are_not_classes(run, word, every):
    rows = [["x", "y"], *([n, word if n % every else f"{n * 1.37:.2f}"] for n in range(70))]
    result = run("fit", save("t", rows), "--target", "y", "-o", "m")
    result.assert_refused(f"'{word}' is not a number", "--task classification")


def test_a_few_measurements_with_a_limit_are_pointed_out(run):
    rows = [["x", "y"], *([n, "<1.0" if n % 2 else f"{n * 1.37:.2f}"] for n in range(12))]
    assert "looks like a limit" in run("fit", save("t", rows), "--target", "y", "-o", "m").err


@pytest.mark.parametrize("way", WAYS)
def test_later_blocks_are_read_like_the_first(monkeypatch, way):
    content = WAYS[way](plants(130))
    whole = read(content, "species")
    monkeypatch.setattr(reader, "BLOCK_ROWS", 10)
    assert len(whole) == 131
    assert read(content, "species") == whole


LINE = st.lists(st.sampled_from(['"', ",", ",", ",", " ", "x", "1", "-", "a", "b", "Total", "# "]))


@given(st.lists(LINE.map("".join) | st.sampled_from(["1,x,2", "a,b,c", '1,"x,\n",2']), max_size=6))
def test_pandas_and_the_row_by_row_reader_agree(lines):
    def outcome(rows_a_block):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reader, "BLOCK_ROWS", rows_a_block)
            try:
                return read("\n".join(["a,b,c", *["1,x,2"] * 101, *lines]), "b")
            except BadInput:
                return None

    assert outcome(2) == outcome(1000)
