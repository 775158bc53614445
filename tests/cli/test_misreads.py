"""Files that are easily read wrongly without a word."""

import csv
import datetime as dt
import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.cli._console import BadInput
from hedgerow.cli._options import Options
from hedgerow.cli._tables import reader
from hedgerow.cli._tables.layout import Expected, Needs
from tests.cli.tables import WAYS, plants, read, save, text

SECONDS = np.random.default_rng(0).integers(10, 200_000, 60)
WAITS = pd.DataFrame(
    {"wait": pd.to_timedelta(SECONDS, "s"), "y": np.where(SECONDS > 90_000, "long", "short")}
)


def as_workbook(rows, *merged, style="General"):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell in book.active["A"][1:] if style != "General" else ():
        cell.number_format = style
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
    run("predict", "m", save("t", WAITS.to_parquet())).assert_refused("'wait'", "not a number")


def test_a_duration_as_the_target_is_learned_in_seconds(run):
    frame = pd.DataFrame({"x": SECONDS, "y": WAITS["wait"]})
    assert "seconds" in run("fit", save("t", frame.to_parquet()), "--target", "y", "-o", "m").err
    later = save("u", frame.astype({"y": "timedelta64[ms]"}).to_parquet())
    assert run("update", "m", later).status == 0
    np.testing.assert_allclose(np.float64(run("predict", "m", "t").column()), SECONDS, atol=20_000)


def test_a_long_duration_is_not_a_date(run):
    days = WAITS.assign(wait=pd.date_range("2024-01-01", periods=60))
    run("fit", save("t", days.to_parquet()), "--target", "y", "-o", "m")
    run("predict", "m", save("t", WAITS.to_parquet())).assert_refused("'wait'", "is not a date")


def test_whole_numbers_beside_a_gap_are_still_their_categories(run):
    rows = [["x", "y"], *([n % 3, "abc"[n % 3]] for n in range(30))]
    run("fit", save("t", rows), "--target", "y", "--category", "x", "-o", "m")
    table = save("t", pd.DataFrame({"x": [2, 1, 0, None]}).to_parquet())
    assert run("predict", "m", table).column() == ["c", "b", "a", ""]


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


def test_nested_cells_and_fine_times_are_copied():
    times = pa.array([45_296_000_000_001], pa.time64("ns"))
    pq.write_table(pa.table({"s": [{"a": [1, 2]}], "l": [[[1], [2]]], "at": times}), "t")
    assert read(Path("t").read_bytes())[1] == ["{'a': [1, 2]}", "[[1], [2]]", "12:34:56"]


def test_an_index_that_no_longer_fits_the_rows_is_left_out():
    pq.write_table(pa.Table.from_pandas(WAITS.rename_axis("key")).slice(3), "t")
    assert read(Path("t").read_bytes())[0] == ["wait", "y"]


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


@pytest.mark.parametrize(
    "content",
    [
        'id\tsize\ty\na\t"big\toak\nb\tsmall\nc\t12"\telm\n',
        'id\tsize\tnote\ty\na\t"big\t12"\toak\nb\ts\tk\telm\n',
        'id,size,y\na,"big,oak\nb, small,elm\nc,12",ash\n',
        'id, size, y\na, "big, oak\nb, small, elm\nc, 12", ash\n',
        'id,size,y\na,"big one,oak\nc,a 12" pipe,ash\n',
        'id size y\na "big oak\nb small elm\nc 12" ash\n',
        'id,place,y\na,Rome,p\nb,",q\nc,",r\nd,",p\n',
    ],
)
def test_other_stray_quotes(run, content):
    result = run("label", save("t", content), "--target", "y")
    lines = [re.split(r"[\t, ]+", line) for line in content.splitlines()[1:]]
    assert result.column("id") == [line[0] for line in lines]
    assert result.column("y")[0] == lines[0][-1]
    assert "read as text" in result.err


def test_a_cell_of_two_lines_hides_no_later_stray_quote():
    found = read('id\t"size\n(in)"\ty\na\t"big\toak\nc\t12"\tash\n', "y")
    assert found == [["id", "size\n(in)", "y"], ["a", '"big', "oak"], ["c", '12"', "ash"]]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("header", [["text", "y"], ["y", "text"], ["id", "text", "y"]])
@pytest.mark.parametrize(
    "cell",
    [
        "Hello, Ann\nthanks",
        "one\ntwo",
        "a\n\nb, c",
        "Hi Bob,\nplease call me",
        "Thanks\nBest regards,",
        "paid 1,200\nowes 3,400",
        "Dear Sir\nI paid 1,200 for it",
        'He said "no",\nand left',
    ],
)
def test_a_cell_may_still_hold_several_lines(capsys, cell, header, separator, quoting):
    rows = [header, *([own if name == "text" else "x" for name in header] for own in (cell, "z"))]
    assert read(text(rows, delimiter=separator, quoting=quoting), "y") == rows
    assert "1,200" in cell or capsys.readouterr().err == ""


def test_quotes_that_may_be_either_are_pointed_out(capsys):
    assert read('size,y\n"big,x\n12",z\n', "y")[1] == ["big,x\n12", "z"]
    assert "line 2: quotes" in capsys.readouterr().err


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


def test_a_note_that_is_merged_over_two_rows_is_no_row():
    rows = [["a", "b", "y"], ["u", "v", "w"]]
    assert read(as_workbook([*rows, [], ["Source: ours"]], "A4:C5"), "y") == rows


@pytest.mark.parametrize(("style", "factor"), [("0.000", 1), ("0.0%", 0.01)])
@pytest.mark.parametrize("options", [[], ["--decimal", "comma"]])
def test_a_workbooks_true_numbers_are_never_ambiguous(run, style, factor, options):
    rows = [[round((1.001 + n / 50) * factor, 5), f"{n % 5},5", "ab"[n > 19]] for n in range(40)]
    table = save("t", as_workbook([["x", "z", "y"], *rows], style=style))
    assert run("fit", table, "--target", "y", *options, "-o", "m").status == 0
    sign = "%" * (factor < 1)
    assert run("predict", "m", stdin=f"x,z\n1.1{sign},2\n1.7{sign},2\n".encode()).column() == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("a fish sea\nb fish sea\nc seed land\n", "fish"),
        ("5.1,3.5,iris\n4.9,3,iris\n7,3.2,rose\n", "iris"),
        ("?,3,iris\n4.9,3,iris\nNA,3.2,rose\n", "iris"),
        ("7,2,205\n4,3,216\n1,4,227\n", "205"),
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
        ("town,400.5,401.5,402.5\na,1,2,3\nb,2,3,4\n", "402.5", False),
        ("size,male,spam\n" + "s,male,spam\nm,female,ham\n" * 5, "spam", True),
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


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ('"x"\t"y"\n"51"\t1.5\t"a"\n"52"\t2.5\t"b"\n', ["52", "2.5", "b"]),
        ('"x" "y"\n"Fiat" 1.5 "a"\n"240Z" 2.5 "b"\n', ["240Z", "2.5", "b"]),
        ('"x","y"\n"1",5,"a"\n', ["1", "5", "a"]),
        ('"y"\n"a" "fish"\n"b" "seed"\n', ["b", "seed"]),
        ('"x" "y"\n"1" "a 12\\" pipe" "p"\n', ["1", 'a 12" pipe', "p"]),
        ("x,y\n1,1.5,a\n2,2.5,b\n", ["2", "2.5", "b"]),
        ("x\ty\n7\t5\ta\n3\t6\tb\n", ["3", "6", "b"]),
        ("id,x,y\n1,2,a, \n2,3,b, \n", ["2", "3", "b"]),
    ],
)
def test_row_names_are_told_from_other_extra_cells(content, last):
    found = read(content, "y")
    assert (found[0][-1], found[-1]) == ("y", last)


def test_a_workbooks_text_may_have_thousands_points(run):
    run("fit", save("t", "x,y\n1,a\n2000,b\n"), "--target", "y", "-o", "m")
    table = save("t", as_workbook([["x"], ["1.297"], [5]]))
    run("predict", "m", table).assert_refused("1.297 or 1297")
    assert run("predict", "m", table, "--decimal", "comma").column() == ["b", "a"]


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n3,5,a\n7,25,b\n",
        "x,y\n" + "".join(f"{n},5,a\n" for n in range(1, 30)),
        "id,x,y\n1,2,5,a\n2,3,5,b\n",
        "id,x,y\n1,p,a,\n2,q,b,check\n3,r,a,\n",
    ],
)
def test_unquoted_commas_are_not_row_names(content):
    with pytest.raises(BadInput, match="needs quotes"):
        read(content, "y")


@pytest.mark.parametrize(
    "form",
    ["0{}0D", "{}70D", "0{}0d", "0{}E2", "{}2345678901234567890", "{}70-D", "0{}0 D", "P{}M"],
)
def test_codes_are_not_numbers_with_a_unit(run, form):
    rows = [["code", "y"], *([form.format(n % 3 + 1), "abc"[n % 3]] for n in range(30))]
    assert "categories: 'code'" in run("fit", save("t", rows), "--target", "y", "-o", "m").err
    assert run("predict", "m", stdin=f"code\n0170E\n{rows[2][0]}\n".encode()).column()[1] == "b"


@pytest.mark.parametrize("form", ["{}V", "{} A", "{}kg", "{}GB", "{}KG", "{}ML", "{}A", "1{:018}"])
def test_units_are_not_codes(run, form):
    rows = [["x", "y"], *([form.format(n * 7), "ab"[n > 15]] for n in range(30))]
    assert "numbers: 'x'" in run("fit", save("t", rows), "--target", "y", "-o", "m").err


def test_long_whole_numbers_in_parquet_are_codes(run):
    frame = pd.DataFrame({"code": [10**17, 10**17 + 1] * 15, "y": ["a", "b"] * 15})
    run("fit", save("t", frame.to_parquet()), "--target", "y", "-o", "m")
    assert run("predict", "m", "t").column() == list(frame["y"])


def test_a_code_that_passed_for_a_number_gets_advice(run):
    rows = [["x", "y"], *([f"{n % 3 + 1}70F", "abc"[n % 3]] for n in range(30))]
    run("fit", save("t", rows), "--target", "y", "-o", "m")
    run("predict", "m", stdin=b"x\n170E\n").assert_refused("--category")


@pytest.mark.parametrize("command", [["fit", "-o", "m"], ["label"]])
@pytest.mark.parametrize(
    "labels",
    [
        ["<20" if n % 2 else 20 + n % 40 for n in range(100)],
        [f"{n * 1.37:.2f}{'*' * (n % 2)}" for n in range(40)],
        [f"{n * 1.37:.2f} years of age" for n in range(40)],
        ["<1,0" if n % 2 else f"{n},5" for n in range(20)],
    ],
)
def test_measurements_that_become_classes_are_pointed_out(run, command, labels):
    result = run(*command, save("t", [["x", "y"], *enumerate(labels)]), "--target", "y")
    assert re.search("warning: .* looks like a .*measurement", result.err)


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


def test_a_total_above_a_note_is_no_row_of_a_long_table(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_ROWS", 10)
    rows = [["a", "b", "c"], *[["1", "x", "2"]] * 150]
    assert read(text([*rows, ["Total", "", "300"], ["Source: ours", "", ""]])) == rows


@pytest.mark.parametrize("last", ["1,x", "1,x,2,3", "1,x,2,,3"])
def test_a_row_of_another_width_is_seen_though_its_end_is_unused(monkeypatch, last):
    monkeypatch.setattr(reader, "BLOCK_ROWS", 10)
    save("t", "\n".join(["a,b,c", *["1,x,2"] * 150, last, "1,x,2"]))
    with (
        reader.open_table(Options(table="t"), Expected(["a"])) as table,
        pytest.raises(BadInput, match="row 151"),
    ):
        list(table.blocks("", Needs(used=[0])))


LINE = st.lists(st.sampled_from(['"', ",", ",", ",", " ", "x", "1", "-", "a", "b", "Total", "# "]))


@given(st.lists(LINE.map("".join) | st.sampled_from(["1,x,2", "a,b,c", '1,"x,\n",2']), max_size=6))
def test_the_core_and_the_row_by_row_reader_agree(lines):
    def outcome(rows_a_block):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reader, "BLOCK_ROWS", rows_a_block)
            try:
                return read("\n".join(["a,b,c", *["1,x,2"] * 101, *lines]), "b")
            except BadInput:
                return None

    assert outcome(2) == outcome(1000)


@pytest.mark.parametrize("names", [["1 Mo", "10 Yr"], ["2022 Sales", "2023 Sales"]])
def test_names_that_start_with_a_number_are_a_header(run, names):
    rows = [names, *([n / 4, n / 8] for n in range(40))]
    result = run("fit", save("t", rows), "--target", names[1], "-o", "m")
    assert "it stores 40 of 40 rows" in result.err
    assert "warning" not in result.err


def test_a_wild_target_is_named_by_its_row_in_the_file(run):
    rows = [["x", "y"], *([n, 1e9 if n == 6 else n / 8] for n in range(1, 80))]
    assert "1e+09 in row 6," in run("fit", save("t", rows), "--target", "y", "-o", "m").err
