"""The command line, as a whole process: memory on long tables, and speed beside a script."""

import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from bench import datasets

# The same job as `predict`, as a user would write it. It holds the whole table in memory.
SCRIPT = """
import sys, hedgerow, pandas as pd
model, table = hedgerow.load(sys.argv[1]), pd.read_csv(sys.argv[2])
pd.DataFrame({"prediction": model.predict(table)}).to_csv(sys.argv[3], index=False)
"""
# A child starts with its parent's peak memory as its own, so a small process starts it.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def python(*args):
    """The processor seconds and the peak megabytes of one process, on one thread."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, args)]
    done = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def hedgerow(*args):
    return python("-m", "hedgerow", *args)


def orders(count, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 4)).round(4), columns=list("abcd"))
    return frame.assign(
        id=np.char.add("order ", np.arange(count).astype(str)),
        town=rng.choice(["Ayr", "Bath", "Cork"], count),
        day=(np.datetime64("2024-01-01") + rng.integers(365, size=count)).astype(str),
        size=np.where(frame["a"] + frame["b"] > 0, "large", "small"),
    )


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_memory_of_predict(benchmark, figures, tmp_path, form):
    model, table, out = tmp_path / "model", tmp_path / f"table.{form}", tmp_path / f"out.{form}"
    orders(2000, 0).to_csv(tmp_path / "train.csv", index=False)
    hedgerow("fit", tmp_path / "train.csv", "--target", "size", "--id", "id", "-o", model)

    def peak(count):
        frame = orders(count, 1)
        getattr(frame, f"to_{form}")(table, index=False)
        _, megabytes = hedgerow("predict", model, table, "-o", out)
        assert np.mean(getattr(pd, f"read_{form}")(out)["prediction"] == frame["size"]) > 0.85
        return megabytes

    short = peak(10**5)
    long = benchmark.pedantic(peak, (10**6,), rounds=1)
    figures.add(
        f"cli predict, {form}: memory at 10⁶ rows / at 10⁵",
        long / short,
        at_most=1.1,
        detail=f"{long:.0f} MB, {short:.0f} MB",
    )


@pytest.mark.parametrize("form", ["csv", "parquet", "kept csv", "kept parquet", "many classes"])
def test_memory_of_long_rows(benchmark, figures, tmp_path, form):
    model, table = tmp_path / "model", tmp_path / "table"
    frame, options = orders(8200, 1), []
    if form == "many classes":
        frame, options = frame.assign(size=np.arange(8200) % 4000), ["--proba"]
    frame.to_csv(table, index=False)
    fit = ["--target", "size", "--task", "classification", "--trees", 6, "--holdout", 0]
    hedgerow("fit", table, *fit, "-o", model)
    if not options:
        notes = [f"{n}{'x' * 60_000}" for n in range(len(frame))]
        getattr(frame.assign(note=notes), f"to_{form.split()[-1]}")(table, index=False)
        options = ["--keep", "note"] if "kept" in form else []
    command = ("predict", model, table, *options, "-o", tmp_path / "out.csv")
    _, megabytes = benchmark.pedantic(hedgerow, command, rounds=1)
    figures.add(f"cli predict, long rows, {form}: MB", megabytes, at_most=400)


@pytest.mark.parametrize("name", ["orders", "letter", "letter, default model", "mnist"])
def test_speed_of_predict(benchmark, figures, tmp_path, name):
    import hedgerow as library

    if name == "orders":
        frame, queries = orders(2000, 0).drop(columns="id"), orders(10**6, 1)
        X, y = frame.drop(columns="size"), frame["size"]
        estimator = library.HedgerowClassifier(random_state=0)
        X, queries = X.astype({"day": "datetime64[s]"}), queries[X.columns]
    else:
        X, y, queries, _ = datasets.load(name.split(",")[0])
        names = [f"x{n}" for n in range(X.shape[1])]
        queries = np.resize(queries, (10**6 if "letter" in name else 20_000, len(names)))
        X, queries = pd.DataFrame(X, columns=names), pd.DataFrame(queries, columns=names)
        kind = "Hedgerow" if "default" in name else "BoundaryForest"
        estimator = getattr(library, f"{kind}Classifier")(random_state=0)
    model, table, ours, theirs = (tmp_path / file for file in ("m", "t.csv", "a.csv", "b.csv"))
    estimator.fit(X, y).save(model)
    queries.to_csv(table, index=False)

    def both():
        command = hedgerow("predict", model, table, "-o", ours)
        return command[0], python("-c", SCRIPT, model, table, theirs)[0]

    seconds, script = benchmark.pedantic(lambda: np.min([both() for _ in range(3)], 0), rounds=1)
    assert pd.read_csv(ours).equals(pd.read_csv(theirs))
    figures.add(
        f"cli predict, {name}: time / a pandas script's",
        seconds / script,
        at_most=1.2 if len(queries) == 10**6 else None,
        detail=f"{len(queries):,} rows: {seconds:.1f} s, {script:.1f} s",
    )


def test_simultaneous_updates(benchmark, figures, tmp_path):
    import hedgerow as library

    model, table = tmp_path / "model", tmp_path / "t.csv"
    orders(200, 0).drop(columns="id").to_csv(table, index=False)
    hedgerow("fit", table, "--target", "size", "-o", model)

    def start(number):
        rows = tmp_path / f"{number}.csv"
        orders(1, number + 1).assign(size=f"class {number}").to_csv(rows, index=False)
        return subprocess.Popen([sys.executable, "-m", "hedgerow", "update", model, rows])

    def pairs():
        return [child.wait() for n in range(0, 40, 2) for child in (start(n), start(n + 1))]

    assert benchmark.pedantic(pairs, rounds=1) == [0] * 40
    lost = {f"class {n}" for n in range(40)} - set(library.load(model).classes_)
    figures.add("cli update, rows lost in 20 simultaneous pairs", len(lost), at_most=0)


def test_demo_and_help(benchmark, figures, tmp_path):
    start = time.perf_counter()
    benchmark.pedantic(hedgerow, ("demo", "--pictures", tmp_path), rounds=1)
    figures.add("cli demo with pictures, seconds", time.perf_counter() - start, at_most=60)
    assert len(list(tmp_path.glob("*.png"))) == 6
    figures.add("cli help, processor seconds", hedgerow("--help")[0])


def test_start_of_predict(benchmark, figures, tmp_path):
    model, train, table = (tmp_path / name for name in ("model", "train.csv", "ten.csv"))
    orders(2000, 0).to_csv(train, index=False)
    orders(10, 1).to_csv(table, index=False)
    hedgerow("fit", train, "--target", "size", "--id", "id", "-o", model)

    def both():
        return hedgerow("predict", model, table)[0], python("-c", "import pandas")[0]

    seconds, peer = benchmark.pedantic(lambda: np.min([both() for _ in range(7)], 0), rounds=1)
    figures.add(
        "cli predict, ten rows: time / import of pandas",
        seconds / peer,
        at_most=1.5,
        detail=f"{seconds:.2f} s, {peer:.2f} s",
    )
