"""The evidence for the defaults: error on validation rows, which are cut from the training rows."""

import numpy as np
import pytest

from bench import datasets
from bench.learned import each_device, error
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned

pytestmark = each_device
each_set = pytest.mark.parametrize(
    "name", ["dna", "pendigits", "letter", "mnist", "fashion_mnist", "clinc150"]
)
# Short runs on a few thousand rows, so that the whole table takes minutes.
ROWS, EPOCHS = 5000, 10


def split(name):
    X, y, *_ = datasets.load(name)
    order = np.random.default_rng(0).permutation(len(X))
    train, held_out = np.split(order, [min(ROWS, 2 * len(X) // 3)])
    return X[train], y[train], X[held_out[:10_000]], y[held_out[:10_000]]


@each_set
@pytest.mark.parametrize(
    "change",
    [{}, {"objective": "greedy"}, {"label_smoothing": 0, "pull": 0}, {"learning_rate": 0.001}],
    ids=["defaults", "greedy", "bare", "slow"],
)
def test_selected_trees(name, change, device, figures):
    X, y, *held_out = split(name)
    model = Learned(epochs=EPOCHS, device=device, random_state=0, **change).fit(X, y)
    nodes = f"{len(model.estimators_[0])} nodes"
    figures.add(f"{name}, {change or 'defaults'}: error, %", error(model, *held_out), detail=nodes)


@each_set
@pytest.mark.parametrize(
    "objective", ["path", "neighborhood", "all_paths", "set", ("all_paths", "set")], ids=str
)
def test_inserted_trees(name, objective, device, figures):
    """The objectives differ only on a tree with depth, such as plain insertion gives."""
    X, y, *held_out = split(name)
    options = {"growth": "inserted", "objective": objective}
    model = Learned(epochs=EPOCHS, device=device, random_state=0, **options).fit(X, y)
    nodes = f"{len(model.estimators_[0])} nodes"
    figures.add(f"{name}, inserted, {objective}: error, %", error(model, *held_out), detail=nodes)
