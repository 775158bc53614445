"""Saving and loading the mnist forest, against moving the same bytes."""

import os
import pickle

import pytest
from safetensors.numpy import load_file

import hedgerow
from bench import datasets
from bench.figures import best_time, timed

ROUNDS = 15


@pytest.fixture(scope="module")
def forest():
    X, y, _, _ = datasets.load("mnist")
    return hedgerow.BoundaryForestClassifier(random_state=0).fit(X, y)


def test_load(benchmark, figures, forest, tmp_path):
    path, pickled = tmp_path / "mnist.safetensors", tmp_path / "mnist.pickle"
    forest.save(path)
    pickled.write_bytes(pickle.dumps(forest, protocol=5))

    def unpickle():
        with pickled.open("rb") as file:
            return pickle.load(file)

    reading, data = best_time(path.read_bytes, ROUNDS)
    loading, loaded = timed(benchmark, lambda: hedgerow.load(path), ROUNDS)
    X = datasets.load("mnist")[2][:200]
    assert (loaded.predict_proba(X) == forest.predict_proba(X)).all()
    detail = f"{len(data) / 1e6:.1f} MB in the page cache: {1e3 * loading:.1f} ms"
    figures.add(
        "load / Path.read_bytes",
        loading / reading,
        at_most=3,
        detail=f"{detail}; {1e3 * reading:.1f} ms",
    )
    for name, peer in (("pickle.load", unpickle), ("safetensors", lambda: load_file(path))):
        seconds, _ = best_time(peer, ROUNDS)
        figures.add(f"load / {name}", loading / seconds, detail=f"{1e3 * seconds:.1f} ms")


def test_save(benchmark, figures, forest, tmp_path):
    path = tmp_path / "mnist.safetensors"
    saving, _ = timed(benchmark, lambda: forest.save(path), 5)
    data = path.read_bytes()

    def write():
        with (tmp_path / "bytes").open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    writing, _ = best_time(write, 5)
    detail = f"{1e3 * saving:.0f} ms; {1e3 * writing:.0f} ms"
    figures.add("save / write and fsync", saving / writing, detail=detail)
