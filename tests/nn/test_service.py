"""A model inside a service: files, threads, forks and Ctrl-C."""

import _thread
import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

import hedgerow
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from hedgerow.nn import Perceptron
from tests.nn.test_updates import assert_inputs_agree, noise


def network(activation=nn.ReLU):
    return nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), activation(), nn.Linear(8, 3))


@pytest.mark.parametrize("kind", ["default", "perceptron", "custom", "pickle"])
def test_saving_and_going_on_equals_never_stopping(kind, model, make, blobs, tmp_path):
    path, (X, y) = tmp_path / "model", noise(80)
    if kind != "default":
        encoder = None if kind == "perceptron" else network()
        model = make(encoder, n_estimators=2, max_nodes=40).fit(*blobs, ids=map(str, range(400)))
    model.calibrate(*blobs).partial_fit(X[:30], y[:30])
    model.metadata_["source"] = "blobs"
    if kind == "pickle":
        loaded = pickle.loads(pickle.dumps(model))
    else:
        model.save(path)
        loaded = hedgerow.load(path, encoder=network() if kind == "custom" else None)
    assert repr(loaded) == repr(model)
    assert (loaded.metadata_, loaded.history_) == ({"source": "blobs"}, model.history_)
    for name, each in (("a", model), ("b", loaded)):
        each.partial_fit(X[30:], y[30:]).rebuild().save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.is_unknown(X), model.is_unknown(X))


def test_a_custom_encoder_must_be_supplied_and_match(make, blobs, tmp_path):
    path, given = tmp_path / "model", network()
    make(network()).fit(*blobs).save(path)
    with pytest.raises(ValueError, match=r"hedgerow\.load\(path, encoder="):
        hedgerow.load(path)
    with pytest.raises(ValueError, match="layers of the saved Sequential, got a Linear"):
        hedgerow.load(path, encoder=nn.Linear(6, 3))
    with pytest.raises(ValueError, match=r"must be a torch\.nn\.Module"):
        hedgerow.load(path, encoder=network)
    with pytest.warns(UserWarning, match="does not give the saved embedding"):
        hedgerow.load(path, encoder=network(nn.Sigmoid))
    before = given[0].weight.clone()
    assert hedgerow.load(path, encoder=given).score(*blobs) > 0.97
    assert torch.equal(given[0].weight, before)


def compiled(module):
    return torch.compile(module, backend="aot_eager")


def partly_compiled(module):
    module[3] = compiled(module[3])
    return module


@pytest.mark.parametrize("wrap", [compiled, partly_compiled])
def test_compiled_and_plain_encoders_read_each_others_files(wrap, make, blobs, tmp_path):
    path = tmp_path / "model"
    with torch.compiler.set_stance("force_eager"):  # Only the wrappers matter here.
        for saved, given in [(wrap(network()), network()), (network(), wrap(network()))]:
            model = make(saved, epochs=1).fit(*blobs)
            model.save(path)
            loaded = hedgerow.load(path, encoder=given)
            np.testing.assert_array_equal(loaded.transform(blobs[0]), model.transform(blobs[0]))


def test_a_file_whose_weights_have_the_compilers_names_loads(make, blobs):
    state = (model := make(network(), epochs=1).fit(*blobs))._get_state()
    weights = state["encoder"]["weights"]
    state["encoder"]["weights"] = {f"_orig_mod.{name}": value for name, value in weights.items()}
    loaded = Learned._from_state(state, {"encoder": network()})
    np.testing.assert_array_equal(loaded.transform(blobs[0]), model.transform(blobs[0]))


def test_a_compiled_perceptron_is_scaled_and_needs_no_encoder_to_load(make, blobs, tmp_path):
    X, y = blobs[0] * 1e3 + 1e4, blobs[1]
    model = make(compiled(Perceptron(6, (8, 4))), epochs=1).fit(X, y)
    model.save(tmp_path / "model")
    assert hedgerow.load(tmp_path / "model").score(X, y) > 0.95
    assert model.as_module().cpu()(torch.tensor(X)).tolist() == model.predict(X).tolist()


def test_bounds_on_tiny_columns_are_saved(make, blobs, tmp_path):
    X, y = blobs[0] * np.float32([1, 1, 1, 1, 1, 1e-7]), blobs[1]
    (model := make(epochs=0).fit(X, y)).save(tmp_path / "model")
    loaded = hedgerow.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.transform(X + 1), model.transform(X + 1))


def test_a_model_from_a_device_that_is_absent_loads_on_the_cpu(model, blobs, tmp_path):
    model.set_params(device="cuda:99").save(tmp_path / "model")
    assert hedgerow.load(tmp_path / "model").score(*blobs) > 0.97


def test_a_forgotten_row_is_absent_from_the_file(model, tmp_path):
    path, (X, _) = tmp_path / "model", noise(1)
    model.partial_fit(X, (model.predict(X) + 1) % 4, ids=["the customer"])
    traces = [X.tobytes(), model.transform(X).tobytes(), b"the customer"]
    model.save(path)
    assert all(trace in path.read_bytes() for trace in traces)
    model.forget("the customer")
    model.save(path)
    assert not any(trace in path.read_bytes() + pickle.dumps(model) for trace in traces)
    model.forget(model.example_ids_)
    model.save(path)
    assert hedgerow.load(path).partial_fit(X, [1]).predict(X) == 1


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["inputs"], np.zeros((1, 6)), "shape of inputs"),
        (["inputs"], np.zeros((4, 5)), "each column needs a center"),
        (["chosen"], np.zeros(4), "dtype of chosen"),
        (["corrections", "ids"], np.array([500, 500]), "distinct ids"),
        (["corrections", "rows"], np.full((2, 20), np.nan, "f"), "rows, which must lie"),
        (["corrections", "targets"], np.array([0, 4]), "targets, which must lie"),
        (["corrections", "inputs"], np.zeros((2, 5)), "shape of the corrections' inputs"),
        (["copies", "weights"], np.full(6, np.inf, "f"), "weights, which must lie"),
        (["copies", "radius"], -1.0, "radius, which must lie"),
        (["reach", "limit"], 2.0, "limit, which must lie"),
        (["reach", "ratios"], np.array([np.nan]), "ratios, which must lie"),
        (["reach", "outcomes"], np.zeros((1, 2), bool), "shape of outcomes"),
        (["parameters", "growth"], "wild", "growth must be"),
        (["temperature"], 0.0, "temperature, which must lie"),
        (["history"], [{"loss": "low"}], "type of history"),
        (["feature_names"], np.array(["a"]), "each column"),
        (["parameters", "epochs"], -1, "epochs must be"),
        (["encoder", "perceptron", "widths"], (10**9, 10**9), "layer 0 must have shape"),
        (["encoder", "weights", "gain"], np.full(6, np.nan), "must be finite"),
    ],
)
def test_an_unsound_state_is_refused(keys, value, message, model):
    if keys[0] == "corrections":
        model.partial_fit(9 * np.eye(2, 6), [2, 3])
    part = state = model._get_state()
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    with pytest.raises(ValueError, match=message):
        Learned._from_state(state, {})


@pytest.mark.parametrize("method", ["predict", "predict_proba", "novelty"])
def test_a_fit_that_ends_during_a_call_does_not_mix_into_its_answer(method, model, make, blobs):
    X, y = blobs
    expected, other = getattr(model, method)(X), make().fit(X, 3 - y)
    source = model._source

    def refitted_meanwhile(*arguments):
        model._install(other._fitted, None)
        return source(*arguments)

    model._source = refitted_meanwhile
    np.testing.assert_array_equal(getattr(model, method)(X), expected)


@pytest.mark.threads
def test_reading_while_learning(make, blobs):
    model, (X, _) = make().fit(*blobs), noise(60)

    def write():
        for step, x in enumerate(X):
            model.partial_fit([x], [-step])  # Each class is new, and shifts all the others.

    def read():
        while True:
            np.testing.assert_allclose(model.predict_proba(X).sum(1), 1)
            assert set(model.predict(X)) <= set(model.classes_)
            assert_inputs_agree(pickle.loads(pickle.dumps(model)))
            if writer.done():
                return

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(write)
        for task in [writer, pool.submit(read), pool.submit(read)]:
            task.result()
    assert len(model.classes_) == 63


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_fork_and_dataloader_worker_after_threads(make, blobs):
    X, context = np.tile(blobs[0], (5, 1)), multiprocessing.get_context("fork")
    model = Learned(epochs=0, device="cpu").fit(*blobs)
    torch.set_num_threads(2)
    try:
        expected, answers = model.predict(X), context.Queue()
        child = context.Process(target=lambda: answers.put(model.predict(X)), daemon=True)
        child.start()
        try:
            np.testing.assert_array_equal(answers.get(timeout=200), expected)
        finally:
            child.kill()
        options = {"num_workers": 1, "multiprocessing_context": context, "timeout": 200}
        (found,) = DataLoader([X], batch_size=None, collate_fn=model.predict, **options)
        np.testing.assert_array_equal(found, expected)
    finally:
        torch.set_num_threads(1)


FORK_THEN_LOAD = """
import os, signal, sys
import numpy, torch
torch.set_num_threads(2)
torch.ones(1 << 20).exp()

def answer_in_a_child():
    if not os.fork():
        signal.alarm(100)
        import hedgerow
        hedgerow.load(sys.argv[1]).predict(numpy.ones((2000, 6)))
        os._exit(0)
    assert os.wait()[1] == 0

import sklearn.metrics  # once for both children
if sys.platform == "linux":
    answer_in_a_child()
import hedgerow
answer_in_a_child()
hedgerow.load(sys.argv[1]).predict(numpy.ones((2, 6)))
assert torch.get_num_threads() == 2
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_child_that_is_first_to_import_the_classifier_answers(model, tmp_path):
    model.set_params(device="cpu").save(tmp_path / "model")
    subprocess.run([sys.executable, "-c", FORK_THEN_LOAD, tmp_path / "model"], check=True)


def delay_of_ctrl_c(call):
    """The processor time from Ctrl-C, sent once `call` is under way, to its KeyboardInterrupt."""
    sent = []
    timer = threading.Timer(
        0.2, lambda: (sent.append(time.process_time()), _thread.interrupt_main())
    )
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
    return time.process_time() - sent[0]


def test_ctrl_c_stops_each_long_call_and_changes_nothing(model, blobs):
    before = model.predict_proba(blobs[0])
    X, y = np.broadcast_to(blobs[0][0], (10**6, 6)), np.zeros(10**6, dtype=int)
    assert delay_of_ctrl_c(lambda: model.set_params(epochs=10**6).fit(*blobs)) < 1
    assert delay_of_ctrl_c(lambda: model.predict(X)) < 1
    assert delay_of_ctrl_c(lambda: model.partial_fit(X, y)) < 1
    assert delay_of_ctrl_c(lambda: hedgerow.nn.select_tree(*noise(10**6), min_gain=0)) < 1
    np.testing.assert_array_equal(model.predict_proba(blobs[0]), before)


def test_ctrl_c_while_the_tree_learns_leaves_a_prefix(make):
    X = np.random.default_rng(0).normal(size=(60_000, 64)).astype(np.float32)
    model = make(nn.Identity()).fit(X[:2], [0, 1])
    labels = np.arange(len(X)) % 50

    def interrupt_once_learning():
        while model._fitted.forest.size < 5:
            time.sleep(0.001)
        _thread.interrupt_main()

    threading.Thread(target=interrupt_once_learning, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, labels)
    assert 2 < model.example_ids_.max() < model.n_samples_seen_ < len(X)
    assert_inputs_agree(model)
