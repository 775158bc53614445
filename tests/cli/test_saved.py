"""Models that the released command line saved, in the shell and in Python."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hedgerow

SAVED = Path(__file__).parent / "saved" / "format-1"
NEW = SAVED / "new.csv"
OPTIONS = {"classifier": ["--proba", "--unknown"], "regressor": [], "learned": ["--proba"]}
pytestmark = pytest.mark.filterwarnings("ignore:column")


@pytest.fixture(params=OPTIONS)
def name(request):
    if request.param == "learned":
        pytest.importorskip("torch")
    return request.param


def assert_same(path, released):
    expected = pd.read_csv(SAVED / released)
    found = pd.read_csv(path)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6)


def test_the_shell_gives_the_released_answers(run, name):
    model = SAVED / f"{name}.model"
    run("predict", model, NEW, *OPTIONS[name], "-o", "answers.csv")
    assert_same("answers.csv", f"{name}.predict.csv")
    run("explain", model, NEW, "--row", 2, "--top", 3, "-o", "why.csv")
    assert_same("why.csv", f"{name}.explain.csv")
    assert "learned 20 rows" in run("update", shutil.copy(model, "m"), NEW).err


@pytest.mark.parametrize(
    "read",
    [
        pd.read_csv,
        lambda path: pd.read_csv(path, dtype=str, keep_default_na=False).iloc[:, ::-1],
        lambda path: pd.read_csv(path, parse_dates=["sown"], dayfirst=True).convert_dtypes(),
        pl.read_csv,
    ],
)
def test_python_takes_the_raw_frame(name, read):
    model, expected = (
        hedgerow.load(SAVED / f"{name}.model"),
        pd.read_csv(SAVED / f"{name}.predict.csv"),
    )
    if name == "regressor":
        assert model.predict(read(NEW)) == pytest.approx(expected["prediction"])
    else:
        shares = model.predict_proba(read(NEW))
        assert shares == pytest.approx(expected[model.classes_].to_numpy(), abs=1e-5)


def test_python_goes_on_learning_from_a_frame(run):
    model, frame = hedgerow.load(SAVED / "classifier.model"), pd.read_csv(NEW)
    model.partial_fit(frame[:1], ["dock"], ids=["new"]).save("m")
    assert run("predict", "m", NEW).column()[0] == "dock"
    assert model.explain(frame[:1]).top(1).ids[0, 0] == "new"


@pytest.mark.parametrize("ids", [None, ["new"]])
def test_the_shell_shows_rows_that_python_taught(run, name, ids):
    model, frame = hedgerow.load(SAVED / f"{name}.model"), pd.read_csv(NEW)
    frame = frame[:1].assign(soil="peat", width=0.123456789)
    model.partial_fit(frame, [99.0 if name == "regressor" else "dock"], ids=ids)
    pickle.loads(pickle.dumps(model)).save("m")
    frame.to_csv("one.csv", index=False)
    example = run("explain", "m", "one.csv", "--row", 1).rows[1]
    assert (example["soil"], example["width"]) == ("peat", "0.123456789")


def test_python_numbers_new_rows_past_those_that_the_shell_skipped(run):
    table = b"x,y\n1,\n2,a\n3,b\n"
    run("fit", "--target", "y", "--method", "forest", "-o", "m", stdin=table)
    model = hedgerow.load("m").partial_fit([{"x": 9}], ["c"])
    assert sorted(model.example_ids_) == [1, 2, 3]


def test_merged_forests_keep_the_cells_of_both(run):
    frame = pd.read_csv(NEW)[:2].assign(soil=["peat", "chalk"])
    models = [hedgerow.load(SAVED / "classifier.model") for _ in range(2)]
    for n, model in enumerate(models):
        model.partial_fit(frame[n : n + 1], ["dock"], ids=[f"new{n}"])
    hedgerow.merge(models).save("m")
    frame.to_csv("two.csv", index=False)
    shown = [run("explain", "m", "two.csv", "--row", n).rows[1]["soil"] for n in (1, 2)]
    assert shown == ["peat", "chalk"]


def test_an_empty_cell_stays_apart_from_the_category_none(run):
    """It had a direction of its own, as had n/a. Only a frame's NaN stood for None."""
    model, row = hedgerow.load(SAVED / "classifier.model"), pd.read_csv(NEW)[:1]
    frame = pd.concat([row.assign(soil=soil) for soil in ("None", "", "n/a", np.nan)])
    distances = model.explain(frame).distances.min(axis=1)
    assert len(np.unique(model._adapter.prepared(frame[:3]), axis=0)) == 3
    assert distances[3] == distances[0] != distances[1]
    frame[:3].to_csv("t.csv", index=False)
    for n in range(3):
        examples = run("explain", SAVED / "classifier.model", "t.csv", "--row", n + 1).rows[1:]
        assert min(float(x["distance"]) for x in examples) == pytest.approx(distances[n])


def test_forgetting_changes_no_feature_of_the_examples_that_stay(name):
    model, row = hedgerow.load(SAVED / f"{name}.model"), pd.read_csv(NEW)[:1].assign(soil="")
    model.partial_fit(row, [99.0 if name == "regressor" else "dock"], ids=["new"])
    model.forget(model.example_ids_[:3])
    assert np.array_equal(model._adapter.prepared(row), model.get_examples(["new"]))


def test_prepared_rows_are_still_taken_as_they_are():
    model = hedgerow.load(SAVED / "classifier.model")
    rows = model.get_examples(model.example_ids_)
    answers = model.predict(rows)
    adapter, model._adapter = model._adapter, None
    assert np.array_equal(model.predict(rows), answers)
    model._adapter = adapter
    assert np.array_equal(model.predict(pd.DataFrame(rows)), answers)


def test_a_frame_that_does_not_fit_is_refused():
    model, frame = hedgerow.load(SAVED / "classifier.model"), pd.read_csv(NEW)
    with pytest.raises(ValueError, match=r"missing columns .*: 'soil'"):
        model.predict(frame.drop(columns="soil"))
    with pytest.raises(ValueError, match="column 'mass', row 0: '3 cm' is in 'cm'"):
        model.predict(frame.assign(mass="3 cm"))
    with pytest.raises(
        ValueError, match=r"could be 1\.234 or 1234\. Convert the column to numbers"
    ):
        model.predict(
            frame[["soil", "plot", "sown", "sunny"]].assign(mass=3, width=1, noise="1,234")
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("center", "decimals"), [(700, 15), (0.5, 2)])
def test_an_array_of_raw_numbers_is_pointed_out(run, center, decimals):
    frame = pd.DataFrame(np.random.default_rng(0).normal(center, 1, (40, 2)).round(decimals))
    frame = frame.set_axis(["b", "a"], axis=1)
    frame.assign(y=frame["a"] > center).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--method", "forest", "-o", "m")
    assert run("predict", "m", stdin=b"a,b\n9000,9000\n").err == ""
    model = hedgerow.load("m")
    model.predict(frame)
    model.predict(model.get_examples(model.example_ids_))
    for X in frame.to_numpy(), frame.to_numpy().tolist():
        with pytest.warns(UserWarning, match="pass a DataFrame"):
            model.predict(X)


def test_fitting_again_on_another_frame_ends_the_preparation(run):
    frame = pd.DataFrame({"width": [1.0, 9.0]})
    model = hedgerow.load(SAVED / "classifier.model").fit(frame, ["a", "b"])
    model.save("m")
    assert list(model.predict(frame)) == ["a", "b"]
    assert run("predict", "m", stdin=b"width\n1\n9\n").column() == ["a", "b"]
