import copy

import numpy as np
import pytest
import torch

from hedgerow.nn import DifferentiableBoundaryTreeClassifier, Perceptron


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return torch.device(request.param)


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    # The tensors here are so small that more threads only wait for each other.
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def blobs():
    """400 rows of 6 columns in 4 classes that barely overlap, in random order."""
    random = np.random.default_rng(0)
    y = random.permutation(400) % 4
    return (4 * np.eye(6)[y] + random.normal(size=(400, 6)) * 0.7).astype(np.float32), y


@pytest.fixture
def make():
    """A function that makes a small classifier, quick to train on `blobs`."""

    def classifier(encoder=None, **options):
        torch.manual_seed(0)
        options = {"epochs": 2, "learning_rate": 0.03, "random_state": 0, **options}
        encoder = Perceptron(6, (24, 6)) if encoder is None else encoder
        return DifferentiableBoundaryTreeClassifier(encoder, **options)

    return classifier


@pytest.fixture(scope="session")
def trained(blobs):
    return DifferentiableBoundaryTreeClassifier(epochs=2, random_state=0).fit(*blobs)


@pytest.fixture
def model(trained):
    """The default classifier, fitted to `blobs`. A test may change it."""
    return copy.deepcopy(trained)
