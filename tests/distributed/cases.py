"""Inputs, and metrics that report on the process that runs them."""

import os
import threading
from pathlib import Path

import dask.array as da
import numpy as np

_RNG = np.random.default_rng(0)
X = _RNG.integers(0, 100, (900, 4)).astype(np.float32)
X[::50] = X[3]  # Identical rows share a node.
Y = (X[:, 0] // 34 + (_RNG.random(900) < 0.03)).astype(int) % 3
NAMES = np.array([f"row {i}" for i in range(900)], dtype=object)


def lazy(array, rows=200):
    return da.from_array(array, chunks=(rows, *array.shape[1:]))


class Witness:
    """A metric that notes each process which unpickles it, and each thread which calls it."""

    def __init__(self, folder):
        self.folder, self.threads = Path(folder), set()

    def __setstate__(self, state):
        self.__init__(state["folder"])
        self._note("arrivals", os.getpid())

    def __call__(self, a, b):
        if (thread := threading.get_native_id()) not in self.threads:
            self.threads.add(thread)
            self._note("callers", f"{os.getpid()}/{thread}")
        return abs(a[0] - b[0])

    def _note(self, name, line):
        with (self.folder / name).open("a") as file:
            print(line, file=file)

    def read(self, name):
        return (self.folder / name).read_text().split()


class Fatal:
    """A metric that ends the first worker to call it a thousand times, and no other."""

    def __init__(self, marker):
        self.marker, self.calls, self.owner = Path(marker), 0, os.getpid()

    def __call__(self, a, b):
        self.calls += os.getpid() != self.owner
        if self.calls == 1000:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return abs(a[0] - b[0])
