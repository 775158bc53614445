import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "hedgerow",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("hedgerow")

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/, phylogenies/ and tree-files/."""
    folder = os.environ.get("HEDGEROW_DATA")
    if not folder:
        pytest.skip("set HEDGEROW_DATA to the folder that holds the public data")
    return Path(folder)


@pytest.fixture(scope="session")
def dataset(shared):
    """A function from a data set's name to (X_train, y_train, X_test, y_test)."""

    def load(name):
        with np.load(shared / "data" / f"{name}.npz") as file:
            parts = [file[key] for key in ("X_train", "y_train", "X_test", "y_test")]
        return [part.astype(np.float32) if part.dtype == np.float16 else part for part in parts]

    return load
