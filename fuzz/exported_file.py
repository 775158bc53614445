"""A structure-aware fuzzer for exported files, through the C library and `hedgerow.load`.

    scripts/sanitized-python address,undefined -m fuzz.exported_file --seconds 600

It changes the arrays or the bytes of small models, writes them with a right checksum, and uses what
opens. It stops at a crash, an error other than ValueError, or an answer that makes no sense. The
input that was being tried is then on disk.
"""

import argparse
import ctypes
import tempfile
import time
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

import hedgerow
from hedgerow._core import model as core
from tests.models.cases import TASKS, other
from tests.serving.cases import fitted, table
from tests.serving.library import CATEGORY, Served, library

WHOLE = (
    -(2**31),
    -2,
    -1,
    0,
    1,
    2,
    3,
    5,
    15,
    16,
    17,
    63,
    64,
    255,
    2**16,
    2**24 - 1,
    2**24,
    2**31 - 1,
)
REAL = (*WHOLE, np.nan, np.inf, -np.inf, 1e-45, 1e-12, 0.5, 1e19, 3e38, -3e38, 1e300)
ROWS = 12


class Fuzzer:
    def __init__(self, folder, seed):
        self.path, self.rng, self.seeds = folder / "input", np.random.default_rng(seed), []
        self.X = table("classes", ROWS, seed=1)[0]
        for task, count in [*((task, 300) for task in TASKS), ("classes", 40)]:
            X, y = table(task, 3, seed=1)
            fitted(task, count).correct(X, other(task, y)).export(self.path)
            self.seeds.append(core.unpack(self.path.read_bytes()))

    def step(self):
        """Tries one input, and returns whether it opened."""
        self.path.write_bytes(self._changed_file())
        try:
            served = Served(self.path)
        except ValueError:
            return False
        with suppress(ValueError):
            answers = served.answer([self._cells(column) for column in served.columns], ROWS)
            assert np.isfinite(answers).all()
            if library.hedgerow_task_of(served.handle) == 0:
                assert np.allclose(answers.sum(axis=1), 1)
        with suppress(ValueError):
            assert len(hedgerow.load(self.path).predict(self.X)) == ROWS
        return True

    def _changed_file(self):
        rng, arrays = self.rng, dict(self.seeds[self.rng.integers(len(self.seeds))])
        if rng.random() < 0.1:
            contents = bytearray(core.pack(arrays)[:-4])
            name = rng.choice(list(arrays)).encode()
            contents[contents.find(name) + len(name) + rng.integers(-1, 4) - 1] = rng.integers(256)
            return bytes(contents) + zlib.crc32(contents).to_bytes(4, "little")
        for name in rng.choice(list(arrays), rng.integers(1, 3), replace=False):
            arrays[name] = self._changed(name, arrays.pop(name))
        return core.pack({name: array for name, array in arrays.items() if array is not None})

    def _changed(self, name, array):
        rng, way = self.rng, self.rng.integers(12)
        if way == 0:
            return None
        if way == 1:
            return array.astype(np.float32) if array.dtype == np.int32 else np.zeros(3, np.int32)
        if way == 2:
            return self.seeds[rng.integers(len(self.seeds))].get(name)
        if way == 3 or not len(array):
            return np.resize(array, rng.choice([0, 1, max(len(array) - 1, 0), 2 * len(array)]))
        array, at = array.copy(), slice(None) if way == 4 else rng.integers(len(array))
        with np.errstate(all="ignore"):
            value = np.array(rng.choice(REAL if array.dtype.kind == "f" else WHOLE))
            array[at] = np.array(array[at] + np.sign(value) if way == 5 else value).astype(
                array.dtype
            )
        return array

    def _cells(self, column):
        if column.kind == CATEGORY:
            texts = [None, b"Oslo", b"Z\xc3\x9cRICH", b"\xff\xf0", b"007", b""] * 2
            return None, (ctypes.c_char_p * ROWS)(*texts), None
        numbers = self.rng.choice([np.nan, 0, 1, -2.5, 1.6e9, 1e308], (ROWS, column.width))
        return numbers, None, np.zeros(ROWS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    fuzzer = Fuzzer(Path(tempfile.mkdtemp(prefix="hedgerow-fuzz-")), options.seed)
    print(f"input: {fuzzer.path}", flush=True)
    end, opened = time.process_time() + options.seconds, []
    while time.process_time() < end:
        opened.append(fuzzer.step())
    print(f"{len(opened):,} inputs, {sum(opened):,} opened and used, no findings")


if __name__ == "__main__":
    main()
