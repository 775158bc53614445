"""An exported model answers as the fitted one, in Python and through the C library."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hedgerow
from hedgerow._core import model as core
from tests.models import cases
from tests.serving.cases import fitted, table, values
from tests.serving.library import CATEGORY, DATE, DURATION, NUMBER, VECTOR, Served


def assert_served(path, model, X, *, in_c=True):
    loaded = hedgerow.load(path)
    assert_array_equal(values(loaded, X), values(model, X))
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(loaded.transform(X), model.transform(X), strict=True)
    if in_c:
        assert_allclose(Served(path).predict(X), values(model, X), rtol=1e-7)


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("task", cases.TASKS)
def test_it_answers_as_the_model_does(export, task, count):
    model = fitted(task, count)
    assert_served(export(model), model, table(task, 200, seed=1)[0])


def test_it_lists_its_columns_and_classes(export):
    served = Served(export(fitted("classes")))
    assert [(x.name.decode(), x.kind, x.width, x.zone) for x in served.columns] == [
        *[(name, NUMBER, 1, b"") for name in ("a", "b", "paid")],
        *[(name, CATEGORY, 1, b"") for name in ("town", "shop")],
        ("when", DATE, 1, b""),
        ("local", DATE, 1, b"America/New_York"),
        ("wait", DURATION, 1, b""),
        ("shape", VECTOR, 3, b""),
    ]
    assert served.names == [b"ash", b"elm", b"yew"]


def test_categories_are_found_in_any_spelling(export):
    model, (X, _) = fitted("classes"), table("classes", 8, seed=1)
    X["town"] = [
        "ZÜRICH",
        "Zu\u0308rich",
        " são\xa0 paulo",
        "STRASSE",
        "\uff2fslo",
        "N/A",
        "é",
        "東京\u200b",
    ]
    plain = X.assign(town=["Zürich", "Zürich", "São Paulo", "Straße", "Oslo", None, "x", "東京"])
    served = Served(export(model))
    assert_allclose(served.predict(X.assign(shop=X["shop"] + 0.0)), values(model, plain), rtol=1e-7)


@pytest.mark.parametrize("task", cases.TASKS)
def test_it_follows_updates_and_corrections(export, task):
    model, (X, y) = fitted(task), table(task, 90, seed=2)
    X.loc[[50, 51], "town"] = "Lima"
    model.partial_fit(X[:40], y[:40]).correct(X[50:60], cases.other(task, y[50:60]))
    model.relabel(model.example_ids_[:1], cases.other(task, table(task, 300)[1][:1]))
    model.forget(model.example_ids_[100:130])
    near, elsewhere = X.assign(b=X["b"] + 1e-3), X.assign(town="Quito")
    rows = pd.concat([X, near, elsewhere, table(task, 300)[0][:5]])
    assert_served(export(model), model, rows)
    assert_allclose(values(hedgerow.load(export(model)), X[50:60]), values(model, X[50:60]))
    assert_array_equal(hedgerow.load(export(model)).predict(X[50:60]), cases.other(task, y[50:60]))


def test_it_keeps_class_weights_and_classes_that_came_or_went(export):
    model, (X, _) = fitted("classes").set_params(class_weight="balanced"), table("classes", 50, 3)
    model.partial_fit(X[:3], ["box"] * 3)
    model.forget(model.example_ids_[model.get_labels(model.example_ids_) == "elm"])
    assert_served(export(model), model, X)
    assert hedgerow.load(export(model)).classes_.tolist() == ["ash", "box", "yew"]


def test_it_keeps_the_calibrations_of_known_groups_and_later_dates(export):
    X, y = table("classes", 900)
    X = X[["a", "b", "shop"]].assign(when=pd.date_range("2020", periods=900, freq="D"))
    X = X.assign(shop=X["shop"].map("shop {}".format))
    model = cases.classifier().fit(X[:800], y[:800], groups="shop")
    assert len(model._learner.current.predictor.calibration.calibrators()) > 1
    assert_served(export(model), model, pd.concat([X[700:], X[:50].assign(shop="new")]))


def test_it_keeps_the_trust_in_the_trees_of_a_stream(export):
    X, y = cases.data("numbers", 500)
    model = cases.regressor(drift=True).fit(X[:300], y[:300]).partial_fit(X[300:], y[300:] + 30)
    assert_served(export(model), model, X)


def test_wide_rows_are_served(export):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(260, 4)) @ rng.normal(size=(4, 300))
    model = cases.classifier().fit(X[:200], X[:200, 0] > 0)
    X[200, 5] = np.nan
    assert_served(export(model), model, X[200:])


def test_only_python_takes_text_and_sparse_rows(export):
    model, (X, y) = cases.fitted("orders"), cases.orders(30, seed=1)
    model.correct(X[:3], cases.NAMES[:3])
    assert_served(export(model), model, X, in_c=False)
    with pytest.raises(ValueError, match="column 'note' is free text"):
        Served(export(model))
    X = sparse.random_array((30, 200), density=0.1, rng=0, format="csr")
    model = cases.classifier().fit(X, y)
    assert_array_equal(hedgerow.load(export(model)).predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="sparse rows"):
        Served(export(model))


@pytest.mark.threads
def test_threads_share_one_model(export):
    model, (X, _) = fitted("classes"), table("classes", 3000, seed=1)
    served = Served(export(model))
    cells = served.cells(X)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: served.answer(cells, len(X)), range(8)):
            assert_allclose(found, values(model, X), rtol=1e-7)
    assert_array_equal(served.predict(X[2500:2501]), found[2500:2501])


def test_the_file_holds_no_row_id_or_target(export, tmp_path):
    X, y = table("numbers", 300)
    names = [f"secret-{i}" for i in range(300)]
    model = cases.regressor().fit(X, y, ids=names).calibrate(*table("numbers", 50, seed=4))
    model.save(tmp_path / "saved")
    saved, served = (tmp_path / "saved").read_bytes(), export(model).read_bytes()
    for secret in (
        b"secret-7",
        b"order-0-7",
        y[7].tobytes(),
        table("numbers", 50, 4)[1][7].tobytes(),
    ):
        assert secret in saved
        assert secret not in served
    # A few cells are knots of the curves.
    assert sum(cell.tobytes() in served for cell in X["b"].to_numpy()) < 20


def test_it_says_what_it_cannot_do(export):
    loaded = hedgerow.load(export(fitted("classes")))
    for name in ("fit", "partial_fit", "correct", "explain", "get_examples", "predict_set", "save"):
        with pytest.raises(AttributeError, match=f"exported model only answers.* no {name}:"):
            getattr(loaded, name)
    assert not hasattr(hedgerow.load(export(fitted("numbers"))), "predict_proba")


def test_it_is_pickled_with_its_metadata(export):
    model, (X, _) = fitted("classes"), table("classes", 5)
    model.metadata_["owner"] = "sales"
    twin = pickle.loads(pickle.dumps(hedgerow.load(export(model))))
    assert twin.metadata_ == {"owner": "sales"}
    assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
    assert_array_equal(twin.feature_names_in_, X.columns)


def test_the_arrays_come_back_exactly():
    arrays = {
        "bytes": np.arange(256, dtype=np.uint8),
        "small": np.array([-1, 0, 127, 2**21 - 1], np.int32),
        "large": np.array([-2, 2**31 - 1], np.int32),
        "whole": np.array([3, 70000], np.float32),
        "short": np.array([-1.5, np.inf], np.float32),
        "real": np.array([0.1, np.nan]),
        "none": np.zeros(0),
    }
    for name, found in core.unpack(core.pack(arrays)).items():
        assert_array_equal(found, arrays.pop(name), strict=True)
    assert not arrays


def test_a_correction_holds_in_any_spelling_here_and_there(export):
    X = pd.DataFrame({"town": ["İzmir", "Oslo"] * 60})
    model = hedgerow.HedgerowClassifier(random_state=0).fit(X, ["a", "b"] * 60)
    model.correct([{"town": "izmir "}], ["b"])
    later = pd.DataFrame({"town": ["İzmir", "İzmir".lower(), "IZMIR"]})
    assert model.predict(later).tolist() == ["b"] * 3
    assert_allclose(Served(export(model)).predict(later), values(model, later), rtol=1e-7)


@pytest.mark.parametrize("how", ["correct", "relabel"])
def test_a_correction_for_one_id_stays_with_that_id(export, how):
    plans = ["basic", "plus", "pro"] * 100
    X = pd.DataFrame({"customer_id": [f"C{i}" for i in range(300)], "plan": plans, "year": 2024})
    y = np.where(X["plan"] == "basic", "stays", "leaves")
    model = cases.classifier().fit(X, y)
    model.correct(X[:1], ["leaves"]) if how == "correct" else model.relabel([0], "leaves")
    assert model.predict(X).tolist() == ["leaves", *y[1:]]
    assert_served(export(model), model, X, in_c=False)
    assert_allclose(Served(export(model)).predict(X[1:]), values(model, X[1:]), rtol=1e-7)
    model.correct([{"plan": "pro", "year": 2024}], ["stays"])
    assert_served(export(model), model, X[1:].drop(columns="customer_id"))
