"""`label`, on a table and on a tree."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.tables import SPECIES, WAYS, changed, column, plants, save, text

TRUTH = [[row[n] for n in (0, 1, 3, 5)] for row in plants(120)]
FEW = [row if n <= 15 else [*row[:-1], ""] for n, row in enumerate(TRUTH)]
TREE = "(((A:1,X:1):1,(B:1,Y:1)inner:1):1,Z:3);"
LABELS = [["name", "label"], ["A", "red"], ["B", "blue"], ["Z", "blue"], ["X", ""]]


@pytest.fixture
def fill(run):
    return lambda rows, *options: run("label", save("t.csv", rows), "--target", "species", *options)


@pytest.fixture
def on_tree(run):
    def on_tree(*options, labels=LABELS, tree=TREE):
        return run("label", save("labels", labels), "--tree", save("tree.nwk", tree), *options)

    return on_tree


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


def test_posteriors_on_a_tree(on_tree):
    labels = [["name", "label"], ["A", "0"], ["B", "0"], ["C", "1"]]
    result = on_tree("--rate", 0.5, labels=labels, tree="(A:1,B:1,C:1,X:1);")
    assert list(result.rows[0]) == ["name", "prediction", "source", "0", "1"]
    assert result.column("source") == ["given"] * 3 + ["model-labelled"]
    assert float(result.rows[3]["0"]) == pytest.approx(0.567667641618, abs=1e-11)
    assert "log-likelihood -2.22485" in result.err


def test_nearest_and_inner_nodes(on_tree):
    rows = {row["name"]: row for row in on_tree("--method", "nearest", "--all-nodes").rows}
    assert len(rows) == 9
    assert [rows["X"][key] for key in ("prediction", "nearest", "distance")] == ["red", "A", "2"]
    assert rows["inner"]["prediction"] == "blue"


OTHER_LABELS = {
    **{way: save_as(LABELS) for way, save_as in WAYS.items()},
    "no header": LABELS[1:],
    "no header, label first": [row[::-1] for row in LABELS[1:]],
    "bare name": text(LABELS).replace("X,", "X"),
    "more columns": [["site", *row] for row in LABELS],
    "no header, title": "Colors\n" + text(LABELS[1:]),
}


@pytest.mark.parametrize("way", OTHER_LABELS)
def test_labels_as_people_save_them(on_tree, way):
    result = on_tree("--rate", 1, labels=OTHER_LABELS[way])
    given = [[row["name"], row["prediction"]] for row in result.rows if row["source"] == "given"]
    assert given == LABELS[1:4]
    assert "no node" not in result.err


def test_the_label_column_is_not_guessed_among_several(on_tree):
    labels = [["diet", "tip", "color"], ["x", "A", "red"], ["y", "B", "blue"]]
    on_tree(labels=labels).assert_refused("--target", "'diet', 'color'")
    assert on_tree("--target", "diet", "--rate", 1, labels=labels).column()[:4] == list("xxyy")


def test_several_trees(on_tree):
    other = "(((A:1,Y:1):1,(B:1,X:1):1):1,Z:3);"
    red = [float(on_tree("--rate", 1, tree=t).rows[1]["red"]) for t in (TREE, TREE + other)]
    assert red[1] == pytest.approx((red[0] + float(on_tree("--rate", 1).rows[3]["red"])) / 2)
    assert "different leaves; using the first" in on_tree(tree=TREE + "(A:1,B:1);").err


@pytest.mark.parametrize(
    ("options", "given", "parts"),
    [
        ([], {"tree": "((A:1,B:1"}, ["tree.nwk", "line 1"]),
        ([], {"tree": "(P:1,Q:1);"}, ["none of the labels"]),
        ([], {"tree": "(A:-1,B:1,Z:1);"}, ["--clamp-negative"]),
        ([], {"tree": "(A,B:1,Z:1);"}, ["--default-length"]),
        ([], {"labels": [*LABELS, ["A", "blue"]]}, ["row 5", "'A' is 'blue' here, but 'red'"]),
        ([], {"labels": "name\nA\n"}, ["one of labels"]),
        (["--rate", "-1"], {}, ["--rate"]),
        (["--rate", "fast"], {}, ["--rate"]),
        (["--rate", 1, "--method", "nearest"], {}, ["--method bayes"]),
        (["--suggest", 1], {}, ["--suggest"]),
    ],
)
def test_on_a_tree_bad_input_leaves_the_output(on_tree, options, given, parts):
    save("out.csv", "old")
    on_tree("-o", "out.csv", *options, **given).assert_refused(*parts)
    assert Path("out.csv").read_text() == "old"


def test_unusable_lengths_can_be_mended(on_tree):
    options = ["--clamp-negative", "--default-length", 5, "--method", "nearest"]
    assert on_tree(*options, tree="((A:-1,X):1,B:1,Z:1);").column("distance")[1] == "5"


@pytest.mark.parametrize("case", ["eel_feeding", "dengue_region"])
def test_published_trees(run, shared, case):
    folder = shared / "phylogenies" / case
    result = run("label", folder / "labels.csv", "--tree", folder / "tree.nwk")
    rate = json.loads((folder / "expected.json").read_text())["ml"]["q"]
    assert float(result.err.split("Rate ")[1].split(",")[0]) == pytest.approx(rate, rel=1e-4)
    with (folder / "labels.csv").open() as file:
        given = {row["name"]: row["label"] for row in csv.DictReader(file)}
    assert {r["name"]: r["prediction"] for r in result.rows if r["source"] == "given"} == given


def test_every_sample_tree_file_is_labeled_or_refused_by_name(run, shared):
    folder = shared / "tree-files"
    for name, facts in json.loads((folder / "manifest.json").read_text())["files"].items():
        tips = facts.get("first_tips", ["a", "b"])[:2]
        labels = save("labels.csv", [["name", "label"], *zip(tips, "xy", strict=False)])
        options = ["--clamp-negative", "--default-length", 1, "--rate", 1]
        result = run("label", labels, "--tree", folder / name, *options)
        if "refuse" in facts or name == "nhx_duplicate_tips.nhx":
            result.assert_refused(name)
        else:
            assert len(result.rows) == facts["tips"], name
            assert result.column("name")[:2] == tips
