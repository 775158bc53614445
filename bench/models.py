"""HedgerowClassifier and HedgerowRegressor with their defaults, fitted once for all benchmarks.

The fitted models are kept on disk until the package changes, so that separate runs share them.
"""

from functools import cache, partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import hedgerow
from bench.cache import cached, digest
from bench.datasets import REGRESSIONS, load
from bench.figures import cpu_time


def estimator(name, seed, **options):
    kind = hedgerow.HedgerowRegressor if name in REGRESSIONS else hedgerow.HedgerowClassifier
    return kind(random_state=seed, **options)


@cache
def package_digest():
    files = sorted(Path(hedgerow.__file__).parent.rglob("*"))
    return digest(*(path.read_bytes() for path in files if path.suffix in (".py", ".so", ".pyd")))


def _kept(name, seed, again):
    X, y, _, _ = load(name)
    fit = partial(estimator(name, seed, n_jobs=1).fit, X, y)
    with threadpool_limits(1):
        key = package_digest(), digest(X, y)
        return cached("hedgerow", f"{name}-{seed}", key, partial(cpu_time, fit), again)


def fitted(name, seed=0):
    """A model of the caller's own, on one thread."""
    return _kept(name, seed, again=False)[1]


@cache
def fit_seconds(name):
    """Processor time on one thread, measured in this run."""
    return _kept(name, 0, again=True)[0]
