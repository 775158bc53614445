"""`label`, on a tree."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from hedgerow import RootedTree, read_tree, tree_bayes, tree_regression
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


BIG = "((((A:1,B:1)90:1,(C:1,X:1)75:1):1,(D:2,E:2):1):1,((F:1,G:1):2,(H:1,Y:1):2):1);"
TRAITS = [
    ["name", "diet", "wings", "mass"],
    ["A", "meat", "0", "1.5"],
    ["B", "meat", "0", "2.25"],
    ["C", "meat", "0", "NA"],
    ["D", "seed", "0", "3.5"],
    ["E", "seed", "", "4.1"],
    ["F", "leaf", "1", "9.3"],
    ["G", "leaf", "1", "8.2"],
    ["H", "seed", "1", "7.7"],
]
FRAME = pd.DataFrame(TRAITS[1:], columns=TRAITS[0]).set_index("name")


@pytest.fixture
def on_traits(on_tree):
    return lambda *options, tree=BIG: on_tree(*options, labels=TRAITS, tree=tree)


def numbers(result, column):
    return list(map(float, result.column(column)))


def test_several_targets_of_both_kinds(on_traits):
    targets = ["--target", "diet", "--target", "mass", "--target", "wings"]
    result = on_traits(*targets, "--all-nodes", "--plot", "all.png")
    for trait, column in [("diet", "meat"), ("wings", "1"), ("mass", "variance")]:
        alone = on_traits("--target", trait, "--all-nodes")
        assert result.column(trait) == alone.column()
        assert result.column(f"{trait}: {column}") == alone.column(column)
        assert f"{trait}: {alone.err}" in result.err
    assert Path("all.png").stat().st_size > 10_000


def test_measurements(on_traits):
    result = on_traits("--target", "mass", "--signal", "auto")
    tree = RootedTree.from_newick(BIG)
    expected = tree_regression(tree, FRAME["mass"], missing="NA", signal="auto")
    assert list(result.rows[0]) == ["name", "prediction", "source", "variance", "lower", "upper"]
    assert numbers(result, "prediction") == pytest.approx(expected.mean[tree.leaves])
    assert "Estimated 3 leaves by regression, from 7 measurements" in result.err
    assert "2.25" in on_traits("--target", "mass", "--category", "mass").rows[0]


def test_a_gap_among_a_few_measurements(on_tree):
    result = on_tree(
        labels=[["name", "mass"], ["A", "1.5"], ["X", "n/a"], ["B", "2.5"], ["Z", "7"]]
    )
    assert "from 3 measurements" in result.err


def test_whole_numbers_stay_classes_with_a_warning(on_tree):
    tree = "(" + ",".join(f"t{i}:1" for i in range(200)) + ");"
    labels = [["name", "length"], *([f"t{i}", str(20 + i % 78)] for i in range(199))]
    result = on_tree("--rate", 1, labels=labels, tree=tree)
    assert result.err.count("warning") == 1
    assert (
        "78 different numbers, and each is a class. For measurements use --task regr" in result.err
    )
    assert "variance" in on_tree("--task", "regression", labels=labels, tree=tree).rows[0]


def test_a_model_with_its_changes_and_history(on_traits):
    options = ["--model", "sym", "--joint", "--transitions", "changes.csv", "--all-nodes"]
    result = on_traits("--target", "diet", *options)
    expected = tree_bayes(RootedTree.from_newick(BIG), FRAME["diet"], model="SYM")
    assert result.column("joint") == expected.joint.tolist()
    assert f"AIC: SYM {expected.aic:.2f}." in result.err
    changes = pd.read_csv("changes.csv").set_index(["from", "to"])
    assert changes.loc["seed", "meat"]["changes"] == pytest.approx(expected.transitions[2, 1])
    assert changes.loc["seed", "meat"]["rate"] == pytest.approx(expected.rate_matrix[2, 1])
    assert "AIC: ER " in on_traits("--target", "diet", "--model", "auto").err


@pytest.mark.parametrize(
    "rates",
    [
        ",1,0\n0,0.3,\n1,,0.1\n",
        "from\t0\t1\n0\t-0.3\t0.3\n1\t0.1\t-0.1\n",
        "Q;0;1\n1;0,1;0\n0;0;0,3\n",
    ],
)
def test_a_table_of_rates(on_traits, rates):
    result = on_traits("--target", "wings", "--rate", save("rates.csv", rates))
    expected = tree_bayes(RootedTree.from_newick(BIG), FRAME["wings"], [[0, 0.3], [0.1, 0]])
    assert numbers(result, "1") == pytest.approx(expected.proba[expected.tree.leaves, 1])
    on_traits("--target", "diet", "--rate", "rates.csv").assert_refused("no rates for", "'leaf'")


def test_a_table_of_rates_from_r(on_tree):
    rates = save("rates.txt", '"red" "blue"\n"red" -2 2\n"blue" 2 -2\n')
    assert on_tree("--rate", rates).column("red") == on_tree("--rate", 2).column("red")


@pytest.mark.parametrize("name", ["out.nwk", "out.nex", "OUT.TRE"])
def test_a_written_tree_has_the_names_of_the_table(on_traits, name):
    assert on_traits("--target", "diet", "--target", "mass", "-o", name).status == 0
    assert read_tree(name).names.tolist() == on_traits("--target", "diet", "--all-nodes").column(
        "name"
    )
    assert "mass.variance=" in Path(name).read_text()


def test_auspice_data(on_traits):
    assert on_traits("--target", "diet", "-o", "out.json").status == 0
    assert json.loads(Path("out.json").read_text())["nodes"]["X"]["diet"] == "meat"


def test_a_sample_with_weights_and_burn_in(on_tree):
    other = "(((A:1,Y:1):1,(B:1,X:1):1):1,Z:3);"
    sample = f"(A:1,B:1,X:1,Y:1,Z:1);\n[&W 0.75] {TREE}\n[&W 0.25] {other}"
    groups = ["--common-ancestor", "A,X", "--common-ancestor", "A, B"]
    result = on_tree("--rate", 0.1, "--burn-in", 0.34, *groups, tree=sample)
    assert result.column("name") == ["node 2", "node 1"]
    assert numbers(result, "support") == [0.75, 1]
    assert "averaged over 2 trees" in result.err


@pytest.mark.parametrize("both", ["0&1", "1/0", "0 or 1", "0|1", "{01}", "(0 1)", "{0,1}"])
def test_one_of_these(on_tree, both):
    labels = [["name", "label"], ["A", "0"], ["X", both], ["B", "1"], ["Z", "2"]]
    result = on_tree("--rate", 0.1, labels=labels)
    assert list(result.rows[1])[3:] == ["0", "1", "2"]
    assert (result.rows[1]["prediction"], result.rows[1]["2"]) == ("0", "0")
    assert both in on_tree("--rate", 0.1, "--category", "label", labels=labels).rows[0]


@pytest.mark.parametrize("name", ["Trinidad & Tobago", "R&D", "A/H1N1", "(captive)"])
def test_other_punctuation_is_part_of_a_class(on_tree, name):
    assert name in on_tree("--rate", 1, labels=[*LABELS[:4], ["X", name]]).rows[0]


def test_marks_for_unknown(on_tree):
    labels = [*LABELS[:4], ["X", "?"], ["Y", "NA"]]
    warnings = on_tree("--rate", 1, labels=labels).err.splitlines()[:-1]
    assert [line.split("pass ")[1] for line in warnings] == ["--missing '?'", "--missing 'NA'"]
    result = on_tree("--rate", 1, "--missing", "?", "--missing", "NA", labels=labels)
    assert (result.out, result.err) == (on_tree("--rate", 1).out, on_tree("--rate", 1).err)


@pytest.mark.parametrize(
    "tree", ["(Acer_rubrum:1,Acer_negundo:1)", "(Acer_rubrum:1,Acer_negundo:1)Acer"]
)
def test_names_spelled_another_way_after_a_column_of_groups(on_tree, tree):
    labels = [
        ["genus", "species", "leaf"],
        ["Acer", "Acer rubrum", "a"],
        ["Acer", "Acer negundo", "b"],
    ]
    result = on_tree("--target", "leaf", labels=labels, tree=tree)
    result.assert_refused("none of the labels matches", "underscores are not spaces")


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (["--target", "mass", "--model", "ARD"], "--model is for classes"),
        (["--target", "diet", "--signal", "0.5"], "--signal is for measurements"),
        (["--target", "mass", "--signal", "2"], "from 0 to 1"),
        (["--target", "diet", "--task", "regression"], "'meat' is not a number"),
        (["--target", "diet", "--burn-in", "10"], "below 1"),
        (
            ["--target", "diet", "--rate", "1", "--model", "ARD"],
            "--rate must be 'auto' or a matrix",
        ),
        (["--target", "diet", "--common-ancestor", "A,Q"], "no node is named 'Q'"),
        (["--target", "diet", "-o", "out.nwk.gz"], "use .nex, .nwk or .json"),
        (["--target", "diet", "-o", "tree.nwk"], "would overwrite"),
        (["--target", "diet", "--transitions", "labels"], "would overwrite"),
    ],
)
def test_options_that_do_not_fit(on_traits, options, part):
    on_traits(*options).assert_refused(part)


def test_without_a_tree_the_last_target_wins_with_a_warning(run):
    result = run("label", save("traits.csv", TRAITS), "--target", "diet", "--target", "wings")
    assert "only the last --target is filled in: 'wings'" in result.err
    assert set(result.column()) == {"0", "1"}


def test_a_first_row_of_labels_is_never_lost_in_silence(on_tree):
    labels = "A fish sea\nB fish sea\nZ seed land\n"
    on_tree("--target", "fish", labels=labels).assert_refused("'A' is a name in the tree")
    assert "no header" in on_tree(labels="Q,fish\nB,fish\nZ,seed\n").err


@pytest.mark.parametrize("options", [[], ["--target", "diet"]])
def test_one_trait_from_r(on_tree, options):
    result = on_tree(*options, labels='"diet"\n"A" "fish"\n"B" "fish"\n"Z" "seed"\n')
    assert result.column("source").count("given") == 3


@pytest.mark.parametrize("first", ["Acer", "1"])
def test_names_with_an_authority_are_still_taken_for_the_names(on_tree, first):
    labels = [["group", "species", "y"], [first, "Acer rubrum L.", "a"], [first, "Acer sp L.", "b"]]
    result = on_tree("--target", "y", labels=labels, tree="(Acer_rubrum:1,Acer_sp:1)Acer;")
    result.assert_refused("none of the labels matches", "'Acer rubrum L.'")


def test_advice_names_options_and_not_python(run, on_tree):
    run("label", save("t", LABELS), "--tree", "(A,B);").assert_refused("--tree must name a file")
    rates = save("rates", "x,red,blue\nred,0,1\nblue,2,0\n")
    on_tree("--rate", rates, "--model", "SYM").assert_refused("--model SYM, the matrix in --rate")


@pytest.mark.parametrize("name", ["root", "node 0"])
def test_a_known_state_at_an_unnamed_node(on_tree, name):
    options = "--rate", 0.1, "--common-ancestor", "A,Z"
    (root,) = on_tree(*options, labels=[*LABELS, [name, "red"]]).rows
    assert (root["name"], root["source"], root["red"]) == ("node 0", "given", "1")
    twice = [*LABELS, [name, "red"], [name, "blue"]]
    on_tree(*options, labels=twice).assert_refused(name, "further up")


def test_a_root_prior(on_tree):
    tree, labels = RootedTree.from_newick(TREE), dict(LABELS[1:4])
    expected = tree_bayes(tree, labels, 0.1, root_prior={"red": 4, "blue": 1}).proba[0, 1]
    options = "--rate", 0.1, "--all-nodes", "--root-prior"
    assert float(on_tree(*options, "red=0.8, blue=0.2").rows[0]["red"]) == pytest.approx(expected)
    assert on_tree(*options, "red").rows[0]["red"] == "1"
    on_tree(*options, "red=-1").assert_refused("--root-prior", "not negative", "-1")
    on_tree(*options, "green").assert_refused("--root-prior", "'green'", "'red'")


def test_maps(on_tree):
    def maps(seed):
        on_tree("--rate", 0.3, "--maps", "maps.csv", "--n-maps", 5, "--seed", seed)
        return pd.read_csv("maps.csv")

    frame = maps(1)
    assert list(frame) == ["trait", "map", "tree", "name", "state", "start", "end"]
    assert (frame.end - frame.start).groupby(frame["map"]).sum().tolist() == pytest.approx([10] * 5)
    assert set(frame[frame.name == "A"].groupby("map").state.last()) == {"red"}
    assert frame.equals(maps(1))
    assert not frame.equals(maps(2))
    on_tree("--n-maps", 5).assert_refused("--n-maps needs --maps")
    on_tree("--maps", "-").assert_refused("standard output")
    on_tree("--maps", "a.csv", "--transitions", "a.csv").assert_refused("would overwrite")
