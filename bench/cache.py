"""Keeps what takes long to compute, in HEDGEROW_BENCH_CACHE or else in .cache/."""

import os
import pickle
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd

FOLDER = Path(os.environ.get("HEDGEROW_BENCH_CACHE", Path(__file__).parent.parent / ".cache"))

# Set by --fresh: whatever was kept before this time is computed again.
not_before = 0.0


def _content(part):
    # A frame's pickle depends on how its columns happen to be stored.
    is_frame = isinstance(part, pd.DataFrame)
    return pd.util.hash_pandas_object(part).to_numpy() if is_frame else part


def digest(*data):
    return joblib.hash([_content(part) for part in data])


def cached(package, name, key, compute, again=False):
    """`compute()`, run once for this version of `package` and this `key` of settings and data."""
    path = FOLDER / f"{package}-{version(package)}" / f"{name}-{joblib.hash(repr(key))}.pickle"
    if not again and path.exists() and path.stat().st_mtime >= not_before:
        return pickle.loads(path.read_bytes())
    result = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(pickle.dumps(result))
    draft.replace(path)
    return result
