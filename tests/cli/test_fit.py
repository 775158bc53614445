"""What `fit` decides, and how it prepares the columns for the published methods."""

import datetime as dt
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import hedgerow
from tests.cli.tables import SPECIES, changed, column, plants, save, with_cell, without


@pytest.fixture
def fit(run):
    def fit(rows, *options, target="species"):
        return run(
            "fit",
            save("t.csv", rows),
            "--target",
            target,
            "--method",
            "forest",
            "-o",
            "m",
            *options,
        )

    return fit


def held_out_error(result):
    assert result.status == 0, result.err
    return float(re.search(r"Held-out error: (?:RMSE )?([\d.]+)", result.err)[1])


def test_it_says_what_it_found(fit):
    result = fit(plants(), "--id", "tag")
    assert held_out_error(result) < 15
    assert result.out == ""
    for part in (
        "Classification, 3 classes",
        "on 30 rows",
        "Columns of numbers: 'width', 'seeds'",
        "Columns of dates: 'sown'",
        "Columns of categories: 'soil'",
        "calibrated on the held-out rows",
    ):
        assert part in result.err
    assert hedgerow.load("m").n_samples_seen_ == 150


def test_the_error_comes_from_rows_that_were_not_learned(fit):
    rng = np.random.default_rng(0)
    assert held_out_error(fit(changed(plants(300), "species", lambda _: rng.choice(SPECIES)))) > 50


def test_the_seed_decides_the_file(fit):
    files = []
    for options in ([], [], ["--seed", 1]):
        fit(plants(), *options)
        files.append(Path("m").read_bytes())
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize(
    ("values", "options", "task"),
    [
        (["0", "1", "2"], [], "Classification"),
        (["1.0", "2.0", "3.0"], [], "Classification"),
        ([f"{n:03}" for n in range(60)], [], "Classification"),
        (["1", "2", "3", "4+"], [], "Classification"),
        ([str(n * 1.5) for n in range(60)], [], "Regression"),
        ([str(n * 1000) for n in range(60)], [], "Regression"),
        (["0", "1", "2"], ["--task", "regression"], "Regression"),
        ([str(n) for n in range(60)], ["--task", "classification"], "Classification"),
    ],
)
def test_the_task_follows_the_target(fit, values, options, task):
    rows = [["x", "y"], *([n / 7, values[n % len(values)]] for n in range(60))]
    assert task in fit(rows, *options, target="y").err
    assert hasattr(hedgerow.load("m"), "classes_") == (task == "Classification")


def test_regression_with_money_and_gaps(fit, run):
    sizes = np.random.default_rng(0).uniform(20, 200, 200).round(1)
    rows = [["size", "price"], *([f"{size} m²", f"${size * 1000:,.2f}"] for size in sizes)]
    result = fit(with_cell(rows, 7, "price", "n/a"), target="price")
    assert "row 7 (line 8), column 'price': 'n/a' gives no target" in result.err
    answers = run("predict", "m", stdin=b"size\n50\n150 m2\n").column()
    assert list(map(float, answers)) == pytest.approx([50_000, 150_000], rel=0.15)


@pytest.mark.parametrize("wrong", [0, 0.2])
def test_held_out_rows_decide_on_cleaning(fit, run, wrong):
    rng = np.random.default_rng(0)
    rows = changed(
        plants(900), "species", lambda s: rng.choice(SPECIES) if rng.random() < wrong else s
    )
    result = fit(rows)
    assert f"wrong labels: {'on' if wrong else 'off'}" in result.err
    assert hedgerow.load("m").clean == bool(wrong)
    # The rows held out are cleaned too, so the model answers their true labels.
    answers = run("predict", "m", "t.csv").column()
    assert np.mean(np.array(answers) == column(plants(900), "species")) > 0.93


def test_repeated_rows_get_no_advice_meant_for_python(fit):
    report = fit([plants()[0], *plants(6)[1:] * 30], "--ignore", "tag").err
    assert "held-out rows repeat learned ones" in report
    assert "warning" not in report


def test_small_tables_and_lone_classes_lose_nothing(fit, run):
    assert "not measured" in fit(plants(2)).err
    rows = [[*row[:-1], f"kind {n}" if n else "species"] for n, row in enumerate(plants(30))]
    assert fit(rows).status == 0
    assert run("predict", "m", "t.csv").column() == column(rows, "species")


def test_columns_that_would_mislead_are_left_out(fit):
    rows = [
        [*row, *(["note", "site", "spare", "Row ID"] if n == 0 else [f"seen {n}x", "A", "", n * 3])]
        for n, row in enumerate(plants())
    ]
    report = fit(rows, "--ignore", "SOWN").err
    assert "Left out, an id: 'tag', 'note', 'Row ID'" in report
    assert "constant: 'site'" in report
    assert "always missing: 'spare'" in report
    assert "sown" not in report
    assert "categories: 'seeds', 'soil', 'note'" in (
        fit(rows, "--category", "note", "--category", "seeds").err
    )


def test_a_forest_stores_no_cell_of_a_column_that_it_leaves_out(fit, run):
    X = np.random.default_rng(0).normal(size=(120, 2)).round(3)
    rows = [[f"user{n}@example.org", 7_654_000 + n, a, int(b > 0)] for n, (a, b) in enumerate(X)]
    header = ["mail", "customer_id", "x", "species"]
    report = fit([header, *rows[:80]], "--method", "forest").err
    assert "Left out, an id: 'mail', 'customer_id'" in report
    assert run("update", "m", save("more.csv", [header, *rows[80:]])).status == 0
    saved = Path("m").read_bytes()
    assert b"example.org" not in saved
    assert not any(np.array(row[1], t).tobytes() in saved for row in rows for t in ("f8", "f4"))
    example = run("explain", "m", "more.csv", "--row", 1).rows[0]
    assert float(example["x"]) in X[:, 0]
    assert not {"mail", "customer_id"} & example.keys()


@pytest.mark.parametrize(("name", "cell"), [("seeds", "1O0"), ("seeds", "5 kg"), ("sown", "soon")])
def test_a_stray_cell_is_reported_and_counts_as_missing(fit, name, cell):
    fit(with_cell(plants(), 3, name, ""))
    expected = Path("m").read_bytes()
    assert (
        f"row 3 (line 4), column '{name}': '{cell}'" in fit(with_cell(plants(), 3, name, cell)).err
    )
    assert Path("m").read_bytes() == expected


def test_text_and_vectors_count_in_a_forest(fit, run):
    kinds = np.random.default_rng(0).integers(0, 4, 200)
    rows = [
        [f"row {n} says {['lost my card', 'cannot sign in'][k % 2]}", str([k // 2, n / 999]), k]
        for n, k in enumerate(kinds.tolist())
    ]
    assert held_out_error(fit([["note", "vector", "species"], *rows])) < 5
    example = run("explain", "m", "t.csv", "--row", 1).rows[1]
    note, vector, _ = rows[int(example["id"]) - 1]
    assert example["note"] == note
    assert json.loads(example["vector"]) == pytest.approx(json.loads(vector))


def test_one_leading_zero_does_not_make_numbers_into_codes(fit):
    assert "numbers: 'width', 'seeds'" in fit(with_cell(plants(), 3, "seeds", "050")).err


def test_scaling_keeps_a_large_column_from_drowning_the_rest(fit):
    rows = without(plants(300), "soil")
    assert held_out_error(fit(rows)) < 10 < 30 < held_out_error(fit(rows, "--scale", "none"))


def test_held_out_rows_decide_on_weighing(fit, run):
    X = np.random.default_rng(0).normal(size=(400, 12)).round(3)
    rows = [[*"abcdefghijkl", "species"], *([*x, x[0] > 0] for x in X)]
    plain = held_out_error(fit(rows, "--no-weigh"))
    for options in ([], ["--weigh"]):
        result = fit(rows, *options)
        assert "Weighing of columns: on" in result.err
        assert held_out_error(result) < plain / 2
    assert {"property": "column a", "value": "number, weight 1"} in run("info", "m").rows
    for example in run("explain", "m", "t.csv", "--row", 1).rows:
        assert [float(example[name]) for name in rows[0][:-1]] == list(X[int(example["id"]) - 1])


def test_pixels_stay_bytes(fit, run):
    X, y = load_digits(return_X_y=True)
    header = [f"p{n}" for n in range(64)]
    result = fit([[*header, "species"], *np.c_[X, y][:400].astype(int).tolist()], "--trees", 5)
    assert "not scaled" in result.err
    model = hedgerow.load("m")
    assert model.get_examples(model.example_ids_[:1]).dtype == np.uint8
    odd = save("odd.csv", [header, [300.5, *X[0, 1:]]])
    assert run("predict", "m", odd).column() == ["0"]
    assert model._adapter.ids == []  # The features show them.
    gap = save("gap.csv", [[*header, "species"], [*X[500, :20], "", *X[500, 21:], "blot"]])
    assert run("update", "m", gap).status == 0
    query, example = run("explain", "m", gap, "--row", 1, "--top", 1).rows
    assert example["p20"] == ""
    assert all(float(example[name]) == float(query[name]) for name in header if name != "p20")


def test_the_order_of_columns_does_not_change_a_forest(fit, run):
    answers = []
    for rows in plants(), [row[::-1] for row in plants()]:
        fit(rows)
        answers.append(run("predict", "m", save("new.csv", plants(40, 1)), "--proba").rows)
    assert answers[0] == answers[1]


def test_a_weekly_pattern_is_found(fit):
    days = [dt.date(2023, 1, 1) + dt.timedelta(n) for n in range(200)]
    rows = [["day", "species"], *([day, "shut" if day.weekday() > 4 else "open"] for day in days)]
    assert held_out_error(fit(rows)) < 5


def test_the_notes_do_not_grow_with_rows_that_are_not_stored(fit):
    sizes = []
    for count in (300, 3000):
        rows = [
            ["x", "town", "species"],
            *([n % 2 * 1e3, f"t{n // 3}", n % 2] for n in range(count)),
        ]
        assert fit(rows, "--trees", 2, "--scale", "none").status == 0
        model = hedgerow.load("m")
        assert model._adapter.ids == model.example_ids_.tolist()
        sizes.append(len(pickle.dumps(model._adapter.encoder)))
    assert sizes[1] < 1.1 * sizes[0]


def test_doubtful_labels_stay_as_typed_and_are_pointed_out(fit):
    result = fit(with_cell(with_cell(plants(), 4, "species", "Aster"), 9, "species", "NA"))
    assert "row 4 (line 5), column 'species': 'Aster' differs from 'aster'" in result.err
    assert "'NA' counts as a class" in result.err
    assert {"Aster", "aster", "NA"} < set(hedgerow.load("m").classes_)


def test_a_word_that_marks_missing_numbers_marks_missing_labels_too(fit, run):
    rows = with_cell(with_cell(plants(), 4, "species", "NA"), 9, "seeds", "NA")
    assert "row 4 (line 5), column 'species': 'NA' gives no target" in fit(rows).err
    assert hedgerow.load("m").classes_.tolist() == SPECIES
    assert run("label", "t.csv", "--target", "species").column()[3] in SPECIES


def test_the_learned_method(fit, run):
    assert held_out_error(fit(plants(), "--method", "learned", "--epochs", 3, "--id", "tag")) < 30
    more = plants(5, seed=3, start=900)
    assert run("update", "m", save("more.csv", more)).status == 0
    assert set(run("predict", "m", "more.csv", "--proba").rows[0]) == {
        "tag",
        "prediction",
        *SPECIES,
    }
    example = run("explain", "m", "more.csv", "--row", 1).rows[1]
    example["width"] = f"{float(example['width']):.2f}"
    assert [example[name] for name in ("id", *more[0][1:])] in plants() + more
    assert "DifferentiableBoundaryTreeClassifier" in run("info", "m").out


def test_a_learned_tree_can_grow_as_published(fit):
    options = ["--growth", "inserted", "--unreached", "all-paths", "--epochs", 2]
    assert held_out_error(fit(plants(), "--method", "learned", *options)) < 30
    assert hedgerow.load("m").growth == "inserted"


@pytest.mark.parametrize(
    ("rows", "options", "parts"),
    [
        (without(plants(), "species"), [], ["no column 'species'", "'tag', 'width'"]),
        (plants(), ["--target", "clover"], ["no column 'clover'"]),
        ([row[3::2] for row in plants()], ["--target", "clover"], ["no column 'clover'"]),
        (plants(), ["--id", "tags"], ["Did you mean 'tag'?"]),
        (plants(), ["--id", "species"], ["both name"]),
        (plants(), ["--id", "soil"], ["is also the id of row"]),
        (with_cell(plants(), 3, "tag", ""), ["--id", "tag"], ["row 3", "id"]),
        (with_cell(plants(), 3, "seeds", "inf"), [], ["row 3", "'seeds'", "finite"]),
        (changed(plants(), "sown", lambda _: "01/02/2024"), [], ["1 February or 2 Jan", "--dates"]),
        (changed(plants(), "species", lambda _: ""), [], ["no values"]),
        ([row[-1:] for row in plants()], [], ["no column to learn from"]),
        (plants(), ["--task", "regression"], ["row 1", "--task classification"]),
        (plants(), ["--task", "regression", "--method", "learned"], ["for classes"]),
        (plants(), ["--holdout", "nan"], ["--holdout"]),
        (plants(), ["--epochs", 3], ["--method learned"]),
        (plants(), ["--seed", -1], ["--seed"]),
        (plants(), ["-o", "t.csv"], ["would overwrite"]),
        (plants(), ["-o", "."], ["folder"]),
        (plants(), ["-o", "no/m"], ["no folder"]),
    ],
)
def test_bad_input_leaves_the_old_model(fit, rows, options, parts):
    save("m", "old")
    fit(rows, *options).assert_refused(*parts)
    assert Path("m").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["m", "t.csv"]


TYPED = st.tuples(st.integers(-(10**6), 10**6), st.integers(0, 4), st.sampled_from([0, 17 * 10**8]))


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(TYPED | st.none(), min_size=2, max_size=12))
def test_examples_have_the_numbers_that_were_typed(fit, run, numbers):
    texts = ["" if n is None else f"{n[0] / 10 ** n[1] + n[2]:.{n[1]}f}" for n in numbers]
    texts = ["1.5", "2", *texts]
    fit([["x", "species"], *([x, f"c{n}"] for n, x in enumerate(texts))], "--trees", 20)
    for row in (n + 1 for n, text in enumerate(texts) if text):
        for example in run("explain", "m", "t.csv", "--row", row).rows[1:]:
            typed = texts[int(example["id"]) - 1]
            assert (example["x"] and float(example["x"])) == (typed and float(typed))
