"""Training and answering speed of learned trees, on one thread."""

import numpy as np
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from bench import datasets
from bench.figures import best_time, timed
from bench.learned import PUBLISHED, FixedTree, SoftmaxHead, each_device
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from hedgerow.nn._encoding import EncoderRunner
from hedgerow.nn._ranks import Ranks
from hedgerow.nn._training import Trainer
from hedgerow.nn._training_set import TrainingSet
from tests.nn.operations import operations_by_step

pytestmark = each_device


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(before)


def finished(function, device):
    def call():
        function()
        if device == "cuda":
            torch.cuda.synchronize()

    return call


@pytest.mark.parametrize(
    ("name", "mixed"),
    [("mnist", "auto"), ("mnist", False), ("letter", "auto"), ("clinc150", "auto")],
)
def test_epoch(name, mixed, device, benchmark, figures):
    """An epoch includes the choice of its tree and its entry in the history."""
    X, y, *_ = datasets.load(name)
    peer = SoftmaxHead(X, y, device, epochs=1, mixed_precision=mixed)
    theirs, _ = best_time(finished(peer.fit, device), rounds=2)
    runner = EncoderRunner(peer.encoder)
    data = TrainingSet(X, y, None, 0, Ranks(False, runner.device))

    def epoch():
        Trainer(runner, data, peer.recipe, np.random.default_rng(0)).run(verbose=False)

    ours, _ = timed(benchmark, epoch, rounds=2)
    precision = "bfloat16" if peer.recipe.mixed_precision else "float32"
    step = 1e3 * ours / np.ceil(len(X) / 128)
    detail = f"{ours:.2f} s against {theirs:.2f} s; {step:.1f} ms a step on {device}"
    title = f"{name}, {precision}: epoch / softmax epoch"
    figures.add(title, ours / theirs, at_most=1.3 if device == "cuda" else 1.4, detail=detail)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(
    "options",
    [{"max_nodes": 10}, {"growth": "inserted"}, PUBLISHED],
    ids=["flat", "inserted", "published"],
)
def test_operations(options, mixed, device, figures):
    """Torch operations other than views, over steps 2 to 8 of mnist, which share one tree."""
    X, y, *_ = datasets.load("mnist")
    model = Learned(epochs=1, mixed_precision=mixed, device=device, random_state=0, **options)
    steps = operations_by_step(model, X[:2048], y[:2048])[:7]
    title = f"mnist, {options}, {'bfloat16' if mixed else 'float32'}: operations a step"
    figures.add(title, np.mean([len(names) for names in steps]))


def test_batches(device, benchmark, figures):
    X, y, *_ = datasets.load("mnist")
    peer = FixedTree(X, y, device)

    def steps(size):
        batches = torch.arange(100 * size, device=device).split(size)
        return finished(lambda: [peer.step(batch) for batch in batches], device)

    single, batched = 100 / best_time(steps(1))[0], 12_800 / timed(benchmark, steps(128))[0]
    detail = f"{batched:,.0f} against {single:,.0f} rows a second"
    figures.add("mnist: batches of 128 / of 1", batched / single, at_least=30, detail=detail)


def test_predict(device, benchmark, figures):
    X, y, X_test, y_test = datasets.load("mnist")
    model = Learned(epochs=1, device=device, random_state=0).fit(X, y)
    ours, answers = timed(benchmark, lambda: model.predict(X_test))
    assert np.mean(answers != y_test) < 0.05
    # float32 is scikit-learn's fastest type for these rows.
    knn, queries = KNeighborsClassifier(1).fit(X.astype("f"), y), X_test[:2000].astype("f")
    theirs = best_time(lambda: knn.predict(queries), rounds=2)[0] / len(queries)
    ours /= len(X_test)
    detail = f"{1e6 * ours:.1f} against {1e6 * theirs:.0f} µs a row"
    figures.add("mnist: predict, times faster than kNN", theirs / ours, at_least=50, detail=detail)
    single, _ = best_time(lambda: [model.predict(X_test[i : i + 1]) for i in range(100)])
    figures.add("mnist: predict of one row, µs", 1e4 * single)
