"""Every estimator through each way of copying, and no way to a broken native object."""

import copy
import copyreg
import enum
import inspect
import pickle
import subprocess
import sys
from enum import Enum
from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hedgerow
from hedgerow import _core
from tests.storage import samples
from tests.storage.samples import NAMES, SAMPLES, answers


def by_skops(model, path):
    data = skops.io.dumps(model)
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


def by_joblib(model, path, **options):
    joblib.dump(model, path)
    return joblib.load(path, **options)


WAYS = {
    "skops": by_skops,
    "joblib": by_joblib,
    "joblib, mapped": partial(by_joblib, mmap_mode="r"),
    "deepcopy": lambda model, _: copy.deepcopy(model),
    **{
        f"pickle {p}": lambda model, _, p=p: pickle.loads(pickle.dumps(model, p)) for p in (0, 1, 5)
    },
}
each_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


@cache
def fitted_and_taught(name):
    return SAMPLES[name](), answers(samples.teach(SAMPLES[name]()))


@each_way
@pytest.mark.parametrize("name", NAMES)
def test_a_copy_answers_and_learns_as_the_model_does(name, way, path):
    model, taught = fitted_and_taught(name)
    before, twin = answers(model), way(model, path)
    assert (type(twin), repr(twin), twin.metadata_) == (type(model), repr(model), model.metadata_)
    assert vars(twin).keys() == vars(model).keys()
    np.testing.assert_equal(answers(twin), before)
    np.testing.assert_equal(answers(samples.teach(twin)), taught)
    np.testing.assert_equal(answers(model), before)
    assert repr(way(clone(model), path.with_name("unfitted"))) == repr(model)


def test_skops_needs_to_trust_only_the_estimator():
    X, y = samples.rows(60, 0)
    pipeline = make_pipeline(StandardScaler(), hedgerow.HedgerowClassifier(2)).fit(X, y)
    (name,) = skops.io.get_untrusted_types(data=skops.io.dumps(pipeline))
    assert name.endswith(".HedgerowClassifier")


def chebyshev(a, b):
    return float(np.abs(a - b).max())


class Annotated(hedgerow.BoundaryForestClassifier):
    pass


@each_way
def test_what_a_file_lacks_is_kept(way, path):
    X, y = samples.rows(40, 0)
    model = Annotated(2, metric=chebyshev, random_state=np.random.default_rng(0)).fit(X, y)
    model.owner_, model.metadata_["sizes"] = "me", np.arange(3)
    twin = way(model.set_params(metric="cosine"), path)
    assert (type(twin), twin.owner_, twin.metric) == (Annotated, "me", "cosine")
    assert twin.metadata_["sizes"].tolist() == [0, 1, 2]
    assert twin.random_state.random() == model.random_state.random()
    np.testing.assert_array_equal(twin.explain(X + 1).distances, model.explain(X + 1).distances)


@each_way
def test_cells_and_labels_of_other_types_are_kept(way, path):
    X = pd.DataFrame(
        {
            "when": pd.date_range("2020-03-28", periods=40, freq="h", tz="Europe/Rome"),
            "flag": pd.array([True, False, None, True] * 10),
            "mixed": [1, "a", None, 2.5] * 10,
        }
    )
    model = hedgerow.HedgerowClassifier(2, random_state=0).fit(X, np.arange(40) % 4 == 0)
    twin, ids = way(model, path), model.example_ids_
    pd.testing.assert_frame_equal(twin.get_examples(ids), model.get_examples(ids))
    np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


@each_way
def test_a_table_encoder_on_its_own(way, path):
    X = samples.orders(samples.rows(60, 0)[0]).assign(flag=[True, False, None] * 20, extra=1)
    encoder = hedgerow.TableEncoder(text=["note"], ignore=["extra"]).fit(X)
    twin = way(encoder, path)
    assert dict(twin.columns_) == dict(encoder.columns_)
    np.testing.assert_array_equal(twin.transform(X.drop(columns="extra")), encoder.transform(X))


Color = enum.Enum("Color", "RED")


def test_pickle_takes_a_parameter_that_a_file_cannot(path):
    X, y = samples.rows(40, 0)
    model = hedgerow.BoundaryForestClassifier(2).fit(X, y).set_params(verbose=Color.RED)
    with pytest.raises(ValueError, match="cannot hold"):
        model.save(path)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.verbose is Color.RED
    np.testing.assert_array_equal(twin.predict(X), model.predict(X))


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
@each_way
def test_river_estimators(kind, way, path):
    model, (X, y) = getattr(hedgerow.river, kind)(0, n_estimators=2), samples.rows(30, 0)
    rows = [dict(zip("abc", x, strict=True)) for x in X.tolist()]
    for row, target in zip(rows, y.tolist(), strict=True):
        model.learn_one(row, target)
    twin = way(model, path)
    for each in (model, twin):
        each.learn_one(rows[0], 2)
    assert list(map(twin.predict_one, rows)) == list(map(model.predict_one, rows))


def refuse_every_empty_native_object():
    areas = inspect.getmembers(_core, inspect.ismodule)
    classes = [cls for _, area in areas for _, cls in inspect.getmembers(area, inspect.isclass)]
    native = [cls for cls in classes if not issubclass(cls, Exception | Enum)]
    assert _core.forest.Forest in native
    for cls in native:
        for make in (cls.__new__, cls.__base__.__new__, object.__new__, copyreg.__newobj__):
            for kind in (cls, type("Subclass", (cls,), {})):
                with pytest.raises(TypeError):
                    make(kind)
    tree = hedgerow.BoundaryTree()
    dumps = [partial(pickle.dumps, protocol=protocol) for protocol in range(6)]
    for value in (tree._engine.forest, tree._engine.forest.settings, tree._engine.lock.reading):
        for way in (*dumps, copy.copy, copy.deepcopy, skops.io.dumps):
            with pytest.raises(TypeError, match="copy or save its model"):
                way(value)


@pytest.mark.unsanitized
def test_no_way_to_a_native_object_ends_the_process():
    code = "from tests.storage import test_copies as t; t.refuse_every_empty_native_object()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
