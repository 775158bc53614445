"""The CSV helper of examples/."""

import pytest

from spreadsheets import read_table, write_table

CELLS = [["007", "São Paulo, SP"], ["NA", ""]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("columns", [None, ["tip", "place"]])
@pytest.mark.parametrize(
    "text",
    [
        'tip,place\n007,"São Paulo, SP"\nNA,\n',
        "sep=;\r\nTip;Place \r\n\r\n007; São Paulo, SP\r\n;\r\nNA\r\n",
        "Samples\n\ntip\tplace\tnote\n007\tSão Paulo, SP\tx\nNA\t\t\n",
    ],
)
def test_cells_come_as_typed(tmp_path, text, columns, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_table(tmp_path / "t.csv", columns) == CELLS


def test_the_first_column_may_have_no_name(tmp_path):
    (tmp_path / "t.csv").write_text("Title,\n,trait\na,x\nb,y\n")
    assert read_table(tmp_path / "t.csv") == [["a", "x"], ["b", "y"]]


def test_a_stray_separator_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("text,intent\nhello, you,greeting\n")
    with pytest.raises(ValueError, match=r"more cells than column names.*hello"):
        read_table(tmp_path / "t.csv", ["text", "intent"])


def test_text_stays_text(tmp_path):
    lines = [["=1+1", "'=x"], ["-a", "@b"]]
    write_table(tmp_path / "t.csv", ["a", "b"], [*lines, [-1, 0.5]])
    assert (tmp_path / "t.csv").read_text() == "a,b\n'=1+1,''=x\n'-a,'@b\n-1,0.5\n"
    assert read_table(tmp_path / "t.csv") == [*lines, ["-1", "0.5"]]


def test_no_locale_finds_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", ["a", "b"], [["x;=1", "\uff1d1"]])
    assert (tmp_path / "t.csv").read_text(encoding="utf-8") == "a,b\nx;'=1,'\uff1d1\n"
    assert read_table(tmp_path / "t.csv") == [["x;=1", "\uff1d1"]]
