"""`as_module`: the same answers as `predict`, in torch, exported, and under onnxruntime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from tests.nn.test_updates import noise

ANY_BATCH = ({0: torch.export.Dim("batch")},)


def assert_same_answers(function, model, X, device="cpu"):
    found = function(torch.tensor(X, device=device))
    np.testing.assert_array_equal(model.classes_[found.tolist()], model.predict(X))


@pytest.fixture(scope="module")
def deep(blobs):
    """Three deep trees, with corrections and a new class, and rows that reach all of them."""
    (X, y), units = noise(260), np.float32([1, 1, 1, 1, 1, 1e-7])
    model = Learned(epochs=0, growth="inserted", n_estimators=3, device="cpu", random_state=0)
    model.fit(X[:200] * units, y[:200]).partial_fit(X[200:] * units, y[200:] * 2)
    return model, np.concatenate([X, X + 0.5, noise(500, seed=1)[0]]) * units


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), trees=st.integers(1, 4), classes=st.integers(1, 4))
def test_ties_and_zero_distances_go_as_in_predict(seed, trees, classes):
    random = np.random.default_rng(seed)
    X, y = random.integers(7, size=(200, 2)).astype(np.float32), random.integers(classes, size=60)
    model = Learned(nn.Identity(), growth="inserted", n_estimators=trees, random_state=0)
    model.set_params(device="cpu").fit(X[:40], y[:40])
    assert_same_answers(model.as_module(), model, X)
    assert_same_answers(model.partial_fit(X[40:60], y[40:]).as_module(), model, X)


@pytest.mark.parametrize(
    ("encoder", "prepare"),
    [
        (lambda: None, lambda X: X.astype(np.float64) + 1.7e9),
        (lambda: None, lambda X: (X * 9).astype(np.int64) + 2**40),
        (lambda: nn.Sequential(nn.ReLU(inplace=True), nn.Linear(6, 4).double()), lambda X: X),
        (lambda: nn.Conv1d(2, 4, 2), lambda X: (X.reshape(-1, 2, 3) > 2).astype(np.uint8)),
        (lambda: nn.EmbeddingBag(6, 4), lambda X: X.argmax(1)[:, None].astype(np.int16)),
    ],
    ids=["timestamps", "large integers", "in place", "bytes of any shape", "tokens"],
)
def test_rows_are_read_as_by_predict(encoder, prepare, make, blobs, device):
    X = prepare(blobs[0])
    model = make(encoder(), epochs=1, device="cpu").fit(X, np.array(list("dcba"))[blobs[1]])
    module, rows = model.as_module().to(device), torch.tensor(X, device=device)
    with torch.autocast(device.type, torch.bfloat16):
        assert_same_answers(lambda _: module(rows), model, X)
    np.testing.assert_array_equal(rows.cpu(), X)


def test_the_module_is_a_copy_that_moves_whole(deep):
    model, X = deep
    assert model.as_module().to("meta")(torch.tensor(X, device="meta")).shape == (len(X),)
    assert_same_answers(model.as_module(), model, X)
    assert model.as_module()(torch.full((2, 6), torch.nan)).tolist() == [-1, -1]


def test_an_exported_program_runs_without_hedgerow(deep, tmp_path):
    model, X = deep
    program = torch.export.export(
        model.as_module(), (torch.tensor(X[:5]),), dynamic_shapes=ANY_BATCH
    )
    torch.export.save(program, tmp_path / "model.pt2")
    np.save(tmp_path / "X.npy", X)
    script = """
import sys
sys.modules["hedgerow"] = None
import numpy, torch
module = torch.export.load("model.pt2").module()
numpy.save("answers.npy", module(torch.tensor(numpy.load("X.npy"))))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_same_answers(lambda _: np.load(tmp_path / "answers.npy"), model, X)


def test_the_manual_s_onnx_call_writes_one_file_that_onnxruntime_runs(deep, tmp_path, monkeypatch):
    pytest.importorskip("onnxscript")
    runtime = pytest.importorskip("onnxruntime")
    manual = (Path(__file__).parents[2] / "docs" / "learned-trees.md").read_text(encoding="utf-8")
    (call,) = [part for part in manual.split("`") if part.startswith("torch.onnx.export(")]
    monkeypatch.chdir(tmp_path)
    model, X = deep
    names = {"module": model.as_module(), "rows": torch.tensor(X[:5]), "any_batch": ANY_BATCH}
    eval(call, {"torch": torch, **names})
    (path,) = tmp_path.iterdir()
    session = runtime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    for rows in (X, X[:1]):
        assert_same_answers(lambda x: session.run(None, {"x": x.numpy()})[0], model, rows)


def test_a_model_without_examples_is_refused(model):
    model.forget(model.example_ids_)
    with pytest.raises(ValueError, match="no examples"):
        model.as_module()
