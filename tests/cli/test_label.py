"""`label`, on a table."""

import numpy as np
import pytest

from tests.cli.tables import SPECIES, changed, column, plants, save, text

TRUTH = [[row[n] for n in (0, 1, 3, 5)] for row in plants(120)]
FEW = [row if n <= 15 else [*row[:-1], ""] for n, row in enumerate(TRUTH)]


@pytest.fixture
def fill(run):
    return lambda rows, *options: run("label", save("t.csv", rows), "--target", "species", *options)


@pytest.mark.parametrize("method", ["bayes", "nearest"])
def test_the_empty_cells_are_filled(fill, method):
    result = fill(FEW, "--method", method)
    assert list(result.rows[0]) == [*FEW[0], "prediction", "source", "confidence"]
    for name in FEW[0][:-1]:
        assert result.column(name) == column(FEW, name)
    assert result.column("species") == result.column()
    assert result.column()[:15] == column(FEW, "species")[:15]
    assert result.column("source") == ["given"] * 15 + ["model-labelled"] * 105
    assert np.mean(np.array(result.column()) == column(TRUTH, "species")) > 0.8
    assert "Labeled 105 rows, from 15 labels" in result.err


def test_the_tables_own_columns_keep_their_names(fill):
    row = fill([["tag", "width", "source", "species"], *FEW[1:]]).rows[0]
    assert (row["source"], row["source (2)"]) == (FEW[1][2], "given")


def test_many_labels_show_which_columns_matter(fill):
    X = np.random.default_rng(0).normal(size=(400, 12)).round(3)
    truth = np.where(X[:, 0] > 0, "up", "down")
    rows = [[*x, truth[n] if n < 200 else ""] for n, x in enumerate(X)]
    result = fill([[*"abcdefghijkl", "species"], *rows])
    assert "Weighed the columns" in result.err
    assert np.mean((result.column() == truth)[200:]) > 0.9


def test_the_last_separator_may_be_left_out(fill):
    assert fill(text(FEW).replace(",\n", "\n")).rows == fill(FEW).rows


def test_probabilities_and_labels_that_look_missing(fill):
    names = dict(zip(SPECIES, ["-1", "None", "007"], strict=True))
    row = fill(changed(FEW, "species", lambda s: names.get(s, "")), "--proba").rows[-1]
    assert row["prediction"] == names[TRUTH[-1][-1]]
    assert row["confidence"] == row[row["prediction"]]
    assert sum(float(row[name]) for name in names.values()) == pytest.approx(1)


@pytest.mark.parametrize("rows", [FEW, changed(FEW, "species", lambda _: "")])
def test_suggestions_are_unlabeled_rows(fill, rows):
    result = fill(rows, "--suggest", 4, "--id", "tag")
    picked = sorted((row for row in result.rows if row["suggested"]), key=lambda r: r["suggested"])
    assert [row["suggested"] for row in picked] == ["1", "2", "3", "4"]
    assert all(row["source"] != "given" for row in picked)
    assert ", ".join(row["tag"] for row in picked) in result.err


def test_a_full_column_stays_as_it_is(fill):
    assert fill(TRUTH, "--suggest", 3).column() == column(TRUTH, "species")


def test_label_refuses(fill, run):
    fill(changed(FEW, "species", lambda _: "")).assert_refused("no labels", "--suggest")
    fill(FEW, "--target", "width").assert_refused("measurements")
    fill(FEW, "--plot", "x.png").assert_refused("--plot needs --tree")
    fill(FEW, "-o", "t.csv").assert_refused("would overwrite")
    run("label", "t.csv").assert_refused("--target", "--tree")
