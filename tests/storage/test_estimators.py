"""Every estimator comes back from its file as it was, or not at all."""

import json
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from functools import cache
from importlib import import_module
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import hedgerow
from hedgerow.storage._saveable import HOMES
from tests.storage import samples
from tests.storage.samples import NAMES, SAMPLES, answers, supplied

SAVED = Path(__file__).with_name("saved")


@cache
def fitted(name):
    return SAMPLES[name]()


def contents(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.mark.unsanitized
def test_the_samples_cover_every_estimator():
    # An exported model neither learns nor saves, and tests/serving covers its files.
    saveable = {x for x in HOMES if hasattr(getattr(import_module(HOMES[x]), x), "save")}
    assert {type(fitted(name)).__name__ for name in SAMPLES} == saveable


@pytest.mark.parametrize("name", NAMES)
def test_loading_and_going_on_equals_never_stopping(path, name):
    model = SAMPLES[name]()
    saved = contents(model, path)
    assert "checksum" in load_file(path)
    loaded = hedgerow.load(path, **supplied(name))
    assert type(loaded) is type(model)
    assert loaded.metadata_ == model.metadata_
    assert repr(loaded) == repr(model)
    assert contents(loaded, path) == saved
    np.testing.assert_equal(answers(loaded), answers(model))

    assert contents(samples.teach(loaded), path) == contents(samples.teach(model), path) != saved
    np.testing.assert_equal(answers(loaded), answers(model))


@pytest.mark.parametrize("name", NAMES)
def test_an_unfitted_model_leaves_the_file_as_it_was(path, name):
    before = contents(fitted(name), path)
    with pytest.raises(NotFittedError):
        clone(fitted(name)).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "file",
    [
        pytest.param(file, marks=[pytest.mark.unsanitized] * ("learned" in file.stem))
        for file in sorted(SAVED.glob("*/*.safetensors"))
    ],
    ids=lambda file: f"{file.parent.name}-{file.name}",
)
def test_files_of_past_releases_still_answer_and_learn(file, path):
    model = hedgerow.load(file, **supplied(file.stem))
    got = answers(model)
    for method, expected in json.loads(file.with_name("answers.json").read_text())[
        file.stem
    ].items():
        if got[method].dtype.kind == "f":
            # Another CPU may sum float32 in another order.
            np.testing.assert_allclose(got[method], expected, rtol=1e-4, atol=1e-6)
        else:
            assert got[method].tolist() == expected
    model.save(path)  # in the current format
    np.testing.assert_equal(answers(hedgerow.load(path, **supplied(file.stem))), got)
    assert answers(samples.teach(model)).keys() == got.keys()


@pytest.mark.filterwarnings("ignore:class_weight has no effect")
@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_forests_of_past_releases_still_consult_every_tree(release):
    assert hedgerow.load(SAVED / release / "classifier.safetensors").vote_lead is None
    assert hedgerow.load(SAVED / release / "neighbors.safetensors").beam_width is None


def test_class_weight_keeps_keys_of_other_types(path):
    """Such keys are why a file must hold more kinds of value than a label can be."""
    weights = {date(2020, 2, 29): 2, pd.Timestamp(0): 3, Decimal(1): 4, UUID(int=1): 5}
    model = hedgerow.BoundaryForestClassifier(2, class_weight=weights)
    model.fit(np.eye(3), LABELS["days"]).save(path)
    assert hedgerow.load(path).class_weight == weights


@pytest.mark.unsanitized
def test_every_truncation_and_every_changed_byte_is_refused(path):
    data = contents(fitted("young_classifier"), path)
    with path.open("r+b", buffering=0) as file:
        for index, byte in enumerate(data):
            # A tab in the header's padding is still the same JSON.
            for other in {byte ^ 1, byte ^ (1 << index % 8), 255 - byte, ord("\t")} - {byte}:
                os.pwrite(file.fileno(), bytes([other]), index)
                with pytest.raises(ValueError, match="cannot load"):
                    hedgerow.load(path)
            os.pwrite(file.fileno(), bytes([byte]), index)
        assert hedgerow.load(path).n_samples_seen_ == 3
        for length in reversed(range(len(data))):
            file.truncate(length)
            with pytest.raises(ValueError, match=r"damaged|not a hedgerow model"):
                hedgerow.load(path)


LABELS = {
    "text": np.array(["a\0b", "\ud800", "$x$"]),
    "objects": np.array(["end\0", "\ud83d\ude00", "\U0001f600"], object),
    "bytes": np.array([b"a", b"\xff", b"c\0d"]),
    "booleans": np.array([True, False, True]),
    "uint64": np.array([2**64 - 1, 2**53 + 1, 0], np.uint64),
    "big integers": np.array([2**80, -(2**70), 3], object),
    "floats": np.array([1, -2, 1e20], np.float32),
    "days": np.array(["2020-02-29", "1066-10-14", "2100-01-01"], "M8[D]"),
    "spans": np.array([1, 2, 3], "m8[ns]"),
    "categories": pd.Categorical(["low", "mid", "high"]),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_come_back_as_given(path, labels):
    hedgerow.BoundaryForestClassifier(2).fit(np.eye(3), labels).save(path)
    predicted = hedgerow.load(path).predict(np.eye(3))
    assert predicted.dtype == np.asarray(labels).dtype
    assert predicted.tolist() == np.asarray(labels).tolist()


def test_ids_and_column_names_come_back_as_given(path):
    texts = ["end\0", "\ud83d\ude00", "\U0001f600"]
    X = pd.DataFrame(np.eye(3), columns=pd.Index(texts, dtype=object))
    hedgerow.BoundaryForestNeighbors(2, shuffle=False).fit(X, ids=texts).save(path)
    model = hedgerow.load(path)
    assert model.feature_names_in_.tolist() == texts
    assert model.example_ids_.tolist() == texts


def test_only_a_classifier_may_have_classes():
    state = fitted("regressor")._get_state()
    state["forest"]["classes"] = []
    with pytest.raises(ValueError, match="only a classifier has classes"):
        hedgerow.BoundaryForestRegressor._from_state(state, {})


def test_a_metric_function_comes_from_the_caller(path):
    def widest_gap(a, b):
        return np.abs(a - b).max()

    model = hedgerow.BoundaryForestClassifier(2, metric=widest_gap).fit(*samples.rows(20, 0))
    model.save(path)
    with pytest.raises(ValueError, match=r"cannot load .*metric="):
        hedgerow.load(path)
    np.testing.assert_equal(answers(hedgerow.load(path, metric=widest_gap)), answers(model))


@pytest.mark.parametrize("name", NAMES)
def test_a_subclass_loads_as_the_class_that_the_caller_names(path, name):
    model = SAMPLES[name]()
    base = type(model)

    class Mine(base):
        def __init__(self, flavor):
            super().__init__()
            self.flavor = flavor

    expected = answers(model)
    model.__class__, model.flavor = Mine, "mint"
    model.save(path)
    with pytest.warns(UserWarning, match=f"subclass 'Mine' .* plain {base.__name__}"):
        assert type(hedgerow.load(path, **supplied(name))) is base
    mine = hedgerow.load(path, cls=Mine, **supplied(name))
    assert type(mine) is Mine
    np.testing.assert_equal(answers(mine), expected)
    with pytest.raises(ValueError, match=f"cls must be {base.__name__} or a subclass"):
        hedgerow.load(path, cls=dict)


def test_a_subclass_may_take_the_name_of_another_estimator(path):
    class BoundaryForestRegressor(hedgerow.BoundaryForestNeighbors):
        pass

    BoundaryForestRegressor(2).fit(np.eye(3)).save(path)
    model = hedgerow.load(path, cls=hedgerow.BoundaryForestNeighbors)
    assert type(model) is hedgerow.BoundaryForestNeighbors


@pytest.mark.unsanitized
def test_a_forest_loads_in_a_new_process_without_torch_or_matplotlib(path):
    fitted("neighbors").save(path)
    script = (
        "import sys, hedgerow; print(len(hedgerow.load(sys.argv[1]).example_ids_),"
        "{'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "16 set()\n"


def test_an_old_model_balances_its_classes_by_their_rows_until_it_is_rebuilt():
    """This sample has sample weights and a light correction, which format 2 did not count."""
    model = hedgerow.load(SAVED / "format-2" / "table_classifier.safetensors")
    labels, counts = np.unique(model.get_labels(model.example_ids_), return_counts=True)
    by_rows, X = dict(zip(labels, 1 / counts, strict=True)), samples.orders(samples.rows(20, 1)[0])

    def difference():
        balanced = model.set_params(class_weight="balanced").predict_proba(X)
        return np.abs(balanced - model.set_params(class_weight=by_rows).predict_proba(X)).max()

    assert difference() < 1e-6
    model.rebuild()
    assert difference() > 0.01
