"""river's adaptive random forest on the streams, with each row predicted and then learned."""

from functools import partial

from river.forest import ARFClassifier

from bench.cache import cached, digest
from bench.datasets import load_stream
from bench.figures import cpu_time


def follow(model, X, y):
    """The processor seconds that a river model takes over a stream, and its answers."""
    names = [f"x{column}" for column in range(X.shape[1])]
    rows = [dict(zip(names, row, strict=True)) for row in X.tolist()]

    def steps():
        answers = []
        for row, label in zip(rows, y.tolist(), strict=True):
            answers.append(model.predict_one(row))
            model.learn_one(row, label)
        return answers

    return cpu_time(steps)


def adaptive_forest(name, seed):
    """`follow` for it. Seed 0 is never taken from the cache, so its time is of this run."""
    X, y = load_stream(name)
    compute = partial(follow, ARFClassifier(seed=seed), X, y)
    return cached("river", f"{name}-{seed}", (ARFClassifier, digest(X, y)), compute, seed == 0)
