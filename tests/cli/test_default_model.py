"""--method hedgerow: one model in the shell and in Python, and answers to act on."""

import re
import sys
import types
from importlib.machinery import ModuleSpec
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import hedgerow
from tests.cli.tables import SPECIES, changed, column, plants, save, with_cell, without

RAW = Path(__file__).parent / "saved" / "format-1"
NEW = plants(60, seed=1, start=500)
TOPICS = {"billing": "refund invoice charge card", "login": "password locked account reset"}


@pytest.fixture
def fit(run):
    def fit(rows, *options, target="species"):
        result = run("fit", save("t", rows), "--target", target, "-o", "m", "--trees", 12, *options)
        assert result.status == 0, result.err
        return result.err

    return fit


def tickets(count, seed):
    rng, rows = np.random.default_rng(seed), [["message", "team"]]
    for team in rng.choice(list(TOPICS), count):
        words = [*rng.choice(TOPICS[team].split(), 2), *rng.choice(["my", "the", "help", "now"], 3)]
        rows.append([" ".join(rng.permutation(words)), team])
    return rows


def numbers(result, name):
    return np.array(result.column(name), float)


@pytest.mark.parametrize("options", [["--clean"], ["--no-weigh"], ["--scale", "none"]])
def test_an_option_of_the_forest_asks_for_that_method(fit, run, options):
    fit(plants(60), "--method", "forest", *options)
    model = hedgerow.load("m")
    assert (type(model), model.n_estimators) == (hedgerow.BoundaryForestClassifier, 12)
    result = run("fit", "t", "--target", "species", "-o", "m", *options)
    result.assert_refused(f"{options[0]} is for --method forest")


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (["--method", "hedgerow", "--clean"], "for --method forest"),
        (["--method", "hedgerow", "--max-nodes", 9], "for --method forest"),
        (["--text-model", "x", "--method", "forest"], "for --method hedgerow"),
        (["--text", "soil", "--category", "soil"], "both name 'soil'"),
        (["--text", "sod"], "no column 'sod'"),
        (["--growth", "inserted"], "for --method learned"),
    ],
)
def test_options_that_do_not_go_together(run, options, part):
    table = save("t", plants(30))
    run("fit", table, "--target", "species", "-o", "m", *options).assert_refused(part)


@pytest.mark.filterwarnings("ignore:X, row")
@pytest.mark.parametrize("target", ["species", "mass"])
def test_python_gives_the_shells_answers_for_the_raw_frame(fit, run, target):
    fit((RAW / "train.csv").read_bytes(), "--id", "tag", target=target)
    model, new = hedgerow.load("m"), RAW / "new.csv"
    for frame in pd.read_csv(new), pd.read_csv(new, dtype=str).iloc[:, ::-1], pl.read_csv(new):
        if target == "mass":
            assert model.predict(frame) == pytest.approx(
                numbers(run("predict", "m", new), "prediction")
            )
        else:
            expected = numbers(run("predict", "m", new, "--proba"), "aster")
            assert model.predict_proba(frame)[:, 0] == pytest.approx(expected)
    assert len(model.predict(model.get_examples(model.example_ids_))) == 110


@pytest.mark.parametrize("options", [[], ["--ignore", "who"]])
def test_the_report_holds_out_whole_groups(fit, run, options):
    rng = np.random.default_rng(0)
    people = [(f"p{n}", *rng.normal(size=2).round(2), rng.choice(["a", "b"])) for n in range(100)]
    rows = [[who, x, z, rng.integers(9), y] for who, x, z, y in people for _ in range(6)]
    report = fit([["who", "x", "z", "day", "species"], *rows], "--group", "Who", *options)
    assert "held out in whole groups" in report
    assert float(re.search(r"Held-out error: ([\d.]+)%", report)[1]) > 25  # The labels are random.
    assert re.search(r"commonest answer gives .*\n.*log loss [\d.]+, AUC [\d.]+", report)
    assert run("update", "m", "t").status == 0
    assert hedgerow.load("m").rebuild().holdout_.method == "group"


def test_a_loss_and_directions_are_passed_on(fit, run):
    rng = np.random.default_rng(0)
    rows = [[*x.round(2), rng.poisson(np.exp(2 + x[0] - x[1]))] for x in rng.normal(size=(300, 2))]
    options = ["--loss", "poisson", "--increasing", "A", "--decreasing", "b"]
    fit([["a", "b", "y"], *rows], *options, target="y")
    assert hedgerow.load("m").loss_ == "poisson"
    sweep = save("sweep", [["a", "b"], *([x, -x] for x in np.arange(-40, 40) / 10)])
    steps = np.diff(numbers(run("predict", "m", sweep), "prediction"))
    assert steps.min() >= 0 < steps.max()
    refit = ["fit", "t", "--target", "y", "-o", "m"]
    run(*refit, "--increasing", "a", "--decreasing", "a").assert_refused("both name 'a'")
    run(*refit, "--loss", "poisson", "--task", "classification").assert_refused("is for numbers")
    run(*refit, "--increasing", "a", "--method", "forest").assert_refused("--method hedgerow")


def test_free_text_is_learned_and_shown(fit, run):
    assert "Columns of text: 'message'" in fit(tickets(80, 0), target="team")
    new = save("new.csv", tickets(20, 1))
    assert run("predict", "m", new).column() == column(tickets(20, 1), "team")
    for example in run("explain", "m", new, "--row", 1).rows[1:]:
        assert [example["message"], example["team"]] == tickets(80, 0)[int(example["id"])]


def test_text_can_be_asked_for(fit):
    rows = changed(tickets(60, 0), "message", lambda message: message.replace(" ", "_"))
    assert "Columns of text: 'message'" in fit(rows, "--text", "Message", target="team")


def test_a_text_model_is_passed_on(fit, run, monkeypatch):
    class Counting:
        def __init__(self, name, **_):
            if name != "counting":
                raise OSError("no such model")

        def encode(self, texts, **_):
            return np.array([[text.count(c) for c in "abcdefgiklnoprsuw"] for text in texts], "f4")

    module = types.ModuleType("sentence_transformers")
    module.SentenceTransformer, module.__spec__ = Counting, ModuleSpec(module.__name__, None)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    fit(tickets(60, 0), "--text-model", "counting", target="team")
    assert "text, by 'counting'" in run("info", "m").out
    result = run("fit", "t", "--target", "team", "--text-model", "other", "-o", "m")
    result.assert_refused("--text-model", "'other'")


def test_a_column_of_embeddings(fit, run):
    vectors = np.random.default_rng(0).normal(size=(80, 6)).astype("f4")
    vectors[:40] += 6  # so that no row lies nearer to the other class
    frame = pd.DataFrame({"e": [*vectors[:79], None], "species": ["a"] * 40 + ["b"] * 40})
    assert "lists of numbers: 'e'" in fit(frame.to_parquet())
    as_text = frame.assign(e=[*map(str, vectors[:79].tolist()), ""]).to_csv(index=False)
    answers = run("predict", "m", "t", "--proba").rows
    assert [row["prediction"] for row in answers[:79]] == list(frame["species"][:79])
    assert run("predict", "m", save("t.csv", as_text), "--proba").rows == answers
    assert "learned 80 rows" in run("update", "m", "t.csv").err
    run("predict", "m", stdin=b'e\n"[1, 2]"\n').assert_refused("row 1", "not a list of 6 numbers")


def test_the_top_classes_an_error_limit_and_sets(run, model):
    options = ["--top", 2, "--max-error", 0.1, "--coverage", 0.9, "--proba"]
    result, estimator = run("predict", model, save("new.csv", NEW), *options), hedgerow.load(model)
    for row in result.rows:
        ranked = sorted(SPECIES, key=lambda name, row=row: -float(row[name]))
        assert [row["class 1"], row["class 2"]] == ranked[:2]
        assert row["probability 2"] == row[ranked[1]]
    frame = pd.read_csv("new.csv")
    assert result.column("confident") == list(map(str, estimator.is_confident(frame, 0.1)))
    sets = [" | ".join(estimator.classes_[row]) for row in estimator.predict_set(frame, 0.9)]
    assert result.column("candidates") == sets


def test_intervals(fit, run):
    fit(plants(300), target="width")
    result = run("predict", "m", save("new.csv", NEW), "--interval", 0.9)
    truth = np.array(column(NEW, "width"), float)
    assert (
        0.75 < np.mean((numbers(result, "low") <= truth) & (truth <= numbers(result, "high"))) < 1
    )
    run("predict", "m", "new.csv", "--top", 2).assert_refused("--top is for classes")


def test_a_rate_that_cannot_be_promised_is_refused(run, model):
    table = save("new.csv", NEW)
    result = run("predict", model, table, "--max-error", 0.001)
    result.assert_refused("2,302 held-out rows", "fit on more rows")
    assert "calibrate" not in result.err
    run("predict", model, table, "--coverage", 90).assert_refused("--coverage", "0<x<1")


def test_a_forest_has_top_classes_but_no_rates(run, forest):
    table = save("new.csv", NEW)
    run("predict", forest, table, "--interval", 0.9).assert_refused("--interval or --coverage")
    assert set(run("predict", forest, table, "--top", 9).column("class 3")) <= set(SPECIES)
    run("predict", forest, table, "--max-error", 0.1).assert_refused("--method hedgerow")
    run("suspects", forest).assert_refused("--method hedgerow")


def test_doubtful_labels_can_be_mended_and_fed_back(fit, run):
    truth = plants()
    rows = with_cell(truth, 7, "species", next(s for s in SPECIES if s != truth[7][-1]))
    fit(rows, "--id", "tag")
    first, *others = run("suspects", "m", "--top", 3).rows
    assert ([first[name] for name in rows[0]], len(others)) == (rows[7], 2)
    mended = [list(first), list((first | {"species": truth[7][-1]}).values())]
    assert "Corrected the label of 1 row" in run("update", "m", save("t", mended)).err
    assert hedgerow.load("m").get_labels(["0007"]) == [truth[7][-1]]


def test_explain_gives_both_sides_and_their_cases(run, model):
    table = save("new.csv", with_cell(NEW, 1, "width", "0.5"))
    query, pro, contra = run("explain", model, table, "--row", 1, "--top", 2).rows
    assert (pro["side"], contra["side"]) == ("for", "against")
    assert pro["species"] == query["prediction"] != contra["species"]
    assert float(pro["cases_for"]) + float(pro["cases_against"]) == pytest.approx(
        float(pro["cases"]), abs=0.02
    )
    screen = run("explain", model, table, "--row", 1, terminal=True).out
    assert all(part in screen for part in ("stored rows voted", "against", "networks", pro["id"]))
    assert screen.index("points") < screen.index("voted")
    narrow = run("explain", model, table, "--row", 1, terminal=True, width=60).out
    assert max(map(len, re.sub(r"\x1b\[[\d;]*m", "", narrow).splitlines())) <= 60
    assert "more column" in narrow


def test_a_forest_is_explained_with_every_column(fit, run):
    fit(rows := plants(), "--id", "tag", "--method", "forest")
    screen = run("explain", "m", save("new.csv", NEW), "--row", 1, terminal=True, width=100).out
    lines = re.sub(r"\x1b\[[\d;]*m", "", screen).splitlines()
    assert {"weight", "distance", *rows[0][1:]} <= {word for x in lines for word in x.split()[:1]}


def test_explain_and_predict_give_the_columns_that_mattered(run, model):
    table = save("new.csv", NEW)
    why = hedgerow.load(model).explain(pd.read_csv(table))
    query, example = run("explain", model, table, "--row", 2, "--top", 1).rows
    parts = {name: float(query[f"contribution of {name}"]) for name in why.contributions}
    assert parts == pytest.approx(why.contributions.iloc[1].to_dict(), abs=1e-6)
    assert float(query["base"]) + sum(parts.values()) == pytest.approx(float(query["probability"]))
    assert float(query["vote_weight"]) + float(query["networks_weight"]) == pytest.approx(1)
    assert (query["corrected"], example["base"]) == ("False", "")
    rows = run("predict", model, table, "--reasons", 99).rows
    for row, (_, own) in zip(rows, why.contributions.iterrows(), strict=True):
        main = own[own > 0].sort_values(ascending=False)
        reasons = [row[f"reason {n + 1}"] for n in range(len(own))]
        assert reasons == [*main.index, *[""] * (len(own) - len(main))]
        assert float(row["contribution 1"]) == pytest.approx(main.iloc[0], abs=1e-5)


def test_reasons_for_a_number_go_by_size(fit, run, forest):
    fit(plants(), target="width")
    rows = run("predict", "m", save("new.csv", NEW), "--reasons", 2).rows
    sizes = np.array([[float(row[f"contribution {n}"]) for n in (1, 2)] for row in rows])
    assert sizes.min() < 0
    assert (np.diff(np.abs(sizes)) <= 0).all()
    assert "usual row" in run("explain", "m", "new.csv", "--row", 1, terminal=True).out
    run("predict", forest, "new.csv", "--reasons", 2).assert_refused("--reasons", "hedgerow")


@pytest.mark.parametrize("target", ["species", "width"])
def test_rows_that_equal_stored_ones_are_added(fit, run, target):
    rows = without(plants(), "tag")
    fit(rows, target=target)
    for count, label in enumerate(("7", "8"), 151):
        run("update", "m", save("again.csv", with_cell(rows[:2], 1, target, label)))
        model = hedgerow.load("m")
        assert (model.example_ids_.tolist(), len(model.correction_ids_)) == ([*range(count)], 0)


def test_equal_rows_that_disagree_stay_votes(fit, run):
    rows = [["sex", "species"], *[["f", "a"]] * 30, *[["f", "b"]] * 9, *[["m", "b"]] * 30]
    fit(rows)
    more = [rows[0], ["f", "b"], *[["m", "b"]] * 3, ["m", "a"]]
    assert "Corrected" not in run("update", "m", save("t", more)).err
    assert run("predict", "m", stdin=b"sex\nf\nm\n").column() == ["a", "b"]


def test_one_id_cannot_name_two_rows(run, model):
    table = save("t", with_cell(NEW[:3], 2, "tag", NEW[1][0]))
    run("update", model, table).assert_refused("'0500'", "other values")


def test_a_new_category_counts_after_update(fit, run):
    fit([["soil", "species"], *[["clay", "a"], ["sand", "b"]] * 100])
    run("update", "m", save("t", [["soil", "species"], *[["peat", "a"], ["silt", "b"]] * 6]))
    result = run("predict", "m", stdin=b"soil\npeat\nsilt\n")
    assert (result.column(), result.err) == (["a", "b"], "")


FRAME = pd.read_csv(RAW / "train.csv", parse_dates=["sown"], dayfirst=True)
FRAME = FRAME.drop(columns="mass").assign(
    sown=FRAME["sown"].dt.tz_localize("Europe/Oslo"), width=FRAME["width"].astype("f4")
)
PLAIN = FRAME[["noise", "plot"]]


@pytest.mark.parametrize(
    ("X", "table"),
    [
        (FRAME.drop(columns="species"), FRAME.drop(columns="species").iloc[:, ::-1]),
        (pl.from_pandas(PLAIN), PLAIN),
        (FRAME[["width", "noise"]].to_numpy(), FRAME[["width", "noise"]].astype(float)),
        (sparse.csr_array(PLAIN.to_numpy()), PLAIN),
        (
            column(tickets(110, 0), "message"),
            pd.DataFrame({"any": column(tickets(110, 0), "message")}),
        ),
    ],
)
def test_a_model_from_python_works_in_the_shell(run, X, table):
    model = hedgerow.HedgerowClassifier(6, random_state=0).fit(X, FRAME["species"])
    model.save("m")
    path = save("t.csv", table.to_csv(index=False))
    shares = numbers(run("predict", "m", path, "--proba"), "aster")
    assert shares == pytest.approx(model.predict_proba(X)[:, 0])
    assert len(run("explain", "m", path, "--row", 1, "--top", 1).rows) == 2
    assert len(run("suspects", "m", "--top", 2).rows) == 2
    again = save("again.csv", table[:1].assign(y="dock").to_csv(index=False))
    assert "stores 111 examples (+1)" in run("update", "m", again, "--target", "y").err
    assert hedgerow.load("m").get_labels([110]) == ["dock"]
