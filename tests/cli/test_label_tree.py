"""`label`, on a tree."""

import csv
import json
from pathlib import Path

import pytest

from tests.cli.tables import WAYS, save, text

TREE = "(((A:1,X:1):1,(B:1,Y:1)inner:1):1,Z:3);"
LABELS = [["name", "label"], ["A", "red"], ["B", "blue"], ["Z", "blue"], ["X", ""]]


@pytest.fixture
def on_tree(run):
    def on_tree(*options, labels=LABELS, tree=TREE):
        return run("label", save("labels", labels), "--tree", save("tree.nwk", tree), *options)

    return on_tree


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
