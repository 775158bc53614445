"""`update`, `predict`, `explain` and `info`, on models from `fit`."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hedgerow
from hedgerow.cli._tables import reader
from tests.cli.tables import SPECIES, changed, column, plants, save, text, with_cell, without

NEW = plants(40, seed=1, start=500)


@pytest.fixture
def small_blocks(monkeypatch):
    return lambda: monkeypatch.setattr(reader, "BLOCK_ROWS", 7)


def test_predict_gives_the_id_and_the_answer(run, model):
    result = run("predict", model, save("new.csv", without(NEW, "species")))
    assert list(result.rows[0]) == ["tag", "prediction"]
    assert result.column("tag") == column(NEW, "tag")
    assert np.mean(np.array(result.column()) == column(NEW, "species")) > 0.85
    assert result.err == ""
    assert list(run("predict", model, save("new.csv", without(NEW, "tag"))).rows[0]) == [
        "prediction"
    ]


def test_probabilities_are_named_by_class(run, model):
    for row in run("predict", model, save("new.csv", NEW), "--proba").rows:
        shares = {name: float(row[name]) for name in SPECIES}
        assert sum(shares.values()) == pytest.approx(1)
        assert max(shares, key=shares.get) == row["prediction"]


def test_kept_columns_and_unknown_rows(run, model):
    table = save("new.csv", with_cell(NEW[:3], 2, "width", "99"))
    rows = run("predict", model, table, "--keep", "Width", "--unknown").rows
    assert list(rows[0]) == ["tag", "width", "prediction", "unknown"]
    assert [row["unknown"] for row in rows] == ["False", "True"]
    once = save("once.csv", run("predict", model, table, "--keep-all").out)
    again = run("predict", model, once, "--keep-all").rows[0]
    assert list(again) == [*NEW[0], "prediction (2)", "prediction"]


def test_gaps_and_new_categories_are_answered_and_reported(run, model):
    rows = with_cell(with_cell(with_cell(NEW, 2, "seeds", ""), 5, "seeds", "NA"), 3, "soil", "peat")
    result = run("predict", model, save("new.csv", [*rows, ["note", "", "", "", "", ""]]))
    assert all(result.column()[:-1])
    assert result.column()[-1] == ""
    assert "row 3 (line 4), column 'soil': 'peat' is not among the categories" in result.err
    assert "row 41 (line 42): none of the model's columns has a value" in result.err


@pytest.mark.parametrize("method", ["hedgerow", "forest"])
@pytest.mark.parametrize(("name", "place"), [("width", 1), ("soil", 3)])
def test_an_emptied_column_is_reported_unless_fit_saw_gaps_in_it(run, method, name, place):
    def emptied(rows, step):
        rows = [list(row) for row in rows]
        for row in rows[1::step]:
            row[place] = ""
        return rows

    def warnings(learned):
        options = "--target", "species", "--id", "tag", "--method", method
        assert run("fit", save("old.csv", learned), *options, "-o", "model").status == 0
        return run("predict", "model", save("new.csv", emptied(NEW, 1))).err

    assert f"column '{name}': no value in the 40 rows from here" in warnings(plants())
    assert not warnings(emptied(plants(), 3))


def test_a_category_that_a_forest_learned_by_an_update_is_not_reported(run):
    old, more = b"x,y\n" + b"a,p\nb,q\nc,r\n" * 9, save("more.csv", "x,y\nd,s\n")
    run("fit", "-", "--target", "y", "--method", "forest", "-o", "m", stdin=old)
    assert run("update", "m", more).status == 0
    known, new = (run("predict", "m", save("new.csv", f"x\n{x}\n")) for x in "De")
    assert (known.column(), known.err) == (["s"], "")
    assert "'e' is not among the categories" in new.err


def test_an_example_shows_booleans_beside_a_gap(run):
    rows = [["x", "flag", "y"], *([n / 7, ["TRUE", "FALSE", ""][n % 3], n % 2] for n in range(60))]
    run("fit", table := save("flags.csv", rows), "--target", "y", "-o", "m")
    shown = {row["flag"] for row in run("explain", "m", table, "--row", 1, "--top", 60).rows}
    assert shown == {"TRUE", "FALSE", ""}


def test_blocks_do_not_change_results(run, model, small_blocks):
    def results():
        run("update", model, table, "-o", "updated", "--no-shuffle")
        commands = [("predict", "--proba"), ("explain", "--row", 30)]
        return [run(name, "updated", table, *rest).rows for name, *rest in commands]

    table = save("new.csv", with_cell(NEW, 20, "soil", "peat"))
    whole = results()
    small_blocks()
    assert results() == whole


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", lambda path: pd.read_csv(path, dtype={"tag": str})),
        ("out.TSV", lambda path: pd.read_csv(path, dtype={"tag": str}, sep="\t")),
        ("out.csv.gz", lambda path: pd.read_csv(gzip.open(path), dtype={"tag": str})),  # noqa: SIM115
        ("out.xlsx", lambda path: pd.read_excel(path, dtype={"tag": str})),
        ("out.parquet", pd.read_parquet),
    ],
)
def test_output_files(run, model, small_blocks, name, read):
    small_blocks()
    expected = run("predict", model, save("new.csv", NEW), "--proba")
    assert run("predict", model, "new.csv", "--proba", "-o", name).out == ""
    frame = read(name)
    for key in ("tag", "prediction"):
        assert list(frame[key]) == expected.column(key)
    assert list(frame["aster"]) == pytest.approx(list(map(float, expected.column("aster"))))

    before = Path(name).read_bytes()
    late_fault = save("new.csv", with_cell(NEW, 39, "width", "inf"))
    run("predict", model, late_fault, "-o", name).assert_refused("row 39")
    assert Path(name).read_bytes() == before
    assert len(list(Path().iterdir())) == 3


def test_update_learns_new_classes_and_categories(run, forest):
    more = [
        NEW[0],
        *([f"n{n}", "0", "5", soil, "2024-05-05", soil] for n, soil in enumerate("xyz")),
    ]
    result = run("update", forest, save("more.csv", more))
    assert "learned 3 rows. Before learning them, its error on them was 100.0%" in result.err
    assert "New classes: 'x', 'y', 'z'" in result.err
    assert run("predict", forest, "more.csv").column() == ["x", "y", "z"]
    example = run("explain", forest, "more.csv", "--row", 2).rows[1]
    assert [example[name] for name in ("id", *NEW[0][1:])] == more[2]


@pytest.mark.parametrize("method", ["model", "forest"])
def test_update_corrects_a_label(run, request, method):
    model = request.getfixturevalue(method)
    row = with_cell(plants()[:2], 1, "species", "dock")
    earlier = [[*row[1][:-1], f"slip {n}"] for n in range(20)]
    assert (
        run("update", model, stdin=text([row[0], *earlier, *NEW[1:], row[1]]).encode()).status == 0
    )
    assert run("predict", model, stdin=text(row).encode()).column() == ["dock"]


def test_update_shuffles_a_table_that_is_sorted_by_class(run):
    def table(count, seed):
        points = np.random.default_rng(seed).random((count, 2)).round(4)
        cells = (points * 3).astype(int) @ [1, 3]
        return [["a", "b", "y"], *([*points[n], f"c{cells[n]}"] for n in cells.argsort())]

    run("fit", save("t.csv", table(15, 0)), "--target", "y", "--method", "forest", "-o", "m")
    errors = []
    for option in ("--shuffle", "--no-shuffle"):
        run("update", "m", save("t.csv", table(1000, 1)), option, "-o", "new")
        answers = run("predict", "new", save("t.csv", table(500, 2))).column()
        errors.append(np.mean(np.array(answers) != column(table(500, 2), "y")))
    assert errors[0] < errors[1] / 2


def test_without_ids_examples_go_by_row_number_across_files(run):
    first = with_cell(without(plants(30), "tag"), 2, "species", "")
    run("fit", save("first.csv", first), "--target", "species", "--method", "forest", "-o", "m")
    for count, name in enumerate("ab"):
        more = changed(
            without(plants(2, seed=5 + count), "tag"), "species", lambda s, n=name: s + n
        )
        assert run("update", "m", save("more.csv", more)).status == 0
        assert run("explain", "m", "more.csv", "--row", 1).column("id") == [
            "1",
            str(31 + 2 * count),
        ]
    run("update", "m", save("new.csv", NEW), "--id", "tag").assert_refused("without --id")


@pytest.mark.parametrize("cell", ["7", "now", "2024-05-05"])
def test_a_forest_learns_rows_whatever_they_have_in_columns_that_it_left_out(run, cell):
    options = "--target", "y", "--method", "forest", "-o", "m"
    run("fit", *options, stdin=b"spare,same,x,y\n,1,1,a\n,1,2,b\n")
    more = save("more.csv", f"spare,same,x,y\n{cell},{cell},9,c\n")
    assert run("update", "m", more).status == 0
    assert run("predict", "m", more).err == ""
    example = run("explain", "m", more, "--row", 1).rows[1]
    assert (example["x"], example["y"]) == ("9", "c")


def test_update_of_a_regression(run):
    run("fit", save("t.csv", plants()), "--target", "width", "--method", "forest", "-o", "m")
    more = save("more.csv", with_cell(NEW[:2], 1, "width", "12.5"))
    assert "its RMSE was" in run("update", "m", more).err
    assert run("predict", "m", more).column() == ["12.5"]
    assert run("explain", "m", more, "--row", 1).column("width") == ["", "12.5"]
    run("predict", "m", more, "--proba").assert_refused("--proba", "regression")


@pytest.mark.parametrize(
    ("rows", "parts"),
    [
        (with_cell(NEW, 39, "width", "inf"), ["row 39"]),
        (without(NEW, "species"), ["no column 'species'"]),
        (without(NEW, "tag"), ["no column 'tag'"]),
        (changed(NEW, "species", lambda _: ""), ["no values"]),
        (changed(plants(seed=2), "species", lambda _: "dock"), ["id"]),
    ],
)
def test_a_failed_update_leaves_the_model(run, model, small_blocks, rows, parts):
    small_blocks()
    before = Path(model).read_bytes()
    run("update", model, save("more.csv", rows)).assert_refused(*parts)
    assert Path(model).read_bytes() == before


@pytest.mark.parametrize("method", ["model", "forest"])
def test_explain_shows_original_values_that_give_the_answer(run, request, method):
    model = request.getfixturevalue(method)
    table = save("new.csv", NEW)
    query, *examples = run("explain", model, table, "--row", 3, "--top", 99).rows
    assert (query["role"], query["id"], query["width"]) == ("query", *NEW[3][:2])
    assert query["prediction"] == run("predict", model, table).column()[2]
    originals = {row[0]: row for row in plants()}
    votes = dict.fromkeys(SPECIES, 0)
    for example in examples:
        _, width, *rest = originals[example["id"]]
        assert float(example["width"]) == float(width)
        assert [example[name] for name in NEW[0][2:]] == rest
        votes[example["species"]] += float(example["weight"])
    assert sum(votes.values()) == pytest.approx(1)
    assert max(votes, key=votes.get) == query["prediction"]
    assert len(run("explain", model, table, "--row", 3, "--top", 1).rows) == 2


def test_explain_shows_missing_cells_and_times(run):
    rows = [["when", "size", "y"], ["2024-01-31 10:00:01", "", "a"], ["1999-12-31", "3.5", "b"]]
    run("fit", save("t.csv", rows), "--target", "y", "-o", "m")
    rows.append(["", "1e-07", "c"])
    run("update", "m", save("t.csv", [rows[0], rows[3]]))
    for n in (1, 2, 3):
        example = run("explain", "m", save("t.csv", rows), "--row", n).rows[1]
        shown = [example[name] for name in rows[0]]
        assert shown == rows[n] or (n == 3 and shown[0] == "" and abs(float(shown[1])) < 1e-6)


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (["--row", 0], "0 is not in the range x>=1"),
        (["--row", 41], "has 40 rows"),
        (["--row", 1, "--plot", "why.txt"], ".png"),
        (["--row", 1, "--plot", "no/why.png"], "no folder"),
        (["--row", 1, "-o", "plants.model"], "would overwrite"),
        (["--row", 1, "-o", "why.xls"], ".xlsx"),
    ],
)
def test_explain_refuses(run, model, options, part):
    run("explain", model, save("new.csv", NEW), *options).assert_refused(part)


def test_info(run, model):
    facts = {row["property"]: row["value"] for row in run("info", model).rows}
    assert facts["task"] == "classification"
    assert facts["target"] == "species"
    assert facts["rows seen"] == "150"
    assert facts["examples stored"] == str(len(hedgerow.load(model).example_ids_))
    assert facts["column soil"].startswith("3 categories")
    assert "on 30 rows" in facts["held-out error, at fit"]


@pytest.mark.parametrize("command", [["info"], ["predict"], ["update"], ["explain", "--row", 1]])
def test_a_model_that_cannot_be_read(run, model, command):
    content = Path(model).read_bytes()
    run(*command, "absent").assert_refused("absent", "No such file")
    run(*command, save("cut", content[:-9])).assert_refused("cut")
    run(*command, save("table.csv", NEW)).assert_refused("table.csv")


def test_an_encoder_that_gives_other_features_is_refused(run, forest):
    estimator = hedgerow.load(forest)
    estimator._adapter.encoder.categories.pop()
    estimator.save(forest)
    run("info", forest).assert_refused("encoder is not valid", "count of features")


def test_a_reused_id_gets_advice_for_the_shell(run, forest):
    result = run("update", forest, save("u", plants(40, seed=5)))
    result.assert_refused("already names a different stored row: use another id")
    assert "relabel" not in result.err
