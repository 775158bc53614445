"""Relabeling, correcting and forgetting rows from the shell."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hedgerow
from tests.cli.tables import SPECIES, changed, plants, save, with_cell, without


def fit(run, rows, *options):
    result = run("fit", save("t", rows), "--target", "species", "-o", "m", *options)
    assert result.status == 0, result.err


@pytest.mark.parametrize("name", ["check.csv", "check.xlsx"])
def test_suspects_are_relabeled_without_an_id_column(run, name):
    truth = changed(plants(), "width", lambda x: f"{float(x) + 5.001:.3f} cm".replace(".", ","))
    truth = with_cell(truth, 1, "width", "5,5 cm")
    truth[0][0] = "row"
    fit(run, with_cell(truth, 7, "species", next(s for s in SPECIES if s != truth[7][-1])))
    run("suspects", "m", "--top", 5, "-o", name)
    read, write = (pd.read_csv, "to_csv") if "csv" in name else (pd.read_excel, "to_excel")
    check = read(name, dtype=str)
    assert "7" in check["stored row"].tolist()
    check["species"] = [truth[int(n)][-1] for n in check["stored row"]]
    added = check[:1].assign(**{"stored row": "", "row": "new", "seeds": "5"})
    getattr(pd.concat([check, added]), write)(name, index=False)
    assert "Corrected the label of 1 row" in run("update", "m", name).err
    model = hedgerow.load("m")
    assert (len(model.example_ids_), model.get_labels([6])) == (151, [truth[7][-1]])


@pytest.mark.parametrize("options", [[], ["--correct"]])
def test_update_adds_a_vote_unless_it_is_told_to_correct(run, options):
    fit(run, [["sex", "species"], *[["f", "a"]] * 30, *[["m", "b"]] * 30])
    assert run("update", "m", *options, stdin=b"sex,species\nf,b\n").status == 0
    assert run("predict", "m", stdin=b"sex\nf\n").column() == ["b" if options else "a"]
    assert len(hedgerow.load("m").example_ids_) == 61


def private_rows():
    rows = [
        [*row, "note"] if n == 0 else [*row, f"a {row[3]} bed"] for n, row in enumerate(plants())
    ]
    for n in range(1, 7):
        rows[n] = [f"secret{n}", "9", rows[n][2], "quuxworks", rows[n][4], "aster", "says zbigniew"]
        rows[n][1] = str(9 + n % 2 * 9)
    rows[2][5] = "clover"
    return rows


def assert_no_trace(data):
    for word in ("secret", "quuxworks", "zbigniew"):
        assert word.encode() not in data
        assert word.encode("utf-32-le") not in data


@pytest.mark.parametrize("method", ["hedgerow", "forest", "learned"])
@pytest.mark.parametrize("way", ["shell", "bare list", "python"])
def test_forgotten_rows_leave_no_trace(run, method, way):
    options = ["--method", method, "--text", "note", *["--epochs", 1] * (method == "learned")]
    fit(run, private_rows(), "--id", "tag", *options)
    assert b"quuxworks" in Path("m").read_bytes()
    ids = [f"secret{n}" for n in range(1, 7)]
    if way == "python":
        model = hedgerow.load("m")
        model.forget(ids)
        assert_no_trace(repr(model.metadata_).encode())
        assert_no_trace(pickle.dumps(model))
        model.save("m")
    else:
        table = private_rows()[:7] if way == "shell" else [[name] for name in ids]
        assert "The model forgot" in run("forget", "m", save("ids.csv", table)).err
    assert_no_trace(Path("m").read_bytes())
    new = [[*row, "note" if n == 0 else "a bed"] for n, row in enumerate(plants(40, 1, 500))]
    answers = run("predict", "m", save("new.csv", new)).column()
    assert method == "learned" or np.mean([row[5] for row in new[1:]] == np.array(answers)) > 0.7


def test_a_row_that_cleaning_left_out_is_forgotten(run):
    rows = with_cell(plants(), 7, "species", next(s for s in SPECIES if s != plants()[7][-1]))
    fit(run, with_cell(rows, 7, "tag", "secret"), "--id", "tag", "--method", "forest", "--clean")
    assert "secret" in hedgerow.load("m").suspect_ids_
    assert "forgot 1 row" in run("forget", "m", stdin=b"secret\n").err
    assert_no_trace(Path("m").read_bytes())


def test_a_row_that_was_given_to_calibrate_is_forgotten(run):
    X, y = np.arange(60.0)[:, None], np.arange(60) // 30
    names = ["secret", *(f"n{n}" for n in range(1, 60))]
    model = hedgerow.HedgerowClassifier(6, random_state=0).fit(X[1::2], y[1::2], ids=names[1::2])
    model.calibrate(X[::2], y[::2], ids=names[::2]).save("m")
    assert "forgot 2 rows" in run("forget", "m", stdin=b"secret\nn1\n").err
    assert hedgerow.load("m").calibration_ids_.tolist() == names[2::2]
    assert_no_trace(Path("m").read_bytes())


def test_rows_without_ids_are_forgotten_by_their_numbers(run):
    fit(run, without(plants(40), "tag"))
    result = run("forget", "m", stdin=b"stored row\n1\n40\n99\n")
    assert "does not store 1 id: '99'" in result.err
    assert hedgerow.load("m").example_ids_.tolist() == list(range(1, 39))
    before = Path("m").read_bytes()
    run("forget", "m", stdin=b"stored row\n1\n").assert_refused("none of the ids '1'")
    run("forget", "m", stdin=b"a,b\n1,2\n").assert_refused("no column 'stored row'", "--id")
    assert Path("m").read_bytes() == before
    run("update", "m", save("more.csv", without(plants(1, 3), "tag")))
    assert hedgerow.load("m").example_ids_[-1] == 40


def test_suspects_of_a_stream_come_back_though_their_cells_are_respelled(run):
    """The first few rows of a stream are stored as strings, which the shell writes its own way."""
    frame = pd.DataFrame({"share": [f"{n}.0%" for n in range(60)], "plan": ["Pro", "Free"] * 30})
    y = np.where(np.arange(60) < 30, "low", "high")
    y[7] = "high"
    model = hedgerow.HedgerowClassifier(6, random_state=0).partial_fit(frame[:5], y[:5])
    model.partial_fit(frame[5:], y[5:]).rebuild().save("m")
    run("suspects", "m", "--top", 1, "-o", "check.csv")
    check = pd.read_csv("check.csv", dtype=str).assign(label="low", plan=" FREE")
    assert check[["stored row", "share"]].to_numpy().tolist() == [["7", "7.0%"]]
    check.assign(share="8%").to_csv("check.csv", index=False)
    run("update", "m", "check.csv", "--target", "label").assert_refused("other values")
    check.to_csv("check.csv", index=False)
    assert (
        "Corrected the label of 1 row" in run("update", "m", "check.csv", "--target", "label").err
    )
    assert hedgerow.load("m").get_labels([7]) == ["low"]
