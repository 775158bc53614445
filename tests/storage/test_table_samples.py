"""Models of tables that format 2 saved open whole, answer as they did, and go on learning."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hedgerow
from hedgerow.cli import main
from tests.storage.table_samples import FITS, as_python_has_it, plants

SAVED = Path(__file__).with_name("saved") / "format-2-tables"
NEW = pd.read_csv(SAVED / "new.csv", dtype=str, keep_default_na=False)
SHELL = [pytest.param(name, marks=[pytest.mark.unsanitized] * (name == "learned")) for name in FITS]


def assert_answers(model, X, name):
    expected = pd.read_csv(SAVED / f"{name}.predict.csv")
    if hasattr(model, "classes_"):
        assert model.predict(X).tolist() == expected["prediction"].tolist()
        assert model.predict_proba(X) == pytest.approx(expected[model.classes_].values, abs=1e-5)
    else:
        assert model.predict(X) == pytest.approx(expected["prediction"].values, rel=1e-5)


def shell(*words):
    assert main(list(map(str, words))) == 0


def test_a_classifier_from_python(path):
    model, X = hedgerow.load(SAVED / "python.model"), as_python_has_it(NEW)
    assert_answers(model, X, "python")
    model.save(path)
    model = hedgerow.load(path)
    assert_answers(model, X, "python")
    assert model.correction_ids_.tolist() == ["fix", "t3"]
    assert len(model.example_ids_) == 91

    more = plants(60, 700)
    model.partial_fit(as_python_has_it(more), more["species"], ids=more["tag"]).rebuild()
    assert model.predict(X[:1]) == ["dock"]
    assert model.predict(model.get_examples(["t3"])) == ["dock"]
    assert model.score(X[1:], NEW["species"][1:]) > 0.8
    assert model.encoder_.columns_["sown"].startswith("date")
    assert model.encoder_.columns_["width"].startswith("number")


def test_a_regressor_of_dicts_with_drift(path):
    model = hedgerow.load(SAVED / "python_numbers.model")
    rows = as_python_has_it(NEW).drop(columns="note").to_dict("records")
    assert_answers(model, rows, "python_numbers")
    model.save(path)
    model = hedgerow.load(path)
    assert_answers(model, rows, "python_numbers")
    model.partial_fit(rows[1:], np.full(19, 25.0)).rebuild()
    assert len(model.example_ids_) == 140
    assert model.predict(rows[:1]) == pytest.approx(99)


@pytest.mark.filterwarnings("ignore:X, row")
@pytest.mark.parametrize("name", SHELL)
def test_a_model_from_the_shell_in_python(name, path):
    model = hedgerow.load(SAVED / f"{name}.model")
    assert_answers(model, NEW, name)
    model.save(path)
    assert_answers(hedgerow.load(path), NEW.iloc[:, ::-1], name)


@pytest.mark.parametrize("name", SHELL)
def test_a_model_from_the_shell_in_the_shell(name, tmp_path):
    model, out = shutil.copy(SAVED / f"{name}.model", tmp_path), tmp_path / "out.csv"
    proba = [] if "numbers" in name else ["--proba"]
    shell("predict", model, SAVED / "new.csv", *proba, "-o", out)
    expected = pd.read_csv(SAVED / f"{name}.predict.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out), expected, rtol=1e-4, atol=1e-6)

    before = hedgerow.load(model)
    shell("update", model, SAVED / "new.csv")
    after = hedgerow.load(model)
    assert after.n_samples_seen_ == before.n_samples_seen_ + 20
    if name == "default":
        assert after.correction_ids_.tolist() == ["t5"]
        assert len(after.example_ids_) == 146


@pytest.mark.parametrize("name", [name for name in SHELL if "default" not in name.values[0]])
def test_a_forest_from_the_shell_shows_its_examples_as_they_were(name, tmp_path):
    out = tmp_path / "out.csv"
    shell("explain", SAVED / f"{name}.model", SAVED / "new.csv", "--row", 2, "--top", 3, "-o", out)
    expected = pd.read_csv(SAVED / f"{name}.explain.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out)[expected.columns], expected, rtol=1e-4)
