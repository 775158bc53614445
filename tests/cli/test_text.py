"""Users' text stays text, wherever it is written."""

import csv
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

import hedgerow
from tests.cli.tables import parquet, read, save

FORMULAS = ["=1+1", "@SUM(A1)", "+ve", "-2+3"]
TEXTS = [*FORMULAS, "NA", "None", "007", "1.0", "1", "-1", "#N/A", "[red]", "[/b]", "$x$"]
TEXTS += ["$\\bad{$", ":smile:", "prediction", 'a "b", c', "a\nb", "\x1b[31mx", "_x0041_", "日本"]
ROWS = [["[i]id", "=x", "[/y]"], *([text, n * 10, text] for n, text in enumerate(TEXTS))]


@pytest.fixture
def odd_model(run):
    result = run(
        "fit", save("t.csv", ROWS), "--target", "[/y]", "--id", "[i]id", "-o", "m", "--holdout", 0
    )
    assert result.status == 0, result.err
    assert "\x1b" not in result.err
    return "m"


def test_standard_output_is_exact(run, odd_model):
    result = run("predict", odd_model, "t.csv", "--proba")
    assert result.column() == result.column("[i]id") == TEXTS
    assert set(result.rows[0]) == {"[i]id", "prediction (2)", *TEXTS}
    assert "--escape-formulas" in result.err
    assert run("predict", odd_model, "t.csv", "--escape-formulas").column()[0] == "'=1+1"


def test_parquet_input_stays_as_typed(run, odd_model):
    rows = [ROWS[0], *([text, str(n), text] for text, n, _ in ROWS[5:8])]
    assert run("predict", odd_model, save("t", parquet(rows))).column("[i]id") == TEXTS[4:7]


def test_a_workbook_has_no_formulas(run, odd_model):
    run("predict", odd_model, "t.csv", "--proba", "--keep-all", "-o", "out.xlsx")
    rows = list(openpyxl.load_workbook("out.xlsx").active.iter_rows())
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}
    assert [row[1].value for row in rows[:3]] == ["=x", 0, 10]
    for place in (0, 2, 3):
        assert [unescape(row[place].value) for row in rows[1:]] == TEXTS


def test_a_csv_file_has_no_formulas(run, odd_model):
    def written(*options):
        run("predict", odd_model, "t.csv", "--keep-all", "-o", "out.csv", *options)
        with Path("out.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))

    assert written()[0][1] == "'=x"
    assert [row[3] for row in written()[1:]] == [f"'{t}" if t in FORMULAS else t for t in TEXTS]
    assert [row[3] for row in written("--no-escape-formulas")[1:]] == TEXTS


@pytest.mark.parametrize("label", ["a;=1+1", "a\t@b", 'a;"=1', "\uff1d1+1", "\uff0bx", "a;'=1"])
def test_no_locale_finds_a_formula_in_a_csv_file(run, label):
    run("fit", save("t.csv", [["x", "y"], [1, label], [2, "b; -3"]]), "--target", "y", "-o", "m")
    label = hedgerow.load("m").classes_[0 if label[0] == "a" else 1]
    assert "apostrophe" in run("predict", "m", "t.csv", "--keep", "x", "-o", "out.csv").err
    for mark in ",;\t":
        with Path("out.csv").open(encoding="utf-8", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=mark) for cell in row]
        assert not [cell for cell in cells if cell[:1] in "=@\uff1d\uff0b"]
    assert [row[1] for row in read(Path("out.csv").read_bytes())[1:]] == [label, "b; -3"]


@pytest.mark.parametrize(
    ("name", "note", "written"),
    [
        ("out.tsv", "a,=1+1", '"a,=1+1"'),
        ("out.tsv", "a, b", "a, b"),
        ("out.csv", "a\n=1+1", '"a\n\'=1+1"'),
        ("out.csv", "a\n- b\n-3", '"a\n- b\n-3"'),
    ],
)
def test_no_formula_starts_within_a_cell(run, odd_model, name, note, written):
    run("predict", odd_model, save("u", [["=x", "note"], [1, note]]), "--keep", "note", "-o", name)
    assert Path(name).read_text().split("\n", 1)[1][:-1].startswith(written)
    assert read(Path(name).read_bytes())[1][0] == note


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_what_we_write_reads_back_as_typed(run, odd_model, name):
    run("predict", odd_model, "t.csv", "--keep-all", "-o", name)
    assert run("predict", odd_model, name).column("[i]id") == TEXTS


def test_the_terminal_gets_no_markup_and_no_control_codes(run, odd_model):
    for text in ("[red]", "[/b]", ":smile:"):
        result = run("explain", odd_model, "t.csv", "--row", TEXTS.index(text) + 1, terminal=True)
        assert f"the prediction is {text}" in result.out
        assert result.out.count(text) == 3
    for command in (["predict", odd_model, "t.csv"], ["info", odd_model]):
        result = run(*command, terminal=True)
        assert "\\x1b[31mx" in result.out
        assert "[red]" in result.out
    run("predict", odd_model, "[red]\x1b.csv").assert_refused("[red]\\x1b.csv")


def test_a_plot_has_no_math(run, odd_model):
    text = "$\\bad{$"
    result = run("explain", odd_model, "t.csv", "--row", TEXTS.index(text) + 1, "--plot", "why.svg")
    assert result.status == 0, result.err
    assert "\\bad{" in Path("why.svg").read_text(encoding="utf-8")


def test_names_survive_newick(run):
    names = ["it's", "a (b)", "[c]", "d,e;", "007", "NA", "=f", 'say "g"', "$\\h{$"]
    tree = hedgerow.RootedTree.from_parents([-1] + [0] * 9, [1] * 10, ["", *names])
    labels = save("labels.csv", [["name", "label"], *zip(names[:7], TEXTS[11:], strict=False)])
    result = run("label", labels, "--tree", save("t.nwk", tree.to_newick()), "--plot", "tree.svg")
    assert result.column("name") == names
    assert result.column()[:7] == TEXTS[11:18]
    assert "\\h{" in Path("tree.svg").read_text(encoding="utf-8")
