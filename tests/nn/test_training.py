"""Training, and the answers of a freshly fitted classifier."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from torch import nn

from boundary_tree_paper import main
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from hedgerow.nn import Perceptron
from tests.nn.operations import operations_by_step


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_defaults_keep_up_with_knn_on_small_tables(load, device):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), test_size=0.4, random_state=0)
    knn = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X, y)
    model = Learned(device=device, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) >= knn.score(X_test, y_test) - 0.02
    assert len(model.estimators_[0]) <= 2 * len(model.classes_)


@pytest.mark.parametrize("objective", ["greedy", "path", "neighborhood", "all_paths", "set"])
def test_each_objective_learns_classes_of_several_parts(objective, make, device):
    X = np.random.default_rng(0).normal(size=(600, 6)) * [1, 1, 0, 0, 0, 0]
    y = X[:, 0] * X[:, 1] > 0
    model = make(objective=objective, epochs=4, device=device).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.75
    assert len(model.estimators_[0]) <= 12  # In the space of the rows, a tree takes about 50.
    # Each epoch has another tree, so the loss need not fall in every one.
    first, *later = (entry["loss"] for entry in model.history_)
    assert min(later) < first


def test_history_and_progress(make, blobs, capsys):
    model = make(epochs=3, verbose=True).fit(*blobs)
    assert "48/48" in capsys.readouterr().err
    assert [list(entry) for entry in model.history_] == [["epoch", "loss", "error", "nodes"]] * 3
    assert [entry["epoch"] for entry in model.history_] == [1, 2, 3]
    assert model.history_[-1]["error"] == pytest.approx(1 - model.score(*blobs))
    assert model.history_[-1]["nodes"] == 4


def test_explain_names_training_rows_and_is_the_greedy_descent(model, blobs):
    X, y = blobs
    why, (tree,) = model.explain(X), model.estimators_
    np.testing.assert_array_equal(why.labels[:, 0], model.predict(X))
    np.testing.assert_array_equal(why.labels, y[why.ids])
    np.testing.assert_array_equal(model.get_examples(why.ids), X[why.ids])
    np.testing.assert_array_equal(tree.points, model.transform(X[tree.ids]))
    nodes, distances = tree.query(model.transform(X))
    np.testing.assert_array_equal(why.ids[:, 0], tree.ids[nodes])
    np.testing.assert_array_equal(why.distances[:, 0], distances)
    assert model.decision_path(X[7])[[0, -1]].tolist() == [tree.ids[0], why.ids[7, 0]]
    assert model.n_samples_seen_ == 400


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_scores_are_graded_and_follow_predict_in_a_deep_tree(scale, make):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(900, 2)) * scale, random.integers(3, size=900)
    model = make(nn.Identity()).fit(X[:50], y[:50]).partial_fit(X[50:300], y[50:300])
    proba, tree = model.predict_proba(X[300:]), model.estimators_[0]
    nearest = np.linalg.norm(X[300:, None] - tree.points, axis=2).argmin(1)
    assert (tree.labels[nearest] != model.predict(X[300:])).any()
    np.testing.assert_array_equal(proba.argmax(1), model.predict(X[300:]))
    np.testing.assert_allclose(proba.sum(1), 1)
    assert len(np.unique(proba.max(1))) > 500


def test_confidence_falls_between_classes(model):
    corners = 4 * np.eye(6)
    sure, unsure = model.predict_proba([corners[0], (corners[0] + corners[1]) / 2]).max(1)
    assert 1 > sure > 0.9 > unsure


def test_the_batch_size_does_not_change_answers(model, blobs):
    X = np.tile(blobs[0], (3, 1))
    by_row = np.concatenate([model.predict_proba(row[None]) for row in X[:21]])
    for size in (19, 20, 21, 1024):
        np.testing.assert_allclose(model.predict_proba(X[:size])[:19], by_row[:19], rtol=1e-5)


def test_a_forest_in_the_learned_space(make, blobs):
    X, y = blobs
    model = make(n_estimators=5).fit(X, y)
    assert len({tuple(tree.ids) for tree in model.estimators_}) == 5
    assert all(set(tree.labels) == {0, 1, 2, 3} for tree in model.estimators_)
    why = model.explain(X)
    votes = (why.weights[:, :, None] * (why.labels[:, :, None] == model.classes_)).sum(1)
    np.testing.assert_allclose(model.predict_proba(X), votes)
    np.testing.assert_array_equal(model.get_examples(why.ids), X[why.ids])
    assert model.score(X, y) > 0.98


def test_a_seed_fixes_the_model_and_leaves_the_callers_generator(blobs, device):
    def generators():
        return [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]

    X, y = np.tile(blobs[0][:60], 8), blobs[1][:60]  # wide enough for dropout
    before = generators()
    a, b, c = (Learned(epochs=1, random_state=seed, device=device).fit(X, y) for seed in (1, 1, 2))
    assert all(map(torch.equal, generators(), before))
    np.testing.assert_array_equal(a.transform(X), b.transform(X))
    assert not np.allclose(a.transform(X), c.transform(X))


def test_a_seed_fixes_a_deep_tree_with_torchs_deterministic_algorithms(make, device, monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Older torch asks for it.
    X = np.random.default_rng(0).normal(size=(2000, 6))
    y = (X[:, :3] > 0) @ [1, 2, 4] % 3
    torch.use_deterministic_algorithms(True)
    try:
        a, b = (make(device=device, learning_rate=0.001).fit(X, y) for _ in range(2))
    finally:
        torch.use_deterministic_algorithms(False)
    assert a.history_[0]["nodes"] > 3
    np.testing.assert_array_equal(a.transform(X), b.transform(X))


def test_a_class_of_one_row_is_held_among_many(make):
    X, y = np.random.default_rng(0).normal(size=(30_000, 6)), np.zeros(30_000, dtype=int)
    X[777], y[777] = 9, 1
    model = make(epochs=1, batch_size=4096).fit(X, y)
    assert model.predict(X[776:779]).tolist() == [0, 1, 0]


def test_the_given_encoder_is_copied_and_frozen_parts_stay(make, blobs):
    encoder = nn.Sequential(nn.Linear(6, 8).requires_grad_(False), nn.Dropout(), nn.Linear(8, 3))
    before = encoder[2].weight.clone()
    with torch.inference_mode():
        trained = make(encoder).fit(*blobs).encoder_.cpu()
    assert torch.equal(encoder[2].weight, before)
    assert torch.equal(trained[0].weight, encoder[0].weight)
    assert not torch.equal(trained[2].weight, before)
    assert not trained.training
    assert torch.equal(make(encoder, epochs=0).fit(*blobs).encoder_[2].weight.cpu(), before)


@pytest.mark.parametrize(
    ("layers", "prepare"),
    [
        (lambda: [nn.LazyLinear(4), nn.BatchNorm1d(4)], lambda X: X),
        (lambda: [nn.Linear(6, 4).double()], lambda X: X),
        (lambda: [nn.ReLU(inplace=True), nn.Linear(6, 4)], lambda X: X),
        (lambda: [nn.Conv1d(2, 4, 2)], lambda X: (X.reshape(-1, 2, 3) > 2).astype(np.uint8)),
        (lambda: [nn.EmbeddingBag(6, 4)], lambda X: X.argmax(1)[:, None].astype(np.int16)),
    ],
    ids=["lazy", "double", "in place", "bytes of any shape", "tokens"],
)
def test_any_module(layers, prepare, make, blobs, device):
    X, y = prepare(blobs[0]), blobs[1]
    original = X.copy()
    model = make(nn.Sequential(*layers()), device=device).fit(X, y)
    assert model.score(X, y) > 0.95
    assert model.get_examples(model.example_ids_).dtype == X.dtype
    np.testing.assert_array_equal(model.get_examples(model.example_ids_), X[model.example_ids_])
    np.testing.assert_array_equal(X, original)


def test_mixed_precision_is_for_training_only(make, blobs, device):
    seen, encoder = set(), nn.Linear(6, 4)
    encoder.register_forward_hook(lambda layer, _, out: seen.add((layer.training, out.dtype)))
    model = make(encoder, mixed_precision=True, device=device).fit(*blobs)
    with torch.autocast(device.type, torch.bfloat16):
        assert model.score(*blobs) > 0.95
    assert seen == {(True, torch.bfloat16), (False, torch.float32)}


def test_nothing_is_made_on_the_default_device(make, blobs, device):
    model = make(Perceptron(6, (8, 4), dropout=0.1), device=device)
    with torch.device("meta"):
        assert model.fit(*blobs).score(*blobs) > 0.9
    assert {p.device.type for p in model.encoder_.parameters()} == {device.type}


def test_a_step_avoids_costly_kernels(make, blobs):
    model = make(objective=["path", "all_paths"], growth="inserted", epochs=1, device="cpu")
    for names in operations_by_step(model, blobs[0], np.arange(400) % 3)[:7]:
        assert not {"_local_scalar_dense", "nonzero", "_cdist_backward", "take"} & set(names)


def test_scikit_learn_conformance():
    # A wide layer would only make the hundreds of fits slow.
    estimator = Learned(nn.LazyLinear(4), epochs=1, learning_rate=0.1, random_state=0)
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize(
    "name",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_dataframe_column_names_consistency",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_the_checks_of_names_that_scikit_learn_keeps_apart(name):
    getattr(estimator_checks, name)("Learned", Learned(nn.LazyLinear(4), epochs=0, random_state=0))


def test_the_papers_example(tmp_path, capsys):
    X, y = load_digits(return_X_y=True)
    X = np.pad(X.reshape(-1, 8, 8), ((0, 0), (10, 10), (10, 10))).reshape(-1, 784)
    np.savez(tmp_path / "digits", X_train=X[:900], y_train=y[:900], X_test=X[900:], y_test=y[900:])
    main(["--out", str(tmp_path), "--mnist", str(tmp_path / "digits.npz"), "--epochs", "3"])
    found = re.findall(r"(\d+) nodes, test error ([\d.]+)%", capsys.readouterr().out)
    before, after, digits = np.array(found, dtype=float)
    assert (after <= [7, 0.5]).all()
    assert (before > [7, 0.5]).all()
    assert digits[1] < 20
    assert len(list(tmp_path.glob("*.png"))) == 3


@pytest.mark.parametrize("name", ["own_training_loop", "convolutional_encoder"])
def test_examples(name, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / f"{name}.py")
    assert float(capsys.readouterr().out.split("test error ")[1].split("%")[0]) < 5


def test_without_torch():
    script = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'", name=name)
sys.meta_path.insert(0, NoTorch())
import hedgerow
assert hedgerow.BoundaryTree().insert([[0], [1]], [0, 1]).all()
import hedgerow.nn
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[torch]"' in result.stderr


@pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA graphs need a GPU")
def test_cuda_graphs_change_no_step(make, blobs, monkeypatch):
    # Batches of two sizes, and a new tree in each epoch.
    options = {"device": "cuda", "batch_size": 64, "epochs": 3}
    replayed = make(**options).fit(*blobs)
    monkeypatch.setattr("hedgerow.nn._training.Replayed", lambda function: function)
    plain = make(**options).fit(*blobs)
    np.testing.assert_allclose(replayed.transform(blobs[0]), plain.transform(blobs[0]), atol=1e-3)
    assert replayed.history_[-1]["loss"] == pytest.approx(plain.history_[-1]["loss"], rel=1e-4)
